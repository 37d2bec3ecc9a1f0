//! A running step's rate, and the time that it has left.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use indicatif::HumanDuration;
use tranche_crds::StepStatus;

/// The rate is that of the last half minute, so a step that stalls soon shows it.
const WINDOW: Duration = Duration::from_secs(30);
const RESOLUTION: Duration = Duration::from_millis(500);

/// How many records a step had read at the times when it was seen.
#[derive(Default)]
pub struct RateMeter(VecDeque<(Instant, u64)>);

impl RateMeter {
    /// Records the step's current count.
    pub fn record(&mut self, step: &StepStatus, now: Instant) {
        // A step that starts again from its beginning counts from zero.
        self.0.retain(|&(_, read)| read <= step.counters.read);
        if self.0.back().is_none_or(|&(time, _)| now - time >= RESOLUTION) {
            self.0.push_back((now, step.counters.read));
        }
        while self.0.get(1).is_some_and(|&(time, _)| now - time >= WINDOW) {
            self.0.pop_front();
        }
    }

    /// The step's counters, and its rate and time left as far as they are known. Empty if it has read nothing.
    pub fn describe(&self, step: &StepStatus, now: Instant) -> String {
        let counters = step.counters;
        if counters.read == 0 {
            return String::new();
        }
        let mut text = format!("{} read, {} written, {} skipped", counters.read, counters.written, counters.skipped);
        let Some(&(since, before)) = self.0.front().filter(|&&(since, _)| now - since >= RESOLUTION) else {
            return text;
        };
        let rate = counters.read.saturating_sub(before) as f64 / (now - since).as_secs_f64();
        text += &format!(", {rate:.*} records/s", usize::from(rate > 0.0 && rate < 10.0));
        let to_come = |percent: u8| counters.read as f64 * (100.0 / f64::from(percent) - 1.0);
        if let Some(left) = step.percent.and_then(|percent| Duration::try_from_secs_f64(to_come(percent) / rate).ok()) {
            text += &format!(", {:#} left", HumanDuration(left));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use tranche_crds::Counters;

    use super::*;

    /// Each sample is a second, the records read and the percentage.
    fn described(samples: &[(u64, u64, Option<u8>)]) -> String {
        let (start, mut rate, mut text) = (Instant::now(), RateMeter::default(), String::new());
        for &(second, read, percent) in samples {
            let step =
                StepStatus { percent, counters: Counters { read, ..Counters::default() }, ..StepStatus::default() };
            let now = start + Duration::from_secs(second);
            rate.record(&step, now);
            text = rate.describe(&step, now);
        }
        text.replace(" read, 0 written, 0 skipped", "")
    }

    #[test]
    fn the_rate_and_the_time_left_are_given_as_far_as_they_are_known() {
        let cases: [(&[_], _); 8] = [
            (&[(0, 0, None), (5, 0, None)], ""),
            (&[(0, 5000, Some(50))], "5000"),
            (&[(0, 4000, Some(40)), (10, 5000, Some(50))], "5000, 100 records/s, 50s left"),
            (&[(0, 0, None), (10, 5, None)], "5, 0.5 records/s"),
            (&[(0, 0, Some(0)), (1, 100, Some(0))], "100, 100 records/s"),
            (&[(0, 0, Some(0)), (1, 900, Some(9)), (40, 900, Some(9))], "900, 0 records/s"),
            (&[(0, 0, Some(0)), (1, 900, Some(9)), (31, 1200, Some(50))], "1200, 10 records/s, 2m left"),
            (&[(0, 900, Some(90)), (1, 100, Some(10)), (2, 200, Some(20))], "200, 100 records/s, 8s left"),
        ];
        for (samples, expected) in cases {
            assert_eq!(described(samples), expected, "{samples:?}");
        }
    }
}
