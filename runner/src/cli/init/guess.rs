//! The type of a column: the one candidate that all of its values bear out, or else text.

use std::{collections::BTreeSet, sync::LazyLock};

use tranche_crds::Field;
use tranche_model::{Converter, FieldType, Heap, Value, is_truncated_int, looks_like_null};

/// One way to read text.
struct Candidate {
    field: Field,
    converter: Converter,
    /// Whether text is of the kind that it is for. A converter also takes what should stay text, such as `08123`.
    suits: fn(&str) -> bool,
}

const POINT: usize = 0;
const COMMA: usize = 1;
/// A column with more ways to write null than this holds text.
const MOST_NULLS: usize = 8;

static CANDIDATES: LazyLock<Vec<Candidate>> = LazyLock::new(|| {
    let candidate = |kind, field: Field, suits: fn(&str) -> bool| {
        let converter = Converter::new(kind, field.text_format()).expect("the settings suit the type");
        Candidate { field: Field { kind: Some(kind), ..field }, converter, suits }
    };
    let grouped = |mark| Field { group_separator: Some(mark), ..Field::default() };
    let mut candidates = vec![
        candidate(FieldType::Decimal, grouped(','), is_amount),
        candidate(FieldType::Decimal, grouped('.'), is_amount),
        candidate(FieldType::Bool, Field::default(), |text| {
            ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text))
        }),
        candidate(FieldType::Date, Field::default(), |text| has_fixed_order(text) && !text.contains(':')),
        candidate(FieldType::Timestamp, Field::default(), |text| has_fixed_order(text) && text.contains(':')),
    ];
    for (day, time) in ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"]
        .into_iter()
        .flat_map(|day| ["", " %H:%M", " %H:%M:%S"].map(|time| (day, time)))
    {
        for mark in ["/", ".", "-"] {
            let field = Field { format: Some(day.replace('/', mark) + time), ..Field::default() };
            candidates.push(candidate(
                if time.is_empty() { FieldType::Date } else { FieldType::Timestamp },
                field,
                |_| true,
            ));
        }
    }
    candidates
});

/// Not a code with a leading zero, a telephone number, or an identifier too long for an int.
fn is_amount(text: &str) -> bool {
    // Without a fraction, `(555)` and `12-` are more likely codes than an accountant's negative numbers.
    let negated = text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let digits = text.strip_prefix(['-', '−']).or(negated.filter(|_| text.contains(['.', ',']))).unwrap_or(text);
    let mantissa = digits.split_once(['e', 'E']).map_or(digits, |(mantissa, _)| mantissa);
    let is_whole = mantissa.bytes().all(|byte| byte.is_ascii_digit());
    !matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
        && mantissa.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
        && digits.ends_with(|c: char| c.is_ascii_digit())
        && (!is_whole || text.replace('−', "-").parse::<i64>().is_ok())
}

/// Whether a date starts with its year, or names its month.
fn has_fixed_order(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-' | b'/', ..])
        || text.bytes().take(6).filter(u8::is_ascii_alphabetic).count() >= 3
}

/// What a column's values have shown.
pub(super) struct Evidence {
    /// The indexes of the candidates that take every value, and whether each has found a fraction.
    candidates: Vec<(usize, bool)>,
    has_values: bool,
    has_json: bool,
    pub has_nanos: bool,
    has_point: bool,
    has_comma: bool,
    has_local_time: bool,
    has_instant: bool,
    has_cut_number: bool,
    /// The texts such as `N/A`, which speak for no type and against none.
    nulls: BTreeSet<String>,
}

/// The settings of a field, its column's type, and what the user should know.
pub(super) struct Guess {
    pub field: Field,
    pub sql_type: &'static str,
    pub doubt: Option<String>,
}

impl Evidence {
    pub(super) fn new() -> Self {
        let candidates = (0..CANDIDATES.len()).map(|index| (index, false)).collect();
        Self {
            candidates,
            has_values: false,
            has_json: false,
            has_nanos: false,
            has_point: false,
            has_comma: false,
            has_local_time: false,
            has_instant: false,
            has_cut_number: false,
            nulls: BTreeSet::new(),
        }
    }

    pub(super) fn note(&mut self, value: Value, heap: &Heap) {
        self.has_nanos |= match value {
            Value::DateTime(local) => local.subsec_nanosecond() % 1_000 != 0,
            Value::Timestamp(instant) => instant.unix().subsec_nanos() % 1_000 != 0,
            _ => false,
        };
        let kind = match value {
            Value::Null => return,
            Value::Text(span) => return self.note_text(heap.text(span).trim()),
            Value::Bool(_) => FieldType::Bool,
            Value::Date(_) | Value::DateTime(_) => return self.note_cell_time(matches!(value, Value::DateTime(_))),
            Value::Int(_) | Value::Decimal(_) => FieldType::Decimal,
            _ => FieldType::Json,
        };
        (self.has_values, self.has_json) = (true, self.has_json || kind == FieldType::Json);
        self.candidates.retain_mut(|(index, has_fraction)| {
            *has_fraction |= matches!(value, Value::Decimal(_));
            CANDIDATES[*index].converter.kind() == kind
        });
    }

    /// A workbook's date suits every format, since those are only for the dates that it has as text.
    fn note_cell_time(&mut self, has_time: bool) {
        (self.has_values, self.has_local_time) = (true, self.has_local_time || has_time);
        self.candidates.retain(|&(index, _)| match CANDIDATES[index].converter.kind() {
            FieldType::Date => !has_time,
            kind => kind == FieldType::Timestamp,
        });
    }

    fn note_text(&mut self, text: &str) {
        if looks_like_null(text) && (self.nulls.len() < MOST_NULLS || self.nulls.contains(text)) {
            self.nulls.insert(text.to_owned());
            return;
        }
        if text.is_empty() || self.candidates.is_empty() {
            return;
        }
        self.has_values = true;
        self.has_cut_number |= is_truncated_int(text);
        (self.has_point, self.has_comma) = (self.has_point || text.contains('.'), self.has_comma || text.contains(','));
        self.candidates.retain_mut(|(index, has_fraction)| {
            let candidate = &CANDIDATES[*index];
            match (candidate.suits)(text).then(|| candidate.converter.parse(text, &mut Heap::default())) {
                Some(Ok(Value::Decimal(number))) => *has_fraction |= number.scale() > 0 || number.to_i64().is_none(),
                // PostgreSQL keeps microseconds.
                Some(Ok(Value::DateTime(time))) if time.subsec_nanosecond() % 1_000 == 0 => self.has_local_time = true,
                Some(Ok(Value::Timestamp(time))) if time.unix().subsec_nanos() % 1_000 == 0 => self.has_instant = true,
                Some(Ok(Value::Bool(_) | Value::Date(_))) => {}
                _ => return false,
            }
            true
        });
    }

    /// Adds what the values under the column's name in another case have shown.
    pub(super) fn merge(&mut self, other: &Self) {
        self.candidates.retain_mut(|(index, has_fraction)| {
            let shared = other.candidates.iter().find(|candidate| candidate.0 == *index);
            shared.inspect(|candidate| *has_fraction |= candidate.1).is_some()
        });
        self.has_values |= other.has_values;
        self.has_json |= other.has_json;
        self.has_point |= other.has_point;
        self.has_comma |= other.has_comma;
        self.has_local_time |= other.has_local_time;
        self.has_instant |= other.has_instant;
        self.has_cut_number |= other.has_cut_number;
        self.nulls.extend(other.nulls.iter().cloned());
    }

    /// The decimal separator, if this column alone leaves no doubt of it.
    pub(super) fn decimal_separator(&self) -> Option<char> {
        match self.candidates[..] {
            [(POINT, _)] if self.has_point => Some('.'),
            [(COMMA, _)] if self.has_comma => Some(','),
            _ => None,
        }
    }

    /// Among text, `NA` may be Namibia, so only the user can say.
    fn doubt_of_nulls(&self) -> Option<String> {
        let nulls: Vec<_> = self.nulls.iter().map(|null| format!("'{null}'")).collect();
        (!nulls.is_empty())
            .then(|| format!("has what may mean no value: if so, give it nullIf: [{}]", nulls.join(", ")))
    }

    /// `usual` is the decimal separator that the file's other columns agree on.
    pub(super) fn guess(&self, usual: Option<char>, decimal_comma_plausible: bool) -> Guess {
        let text = |doubt: Option<String>| Guess {
            field: Field { kind: Some(FieldType::String), ..Field::default() },
            sql_type: "text",
            doubt,
        };
        let formats = || self.candidates.iter().filter_map(|&(index, _)| CANDIDATES[index].field.format.as_deref());
        let (index, has_fraction) = match self.candidates[..] {
            _ if self.has_json => {
                return Guess {
                    field: Field { kind: Some(FieldType::Json), ..Field::default() },
                    sql_type: "jsonb",
                    doubt: None,
                };
            }
            // Beside fractions, such a number is more likely a measurement than an identifier.
            _ if self.has_cut_number && self.candidates.iter().all(|&(_, has_fraction)| !has_fraction) => {
                return text(Some(
                    "has numbers whose last digits a spreadsheet may have cut: export them in full".to_owned(),
                ));
            }
            [] => return text(self.doubt_of_nulls()),
            _ if !self.has_values => return text(self.doubt_of_nulls()),
            [point @ (POINT, _), comma @ (COMMA, _)] => match usual {
                _ if !self.has_point && !self.has_comma => point,
                Some('.') => point,
                Some(_) => comma,
                None if !self.has_comma && !decimal_comma_plausible => point,
                None => {
                    return text(Some(
                        "may have decimals or thousands: give it type decimal and a decimalSeparator".to_owned(),
                    ));
                }
            },
            // Points alone may also be those of an address or a version.
            [(COMMA, _)] if !self.has_comma && usual != Some(',') => return text(None),
            _ if self.has_local_time && self.has_instant => {
                return text(Some("has times with an offset and times without".to_owned()));
            }
            // Only a workbook's own dates leave a candidate without a format beside others.
            [plain @ (index, _), _, ..] if CANDIDATES[index].field.format.is_none() => plain,
            [only] if !formats().any(|format| format.contains("%y")) => only,
            _ => {
                let formats: Vec<_> = formats().map(|format| format!("\"{format}\"")).collect();
                return text(Some(format!(
                    "may hold dates: give it a type and a format, such as {}",
                    formats.join(" or ")
                )));
            }
        };
        let mut field = Field { null_if: self.nulls.iter().cloned().collect(), ..CANDIDATES[index].field.clone() };
        let sql_type = match field.kind.unwrap_or_default() {
            FieldType::Decimal => {
                let (has_group, has_mark, mark) = match index {
                    POINT => (self.has_comma, self.has_point && decimal_comma_plausible, '.'),
                    _ => (self.has_point, self.has_comma, ','),
                };
                field.group_separator.take_if(|_| !has_group);
                field.decimal_separator = has_mark.then_some(mark);
                field.kind = Some(if has_fraction { FieldType::Decimal } else { FieldType::Int });
                if has_fraction { "numeric" } else { "bigint" }
            }
            FieldType::Bool => "boolean",
            FieldType::Date => "date",
            _ if self.has_instant => "timestamptz",
            _ => "timestamp",
        };
        Guess { field, sql_type, doubt: None }
    }
}
