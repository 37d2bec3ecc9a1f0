//! Skipped records that have a parent, on their way back into a job.

use tranche_tests::Fixture;

const LOADED: &str = "#tranche: the next record is loaded already";

/// Loads batches `B` and their payments `P`, of three characters each. The table has no key, so a doubled row shows.
fn load(fixture: &Fixture, name: &str, file: &str, chunk_size: usize) {
    let fields = "fixedWidth: {}, fields: [{name: v, range: 2-3, type: int}]";
    let records = format!("[{{name: B, match: 'B*', {fields}}}, {{name: P, match: 'P*', parent: B, {fields}}}]");
    let columns = "{batch: \"record == 'P' ? parent.v : null\", v: item.v}";
    let step = format!(
        "name: load, chunkSize: {chunk_size}, reader: {{file: {{path: '{file}', recordLength: 3, records: {records}}}}}, \
        writers: [{{postgres: {{table: t, columns: {columns}}}}}], skip: {{errors: [parse, constraint]}}"
    );
    fixture.named_job(name, &format!("steps: [{{{step}}}]"));
}

fn fixture() -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table t (batch int, v int check (v > 0))");
    fixture
}

#[test]
fn fixed_details_load_under_their_own_parents_and_no_parent_loads_twice() {
    let fixture = fixture();
    let lines = ["B01", "P11", "P-2", "P-3", "B-2", "P21", "B03", "P31", "B04", "P41", "X42"];
    let rows = ["1", "2", "3", "4", "1:2", "1:3", "1:11", "2:21", "3:31", "4:41", "4:42"];
    for (chunk_size, line_end) in [(1, "\n"), (2, ""), (3, "\r\n"), (100, "")] {
        fixture.write("in", lines.join(line_end));
        load(&fixture, &format!("first-{chunk_size}"), "in", chunk_size);
        if chunk_size < 100 {
            fixture.run_and_kill_after(1);
        }
        fixture.run().completed("11/6/0/5");
        let raw = fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).exits(0).stdout;
        assert_eq!(raw.replace(['\r', '\n'], ""), format!("{LOADED}B01P-2P-3B-2P21{LOADED}B04X42"));

        fixture.write("fixed", raw.replace('-', "0").replace('X', "P"));
        load(&fixture, &format!("second-{chunk_size}"), "fixed", chunk_size);
        fixture.run().completed("7/5/2/0");
        assert_eq!(fixture.sql("select concat_ws(':', batch, v) from t order by batch nulls first, v"), rows);
        fixture.sql("truncate t");
    }
}

#[test]
fn a_detail_is_not_printed_under_the_parent_of_another_file() {
    let fixture = fixture();
    fixture.write("in-1", "B01\nP-1\n");
    fixture.write("in-2", "P05\n");
    load(&fixture, "job", "in-*", 10);
    fixture.run().completed("3/1/0/2");
    fixture.tranche(&["skips", "job", "-o", "raw"]).exits(2).says("--file");
    assert_eq!(fixture.tranche(&["skips", "job", "-o", "raw", "--file", "in-2"]).exits(0).stdout, "P05\n");
}
