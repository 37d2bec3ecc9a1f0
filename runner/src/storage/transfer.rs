//! Moves one file between any two places, so that nothing is replaced and a crash at any point loses nothing.
//!
//! Within a storage that has renames it is one rename. Otherwise the file is copied out of sight, the copy is checked
//! and shown, and the original is removed if it is still what was copied. A repeat finds out how far that had come.

use std::io::{self, BufRead, BufReader, Read, Write};

use tranche_model::{Fault, Reason, Result};

use super::{
    Change, Checksummed, Content, FileBytes, Hiding, Kind, Place, Renamed, Stamp, Stream, disk, unreadable, unwritable,
};
use crate::failpoint::failpoint;

const BUFFER_SIZE: usize = 256 << 10;

/// What became of a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moved {
    /// The file is under its new name. Any file under its old name is a later one.
    Done,
    /// There is no file under either name.
    Missing,
    /// Another file has the new name, and nothing has moved.
    Taken,
    /// The file is not the one that was meant, and nothing has moved.
    Changed,
}

/// Moves the file at `from` if [`Place::stamp`] still gives `stamp` for it. An identical file at `to` counts as its copy.
/// `key` is a word that tells this mover's hidden files from those of others, and is the same in a repeat. It blocks.
///
/// After a crash, a copy that somebody has taken from `to` is made again. Where that must not be, use a `Sender`.
pub(crate) fn transfer(from: &Place, to: &Place, stamp: Stamp, key: &str) -> Result<Moved> {
    let hidden = to.sibling(&format!(".tranche-{key}.part"));
    let is_taken = to.kind()?.is_some();
    match from.stamp()? {
        None => return Ok(if is_taken { Moved::Done } else { Moved::Missing }),
        Some(now) if now != stamp => return Ok(Moved::Changed),
        Some(_) => {}
    }
    if !is_taken {
        match rename(from, to)? {
            Some(Renamed::Done) => return Ok(Moved::Done),
            // Another mover may have been quicker.
            Some(Renamed::Missing) if to.kind()?.is_some() => return Ok(Moved::Done),
            Some(Renamed::Missing) => return Ok(Moved::Missing),
            Some(Renamed::Taken) => return Ok(Moved::Taken),
            None => {}
        }
    }
    let Some(mut original) = Original::open(from, stamp)? else { return Ok(Moved::Changed) };
    // Where nothing can be hidden, an empty hidden file says that what lies under the name may be a cut-off copy.
    let is_in_sight = to.hiding() == Hiding::Never;
    let copied = match if is_taken { Some(original.compare(to, key)?) } else { None } {
        Some(Likeness::Copy) => Moved::Done,
        Some(Likeness::Beginning) if is_in_sight && hidden.kind()?.is_some() => original.upload(to, true)?,
        Some(_) => return Ok(Moved::Taken),
        None if to.hiding() == Hiding::ByRename => original.copy_by_rename(&hidden, to)?,
        None if is_in_sight => hidden.create(true)?.finish().and_then(|()| original.upload(to, false))?,
        None => original.upload(to, false)?,
    };
    if is_in_sight {
        hidden.remove()?;
    }
    if copied == Moved::Done {
        // A mover that was given up for dead may have woken, and shown its successor's unfinished copy.
        check_size(to, stamp)?;
        if let Some(path) = to.local_path() {
            disk::transfer::sync_name(&path).map_err(unwritable)?;
        }
        original.remove_if_unchanged()?;
    }
    Ok(copied)
}

/// Moves a file in one step. `None` if it must be copied instead.
pub(crate) fn rename(from: &Place, to: &Place) -> Result<Option<Renamed>> {
    if let (Some(from), Some(to)) = (from.local_path(), to.local_path()) {
        return disk::transfer::rename(&from, &to).map_err(unwritable);
    }
    if !from.shares_storage_with(to) || to.hiding() != Hiding::ByRename {
        return Ok(None);
    }
    match from.rename(to, false) {
        // A server does not say why it refuses. The two folders may be on different file systems.
        Err(fault) if fault.reason == Reason::OutputFailed && fault.class.is_none() => Ok(None),
        renamed => renamed.map(Some),
    }
}

fn check_size(copy: &Place, stamp: Stamp) -> Result<()> {
    match copy.stamp()? {
        Some(found) if found.size != stamp.size => {
            Err(Fault::new(Reason::OutputFailed, "its copy has another size, so the original stays")
                .with_remedy("Remove the copy, check that its place has room, and restart"))
        }
        _ => Ok(()),
    }
}

/// What another file is to an original.
#[derive(PartialEq, Eq)]
pub(crate) enum Likeness {
    /// It has the same bytes, and keeps them if the original is removed.
    Copy,
    /// It has the first of its bytes.
    Beginning,
    Other,
}

/// A file that is to be copied and then removed.
pub(crate) struct Original<'a> {
    place: &'a Place,
    stamp: Stamp,
    bytes: Box<dyn FileBytes>,
    /// What its copy holds, once that is known.
    copied: Option<Content>,
}

impl<'a> Original<'a> {
    /// `None` unless the file is there with this stamp.
    pub(crate) fn open(place: &'a Place, stamp: Stamp) -> Result<Option<Self>> {
        let bytes = unless_changed(place.open())?.flatten();
        let is_same = place.stamp()? == Some(stamp);
        Ok(bytes.filter(|_| is_same).map(|bytes| Self { place, stamp, bytes, copied: None }))
    }

    /// Writes all of its bytes. False if it has changed meanwhile.
    pub(crate) fn copy_to(&mut self, out: &mut dyn Write) -> Result<bool> {
        self.copied = unless_changed(self.read_into(out))?;
        Ok(self.copied.is_some() && self.is_unchanged()?)
    }

    fn read_into(&self, out: &mut dyn Write) -> Result<Content> {
        let (mut stream, mut out) = (buffered(self.bytes.read_from(0)?), Checksummed::new(out));
        while let bytes @ [_, ..] = stream.fill_buf().map_err(unreadable)? {
            let length = out.write_all(bytes).map(|()| bytes.len()).map_err(unwritable)?;
            stream.consume(length);
        }
        Ok(out.content())
    }

    fn is_unchanged(&mut self) -> Result<bool> {
        Ok(match unless_changed(self.bytes.change())? {
            Some(Change::None) => true,
            Some(Change::Possible) => self.copied.is_some() && self.content_now()? == self.copied,
            Some(Change::Certain) | None => false,
        })
    }

    /// Of the file that has the name now, which need not be the one that is open.
    fn content_now(&self) -> Result<Option<Content>> {
        let read = |stream| Content::copy(stream, io::sink()).map_err(unreadable);
        Ok(unless_changed(self.place.read().and_then(|stream| stream.map(read).transpose()))?.flatten())
    }

    /// Ends a move whose copy was made from this, or compared with it.
    pub(crate) fn remove_if_unchanged(mut self) -> Result<()> {
        failpoint("before-unlink");
        let (is_unchanged, place) = (self.is_unchanged()?, self.place);
        // Some servers remove no file that is open.
        drop(self);
        if is_unchanged { place.remove() } else { Ok(()) }
    }

    /// Ends a move whose copy was made earlier, with this content.
    pub(crate) fn remove_if_it_holds(mut self, content: Content) -> Result<()> {
        let is_same = self.stamp.size == content.length && self.copy_to(&mut io::sink())?;
        if is_same && self.copied == Some(content) { self.remove_if_unchanged() } else { Ok(()) }
    }

    pub(crate) fn compare(&mut self, other: &Place, key: &str) -> Result<Likeness> {
        let stamp = other.stamp()?.filter(|other| other.size <= self.stamp.size);
        let (Some(stamp), Some(Kind::File)) = (stamp, other.kind()?) else { return Ok(Likeness::Other) };
        let Some(theirs) = other.read()? else { return Ok(Likeness::Other) };
        let (mut ours, mut theirs) = (buffered(self.bytes.read_from(0)?), buffered(theirs));
        let mut same = Checksummed::new(io::sink());
        loop {
            let (left, right) = (ours.fill_buf().map_err(unreadable)?, theirs.fill_buf().map_err(unreadable)?);
            let length = left.len().min(right.len());
            match (left.is_empty(), right.is_empty()) {
                (true, true) => break,
                (false, true) => return Ok(Likeness::Beginning),
                _ if length == 0 || left[..length] != right[..length] => return Ok(Likeness::Other),
                _ => same.write_all(&left[..length]).map_err(unreadable)?,
            }
            ours.consume(length);
            theirs.consume(length);
        }
        self.copied = Some(same.content());
        let may_be_itself = stamp.modified.0.abs_diff(self.stamp.modified.0) <= 1;
        Ok(if may_be_itself && self.has_name(other, key)? { Likeness::Other } else { Likeness::Copy })
    }

    /// Whether a place is its own, spelled in another way: through a link, another connection, or a volume that a server
    /// serves too. Only a file that is put in one folder and shows in the other can tell.
    fn has_name(&self, other: &Place, key: &str) -> Result<bool> {
        if self.place.file_name().to_lowercase() != other.file_name().to_lowercase() {
            return Ok(false);
        }
        let name = format!(".tranche-{key}-probe.part");
        let probe = other.sibling(&name);
        probe.create(true)?.finish()?;
        let is_seen = self.place.sibling(&name).stamp()?.is_some();
        probe.remove().map(|()| is_seen)
    }

    fn upload(&mut self, to: &Place, may_replace: bool) -> Result<Moved> {
        let mut upload = to.create(may_replace)?;
        let on_disk = self.place.local_path().zip(to.local_path());
        let look_alike = || on_disk.iter().try_for_each(|(from, to)| disk::transfer::copy_mode_and_time(from, to));
        // Nobody may read the copy who may not read the original.
        look_alike().map_err(unwritable)?;
        if !self.copy_to(&mut upload)? {
            drop(upload);
            // An object that is not finished was never there.
            return if to.hiding() == Hiding::UntilFinished { Ok(()) } else { to.remove() }.map(|()| Moved::Changed);
        }
        look_alike().map_err(unwritable)?;
        if to.hiding() != Hiding::ByRename {
            failpoint("after-copy");
        }
        upload.finish().map(|()| Moved::Done)
    }

    fn copy_by_rename(&mut self, hidden: &Place, to: &Place) -> Result<Moved> {
        // A copy that a crash left may be read-only, or a second name of the file that was moved before.
        hidden.remove()?;
        let mut copy_and_show = || {
            if self.upload(hidden, false)? == Moved::Changed {
                return Ok(Moved::Changed);
            }
            check_size(hidden, self.stamp)?;
            failpoint("after-copy");
            match hidden.rename(to, false)? {
                Renamed::Done => Ok(Moved::Done),
                Renamed::Taken => Ok(Moved::Taken),
                Renamed::Missing => Err(Fault::new(Reason::OutputFailed, "its hidden copy has vanished")
                    .with_remedy("Have nothing take files whose names start with .tranche-, and restart")),
            }
        };
        let moved = copy_and_show();
        if !matches!(moved, Ok(Moved::Done)) {
            let _ = hidden.remove();
        }
        moved
    }
}

fn buffered(stream: Stream) -> BufReader<impl Read> {
    BufReader::with_capacity(BUFFER_SIZE, stream)
}

fn unless_changed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(fault) if fault.reason == Reason::InputChanged => Ok(None),
        result => result.map(Some),
    }
}
