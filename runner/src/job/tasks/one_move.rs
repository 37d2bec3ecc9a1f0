//! The move of one file of a `move` step. To a URL it is also a delivery, as the recipient may take it away at once.

use serde::{Deserialize, Serialize};
use tranche_model::{Fault, Reason, Result};

use crate::{
    contract::StepContext,
    files::writer::delivery::{Progress, Sender},
    job::inputs::Readers,
    storage::{
        Place, Renamed, Stamp, disk,
        transfer::{self, Likeness, Moved, Original},
        unwritable,
    },
};

/// An entry of the step's stored list. A file on a disk has its whole path, and any other its URL.
#[derive(Serialize, Deserialize)]
pub(super) struct Move {
    pub from: String,
    pub to: String,
    pub stamp: Stamp,
}

/// A move, with its places. All methods block.
pub(super) struct Mover<'a> {
    pub from: Place,
    pub to: Place,
    /// Of the file when the list was made.
    pub stamp: Stamp,
    pub context: &'a StepContext,
}

impl Mover<'_> {
    /// Fails if another file has the new name.
    pub(super) fn check_free(&self) -> Result<()> {
        if self.to.kind()?.is_none() {
            return Ok(());
        }
        let mut original = Original::open(&self.from, self.stamp)?.ok_or_else(changed)?;
        if original.compare(&self.to, self.context.key())? == Likeness::Copy { Ok(()) } else { Err(occupied()) }
    }

    /// Returns false if the file has changed since it was read, and stays.
    pub(super) fn make(&self, readers: &mut Readers) -> Result<bool> {
        if self.to.local_path().is_none() {
            return self.send(readers);
        }
        match (self.from.stamp()?, self.to.kind()?.is_some()) {
            (None, false) => return Err(vanished()),
            (Some(_), false) if readers.is_unread(&self.from)? => return Ok(false),
            (Some(stamp), has_arrived) if !has_arrived || stamp == self.stamp => self.transfer(stamp)?,
            // It has been moved. Any file under its old name is a new one.
            _ => {
                let mut paths = [&self.to, &self.from].into_iter().filter_map(Place::local_path);
                paths.try_for_each(|path| disk::transfer::sync_name(&path)).map_err(unwritable)?;
            }
        }
        Ok(true)
    }

    fn transfer(&self, stamp: Stamp) -> Result<()> {
        match transfer::transfer(&self.from, &self.to, stamp, self.context.key())? {
            Moved::Done => Ok(()),
            Moved::Missing => Err(vanished()),
            Moved::Taken => Err(occupied()),
            Moved::Changed => Err(changed()),
        }
    }

    /// Goes by the record of the delivery, since a file that is not at `to` may have been there.
    fn send(&self, readers: &mut Readers) -> Result<bool> {
        let sender = Sender::new(&format!("move {}", self.from.name), false, self.context)?;
        let (progress, stamp) = (sender.progress(&self.to)?, self.from.stamp()?);
        if let Progress::MayHaveArrived(_) = progress {
            return self.deliver(&sender, stamp).map(|()| true);
        }
        let (may_be_renamed, is_taken) = (progress == Progress::Announced, self.to.kind()?.is_some());
        let stamp = match stamp {
            None if may_be_renamed || is_taken => return Ok(true),
            None => return Err(vanished()),
            // Any other file under its old name is a new one.
            Some(stamp) if may_be_renamed && is_taken && stamp != self.stamp => return Ok(true),
            Some(_) if readers.is_unread(&self.from)? => return Ok(false),
            Some(stamp) if is_taken => return self.transfer(stamp).map(|()| true),
            Some(stamp) => stamp,
        };
        if self.from.shares_storage_with(&self.to) && progress != Progress::Hidden {
            sender.announce(&self.to)?;
            match transfer::rename(&self.from, &self.to)? {
                Some(Renamed::Done) => return Ok(true),
                Some(Renamed::Missing) => return Err(vanished()),
                Some(Renamed::Taken) => return Err(occupied()),
                None => sender.forget(&self.to)?,
            }
        }
        self.deliver(&sender, Some(stamp)).map(|()| true)
    }

    /// Sends the file unless that has been done, and removes the original if it is what was sent.
    fn deliver(&self, sender: &Sender, stamp: Option<Stamp>) -> Result<()> {
        let mut original = stamp.map(|stamp| Original::open(&self.from, stamp)).transpose()?.flatten();
        let mut has_copied = false;
        sender.deliver(&self.to, &mut |out| {
            let original = original.as_mut().ok_or_else(if stamp.is_some() { changed } else { vanished })?;
            has_copied = original.copy_to(out)?;
            if has_copied { Ok(()) } else { Err(changed()) }
        })?;
        match original {
            None => Ok(()),
            Some(original) if has_copied => original.remove_if_unchanged(),
            Some(original) => match sender.progress(&self.to)? {
                Progress::MayHaveArrived(Some(content)) => original.remove_if_it_holds(content),
                // The upload broke off, and a person has said that all of it arrived.
                _ if stamp == Some(self.stamp) => original.remove_if_unchanged(),
                _ => Ok(()),
            },
        }
    }
}

fn vanished() -> Fault {
    Fault::new(Reason::InputMissing, "a file has vanished")
}

fn changed() -> Fault {
    Fault::new(Reason::OutputFailed, "a file changed while it was copied")
        .with_remedy("Nothing was lost. Restart once it is complete")
}

fn occupied() -> Fault {
    Fault::new(Reason::OutputFailed, "another file has that name already")
        .with_remedy("Nothing was replaced. Remove it or change `to`, and restart")
}
