//! Asks a program about items, for a processor or a writer. One request is open at a time.

use std::sync::Arc;

use tranche_crds::Exec;
use tranche_model::Result;

use super::{
    process::{Line, Process, Program},
    protocol::{MAX_LINE_BYTES, Message, Timeout, Verdict, protocol_error},
};
use crate::{contract::StepContext, throttle::Throttle};

const STARTED: &str = "a request has been sent";

/// It starts the program when there is first something to ask.
pub(super) struct Conversation {
    program: Program,
    process: Option<Process>,
    timeout: Timeout,
    throttle: Arc<Throttle>,
    next: Request,
    open: Request,
    answer: Vec<u8>,
    /// How the answer ended, how many items it is about, and whether it was the only line for them.
    answered: (Line, usize, bool),
}

#[derive(Default)]
struct Request {
    text: String,
    keys: String,
    count: usize,
    /// How many of its bytes the program has been given.
    sent: usize,
}

impl Conversation {
    /// `place` is where the program stands in its step.
    pub(super) fn new(spec: &Exec, place: &str, context: &StepContext) -> Result<Self> {
        let (program, timeout) = (Program::new(&spec.command, context)?, Timeout::of(spec));
        let (throttle, (next, open, answer)) = (context.throttle(place, spec), Default::default());
        Ok(Self { program, timeout, throttle, process: None, next, open, answer, answered: (Line::Whole, 0, true) })
    }

    /// The most items in a request: so many, or fewer under a `rate`.
    pub(super) fn request_items(&self, most: usize) -> usize {
        most.min(self.throttle.request_items())
    }

    /// Adds an item to the next request: `item` appends its JSON, and `key` its key, which needs no escapes.
    pub(super) fn add(&mut self, item: impl FnOnce(&mut String), key: impl FnOnce(&mut String)) {
        let Request { text, keys, count, .. } = &mut self.next;
        text.push_str(if *count == 0 { r#"{"items":["# } else { "," });
        item(text);
        keys.push_str(if *count == 0 { r#"],"keys":[""# } else { r#"",""# });
        key(keys);
        *count += 1;
    }

    /// Opens the next request in its turn, and lets the program start on it. The last answer stays to be read.
    pub(super) async fn send(&mut self) -> Result<()> {
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(self.program.start()?),
        };
        self.throttle.admit(self.next.count).await?;
        std::mem::swap(&mut self.open, &mut self.next);
        self.next.text.clear();
        self.next.keys.clear();
        self.next.count = 0;
        self.open.text.extend([&self.open.keys, "\"]}\n"]);
        self.open.sent = process.offer(self.open.text.as_bytes());
        Ok(())
    }

    /// Waits for the answer to the open request.
    pub(super) async fn receive(&mut self) -> Result<()> {
        let (process, Request { text, count, sent, .. }) = (self.process.as_mut().expect(STARTED), &self.open);
        self.answer.clear();
        let exchange = process.exchange(&text.as_bytes()[*sent..], &mut self.answer, MAX_LINE_BYTES + 4 * text.len());
        let exchanged = tokio::time::timeout(self.timeout.0, exchange).await;
        let (end, is_sent) = exchanged.map_err(|_| self.timeout.spent(process, "answer"))??;
        if end == Line::Last {
            process.succeed().await?;
            return Err(process.failure("ended without an answer"));
        }
        self.throttle.close_for(Message::pause(&self.answer, process)?);
        self.answered = (end, *count, is_sent && process.unread().is_empty());
        Ok(())
    }

    /// A verdict on each item of the request that was last answered.
    pub(super) fn verdicts(&self) -> Result<(Vec<Verdict<'_>>, &Process)> {
        let (process, (end, count, is_alone)) = (self.process.as_ref().expect(STARTED), self.answered);
        let results = match Message::read(&self.answer, end, process)?.results {
            None => Err("a line without `results`".to_owned()),
            Some(results) if results.len() != count => Err(format!("{} results for {count} items", results.len())),
            // Its answers would from now on be taken for those to other items.
            Some(_) if !is_alone => Err("more than one line for a request".to_owned()),
            Some(results) => Ok(results),
        };
        let results = results.map_err(|what| protocol_error(process, &what, &self.answer))?;
        Ok((results.iter().map(|result| result.verdict(process)).collect::<Result<_>>()?, process))
    }

    /// Ends the program's input, and waits for it to succeed.
    pub(super) async fn finish(&mut self) -> Result<()> {
        let Some(mut process) = self.process.take() else { return Ok(()) };
        process.close_input();
        self.answer.clear();
        let read = tokio::time::timeout(self.timeout.0, process.read_line(&mut self.answer, MAX_LINE_BYTES)).await;
        let end = read.map_err(|_| self.timeout.spent(&process, "end after its input had"))??;
        if !self.answer.is_empty() {
            Message::read(&self.answer, end, &process)?;
            return Err(protocol_error(&process, "more than one line for a request", &self.answer));
        }
        process.succeed().await
    }
}
