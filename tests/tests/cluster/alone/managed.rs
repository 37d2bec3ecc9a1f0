//! An installation as on a managed cluster, with a managed PostgreSQL.

use std::fs;

use serde_json::json;
use tranche_tests::{
    Certificate, Postgres,
    cluster::{Plugin, Relay, SYSTEM, Space, eventually, kubectl, list},
};

use super::chart::Release;
use crate::platforms::{assign_ids, use_a_new_disk};

#[test]
fn a_job_runs_under_assigned_ids_against_a_repository_that_a_private_authority_vouches_for() {
    let (space, server, folder) = (Space::new(), Postgres::start(), tempfile::tempdir().unwrap());
    let relay = Relay::start(&space, "repository", server.port());
    assign_ids(&space);
    server.sql("create role tranche login createrole password 'word'; alter database postgres owner to tranche");
    let address = format!("subjectAltName=IP:{}", relay.address);
    Certificate::authority("ca").make(folder.path());
    Certificate { name: "db", subject: "db", issuer: Some("ca"), extensions: &[&address] }.make(folder.path());
    server.serve_tls(folder.path(), "db", "hostssl all postgres all trust\nhostssl all all all scram-sha-256");
    let url = format!("postgres://tranche:word@{}:{}/postgres?channel_binding=require", relay.address, Relay::PORT);
    let data = json!({"url": url, "ca.crt": fs::read_to_string(folder.path().join("ca.crt")).unwrap()});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "managed"}, "stringData": data});
    kubectl(&["apply", "-n", SYSTEM, "-f", "-"], &secret.to_string()).exits(0);

    let release = Release::new();
    let tenants = json!({"kind": "Group", "name": format!("system:serviceaccounts:{}", space.name), "apiGroup": "rbac.authorization.k8s.io"});
    release.install(json!({
        "namespaces": [space.name], "openShift": true, "records": {"everyone": false, "subjects": [tenants]},
        "postgresql": {"enabled": false}, "repository": {"existingSecret": "managed", "ca": {"secret": "managed"}},
        "podAnnotations": {"example.com/team": "payments"}, "serviceAccount": {"annotations": {"example.com/role": "operator"}},
        "extraEnv": [{"name": "NO_PROXY", "value": "*"}], "extraVolumes": [{"name": "spare", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "spare", "mountPath": "/spare"}],
    }));
    release.assert_stored_as_rendered();
    let bindings = list(&format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{SYSTEM}/rolebindings"));
    assert!(!json!(bindings).to_string().contains("system:authenticated"));

    use_a_new_disk(&space);
    let own_url =
        space.kubectl(&["get", "secret/tranche-repository", "-o", "go-template={{.data.url | base64decode}}"]);
    own_url.exits(0).says("sslmode=verify-full").says("channel_binding=require");
    Plugin::new(&space, "edit").run("skips disk").exits(0);
    assert_eq!(server.sql("select phase from tranche_repository.executions"), ["Completed"]);
    release.install(json!({}));
}

#[test]
fn the_chart_can_do_without_the_bindings_that_gke_refuses() {
    let bindings = json!({"apiGroups": ["rbac.authorization.k8s.io"], "apiVersions": ["v1"],
        "operations": ["CREATE", "UPDATE"], "resources": ["rolebindings", "clusterrolebindings"]});
    let rule = "object.?subjects.orValue([]).all(it,
        !(it.name in ['system:anonymous', 'system:unauthenticated', 'system:authenticated']))";
    let spec = json!({"matchConstraints": {"resourceRules": [bindings]},
        "validations": [{"expression": rule, "message": "binds a role to everyone"}]});
    let resource = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "gke"}, "spec": spec});
    let policy = json!({"apiVersion": "v1", "kind": "List", "items": [
        resource("ValidatingAdmissionPolicy", spec),
        resource("ValidatingAdmissionPolicyBinding", json!({"policyName": "gke", "validationActions": ["Deny"]})),
    ]});
    let release = Release::new();
    let is_refused =
        || release.offer(json!({"records": {"everyone": true}})).stderr.contains("binds a role to everyone");

    kubectl(&["apply", "-f", "-"], &policy.to_string()).exits(0);
    eventually("the policy to hold", is_refused, |&is_refused| is_refused);
    let without = release.offer(json!({"records": {"everyone": false}}));
    kubectl(&["delete", "-f", "-"], &policy.to_string()).exits(0);
    eventually("the policy to go", is_refused, |&is_refused| !is_refused);
    without.exits(0);
}
