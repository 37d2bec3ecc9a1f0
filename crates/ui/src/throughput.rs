//! How much each step read in each attempt. The records have only the instance's totals.

use std::collections::HashMap;

use serde::Serialize;
use tranche_crds::Phase;
use tranche_repository::{Attempt, StepSpan};

#[derive(Debug, Serialize)]
pub struct Throughput {
    step: String,
    attempt: u32,
    read: u64,
    /// How many of those are in a transaction that is open, or was when its runner died.
    uncommitted: u64,
    seconds: f64,
}

/// One entry for each attempt in which a step read something, oldest first.
pub fn of(attempts: &[Attempt]) -> Vec<Throughput> {
    let starts_at_first = attempts.first().is_some_and(|first| first.attempt == 1);
    let (mut earlier, mut stints) = (HashMap::new(), Vec::new());
    for attempt in attempts {
        for span in &attempt.steps {
            let read = match earlier.insert(&span.name, span) {
                Some(before) => read_since(before, span),
                None if starts_at_first => span.read,
                // It may have read some of them in an attempt that is not listed.
                None => continue,
            };
            // Until a step ends, its counters are as of its last chunk, and not as of now.
            let end = span.end_time.or(attempt.last_updated).unwrap_or(span.start_time);
            let seconds = end.duration_since(span.start_time).as_secs_f64();
            let (step, uncommitted) = (span.name.clone(), span.uncommitted);
            let read = read + uncommitted;
            if read > 0 && seconds > 0.0 {
                stints.push(Throughput { step, attempt: attempt.attempt, read, uncommitted, seconds });
            }
        }
    }
    stints
}

/// A completed step that runs again counts from zero, but keeps its old totals until it has committed.
fn read_since(before: &StepSpan, span: &StepSpan) -> u64 {
    let started_over = before.phase == Phase::Completed && (span.phase == Phase::Completed || span.read != before.read);
    if started_over { span.read } else { span.read.checked_sub(before.read).unwrap_or(span.read) }
}

#[cfg(test)]
mod tests {
    use Phase::{Completed, Failed, Running};

    use jiff::Timestamp;

    use super::*;

    fn read(first: u32, totals: &[(Phase, u64)]) -> Vec<(u32, u64)> {
        let attempt = |(attempt, &(phase, read)): (u32, &(Phase, u64))| Attempt {
            attempt,
            steps: vec![StepSpan { phase, read, ..StepSpan::default() }],
            last_updated: Some(Timestamp::constant(1, 0)),
            ..Attempt::default()
        };
        let attempts: Vec<_> = (first..).zip(totals).map(attempt).collect();
        of(&attempts).iter().map(|stint| (stint.attempt, stint.read)).collect()
    }

    #[test]
    fn an_attempt_is_credited_with_only_what_it_read() {
        assert_eq!(read(1, &[(Failed, 30), (Failed, 30), (Completed, 100)]), [(1, 30), (3, 70)]);
        assert_eq!(read(1, &[(Completed, 100), (Completed, 100), (Running, 100)]), [(1, 100), (2, 100)]);
        assert_eq!(read(1, &[(Completed, 100), (Running, 120)]), [(1, 100), (2, 120)]);
        assert_eq!(read(7, &[(Failed, 30), (Completed, 100)]), [(8, 70)]);
    }

    #[test]
    fn a_running_step_is_timed_until_its_last_chunk_and_counts_what_it_has_yet_to_commit() {
        let steps = vec![StepSpan { phase: Running, uncommitted: 500, ..StepSpan::default() }];
        let stints =
            of(&[Attempt { attempt: 1, steps, last_updated: Some(Timestamp::constant(10, 0)), ..Attempt::default() }]);
        assert_eq!((stints[0].read, stints[0].uncommitted, stints[0].seconds), (500, 500, 10.0));
    }
}
