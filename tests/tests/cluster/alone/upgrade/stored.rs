//! What 0.1.0 stored, as files: its resources, and a dump of the repository with the namespace's schema.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde_json::{Value, json};
use tranche_tests::{
    checkout,
    cluster::{SYSTEM, Space, create, kubectl, name, repository_sql},
};

const KINDS: [&str; 2] = ["batchjobs", "jobinstances"];

fn path(file: &str) -> PathBuf {
    checkout().join("tests/fixtures/0.1.0/cluster").join(file)
}

/// Writes the files, and returns the resources.
pub fn save(space: &Space) -> Vec<Value> {
    let resources = KINDS.map(|kind| space.list(kind)).concat();
    let login = repository_sql("select role, password from tranche_repository.namespaces").remove(0);
    let (role, password) = login.split_once('|').unwrap();
    // These lines are for one version of psql or of the server.
    let is_portable = |line: &&str| {
        !["--", "\\restrict", "\\unrestrict", "SET transaction_timeout"].iter().any(|start| line.starts_with(start))
    };
    let dump = kubectl(&["-n", SYSTEM, "exec", "tranche-postgresql-0", "--", "pg_dump", "tranche"], "").exits(0).stdout;
    let dump = dump.replace(password, "0123456789abcdef");
    let lines: Vec<_> = dump.lines().filter(|line| !line.is_empty()).filter(is_portable).collect();
    // The operator may alter only a role that it has created.
    let create_role = format!("DROP ROLE IF EXISTS {role}; SET ROLE tranche; CREATE ROLE {role}; RESET ROLE;");
    fs::create_dir_all(path("")).unwrap();
    fs::write(path("database.sql"), format!("{create_role}\n{}\n", lines.join("\n"))).unwrap();
    let objects: String = resources.iter().map(|object| format!("{object}\n")).collect();
    fs::write(path("resources.jsonl"), objects).unwrap();
    resources
}

/// Puts the stored database in the place of the installation's, creates the resources, and returns them as they were.
///
/// An upgrade keeps uids and oids, which a new cluster cannot be given, so those in the records are replaced.
pub fn restore(space: &Space) -> Vec<Value> {
    let stored = fs::read_to_string(path("resources.jsonl")).unwrap();
    let resources: Vec<Value> = stored.lines().map(|line| line.parse().unwrap()).collect();
    let mut uids = BTreeMap::new();
    let with_new_uids = |text: String, uids: &BTreeMap<String, String>| {
        uids.iter().fold(text, |text, (old, new)| text.replace(old, new))
    };
    for object in &resources {
        let uid = create_as_it_was(space, with_new_uids(object.to_string(), &uids).parse().unwrap());
        uids.insert(object["metadata"]["uid"].as_str().unwrap().to_owned(), uid);
    }
    repository_sql("\\connect postgres\ndrop database tranche with (force); create database tranche owner tranche");
    repository_sql(&with_new_uids(fs::read_to_string(path("database.sql")).unwrap(), &uids));
    // Each load's table has its job's name.
    repository_sql(
        r#"select set_config('search_path', role, false) from tranche_repository.namespaces;
        update tranche_checkpoint set state = convert_to(
            regexp_replace(convert_from(state, 'UTF8'), '"oid":\d+', '"oid":' || to_regclass(job)::oid), 'UTF8')
        from tranche_repository.instances where id = instance and to_regclass(job) is not null"#,
    );
    resources
}

/// With its generation, field managers and status. Returns its new uid.
fn create_as_it_was(space: &Space, mut object: Value) -> String {
    let (kind, name) = (format!("{}s", object["kind"].as_str().unwrap().to_lowercase()), name(&object).to_owned());
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|field, _| !["uid", "resourceVersion", "creationTimestamp"].contains(&field.as_str()));
    let (generation, managers) = (metadata["generation"].as_u64().unwrap(), metadata["managedFields"].clone());
    let token = object["spec"]["restartToken"].clone();
    // Only an edit of the spec raises the generation.
    let token_at = |number: u64| if number == generation { token.clone() } else { json!(format!("edit {number}")) };
    object["spec"]["restartToken"] = token_at(1);
    create(&format!("/apis/tranche.dev/v1alpha1/namespaces/{}/{kind}", space.name), &object);
    let reference = format!("{kind}/{name}");
    (2..=generation).for_each(|number| space.edit(&reference, json!({"restartToken": token_at(number)})));
    let patch = |options: &[&str], patch: Value| {
        space.kubectl(&[&["patch", &reference, "--type=merge", "-p", &patch.to_string()], options].concat()).exits(0);
    };
    patch(&["--subresource=status"], json!({"status": object["status"]}));
    patch(&[], json!({"metadata": {"managedFields": managers}}));
    space.get(&kind, &name)["metadata"]["uid"].as_str().unwrap().to_owned()
}
