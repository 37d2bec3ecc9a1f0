//! Writers.

use std::{collections::BTreeMap, ops::Range};

use async_trait::async_trait;
use tranche_model::{Bindings, ErrorClass, Fault, FieldType, Heap, Result, Row, Schema};

use crate::postgres::Session;

/// Stores a step's items. Its [`Encoder`] turns them into bytes ahead of the commit, and it writes those bytes.
///
/// The session is that of the step's checkpoint, with a transaction open.
///
/// ```
/// use tranche::{contract::*, database::{Session, classify}, model::Result};
///
/// /// Queues each item as JSON, exactly once.
/// struct Outbox;
///
/// #[tranche::async_trait]
/// impl ItemWriter for Outbox {
///     async fn open(&mut self, _: &mut Session, _: Option<serde_json::Value>) -> Result<Box<dyn Encoder>> {
///         Ok(Box::new(JsonEncoder::default()))
///     }
///
///     fn is_transactional(&self) -> bool {
///         true
///     }
///
///     async fn write(&mut self, session: &mut Session, rows: &Encoded) -> Result<Written> {
///         let items: Vec<_> = (0..rows.len()).map(|row| rows.bytes(row..row + 1)).collect();
///         let insert = sqlx::query("insert into outbox select convert_from(unnest($1), 'UTF8')::jsonb");
///         insert.bind(items).persistent(false).execute(session.connection()).await.map_err(classify)?;
///         Ok(Written::default())
///     }
/// }
/// ```
#[async_trait]
pub trait ItemWriter: Send {
    /// Gets ready to write, and returns its encoder. `state` is what [`Self::checkpoint`] gave for the last committed
    /// chunk; anything written after that must be discarded. It is called once, first.
    async fn open(&mut self, session: &mut Session, state: Option<serde_json::Value>) -> Result<Box<dyn Encoder>>;

    /// The types in which it would like the fields of these names, once it is open.
    fn field_types(&self) -> Vec<(String, FieldType)> {
        Vec::new()
    }

    /// Whether rolling the session back undoes its writes. If so, it may be given the same rows many times, in parts,
    /// to find a bad record. If not, it is given each chunk's good rows once, after the others have taken them.
    fn is_transactional(&self) -> bool;

    /// Whether a writer that is not transactional may list rows as [rejected](Written::rejected). Its rows then have
    /// [keys](Encoded::key), and a record that it rejects is kept out of the step's tables and files.
    fn may_reject(&self) -> bool {
        false
    }

    /// The oids of the tables that a transactional writer reads or changes, once it is open. Writers that share a table
    /// take turns record by record, and the others each get a chunk at once, which is much faster. `None` means any.
    async fn tables(&mut self, _session: &mut Session) -> Result<Option<Vec<u32>>> {
        Ok(None)
    }

    /// Checks, as each transaction begins, that the target is as the committed chunks left it.
    async fn verify(&mut self, _session: &mut Session) -> Result<()> {
        Ok(())
    }

    /// Writes at least one row. If one of them is at fault, it returns a [`Fault::record`](tranche_model::Fault),
    /// with the row's index as the suspect if it knows that.
    async fn write(&mut self, session: &mut Session, rows: &Encoded) -> Result<Written>;

    /// A transactional writer's short cut past the scan, for rows of which many are likely to have errors of these
    /// classes. It takes the good rows and [rejects](Written::rejected) the others, with the result of writing one at a
    /// time. After `None`, or any fault of a record, what it did is undone and the rows are scanned.
    async fn sift(&mut self, _: &mut Session, _rows: &Encoded, _classes: &[ErrorClass]) -> Result<Option<Written>> {
        Ok(None)
    }

    /// A writer that states the totals of its own output, as a file's footer does, returns how many rows that output
    /// has so far. It is asked once it is open.
    fn totalled_rows(&self) -> Option<u64> {
        None
    }

    /// Hears the step's totals, as plain decimals, before the last checkpoint. If it has
    /// [totalled rows](Self::totalled_rows), they are the totals of only those items that it has a row of.
    fn show_totals(&mut self, _totals: &BTreeMap<String, String>) {}

    /// Lets a transactional writer see what all writers have made of a chunk, before [`Self::checkpoint`].
    async fn before_commit(&mut self, _session: &mut Session, _has_written: bool) -> Result<()> {
        Ok(())
    }

    /// Makes what it has written durable, just before the commit, and returns the state to open with after it.
    /// `has_written` says whether this chunk left it any rows; `is_last` that the input has ended.
    async fn checkpoint(&mut self, _has_written: bool, _is_last: bool) -> Result<serde_json::Value> {
        Ok(serde_json::Value::Null)
    }

    /// Publishes the output after the last commit. After a crash it is called again, on a writer that was opened
    /// with the last state.
    async fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The half of a writer that runs on the reader's thread.
pub trait Encoder: Send {
    /// Appends one row to `out`, and returns a number of its own choice that [`Encoded::runs`] groups rows by, such as
    /// which statement they need. `row` is the item, or under `forEach` the element if that is a row.
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32>;

    /// Whether it needs the names of the fields and has had no item to take them from, as for the header of an empty
    /// file. It is asked once the input has ended.
    fn needs_schema(&self) -> bool {
        false
    }

    /// Hears what fields an item would have had, if it [needs to](Self::needs_schema) and that is known.
    fn show_schema(&mut self, _schema: &Schema) {}
}

/// What became of the rows that a writer was given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// The indexes of the rows that it dropped on purpose, in order. A record with no other row counts as filtered.
    pub ignored: Vec<usize>,
    /// The rows that a writer which [may reject](ItemWriter::may_reject) has found bad, each with its
    /// [`Fault::record`]. It has taken the others. A retry gives it only these again.
    pub rejected: Vec<(usize, Fault)>,
}

/// Rows that an [`Encoder`] has made, in the order of the input.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    bytes: Vec<u8>,
    rows: Vec<EncodedRow>,
    keys: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
struct EncodedRow {
    record: u32,
    end: u32,
    layout: u32,
}

impl Encoded {
    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The bytes of these consecutive rows.
    #[inline]
    pub fn bytes(&self, rows: Range<usize>) -> &[u8] {
        &self.bytes[self.start_of(rows.start)..self.start_of(rows.end)]
    }

    /// A row's idempotency key, for a writer that [may reject](ItemWriter::may_reject). It is the same whenever the row
    /// is written again, and no other row of any job has it.
    pub fn key(&self, row: usize) -> &str {
        &self.keys[row]
    }

    /// Each stretch of rows for which the encoder returned the same number, with that number.
    pub fn runs(&self) -> impl Iterator<Item = (u32, Range<usize>)> + Send {
        let mut end = 0;
        self.rows.chunk_by(|a, b| a.layout == b.layout).map(move |run| {
            end += run.len();
            (run[0].layout, end - run.len()..end)
        })
    }

    #[inline]
    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.rows[before].end as usize)
    }

    /// The index in its chunk of the record that a row was made from.
    #[inline]
    pub(crate) fn record_of(&self, row: usize) -> usize {
        self.rows[row].record as usize
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len() + self.rows.len() * size_of::<EncodedRow>()
    }

    #[inline]
    pub(crate) fn push(&mut self, record: usize, encode: impl FnOnce(&mut Vec<u8>) -> Result<u32>) -> Result<()> {
        let layout = encode(&mut self.bytes)?;
        self.rows.push(EncodedRow { record: record as u32, end: self.bytes.len() as u32, layout });
        Ok(())
    }

    /// Appends one row of `from`, with its key.
    pub(crate) fn push_with_key(&mut self, from: &Self, row: usize, key: String) {
        self.bytes.extend_from_slice(from.bytes(row..row + 1));
        self.rows.push(EncodedRow { end: self.bytes.len() as u32, ..from.rows[row] });
        self.keys.push(key);
    }

    pub(crate) fn has_row_of(&self, record: usize) -> bool {
        !self.rows_of(record..record + 1).is_empty()
    }

    /// How many rows of the same record come before this one.
    pub(crate) fn place_in_record(&self, row: usize) -> usize {
        row - self.rows_of(0..self.record_of(row)).end
    }

    /// Drops the rows of this record and all later ones, and any half-made row.
    pub(crate) fn truncate_at(&mut self, record: usize) {
        self.rows.truncate(self.rows_of(0..record).end);
        self.bytes.truncate(self.start_of(self.rows.len()));
    }

    /// Appends the rows that `from` has for those of these records that `keep` accepts.
    pub(crate) fn extend(&mut self, from: &Self, records: Range<usize>, keep: impl Fn(usize) -> bool) {
        for row in from.rows_of(records).filter(|&row| keep(from.record_of(row))) {
            self.bytes.extend_from_slice(from.bytes(row..row + 1));
            self.rows.push(EncodedRow { end: self.bytes.len() as u32, ..from.rows[row] });
        }
    }

    fn rows_of(&self, records: Range<usize>) -> Range<usize> {
        let first = |record| self.rows.partition_point(|row| (row.record as usize) < record);
        first(records.start)..first(records.end)
    }
}
