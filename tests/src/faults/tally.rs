//! What has been survived.

use std::{collections::BTreeMap, fmt};

use super::{Fault, Feature};

/// Counts of jobs and faults. It prints as tables.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Jobs that ended as the model says.
    pub jobs: usize,
    /// Their records.
    pub records: usize,
    /// Those of the jobs that rightly ended as `TargetChanged`, and completed as their next `run`.
    pub refused: usize,
    /// How many of the jobs had each feature.
    pub features: BTreeMap<Feature, usize>,
    /// The faults that struck while they ran.
    pub faults: BTreeMap<Fault, usize>,
}

impl Tally {
    /// How many faults have struck.
    pub fn total(&self) -> usize {
        self.faults.values().sum()
    }

    /// Adds another's.
    pub fn add(&mut self, other: Self) {
        self.jobs += other.jobs;
        self.records += other.records;
        self.refused += other.refused;
        other.features.into_iter().for_each(|(feature, count)| *self.features.entry(feature).or_default() += count);
        other.faults.into_iter().for_each(|(fault, count)| *self.faults.entry(fault).or_default() += count);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Fault under `tranche run` | Survived |\n|---|--:|")?;
        self.faults.iter().try_for_each(|(fault, count)| writeln!(f, "| {fault:?} | {count} |"))?;
        writeln!(f, "\n| Feature | Jobs |\n|---|--:|")?;
        self.features.iter().try_for_each(|(feature, count)| writeln!(f, "| {feature:?} | {count} |"))?;
        let Self { jobs, records, refused, .. } = self;
        write!(f, "\n{} faults in {jobs} jobs of {records} records, which ended as the model says; ", self.total())?;
        write!(f, "{refused} of them as TargetChanged, and then completed as their next run.")
    }
}
