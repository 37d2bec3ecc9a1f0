//! The `move` step. It commits which files it will move before it moves any, so that after a crash it can tell a file
//! that it has moved from one that never came, and leaves alone one that has come since. It also leaves a file that an
//! earlier step should have read, and has not read as it now is.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::MoveStep;
use tranche_model::{Constant, Fault, Reason, Result};

use super::{
    one_move::{Move, Mover},
    paths::StepPath,
};
use crate::{
    background::blocking,
    compact_list::{self, CompactList},
    contract::{ReaderCheckpoint, StepContext},
    engine::{CheckpointStore, JobRepository, journal, unreadable},
    failpoint::failpoint,
    files::fingerprint,
    job::inputs::{EarlierReader, Readers, files_read},
    job::lease::Lease,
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

/// What the step's threads share.
struct Ends {
    from: StepPath,
    to: StepPath,
    context: StepContext,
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
    readers.keep_those_near(&from.location);
    let asked = [from.path.clone(), to.path.clone()];
    let ends = Arc::new(Ends { from, to, context: context.clone() });
    let stored = MoveList::load(store).await?;
    let (list, mut readers) = match stored.filter(|list| list.asked == asked) {
        Some(list) => (list, blocking(move || readers.list().map(|()| readers)).await?),
        None => {
            let ends = Arc::clone(&ends);
            let listed = blocking(move || Ok((MoveList::new(&ends, &mut readers)?, readers)));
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
        let ends = Arc::clone(&ends);
        let moved = blocking(move || {
            let Ends { from, to, context } = &*ends;
            let (from, to) = (from.place(file.from, context)?, to.place(file.to, context)?);
            let mover = Mover { from, to, stamp: file.stamp, context };
            let is_moved = mover.make(&mut readers).map_err(|fault| about(&mover.from.name, fault))?;
            Ok((is_moved, readers))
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

    fn new(Ends { from, to, context }: &Ends, readers: &mut Readers) -> Result<Self> {
        let is_folder = from.location.glob.is_some() || to.is_folder(context)?;
        let (files, mut moves, mut taken, mut left) =
            (from.location.list()?, CompactList::default(), HashSet::new(), 0);
        readers.list()?;
        for entry in files.entries() {
            let from = from.place_of(&entry, context)?;
            let Some(stamp) = from.stamp()? else { continue };
            if readers.is_unread(&from)? {
                left += 1;
                continue;
            }
            let mover = Mover { to: to.target(is_folder.then(|| from.file_name()), context)?, from, stamp, context };
            let checked = match taken.insert(fingerprint(&mover.to.name)) {
                true => mover.check_free(),
                false => Err(failure("two of the files have the same name")),
            };
            checked.map_err(|fault| about(&mover.to.name, fault))?;
            let file = Move { from: mover.from.name, to: mover.to.name, stamp };
            moves.push(serde_json::to_value(file).map_err(failure)?);
        }
        Ok(Self { asked: [from.path.clone(), to.path.clone()], moves: moves.finish(), left, in_journal: 0 })
    }
}

/// A file's name may hold a step's output, so it goes in the detail. A person who must ask whether the file has arrived
/// cannot do without it.
fn about(name: &str, fault: Fault) -> Fault {
    if fault.reason == Reason::DeliveryUncertain {
        return fault.at(name.rsplit('/').next().unwrap_or(name));
    }
    let detail = fault.detail.as_ref().map_or(name.to_owned(), |detail| format!("{name}: {detail}"));
    fault.with_detail(detail)
}

fn failure(cause: impl ToString) -> Fault {
    Fault::new(Reason::OutputFailed, cause.to_string())
}
