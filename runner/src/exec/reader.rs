//! A program as a reader.

use std::{collections::VecDeque, sync::Arc};

use tokio::runtime::Handle;
use tranche_crds::Exec;
use tranche_model::Result;

use super::{
    process::{Line, Process, Program},
    protocol::{MAX_LINE_BYTES, Message, Timeout, protocol_error},
};
use crate::{
    background,
    contract::{Event, Events, ItemReader, Replay, StepContext},
    throttle::Throttle,
};

struct Printer {
    program: Program,
    /// `None` once it has ended.
    process: Option<Process>,
    timeout: Timeout,
    throttle: Arc<Throttle>,
    runtime: Handle,
    line: Vec<u8>,
    events: VecDeque<Event>,
}

pub(crate) fn reader(spec: &Exec, context: &StepContext) -> Result<Box<dyn ItemReader>> {
    let (program, timeout, runtime) =
        (Program::new(&spec.command, context)?, Timeout::of(spec), context.runtime.clone());
    let (name, throttle, (line, events)) = (program.name.clone(), context.throttle("reader", spec), Default::default());
    let printer = Printer { program, process: None, timeout, throttle, runtime, line, events };
    Ok(Box::new(Replay::new(name, printer)))
}

impl Printer {
    /// Whether the next line can be taken without waiting.
    fn is_ready(&self, process: &Process) -> bool {
        process.unread().contains(&b'\n') && !self.throttle.is_closed()
    }

    async fn read_line(&mut self) -> Result<()> {
        let Some(process) = &mut self.process else { return Ok(()) };
        self.line.clear();
        let read = tokio::time::timeout(self.timeout.0, process.read_line(&mut self.line, MAX_LINE_BYTES)).await;
        let end = read.map_err(|_| self.timeout.spent(process, "print a line"))??;
        if end == Line::Last {
            process.succeed().await?;
            if self.line.is_empty() {
                self.process = None;
                return Ok(());
            }
        }
        self.throttle.close_for(Message::pause(&self.line, process)?);
        let message = Message::read(&self.line, end, process)?;
        let mut items = message.item.iter().chain(message.items.iter().flatten());
        match message.bad_record(process)? {
            _ if message.results.is_some() || message.filter => {
                return Err(protocol_error(process, "a line that only a processor or a writer may", &self.line));
            }
            Some(fault) if message.items.is_none() => {
                self.events.push_back(Event::Bad(fault, items.next().map_or(String::new(), |item| item.get().into())));
            }
            None if message.item.is_some() || message.items.is_some() || message.state.is_some() => {
                if items.clone().any(|item| !item.get().starts_with('{')) {
                    return Err(protocol_error(process, "an item that is not an object", &self.line));
                }
                self.events.extend(items.map(|item| Event::Item(item.get().into())));
            }
            _ => {
                return Err(protocol_error(
                    process,
                    "a line that is not one of `item`, `items`, `state` and `error`",
                    &self.line,
                ));
            }
        }
        let records = self.events.len();
        self.events.extend(message.state.map(|state| Event::State(state.get().into())));
        self.throttle.admit(records).await
    }
}

impl Events for Printer {
    fn start(&mut self, state: Option<&str>) -> Result<()> {
        let request = format!("{{\"state\":{}}}\n", state.unwrap_or("null"));
        background::block_on(&self.runtime, async {
            self.throttle.admit(0).await?;
            let process = self.process.insert(self.program.start()?);
            let sent = tokio::time::timeout(self.timeout.0, process.send_and_close(request.as_bytes())).await;
            sent.map_err(|_| self.timeout.spent(process, "read its state"))
        })
    }

    fn next(&mut self, may_wait: bool) -> Result<Option<Event>> {
        while self.events.is_empty() && self.process.as_ref().is_some_and(|process| may_wait || self.is_ready(process))
        {
            background::block_on(&self.runtime.clone(), self.read_line())?;
        }
        Ok(self.events.pop_front())
    }
}
