//! A load that a test can hold at a known row.

use serde_json::{Value, json};

use super::{Space, eventually};

/// A job, a file and a table of one name. The table has no key, so a doubled row shows.
pub struct Load<'a> {
    space: &'a Space,
    name: &'a str,
    rows: u64,
}

impl<'a> Load<'a> {
    /// Rows in each chunk.
    pub const CHUNK: u64 = 100;

    /// Makes the table, and a file of the ids from 1 to `rows`.
    pub fn new(space: &'a Space, name: &'a str, rows: u64) -> Self {
        space.sql(&format!(
            "create table {name} (id bigint, amount numeric(12, 2));
            create table {name}_gate (held bigint, pause float); insert into {name}_gate values (null, 0);
            create function {name}_gate() returns trigger language plpgsql as $$ begin
                while exists (select from added join {name}_gate on id = held) loop perform pg_sleep(0.1); end loop;
                perform pg_sleep(pause) from {name}_gate;
                return null;
            end $$;
            create trigger gate after insert on {name} referencing new table as added execute function {name}_gate()"
        ));
        let load = Self::existing(space, name, rows);
        load.write(None);
        load
    }

    /// One whose table is there already.
    pub fn existing(space: &'a Space, name: &'a str, rows: u64) -> Self {
        Self { space, name, rows }
    }

    /// Writes the file, with an amount that is no number for the id `bad`.
    pub fn write(&self, bad: Option<u64>) {
        let line = |id| if bad == Some(id) { format!("{id},oops\n") } else { format!("{id},{id}.25\n") };
        self.space.write(
            &format!("{}.csv", self.name),
            format!("id,amount\n{}", (1..=self.rows).map(line).collect::<String>()),
        );
    }

    /// The job, with these settings beside its step.
    pub fn job(&self, mut settings: Value) -> Value {
        settings["steps"] = json!([{
            "name": "load",
            "chunkSize": Self::CHUNK,
            "reader": {"file": {"path": format!("{}.csv", self.name), "delimited": {}}},
            "writers": [{"postgres": {"table": self.name}}],
        }]);
        self.space.job(self.name, settings)
    }

    /// Makes the chunk after this many rows wait, uncommitted.
    pub fn hold_after(&self, rows: u64) {
        self.space.sql(&format!("update {}_gate set held = {rows} + 1", self.name));
    }

    /// Makes each chunk take this long.
    pub fn slow_down(&self, seconds: f64) {
        self.space.sql(&format!("update {}_gate set pause = {seconds}", self.name));
    }

    /// Lets the load go on at full speed.
    pub fn release(&self) {
        self.space.sql(&format!("update {}_gate set held = null, pause = 0", self.name));
    }

    /// Applies the job, and returns its pod once it is held after `rows`.
    #[track_caller]
    pub fn start_held(&self, settings: Value, rows: u64) -> Value {
        self.hold_after(rows);
        self.space.apply(&self.job(settings));
        self.running(1, rows)
    }

    /// Waits until this attempt is running with this many rows committed, and returns its pod.
    #[track_caller]
    pub fn running(&self, attempt: u64, rows: u64) -> Value {
        let step = json!({"attempt": attempt, "phase": "Running"});
        self.space.wait(self.name, json!({"phase": "Running", "attempt": attempt, "written": rows, "steps": [step]}));
        self.space.runner(self.name, attempt)
    }

    /// Waits for the job to complete, checks that the table and the counters have each row once, and returns the attempt.
    #[track_caller]
    pub fn completes(&self) -> u64 {
        let (mut status, rows) = (Value::Null, self.rows);
        // A long load is waited for as long as it gets on.
        while status["phase"] != "Completed" {
            let has_moved = |new: &Value| new["phase"] == "Completed" || new["written"] != status["written"];
            status = eventually("the load to get on", || self.space.wait(self.name, json!({})), has_moved);
        }
        let exact = format!("id between 1 and {rows} and amount = id + 0.25");
        let counts = format!("select count(*), count(distinct id) filter (where {exact}) from {}", self.name);
        assert_eq!(
            self.space.sql(&counts),
            [format!("{rows}|{rows}")],
            "rows, and distinct right ones, of {}",
            self.name
        );
        assert!(status["read"] == rows && status["written"] == rows, "{status}");
        status["attempt"].as_u64().unwrap()
    }
}
