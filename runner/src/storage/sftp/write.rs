//! Writes, renames and removes files on an SFTP server.

use std::{
    collections::VecDeque,
    io::{self, Write},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
};

use russh_sftp::{
    client::{error::Error, rawsession::PendingWrite},
    protocol::{FileAttributes, OpenFlags, StatusCode},
};
use tranche_model::{Fault, Reason, Result};

use super::{
    Server, is_plain_file, remote,
    session::{Opened, Session, is_refused, is_status, wait_for},
    stamp_of,
};
use crate::storage::{Hiding, Kind, Renamed, Stamp, Upload, WritableStorage};

/// How many bytes the uploads of a process may have sent without an answer. OpenSSH's server takes 2 MiB at a time.
const WRITE_AHEAD: usize = 3 << 20;

static UPLOADS: AtomicUsize = AtomicUsize::new(0);

impl WritableStorage for Server {
    fn hiding(&self) -> Hiding {
        if self.link.spec.rename == Some(false) { Hiding::Never } else { Hiding::ByRename }
    }

    fn stamp(&self, name: &str) -> Result<Option<Stamp>> {
        Ok(self.attributes(&self.path_of(name))?.as_ref().map(stamp_of))
    }

    fn kind(&self, name: &str) -> Result<Option<Kind>> {
        let path = &*self.path_of(name);
        self.with_session(async |session| match session.sftp.lstat(remote(path)).await {
            Ok(found) if is_plain_file(&found.attrs) => Ok(Some(Kind::File)),
            Ok(_) if session.attributes(path).await?.is_some_and(|it| it.is_dir()) => Ok(Some(Kind::Folder)),
            Ok(_) => Ok(Some(Kind::Other)),
            Err(error) if is_refused(&error) => Ok(None),
            Err(error) => Err(session.unreadable("look at the file", error)),
        })
    }

    fn create(&self, name: &str, may_replace: bool) -> Result<Box<dyn Upload>> {
        let path = &*self.path_of(name);
        let flags =
            OpenFlags::WRITE | OpenFlags::CREATE | if may_replace { OpenFlags::TRUNCATE } else { OpenFlags::EXCLUDE };
        let file = self.with_session(async |session| {
            // Some servers do not heed the flag.
            if !may_replace && session.has(path).await? == Some(true) {
                return Err(Fault::new(Reason::OutputFailed, "exists already").with_remedy("Move it away, and restart"));
            }
            let open = async || session.sftp.open(remote(path), flags, FileAttributes::empty()).await;
            let opened = match open().await {
                Err(error) if is_refused(&error) && session.make_folder_of(path).await? => open().await,
                opened => opened,
            };
            Ok(session.own(opened.map_err(|error| session.unwritable("create the file", error))?))
        })?;
        UPLOADS.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(NewFile { file, part: Vec::new(), sent: 0, unanswered: VecDeque::new() }))
    }

    fn rename(&self, from: &str, to: &str, may_replace: bool) -> Result<Renamed> {
        let (from, to) = (&*self.path_of(from), &*self.path_of(to));
        self.with_session(async |session| session.rename(from, to, may_replace).await)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.with_session(async |session| session.remove(&self.path_of(name)).await)
    }
}

impl Session {
    /// Whether anything has this name, if only a link to nothing. `None` if the server does not tell, as for a drop box.
    async fn has(&self, path: &Path) -> Result<Option<bool>> {
        match self.sftp.lstat(remote(path)).await {
            Ok(_) => Ok(Some(true)),
            Err(error) if is_status(&error, StatusCode::NoSuchFile) => Ok(Some(false)),
            Err(error) if is_refused(&error) => Ok(None),
            Err(error) => Err(self.unwritable("look at the file", error)),
        }
    }

    /// Returns whether a folder was missing.
    async fn make_folder_of(&self, file: &Path) -> Result<bool> {
        let mut missing = Vec::new();
        for folder in file.ancestors().skip(1) {
            if self.has(folder).await? != Some(false) {
                break;
            }
            missing.push(folder);
        }
        for folder in missing.iter().rev() {
            if let Err(error) = self.sftp.mkdir(remote(folder), FileAttributes::empty()).await
                // Another runner may have made it.
                && self.has(folder).await? != Some(true)
            {
                return Err(self.unwritable("make the file's folder", error));
            }
        }
        Ok(!missing.is_empty())
    }

    async fn rename(&self, from: &Path, to: &Path, may_replace: bool) -> Result<Renamed> {
        // The protocol's rename must not replace a file, but that of some servers does.
        let is_taken = self.has(to).await? == Some(true);
        if is_taken {
            if self.has(from).await? == Some(false) {
                return Ok(Renamed::Missing);
            }
            if !may_replace {
                return Ok(Renamed::Taken);
            }
            if !self.can_replace {
                self.remove(to).await?;
            }
        }
        let rename = async || match is_taken && self.can_replace {
            true => self.sftp.posix_rename(remote(from), remote(to)).await,
            false => self.sftp.rename(remote(from), remote(to)).await,
        };
        let renamed = match rename().await {
            Err(error) if is_refused(&error) && self.has(from).await? == Some(false) => return Ok(Renamed::Missing),
            Err(error) if is_refused(&error) && self.make_folder_of(to).await? => rename().await,
            renamed => renamed,
        };
        match renamed {
            Ok(_) => Ok(Renamed::Done),
            Err(error) if is_refused(&error) && !may_replace && self.has(to).await? == Some(true) => Ok(Renamed::Taken),
            Err(error) => {
                let remedy =
                    "If it forbids renames, give the connection's `sftp` the setting `rename: false`, and restart";
                Err(self.fault(Reason::OutputFailed, "rename the file", error, remedy))
            }
        }
    }

    async fn remove(&self, path: &Path) -> Result<()> {
        match self.sftp.remove(remote(path)).await {
            Err(error) if is_status(&error, StatusCode::NoSuchFile) => Ok(()),
            Err(error) if is_refused(&error) && self.has(path).await? == Some(false) => Ok(()),
            removed => removed.map(drop).map_err(|error| self.unwritable("remove the file", error)),
        }
    }

    fn unwritable(&self, doing: &str, error: Error) -> Fault {
        let remedy = "Check that the account may write there and has room, and restart";
        self.fault(Reason::OutputFailed, doing, error, remedy)
    }
}

struct NewFile {
    file: Opened,
    part: Vec<u8>,
    sent: u64,
    unanswered: VecDeque<PendingWrite>,
}

impl NewFile {
    /// Sends what has been gathered, and waits until no more than so many writes are unanswered.
    async fn send(&mut self, most_unanswered: usize) -> Result<()> {
        let session = &self.file.session;
        let failed = |error| session.unwritable("write the file", error);
        if !self.part.is_empty() {
            self.unanswered
                .push_back(session.sftp.write_nowait(self.file.id(), self.sent, &self.part).map_err(failed)?);
            self.sent += self.part.len() as u64;
            self.part.clear();
        }
        while self.unanswered.len() > most_unanswered {
            self.unanswered.pop_front().expect("there are some").await.map_err(failed)?;
        }
        Ok(())
    }

    async fn close(&mut self) -> Result<()> {
        self.send(0).await?;
        let session = std::sync::Arc::clone(&self.file.session);
        if session.can_sync {
            match session.sftp.fsync(self.file.id()).await {
                // A server may offer it, and not for this account or this file system.
                Err(error) if is_status(&error, StatusCode::OpUnsupported) => {}
                Err(error) if is_status(&error, StatusCode::PermissionDenied) => {}
                synced => drop(synced.map_err(|error| session.unwritable("sync the file", error))?),
            }
        }
        self.file.close().await.map_err(|error| session.unwritable("close the file", error))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = self.file.session.write_size;
        if self.part.len() == size {
            let share = WRITE_AHEAD / UPLOADS.load(Ordering::Relaxed).max(1);
            wait_for(self.send(share / size)).map_err(io::Error::other)?;
        }
        let count = bytes.len().min(size - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for NewFile {
    fn prepare(&mut self) -> Result<()> {
        wait_for(self.send(0))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        wait_for(self.close())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        UPLOADS.fetch_sub(1, Ordering::Relaxed);
    }
}
