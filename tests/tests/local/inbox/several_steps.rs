//! Jobs whose steps hand a file's records on, and files that come back after a failure.

use serde_json::{Value, json};
use tranche_tests::Inbox;

use super::NONE;

fn load_into(path: &str, writer: Value) -> Value {
    json!({"name": "load", "chunkSize": 2, "reader": {"file": {"path": path, "delimited": {}}}, "writers": [writer]})
}

#[test]
fn a_file_whose_staged_rows_another_has_replaced_does_not_post_the_others() {
    let copy = json!({"name": "post", "reader": {"postgres": {"query": "select id from staged", "key": ["id"]}},
        "writers": [{"postgres": {"table": "t"}}]});
    for post in [json!({"name": "post", "sql": {"query": "insert into t select id from staged"}}), copy] {
        let mut inbox = Inbox::on_disk();
        inbox.fixture.sql("create table staged (id int); alter table t add constraint gate check (id <> 1)");
        inbox.spec["steps"] =
            json!([load_into("$(params.file)", json!({"postgres": {"table": "staged", "replace": {}}})), post]);
        inbox.send("a.csv", &[1]);
        inbox.run().exits(1);
        inbox.send("b.csv", &[2]);
        inbox.run().exits(1);
        inbox.fixture.sql("alter table t drop constraint gate");
        inbox.run().failed("TargetChanged").says("another instance has replaced the rows of table staged");
        assert_eq!((inbox.ids(), inbox.files("done")), (vec![2], vec!["b.csv".to_owned()]));

        inbox.fixture.tranche(&["run", "job.yaml", "--again", "-p", "file=in/a.csv"]).exits(0);
        inbox.run().failed("DuplicateFile").says("run 2");
        assert_eq!(inbox.ids(), [1, 2]);
    }
}

#[test]
fn a_work_file_that_another_instance_has_made_again_is_not_read() {
    let mut inbox = Inbox::on_disk();
    inbox.fixture.sql("alter table t add constraint gate check (id <> 1)");
    let convert = json!({"name": "convert", "command": ["cp", "$(params.file)", "work.csv"]});
    inbox.spec["steps"] = json!([convert, load_into("work.csv", json!({"postgres": {"table": "t"}}))]);
    inbox.send("a.csv", &[1]);
    inbox.run().exits(1);
    inbox.send("b.csv", &[2]);
    inbox.run().exits(1);
    inbox.fixture.sql("alter table t drop constraint gate");
    inbox.run().failed("InputChanged").says("Give step convert `allowStartIfComplete: true`");
    inbox.spec["steps"][0]["allowStartIfComplete"] = json!(true);
    inbox.run().exits(0);
    assert_eq!(inbox.ids(), [1, 2]);
}

#[test]
fn a_file_that_no_step_has_loaded_is_not_archived() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["steps"][0]["if"] = json!("false");
    inbox.send("a.csv", &[1]);
    inbox.run().failed("FileNotLoaded");
    assert_eq!(inbox.files("done"), NONE);
    inbox.spec["steps"][0]["if"] = json!("true");
    inbox.run().completed("1/1/0/0");
}

#[test]
fn the_original_of_a_corrected_file_is_a_duplicate() {
    for name in ["a.csv", "again.csv"] {
        let inbox = Inbox::on_disk();
        inbox.send("a.csv", &[1, 2, -3]);
        inbox.run().exits(1);
        inbox.send("a.csv", &[1, 2, 3]);
        inbox.run().completed("3/3/0/0");
        inbox.send(name, &[1, 2, -3]);
        inbox.run().failed("DuplicateFile").says("before it was corrected");
        assert_eq!(inbox.ids(), [1, 2, 3]);
    }
}

#[test]
fn a_file_with_a_commit_that_the_repository_never_heard_of_is_not_rejected() {
    let mut inbox = Inbox::on_disk();
    inbox.send("a.csv", &[1, 2, 3]);
    inbox.start("after-commit=return(kill)").wait();
    // The restart fails before it has looked at the checkpoint.
    inbox.spec["steps"][0]["writers"][0]["postgres"]["table"] = json!("other");
    inbox.run().failed("SpecChanged");
    inbox.abandon("a.csv").exits(0);
    inbox.run();
    assert_eq!((inbox.ids(), inbox.files("rejected")), (vec![1, 2], vec![]));
}

#[test]
fn a_step_that_replaces_rows_rejects_a_file_wherever_its_bad_record_is() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["steps"] = json!([load_into("$(params.file)", json!({"postgres": {"table": "t", "replace": {}}}))]);
    inbox.fixture.write("in/a.csv", "id\n1\n2\n3\nx\n");
    inbox.run().exits(1);
    assert_eq!(inbox.files("rejected"), ["a.csv"]);
    assert_eq!(inbox.fixture.sql("select count(*) from pg_tables where tablename like 'tranche_staging%'"), ["0"]);
}

#[test]
fn a_snapshot_may_go_back_under_same_content_load() {
    let mut inbox = Inbox::on_disk().with("sameContent", "Load");
    inbox.spec["steps"] = json!([load_into("$(params.file)", json!({"postgres": {"table": "t", "replace": {}}}))]);
    for (id, counters) in [(1, "1/1/0/0"), (2, "1/1/0/0"), (1, "1/1/0/0"), (1, "0/0/0/0")] {
        inbox.send("a.csv", &[id]);
        inbox.run().completed(counters);
        assert_eq!(inbox.ids(), [id]);
    }
}

#[test]
fn what_a_command_has_made_of_an_earlier_content_is_not_loaded_for_the_new_one() {
    let mut inbox = Inbox::on_disk();
    let convert = json!({"name": "convert", "command": ["cp", "$(params.file)", "$(params.file).plain"]});
    inbox.spec["steps"] = json!([convert, load_into("$(params.file).plain", json!({"postgres": {"table": "later"}}))]);
    inbox.send("a.csv", &[1]);
    inbox.run().exits(1);
    inbox.fixture.sql("create table later (id int)");
    inbox.send("a.csv", &[2]);
    inbox.run().failed("InputChanged");
    inbox.spec["steps"][0]["allowStartIfComplete"] = json!(true);
    inbox.restart("a.csv").exits(0);
    assert_eq!(inbox.fixture.sql("select id from later"), ["2"]);
}

#[test]
fn a_file_that_a_program_has_had_records_of_is_not_rejected() {
    let mut inbox = Inbox::on_disk();
    let program = r#"while read line; do echo '{"results": [{}, {}]}'; done"#;
    inbox.spec["steps"][0]["atomic"] = json!(true);
    inbox.spec["steps"][0]["writers"].as_array_mut().unwrap().push(json!({"exec": {"command": ["sh", "-c", program]}}));
    inbox.send("a.csv", &[1, 2, -3]);
    inbox.run().failed("BadRecord");
    assert_eq!(inbox.files("rejected"), NONE);
}
