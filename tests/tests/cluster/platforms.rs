//! What managed clusters refuse and hand out, as admission policies and volumes of the sandbox.

use std::process::Command;

use serde_json::{Value, json};
use tranche_tests::{
    Outcome, checkout,
    cluster::{POSTGRESQL, Space, eventually, on_node},
};

const ASSIGNED_ID: u32 = 1_000_680_000;

/// Makes a namespace treat its pods as OpenShift's `restricted-v2` does: it gives them ids, and refuses any others.
pub fn assign_ids(space: &Space) {
    let pods = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.name}},
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    });
    let own = |field: &str| format!("object.spec.?securityContext.?{field}.orValue({ASSIGNED_ID})");
    let ids = format!(
        "Object{{spec: Object.spec{{securityContext: Object.spec.securityContext{{runAsUser: {}, fsGroup: {}}}}}}}",
        own("runAsUser"),
        own("fsGroup")
    );
    let mutation = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": ids}});
    let rule = format!("{} == {ASSIGNED_ID} && {} == {ASSIGNED_ID}", own("runAsUser"), own("fsGroup"));
    for (version, kind, spec) in [
        (
            "v1beta1",
            "MutatingAdmissionPolicy",
            json!({"matchConstraints": pods, "reinvocationPolicy": "Never", "mutations": [mutation]}),
        ),
        ("v1beta1", "MutatingAdmissionPolicyBinding", json!({"policyName": space.name})),
        ("v1", "ValidatingAdmissionPolicy", json!({"matchConstraints": pods, "validations": [{"expression": rule}]})),
        ("v1", "ValidatingAdmissionPolicyBinding", json!({"policyName": space.name, "validationActions": ["Deny"]})),
    ] {
        let version = format!("admissionregistration.k8s.io/{version}");
        space.apply(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": space.name}, "spec": spec}));
    }
    let try_pod = |user: Value| {
        let security = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": {
            "containers": [{"name": "probe", "image": "none", "securityContext": security}],
            "securityContext": {"runAsUser": user, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}}});
        space.submit(&["create", "--dry-run=server", "-o", "json"], &pod).stdout
    };
    let holds = |[given, own]: &[String; 2]| given.contains(&ASSIGNED_ID.to_string()) && own.is_empty();
    eventually("the policies to hold", || [Value::Null, json!(999)].map(try_pod), holds);
}

/// A volume for this claim that is as a new disk is: root's, with a `lost+found` that only root may enter.
pub fn new_disk(space: &Space, claim: &str) {
    let (name, size) = (format!("{}-disk", space.name), json!({"storage": "8Gi"}));
    let folder = format!("/var/lib/volumes/{name}");
    on_node(&["sh", "-c", &format!("mkdir -m 755 {folder} && mkdir -m 700 {folder}/lost+found")]).exits(0);
    let any_node = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]});
    space.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": {
            "capacity": size, "accessModes": ["ReadWriteOnce"], "local": {"path": folder},
            "claimRef": {"namespace": space.name, "name": claim},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}}}},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": claim}, "spec": {
            "storageClassName": "", "accessModes": ["ReadWriteOnce"], "resources": {"requests": size}}},
    ]}));
}

/// Runs a job in a user's image that writes a file to a new disk, and finds it again with `**`.
pub fn use_a_new_disk(space: &Space) {
    new_disk(space, "disk");
    let file = |path: &str| json!({"file": {"path": path, "delimited": {}}});
    let query = json!({"postgres": {"query": "select generate_series(1, 3) as id", "key": ["id"]}});
    let steps = json!([
        {"name": "export", "reader": query, "writers": [file("/disk/out/ids.csv")]},
        {"name": "copy", "reader": file("/disk/**/*.csv"), "writers": [file("/disk/copy.txt")]},
    ]);
    let pod = json!({
        "image": "localhost/busybox:1",
        "volumes": [{"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}],
        "volumeMounts": [{"name": "disk", "mountPath": "/disk"}],
    });
    space.apply(&space.job("disk", json!({"steps": steps, "pod": pod})));
    space.wait("disk", json!({"phase": "Completed", "written": 6}));
}

#[test]
fn a_job_writes_to_a_disk_that_is_roots() {
    use_a_new_disk(&Space::new());
}

#[test]
fn the_bundled_postgresql_starts_under_an_id_that_it_is_given() {
    let space = Space::new();
    assign_ids(&space);
    new_disk(&space, "data-tranche-postgresql-0");
    space.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tranche-postgresql"}, "stringData": {"password": "word"}}));
    let mut helm = Command::new("helm");
    helm.args([
        "template",
        "--show-only=templates/postgresql.yaml",
        "--api-versions=security.openshift.io/v1",
        "-n",
        &space.name,
    ]);
    helm.arg(format!("--set=image.repository=none,postgresql.image={}", POSTGRESQL.image()))
        .arg(checkout().join("charts/tranche"));
    space.write("postgresql.yaml", Outcome::from(helm.output().unwrap()).exits(0).stdout);
    space.kubectl(&["apply", "-f", &space.folder().join("postgresql.yaml").display().to_string()]).exits(0);
    space.kubectl(&["rollout", "status", "statefulset/tranche-postgresql", "--timeout=2m"]).exits(0);
    let ask = ["exec", "tranche-postgresql-0", "--", "sh", "-c", "id -u && psql -At tranche -c 'select current_user'"];
    assert_eq!(space.kubectl(&ask).exits(0).stdout, format!("{ASSIGNED_ID}\npostgres\n"));
}
