//! `kubectl tranche skips`, and who gets the records from the operator.

use serde_json::json;
use tranche_tests::cluster::{OPERATOR, Plugin, Space, ask_records};

/// Loads a file whose rows are all bad but the first. Each bad value begins with `private`.
fn skip(space: &Space, bad: usize) -> String {
    space.sql("create table amounts (id int, amount int)");
    let rows: String = (1..=bad).map(|id| format!("{id},private-{id}\n")).collect();
    space.write("in.csv", format!("id,amount\n0,1\n{rows}"));
    let step = json!({
        "name": "load",
        "reader": {"file": {"path": "in.csv", "delimited": {}}},
        "writers": [{"postgres": {"table": "amounts"}}],
        "skip": {"errors": ["parse", "data"], "limit": bad},
    });
    space.apply(&space.job("amounts", json!({"steps": [step]})));
    space.wait("amounts", json!({"phase": "Completed", "skipped": bad}));
    format!("id,amount\n{rows}")
}

fn login(space: &Space) -> &str {
    space.url().split_once("//").unwrap().1.rsplit_once('@').unwrap().0
}

#[test]
fn an_editor_sees_every_skipped_record_and_a_viewer_only_the_counts() {
    let space = Space::new();
    let rejects = skip(&space, 2500);
    let (editor, viewer) = (Plugin::new(&space, "edit"), Plugin::new(&space, "view"));
    editor.run("skips amounts").exits(0).says("in.csv:3").says("1,private-1");
    assert_eq!(editor.run("skips amounts -o raw").exits(0).stdout, rejects);
    assert_eq!(editor.run("skips amounts -o csv").exits(0).stdout.lines().count(), 2501);
    assert_eq!(editor.run("skips amounts --step load -o json").exits(0).json()[2499]["text"], "2500,private-2500");
    editor.run("skips amounts --step other").exits(2).says("no step `other`");

    let refused =
        viewer.run("skips amounts -o json").exits(1).says("cannot get resource \"secrets\"").says("load   2500");
    assert!(refused.stdout.is_empty() && !refused.stderr.contains("private"), "{refused:?}");

    space.kubectl(&["delete", "batchjob", "amounts", "--cascade=foreground"]).exits(0);
    assert_eq!(editor.run("skips amounts -o raw").exits(0).stdout, rejects, "the records outlive the job");
}

#[test]
fn a_namespaces_login_opens_its_own_records_and_no_others() {
    let (space, other) = (Space::new(), Space::new());
    skip(&space, 3);
    let (own, foreign) = (login(&space), login(&other));
    let ask =
        |namespace: &Space, route: &str, login| ask_records(&format!("namespaces/{}/{route}", namespace.name), login);
    let latest = ask(&space, "jobs/amounts/history", own).unwrap()[0].take();
    let (instance, key) = (latest["instance_id"].as_str().unwrap(), latest["key"].as_str().unwrap());
    let (causes, executions) =
        (format!("instances/{instance}/skip-causes"), format!("jobs/amounts/executions?key={key}&run=1"));
    assert_eq!(ask(&space, &causes, own).unwrap()[0]["skipped"], 3);
    assert_eq!(ask(&space, &executions, own).unwrap()[0], latest);
    assert_eq!(ask(&space, &format!("{executions}&before=1"), own), Ok(json!([])));

    let wrong = format!("{own}0");
    for route in ["jobs/amounts/history", &causes, &executions, &format!("instances/{instance}/skips?step=load")] {
        for login in [foreign, &wrong, "tranche:", "none"] {
            assert_eq!(ask(&space, route, login), Err(403), "{route}");
        }
        assert_eq!(ask(&other, route, foreign), Ok(json!([])), "{route}");
    }
    assert!(!OPERATOR.log().contains(own.split_once(':').unwrap().1));

    let neighbour = Plugin::new(&other, "edit");
    neighbour.run(&format!("skips amounts -n {}", space.name)).exits(1).says("cannot get resource \"batchjobs\"");
    neighbour.run("skips amounts").exits(2).says("no job or instance");
}
