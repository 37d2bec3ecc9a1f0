//! Checks that a step gives the same result when it is split, and so loses its order.

use tranche_model::{Result, fold_name};

use super::Location;
use crate::{Partition, Step};

pub(super) fn check(step: &Step, settings: &Partition, at: &Location<'_>) -> Result<()> {
    let Some(reader) = &step.reader else { return Ok(()) };
    let sorted = |key: &[String]| key.iter().map(|name| fold_name(name)).collect::<std::collections::BTreeSet<_>>();
    let read_key = reader.postgres.as_ref().map(|reader| sorted(&reader.key));
    let is_split_by_other_key = step.writers.iter().filter_map(|writer| writer.postgres.as_ref()).any(|writer| {
        let is_as_read = |column: &String| {
            let is_assigned = |(name, value): (&String, &String)| name == column && *value != format!("item.{column}");
            !writer.columns.iter().any(is_assigned)
                && !step.processors.iter().any(|processor| processor.changes(column))
        };
        writer
            .on_conflict
            .as_ref()
            .is_some_and(|on| read_key != Some(sorted(&on.key)) || !on.key.iter().all(is_as_read))
    });
    let pods = settings.pods.unwrap_or(1);
    let objections = [
        (reader.file.is_none() && reader.postgres.is_none(), "needs a file or postgres reader"),
        (step.is_atomic(), "commits each partition by itself, so it needs `atomic: false`"),
        (is_split_by_other_key, "keeps no order, so `onConflict` needs a postgres reader with the same key"),
        (step.all_writers().any(|writer| writer.file.is_some()), "cannot write a file, which has one order"),
        (pods > settings.count, "has more pods than partitions"),
        (
            pods > 1 && step.programs().any(|program| program.rate.is_some_and(|rate| rate < pods.into())),
            "shares a program's `rate` among its pods, so that must be at least `pods`",
        ),
        (step.sessions.is_some_and(|sessions| pods > sessions), "has more pods than the step has `sessions`"),
        (pods > 1 && at.path.starts_with("spec.finally"), "can use only threads in `finally`"),
    ];
    objections.iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, objection)| Err(at.invalid(objection)))
}
