//! Where a file writer's bytes wait until the step's last commit, and how they then become files.

use std::{
    env,
    fs::File,
    io::{self, Write},
    path::Path,
    sync::Arc,
};

use tranche_crds::{FileWriter, is_url};
use tranche_model::{Fault, Reason, Result};

use super::delivery::{Sender, digest, holds};
use crate::{
    background::blocking,
    contract::StepContext,
    storage::{
        Compression, Content, Packing, Place,
        cipher::Ciphered,
        disk::{
            folder::folder_of,
            spool::{Durable, Spool, SpoolFiles},
        },
        unwritable,
    },
};

/// What the spooled bytes are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spooling {
    /// The content of the one file.
    Content,
    /// Records that the one file is rendered from.
    Records,
    /// Records that a file for each key is rendered from.
    KeyedRecords,
}

/// The spooled bytes, from their start. They have been checked, and can be read in any order.
pub(super) type Spooled = Ciphered<File>;

pub(super) struct Output {
    destination: Arc<Destination>,
    spool: Option<Spool>,
}

/// Where the files go.
pub(super) struct Destination {
    name: String,
    spooling: Spooling,
    files: Arc<SpoolFiles>,
    packing: Packing,
    /// If the spool is the very file that is to appear: the layer that each piece goes through.
    direct: Option<Compression>,
    sender: Sender,
    context: StepContext,
}

/// Delivers the files that are made of one spool.
pub(super) struct Publication<'a> {
    destination: &'a Destination,
    sender: Sender,
}

impl Output {
    /// `name` is the file's path or URL. With keys, it is the path with the `$(…)` of the keys still in it.
    pub(super) fn new(spec: &FileWriter, name: &str, spooling: Spooling, context: &StepContext) -> Result<Self> {
        let packing = Packing::new(name, spec.encrypt.as_ref(), &context.secrets).map_err(|fault| fault.at(name))?;
        let is_temporary = context.spec().only_writes_urls();
        let fixed = name.split("$(").next().filter(|_| spooling == Spooling::KeyedRecords);
        let folder = match fixed {
            _ if is_temporary => env::temp_dir(),
            _ if is_url(name) => context.folder.clone(),
            Some(fixed) => folder_of(&context.folder.join(format!("{fixed}key"))).to_owned(),
            None => folder_of(&context.folder.join(name)).to_owned(),
        };
        let direct = packing.piecewise().filter(|_| spooling == Spooling::Content && !is_url(name));
        let files = SpoolFiles {
            label: name.to_owned(),
            folder,
            id: digest(&[&context.instance.to_string(), &context.step, &spec.path], 10),
            attempt: context.attempt,
            is_private: is_temporary,
            is_encrypted: spec.encrypt.is_some(),
        };
        let destination = Destination {
            name: name.to_owned(),
            sender: Sender::new(&spec.path, spec.overwrite == Some(true), context)?,
            files: Arc::new(files),
            context: context.clone(),
            spooling,
            packing,
            direct,
        };
        Ok(Self { destination: Arc::new(destination), spool: None })
    }

    /// A digest of `settings` and of all else that the two halves of a restarted spool must share.
    pub(super) fn layout(&self, settings: &str) -> String {
        let Destination { name, direct, files, .. } = &*self.destination;
        match direct {
            Some(_) => digest(&[name, settings], 10),
            None => digest(&[name, settings, if files.is_encrypted { "encrypted" } else { "spooled" }], 10),
        }
    }

    /// Gets ready to append to what has been committed.
    pub(super) async fn open(&mut self, committed: Option<Durable>) -> Result<()> {
        let destination = Arc::clone(&self.destination);
        let opened = blocking(move || {
            destination.check()?;
            Spool::open(Arc::clone(&destination.files), committed.as_ref())
        });
        self.spool = Some(opened.await?);
        Ok(())
    }

    /// Makes the bytes durable, and empties their buffer.
    pub(super) async fn append(&mut self, pending: &mut Vec<u8>) -> Result<Durable> {
        let mut spool = self.spool.take().expect("an unfinished output has a spool");
        let (bytes, layer) = (std::mem::take(pending), self.destination.direct.unwrap_or(Compression::None));
        let durable;
        (self.spool, durable, *pending) = blocking(move || {
            let durable = spool.append(|out| layer.compress(&bytes, out))?;
            Ok((Some(spool), durable, bytes))
        })
        .await?;
        pending.clear();
        Ok(durable)
    }

    /// Runs `work`, which may block, on the bytes that the last [`Self::append`] has left.
    pub(super) async fn read_back<T: Send + 'static>(
        &self,
        durable: &Durable,
        work: impl FnOnce(Spooled) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (files, durable) = (Arc::clone(&self.destination.files), durable.clone());
        blocking(move || work(files.read(&durable)?)).await
    }

    /// Delivers the one file whose content has been spooled. It is safe to repeat.
    pub(super) async fn publish(&mut self, whole: Durable) -> Result<()> {
        let durable = whole.clone();
        self.publish_with(whole.content, whole, move |_, publication| publication.deliver_spool(&durable)).await
    }

    /// Has `render` deliver the files, unless all are delivered, and removes the spool. It is safe to repeat. A step
    /// that starts over is held to the `fingerprint`, so that must not depend on where its chunks end.
    pub(super) async fn publish_with(
        &mut self,
        fingerprint: Content,
        whole: Durable,
        render: impl FnOnce(Spooled, &Publication<'_>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (destination, is_own) = (Arc::clone(&self.destination), self.spool.take().is_some());
        blocking(move || {
            let Destination { files, name, .. } = &*destination;
            let sender = destination.sender.of_content(fingerprint, name).map_err(|fault| fault.at(name))?;
            if !sender.has_finished()? && (is_own || !destination.was_renamed(&whole)?) {
                if !is_own {
                    files.verify(&whole)?;
                }
                let publication = Publication { destination: &destination, sender };
                render(files.read(&whole)?, &publication)?;
                publication.sender.finish()?;
            }
            files.remove();
            Ok(())
        })
        .await
    }
}

impl Destination {
    /// Fails before the work is done, if the file could not be delivered.
    fn check(&self) -> Result<()> {
        if self.sender.has_begun()? {
            return Ok(());
        }
        let place = self.place(&self.name)?;
        let checked = match self.spooling {
            _ if !is_url(&self.name) && self.context.folder.join(&self.name).is_dir() => {
                Err(Fault::new(Reason::OutputFailed, "a folder of that name exists already"))
            }
            // No file has the name, but looking for it tries the connection.
            _ => self.sender.check_free(&place),
        };
        checked.map_err(|fault| self.locate(fault, &self.name))
    }

    /// Whether the spool itself has been given the file's name, as it was before deliveries were recorded.
    fn was_renamed(&self, whole: &Durable) -> Result<bool> {
        let is_gone = self.direct.is_some() && !self.files.path(whole).exists();
        Ok(is_gone && holds(&self.place(&self.name)?, Some(whole.content))?)
    }

    fn place(&self, name: &str) -> Result<Place> {
        Place::new(name, &self.context).map_err(|fault| self.locate(fault, name))
    }

    /// A key is a record's value, so a name that has one is only in the detail.
    fn locate(&self, fault: Fault, name: &str) -> Fault {
        let reason = if fault.reason == Reason::InputUnreadable { Reason::OutputFailed } else { fault.reason };
        let fault = fault.with_reason(reason).of_no_record();
        if name == self.name {
            return fault.at(name);
        }
        let detail = [name].into_iter().chain(fault.detail.as_deref()).collect::<Vec<_>>().join(": ");
        fault.with_detail(detail).at(format!("the file of {} that `tranche history` names", self.name))
    }
}

impl Publication<'_> {
    /// Fails unless all of these files can be delivered, so that none goes out ahead of a failure that can be foreseen.
    pub(super) fn check_names<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        if self.sender.has_begun()? {
            return Ok(());
        }
        let check = |name| {
            self.sender.check_free(&self.destination.place(name)?).map_err(|fault| self.destination.locate(fault, name))
        };
        names.into_iter().try_for_each(check)
    }

    /// Packs, encrypts and delivers a file, unless it has been delivered. `content` may be called more than once.
    pub(super) fn deliver(
        &self,
        name: &str,
        mut content: impl FnMut(&mut dyn Write) -> Result<()> + Send,
    ) -> Result<()> {
        let place = self.destination.place(name)?;
        let packing = self.destination.packing.for_file(name);
        let delivered =
            packing.and_then(|packing| self.sender.deliver(&place, &mut |out| packing.write(out, &mut content)));
        delivered.map_err(|fault| self.destination.locate(fault, name))
    }

    fn deliver_spool(&self, whole: &Durable) -> Result<()> {
        let Destination { name, files, direct, .. } = self.destination;
        let copy = |out: &mut dyn Write| {
            io::copy(&mut io::BufReader::with_capacity(1 << 20, files.read(whole)?), out).map(drop).map_err(unwritable)
        };
        if direct.is_none() {
            return self.deliver(name, copy);
        }
        let (place, path) = (self.destination.place(name)?, files.path(whole));
        let ready: (&Path, _) = (&path, whole.content);
        let delivered = self.sender.deliver_from(&place, Some(ready), &mut |out| copy(out));
        delivered.map_err(|fault| self.destination.locate(fault, name))
    }
}

pub(super) fn unreadable(error: io::Error) -> Fault {
    Fault::new(Reason::OutputFailed, format!("cannot read the hidden file that holds the step's output: {error}"))
}
