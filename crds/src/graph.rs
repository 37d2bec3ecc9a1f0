//! Which steps wait for which, and what they see of each other.

use std::collections::BTreeSet;

use tranche_model::{Constant, Fault, Result, suggest};

use crate::{After, Counters, RowChanges, Step, StepStatus};

/// What a step waits for.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    /// The index of the other step.
    pub step: usize,
    /// The pattern that its exit code must fit. `None` is any success.
    pub exit: Option<String>,
}

/// The order among a job's steps, by index. It has no cycle.
#[derive(Clone, Debug)]
pub struct Graph {
    /// What each step waits for.
    pub dependencies: Vec<Vec<Dependency>>,
    /// The steps that have ended, or been omitted, whenever each step starts.
    pub ancestors: Vec<BTreeSet<usize>>,
}

impl Graph {
    /// Refuses an unknown step and a cycle.
    pub fn of(steps: &[Step]) -> Result<Self> {
        let dependencies = (0..steps.len()).map(|index| dependencies(steps, index)).collect::<Result<Vec<_>>>()?;
        let mut ancestors = vec![None; steps.len()];
        for index in 0..steps.len() {
            trace(&dependencies, &mut vec![index], &mut ancestors).map_err(|cycle| {
                let names: Vec<_> = cycle.iter().map(|&step| steps[step].name.as_str()).collect();
                Fault::invalid_spec(format!("the steps form a cycle: {}", names.join(" waits for ")))
                    .with_remedy("A step without `after` waits for the one above it; `after: []` waits for none")
                    .at(format!("spec.steps[{}].after", cycle[0]))
            })?;
        }
        Ok(Self { dependencies, ancestors: ancestors.into_iter().flatten().collect() })
    }
}

fn dependencies(steps: &[Step], index: usize) -> Result<Vec<Dependency>> {
    let Some(entries) = &steps[index].after else {
        return Ok(index.checked_sub(1).map(|step| Dependency { step, exit: None }).into_iter().collect());
    };
    let resolve = |(position, entry): (usize, &After)| {
        let (name, exit) = match entry {
            After::Success(name) => (name, None),
            After::Exit { step, exit } => (step, exit.clone()),
        };
        let step = steps.iter().position(|step| step.name == *name).ok_or_else(|| {
            let closest = suggest(name, steps.iter().map(|step| step.name.as_str()));
            Fault::invalid_spec(format!("`{name}` is not in spec.steps{closest}"))
                .at(format!("spec.steps[{index}].after[{position}]"))
        })?;
        Ok(Dependency { step, exit })
    };
    entries.iter().enumerate().map(resolve).collect()
}

/// Finds the ancestors of the last step of `path`, or else a cycle.
fn trace(
    dependencies: &[Vec<Dependency>],
    path: &mut Vec<usize>,
    ancestors: &mut [Option<BTreeSet<usize>>],
) -> Result<(), Vec<usize>> {
    let index = path[path.len() - 1];
    if ancestors[index].is_some() {
        return Ok(());
    }
    let mut found = BTreeSet::new();
    for &Dependency { step, .. } in &dependencies[index] {
        if let Some(start) = path.iter().position(|&open| open == step) {
            return Err([&path[start..], &[step]].concat());
        }
        path.push(step);
        trace(dependencies, path, ancestors)?;
        path.pop();
        found.extend(ancestors[step].iter().flatten().chain([&step]));
    }
    ancestors[index] = Some(found);
    Ok(())
}

impl Counters {
    /// The counters as expressions see them.
    pub fn constants(self) -> [(&'static str, Constant); 5] {
        let Self { read, written, filtered, skipped, retries } = self;
        [("read", read), ("written", written), ("filtered", filtered), ("skipped", skipped), ("retries", retries)]
            .map(|(name, count)| (name, Constant::count(count)))
    }
}

impl RowChanges {
    /// As the outputs of a step have them.
    pub fn constants(self) -> [(&'static str, Constant); 4] {
        let Self { inserted, updated, deleted, unchanged } = self;
        [("inserted", inserted), ("updated", updated), ("deleted", deleted), ("unchanged", unchanged)]
            .map(|(name, count)| (name, Constant::count(count)))
    }
}

impl StepStatus {
    /// The fields of `steps.NAME` and of `step`. `reason` is why it has failed.
    pub fn constants(
        &self,
        outputs: Constant,
        reason: Option<&str>,
    ) -> impl Iterator<Item = (&'static str, Constant)> + use<> {
        let exit_code = self.exit_code.as_ref().map_or(Constant::Null, Constant::text);
        let reason = reason.map_or(Constant::Null, Constant::text);
        let own =
            [("phase", Constant::text(self.phase)), ("exitCode", exit_code), ("reason", reason), ("outputs", outputs)];
        own.into_iter().chain(self.counters.constants())
    }
}

/// The fields of `instance`.
pub const INSTANCE_FIELDS: [&str; 2] = ["id", "run"];

/// The fields of `job`, which `finally` steps see.
pub const JOB_FIELDS: [&str; 5] = ["name", "attempt", "phase", "reason", "message"];
