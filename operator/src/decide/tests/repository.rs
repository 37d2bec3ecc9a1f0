//! The repository's record of scheduled times, in memory.

use jiff::SignedDuration;
use tranche_repository::{
    Execution, NewTime, Outcome, PassedOver, RecordedUntil, ScheduledInstance, TimeRecord, TimeRecords,
};

#[derive(Default)]
pub struct Times {
    until: Option<RecordedUntil>,
    rows: Vec<TimeRecord>,
    made: i64,
}

impl Times {
    /// Brings the rows up to date with the executions, as triggers do.
    pub fn read(&mut self, executions: &mut [Execution]) -> TimeRecords {
        let runs: Vec<_> = executions.iter().map(|it| (it.key.clone(), it.run)).collect();
        for execution in executions.iter_mut() {
            execution.is_redone = runs.iter().any(|(key, run)| *key == execution.key && *run > execution.run);
        }
        for row in &mut self.rows {
            let latest = executions.iter().find(|it| row.attempt > 0 && (&it.key, it.run) == (&row.key, row.run));
            if let Some(latest) = latest.filter(|it| (it.attempt, it.phase.into()) != (row.attempt, row.phase)) {
                (row.attempt, row.phase, row.reason) = (latest.attempt, latest.phase.into(), latest.reason.clone());
                (row.hold, row.is_orphaned) = (None, latest.request["isOrphaned"] == true);
            }
            let is_closed = matches!(row.phase, Outcome::Completed | Outcome::Abandoned | Outcome::PassedOver);
            row.is_open = !is_closed && !latest.is_some_and(|it| it.is_redone);
        }
        self.rows.sort_by_key(|row| (row.value.clone(), row.id));
        TimeRecords { until: self.until.clone(), times: self.rows.clone(), ..TimeRecords::default() }
    }

    pub fn record(&mut self, until: RecordedUntil, times: Vec<NewTime>) {
        for NewTime { time, value, values, parameters, key, run, passed_over } in times {
            let hold = self.take_gap(&value).and_then(|gap| gap.hold);
            if !self.rows.iter().any(|row| row.attempt > 0 && (row.key == key || values.contains(&row.value))) {
                let phase = if passed_over.is_some() { Outcome::PassedOver } else { Outcome::Owed };
                let (scheduled_time, reason) = (Some(time), passed_over.map(|why| why.reason.to_owned()));
                self.add(TimeRecord {
                    value,
                    parameters,
                    key,
                    run,
                    phase,
                    reason,
                    hold,
                    scheduled_time,
                    ..TimeRecord::default()
                });
            }
        }
        let allowed = until.due_within_ms.map(SignedDuration::from_millis);
        for row in self.rows.iter_mut().filter(|row| row.phase == Outcome::Owed || row.is_open) {
            row.due_time = row.scheduled_time.zip(allowed).map(|(time, allowed)| time + allowed);
        }
        self.until = Some(until);
    }

    pub fn launch(&mut self, ScheduledInstance { key, run, parameters, scheduled_time }: &ScheduledInstance) {
        let is_known = self.rows.iter().any(|row| row.attempt > 0 && (&row.key, row.run) == (key, *run));
        if let Some(value) = scheduled_time.clone().filter(|_| !is_known) {
            let gap = self.take_gap(&value).unwrap_or_default();
            let (key, parameters) = (key.clone(), parameters.clone());
            self.add(TimeRecord {
                value,
                key,
                parameters,
                run: *run,
                attempt: 1,
                phase: Outcome::Pending,
                hold: None,
                ..gap
            });
        }
    }

    pub fn pass_over(&mut self, times: &[(i64, PassedOver)]) {
        for (id, why) in times {
            let row = self.row(*id);
            (row.phase, row.reason, row.due_time) = (Outcome::PassedOver, Some(why.reason.to_owned()), None);
        }
    }

    pub fn row(&mut self, id: i64) -> &mut TimeRecord {
        self.rows.iter_mut().find(|row| row.id == id).unwrap()
    }

    /// Each as its day of the month and its outcome, or its reason if it was passed over.
    pub fn outcomes(&self) -> String {
        let outcome = |row: &TimeRecord| match (&row.hold, row.phase) {
            (Some(hold), _) => hold.phase.to_string(),
            (_, Outcome::PassedOver) => row.reason.clone().unwrap(),
            (_, phase) => phase.to_string(),
        };
        self.rows.iter().map(|row| format!("{}:{}", &row.value[8..10], outcome(row))).collect::<Vec<_>>().join(" ")
    }

    fn take_gap(&mut self, value: &str) -> Option<TimeRecord> {
        let index = self.rows.iter().position(|row| row.attempt == 0 && row.value == value)?;
        Some(self.rows.remove(index))
    }

    fn add(&mut self, row: TimeRecord) {
        self.made += 1;
        self.rows.push(TimeRecord { id: self.made, is_operators: true, ..row });
    }
}
