//! Compares the files at a reader's path with those that it has read, for a `move` and for a completed instance.

use tranche_crds::{Phase, Step};
use tranche_model::{Constant, Fault, Reason, Result, Template};
use tranche_repository::{Execution, Repository};

use super::step_state;
use crate::{
    background::blocking,
    contract::StepContext,
    files::{FilesRead, fingerprint},
    storage::{Change, Entry, Hiding, Listing, Location, Place, disk::folder::real_path},
};

/// An earlier step with a file reader, as far as a `move` heeds it.
pub(super) struct EarlierReader<'a> {
    pub step: &'a Step,
    pub phase: Phase,
}

/// The files that a step has read, or `None` if it has completed and no list of them was kept.
pub(super) async fn files_read<F: Future<Output = Result<Option<Vec<u8>>>>>(
    &EarlierReader { step, phase }: &EarlierReader<'_>,
    context: &StepContext,
    journal_page: impl Fn(u32) -> F,
) -> Result<Option<FilesRead>> {
    let Some(spec) = step.reader.as_ref().and_then(|reader| reader.file.as_ref()) else { return Ok(None) };
    let mut files = match FilesRead::new(spec, context, phase == Phase::Completed) {
        // Its path may need an output that no step has given.
        Err(_) if phase != Phase::Completed => return Ok(None),
        files => files?,
    };
    let mut pages = 0;
    while let Some(page) = journal_page(pages).await? {
        files.add(&page)?;
        pages += 1;
    }
    Ok((pages > 0 || phase != Phase::Completed).then_some(files))
}

/// Tells which files a `move` must leave.
#[derive(Default)]
pub(super) struct Readers(Vec<Reader>);

struct Reader {
    files: FilesRead,
    has_run: bool,
    /// The files that fit its path, once they have been listed.
    listing: Option<Listing>,
    /// For each of those, the fingerprint of its real path and its index, in order.
    by_path: Vec<(u64, usize)>,
}

impl Readers {
    pub(super) fn add(&mut self, files: FilesRead, phase: Phase) {
        let has_run = !matches!(phase, Phase::Omitted | Phase::Pending);
        self.0.push(Reader { files, has_run, listing: None, by_path: Vec::new() });
    }

    /// Drops the readers whose files a move from this path cannot be among, so that their servers are not needed.
    pub(super) fn keep_those_near(&mut self, from: &Location) {
        self.0.retain(|reader| reader.files.location().scheme() == from.scheme());
    }

    /// Looks which files fit the readers' paths. Only a file that was there before this can be judged.
    pub(super) fn list(&mut self) -> Result<()> {
        for reader in &mut self.0 {
            let listing = reader.listing.insert(reader.files.list()?);
            let real_names =
                listing.entries().zip(0..).map(|(entry, index)| Ok((fingerprint(entry.real_name()?), index)));
            reader.by_path = real_names.collect::<Result<_>>()?;
            reader.by_path.sort_unstable();
        }
        Ok(())
    }

    /// Whether a file fits the path of a reader that has not read it as it now is. A reader that did not run counts only
    /// where no other has taken its place.
    pub(super) fn is_unread(&mut self, place: &Place) -> Result<bool> {
        if self.0.is_empty() {
            return Ok(false);
        }
        let (path, mut fits, mut is_read) = (fingerprint(place.real_name()?), false, false);
        for Reader { files, has_run, listing, by_path } in &mut self.0 {
            let found = by_path.binary_search_by_key(&path, |&(path, _)| path);
            let (Some(listing), Ok(found)) = (listing, found) else { continue };
            let entry = listing.entry(by_path[found].1);
            if *has_run && (!files.has_read(&entry)? || is_replaced_object(&entry, place)?) {
                return Ok(true);
            }
            (fits, is_read) = (true, is_read || *has_run);
        }
        Ok(fits && !is_read)
    }
}

/// An object opens as it was when it was listed, and any other file as it is now.
fn is_replaced_object(entry: &Entry, place: &Place) -> Result<bool> {
    if place.hiding() != Hiding::UntilFinished {
        return Ok(false);
    }
    match entry.open_stored()?.change() {
        Err(fault) if fault.reason == Reason::InputChanged => Ok(true),
        change => Ok(!matches!(change?, Change::None)),
    }
}

/// Says what a completed instance has not read of the files that are at its readers' paths now.
pub(crate) async fn unread_input(
    repository: &Repository,
    execution: &Execution,
    mut context: StepContext,
) -> Result<Option<String>> {
    let job = std::sync::Arc::clone(&context.job);
    // Pruning has taken what the instance saw as `previous`, so a path that is made from that cannot be made again.
    let is_forgotten = |step: &Step| {
        let path = step.reader.as_ref().and_then(|reader| reader.file.as_ref()).map_or("", |file| &file.path);
        let scope = job.scope().with_constant("previous", Constant::Refused(String::new()));
        execution.is_pruned && Template::compile(path, &scope.with_constant("steps", Constant::Unknown)).is_err()
    };
    step_state::check(&execution.steps)?;
    let ended = |step: &Step| Some((step.name.clone(), step_state::as_constant(step, execution.step(&step.name)?)));
    context.scope = context.scope.with_constant("steps", job.spec.steps.iter().filter_map(ended).collect::<Constant>());
    let outputs = job.spec.all_steps().flat_map(Step::all_writers).filter_map(|writer| writer.file.as_ref());
    let outputs: Vec<_> = outputs.filter_map(|file| Location::new(&file.path, &context).ok()).collect();
    let outputs: Vec<_> = outputs.iter().map(|output| real_path(&output.folder.join(&output.text))).collect();
    for step in &job.spec.steps {
        if execution.step(&step.name).is_none_or(|record| record.status.phase != Phase::Completed) || is_forgotten(step)
        {
            continue;
        }
        let page = async |page| {
            let page = repository.journal(execution.instance_id, &step.name, page).await;
            page.map_err(|error| Fault::new(Reason::ConnectionFailed, error.to_string()))
        };
        let reader = EarlierReader { step, phase: Phase::Completed };
        let (Some(mut files), outputs) = (files_read(&reader, &context, page).await?, outputs.clone()) else {
            continue;
        };
        let unread = blocking(move || {
            for entry in files.list()?.entries() {
                let is_output = entry.local_path().is_some_and(|path| outputs.contains(&real_path(&path)));
                if !is_output && !files.has_read(&entry)? {
                    let how = if files.has_name_of(&entry) { "has changed since" } else { "was not there then" };
                    return Ok(Some(format!("{} {how}", entry.name)));
                }
            }
            Ok(None)
        });
        if let Some(unread) = unread.await? {
            return Ok(Some(unread));
        }
    }
    Ok(None)
}
