//! A file in an object store.

use std::{
    error::Error as StdError,
    io::{self, Read},
    sync::Arc,
};

use bytes::{Buf, Bytes};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use glob::Pattern;
use object_store::{
    Error, GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt, RetryError,
    client::{HttpError, HttpErrorKind},
    path::Path,
};
use tokio::runtime::Handle;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{
    Change, Entry, Stored, Stream, changed_while_read,
    listing::{AS_A_SHELL, GLOB_MARKS, Place, bad_glob},
    store,
};
use crate::background;

/// An object as it was when it was listed.
#[derive(Clone)]
pub(super) struct Object {
    store: Arc<dyn ObjectStore>,
    runtime: Handle,
    meta: ObjectMeta,
}

/// The objects at a URL, or those that match its glob.
pub(super) fn list(url: &str, glob: Option<&str>, runtime: &Handle) -> Result<Vec<Entry>> {
    let no_key = || Fault::invalid_spec("a URL needs a bucket and a key, as in s3://bucket/folder/*.csv");
    let (scheme, rest) = glob.unwrap_or(url).split_once("://").ok_or_else(no_key)?;
    let (bucket, key) = rest.split_once('/').filter(|(_, key)| !key.is_empty()).ok_or_else(no_key)?;
    if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
        return Err(Fault::invalid_spec("a bucket's name may hold only letters, digits, dots, dashes and underscores"));
    }
    let store = store::connect(scheme, bucket)?;
    let found = background::block_on(runtime, async {
        match glob {
            Some(_) => matches(&*store, key).await,
            None => match store.head(&path(key)?).await {
                Err(Error::NotFound { .. }) => Ok(Vec::new()),
                meta => Ok(vec![meta.map_err(|error| fault(&error))?]),
            },
        }
    })?;
    let entry = |meta: ObjectMeta| Entry {
        name: format!("{scheme}://{bucket}/{}", meta.location),
        size: meta.size,
        place: Place::Object(Object { store: Arc::clone(&store), runtime: runtime.clone(), meta }),
    };
    Ok(found.into_iter().map(entry).collect())
}

async fn matches(store: &dyn ObjectStore, glob: &str) -> Result<Vec<ObjectMeta>> {
    let pattern = Pattern::new(glob).map_err(|error| bad_glob(&error))?;
    let folder_length = glob[..glob.find(GLOB_MARKS).unwrap_or(0)].rfind('/').map_or(0, |slash| slash + 1);
    let (folder, rest) = (path(&glob[..folder_length])?, &glob[folder_length..]);
    let is_match = |meta: &ObjectMeta| pattern.matches_with(meta.location.as_ref(), AS_A_SHELL);
    let found = match rest.contains('/') || rest.contains("**") {
        true => store.list(Some(&folder)).try_filter(|meta| std::future::ready(is_match(meta))).try_collect().await,
        false => {
            store.list_with_delimiter(Some(&folder)).await.map(|it| it.objects.into_iter().filter(is_match).collect())
        }
    };
    found.map_err(|error| fault(&error))
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|_| Fault::invalid_spec("a key cannot have an empty part, `.` or `..`"))
}

/// Azure quotes an ETag in a header, and not in a listing.
fn tag(meta: &ObjectMeta) -> Option<&str> {
    meta.e_tag.as_deref().map(|tag| tag.trim_matches('"'))
}

impl Object {
    fn wait_for<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        background::block_on(&self.runtime, async { request.await.map_err(|error| fault_while_reading(&error)) })
    }
}

impl Stored for Object {
    fn size(&self) -> u64 {
        self.meta.size
    }

    fn version(&self) -> Option<String> {
        tag(&self.meta).map(|tag| format!("{} {tag}", self.meta.size))
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        if offset > self.meta.size {
            return Err(not_as_listed());
        }
        // A store refuses a range that starts at the end.
        if offset == self.meta.size && offset > 0 {
            return Ok(Box::new(io::empty()));
        }
        let range = (offset > 0).then_some(GetRange::Offset(offset));
        let options = GetOptions { if_match: self.meta.e_tag.clone(), range, ..GetOptions::default() };
        let response = self.wait_for(self.store.get_opts(&self.meta.location, options))?;
        if tag(&response.meta) != tag(&self.meta) {
            return Err(changed_while_read());
        }
        if response.meta.size != self.meta.size {
            return Err(if tag(&self.meta).is_some() { not_as_listed() } else { changed_while_read() });
        }
        let (parts, runtime) = (response.into_stream().fuse().boxed(), self.runtime.clone());
        Ok(Box::new(Download { parts, part: Bytes::new(), left: self.meta.size - offset, runtime }))
    }

    fn change(&mut self) -> Result<Change> {
        let now = self.wait_for(self.store.head(&self.meta.location))?;
        Ok(if (tag(&now), now.size) == (tag(&self.meta), self.meta.size) { Change::None } else { Change::Certain })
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
        (Some(status), _) if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
            Fault::new(Reason::InputUnreadable, format!("the store answers {status}"))
                .with_class(ErrorClass::CONNECTION)
        }
        (Some(status), _) => unreadable(
            format!("the store or its token service answers {status}"),
            "Check the bucket's name and region, and what the credentials may read and list",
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

fn not_as_listed() -> Fault {
    Fault::new(Reason::InputUnreadable, "the store sends another number of bytes than it lists for the object").with_remedy(
        "If the store decompresses it, as Google does for `Content-Encoding: gzip`, remove that header and end its name in .gz",
    )
}

fn lost_connection() -> Fault {
    Fault::new(Reason::InputUnreadable, "the store cannot be reached, or the connection to it was lost")
        .with_class(ErrorClass::CONNECTION)
}
