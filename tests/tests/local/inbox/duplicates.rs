//! Files whose records may be loaded already.

use super::*;

#[test]
fn a_copy_under_another_name_stays_until_a_person_restarts_or_abandons_it() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["concurrency"] = json!(4);
    ["a.csv", "b.csv", "c.csv"].iter().for_each(|name| inbox.send(name, &[1]));
    for _ in 0..2 {
        inbox.run().failed("DuplicateFile").says("in/b.csv has the content of in/a.csv").says("tranche abandon");
        assert_eq!((inbox.ids(), inbox.files("in").len(), inbox.executions().len()), (vec![1], 2, 3));
    }
    inbox.fixture.tranche(&["abandon", "job"]).exits(2).says("there are 2").says("file=in/c.csv");
    inbox.restart("b.csv").completed("1/1/0/0");
    inbox.abandon("c.csv").exits(0).says("Abandoned run 1 file=in/c.csv");
    inbox.abandon("c.csv").exits(2).says("no such instance");
    inbox.run().completed("0/0/0/0");
    assert_eq!(
        (inbox.ids(), inbox.files("done").len(), inbox.files("rejected")),
        (vec![1, 1], 2, vec!["c.csv".to_owned()])
    );
}

#[test]
fn same_content_decides_for_the_person_and_a_file_without_records_is_no_duplicate() {
    for (choice, ids, loaded, instances) in
        [("Load", &[1][..], &[1, 1][..], 2), ("Ignore", &[1], &[1], 1), ("Fail", &[], &[], 2)]
    {
        let inbox = Inbox::on_disk().with("sameContent", choice);
        ["a.csv", "b.csv"].iter().for_each(|name| inbox.send(name, ids));
        inbox.run().exits(0);
        assert_eq!(
            (&*inbox.ids(), inbox.executions().len(), inbox.files("done").len()),
            (loaded, instances, 2),
            "{choice}"
        );
    }
}

#[test]
fn a_failed_file_that_is_replaced_by_a_loaded_one_is_not_loaded_again() {
    let inbox = Inbox::on_disk().with("rejected", Value::Null);
    for (id, code) in [(1, 0), (-2, 1), (1, 1)] {
        inbox.send("a.csv", &[id]);
        inbox.run().exits(code);
    }
    assert_eq!(
        (inbox.ids(), inbox.executions().pop().unwrap()),
        (vec![1], "a.csv 2/2 Failed DuplicateFile".to_owned())
    );
}

#[test]
fn files_from_before_the_inbox_are_resumed_or_held_and_never_doubled() {
    let mut inbox = Inbox::on_disk();
    let settings = inbox.spec["inbox"].take();
    inbox.send("a.csv", &[1]);
    inbox.send("b.csv", &[2, 3, -4]);
    inbox.restart("a.csv").exits(0);
    inbox.restart("b.csv").exits(1);
    inbox.send("b.csv", &[2, 3, 4]);
    inbox.spec["inbox"] = settings;
    inbox.run().failed("DuplicateFile").says("without the inbox");
    assert_eq!((inbox.ids(), inbox.files("done")), (vec![1, 2, 3, 4], vec!["b.csv".to_owned()]));
}
