//! A program as a writer.

use async_trait::async_trait;
use tranche_crds::Exec;
use tranche_model::Result;

use super::{conversation::Conversation, protocol::Verdict};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, JsonEncoder, StepContext, Written},
    postgres::Session,
};

/// A request ends at the first of these, so that a program need not hold a whole chunk.
const REQUEST_ITEMS: usize = 1_000;
const REQUEST_BYTES: usize = 1 << 20;

struct ExecWriter(Conversation);

pub(crate) fn writer(spec: &Exec, context: &StepContext) -> Result<Box<dyn ItemWriter>> {
    Ok(Box::new(ExecWriter(Conversation::new(spec, context)?)))
}

#[async_trait]
impl ItemWriter for ExecWriter {
    async fn open(&mut self, _: &mut Session, _: Option<serde_json::Value>) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(JsonEncoder::default()))
    }

    fn is_transactional(&self) -> bool {
        false
    }

    fn may_reject(&self) -> bool {
        true
    }

    async fn write(&mut self, _: &mut Session, rows: &Encoded) -> Result<Written> {
        let (mut written, mut first) = (Written::default(), 0);
        for row in 0..rows.len() {
            let item = String::from_utf8_lossy(rows.bytes(row..row + 1));
            self.0.add(|out| out.push_str(&item), |out| out.push_str(rows.key(row)));
            let end = row + 1;
            if end < rows.len() && end - first < REQUEST_ITEMS && rows.bytes(first..end).len() < REQUEST_BYTES {
                continue;
            }
            self.0.send()?;
            self.0.receive().await?;
            for (row, verdict) in (first..).zip(self.0.verdicts()?.0) {
                match verdict {
                    Verdict::Taken(_) => {}
                    Verdict::Filtered => written.ignored.push(row),
                    Verdict::Bad(fault) => written.rejected.push((row, fault)),
                }
            }
            first = end;
        }
        Ok(written)
    }

    async fn checkpoint(&mut self, _has_written: bool, is_last: bool) -> Result<serde_json::Value> {
        if is_last {
            self.0.finish().await?;
        }
        Ok(serde_json::Value::Null)
    }
}
