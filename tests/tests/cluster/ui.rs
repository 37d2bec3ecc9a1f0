use serde_json::{Value, json};
use tranche_crds::Summary;
use tranche_tests::{
    Page,
    cluster::{Plugin, Space, eventually, matches},
};

#[test]
fn the_page_shows_values_only_to_those_who_may_read_the_secret() {
    let space = Space::new();
    space.write("in.csv", "id\n1\nconfidential\n");
    let steps = json!([
        {"name": "prepare", "sql": {"query": "create table t (id int)"}},
        {"name": "load", "reader": {"file": {"path": "/data/in.csv", "delimited": {}}},
            "writers": [{"postgres": {"table": "t"}}]},
    ]);
    space.apply(&space.job("job", json!({"steps": steps})));
    let (viewer, editor) = (Plugin::new(&space, "view"), Plugin::new(&space, "edit"));
    let id = space.wait("job", json!({"phase": "Failed"}))["instance"].as_str().unwrap().to_owned();
    space.wait_on("jobinstances", &id, json!({"phase": "Failed"}));
    let subject = format!("namespace={}&job=job&instance={id}", space.name);
    let data = |page: &Page, topic: &str, pattern: Value| {
        let (status, mut body) = page.api(&format!("{topic}?{subject}"));
        assert!(status == 200 && matches(&body["data"], &pattern), "{topic}: {status} {body}");
        body["data"].take()
    };
    let instance = json!({
        "flow": [{"name": "load", "after": [{"step": 0}]}],
        "attempts": [{"attempt": 1, "reason": "BadRecord", "steps": [{"name": "load", "phase": "Failed"}]}],
    });

    let page = Page::start(&mut viewer.kubectl(&["tranche", "ui"]));
    data(&page, "jobs", json!([{"name": "job", "attentionCount": 1, "summary": {"reason": "BadRecord"}}]));
    let of_cluster = data(&page, "history", json!({"entries": [{"outcome": "Failed", "reason": "BadRecord"}]}));
    assert!(of_cluster["withheld"].is_string(), "{of_cluster}");
    data(&page, "days", json!({"groups": [{"outcome": "Failed", "count": 1}]}));
    let seen = data(&page, "instance", instance.clone());
    assert!(!seen.to_string().contains("confidential") && seen["withheld"].is_string(), "{seen}");
    let (status, refusal) = page.api(&format!("skips?{subject}"));
    assert!(status == 403 && refusal["error"].as_str().unwrap().contains("secrets"), "{status} {refusal}");
    assert_eq!(page.api("job?namespace=default&job=job").0, 404);
    assert_eq!(page.api(&format!("instance?{subject}%2Fstatus")).0, 404);
    viewer.run("ui -A").exits(1).says("you may not list the jobs");

    let page = Page::start(&mut editor.kubectl(&["tranche", "ui"]));
    data(
        &page,
        "skips",
        json!([{"step": "load", "uncommitted": 1, "examples": [{"line": 3, "text": "confidential"}]}]),
    );
    // The page does without the records while the operator is slow.
    let see = || data(&page, "instance", instance.clone());
    let seen = eventually("the records", see, |seen| seen["withheld"].is_null());
    assert_eq!(seen["attempts"][0]["detail"], "confidential");
    let Summary { message, cause, remedy, .. } = serde_json::from_value(seen["row"]["summary"].clone()).unwrap();
    assert_eq!(message, format!("{} {}", cause.unwrap(), remedy.unwrap()));

    let kubeconfig = std::path::Path::new(&std::env::var("TRANCHE_CLUSTER").unwrap()).join("kubeconfig");
    let everywhere =
        Page::start(viewer.kubectl(&["tranche", "ui", "-A", "-n", "default", "--kubeconfig"]).arg(kubeconfig));
    data(&everywhere, "jobs", json!([{"namespace": space.name, "name": "job"}]));
    data(&everywhere, "skips", json!([{"class": "parse.value"}]));

    space.write("in.csv", "id\n1\n2\n");
    let restart = seen["restart"].as_str().unwrap().strip_prefix("kubectl tranche ").unwrap();
    editor.run(&format!("{restart} --wait")).exits(0);
    data(&page, "instance", json!({"row": {"summary": {"phase": "Completed", "attempt": 2, "written": 2}}}));
}

#[test]
fn the_page_has_days_whose_job_instances_are_gone_and_what_an_instance_waits_for() {
    let space = Space::new();
    let spec = json!({
        "parameters": [{"name": "day", "type": "date"}],
        "historyLimit": 1,
        "steps": [{"name": "a", "sql": {"query": "select"}}],
    });
    space.apply(&space.job("first", spec.clone()));
    let mut dependent = spec;
    dependent["dependsOn"] = json!([{"job": "first", "parameters": {"day": "params.day"}}]);
    space.apply(&space.job("second", dependent));
    let editor = Plugin::new(&space, "edit");
    for day in ["2027-01-01", "2027-01-02"] {
        editor.run(&format!("start first -p day={day} --wait")).exits(0);
    }
    editor.run("start second -p day=2027-01-03").exits(0);
    let page = Page::start(&mut editor.kubectl(&["tranche", "ui"]));
    let sees = |topic: &str, subject: &str, pattern: Value| {
        let see = || page.api(&format!("{topic}?namespace={}&{subject}", space.name)).1["data"].take();
        eventually(topic, see, |seen| matches(seen, &pattern))
    };

    let waiting = json!({"waitingFor": [{"kind": "Job", "name": "first", "parameters": {"day": "2027-01-03"}}]});
    let active = sees("active", "job=second", json!({"rows": [{"summary": waiting}], "total": 1}));
    let subject = format!("job=second&instance={}", active["rows"][0]["id"].as_str().unwrap());
    sees("instance", &subject, json!({"row": {"summary": waiting}}));

    let days = json!([{"day": "2027-01-01", "outcome": "Completed"}, {"day": "2027-01-02", "outcome": "Completed"}]);
    sees("days", "job=first", json!({"groups": days, "parameter": "day"}));
    sees("inbox", "job=first", json!({"open": 0}));
    let found = sees("history", "job=first&search=01-01", json!({"total": 1}));
    let subject = format!("job=first&instance={}", found["entries"][0]["id"].as_str().unwrap());
    // Only an instance that has no JobInstance is resumed with `start`.
    let restart = format!("kubectl tranche start first -p day=2027-01-01 --run 1 -n {}", space.name);
    let see = || sees("instance", &subject, json!({"row": {"summary": {"phase": "Completed"}}}));
    eventually("its JobInstance to go", see, |seen| seen["restart"].as_str().unwrap().starts_with(&restart));
}
