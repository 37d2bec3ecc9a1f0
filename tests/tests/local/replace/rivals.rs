//! Rows that want the same key or unique value.

use super::*;

#[test]
fn a_second_copy_is_loaded_if_the_first_is_refused() {
    for (constraints, second) in [
        ("foreign key (p) references p", "1,1,b"),
        ("foreign key (p) references p initially deferred, unique (v)", "3,1,a"),
    ] {
        let fixture = fixture_with(&format!(
            "create table p (id int primary key); insert into p values (1);
            create table t (id int primary key, p int, v text, {constraints})"
        ));
        job(&fixture, "", "skip: {errors: [constraint]}");
        input(&fixture, &format!("id,p,v 1,9,a {second} 2,1,c 2,1,d"));
        changed(fixture.run(), "2/0/0/0").counts("4/2/0/2");
        assert_eq!(fixture.skipped(), ["2 write constraint.foreignKey", "5 write constraint.unique"]);
        assert!(rows(&fixture).contains(&second.replace(',', "|")));
    }
}

#[test]
fn unique_values_pass_from_row_to_row_in_the_order_of_the_input_at_any_size() {
    for count in [3, 3000] {
        let fixture = fixture_with(&format!(
            "create table t (id int primary key, v int unique); insert into t select n, n from generate_series(1, {count}) n"
        ));
        fixture.job(
            "steps: [{name: load, reader: {file: {path: in.csv, delimited: {}}}, writers: [{postgres: {table: t, replace: {}}}]}]",
        );
        let mut lines: Vec<_> = (1..=count).map(|id| format!("{id},{}", id + 1)).collect();
        input(&fixture, &format!("id,v {}", lines.join(" ")));
        fixture.run().failed("BadRecord").says("line 2").says("DEFERRABLE");
        lines.reverse();
        input(&fixture, &format!("id,v {}", lines.join(" ")));
        changed(fixture.run(), &format!("0/{count}/0/0"));
        assert_eq!(fixture.sql("select count(*) from t where v = id + 1"), [count.to_string()]);
    }
}

#[test]
fn rows_that_swap_periods_are_never_skipped() {
    let fixture = fixture_with(
        "create table t (id int primary key, v int4range, exclude using gist (v with &&));
        insert into t values (1, '[1,2)'), (2, '[2,3)')",
    );
    job(&fixture, "allowSkips: true, maxShrink: '100%'", "skip: {errors: [constraint]}");
    input(&fixture, "id,v 1,\"[2,3)\" 2,\"[1,2)\"");
    fixture.run().failed("BadRecord").says("line 2").says("DEFERRABLE");
    assert_eq!(rows(&fixture), ["1|[1,2)", "2|[2,3)"]);
}

#[test]
fn temporal_keys_refuse_only_the_rows_that_break_them() {
    let fixture = Fixture::new();
    if fixture.sql("select current_setting('server_version_num')::int < 180000") == ["t"] {
        return;
    }
    fixture.sql(
        "create table p (id int4range, v int4range, primary key (id, v without overlaps));
        insert into p values ('[1,2)', '[0,100)');
        create table t (like p, primary key (id, v without overlaps), foreign key (id, period v) references p (id, period v))",
    );
    job(&fixture, "", "skip: {errors: [constraint]}");
    let items = [(1, "[1,5)"), (1, "[5,9)"), (9, "[1,5)"), (1, "[4,6)"), (1, "[1,5)"), (1, "[90,110)"), (1, "[95,99)")];
    let lines = items.map(|(id, period)| format!("\"[{id},{})\",\"{period}\"", id + 1));
    input(&fixture, &format!("id,v {}", lines.join(" ")));
    changed(fixture.run(), "3/0/0/0").counts("7/3/0/4");
    assert_eq!(rows(&fixture), ["[1,2)|[1,5)", "[1,2)|[5,9)", "[1,2)|[95,99)"]);
}
