//! Reads a whole file without `fields`, and notes what each column holds.

use std::collections::{HashMap, HashSet};

use tranche_crds::{FileReader, Reader};
use tranche_model::{
    Converter, ErrorClass, Fault, FieldType, Heap, PerSchema, Reason, Result, Schema, Value, fold_name, is_amount,
};

use super::guess::Evidence;
use crate::{
    contract::{Batch, ItemReader, Resume, State},
    engine::locate,
    formats,
};

/// As many as a table can have.
const MOST_COLUMNS: usize = 1_600;

pub(super) struct Column {
    /// Its name in the input.
    pub name: String,
    /// The `column` that finds it.
    pub source: String,
    /// How many records have it, if only as null.
    pub records: u64,
    pub evidence: Evidence,
}

#[derive(Default)]
pub(super) struct Survey {
    pub columns: Vec<Column>,
    indexes: HashMap<String, usize>,
    /// The folded names of which some record has several, such as `id` and `Id`.
    case_variants: HashSet<String>,
    pub records: u64,
    pub bad_records: u64,
    pub first_fault: Option<Fault>,
    /// Whether the last record, and no other, starts with a word such as `Total`.
    ends_in_total: bool,
    totals: u64,
    /// Whether the reader finds that the file may well have decimal commas.
    pub decimal_comma_plausible: bool,
}

impl Survey {
    pub(super) fn of(mut reader: Box<dyn ItemReader>, spec: &Reader) -> Result<Self> {
        let (mut survey, mut batch, mut placements) = (Self::default(), Batch::default(), PerSchema::default());
        let file = spec.file.as_ref().expect("the draft reads a file");
        reader.open(Resume::default())?;
        loop {
            batch.reset(1_000);
            reader.read(&mut batch)?;
            if batch.records().is_empty() {
                survey.merge_case_variants();
                // A copybook says how the file is read, so even many bad records are only bad records.
                if file.cobol.is_some() && survey.records > 0 {
                    return Ok(survey);
                }
                return survey.conclude(file);
            }
            survey.decimal_comma_plausible |= batch.heap.expects_decimal_commas();
            for (index, record) in batch.records().iter().enumerate() {
                if let State::Failed(_, fault) = &record.state {
                    survey.note_fault(locate(&batch, index, fault.clone()))?;
                }
                let (Some(item), origin) = (record.item, batch.origin(index)) else { continue };
                let placement = placements.get(batch.heap.schema(item), |schema| {
                    let sources = match (&file.xml, &file.delimited) {
                        (Some(_), _) => formats::xml::columns_of(origin.raw)?,
                        _ if file.parquet.is_some() => schema.fields().to_vec(),
                        (_, Some(delimited)) => {
                            if delimited.names.is_empty() && delimited.header.is_none() {
                                refuse_record_as_header(schema.fields())?;
                            }
                            schema.fields().to_vec()
                        }
                        _ if let Some(excel) = &file.excel => {
                            if excel.names.is_empty() && excel.header.is_none() {
                                refuse_record_as_header(schema.fields())?;
                            }
                            schema.fields().to_vec()
                        }
                        _ => schema.fields().iter().map(|key| json_column(key)).collect(),
                    };
                    survey.place(schema, sources)
                })?;
                for (&column, &value) in placement.iter().zip(batch.heap.values(item)) {
                    survey.columns[column].records += 1;
                    survey.columns[column].evidence.note(value, &batch.heap);
                }
                survey.records += 1;
                let is_total = file.delimited.is_some() && starts_with_total(batch.heap.values(item), &batch.heap);
                survey.totals += u64::from(is_total);
                survey.ends_in_total = is_total && survey.totals == 1;
            }
        }
    }

    /// Which column each field of a schema is.
    fn place(&mut self, schema: &Schema, sources: Vec<String>) -> Result<Vec<usize>> {
        let mut placed = Vec::new();
        for (name, source) in schema.fields().iter().zip(sources) {
            self.case_variants.extend(schema.case_variant_of(name).map(fold_name));
            let index = *self.indexes.entry(name.clone()).or_insert(self.columns.len());
            if index == MOST_COLUMNS {
                let cause = format!("the file has more than {MOST_COLUMNS} fields, the most that a table can have");
                return Err(Fault::new(Reason::LimitExceeded, cause));
            }
            if index == self.columns.len() {
                self.columns.push(Column { name: name.clone(), source, records: 0, evidence: Evidence::new() });
            }
            placed.push(index);
        }
        Ok(placed)
    }

    /// Names that differ in case are one column, unless a record has both.
    fn merge_case_variants(&mut self) {
        let mut firsts = HashMap::new();
        for column in std::mem::take(&mut self.columns) {
            let (folded, next) = (fold_name(&column.name), self.columns.len());
            let index = if self.case_variants.contains(&folded) { next } else { *firsts.entry(folded).or_insert(next) };
            match self.columns.get_mut(index) {
                Some(first) => {
                    first.records += column.records;
                    first.evidence.merge(&column.evidence);
                }
                None => self.columns.push(column),
            }
        }
    }

    fn note_fault(&mut self, fault: Fault) -> Result<()> {
        if !fault.is_of_record() || fault.is_within(&ErrorClass::PARSE_ENCODING) {
            return Err(fault);
        }
        self.bad_records += 1;
        self.first_fault.get_or_insert(fault);
        Ok(())
    }

    /// Whether the reader finds that the first bad record, after good ones, may start a footer.
    pub(super) fn has_footer(&self) -> bool {
        let remedy = self.first_fault.as_ref().and_then(|fault| fault.remedy.as_ref());
        self.records > 0 && remedy.is_some_and(|remedy| remedy.contains("`linesToSkipAtEnd"))
    }

    /// A few bad records are the file's own fault. Many mean that it is being read in the wrong way.
    fn conclude(self, file: &FileReader) -> Result<Self> {
        match self.first_fault.clone().filter(|_| self.bad_records * 3 > self.records) {
            Some(fault) if file.delimited.is_some() && !self.has_footer() => Err(fault.with_remedy(
                "Many records are like it: if the header is further down, set `linesToSkip`, or else `delimiter` or `quote`, or `names` and `header`. If rows differ in length, set `ragged`",
            )),
            Some(fault) => Err(fault),
            None if self.ends_in_total && self.first_fault.is_none() && file.lines_to_skip_at_end.is_none() => {
                Err(Fault::new(Reason::AmbiguousInput, "the last row looks like a total, and would be loaded as a record")
                    .with_remedy("Set `linesToSkipAtEnd`: to 1 if it is a total, or to 0 if it is a record"))
            }
            None if self.columns.is_empty() => Err(Fault::new(Reason::InputUnreadable, "the file has no values to learn from")),
            None => Ok(self),
        }
    }
}

fn starts_with_total(values: &[Value], heap: &Heap) -> bool {
    const LABELS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal"];
    let Some(Value::Text(first)) = values.iter().find(|value| !matches!(value, Value::Null)) else { return false };
    let label = heap.text(*first).trim().trim_end_matches(':');
    LABELS.iter().any(|usual| usual.eq_ignore_ascii_case(label))
}

/// A first row that is a record would be lost as the header. Years often name columns, so they do not count.
fn refuse_record_as_header(names: &[String]) -> Result<()> {
    let is_year = |name: &str| name.parse().is_ok_and(|year: u16| (1900..=2100).contains(&year));
    let moment = |name: &str| Converter::plain(FieldType::Timestamp).parse(name, &mut Heap::default());
    let is_date = |name: &str| !moment(name).is_err_and(|fault| fault.is_of_record());
    match names.iter().position(|name| is_date(name) || (is_amount(name) && !is_year(name))) {
        None => Ok(()),
        Some(index) => {
            let cause = format!("the first row may be a record: its column {} is a date or a number", index + 1);
            Err(Fault::new(Reason::AmbiguousInput, cause)
                .with_remedy("If the file has no header, set `names`. If it is further down, set `linesToSkip`. If this row is the header, set `header`"))
        }
    }
}

/// A key that looks like a pointer is written as one.
fn json_column(key: &str) -> String {
    match key.starts_with('/') || key == "." {
        true => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        false => key.to_owned(),
    }
}
