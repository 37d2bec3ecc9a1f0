//! Foreign keys and triggers that reach rows which `replace` does not write.

use super::*;

/// Writes a job that gives the items of kind `p` to table `p`, and those of kind `t` to `t`.
fn two_tables(fixture: &Fixture) {
    let writer = |table| {
        format!(
            "{{if: item.kind == '{table}', postgres: {{table: {table}, columns: {{id: item.id, v: item.v}}, replace: {{}}}}}}"
        )
    };
    step(fixture, &format!("writers: [{}, {}]", writer("p"), writer("t")));
}

#[test]
fn items_that_would_be_lost_or_changed_by_way_of_another_table_are_refused() {
    let between = "create table a (id int primary key, p int references p on delete cascade); insert into a values (10, 1), (20, 2)";
    let key = |action| format!("{between}; alter table t add foreign key (v) references a on delete {action}");
    let trigger = |statement| {
        format!(
            "create function f() returns trigger language plpgsql as 'begin {statement} where v = old.id * 10; return null; end';
            create trigger f after delete on p for each row execute function f()"
        )
    };
    for (link, cause) in [
        (key("cascade"), "t_v_fkey"),
        (key("set null"), "t_v_fkey"),
        (trigger("delete from t"), "trigger"),
        (trigger("update t set v = 0"), "trigger"),
        (format!("{}; alter role current_user set track_counts = off", key("cascade")), "t_v_fkey"),
    ] {
        println!("{link}");
        let fixture = fixture_with(&format!(
            "create table p (id int primary key, v int); insert into p values (1), (2);
            create table t (id int primary key, v int); insert into t values (100, 10), (200, 20); {link}"
        ));
        two_tables(&fixture);
        input(&fixture, "kind,id,v p,1, t,100,10 t,200,20 t,201,10");
        fixture.run().failed("TargetMismatch").says(cause);
        assert_eq!(rows(&fixture), ["100|10", "200|20"]);
        input(&fixture, "kind,id,v p,1, t,100,10 t,201,10");
        changed(fixture.run(), "1/0/2/2");
        assert_eq!(rows(&fixture), ["100|10", "201|10"]);
    }
}

#[test]
fn an_unchanged_item_keeps_its_value_when_that_passes_to_another_parent() {
    for action in ["cascade", "set null", "set default"] {
        let fixture = fixture_with(&format!(
            "create table p (id int primary key, v text unique); insert into p values (1, 'A'), (3, 'C');
            create table t (id int primary key, v text default 'C' references p (v) on update {action}, stamp date);
            insert into t values (100, 'A'), (101, 'A');
            create function f() returns trigger language plpgsql as 'begin new.stamp = now(); return new; end';
            create trigger f before update on t for each row execute function f()"
        ));
        two_tables(&fixture);
        input(&fixture, "kind,id,v p,1,B p,2,A p,3,C t,100,A t,101,B");
        changed(fixture.run(), "1/2/0/2");
        assert_eq!(fixture.sql("select id, v from t order by id"), ["100|A", "101|B"], "{action}");
    }
}

#[test]
fn a_trigger_may_change_the_rows_that_are_written() {
    let fixture = fixture_with(&format!(
        "{TABLE}; create function f() returns trigger language plpgsql as 'begin new.v = lower(new.v); return new; end';
        create trigger f before insert or update on t for each row execute function f()"
    ));
    job(&fixture, "", "");
    input(&fixture, "id,v 1,X 2,b 4,Y");
    changed(fixture.run(), "1/1/1/1");
    assert_eq!(rows(&fixture), ["1|x", "2|b", "4|y"]);
}

#[test]
fn items_without_the_primary_key_take_no_children_away_unless_that_is_meant() {
    for action in ["cascade", "set null"] {
        let fixture = fixture_with(&format!(
            "create table t (id serial primary key, v text unique); insert into t (v) values ('a');
            create table c (t int references t on delete {action}); insert into c values (1)"
        ));
        input(&fixture, "v a");
        job(&fixture, "", "");
        fixture.run().failed("TargetMismatch").says("c_t_fkey").says("replace.key");
        job(&fixture, "key: [v]", "");
        changed(fixture.run(), "0/0/0/1");
        assert_eq!(fixture.sql("select count(t) from c"), ["1"]);
        job(&fixture, "key: []", "");
        changed(fixture.run_with(&["--again"]), "1/0/1/0");
        assert_eq!(fixture.sql("select count(t) from c"), ["0"]);
    }
}
