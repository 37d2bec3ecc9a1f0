//! A reader over a source that can start again only from a state that it has given out, or from its beginning.

use std::sync::Arc;

use flate2::Crc;
use serde::{Deserialize, Serialize};
use tranche_model::{Fault, Reason, Result};

use super::{Batch, ItemReader, Mapper, Origin, ReaderCheckpoint, Resume, Source};

/// The largest state, which is stored with every chunk.
const MAX_STATE_BYTES: usize = 64 << 10;

/// What a source gives, with its JSON.
pub(crate) enum Event {
    Item(String),
    Bad(Fault, String),
    /// Starting from this gives the records after it.
    State(String),
}

pub(crate) trait Events: Send {
    fn start(&mut self, state: Option<&str>) -> Result<()>;

    /// `None` at the end, or without `may_wait` if nothing is ready.
    fn next(&mut self, may_wait: bool) -> Result<Option<Event>>;
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// As text, so that its numbers keep every digit.
    state: Option<String>,
    /// How many records were read after the state, and their checksum.
    since: u64,
    checksum: u32,
}

pub(crate) struct Replay<E> {
    events: E,
    source: Arc<Source>,
    mapper: Mapper,
    position: Position,
    checksum: Crc,
    read: u64,
    /// What came when looking for a state at the end of a chunk.
    ahead: Option<Result<Event>>,
}

impl<E: Events> Replay<E> {
    pub(crate) fn new(name: String, events: E) -> Self {
        let (source, position) = (Arc::new(Source { name, ..Source::default() }), Position::default());
        Self { events, source, mapper: Mapper::default(), position, checksum: Crc::new(), read: 0, ahead: None }
    }

    fn note_state(&mut self, state: String) -> Result<()> {
        if state.len() > MAX_STATE_BYTES {
            let message = format!("{} gave a state of more than {} KiB", self.source.name, MAX_STATE_BYTES >> 10);
            return Err(Fault::new(Reason::LimitExceeded, message));
        }
        self.position = Position { state: Some(state), ..Position::default() };
        self.checksum.reset();
        Ok(())
    }

    /// The next record's JSON, with its fault if it is bad.
    fn record(&mut self, may_wait: bool) -> Result<Option<(String, Option<Fault>)>> {
        loop {
            let event = self.ahead.take().transpose()?;
            let (text, fault) = match if event.is_some() { event } else { self.events.next(may_wait)? } {
                None => return Ok(None),
                Some(Event::Item(text)) => (text, None),
                Some(Event::Bad(fault, text)) => (text, Some(fault)),
                Some(Event::State(state)) => {
                    self.note_state(state)?;
                    continue;
                }
            };
            self.position.since += 1;
            self.checksum.update(text.as_bytes());
            return Ok(Some((text, fault)));
        }
    }
}

impl<E: Events> ItemReader for Replay<E> {
    fn open(&mut self, resume: Resume) -> Result<()> {
        let name = self.source.name.clone();
        let committed = resume.position.map(Position::deserialize).transpose();
        let committed = committed.map_err(|_| Fault::new(Reason::SpecChanged, "the position is another reader's"))?;
        let Position { state, since, checksum } = committed.unwrap_or_default();
        self.events.start(state.as_deref())?;
        (self.position.state, self.read) = (state, resume.read);
        let (mut replayed, mut count) = (Crc::new(), 0);
        while count < since
            && let Some((text, _)) = self.record(true)?
        {
            replayed.update(text.as_bytes());
            count += 1;
        }
        if (count, replayed.sum()) == (since, checksum) {
            return Ok(());
        }
        let message = format!("{name} did not give the same {since} records as before, counted from its last state");
        Err(Fault::new(Reason::InputChanged, message))
    }

    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        while !batch.is_full()
            && let Some((mut text, fault)) = self.record(batch.records().is_empty())?
        {
            let item = fault.map_or_else(|| self.mapper.read(&text, None, &mut batch.heap).map(Some), Err);
            text.push('\n');
            self.read += 1;
            batch.push(Origin { source: &self.source, line: self.read, raw: text.as_bytes() }, item);
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        if self.ahead.is_none() {
            match self.events.next(false).transpose() {
                Some(Ok(Event::State(state))) => self.note_state(state)?,
                other => self.ahead = other,
            }
        }
        self.position.checksum = self.checksum.sum();
        Ok(ReaderCheckpoint { position: serde_json::json!(self.position), ..ReaderCheckpoint::default() })
    }
}
