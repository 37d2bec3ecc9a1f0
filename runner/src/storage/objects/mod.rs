//! Files in S3, Google Cloud Storage and Azure Blob Storage.

pub(super) mod connect;
mod write;

use std::{
    error::Error as StdError,
    io::{self, Read},
    sync::Arc,
    time::Duration,
};

use bytes::{Buf, Bytes};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use glob::Pattern;
use jiff::Timestamp;
use object_store::{
    Error, GetOptions, GetRange, ObjectMeta, ObjectStoreExt, RetryError,
    client::{HttpError, HttpErrorKind},
    list::PaginatedListOptions,
    path::Path,
};
use tokio::runtime::Handle;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use self::connect::{Retries, Store};
use super::{
    Change, Entry, FileBytes, FileState, Found, Location, Storage, Stream, changed_while_read,
    location::{AS_A_SHELL, GLOB_MARKS, bad_glob},
};
use crate::background;

/// The objects at a URL.
pub(super) struct Bucket {
    store: Arc<dyn Store>,
    runtime: Handle,
    /// `SCHEME://BUCKET/`, which starts the name of each file.
    url: String,
    key: String,
    is_glob: bool,
}

/// An object as it was when it was listed.
struct Object {
    store: Arc<dyn Store>,
    runtime: Handle,
    path: Path,
    size: u64,
    e_tag: Option<String>,
}

impl Bucket {
    pub(super) fn connect(location: &Location, runtime: &Handle) -> Result<Self> {
        let no_key = || Fault::invalid_spec("a URL needs a bucket and a key, as in s3://bucket/folder/*.csv");
        let (scheme, rest) = location.glob.as_ref().unwrap_or(&location.text).split_once("://").ok_or_else(no_key)?;
        let (bucket, key) = rest.split_once('/').filter(|(_, key)| !key.is_empty()).ok_or_else(no_key)?;
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            return Err(Fault::invalid_spec(
                "a bucket's name may hold only letters, digits, dots, dashes and underscores",
            ));
        }
        Ok(Self {
            store: connect::connect(scheme, bucket, Retries::Few)?,
            runtime: runtime.clone(),
            url: format!("{scheme}://{bucket}/"),
            key: key.to_owned(),
            is_glob: location.glob.is_some(),
        })
    }

    fn path_of(&self, name: &str) -> Result<Path> {
        path(&name[self.url.len()..])
    }

    /// Goes over the objects that match the glob, and holds only one page of the store's answers.
    async fn for_each_match(&self, mut report: impl FnMut(&ObjectMeta) -> Result<()>) -> Result<()> {
        let glob = &self.key;
        let pattern = Pattern::new(glob).map_err(|error| bad_glob(&error))?;
        let literal = &glob[..glob.find(GLOB_MARKS).unwrap_or(0)];
        let (folder, rest) = glob.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let folder = path(folder)?;
        let prefix = format!("{folder}/{}", &rest[..literal.len() + rest.len() - glob.len()]);
        let prefix = Some(prefix.trim_start_matches('/')).filter(|prefix| !prefix.is_empty());
        let delimiter = (!rest.contains('/') && !rest.contains("**")).then(|| "/".into());
        let mut options = PaginatedListOptions { delimiter, ..PaginatedListOptions::default() };
        loop {
            let page = self.store.list_paginated(prefix, options.clone()).await.map_err(|error| fault(&error))?;
            for meta in page.result.objects.iter().filter(|it| pattern.matches_with(it.location.as_ref(), AS_A_SHELL)) {
                // A console makes a folder as an empty object whose key ends in a slash, which the library takes off.
                if meta.size > 0 || !matches!(self.store.head(&meta.location).await, Err(Error::NotFound { .. })) {
                    report(meta)?;
                }
            }
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() {
                return Ok(());
            }
        }
    }
}

impl Storage for Bucket {
    fn list(&self, report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        let mut report = |meta: &ObjectMeta| {
            let e_tag = meta.e_tag.as_deref().unwrap_or_default().as_bytes();
            let handle = &[&meta.last_modified.timestamp_millis().to_be_bytes(), e_tag].concat();
            report(Found { name: &format!("{}{}", self.url, meta.location), size: meta.size, handle })
        };
        background::block_on(&self.runtime, async {
            if self.is_glob {
                return self.for_each_match(report).await;
            }
            match self.store.head(&path(&self.key)?).await {
                Err(Error::NotFound { .. }) => Ok(()),
                meta => report(&meta.map_err(|error| fault(&error))?),
            }
        })
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn FileBytes>> {
        Ok(Box::new(Object {
            store: Arc::clone(&self.store),
            runtime: self.runtime.clone(),
            path: self.path_of(&entry.name)?,
            size: entry.size,
            e_tag: split_handle(entry).1,
        }))
    }

    /// An object appears whole, and a listing may give its time more finely than a request for it does.
    fn listed_state(&self, entry: &Entry) -> Result<Option<FileState>> {
        let (modified, e_tag) = split_handle(entry);
        let (edit, tag) = match tag(&e_tag) {
            Some(e_tag) => (e_tag.to_owned(), Some(String::new())),
            None => (format!("{} {}", entry.size, modified.as_second()), None),
        };
        Ok(Some(FileState { edit, tag, modified, changed: Some(modified), tick: Duration::ZERO }))
    }
}

/// An entry's handle is its time of change, and then its ETag if it has one.
fn split_handle(entry: &Entry) -> (Timestamp, Option<String>) {
    let (time, e_tag) = entry.handle.split_first_chunk().expect("the entry is of this storage");
    let time = Timestamp::from_millisecond(i64::from_be_bytes(*time)).unwrap_or_default();
    (time, (!e_tag.is_empty()).then(|| String::from_utf8_lossy(e_tag).into_owned()))
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|_| Fault::invalid_spec("a key cannot have an empty part, `.` or `..`"))
}

/// Azure quotes an ETag in a header, and not in a listing.
fn tag(e_tag: &Option<String>) -> Option<&str> {
    e_tag.as_deref().map(|tag| tag.trim_matches('"'))
}

impl Object {
    fn wait_for<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        background::block_on(&self.runtime, async { request.await.map_err(|error| fault_while_reading(&error)) })
    }
}

impl FileBytes for Object {
    fn size(&self) -> u64 {
        self.size
    }

    fn version(&self) -> Option<String> {
        tag(&self.e_tag).map(|tag| format!("{} {tag}", self.size))
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        if offset > self.size {
            return Err(not_as_listed());
        }
        // A store refuses a range that starts at the end.
        if offset == self.size && offset > 0 {
            return Ok(Box::new(io::empty()));
        }
        let range = (offset > 0).then_some(GetRange::Offset(offset));
        let options = GetOptions { if_match: self.e_tag.clone(), range, ..GetOptions::default() };
        let response = self.wait_for(self.store.get_opts(&self.path, options))?;
        if tag(&response.meta.e_tag) != tag(&self.e_tag) {
            return Err(changed_while_read());
        }
        if response.meta.size != self.size {
            return Err(if tag(&self.e_tag).is_some() { not_as_listed() } else { changed_while_read() });
        }
        let (parts, runtime) = (response.into_stream().fuse().boxed(), self.runtime.clone());
        Ok(Box::new(Download { parts, part: Bytes::new(), left: self.size - offset, runtime }))
    }

    fn change(&mut self) -> Result<Change> {
        let now = self.wait_for(self.store.head(&self.path))?;
        Ok(if (tag(&now.e_tag), now.size) == (tag(&self.e_tag), self.size) { Change::None } else { Change::Certain })
    }
}

struct Download {
    parts: BoxStream<'static, object_store::Result<Bytes>>,
    part: Bytes,
    left: u64,
    runtime: Handle,
}

impl Download {
    /// The next bytes, or none at the end. The last of the listed bytes are held back until the stream has ended too,
    /// so that no commit takes them for the end of a longer object.
    async fn next_part(&mut self) -> Result<Bytes> {
        let mut last = Bytes::new();
        while let Some(part) = self.parts.try_next().await.map_err(|error| fault_while_reading(&error))? {
            self.left = self.left.checked_sub(part.len() as u64).ok_or_else(not_as_listed)?;
            match self.left {
                _ if part.is_empty() => {}
                0 => last = part,
                _ => return Ok(part),
            }
        }
        // Where an answer states no length, an early end may also be that of the connection.
        if self.left > 0 { Err(not_as_listed().with_class(ErrorClass::CONNECTION)) } else { Ok(last) }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.is_empty() {
            self.part = background::block_on(&self.runtime.clone(), self.next_part()).map_err(io::Error::other)?;
        }
        let count = self.part.len().min(buffer.len());
        self.part.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}

fn causes(error: &Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &dyn StdError), |&cause| cause.source())
}

fn fault_while_reading(error: &Error) -> Fault {
    let is_change = |cause| matches!(cause, &Error::NotFound { .. } | &Error::Precondition { .. });
    if causes(error).filter_map(|cause| cause.downcast_ref()).any(is_change) {
        changed_while_read()
    } else {
        fault(error)
    }
}

/// The library's messages hold URLs, and these can hold tokens, so none is passed on.
fn fault(error: &Error) -> Fault {
    let status = causes(error).find_map(|cause| cause.downcast_ref::<RetryError>()?.status());
    let transport = causes(error).find_map(|cause| cause.downcast_ref::<HttpError>()).map(HttpError::kind);
    let unreadable = |message: String, remedy: &str| Fault::new(Reason::InputUnreadable, message).with_remedy(remedy);
    match (status, transport) {
        _ if causes(error).any(is_bad_certificate) => unreadable(
            "the store's certificate is not trusted, has expired or has another name".to_owned(),
            "If it is from a private authority, name a file of the authorities to trust in SSL_CERT_FILE",
        ),
        _ if matches!(error, Error::InvalidPath { .. }) => unreadable(
            "a key beside those that the path matches has an empty part, as in `a//b`, or `.` or `..`".to_owned(),
            "Rename that object, or begin the path with more of the wanted keys",
        ),
        (Some(status), _) if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
            Fault::new(Reason::InputUnreadable, format!("the store answers {status}"))
                .with_class(ErrorClass::CONNECTION)
        }
        (Some(status), _) => unreadable(
            format!("the store or its token service answers {status}"),
            "Check the bucket's name and region, and what the credentials may read, list and write",
        ),
        (None, Some(HttpErrorKind::InvalidRequest)) => unreadable(
            "the store's endpoint is not valid".to_owned(),
            "Check it. One that starts with http:// needs AWS_ALLOW_HTTP=true, or the same with AZURE_ or GOOGLE_",
        ),
        (None, Some(_)) => lost_connection(),
        (None, None) => unreadable(
            "the store cannot be used, or its answer is not understood".to_owned(),
            "Check its endpoint and region, and that the files of its credentials are there",
        ),
    }
}

/// An I/O error does not give what it wraps as its source.
fn is_bad_certificate(cause: &(dyn StdError + 'static)) -> bool {
    match cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => is_bad_certificate(inner),
        None => matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))),
    }
}

fn not_as_listed() -> Fault {
    Fault::new(Reason::InputUnreadable, "the store sends another number of bytes than it lists for the object")
        .with_remedy("If the store decompresses it, as Google does for `Content-Encoding: gzip`, remove that header")
}

fn lost_connection() -> Fault {
    Fault::new(Reason::InputUnreadable, "the store cannot be reached, or the connection to it was lost")
        .with_class(ErrorClass::CONNECTION)
}
