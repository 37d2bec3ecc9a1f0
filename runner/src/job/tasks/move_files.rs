//! The `move` step. It commits which files it will move before it moves any, so that after a crash it can tell a file
//! that it has moved from one that never came, and leaves alone one that has come since. It also leaves a file that an
//! earlier step should have read, and has not read as it now is.

use std::{collections::HashSet, io, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::MoveStep;
use tranche_model::{Constant, Fault, Reason, Result};

use super::paths::StepPath;
use crate::{
    background::blocking,
    compact_list::{self, CompactList},
    contract::ReaderCheckpoint,
    engine::{CheckpointStore, JobRepository, journal, unreadable},
    failpoint::failpoint,
    files::fingerprint,
    job::inputs::{EarlierReader, Readers, files_read},
    job::lease::Lease,
    storage::{
        Stamp,
        disk::transfer::{self, is_copy, is_taken},
    },
};

/// A long list is stored in several commits, since a statement takes several times its size in memory.
const ELEMENTS_PER_COMMIT: usize = 8;

#[derive(Serialize, Deserialize)]
struct MoveList {
    /// The `from` and `to` that it was made for.
    asked: [PathBuf; 2],
    /// A compact list of [`Move`]s.
    moves: Vec<Value>,
    /// How many files fit `from` and are not among the moves.
    #[serde(default)]
    left: u64,
    /// While it is stored: how many of the first elements of `moves` are not here, but at the end of the step's journal.
    #[serde(default)]
    in_journal: usize,
}

#[derive(Serialize, Deserialize)]
struct Move {
    from: PathBuf,
    to: PathBuf,
    stamp: Stamp,
}

pub(super) async fn run(
    spec: &MoveStep,
    earlier: &[EarlierReader<'_>],
    lease: &Lease,
    store: &mut CheckpointStore<'_>,
) -> Result<Constant> {
    let (context, mut readers) = (&store.run.context, Readers::default());
    for reader in earlier {
        let page =
            |page| lease.call(move || lease.claim().repository().journal(context.instance, &reader.step.name, page));
        if let Some(files) = files_read(reader, context, page).await? {
            readers.add(files, reader.phase);
        }
    }
    let (from, to) = (StepPath::new(&spec.from, context)?, StepPath::new(&spec.to, context)?);
    let place = format!("moving {} to {}", from.shown, to.shown);
    let stored = MoveList::load(store).await?;
    let (list, mut readers) = match stored.filter(|list| list.asked == [&*from.path, &*to.path]) {
        Some(list) => (list, blocking(move || readers.list().map(|()| readers)).await?),
        None => {
            let listed = blocking(move || Ok((MoveList::new(&from, &to, &mut readers)?, readers)));
            let (list, readers) = listed.await.map_err(|fault| fault.at(&place))?;
            if list.moves.is_empty() && list.left == 0 && spec.strict != Some(false) {
                return Err(Fault::new(Reason::InputMissing, format!("{place}: there is no such file"))
                    .with_remedy("Fix `from` or set `strict: false`, and restart"));
            }
            list.save(store).await?;
            (list, readers)
        }
    };
    let (mut count, mut left) = (0, list.left);
    for file in compact_list::entries::<Move>(&list.moves) {
        let file = file.map_err(unreadable)?;
        lease.confirm().await?;
        let key = context.key().to_owned();
        let moved = blocking(move || match file.make(&key, &mut readers) {
            Ok(is_moved) => Ok((is_moved, readers)),
            Err(fault) => Err(fault.with_detail(file.from.to_string_lossy())),
        });
        let is_moved;
        (is_moved, readers) = moved.await.map_err(|fault| fault.at(&place))?;
        *if is_moved { &mut count } else { &mut left } += 1;
        failpoint("after-move");
    }
    if left > 0 {
        tracing::warn!("{place}: {left} files stay, as they have come or changed since they were to be read");
    }
    Ok([("count", Constant::count(count)), ("left", Constant::count(left))].into_iter().collect())
}

impl MoveList {
    async fn load(store: &mut CheckpointStore<'_>) -> Result<Option<Self>> {
        let stored = store.checkpoint.reader.as_ref().unwrap_or(&Value::Null);
        let Some(mut list) = Option::<Self>::deserialize(stored).map_err(unreadable)? else { return Ok(None) };
        if list.in_journal > 0 {
            // Anything before them is from a list that was given up.
            let mut journal = journal::read(store, None).await?;
            let first = journal.len().checked_sub(list.in_journal).ok_or_else(|| store.target.checkpoint_lost())?;
            list.moves.splice(0..0, journal.drain(first..));
        }
        Ok(Some(list))
    }

    /// There is no stored list until the last of its commits.
    async fn save(&self, store: &mut CheckpointStore<'_>) -> Result<()> {
        let in_journal = self.moves.len().saturating_sub(ELEMENTS_PER_COMMIT);
        let (first, last) = self.moves.split_at(in_journal);
        let stored = Self { asked: self.asked.clone(), moves: last.to_vec(), left: self.left, in_journal };
        let position = serde_json::to_value(stored).map_err(failure)?;
        for elements in first.chunks(ELEMENTS_PER_COMMIT) {
            store
                .commit_position(ReaderCheckpoint { journal: elements.to_vec(), ..ReaderCheckpoint::default() })
                .await?;
        }
        store.commit_position(ReaderCheckpoint { position, ..ReaderCheckpoint::default() }).await
    }

    fn new(from: &StepPath, to: &StepPath, readers: &mut Readers) -> Result<Self> {
        if from.is_url() || to.is_url() {
            return Err(Fault::invalid_spec("only files on a disk or a volume can be moved"));
        }
        let is_folder = from.is_glob() || to.path.to_string_lossy().ends_with('/') || to.path.is_dir();
        let (files, mut moves, mut taken, mut left) = (from.list()?, CompactList::default(), HashSet::new(), 0);
        readers.list()?;
        for entry in files.entries() {
            let Some((path, stamp)) = from.stamped(entry)? else { continue };
            if readers.is_unread(&path)? {
                left += 1;
                continue;
            }
            let target = if is_folder { to.path.join(path.file_name().unwrap_or_default()) } else { to.path.clone() };
            let mut check = || match is_taken(&target) {
                _ if !taken.insert(fingerprint(&target)) => Err(failure("two of the files have the same name")),
                true if !is_copy(&path, &target).map_err(failure)? => Err(occupied()),
                _ => Ok(()),
            };
            check().map_err(|fault| fault.with_detail(target.to_string_lossy()))?;
            moves.push(serde_json::to_value(Move { from: path, to: target, stamp }).map_err(failure)?);
        }
        Ok(Self { asked: [from.path.clone(), to.path.clone()], moves: moves.finish(), left, in_journal: 0 })
    }
}

impl Move {
    /// Returns false if the file has changed since it was read, and stays.
    fn make(&self, key: &str, readers: &mut Readers) -> Result<bool> {
        let (source, has_arrived) = (Stamp::of(&self.from).map_err(failure)?, is_taken(&self.to));
        match (source, has_arrived) {
            (None, false) => return Err(Fault::new(Reason::InputMissing, "a file has vanished")),
            (Some(_), false) if readers.is_unread(&self.from)? => return Ok(false),
            (Some(_), false) => transfer::move_file(&self.from, &self.to, key).map_err(|error| match error.kind() {
                io::ErrorKind::AlreadyExists => occupied(),
                _ => failure(error),
            })?,
            (Some(stamp), true) if stamp == self.stamp => match is_copy(&self.from, &self.to).map_err(failure)? {
                true => transfer::remove_original(&self.from, &self.to).map_err(failure)?,
                false => return Err(occupied()),
            },
            // It has been moved. Any file under its old name is a new one.
            (_, true) => {}
        }
        transfer::sync_move(&self.from, &self.to).map_err(failure)?;
        Ok(true)
    }
}

fn failure(cause: impl ToString) -> Fault {
    Fault::new(Reason::OutputFailed, cause.to_string())
}

fn occupied() -> Fault {
    failure("another file has that name already")
        .with_remedy("Nothing was replaced. Remove it or change `to`, and restart")
}
