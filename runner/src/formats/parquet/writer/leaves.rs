//! The values of one row group, column by column.

use bytes::Bytes;
use parquet::{
    column::writer::{ColumnWriter, ColumnWriterImpl},
    data_type::{ByteArray, DataType},
    errors::ParquetError,
};
use tranche_model::Decimal;

use super::packed::Packed;

/// How many byte arrays the library gets at a time. It takes 32 bytes to describe one.
const BATCH: usize = 1_024;

/// Parquet's way to tell where in a record a value or a null lies.
#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    /// How many of the lists and optional fields on its path are there.
    pub definition: i16,
    /// The list in which it starts a new entry, or 0 for a new record.
    pub repetition: i16,
}

#[derive(Clone)]
pub(super) struct Leaf {
    values: Values,
    definitions: Vec<i16>,
    /// `None` outside of lists.
    repetitions: Option<Vec<i16>>,
}

#[derive(Clone)]
pub(super) enum Values {
    Bool(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Double(Vec<f64>),
    Decimals {
        places: u8,
        units: Vec<i64>,
    },
    Moments {
        has_nanos: bool,
        counts: Vec<i64>,
    },
    /// With `places`, each is a decimal of 16 bytes.
    Bytes {
        places: Option<u8>,
        all: Vec<u8>,
        ends: Vec<u32>,
    },
}

impl Values {
    pub(super) fn bytes() -> Self {
        Self::Bytes { places: None, all: Vec::new(), ends: Vec::new() }
    }

    pub(super) fn wide_decimals(places: u8) -> Self {
        Self::Bytes { places: Some(places), all: Vec::new(), ends: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, value: Packed<'_>) -> Option<()> {
        match (self, value) {
            (Self::Bool(values), Packed::Int(bit)) => values.push(bit != 0),
            (Self::Int32(values), Packed::Int(number)) => values.push(number.try_into().ok()?),
            (Self::Int64(values), Packed::Int(number)) => values.push(number),
            (Self::Double(values), Packed::Float(number)) => values.push(number),
            (Self::Decimals { places, units }, number) => units.push(units_of(number, *places)?.try_into().ok()?),
            (Self::Moments { has_nanos, counts }, Packed::Moment(since)) => {
                counts.push(if *has_nanos { since.as_nanos() } else { since.as_micros() }.try_into().ok()?);
            }
            (Self::Bytes { places, all, ends }, value) => {
                match (*places, value) {
                    (None, Packed::Bytes(bytes)) => all.extend_from_slice(bytes),
                    (places, number) => all.extend(units_of(number, places?)?.to_be_bytes()),
                }
                ends.push(all.len() as u32);
            }
            _ => return None,
        }
        Some(())
    }
}

#[inline(always)]
fn units_of(number: Packed<'_>, places: u8) -> Option<i128> {
    match number {
        Packed::Decimal(number) if number.scale() == places => Some(number),
        Packed::Decimal(number) => number.rescale(places),
        Packed::Int(number) => Decimal::from(number).rescale(places),
        _ => None,
    }
    .map(Decimal::units)
}

impl Leaf {
    pub(super) fn new(values: Values, is_repeated: bool) -> Self {
        Self { values, definitions: Vec::new(), repetitions: is_repeated.then(Vec::new) }
    }

    /// Adds a value or a null at the levels of what is around it. `optional` is what a value adds to its definition.
    #[inline(always)]
    pub(super) fn push(&mut self, value: Packed<'_>, mut levels: Levels, optional: i16) -> Option<()> {
        if !matches!(value, Packed::Null) {
            self.values.push(value)?;
            levels.definition += optional;
        }
        self.push_levels(levels);
        Some(())
    }

    #[inline(always)]
    pub(super) fn push_levels(&mut self, levels: Levels) {
        self.definitions.push(levels.definition);
        if let Some(repetitions) = &mut self.repetitions {
            repetitions.push(levels.repetition);
        }
    }

    pub(super) fn encode(self, column: &mut ColumnWriter<'_>) -> Result<(), ParquetError> {
        let (definitions, repetitions) = (Some(&self.definitions[..]), self.repetitions.as_deref());
        let written = match (self.values, column) {
            (Values::Bool(values), ColumnWriter::BoolColumnWriter(to)) => {
                to.write_batch(&values, definitions, repetitions)
            }
            (Values::Int32(values), ColumnWriter::Int32ColumnWriter(to)) => {
                to.write_batch(&values, definitions, repetitions)
            }
            (Values::Double(values), ColumnWriter::DoubleColumnWriter(to)) => {
                to.write_batch(&values, definitions, repetitions)
            }
            (
                Values::Int64(values) | Values::Decimals { units: values, .. } | Values::Moments { counts: values, .. },
                ColumnWriter::Int64ColumnWriter(to),
            ) => to.write_batch(&values, definitions, repetitions),
            (Values::Bytes { all, ends, .. }, ColumnWriter::ByteArrayColumnWriter(to)) => {
                return encode_arrays(arrays(all, &ends), &self.definitions, repetitions, to);
            }
            (Values::Bytes { all, ends, .. }, ColumnWriter::FixedLenByteArrayColumnWriter(to)) => {
                return encode_arrays(arrays(all, &ends).map(Into::into), &self.definitions, repetitions, to);
            }
            _ => unreachable!("a leaf is made together with its column's type"),
        };
        written.map(drop)
    }
}

fn arrays(all: Vec<u8>, ends: &[u32]) -> impl Iterator<Item = ByteArray> {
    let (all, mut start) = (Bytes::from(all), 0);
    ends.iter().map(move |&end| all.slice(std::mem::replace(&mut start, end as usize)..end as usize).into())
}

fn encode_arrays<T: DataType>(
    mut arrays: impl Iterator<Item = T::T>,
    definitions: &[i16],
    repetitions: Option<&[i16]>,
    to: &mut ColumnWriterImpl<'_, T>,
) -> Result<(), ParquetError> {
    let (defined, mut batch, mut start) = (to.get_descriptor().max_def_level(), Vec::new(), 0);
    while start < definitions.len() {
        let mut end = definitions.len().min(start + BATCH);
        // A batch must end with a record.
        end += repetitions.map_or(0, |levels| levels[end..].iter().take_while(|&&level| level > 0).count());
        batch.clear();
        batch.extend(arrays.by_ref().take(definitions[start..end].iter().filter(|&&level| level == defined).count()));
        to.write_batch(&batch, Some(&definitions[start..end]), repetitions.map(|levels| &levels[start..end]))?;
        start = end;
    }
    Ok(())
}
