//! Reads a file on an SFTP server.

use std::{
    collections::VecDeque,
    io::{self, Read},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use bytes::{Buf, Bytes};
use futures::{
    FutureExt,
    future::{self, BoxFuture},
};
use russh_sftp::protocol::{FileAttributes, OpenFlags, StatusCode};
use tranche_model::{Fault, Reason, Result};

use super::{
    remote,
    session::{Opened, Session, is_refused, is_status, wait_for},
    stamp_of,
};
use crate::storage::{Change, FileBytes, Stamp, Stream, changed_while_read};

/// How many bytes the downloads of a process may have asked for and not yet read. At 20 ms that is 200 MiB a second,
/// twice what the window of OpenSSH's client allows.
pub(super) const READ_AHEAD: usize = 4 << 20;
/// What a download asks for at first, as it may be only for the first bytes. It asks for more as it is read.
const FIRST_READ_AHEAD: usize = 128 << 10;

static DOWNLOADS: AtomicUsize = AtomicUsize::new(0);

pub(super) struct RemoteFile {
    file: Arc<Opened>,
    path: PathBuf,
    stamp: Stamp,
    occasion: String,
    is_settled: bool,
}

impl RemoteFile {
    pub(super) async fn open(session: &Arc<Session>, path: PathBuf, occasion: &str) -> Result<Self> {
        let file = match session.sftp.open(remote(&path), OpenFlags::READ, FileAttributes::empty()).await {
            Err(error) if is_status(&error, StatusCode::NoSuchFile) => return Err(changed_while_read()),
            opened => session.own(opened.map_err(|error| session.unreadable("open the file", error))?),
        };
        let attributes = match session.sftp.fstat(file.id()).await {
            Ok(found) if found.attrs.size.is_some() && found.attrs.mtime.is_some() => found.attrs,
            Err(error) if !is_refused(&error) => return Err(session.unreadable("look at the file", error)),
            _ => session.attributes(&path).await?.ok_or_else(changed_while_read)?,
        };
        let stamp = stamp_of(&attributes);
        Ok(Self { file: Arc::new(file), path, stamp, occasion: occasion.to_owned(), is_settled: is_settled(stamp) })
    }
}

/// Whether the second of the last change has passed, so that the next change will show in the time.
fn is_settled(stamp: Stamp) -> bool {
    jiff::Timestamp::now().as_second().abs_diff(stamp.modified.0) > 1
}

impl FileBytes for RemoteFile {
    fn size(&self) -> u64 {
        self.stamp.size
    }

    /// A server tells only a size and a time in seconds, which the sender may set. A corrected file can have both of
    /// the one before, so they are trusted only while one step runs. A restart or a later step compares the bytes.
    fn version(&self) -> Option<String> {
        let Stamp { size, modified: (seconds, _) } = self.stamp;
        (self.is_settled && seconds > 0).then(|| format!("{size} {seconds} {}", self.occasion))
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        if offset > self.stamp.size {
            return Err(changed_while_read());
        }
        DOWNLOADS.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(Download {
            file: Arc::clone(&self.file),
            size: self.stamp.size,
            request_size: self.file.session.read_size,
            start: offset,
            received: offset,
            asked: offset,
            requests: VecDeque::new(),
            part: Bytes::new(),
            failure: None,
        }))
    }

    fn change(&mut self) -> Result<Change> {
        let was_settled = std::mem::replace(&mut self.is_settled, is_settled(self.stamp));
        Ok(match wait_for(self.file.session.attributes(&self.path))? {
            Some(now) if stamp_of(&now) == self.stamp && was_settled => Change::None,
            Some(now) if stamp_of(&now) == self.stamp => Change::Possible,
            _ => Change::Certain,
        })
    }
}

/// A read that has been sent. Its answer is empty at the end of the file.
struct Request {
    length: usize,
    answer: BoxFuture<'static, Result<Vec<u8>>>,
}

struct Download {
    file: Arc<Opened>,
    size: u64,
    request_size: usize,
    start: u64,
    /// The offsets up to which bytes have been taken from answers, and asked for.
    received: u64,
    asked: u64,
    requests: VecDeque<Request>,
    part: Bytes,
    /// A request is lost with its error, so nothing that follows it may be read.
    failure: Option<Fault>,
}

impl Download {
    fn send(&self, offset: u64, length: usize) -> Request {
        let file = Arc::clone(&self.file);
        let mut answer = async move {
            match file.session.sftp.read(file.id(), offset, length as u32).await {
                Ok(answer) => Ok(answer.data),
                Err(error) if is_status(&error, StatusCode::Eof) => Ok(Vec::new()),
                Err(error) => Err(file.session.unreadable("read the file", error)),
            }
        }
        .boxed();
        // The first poll sends it.
        let at_once = (&mut answer).now_or_never();
        Request { length, answer: at_once.map_or(answer, |it| future::ready(it).boxed()) }
    }

    /// The last request is for one byte past the size, which must not be there.
    fn ask_ahead(&mut self) {
        let share = READ_AHEAD / DOWNLOADS.load(Ordering::Relaxed).max(1);
        let window = (FIRST_READ_AHEAD as u64 + 8 * (self.received - self.start)).min(share as u64).max(1);
        while self.asked == self.size || self.asked < self.size && self.asked - self.received < window {
            let length = (self.size - self.asked).clamp(1, self.request_size as u64) as usize;
            self.requests.push_back(self.send(self.asked, length));
            self.asked += length as u64;
        }
    }

    /// The next bytes, or none at the end. The last ones are held back until the file is known to end with them, so
    /// that no commit takes them for the end of a longer file.
    async fn next_part(&mut self) -> Result<Bytes> {
        self.ask_ahead();
        let mut part = Vec::new();
        if self.received < self.size {
            let Request { length, answer } = self.requests.pop_front().expect("the next bytes were asked for");
            part = answer.await?;
            if part.is_empty() || part.len() > length {
                return Err(changed_while_read());
            }
            self.received += part.len() as u64;
            if part.len() < length {
                // The server has a limit that it did not state.
                self.request_size = self.request_size.min(part.len().max(4096));
                self.requests.push_front(self.send(self.received, length - part.len()));
            }
            self.ask_ahead();
        }
        if self.received == self.size
            && let Some(past_the_end) = self.requests.pop_front()
            && !past_the_end.answer.await?.is_empty()
        {
            return Err(Fault::new(Reason::InputChanged, "is longer than the server said when the step opened it")
                .with_remedy("If it is still being uploaded, `wait` until it is `unchangedFor` a while, and restart"));
        }
        Ok(part.into())
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.is_empty() {
            let part = self.failure.clone().map_or_else(|| wait_for(self.next_part()), Err);
            self.failure = part.as_ref().err().cloned();
            self.part = part.map_err(io::Error::other)?;
        }
        let count = self.part.len().min(buffer.len());
        self.part.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        DOWNLOADS.fetch_sub(1, Ordering::Relaxed);
    }
}
