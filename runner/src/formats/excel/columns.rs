//! Makes an item of a row's cells.

use std::sync::Arc;

use tranche_crds::Field;
use tranche_model::{Converter, ErrorClass, Fault, FieldType, Heap, Result, Schema, Value, column_name};
use tranche_workbook::{Cell, Kind, Row};

use super::top::Names;
use crate::{
    contract::FieldTypes,
    formats::{
        header::{self, KnownNames},
        text::field::{FieldReader, TextHints},
    },
};

/// Which cell each field is made of.
pub(super) struct Columns {
    schema: Arc<Schema>,
    fields: Vec<Column>,
    /// The columns that are read, in order, if a value in any other would be lost.
    allowed: Option<Vec<u32>>,
    decimal_comma_plausible: bool,
    /// Each reads the text of the cells that have its type.
    decimals: Converter,
    dates: Converter,
    timestamps: Converter,
}

struct Column {
    /// `None` if the header lacks it.
    index: Option<u32>,
    reader: FieldReader,
    /// Without a type from the field or the table, a value keeps its cell's.
    is_typed: bool,
}

impl Columns {
    pub(super) fn new(
        Names { first_column, names }: Names,
        fields: &[Field],
        types: &FieldTypes,
        known: &KnownNames,
        decimal_comma_plausible: bool,
    ) -> Result<Self> {
        let placed = header::place_fields(&names, fields, "`range` or `header`")?;
        let hints = TextHints { decimal_comma_plausible, ..TextHints::default() };
        let column = |(place, field): &(Option<usize>, Field)| {
            Ok(Column {
                index: place.map(|place| first_column + place as u32),
                reader: FieldReader::new(field, types, hints)?,
                is_typed: field.kind.is_some() || types.get(&field.name).is_some(),
            })
        };
        let columns: Vec<_> = placed.iter().map(column).collect::<Result<_>>()?;
        let schema = Schema::new(None, placed.iter().map(|(_, field)| &field.name));
        Ok(Self {
            schema: match known.confirms(&names) {
                true => schema.with_absent(|slot, _| placed[slot].0.is_none()),
                false => Schema::unconfirmed(schema.fields()),
            },
            allowed: (fields.is_empty() || names.is_empty())
                .then(|| columns.iter().filter_map(|it| it.index).collect()),
            fields: columns,
            decimal_comma_plausible,
            decimals: Converter::plain(FieldType::Decimal),
            dates: Converter::plain(FieldType::Date),
            timestamps: Converter::plain(FieldType::Timestamp),
        })
    }

    pub(super) fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub(super) fn readers(&self) -> impl Iterator<Item = &FieldReader> {
        self.fields.iter().map(|column| &column.reader)
    }

    /// Its faults name the cell.
    pub(super) fn item(&self, row: &Row, sheet: &str, heap: &mut Heap) -> Result<tranche_model::Row> {
        let in_cell = |column: u32, fault: Fault| {
            let message = format!("cell {sheet}!{}{} {}", column_name(column), u64::from(row.index) + 1, fault.message);
            fault.with_message(message)
        };
        if let Some(allowed) = &self.allowed
            && let Some(lost) =
                row.cells().find(|cell| allowed.binary_search(&cell.column).is_err() && !cell.is_blank())
        {
            let fault = Fault::record(ErrorClass::PARSE_COLUMNS, "has a value, but its column has no name")
                .with_remedy("Set `range` to the cells of the table, or name all columns in `names`");
            return Err(in_cell(lost.column, fault));
        }
        if self.decimal_comma_plausible {
            heap.expect_decimal_commas();
        }
        let item = heap.new_row(&self.schema);
        for (slot, column) in self.fields.iter().enumerate() {
            let value = match column.index.and_then(|index| row.cell(index)) {
                Some(cell) => self.value(column, cell, heap),
                None => column.reader.null(heap),
            };
            let value = value.map_err(|fault| {
                let label = match self.schema.is_unconfirmed() && !column.is_typed {
                    true => format!("number {}", slot + 1),
                    false => self.schema.fields()[slot].clone(),
                };
                column.index.into_iter().fold(fault, |fault, index| in_cell(index, fault)).with_field(&label)
            })?;
            heap.set(item, slot, value);
        }
        Ok(item)
    }

    /// A field's `format` and separators are for cells that hold text.
    fn value(&self, column: &Column, Cell { kind, text, .. }: Cell<'_>, heap: &mut Heap) -> Result<Value> {
        let reader = &column.reader;
        let bad = |message: &str, remedy: &str| {
            Err(Fault::record(ErrorClass::PARSE_VALUE, message).with_remedy(remedy).with_detail(text))
        };
        match (kind, column.is_typed.then(|| reader.kind())) {
            (Kind::Text | Kind::Time, _) => reader.value(text, false, heap),
            _ if reader.means_null(text) => reader.null(heap),
            (Kind::Number, Some(_)) | (Kind::LongNumber, Some(FieldType::Float)) => reader.json_number(text, heap),
            (Kind::Number, None) if !matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) => {
                text.parse().map(Value::Int).or_else(|_| self.decimals.parse_json_number(text, heap))
            }
            (Kind::Bool, None) => Ok(Value::Bool(text == "true")),
            (Kind::Date, None) | (Kind::Date | Kind::DateTime, Some(FieldType::Date)) => self.dates.parse(text, heap),
            (Kind::DateTime, None) | (Kind::Date | Kind::DateTime, Some(FieldType::Timestamp)) => {
                self.timestamps.parse(text, heap)
            }
            (Kind::Number | Kind::Bool | Kind::Date | Kind::DateTime, _) => reader.value(text, false, heap),
            (Kind::LongNumber, _) => bad(
                "is a number of more than 15 digits, of which Excel keeps only the first",
                "Have the column formatted as text, and the value entered again. If it is a measurement, use the type float",
            ),
            (Kind::BadDate, _) => bad(
                "has the format of a date, but is no day of the calendar",
                "Correct the cell or its format. If it means that there is no value, list what it shows in `nullIf`",
            ),
            (Kind::Error, _) => bad(
                "holds an error in place of a value",
                "Correct the cell. If it means that there is no value, list the error in `nullIf`",
            ),
            (Kind::NoResult, _) => bad(
                "has a formula that was never calculated",
                "Open the workbook in Excel or LibreOffice, recalculate it and save it",
            ),
            (Kind::Merged, _) => bad(
                "is merged with another, and whether that one's value counts again would be a guess",
                "Unmerge the cells and give each its value. To read it as null, list \"#MERGED\" in `nullIf`",
            ),
        }
    }
}
