//! The `postgres` reader. One statement streams the rows in the order of their key, and a restart asks for those
//! after the last key that was committed, up to the highest at the start. The step may have added higher ones itself.

mod fetch;
mod selection;
mod upgrade;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tranche_crds::PostgresReader;
use tranche_model::{Fault, Heap, Reason, Result, Schema, Value, write_text};

use self::{
    fetch::{Block, Fetcher},
    selection::{Key, KeyRange, Selection},
};
use crate::{
    background,
    contract::{Batch, Framing, ItemReader, Origin, ReaderCheckpoint, RecordPrinter, Resume, Source, StepContext},
    engine::Checkpoint,
    postgres::Query,
};

/// Up to `count` ranges of the key with about as many rows in each. Together they hold every row that is there now.
pub(crate) fn split(spec: &PostgresReader, context: &StepContext, count: usize) -> Result<Vec<Json>> {
    background::block_on(&context.runtime, async {
        let (selection, mut session) = Selection::open(spec, context).await?;
        let shares = selection.split(&mut session, count).await?;
        session.rollback().await?;
        Ok(shares.iter().map(to_json).collect())
    })
}

/// Gives an upper end to a partition's share that has none, as version 0.1.0 stored the last one. Returns `None` if
/// there is nothing to change.
pub(crate) fn close_share(
    spec: &PostgresReader,
    context: &StepContext,
    partition: &Checkpoint,
) -> Result<Option<Json>> {
    let KeyRange { after, through: None } = from_json(partition.share.as_ref())? else { return Ok(None) };
    let through = match from_json(partition.reader.as_ref())? {
        Position { highest: Some(_), .. } => return Ok(None),
        Position { key, .. } if partition.done => key,
        _ => background::block_on(&context.runtime, async {
            let (selection, mut session) = Selection::open(spec, context).await?;
            upgrade::highest(&selection, &mut session, spec, context).await
        })?,
    };
    Ok(Some(to_json(&KeyRange { through: through.or_else(|| after.clone()), after })))
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    rows: u64,
    /// The key of the last row.
    key: Option<Key>,
    /// The highest key when the step started, unless the reader has a share with an end of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    highest: Option<Key>,
}

pub(crate) struct QueryReader {
    spec: PostgresReader,
    context: StepContext,
    share: KeyRange,
    position: Position,
    open: Option<Open>,
}

struct Open {
    selection: Arc<Selection>,
    source: Arc<Source>,
    fetcher: Fetcher,
    block: Block,
    next: usize,
}

impl QueryReader {
    /// `share` is one of those that [`split`] gave.
    pub(crate) fn new(spec: &PostgresReader, share: Option<&Json>, context: &StepContext) -> Result<Self> {
        let share = from_json(share)?;
        Ok(Self { spec: spec.clone(), context: context.clone(), share, position: Position::default(), open: None })
    }
}

impl ItemReader for QueryReader {
    fn open(&mut self, resume: Resume) -> Result<()> {
        self.position = from_json(resume.position.as_ref())?;
        let (selection, mut session) =
            background::block_on(&self.context.runtime, Selection::open(&self.spec, &self.context))?;
        let mut files = self.context.spec().writers.iter().filter_map(|writer| writer.file.as_ref());
        let columns = match files.any(|file| file.parquet.is_some()) {
            true => background::block_on(&self.context.runtime, selection.query.columns_with_precision(&mut session))?,
            false => selection.query.columns(),
        };
        self.context.query_columns.set(self.spec.connection.as_deref(), &self.spec.query, columns);
        let selection = Arc::new(selection);
        let after = self.position.key.clone().or_else(|| self.share.after.clone());
        let range = KeyRange { after, through: self.share.through.clone().or_else(|| self.position.highest.clone()) };
        if range.through.is_none() {
            // The rows come from the same snapshot, so only a restart has to compare them with it.
            self.position.highest = background::block_on(&self.context.runtime, async {
                match self.position.key {
                    None => selection.highest(&mut session).await,
                    Some(_) => upgrade::highest(&selection, &mut session, &self.spec, &self.context).await,
                }
            })?;
        }
        let fetcher = Fetcher::start(&self.context.runtime, session, Arc::clone(&selection), range, self.position.rows);

        let (mut heap, mut header) = (Heap::default(), String::new());
        let names: Vec<_> = selection.query.schema.fields().iter().map(|name| heap.new_text(name)).collect();
        write_line(&names, &heap, &mut header);
        let framing = Framing { header, ..Framing::default() };
        let source =
            Arc::new(Source { printer: Some(Arc::new(selection.query.clone())), ..Source::new("query", framing) });
        self.open = Some(Open { selection, source, fetcher, block: Block::default(), next: 0 });
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        let open = self.open.as_mut().expect("a reader is opened first");
        if open.next == open.block.len() {
            let Some(block) = background::block_on(&self.context.runtime, open.fetcher.next())? else { return Ok(()) };
            (open.block, open.next) = (block, 0);
        }
        let query = &open.selection.query;
        while open.next < open.block.len() && !batch.is_full() {
            let (item, raw) = (batch.heap.new_row(&query.schema), open.block.tuple(open.next));
            let decoded = query.decode(raw, &mut batch.heap, item, 0..);
            (open.next, self.position.rows) = (open.next + 1, self.position.rows + 1);
            batch.push(Origin { source: &open.source, line: self.position.rows, raw }, decoded.map(|()| Some(item)));
        }
        self.position.key = Some(open.selection.key_of(open.block.tuple(open.next - 1)));
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        Ok(ReaderCheckpoint { position: to_json(&self.position), ..ReaderCheckpoint::default() })
    }

    fn schema(&mut self) -> Result<Option<Arc<Schema>>> {
        Ok(self.open.as_ref().map(|open| Arc::clone(&open.selection.query.schema)))
    }
}

/// A row's text is a line of CSV, in which a value that cannot be read is empty.
impl RecordPrinter for Query {
    fn print(&self, tuple: &[u8]) -> String {
        let (mut heap, mut line) = (Heap::default(), String::new());
        let row = heap.new_row(&self.schema);
        let _ = self.decode(tuple, &mut heap, row, 0..);
        write_line(heap.values(row), &heap, &mut line);
        line
    }
}

fn write_line(values: &[Value], heap: &Heap, out: &mut String) {
    for &value in values {
        match value {
            Value::Text(span) | Value::Json(span) => write_field(heap.text(span), out),
            Value::List(_) => {
                let mut json = String::new();
                write_text(value, heap, &mut json);
                write_field(&json, out);
            }
            _ => write_text(value, heap, out),
        }
        out.push(',');
    }
    out.pop();
    out.push('\n');
}

fn write_field(text: &str, out: &mut String) {
    if !text.is_empty() && !text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        return out.push_str(text);
    }
    crate::csv::write_quoted("", text, '"', out);
}

fn to_json(value: &impl Serialize) -> Json {
    serde_json::to_value(value).expect("positions serialize")
}

fn from_json<T: Default + for<'a> Deserialize<'a>>(json: Option<&Json>) -> Result<T> {
    let value = json.map(T::deserialize).transpose();
    Ok(value.map_err(|_| Fault::new(Reason::SpecChanged, "the checkpoint is not that of a query"))?.unwrap_or_default())
}
