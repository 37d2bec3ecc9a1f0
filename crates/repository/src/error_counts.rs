//! A step's retries and skips, counted by the class of their errors.

use std::{collections::BTreeMap, ops::AddAssign};

use serde::{Deserialize, Serialize};
use tranche_model::Fault;

/// Users define `custom.*` and `sqlstate.*` classes, perhaps one for each record. Only this many are told apart.
const MAX_CUSTOM_CLASSES: usize = 10;

/// Totals of an instance, as the step's counters are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrorCounts {
    /// Calls that were repeated.
    pub retries: ClassCounts,
    /// Committed skips.
    pub skips: ClassCounts,
    /// Those of the skips whose error the step retries.
    pub exhausted: ClassCounts,
}

/// A count for each class, or for `other` once there are too many classes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClassCounts(BTreeMap<String, u64>);

impl ClassCounts {
    /// The name that stands for the classes that are not told apart.
    pub const OTHER: &str = "other";

    /// Counts one error.
    pub fn count(&mut self, fault: &Fault) {
        self.add(fault.class.as_ref().map_or(Self::OTHER, |class| class.as_str()), 1);
    }

    /// The sum over all classes.
    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    fn add(&mut self, class: &str, count: u64) {
        let is_custom = |class: &str| class.starts_with("custom.") || class.starts_with("sqlstate.");
        if let Some(total) = self.0.get_mut(class) {
            *total += count;
        } else if is_custom(class) && self.0.keys().filter(|known| is_custom(known)).count() >= MAX_CUSTOM_CLASSES {
            self.add(Self::OTHER, count);
        } else {
            self.0.insert(class.to_owned(), count);
        }
    }
}

impl AddAssign<&Self> for ClassCounts {
    fn add_assign(&mut self, other: &Self) {
        other.0.iter().for_each(|(class, &count)| self.add(class, count));
    }
}

#[cfg(test)]
mod tests {
    use tranche_model::ErrorClass;

    use super::*;

    #[test]
    fn made_up_classes_are_bounded_and_crowd_out_no_built_in_one() {
        let mut counts = ClassCounts::default();
        (0..100).for_each(|code| counts.count(&Fault::record(ErrorClass::sqlstate(&format!("P{code:04}")), "")));
        counts.count(&Fault::record(ErrorClass::DEADLOCK, ""));
        assert_eq!((counts.total(), counts.0.len()), (101, MAX_CUSTOM_CLASSES + 2));
        assert_eq!((counts.0["other"], counts.0["transient.deadlock"]), (90, 1));
    }
}
