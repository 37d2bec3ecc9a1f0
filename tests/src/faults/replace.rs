//! The writer that replaces an instance's rows in the table `replaced`, and what it must leave there.

use serde_json::{Value, json};

use super::{Case, Feature, Rig, layout::Layout, model::Results};

pub(super) const TABLE: &str = "
    create table replaced (key text, tag text check (tag <> 'Rejected') references tags, amount numeric(12, 2), note text,
        batch text)";
/// Where the job has no other writer, its later steps read the replaced rows.
pub(super) const AS_LOADED: &str =
    "drop table loaded; create view loaded as select key, tag, amount, note from replaced";
/// A server that was failed over from may still have some.
pub(super) const DROP_ALL: &str = "drop table if exists replaced cascade; do $$ declare name text; begin
    for name in select relname from pg_class where relname ^@ 'tranche_staging' and relkind = 'r' loop
        execute 'drop table ' || name;
    end loop; end $$";
/// The first instance finds rows with keys that it may have, and one that it lacks.
const OLD_ROWS: [&str; 3] = ["k000000|Good|1.00|old", "k000003|Good|1.00|old", "k999999|Good|1.00|old"];

pub(super) fn old_rows() -> String {
    let rows = OLD_ROWS.map(|row| format!("('{}', 'k')", row.replace('|', "', '")));
    format!("insert into replaced values {}", rows.join(", "))
}

pub(super) fn writer() -> Value {
    let replace = json!({"where": {"batch": "params.batch"}, "key": ["key"], "maxShrink": "100%", "allowSkips": true});
    json!({"postgres": {"table": "replaced", "replace": replace}})
}

impl Layout {
    pub(super) fn replaces(&self) -> bool {
        self.has(Feature::Replace) || self.has(Feature::ReplaceBeside)
    }
}

impl Case {
    /// Panics unless the table has just the old rows, or just those of a load that has completed.
    pub(super) fn check_replaced(&self, rig: &Rig, summary: &Value, load: &Results) {
        let (mut client, context) = (rig.target().client(), self.context(summary));
        let own = format!("select key, tag, amount, note from replaced where batch = '{}' order by key", self.batch);
        if !load.is_complete {
            return assert_eq!(client.sql(&own), OLD_ROWS, "{context}");
        }
        assert_eq!(client.sql(&own), load.rows, "{context}");
        let counted: u64 =
            ["inserted", "updated", "unchanged"].iter().map(|name| summary[name].as_u64().unwrap()).sum();
        assert_eq!(counted, load.rows.len() as u64, "{context}");
        // Another instance runs while the first has a staging table.
        if self.batch == 'k' {
            let left = client.sql("select relname from pg_class where relname ^@ 'tranche_staging'");
            assert!(left.is_empty(), "{left:?} are left: {context}");
        }
    }
}
