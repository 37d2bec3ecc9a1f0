//! A program as a writer.

use async_trait::async_trait;
use tranche_crds::Exec;
use tranche_model::Result;

use super::{conversation::Conversation, protocol::Verdict};
use crate::contract::{AnyWriter, Encoded, ExternalWriter, StepContext, Written};

/// A request ends at the first of these, so that a program need not hold a whole chunk.
const REQUEST_ITEMS: usize = 1_000;
const REQUEST_BYTES: usize = 1 << 20;

struct ExecWriter(Conversation);

pub(crate) fn writer(spec: &Exec, place: &str, context: &StepContext) -> Result<AnyWriter> {
    Ok(AnyWriter::External(Box::new(ExecWriter(Conversation::new(spec, place, context)?))))
}

#[async_trait]
impl ExternalWriter for ExecWriter {
    async fn send(&mut self, rows: &Encoded) -> Result<Written> {
        let (mut written, mut first, most) = (Written::default(), 0, self.0.request_items(REQUEST_ITEMS));
        for row in 0..rows.len() {
            let item = String::from_utf8_lossy(rows.bytes(row..row + 1));
            self.0.add(|out| out.push_str(&item), |out| out.push_str(rows.key(row)));
            let end = row + 1;
            if end < rows.len() && end - first < most && rows.bytes(first..end).len() < REQUEST_BYTES {
                continue;
            }
            self.0.send().await?;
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

    async fn finish(&mut self) -> Result<()> {
        self.0.finish().await
    }
}
