//! Deferred constraints, and foreign keys that refer to their own table.

use fastrand::Rng;

use crate::table_writer::{loading, step};

const TREE: &str = "create table t (id int primary key, boss int references t deferrable initially deferred)";
const SKIPPING: &str = "atomic: true, chunkSize: 2, skip: {errors: [constraint], limit: 100}";

#[test]
fn an_atomic_step_loads_a_tree_whose_parents_come_last() {
    let fixture = loading(TREE, "id,boss\n1,5\n2,5\n3,4\n4,5\n5,\n", "{table: t}", "atomic: true, chunkSize: 2");
    fixture.run().completed("5/5/0/0");
}

#[test]
fn an_atomic_step_names_the_row_whose_parent_never_comes() {
    let fixture = loading(TREE, "id,boss\n1,5\n2,5\n3,9\n4,5\n5,\n", "{table: t}", "atomic: true, chunkSize: 2");
    let outcome =
        fixture.run().failed("BadRecord").counts("0/0/0/0").says("in.csv line 4").says("constraint t_boss_fkey");
    assert!(!outcome.stdout.contains("DEFERRABLE"), "{}", outcome.stdout);
    assert_eq!(fixture.sql("select count(*) from t"), ["0"]);
}

#[test]
fn an_atomic_step_skips_exactly_the_rows_that_reach_no_root() {
    let fixture = loading(TREE, "", "{table: t}", SKIPPING);
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        // A boss has a higher id, and those past 15 do not exist.
        let bosses: Vec<_> = (0..16).map(|id| (rng.u8(..4) > 0).then(|| rng.usize(id + 1..18))).collect();
        let reaches_root = |&id: &usize| std::iter::successors(Some(id), |&id| *bosses.get(id)?).all(|id| id < 16);
        let mut lines: Vec<_> = (0..16)
            .map(|id| format!("{id},{}\n", bosses[id].map(|boss| boss.to_string()).unwrap_or_default()))
            .collect();
        rng.shuffle(&mut lines);
        fixture.write("in.csv", format!("id,boss\n{}", lines.concat()));
        fixture.sql("truncate t");
        fixture.named_job(&format!("job{seed}"), &step("{table: t}", SKIPPING));
        let good: Vec<_> = (0..16).filter(reaches_root).map(|id| id.to_string()).collect();
        fixture.run().completed(&format!("16/{}/0/{}", good.len(), 16 - good.len()));
        assert_eq!(fixture.sql("select id from t order by id"), good, "seed {seed}");
    }
}

#[test]
fn an_atomic_step_skips_records_that_break_other_deferred_constraints() {
    let tables = "create table known (k int primary key); insert into known values (1);
        create table t (id int primary key, boss int references t initially deferred,
            k int references known initially deferred, u int unique initially deferred)";
    let fixture = loading(tables, "id,boss,k,u\n1,5,1,1\n2,5,7,2\n3,5,1,3\n4,5,1,1\n5,,1,5\n", "{table: t}", SKIPPING);
    fixture.run().completed("5/3/0/2");
    assert_eq!(fixture.skipped(), ["3 write constraint.foreignKey", "5 write constraint.unique"]);
}

#[test]
fn an_atomic_step_may_swap_the_values_of_a_deferred_unique_key() {
    let tables =
        "create table t (id int primary key, place int unique initially deferred); insert into t values (1, 1), (2, 2)";
    let writer = "{table: t, onConflict: {key: [id], action: Update}}";
    let fixture = loading(tables, "id,place\n1,2\n2,1\n", writer, "atomic: true, chunkSize: 1");
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.sql("table t order by id"), ["1|2", "2|1"]);
}

#[test]
fn a_row_that_comes_before_its_parent_is_given_a_remedy_that_works() {
    let tables = "create table t (id int primary key, boss int references t)";
    let fixture = loading(tables, "id,boss\n1,3\n2,3\n3,\n", "{table: t}", "chunkSize: 2");
    let remedy = "make the constraint DEFERRABLE INITIALLY DEFERRED and set `atomic: true`";
    fixture.run().failed("BadRecord").says("in.csv line 2").says(remedy);
    fixture.sql("alter table t alter constraint t_boss_fkey deferrable initially deferred");
    fixture.run().failed("BadRecord").says(remedy);
    fixture.job(&step("{table: t}", "chunkSize: 2, atomic: true"));
    fixture.run().completed("3/3/0/0");
}
