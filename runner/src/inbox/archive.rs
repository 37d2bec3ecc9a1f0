//! Moves a file to `done` or `rejected`, if it still is what its instance had.
//!
//! The file first gets a hidden name in its own folder, where no sender replaces it, and is read again under that name.
//! The target is on record before then, so whoever comes after a crash knows to look for the hidden file.

use std::sync::Arc;

use tranche_model::{Fault, Reason, Result};
use tranche_repository::Arrival;

use super::{
    Inbox,
    content::{Version, digest_at, version_at, version_with},
    look::is_outage,
    of_repository,
    places::Places,
    rules::{self, Folder},
};
use crate::{
    background::blocking,
    failpoint::failpoint,
    storage::{
        Hiding, Place, Renamed, Stamp,
        transfer::{Moved, transfer},
    },
};

/// How many names are tried for a file.
const MOST_TRIES: usize = 20;

impl Inbox {
    /// Moves the files whose instances have ended, and returns why some cannot be moved.
    pub(crate) async fn move_files(&self) -> Result<Vec<Fault>> {
        let [has_done, has_rejected] = [Folder::Done, Folder::Rejected].map(|it| self.places.folder(it).is_some());
        let (mut problems, mut after) = (Vec::new(), 0);
        loop {
            let page = self.arrivals.unmoved(&self.places.files.text, has_done, has_rejected, after).await;
            let page = page.map_err(of_repository)?;
            let Some(last) = page.last() else { return Ok(problems) };
            after = last.id;
            for arrival in page {
                let place = format!("moving {}", arrival.path);
                match self.move_file(arrival).await {
                    Err(fault) if is_outage(&fault) => return Err(fault.at(place)),
                    moved => problems.extend(moved.err().map(|fault| fault.at(place))),
                }
            }
        }
    }

    /// It leaves the file to another watcher that has changed its record meanwhile.
    async fn move_file(&self, mut arrival: Arrival) -> Result<()> {
        let file = Arc::new(Leaving::new(&self.places, &arrival)?);
        // A target on record stands while it is in the folder that the spec names, or the spec names none.
        let is_current = |target: &String| file.folder.as_ref().is_none_or(|it| super::places::folder_of(target) == it);
        let mut recorded = arrival.target.clone().filter(is_current);
        for _ in 0..MOST_TRIES {
            let target = match recorded.take() {
                Some(target) => target,
                None => {
                    let file = Arc::clone(&file);
                    let target = blocking(move || file.free_target()).await?;
                    if !self.arrivals.begin_move(&mut arrival, &target).await.map_err(of_repository)? {
                        return Ok(());
                    }
                    target
                }
            };
            failpoint("before-archive");
            let file = Arc::clone(&file);
            if blocking(move || file.move_to(&target)).await? != Moved::Taken {
                failpoint("after-archive");
                return self.arrivals.end_move(&mut arrival).await.map(drop).map_err(of_repository);
            }
        }
        Err(no_free_name())
    }
}

fn no_free_name() -> Fault {
    Fault::new(Reason::OutputFailed, "each name that it could go to is taken")
        .with_remedy("Check `done` and `rejected`")
}

/// A file that is to leave the inbox. All methods block.
struct Leaving {
    places: Arc<Places>,
    number: i64,
    /// What its hidden files are named by.
    key: String,
    file: Place,
    hidden: Place,
    digest: String,
    /// `None` if another file has taken its name.
    version: Option<Version>,
    folder: Option<String>,
}

impl Leaving {
    fn new(places: &Arc<Places>, arrival: &Arrival) -> Result<Self> {
        let file = places.place(&arrival.path)?;
        // Another repository's watcher may have the same number for another file.
        let key = format!("{:.16}-{}", arrival.digest, arrival.id);
        let hidden = file.sibling(&format!(".tranche-{key}.part"));
        let folder = rules::folder_for(arrival).and_then(|folder| places.folder(folder)).map(str::to_owned);
        let (digest, version) = (arrival.digest.clone(), arrival.version.as_deref().map(Version::parse));
        Ok(Self { places: Arc::clone(places), number: arrival.id, key, file, hidden, digest, version, folder })
    }

    fn marker_of(&self, file: &Place) -> Option<Place> {
        self.places.spec.ready_suffix.as_ref().map(|suffix| file.neighbour(format!("{}{suffix}", file.name)))
    }

    fn names(&self) -> impl Iterator<Item = String> {
        rules::names_for(&self.file.name, self.number, self.places.spec.ready_suffix.as_ref().map_or(0, String::len))
    }

    /// A name in the folder that is free, as is that of its marker.
    fn free_target(&self) -> Result<String> {
        for name in self.names().take(MOST_TRIES) {
            let target = self.places.place(&format!("{}/{name}", self.folder.as_ref().ok_or_else(no_free_name)?))?;
            let marker = self.marker_of(&target).map(|marker| marker.kind()).transpose()?;
            if target.kind()?.or(marker.flatten()).is_none() {
                return Ok(target.name);
            }
        }
        Err(no_free_name())
    }

    fn move_to(&self, target: &str) -> Result<Moved> {
        let (target, key) = (self.places.place(target)?, format!("{}-copy", self.key));
        let mut moved = Moved::Missing;
        if let Some((source, stamp)) = self.take()? {
            let transferred = transfer(source, &target, stamp, &key);
            // What is still hidden could not be moved, or has been written to through a handle that was open.
            let put_back = if self.file.hiding() == Hiding::ByRename { self.put_back() } else { Ok(()) };
            moved = transferred.and_then(|moved| put_back.map(|()| moved))?;
        }
        match moved {
            Moved::Done => tracing::info!("moved {:?} to {:?}", self.file.name, target.name),
            Moved::Taken => return Ok(moved),
            _ => {}
        }
        let Some((marker, to)) = self.marker_of(&self.file).zip(self.marker_of(&target)) else { return Ok(moved) };
        failpoint("before-marker");
        // With a new file beside it, the marker is that file's.
        match marker.stamp()? {
            Some(stamp) if self.file.stamp()?.is_none() => transfer(&marker, &to, stamp, &key),
            _ => Ok(moved),
        }
    }

    /// Where the file is, and a stamp under which it has the arrival's content. `None` if it has been moved before, or is
    /// no longer what was loaded.
    fn take(&self) -> Result<Option<(&Place, Stamp)>> {
        let is_there = version_at(&self.file)?.zip(self.version).is_some_and(|(now, then)| now.edit == then.edit);
        if self.file.hiding() == Hiding::ByRename {
            failpoint("before-hide");
            let renamed = if is_there { self.file.rename(&self.hidden, false).map(drop) } else { Ok(()) };
            failpoint("after-hide");
            match (self.hidden.stamp()?, renamed) {
                (Some(stamp), _) => {
                    return match digest_at(&self.hidden) {
                        Ok(Some(digest)) if digest == self.digest => Ok(Some((&self.hidden, stamp))),
                        other => self.put_back().and(other).map(|_| None),
                    };
                }
                (None, Err(fault)) if is_outage(&fault) => return Err(fault),
                // A server may let its files be fetched and removed, but not renamed.
                (None, Err(_)) => {}
                (None, Ok(())) => return Ok(None),
            }
        }
        let Some(stamp) = self.file.stamp()?.filter(|_| is_there) else { return Ok(None) };
        Ok(version_with(&self.file, &self.digest, self.version)?.map(|_| (&self.file, stamp)))
    }

    /// Gives the hidden file, if there is one, its name again, or one like it if yet another file has come.
    fn put_back(&self) -> Result<()> {
        if self.hidden.stamp()?.is_none() {
            return Ok(());
        }
        failpoint("before-put-back");
        let others = self.names().skip(1).map(|name| self.file.sibling(&name));
        for place in [self.file.clone()].into_iter().chain(others) {
            if self.hidden.rename(&place, false)? != Renamed::Taken {
                break;
            }
        }
        Ok(())
    }
}
