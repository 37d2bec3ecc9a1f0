//! A program as a processor.

use async_trait::async_trait;
use tranche_crds::Exec;
use tranche_model::Result;

use super::{
    conversation::Conversation,
    protocol::{Verdict, protocol_error},
};
use crate::{
    background,
    contract::{Batch, ItemProcessor, Mapper, SkipPhase, State, StepContext, Transaction},
};

/// A usual request of so many items fits a pipe, so the program has all of it while the runner does other work.
const REQUEST_ITEMS: usize = 250;

struct ExecProcessor {
    conversation: Conversation,
    mapper: Mapper,
    context: StepContext,
}

pub(crate) fn processor(spec: &Exec, place: &str, context: &StepContext) -> Result<Box<dyn ItemProcessor>> {
    let conversation = Conversation::new(spec, place, context)?;
    Ok(Box::new(ExecProcessor { conversation, mapper: Mapper::default(), context: context.clone() }))
}

impl ExecProcessor {
    /// While the program works on one request, the last answer is applied and the next request is made.
    async fn ask(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        let mut open = None;
        for next in selected.chunks(self.conversation.request_items(REQUEST_ITEMS)).map(Some).chain([None]) {
            let next = next.filter(|next| open.is_none() || !batch.defers(next[0]));
            for &index in next.unwrap_or_default() {
                self.conversation.add(
                    |out| Mapper::write(batch.item(index), &batch.heap, out),
                    |out| self.context.write_record_key(batch.ordinal(index), batch.origin(index).raw, out),
                );
            }
            if open.is_some() {
                self.conversation.receive().await?;
            }
            if next.is_some() {
                self.conversation.send().await?;
            }
            if let Some(answered) = std::mem::replace(&mut open, next) {
                self.apply(batch, answered)?;
            }
            if next.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn apply(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        let (verdicts, process) = self.conversation.verdicts()?;
        for (&index, verdict) in selected.iter().zip(verdicts) {
            let state = match verdict {
                Verdict::Taken(Some(item)) if item.get().starts_with('{') => {
                    let before = batch.item(index);
                    match self.mapper.read(item.get(), Some(before), &mut batch.heap) {
                        Ok(item) => {
                            batch.record_mut(index).item = Some(item);
                            continue;
                        }
                        Err(fault) => State::Failed(SkipPhase::Process, fault.at("the program's item")),
                    }
                }
                Verdict::Taken(_) => {
                    return Err(protocol_error(process, "a result whose `item` is not an object", b""));
                }
                Verdict::Filtered => State::Filtered,
                Verdict::Bad(fault) => State::Failed(SkipPhase::Process, fault),
            };
            batch.record_mut(index).state = state;
        }
        Ok(())
    }
}

#[async_trait]
impl ItemProcessor for ExecProcessor {
    fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        background::block_on(&self.context.runtime.clone(), self.ask(batch, selected))
    }

    async fn process_again(&mut self, batch: &mut Batch, selected: &[usize], _: &mut dyn Transaction) -> Result<()> {
        self.ask(batch, selected).await
    }

    fn finish(&mut self) -> Result<()> {
        background::block_on(&self.context.runtime, self.conversation.finish())
    }
}
