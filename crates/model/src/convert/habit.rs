//! Notices a field whose values disagree on what a point means.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::Refusal;

/// What one number suggests of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Habit {
    /// `1.234`, which was taken for a fraction.
    DoubtfulPoint = 1,
    /// `12,5` or `1.234.567`, beside which `1.234` is more than a thousand.
    DecimalComma,
}

/// The habit of the numbers that a converter has read. It only ever causes a refusal, never another reading, so no
/// value depends on where a restart began.
#[derive(Debug, Default)]
pub(super) struct HabitSeen(AtomicU8);

impl HabitSeen {
    #[inline]
    pub(super) fn is(&self, habit: Habit) -> bool {
        self.0.load(Relaxed) == habit as u8
    }

    pub(super) fn get(&self) -> Option<Habit> {
        [Habit::DoubtfulPoint, Habit::DecimalComma].into_iter().find(|&habit| self.is(habit))
    }

    pub(super) fn note(&self, habit: Habit) -> Result<(), Refusal> {
        let _ = self.0.compare_exchange(0, habit as u8, Relaxed, Relaxed);
        self.is(habit).then_some(()).ok_or(Refusal::MixedSeparators)
    }
}

impl Clone for HabitSeen {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}
