//! Gives an outgoing file to its recipient once, who may take it away at any moment.
//!
//! The file is sent out of sight, the intent to show it is recorded, it is shown, and that is recorded. After a crash
//! in between, a hidden file that is still there has not been shown, and one that lies under its name has. If neither
//! is there, only the recipient knows.

use std::{
    fs,
    io::{self, BufWriter, Write},
    path::Path,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tranche_crds::DeliveryAnswer;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use crate::{
    background,
    contract::{DeliveryLog, StepContext},
    engine::unreadable,
    failpoint::failpoint,
    storage::{Checksummed, Content, Hiding, Place, Renamed, Upload, disk::spool::new_temporary_name, unwritable},
};

/// The name under which a sender records that all of its files are delivered. No file has it.
const ALL_FILES: &str = "";

/// Writes a file's bytes as they are to be stored.
pub(crate) type WriteFile<'a> = &'a mut dyn FnMut(&mut (dyn Write + Send)) -> Result<()>;

/// What is on record of a file.
#[derive(Clone, Serialize, Deserialize)]
struct Record {
    stage: Stage,
    /// Of all that the sender has to send.
    fingerprint: Content,
    /// The path of all that, with the values of its parameters.
    path: String,
    /// The hidden file's name, which also tells one try from the next.
    hidden: String,
    is_renamed: bool,
    /// `None` until all bytes are written.
    content: Option<Content>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    /// The recipient cannot have it.
    Hidden,
    /// The recipient may have it.
    Showing,
    Delivered,
}

/// How far an earlier try has come with a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    None,
    /// See [`Sender::announce`].
    Announced,
    Hidden,
    /// With what was sent, if that was all of it.
    MayHaveArrived(Option<Content>),
}

/// One writer or `move` in one round of its step. All methods block.
#[derive(Clone)]
pub(crate) struct Sender {
    context: StepContext,
    log: Arc<dyn DeliveryLog>,
    id: String,
    may_replace: bool,
    fingerprint: Content,
    path: String,
}

impl Sender {
    /// `name` tells it from the step's other senders.
    pub(crate) fn new(name: &str, may_replace: bool, context: &StepContext) -> Result<Self> {
        let log = context.deliveries.clone();
        Ok(Self {
            log: log.ok_or_else(|| Fault::new(Reason::InternalError, "only an execution can send a file"))?,
            id: digest(&[context.key(), name], 10),
            context: context.clone(),
            fingerprint: Content::default(),
            path: String::new(),
            may_replace,
        })
    }

    /// The sender of the files that are made from this content. A step that has started over may go on only if it has
    /// come to the same content, or an item might be both in a delivered file and in one that is still to go.
    pub(crate) fn of_content(&self, fingerprint: Content, path: &str) -> Result<Self> {
        let (change, remedy) = match self.record_of(None)? {
            Some(record) if record.path != path => {
                ("another path", "Give the parameters their earlier values, and restart")
            }
            Some(record) if record.fingerprint != fingerprint => (
                "other records",
                "Restore the input and restart. Or keep the records of the files that have arrived out of it, and raise `run`",
            ),
            _ => return Ok(Self { fingerprint, path: path.to_owned(), ..self.clone() }),
        };
        let cause =
            format!("the step had begun to send its files, has had to write them again, and has {change} for them now");
        Err(Fault::new(Reason::TargetChanged, cause).with_remedy(remedy))
    }

    /// Whether any of its files may have reached its place.
    pub(crate) fn has_begun(&self) -> Result<bool> {
        Ok(self.record_of(None)?.is_some())
    }

    pub(crate) fn has_finished(&self) -> Result<bool> {
        Ok(self.record_of(Some(ALL_FILES))?.is_some())
    }

    /// Records that all of its files are delivered, so that their content is needed no more.
    pub(crate) fn finish(&self) -> Result<()> {
        self.record(ALL_FILES, Some(&Record { stage: Stage::Delivered, ..self.new_record(ALL_FILES, false) }))
    }

    /// Fails early if another file has the name. A drop box may not say, and then the delivery itself will.
    pub(crate) fn check_free(&self, place: &Place) -> Result<()> {
        match place.stamp() {
            Ok(Some(_)) if !self.may_replace => Err(taken()),
            Err(fault) if !is_refusal_to_read(&fault) => Err(fault),
            _ => Ok(()),
        }
    }

    pub(crate) fn progress(&self, place: &Place) -> Result<Progress> {
        Ok(match self.record_of(Some(&place.name))? {
            None => Progress::None,
            Some(Record { stage: Stage::Hidden, is_renamed: false, .. }) => Progress::Announced,
            Some(Record { stage: Stage::Hidden, .. }) => Progress::Hidden,
            Some(record) => Progress::MayHaveArrived(record.content),
        })
    }

    /// Records that a file which is in the place's storage is about to be renamed to it. If it is gone after a crash, it
    /// has been delivered.
    pub(crate) fn announce(&self, place: &Place) -> Result<()> {
        self.record(&place.name, Some(&self.new_record(&place.name, false)))
    }

    /// Takes an announcement back.
    pub(crate) fn forget(&self, place: &Place) -> Result<()> {
        self.record(&place.name, None)
    }

    /// Delivers a file, unless that has been done.
    pub(crate) fn deliver(&self, place: &Place, write: WriteFile<'_>) -> Result<()> {
        self.deliver_from(place, None, write)
    }

    /// As [`Self::deliver`]. A `ready` file, in the place's folder on a disk, is linked where it can be, and not copied.
    pub(crate) fn deliver_from(
        &self,
        place: &Place,
        ready: Option<(&Path, Content)>,
        write: WriteFile<'_>,
    ) -> Result<()> {
        let earlier = self.record_of(Some(&place.name))?;
        let mut may_replace = self.may_replace;
        match &earlier {
            Some(Record { stage: Stage::Delivered, .. }) => return Ok(()),
            Some(record @ Record { stage: Stage::Showing, .. }) if self.settle(place, record)? => return Ok(()),
            // What lies there, if anything, is the cut-off file of the last try.
            Some(Record { stage: Stage::Showing, is_renamed: false, .. }) if place.hiding() == Hiding::Never => {
                may_replace = true;
            }
            None if self.is_sent_by_other_run(place)? => return Ok(()),
            _ => {}
        }
        if !may_replace {
            self.check_free(place)?;
        }
        if let Some(record) = earlier.filter(|record| record.is_renamed) {
            place.sibling(&record.hidden).remove()?;
        }
        failpoint("before-upload");
        match place.hiding() {
            Hiding::ByRename => self.send_and_rename(place, ready, write),
            hiding => self.send_in_place(place, hiding, may_replace, write),
        }
    }

    /// Starting again from the beginning is the remedy for many failures, and must not send a payment twice unasked.
    /// A file on a volume that is known to have been written is the user's to remove before that.
    fn is_sent_by_other_run(&self, place: &Place) -> Result<bool> {
        let StepContext { runtime, instance, job, .. } = &self.context;
        if self.may_replace {
            return Ok(false);
        }
        let record = background::block_on(runtime, self.log.delivery_of_other_run(*instance, &place.name))?;
        let record =
            read_record(record)?.filter(|record| record.stage == Stage::Showing || place.local_path().is_none());
        let Some(record) = record else { return Ok(false) };
        let (id, is_same) = (self.question(place, &record), record.fingerprint == self.fingerprint);
        let (cause, choice) = match (job.spec.deliveries.get(&id), is_same) {
            (Some(DeliveryAnswer::SendAgain), _) => return Ok(false),
            (Some(DeliveryAnswer::Arrived), true) => return self.delivered(place, &record).map(|()| true),
            (_, true) => {
                ("", format!("If they have it, add `deliveries: {{{id}: Arrived}}` to the job's spec. Otherwise"))
            }
            (_, false) => (", from other records", "If they will not use that one,".to_owned()),
        };
        let cause = format!("another run of the same parameters may have sent a file of this name{cause}");
        Err(Fault::new(Reason::DeliveryUncertain, cause)
            .with_remedy(format!("Ask the recipient. {choice} add `deliveries: {{{id}: SendAgain}}`, and restart")))
    }

    fn send_and_rename(&self, place: &Place, ready: Option<(&Path, Content)>, write: WriteFile<'_>) -> Result<()> {
        let mut record = self.new_record(&place.name, true);
        // With its name on record, a hidden file that a crash leaves can be removed.
        self.record(&place.name, Some(&record))?;
        let hidden = place.sibling(&record.hidden);
        let link = |&(file, _): &(&Path, Content)| fs::hard_link(file, file.with_file_name(&record.hidden)).is_ok();
        let sent = match ready.filter(link) {
            Some((_, content)) => Ok(content),
            None => hidden.create(false).and_then(|mut upload| {
                let content = fill(&mut *upload, write)?;
                upload.finish().map(|()| content)
            }),
        };
        record.content = Some(sent.inspect_err(|_| drop(hidden.remove()))?);
        failpoint("after-upload");
        record.stage = Stage::Showing;
        match self.record(&place.name, Some(&record)) {
            // The successor may have looked for this file before it was there.
            Err(fault) if fault.reason == Reason::Superseded && self.is_replaced(place, &record) => {
                let _ = hidden.remove();
                return Err(fault);
            }
            recorded => recorded?,
        }
        if self.settle(place, &record)? { Ok(()) } else { Err(self.uncertain(place, &record)) }
    }

    /// Whether no runner will take this try's hidden file for one that is to be shown.
    fn is_replaced(&self, place: &Place, own: &Record) -> bool {
        let is_own = |record: Record| record.hidden == own.hidden && record.stage == Stage::Showing;
        self.record_of(Some(&place.name)).is_ok_and(|record| !record.is_some_and(is_own))
    }

    fn send_in_place(&self, place: &Place, hiding: Hiding, may_replace: bool, write: WriteFile<'_>) -> Result<()> {
        let mut record = Record { stage: Stage::Showing, ..self.new_record(&place.name, false) };
        // A refusal, unlike a lost connection, proves that no file was made.
        let refused = |fault: Fault| match fault.reason == Reason::OutputFailed && fault.class.is_none() {
            true => self.record(&place.name, None).err().unwrap_or(fault),
            false => fault,
        };
        let is_in_sight = hiding == Hiding::Never;
        if is_in_sight {
            self.record(&place.name, Some(&record))?;
        }
        let mut upload = place.create(may_replace).map_err(refused)?;
        // The file is closed as the upload is dropped, and the server might then hand on what there is of it.
        let filled = fill(&mut *upload, write).inspect_err(|_| drop(is_in_sight.then(|| place.remove())));
        record.content = Some(filled?);
        failpoint("after-upload");
        self.record(&place.name, Some(&record))?;
        failpoint("before-rename");
        upload.finish().map_err(|fault| if is_in_sight { fault } else { refused(fault) })?;
        failpoint("after-rename");
        self.delivered(place, &record)
    }

    /// Goes on with a file that is to be shown. Returns false if it must be sent again.
    fn settle(&self, place: &Place, record: &Record) -> Result<bool> {
        let hidden = place.sibling(&record.hidden);
        let renamed = match (record.is_renamed, place.hiding()) {
            (true, Hiding::ByRename) => {
                failpoint("before-rename");
                hidden.rename(place, self.may_replace)?
            }
            // The server has refused the rename, and the connection has `rename: false` now.
            (true, _) if hidden.stamp()?.is_some() => {
                return self
                    .record(&place.name, Some(&Record { stage: Stage::Hidden, ..record.clone() }))
                    .map(|()| false);
            }
            _ => Renamed::Missing,
        };
        match (renamed, self.context.job.spec.deliveries.get(&self.question(place, record))) {
            (Renamed::Done, _) => failpoint("after-rename"),
            // Where a rename is a link and an unlink, a crash can leave both names.
            (Renamed::Taken, _) if holds(place, record.content)? => hidden.remove()?,
            (Renamed::Taken, _) => return Err(taken()),
            (Renamed::Missing, _) if holds(place, record.content)? => {}
            (Renamed::Missing, Some(DeliveryAnswer::Arrived)) => {}
            (Renamed::Missing, Some(DeliveryAnswer::SendAgain)) => return Ok(false),
            (Renamed::Missing, None) => return Err(self.uncertain(place, record)),
        }
        self.delivered(place, record).map(|()| true)
    }

    fn delivered(&self, place: &Place, record: &Record) -> Result<()> {
        self.record(&place.name, Some(&Record { stage: Stage::Delivered, ..record.clone() }))?;
        failpoint("after-delivery");
        Ok(())
    }

    /// The id of a person's answer. It is another for each try, so that an answer which stays in the manifest sends
    /// nothing twice.
    fn question(&self, place: &Place, record: &Record) -> String {
        format!("file-{}", digest(&[&place.name, &record.hidden], 4))
    }

    fn uncertain(&self, place: &Place, record: &Record) -> Fault {
        let id = self.question(place, record);
        let cause =
            "its delivery was interrupted and it is not there whole, so the recipient may or may not have collected it";
        Fault::new(Reason::DeliveryUncertain, cause).with_remedy(format!(
            "Ask them. Add `deliveries: {{{id}: Arrived}}` to the job's spec, or `deliveries: {{{id}: SendAgain}}`, and restart"
        ))
    }

    fn new_record(&self, name: &str, is_renamed: bool) -> Record {
        let hidden = new_temporary_name(&digest(&[&self.id, name], 10), self.context.attempt);
        Record {
            stage: Stage::Hidden,
            fingerprint: self.fingerprint,
            path: self.path.clone(),
            hidden,
            is_renamed,
            content: None,
        }
    }

    fn record_of(&self, name: Option<&str>) -> Result<Option<Record>> {
        let StepContext { runtime, instance, .. } = &self.context;
        read_record(background::block_on(runtime, self.log.delivery(*instance, &self.id, name))?)
    }

    fn record(&self, name: &str, record: Option<&Record>) -> Result<()> {
        let record = record.map(|record| serde_json::to_value(record).expect("a record serializes"));
        background::block_on(&self.context.runtime, self.log.record_delivery(&self.id, name, record.as_ref()))
    }
}

fn read_record(stored: Option<serde_json::Value>) -> Result<Option<Record>> {
    stored.map(|record| serde_json::from_value(record).map_err(unreadable)).transpose()
}

/// Writes all of a file, and leaves it unfinished.
fn fill(upload: &mut dyn Upload, write: WriteFile<'_>) -> Result<Content> {
    let mut out = BufWriter::with_capacity(256 << 10, Checksummed::new(&mut *upload));
    write(&mut out)?;
    let content = out.into_inner().map_err(|error| unwritable(error.into_error()))?.content();
    upload.prepare().map(|()| content)
}

/// Whether the file at a place is known to have this content.
pub(super) fn holds(place: &Place, content: Option<Content>) -> Result<bool> {
    let compare = |content: Content| {
        let has_length = place.stamp()?.is_some_and(|stamp| stamp.size == content.length);
        let Some(stream) = (if has_length { place.read()? } else { None }) else { return Ok(false) };
        Ok(Content::copy(stream, io::sink()).map_err(crate::storage::unreadable)? == content)
    };
    match content.map_or(Ok(false), compare) {
        Err(fault) if is_refusal_to_read(&fault) || fault.reason == Reason::InputChanged => Ok(false),
        compared => compared,
    }
}

fn is_refusal_to_read(fault: &Fault) -> bool {
    fault.reason == Reason::InputUnreadable && !fault.is_within(&ErrorClass::TRANSIENT)
}

fn taken() -> Fault {
    Fault::new(Reason::OutputFailed, "a file of that name exists already")
        .with_remedy("Move it away or give the writer `overwrite: true`, and restart")
}

pub(super) fn digest(parts: &[&str], bytes: usize) -> String {
    hex::encode(&Sha256::digest(parts.join(" "))[..bytes])
}
