use serde_json::{Value, json};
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
    data(&page, "jobs", json!([{"name": "job", "failedInstances": 1, "summary": {"reason": "BadRecord"}}]));
    data(&page, "job", json!({"instances": [{"id": id, "summary": {"phase": "Failed"}}]}));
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
