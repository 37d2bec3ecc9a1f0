//! Writes and removes objects.

use std::{
    io::{self, Write},
    sync::Arc,
};

use object_store::{Error, MultipartUpload, ObjectStoreExt, PutMode, path::Path};
use tokio::{runtime::Handle, task::JoinHandle};
use tranche_model::{Fault, Reason, Result};

use super::{
    Bucket,
    connect::{Retries, Store, connect},
    fault,
};
use crate::{
    background,
    storage::{Hiding, Renamed, Stamp, Upload, WritableStorage},
};

/// One part is filled while the one before it is sent. Some stores want all parts to have the same size.
const PART_SIZE: usize = 8 << 20;
const MAX_PARTS: usize = 10_000;

impl WritableStorage for Bucket {
    fn hiding(&self) -> Hiding {
        Hiding::UntilFinished
    }

    fn stamp(&self, name: &str) -> Result<Option<Stamp>> {
        let path = self.path_of(name)?;
        background::block_on(&self.runtime, async {
            match self.store.head(&path).await {
                Ok(meta) => Ok(Some(Stamp { size: meta.size, modified: (meta.last_modified.timestamp(), 0) })),
                Err(Error::NotFound { .. }) => Ok(None),
                Err(error) => Err(fault(&error)),
            }
        })
    }

    fn create(&self, name: &str, may_replace: bool) -> Result<Box<dyn Upload>> {
        let (scheme, bucket) = self.url.trim_end_matches('/').split_once("://").expect("it is a URL");
        Ok(Box::new(NewObject {
            // A request whose answer was lost may have made the object, and a partner may have collected that.
            store: connect(scheme, bucket, Retries::None)?,
            runtime: self.runtime.clone(),
            path: self.path_of(name)?,
            may_replace,
            part: Vec::new(),
            parts: None,
        }))
    }

    fn rename(&self, _: &str, _: &str, _: bool) -> Result<Renamed> {
        Err(Fault::new(Reason::InternalError, "an object cannot be renamed"))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.path_of(name)?;
        background::block_on(&self.runtime, async {
            match self.store.delete(&path).await {
                Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
                Err(error) => Err(unwritable(&error)),
            }
        })
    }
}

/// An object that fits one part is sent in one request.
struct NewObject {
    store: Arc<dyn Store>,
    runtime: Handle,
    path: Path,
    may_replace: bool,
    part: Vec<u8>,
    parts: Option<Parts>,
}

struct Parts {
    upload: Box<dyn MultipartUpload>,
    count: usize,
    in_flight: Option<JoinHandle<object_store::Result<()>>>,
}

impl Parts {
    async fn settle(&mut self) -> Result<()> {
        let Some(sending) = self.in_flight.take() else { return Ok(()) };
        sending.await.map_err(|_| background::panicked())?.map_err(|error| unwritable(&error))
    }
}

impl NewObject {
    async fn send_part(&mut self) -> Result<()> {
        let parts = match &mut self.parts {
            Some(parts) => parts,
            none => {
                let upload = self.store.put_multipart(&self.path).await.map_err(|error| unwritable(&error))?;
                none.insert(Parts { upload, count: 0, in_flight: None })
            }
        };
        if parts.count == MAX_PARTS {
            let limit = (MAX_PARTS * PART_SIZE) >> 30;
            return Err(Fault::new(Reason::LimitExceeded, format!("an object may have at most {limit} GiB"))
                .with_remedy("Compress it, or write one file for each key"));
        }
        parts.settle().await?;
        parts.count += 1;
        parts.in_flight = Some(tokio::spawn(parts.upload.put_part(std::mem::take(&mut self.part).into())));
        Ok(())
    }

    async fn send_last_part(&mut self) -> Result<()> {
        if self.parts.is_some() && !self.part.is_empty() {
            self.send_part().await?;
        }
        match &mut self.parts {
            Some(parts) => parts.settle().await,
            None => Ok(()),
        }
    }

    async fn complete(&mut self) -> Result<()> {
        self.send_last_part().await?;
        let made = match &mut self.parts {
            // Stores differ in whether an upload in parts can have a condition.
            Some(_) if !self.may_replace && self.store.head(&self.path).await.is_ok() => return Err(taken()),
            Some(parts) => parts.upload.complete().await,
            None => {
                let mode = if self.may_replace { PutMode::Overwrite } else { PutMode::Create };
                self.store.put_opts(&self.path, std::mem::take(&mut self.part).into(), mode.into()).await
            }
        };
        made.map_err(|error| unwritable(&error))?;
        self.parts = None;
        Ok(())
    }
}

impl Write for NewObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_SIZE {
            background::block_on(&self.runtime.clone(), self.send_part()).map_err(io::Error::other)?;
            self.part.reserve_exact(PART_SIZE);
        }
        let count = bytes.len().min(PART_SIZE - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for NewObject {
    fn prepare(&mut self) -> Result<()> {
        background::block_on(&self.runtime.clone(), self.send_last_part())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        background::block_on(&self.runtime.clone(), self.complete())
    }
}

impl Drop for NewObject {
    /// Parts that are left behind cost money until the bucket's lifecycle rule removes them.
    fn drop(&mut self) {
        if let Some(mut parts) = self.parts.take() {
            self.runtime.spawn(async move {
                let _ = parts.settle().await;
                parts.upload.abort().await
            });
        }
    }
}

fn taken() -> Fault {
    Fault::new(Reason::OutputFailed, "exists already").with_remedy("Move it away, and restart")
}

fn unwritable(error: &Error) -> Fault {
    match error {
        Error::AlreadyExists { .. } => taken(),
        error => fault(error).with_reason(Reason::OutputFailed),
    }
}
