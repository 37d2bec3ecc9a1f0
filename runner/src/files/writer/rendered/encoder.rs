//! Puts beside each record what its file, its groups and their headers and footers need. It runs where a bad value is
//! still one record's fault.

use tranche_model::{
    Bindings, Decimal, ErrorClass, Expr, Fault, Heap, Result, Row, Schema, TotalExpr, Value, pack_bytes, pack_with,
    unpack_array, unpack_bytes, write_json,
};

use super::{first::FirstPacker, tally};
use crate::{
    contract::Encoder,
    files::writer::{Plan, path::OutputPath},
    formats::{Frame, RowEncoder},
};

/// The keys of each file's open groups stay in memory.
const MAX_KEY_BYTES: usize = 1_000;

/// A row as the encoder makes it, before anything is known of the rows around it.
pub(super) struct Tagged<'a> {
    line: u64,
    source: &'a [u8],
    pub name: &'a str,
    /// That of its file, and then those of its groups.
    pub keys: &'a [u8],
    pub first: &'a [u8],
    pub terms: &'a [u8],
    pub record: &'a [u8],
}

impl<'a> Tagged<'a> {
    pub(super) fn of(mut row: &'a [u8]) -> Self {
        let mut unpack = || {
            let line = u64::from_le_bytes(unpack_array(&mut row)?);
            let mut part = || unpack_bytes(&mut row);
            let (source, name) = (part()?, str::from_utf8(part()?).ok()?);
            Some(Self { line, source, name, keys: part()?, first: part()?, terms: part()?, record: row })
        };
        unpack().expect("the encoder has made the row")
    }

    /// Where its record stood.
    pub(super) fn origin(&self) -> String {
        Bindings::place(self.source, self.line)
    }
}

struct Grouping {
    by: Expr,
    condition: Option<Expr>,
}

pub(super) struct TaggingEncoder {
    records: RowEncoder,
    path: OutputPath,
    groups: Vec<Grouping>,
    first: FirstPacker,
    totals: Vec<TotalExpr>,
    name: String,
    key: String,
}

impl TaggingEncoder {
    pub(super) fn new(plan: &Plan, records: RowEncoder, frame: &Frame) -> Result<Self> {
        let compile = |source: &str| Expr::compile(source, &plan.scope);
        let groups = plan.spec.groups.iter().map(|group| {
            Ok(Grouping { by: compile(&group.by)?, condition: group.condition.as_deref().map(compile).transpose()? })
        });
        Ok(Self {
            records,
            path: plan.path.clone(),
            groups: groups.collect::<Result<_>>()?,
            first: FirstPacker::new(frame, plan.scope.has_each()),
            totals: plan.totals()?,
            name: String::new(),
            key: String::new(),
        })
    }

    fn pack_group_keys(&mut self, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<()> {
        for Grouping { by, condition } in &mut self.groups {
            if let Some(condition) = condition
                && condition.test(heap, bindings)? != Some(true)
            {
                break;
            }
            self.key.clear();
            write_key(by.eval(heap, bindings)?, heap, &mut self.key);
            if self.key.len() > MAX_KEY_BYTES {
                let cause = format!("`{}`, the key of its group, is over {MAX_KEY_BYTES} bytes long", by.source());
                return Err(Fault::record(ErrorClass::DATA, cause));
            }
            pack_bytes(self.key.as_bytes(), out);
        }
        Ok(())
    }
}

impl Encoder for TaggingEncoder {
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        self.name.clear();
        self.key.clear();
        self.path.of_item(heap, bindings, &mut self.name, &mut self.key)?;
        out.extend(bindings.line.to_le_bytes());
        pack_with(out, |out| bindings.pack_source(out));
        pack_bytes(self.name.as_bytes(), out);
        pack_with(out, |out| {
            pack_bytes(self.key.as_bytes(), out);
            self.pack_group_keys(heap, bindings, out)
        })?;
        pack_with(out, |out| self.first.pack(row, bindings.item, heap, out))?;
        pack_with(out, |out| {
            let mut totals = self.totals.iter_mut();
            totals.try_for_each(|total| total.term(heap, bindings).map(|term| tally::pack_term(term, heap, out)))
        })?;
        self.records.encode(row, heap, bindings, out)
    }

    fn needs_schema(&self) -> bool {
        self.records.needs_schema()
    }

    fn show_schema(&mut self, schema: &Schema) {
        self.records.show_schema(schema);
    }
}

/// Appends text that is the same for equal values, such as 1 and 1.00, and differs for others, such as null and `null`.
fn write_key(value: Value, heap: &Heap, out: &mut String) {
    match value {
        Value::Decimal(number) => Decimal::normalize(number).write(out),
        Value::List(elements) => {
            out.push('[');
            for (index, &element) in heap.list(elements).iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_key(element, heap, out);
            }
            out.push(']');
        }
        value => write_json(value, heap, out),
    }
}
