//! One binary file whose path has no key. Its spool needs nothing but the records, each after its length.

use std::{
    io::{BufRead, BufReader, Read, Seek},
    sync::Arc,
};

use tranche_model::{Result, pack_bytes};

use super::{
    Plan,
    output::{Output, Spooled, unreadable},
};
use crate::{
    background,
    contract::Encoded,
    formats::{BinaryWriter, PackedRecords},
    storage::disk::spool::Durable,
};

const BUFFER_BYTES: usize = 256 << 10;

pub(super) fn write(rows: &Encoded, pending: &mut Vec<u8>) {
    (0..rows.len()).for_each(|row| pack_bytes(rows.bytes(row..row + 1), pending));
}

pub(super) async fn publish(
    plan: Arc<Plan>,
    format: Arc<dyn BinaryWriter>,
    output: &mut Output,
    whole: Durable,
) -> Result<()> {
    let publishing = output.publish_with(whole.content, whole, move |mut spool, publication| {
        publication.deliver(&plan.path.label(), |out| {
            spool.rewind().map_err(unreadable)?;
            let mut records = Records { spool: BufReader::with_capacity(BUFFER_BYTES, &mut spool), record: Vec::new() };
            format.render(plan.column_names().unwrap_or_default(), &mut records, out)
        })
    });
    publishing.await
}

struct Records<'a> {
    spool: BufReader<&'a mut Spooled>,
    record: Vec<u8>,
}

impl PackedRecords for Records<'_> {
    fn next(&mut self) -> Result<Option<&[u8]>> {
        background::check_cancelled()?;
        if self.spool.fill_buf().map_err(unreadable)?.is_empty() {
            return Ok(None);
        }
        let mut length = [0; size_of::<u32>()];
        self.spool.read_exact(&mut length).map_err(unreadable)?;
        self.record.resize(u32::from_le_bytes(length) as usize, 0);
        self.spool.read_exact(&mut self.record).map_err(unreadable)?;
        Ok(Some(&self.record))
    }
}
