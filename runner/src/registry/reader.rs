//! Builds a step's reader, and divides its input among partitions.

use serde_json::Value;
use tranche_crds::Reader;
use tranche_model::{Fault, Result};

use super::Registry;
use crate::{
    contract::{ItemReader, StepContext},
    engine::Checkpoint,
    exec, files,
    inbox::Pinned,
    postgres,
};

/// With a `share` that [`split`] gave, the reader reads only that.
pub(crate) fn build(spec: &Reader, context: &StepContext, share: Option<&Value>) -> Result<Box<dyn ItemReader>> {
    Ok(Pinned::around(of_kind(spec, context, share)?, context))
}

fn of_kind(spec: &Reader, context: &StepContext, share: Option<&Value>) -> Result<Box<dyn ItemReader>> {
    match spec {
        Reader { file: Some(spec), .. } => Ok(Box::new(files::MultiFileReader::new(spec, context, share)?)),
        Reader { postgres: Some(spec), .. } => Ok(Box::new(postgres::reader::QueryReader::new(spec, share, context)?)),
        Reader { exec: Some(spec), .. } => exec::reader(spec, context),
        Reader { custom: Some(spec), .. } => Registry::installed().readers.make(spec, context),
        _ => Err(Fault::invalid_spec("the reader is of no known kind")),
    }
}

/// Divides the input into at least one share and at most `count`, which together hold each record once. It blocks.
pub(crate) fn split(spec: &Reader, context: &StepContext, count: usize) -> Result<Vec<Value>> {
    match spec {
        Reader { file: Some(spec), .. } => files::MultiFileReader::new(spec, context, None)?.split(count),
        Reader { postgres: Some(spec), .. } => postgres::reader::split(spec, context, count),
        _ => Err(Fault::invalid_spec("the reader cannot be split")),
    }
}

/// The shares that a restart goes on with: one for each of these partitions, and perhaps one more. It blocks.
///
/// Files that are gone leave their shares, and those that have come get the new one. The last share of a query gets an
/// upper end if it lacks one, and could so take in rows that the step adds.
pub(crate) fn update_shares(spec: &Reader, context: &StepContext, partitions: &[Checkpoint]) -> Result<Vec<Value>> {
    let mut shares: Vec<_> = partitions.iter().map(|partition| partition.share.clone().unwrap_or_default()).collect();
    if let Some(spec) = &spec.file {
        let reader = files::MultiFileReader::new(spec, context, None)?;
        reader.check_copybook(partitions.iter().filter_map(|partition| partition.reader.as_ref()))?;
        return reader.update_shares(&shares);
    }
    if let (Some(spec), Some(last)) = (&spec.postgres, partitions.last())
        && let Some(closed) = postgres::reader::close_share(spec, context, last)?
    {
        shares[partitions.len() - 1] = closed;
    }
    Ok(shares)
}
