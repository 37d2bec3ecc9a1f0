//! The one conversion between text and values.

mod decimal_comma;
mod json;
mod null;
mod number;
mod pattern;
mod refusal;
mod scientific;
#[cfg(test)]
mod tests;
mod time;
mod write;

pub(crate) use decimal_comma::DecimalCommaText;
pub use decimal_comma::{DecimalSeparatorSeen, column_has_decimal_commas, refuse_ambiguous_point, with_number_remedy};
pub use json::{JsonParser, MAX_JSON_DEPTH, read_json};
pub use null::{NULL_REMEDY, looks_like_null};
use number::NumberFormat;
pub(crate) use number::plain_decimal;
use pattern::Pattern;
use refusal::{CURRENCY_SIGNS, Refusal};
use scientific::is_truncated_decimal;
pub use scientific::is_truncated_int;
use time::ParsedTime;
pub use time::parse_infinity;
pub use write::{write_json, write_json_quoting_decimals, write_json_string, write_text};

use crate::{Fault, FieldType, Heap, Result, Value, parse_bytes};

/// How a field's values are written.
#[derive(Clone, Debug, Default)]
pub struct TextFormat {
    /// A `strftime` pattern for a date or a timestamp.
    pub format: Option<String>,
    /// What stands between a number's whole part and its fraction.
    pub decimal_separator: Option<char>,
    /// What stands between a number's groups of digits.
    pub group_separator: Option<char>,
    /// How many of a number's last digits are its fraction.
    pub implied_decimals: Option<u8>,
    /// Whether the input may well have decimal commas, as one with semicolons between its values may. Unless a
    /// separator is set, `1.234` is then as ambiguous as `1,234`. It may be set for a field of any type.
    pub decimal_comma_plausible: bool,
}

/// Turns text into values of one type, exactly or not at all. Keep one for each field: it refuses a field that has both
/// `12,5` and `1.234`, unless a separator is set.
#[derive(Clone, Debug)]
pub struct Converter {
    kind: FieldType,
    number: NumberFormat,
    pattern: Option<Pattern>,
    /// Whether an exponent is taken as exact, as it is in a JSON number.
    trusts_exponents: bool,
}

impl Converter {
    /// A converter for values in this format. Fails if the format does not suit the type.
    pub fn new(kind: FieldType, format: TextFormat) -> Result<Self> {
        use FieldType::{Date, Decimal, Float, Int, Timestamp};
        let (is_number, numbers) = (matches!(kind, Int | Decimal | Float), "int, decimal or float");
        let settings = [
            ("format", format.format.is_some(), matches!(kind, Date | Timestamp), "date or timestamp"),
            ("decimalSeparator", format.decimal_separator.is_some(), is_number, numbers),
            ("groupSeparator", format.group_separator.is_some(), is_number, numbers),
            ("impliedDecimals", format.implied_decimals.is_some(), matches!(kind, Decimal | Float), "decimal or float"),
        ];
        if let Some((setting, .., types)) = settings.into_iter().find(|&(_, is_set, suits, _)| is_set && !suits) {
            return Err(Fault::invalid_spec(format!("`{setting}` needs the type {types}")));
        }
        let pattern = format.format.as_deref().map(Pattern::new).transpose()?;
        Ok(Self { kind, number: NumberFormat::new(kind, &format)?, pattern, trusts_exponents: false })
    }

    /// A converter for the default formats.
    pub fn plain(kind: FieldType) -> Self {
        Self::new(kind, TextFormat::default()).expect("every type has a default format")
    }

    /// The type of the values that it makes.
    pub fn kind(&self) -> FieldType {
        self.kind
    }

    /// The decimal separator that the numbers so far suggest.
    pub fn separator_seen(&self) -> Option<DecimalSeparatorSeen> {
        self.number.seen.get()
    }

    /// Restores what the field's earlier converter [has seen](Self::separator_seen), as after a restart.
    pub fn resume(&self, seen: DecimalSeparatorSeen) {
        let _ = self.number.seen.record(seen);
    }

    /// Converts text. What empty text means is for the caller to decide first.
    ///
    /// Every fault has the class `parse.value`. That of an ambiguous format is not [of one
    /// record](Fault::is_of_record): the whole input is written that way, so the step must fail and not skip.
    #[inline]
    pub fn parse(&self, text: &str, heap: &mut Heap) -> Result<Value> {
        self.parse_then(text, heap, |_, value| value)
    }

    /// As [`Self::parse`], and hands the value to `put`. Storing it there, while its type is known, is much faster
    /// than moving a value of any type.
    #[inline(always)]
    pub fn parse_then<T>(&self, text: &str, heap: &mut Heap, put: impl FnOnce(&mut Heap, Value) -> T) -> Result<T> {
        let bytes = text.as_bytes();
        Ok(match self.kind {
            FieldType::String => {
                let span = heap.store(text);
                put(heap, Value::Text(span))
            }
            FieldType::Int if let Some(int) = number::common_int(bytes) => put(heap, Value::Int(int)),
            FieldType::Decimal if let Some(decimal) = self.number.common_decimal(bytes) => {
                put(heap, Value::Decimal(decimal))
            }
            FieldType::Date if let (None, Some(date)) = (&self.pattern, time::iso_date(bytes)) => {
                put(heap, Value::Date(date))
            }
            _ => {
                let value = self.parse_any(text, heap)?;
                put(heap, value)
            }
        })
    }

    /// Converts a number that was not in quotes in a JSON document. JSON fixes its format, so the separators do not
    /// apply and nothing is ambiguous.
    pub fn parse_json_number(&self, text: &str, heap: &mut Heap) -> Result<Value> {
        let (number, pattern) = (self.number.with_point(), self.pattern.clone());
        Self { kind: self.kind, number, pattern, trusts_exponents: true }.parse(text, heap)
    }

    fn parse_any(&self, original: &str, heap: &mut Heap) -> Result<Value> {
        let text = original.trim();
        let value = match self.kind {
            FieldType::String => Ok(heap.new_text(original)),
            FieldType::Int if !self.trusts_exponents && is_truncated_int(text) => Err(Refusal::TruncatedByExponent),
            FieldType::Decimal if !self.trusts_exponents && is_truncated_decimal(text) => {
                Err(Refusal::TruncatedByExponent)
            }
            FieldType::Int => self.number.int(text).map(Value::Int),
            FieldType::Decimal => self.number.decimal(text).map(Value::Decimal),
            FieldType::Float => self.number.float(text).map(Value::Float),
            FieldType::Bool => boolean(text).map(Value::Bool),
            FieldType::Date => self.moment(text).and_then(ParsedTime::into_date),
            FieldType::Timestamp => self.moment(text).and_then(ParsedTime::into_timestamp),
            FieldType::Bytes => {
                let mut bytes = Vec::new();
                parse_bytes(original, &mut bytes).map(|()| heap.new_bytes(&bytes)).ok_or(Refusal::Malformed)
            }
            FieldType::Json => match serde_json::from_str::<serde::de::IgnoredAny>(text) {
                Ok(_) => Ok(Value::Json(heap.store(text))),
                Err(_) => Err(Refusal::Malformed),
            },
        };
        value.map_err(|refusal| refusal.fault(self.kind, self.pattern.as_ref().map(Pattern::as_str), original))
    }

    fn moment(&self, text: &str) -> Result<ParsedTime, Refusal> {
        match &self.pattern {
            Some(pattern) => pattern.parse(text),
            None => time::parse(text),
        }
    }
}

/// Whether text is a number, even an ambiguous one.
pub(crate) fn is_numeric(text: &str) -> bool {
    NumberFormat::default().decimal(text.trim()) != Err(Refusal::Malformed)
}

/// Whether text is a number, with a currency sign or without.
pub fn is_amount(text: &str) -> bool {
    is_numeric(&text.replace(CURRENCY_SIGNS, ""))
}

fn boolean(text: &str) -> Result<bool, Refusal> {
    let is_among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(["true", "t", "yes", "y", "1", "on"]) {
        return Ok(true);
    }
    is_among(["false", "f", "no", "n", "0", "off"]).then_some(false).ok_or(Refusal::Malformed)
}
