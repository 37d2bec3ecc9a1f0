//! The lines that pass between the runner and a program.

use std::time::Duration;

use memchr::memmem;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tranche_crds::Exec;
use tranche_model::{ErrorClass, Fault, Result};

use super::process::{Line, Process};

/// The longest line that a program may print, beyond four times the length of the request that it answers.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

/// A line that a program prints, or one of the results in it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Message<'a> {
    #[serde(borrow)]
    pub item: Option<&'a RawValue>,
    #[serde(borrow)]
    pub items: Option<Vec<&'a RawValue>>,
    #[serde(borrow, deserialize_with = "even_if_null")]
    pub state: Option<&'a RawValue>,
    #[serde(borrow)]
    pub results: Option<Vec<Message<'a>>>,
    pub filter: bool,
    pub error: Option<String>,
    pub failure: Option<String>,
    pub message: Option<String>,
    /// In seconds.
    retry_after: Option<f64>,
}

fn even_if_null<'a, D: Deserializer<'a>>(value: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

/// What a processor or a writer says of one item.
pub(super) enum Verdict<'a> {
    /// It is good, and may have become this.
    Taken(Option<&'a RawValue>),
    Filtered,
    Bad(Fault),
}

impl<'a> Message<'a> {
    /// Reads a line. One that reports a `failure` is that fault.
    pub(super) fn read(line: &'a [u8], end: Line, process: &Process) -> Result<Self> {
        if end == Line::Cut {
            return Err(protocol_error(process, &format!("a line of more than {} MiB", line.len() >> 20), line));
        }
        let message = serde_json::from_slice::<Self>(line).ok().filter(|_| line.trim_ascii_start().starts_with(b"{"));
        let message = message.ok_or_else(|| match serde_json::from_slice::<&RawValue>(line) {
            Ok(_) => protocol_error(process, "JSON that the protocol does not have", line),
            Err(_) => protocol_error(process, "a line that is not JSON", line),
        })?;
        match &message.failure {
            Some(class) => Err(message.reported(class, process.failure("reported a failure"), process)?),
            None => Ok(message),
        }
    }

    /// The longest `retryAfter` of a line and of its results. A line that cannot be read has none, and fails later.
    pub(super) fn pause(line: &[u8], process: &Process) -> Result<Duration> {
        // Most lines have none, and are then parsed only once, while the program works on the next request.
        let message = memmem::find(line, b"\"retryAfter\"").and_then(|_| serde_json::from_slice::<Message>(line).ok());
        let message = message.unwrap_or_default();
        let all = message.results.iter().flatten().chain([&message]).filter_map(|message| message.retry_after);
        // A time that is worked out from a date may have passed already.
        let pause = Duration::try_from_secs_f64(all.fold(0.0, f64::max)).ok().filter(|&pause| pause <= LONGEST_PAUSE);
        pause.ok_or_else(|| protocol_error(process, "a `retryAfter` of more than a day, in seconds", line))
    }

    /// The fault of the one record that this is an `error` about.
    pub(super) fn bad_record(&self, process: &Process) -> Result<Option<Fault>> {
        let fault = || Fault::record(ErrorClass::DATA, "the program rejected it");
        self.error.as_ref().map(|class| self.reported(class, fault(), process)).transpose()
    }

    /// The program's own words may quote the record, so they are the detail.
    fn reported(&self, class: &str, fault: Fault, process: &Process) -> Result<Fault> {
        let class = ErrorClass::try_from(class.to_owned())
            .map_err(|cause| protocol_error(process, "an error class that does not exist", cause.as_bytes()))?;
        Ok(self.message.iter().fold(fault.with_class(class), Fault::with_detail))
    }

    pub(super) fn verdict(&self, process: &Process) -> Result<Verdict<'a>> {
        let is_result =
            self.items.is_none() && self.state.is_none() && self.results.is_none() && self.failure.is_none();
        match (self.item, self.filter, self.bad_record(process)?) {
            (item, false, None) if is_result => Ok(Verdict::Taken(item)),
            (None, true, None) if is_result => Ok(Verdict::Filtered),
            (None, false, Some(fault)) if is_result => Ok(Verdict::Bad(fault)),
            _ => Err(protocol_error(process, "a result that is not one of `item`, `filter` and `error`", b"")),
        }
    }
}

pub(super) fn protocol_error(process: &Process, what: &str, line: &[u8]) -> Fault {
    let fault = process.failure(format!("printed {what}"));
    let fault = match &line[..line.len().min(1_000)] {
        [] => fault,
        start => fault.with_detail(String::from_utf8_lossy(start).trim_end()),
    };
    fault.with_remedy(
        "Keep its standard output for the protocol, and log to standard error. `tranche history` has the details",
    )
}

/// How long a program may be silent when it owes a line.
#[derive(Clone, Copy)]
pub(super) struct Timeout(pub Duration);

impl Timeout {
    pub(super) fn of(spec: &Exec) -> Self {
        Self(spec.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0))
    }

    pub(super) fn spent(self, process: &Process, what: &str) -> Fault {
        let timeout = String::from(tranche_crds::Duration(self.0));
        (process.failure(format!("did not {what} within its timeout of {timeout}")))
            .with_class(ErrorClass::TIMEOUT)
            .with_remedy("See that it flushes its output after each line, or raise `timeout`, and restart")
    }
}
