//! Loads that come after a later one.

use super::*;

#[test]
fn a_history_takes_no_day_before_one_that_changed_nothing_until_it_is_emptied() {
    let fixture = fixture_with("create table t (id int, v text, since date, until date, primary key (id, since))");
    fixture.job(
        "parameters: [{name: day, type: date}]\nsteps: [{name: load, reader: {file: {path: in.csv, delimited: {}}}, \
        writers: [{postgres: {table: t, replace: {history: {from: since, to: until, at: params.day}}}}]}]",
    );
    let load = |day, value, more: &[&str]| {
        input(&fixture, &format!("id,v 1,{value}"));
        fixture.run_with(&[&["-p", &format!("day=2027-01-0{day}")], more].concat())
    };
    changed(load(1, "A", &[]), "1/0/0/0");
    changed(load(3, "A", &[]), "0/0/0/1");
    load(2, "B", &[]).failed("Outdated");
    assert_eq!(fixture.sql("select v, until is null from t"), ["A|t"]);
    changed(load(4, "B", &[]), "0/1/0/0");

    fixture.sql("truncate t");
    changed(load(1, "A", &["--again"]), "1/0/0/0");
    changed(load(2, "B", &["--again"]), "0/1/0/0");
}

#[test]
fn a_scope_is_the_same_however_it_is_spelt() {
    for (kind, [early, late, other]) in
        [("citext", ["eu", "EU", "us"]), ("text collate loose", ["eu", "EU", "us"]), ("numeric", ["1.0", "1.00", "2"])]
    {
        let fixture = fixture_with(&format!(
            "create extension citext; create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
            create table t (k {kind}, v int)"
        ));
        fixture.job(
            "parameters: [{name: k}]\nsteps: [{name: load, reader: {file: {path: in.csv, delimited: {}}}, \
            writers: [{postgres: {table: t, replace: {where: {k: params.k}}}}]}]",
        );
        let load = |scope, value| {
            input(&fixture, &format!("v {value}"));
            fixture.run_with(&["-p", &format!("k={scope}")])
        };
        load(early, "x").failed("BadRecord");
        load(other, "x").failed("BadRecord");
        load(late, "2").exits(0);
        load(early, "1").failed("Outdated");
        load(other, "3").exits(0);
        assert_eq!(rows(&fixture), [format!("{late}|2"), format!("{other}|3")]);

        let writer = |scope| format!("{{postgres: {{table: t, replace: {{where: {{k: \"'{scope}'\"}}}}}}}}");
        step(&fixture, &format!("writers: [{}, {}]", writer(early), writer(late)));
        fixture.run().failed("TargetMismatch").says("two writers");
    }
}
