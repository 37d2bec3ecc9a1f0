//! Skipped records that have a parent, on their way back into a job.

use tranche_tests::Scene;

const LOADED: &str = "#tranche: the next record is loaded already";

/// Loads batches `B` and their payments `P`, of three characters each. The table has no key, so a doubled row shows.
fn load(scene: &Scene, name: &str, file: &str, chunk_size: usize) {
    let fields = "fixedWidth: {}, fields: [{name: v, range: 2-3, type: int}]";
    let records = format!("[{{name: B, match: 'B*', {fields}}}, {{name: P, match: 'P*', parent: B, {fields}}}]");
    let columns = "{batch: \"record == 'P' ? parent.v : null\", v: item.v}";
    let step = format!(
        "name: load, chunkSize: {chunk_size}, reader: {{file: {{path: '{file}', recordLength: 3, records: {records}}}}}, \
        writers: [{{postgres: {{table: t, columns: {columns}}}}}], skip: {{errors: [parse, constraint]}}"
    );
    scene.named_job(name, &format!("steps: [{{{step}}}]"));
}

fn scene() -> Scene {
    let scene = Scene::new();
    scene.sql("create table t (batch int, v int check (v > 0))");
    scene
}

#[test]
fn mended_details_load_under_their_own_parents_and_no_parent_loads_twice() {
    let scene = scene();
    let lines = ["B01", "P11", "P-2", "P-3", "B-2", "P21", "B03", "P31", "B04", "P41", "X42"];
    let rows = ["1", "2", "3", "4", "1:2", "1:3", "1:11", "2:21", "3:31", "4:41", "4:42"];
    for (chunk_size, line_end) in [(1, "\n"), (2, ""), (3, "\r\n"), (100, "")] {
        scene.write("in", lines.join(line_end));
        load(&scene, &format!("first-{chunk_size}"), "in", chunk_size);
        if chunk_size < 100 {
            scene.run_and_kill_after(1);
        }
        scene.run().completed("11/6/0/5");
        let raw = scene.tranche(&["skips", "job.yaml", "-o", "raw"]).exits(0).stdout;
        assert_eq!(raw.replace(['\r', '\n'], ""), format!("{LOADED}B01P-2P-3B-2P21{LOADED}B04X42"));

        scene.write("mended", raw.replace('-', "0").replace('X', "P"));
        load(&scene, &format!("second-{chunk_size}"), "mended", chunk_size);
        scene.run().completed("7/5/2/0");
        assert_eq!(scene.sql("select concat_ws(':', batch, v) from t order by batch nulls first, v"), rows);
        scene.sql("truncate t");
    }
}

#[test]
fn a_detail_is_not_printed_under_the_parent_of_another_file() {
    let scene = scene();
    scene.write("in-1", "B01\nP-1\n");
    scene.write("in-2", "P05\n");
    load(&scene, "job", "in-*", 10);
    scene.run().completed("3/1/0/2");
    scene.tranche(&["skips", "job", "-o", "raw"]).exits(2).says("--file");
    assert_eq!(scene.tranche(&["skips", "job", "-o", "raw", "--file", "in-2"]).exits(0).stdout, "P05\n");
}
