//! What `replace` refuses, and that each remedy works.

use super::*;

#[test]
fn too_few_rows_are_refused_until_the_file_is_whole_or_the_limit_raised() {
    let fixture =
        fixture_with("create table t (id int primary key, v text); insert into t select generate_series(1, 8), 'a'");
    job(&fixture, "", "");
    for cut_off in ["id,v", "id,v 1,b 2,b 3,b"] {
        input(&fixture, cut_off);
        fixture.run().failed("TooFewRows");
        assert_eq!(fixture.sql("select count(*), max(v) from t"), ["8|a"]);
        assert!(staging_tables(&fixture).is_empty());
    }
    input(&fixture, "id,v 1,c 2,a 3,a 4,a");
    changed(fixture.run(), "0/1/4/3").counts("4/4/0/0");

    input(&fixture, "id,v");
    fixture.run_with(&["--again"]).failed("TooFewRows").says("100%");
    job(&fixture, "maxShrink: '100%'", "");
    changed(fixture.run_with(&["--again"]), "0/0/4/0");
    assert!(rows(&fixture).is_empty());
}

#[test]
fn skips_delete_nothing_until_they_are_fixed_or_allowed() {
    let fixture = fixture_with(TABLE);
    job(&fixture, "", "skip: {errors: [parse]}");
    input(&fixture, "id,v x,a 2,b 3,c 4,d");
    fixture.run().failed("SkipsWouldDelete");
    assert_eq!(
        (rows(&fixture), fixture.skipped()),
        (OLD_ROWS.map(String::from).into(), vec!["2 read parse.value".to_owned()])
    );
    input(&fixture, "id,v 1,a 2,b 3,c 4,d");
    changed(fixture.run(), "1/0/0/3").counts("4/4/0/0");
    assert!(fixture.skips().is_empty());

    input(&fixture, "id,v x,a 2,b 3,c 4,d");
    let spec = fixture.read("job.yaml") + "  run: 2\n";
    fixture.write("job.yaml", &spec);
    fixture.run().failed("SkipsWouldDelete");
    fixture.write("job.yaml", spec.replace("replace: {}", "replace: {allowSkips: true}"));
    changed(fixture.run(), "0/0/1/3").counts("4/3/0/1");
    assert_eq!(fixture.skipped(), ["2 read parse.value"]);
}

#[test]
fn an_earlier_instance_does_not_undo_a_later_one() {
    let fixture = fixture_with(TABLE);
    fixture.job(
        "parameters: [{name: file}]\nconcurrency: 2\nsteps: [{name: load, chunkSize: 2, \
        reader: {file: {path: $(params.file), delimited: {}}}, writers: [{postgres: {table: t, replace: {}}}]}]",
    );
    for day in ["mon", "tue", "wed"] {
        fixture.write(day, format!("id,v\n1,{day}\n2,{day}\n3,{day}\n"));
    }
    let start = |day: &str, failpoints| {
        tranche_tests::Process::start(
            fixture.run_command(&["-p", &format!("file={day}")]).env("FAILPOINTS", failpoints),
        )
    };
    assert_eq!(start("mon", "after-commit=return(kill)").wait().code, None);
    let tuesday = start("tue", "before-publish=1*return(freeze)");
    tranche_tests::wait_for("Tuesday to have loaded", || tuesday.is_frozen());
    // Monday's runner is dead, but its execution still takes one of the two places.
    fixture.write("job.yaml", fixture.read("job.yaml").replace("concurrency: 2", "concurrency: 3"));
    start("wed", "").wait().exits(0);
    tuesday.signal(rustix::process::Signal::CONT);
    tuesday.wait().failed("Outdated");
    start("mon", "").wait().failed("Outdated");
    assert_eq!(fixture.sql("select distinct v from t"), ["wed"]);
    assert!(staging_tables(&fixture).is_empty());
    changed(fixture.run_with(&["-p", "file=mon", "--again"]), "0/3/0/0");
}

#[test]
fn a_refused_row_is_named_and_its_file_can_be_fixed_and_restarted() {
    let refuse = "create function f() returns trigger language plpgsql as
        'begin if new.v = ''bad'' then raise exception ''no''; end if; return new; end'";
    let parents = "create table p (v text primary key); insert into p values ('a'), ('b'), ('c'), ('d'), ('e')";
    let cases = [
        ("alter table t add check (v <> 'bad')".to_owned(), "4,bad", "constraint.check"),
        ("alter table t alter v set not null".to_owned(), "4,", "constraint.notNull"),
        ("select".to_owned(), "1,a", "constraint.unique"),
        ("select".to_owned(), "5,d", "constraint.unique"),
        ("alter table t drop constraint t_pkey".to_owned(), "1,a", "constraint.unique"),
        ("alter table t add unique (v)".to_owned(), "4,a", "constraint.unique"),
        ("alter table t add unique (v) deferrable initially deferred".to_owned(), "4,a", "constraint.unique"),
        (format!("{parents}; alter table t add foreign key (v) references p"), "4,bad", "constraint.foreignKey"),
        (
            format!("{parents}; alter table t add foreign key (v) references p initially deferred"),
            "4,bad",
            "constraint.foreignKey",
        ),
        (
            format!("{refuse}; create trigger f before insert on t for each row execute function f()"),
            "4,bad",
            "sqlstate.P0001",
        ),
    ];
    let fixture = Fixture::new();
    for (run, (change, line, class)) in (1..).zip(cases) {
        println!("{change}");
        fixture.sql(&format!("drop table if exists t, p; {TABLE}; {change}"));
        job(&fixture, "key: [id]", if run % 2 == 0 { "partition: {count: 1}" } else { "" });
        fixture.write("job.yaml", fixture.read("job.yaml") + &format!("  run: {run}\n"));
        input(&fixture, &format!("id,v 1,a 5,e {line} 2,b 3,c"));
        let failure = fixture.run().failed("BadRecord").says("in.csv line 4").says(class);
        assert!(!failure.stdout.contains("tranche_staging") && !failure.stdout.contains("bad'"), "{}", failure.stdout);
        assert_eq!(rows(&fixture), OLD_ROWS);
        input(&fixture, "id,v 4,d 1,a 5,e 2,b 3,c");
        changed(fixture.run(), "2/0/0/3").counts("5/5/0/0");
        assert!(staging_tables(&fixture).is_empty());
    }
}

#[test]
fn a_row_passes_at_the_restart_once_its_parent_is_there() {
    let fixture =
        fixture_with("create table p (v text primary key); create table t (id int primary key, v text references p)");
    job(&fixture, "", "");
    input(&fixture, "id,v 1, 2, 3,a");
    fixture.run().failed("BadRecord").says("line 4");
    fixture.sql("insert into p values ('a')");
    changed(fixture.run(), "3/0/0/0");
}

#[test]
fn refused_rows_are_skipped_by_partitions_and_left_out_of_totals_and_files() {
    let fixture = fixture_with(
        "create table p (v int primary key); insert into p values (1); create table t (id int primary key, v int references p)",
    );
    let lines: Vec<_> = (1..=40).map(|id| format!("{id},{}", if id % 10 == 0 { 7 } else { 1 })).collect();
    input(&fixture, &format!("id,v {}", lines.join(" ")));
    let checks = "skip: {errors: [constraint]}, totals: {v: item.v}, assert: [{rule: totals.v >= 36}], \
        exitCodes: [{if: step.outputs.v == 36 && step.outputs.inserted == 36, code: EXACT}]";
    job(&fixture, "", &format!("partition: {{count: 4}}, {checks}"));
    changed(fixture.run(), "36/0/0/0").counts("40/36/0/4").says("EXACT");
    assert_eq!(fixture.skipped(), [11, 21, 31, 41].map(|line| format!("{line} write constraint.foreignKey")));

    step(
        &fixture,
        &format!(
            "writers: [{{postgres: {{table: t, replace: {{}}}}}}, {{file: {{path: out.csv, delimited: {{}}}}}}], {checks}"
        ),
    );
    changed(fixture.run_with(&["--again"]), "0/0/0/36");
    assert_eq!(fixture.read("out.csv").lines().count(), 37);
    assert_eq!(tranche_tests::files_in(&fixture.path("")), ["in.csv", "job.yaml", "out.csv"]);
}

#[test]
fn beside_a_writer_that_commits_as_it_goes_checks_and_duplicates_are_skipped_once() {
    let fixture = fixture_with(&format!(
        "{TABLE}; alter table t add check (v <> 'bad'); create table rejects (line int, class text)"
    ));
    let rejects = "{postgres: {table: rejects, columns: {line: item.line, class: item.class}}}";
    job(&fixture, "", &format!("skip: {{errors: [constraint], writers: [{rejects}]}}"));
    input(&fixture, "id,v 1,a 4,bad 2,b 3,c 1,z 4,d");
    fixture.run_and_kill_after(2);
    changed(fixture.run(), "1/0/0/3").counts("6/4/0/2");
    assert_eq!(fixture.sql("table rejects order by 1"), ["3|constraint.check", "6|constraint.unique"]);
}

#[test]
fn an_old_row_that_another_table_refers_to_fails_the_step_and_nothing_changes() {
    let fixture = fixture_with(&format!("{TABLE}; create table c (id int references t); insert into c values (3)"));
    job(&fixture, "", "");
    input(&fixture, "id,v 1,x 2,x");
    fixture.run().failed("SqlError").says("c_id_fkey").says("Put the row back");
    assert_eq!(rows(&fixture), OLD_ROWS);
    input(&fixture, "id,v 3,x 1,x 2,x");
    changed(fixture.run(), "0/3/0/0");
}

#[test]
fn settings_that_cannot_work_are_invalid() {
    let fixture = Fixture::new();
    let history = "history: {from: a, to: b, at: '1'}";
    let cases = [
        ("{postgres: {table: t, replace: {}, onConflict: {action: Ignore}}}".to_owned(), "onConflict"),
        ("{postgres: {table: t, replace: {where: {a: item.a}}}}".to_owned(), "replace.where.a"),
        ("{postgres: {table: t, replace: {maxShrink: '101%'}}}".to_owned(), "maxShrink"),
        ("{postgres: {table: t, replace: {}}}, {postgres: {table: t}}".to_owned(), "another writer"),
        (format!("{{postgres: {{table: t, replace: {{key: [], {history}}}}}}}"), "replace.key"),
        (format!("{{postgres: {{table: t, replace: {{key: [a], {history}}}}}}}"), "replace.history"),
    ];
    for (writers, words) in cases {
        step(&fixture, &format!("writers: [{writers}]"));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(words);
    }
}

#[test]
fn rows_that_swap_unique_values_are_never_skipped_and_pass_a_deferrable_constraint() {
    let fixture = fixture_with(&format!("{TABLE}; alter table t add unique (v)"));
    job(&fixture, "allowSkips: true", "skip: {errors: [constraint]}");
    input(&fixture, "id,v 3,c 1,b 2,a");
    fixture.run().failed("BadRecord").says("line 3").says("DEFERRABLE");
    assert_eq!(rows(&fixture), OLD_ROWS);
    fixture.sql("alter table t drop constraint t_v_key, add unique (v) deferrable");
    changed(fixture.run(), "0/2/0/1").counts("3/3/0/0");
}

#[test]
fn a_trigger_that_refuses_the_statement_is_laid_on_no_record() {
    let fixture = fixture_with(&format!(
        "{TABLE}; create function f() returns trigger language plpgsql as 'begin raise exception ''closed''; end';
        create trigger f before update on t execute function f()"
    ));
    job(&fixture, "allowSkips: true", "skip: {errors: [sqlstate.P0001]}");
    input(&fixture, "id,v 1,x 2,b 3,c");
    fixture.run().failed("SqlError");
    assert_eq!(rows(&fixture), OLD_ROWS);
}

#[test]
fn many_bad_rows_in_each_chunk_are_each_skipped_for_their_own_cause() {
    let fixture = fixture_with(
        "create table p (v int primary key); insert into p values (1), (-1);
        create table t (id int primary key, v int references p check (v > 0), part int)",
    );
    let (mut lines, mut skips) = (vec!["id,v,part".to_owned()], Vec::new());
    for id in 1..=600 {
        let (line, class) = match id % 10 {
            3 => (format!("{id},2,1"), "constraint.foreignKey"),
            5 => (format!("{id},-1,1"), "constraint.check"),
            7 => (format!("{},1,1", id - 1), "constraint.unique"),
            9 if id % 200 == 9 => (format!("{id},1,2"), "validation"),
            _ => (format!("{id},1,1"), ""),
        };
        lines.push(line);
        skips.extend((!class.is_empty()).then(|| format!("{} write {class}", id + 1)));
    }
    input(&fixture, &lines.join(" "));
    job(&fixture, "where: {part: '1'}", "skip: {errors: [constraint, validation], limit: 183}");
    fixture.write("job.yaml", fixture.read("job.yaml").replace("chunkSize: 2", "chunkSize: 70"));
    changed(fixture.run(), "417/0/0/0").counts("600/417/0/183");
    assert_eq!(fixture.skipped(), skips);
    assert_eq!(fixture.sql("select count(*) from t where id % 10 not in (3, 5, 7) and v = 1"), ["417"]);
    assert!(!serde_json::to_string(&fixture.skips()).unwrap().contains("tranche_"));
}

#[test]
fn a_step_that_cannot_start_over_names_remedies_that_work() {
    let fixture = fixture_with(&format!("{TABLE}; create table log (like t)"));
    let write = |replace, run| {
        let writers = format!("[{{postgres: {{table: t, replace: {{{replace}}}}}}}, {{postgres: {{table: log}}}}]");
        step(&fixture, &format!("partition: {{count: 2}}, writers: {writers}"));
        fixture.write("job.yaml", fixture.read("job.yaml") + &format!("  run: {run}\n"));
    };
    write("", 1);
    input(&fixture, "id,v 1,a");
    let remedy = "and restart. Or supply the whole input, remove what the step's other writers wrote, and raise `run`";
    assert!(!fixture.run().failed("TooFewRows").says(remedy).stdout.contains("Nothing was changed"));
    fixture.sql("truncate log");
    input(&fixture, "id,v 1,a 2,b 3,x");
    write("", 2);
    changed(fixture.run(), "0/1/0/2");
    assert_eq!(fixture.sql("table log order by 1"), rows(&fixture));

    input(&fixture, "id,v 1,a");
    write("", 3);
    fixture.run().failed("TooFewRows").says("67%");
    write("maxShrink: '67%'", 3);
    changed(fixture.run(), "0/0/2/1");
}
