//! PostgreSQL's types, as far as Tranche must know them to pass values in and out unchanged.

use jiff::civil::Date;
use sqlx::{Row, postgres::PgRow};
use tranche_model::{FieldType, Result};

use super::{Session, classify};
use crate::contract::ColumnType;

/// The day from which dates and timestamps are counted.
pub(super) const EPOCH: Date = Date::constant(2000, 1, 1);
/// How long after the start of 1970 that is.
pub(super) const UNIX_TO_EPOCH: jiff::SignedDuration = jiff::SignedDuration::from_secs(946_684_800);
pub(super) const DAY_MICROS: i64 = 86_400_000_000;
pub(super) const MAX_DIMENSIONS: usize = 6;

/// The third word of a `numeric`.
pub(super) mod numeric_sign {
    pub const PLUS: u16 = 0;
    pub const MINUS: u16 = 0x4000;
    pub const NAN: u16 = 0xc000;
    pub const INFINITY: u16 = 0xd000;
    pub const MINUS_INFINITY: u16 = 0xf000;
}

const TEXT: u32 = 25;
const TEXT_ARRAY: u32 = 1009;
/// The type modifiers of text and numeric types count the header of a value too.
const HEADER: i32 = 4;

/// The type of a column or an argument. A domain is its base type; the server checks the rest.
#[derive(Clone, Debug)]
pub(crate) struct PgType {
    pub(super) kind: Kind,
    /// As SQL writes it, with its length or precision.
    pub name: String,
    /// The same without length or precision. An explicit cast to `name` would cut a value to fit.
    pub bare_name: String,
    oid: u32,
    array_oid: u32,
    /// Whether the server would round a value to fit, where the encoder cannot tell.
    pub(super) is_rounded_by_server: bool,
    pub(super) modifier: i32,
    pub(super) structure: Option<Structure>,
}

/// What a type that is sent as text is made of.
#[derive(Clone, Debug)]
pub(super) enum Structure {
    Composite(Vec<(String, PgType)>),
    /// With the type of its bounds.
    Range(Box<PgType>),
    Multirange(Box<PgType>),
    /// An array whose elements are of a domain over an array.
    Array(Box<PgType>),
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric(Option<Digits>),
    Money {
        places: u8,
        /// The decimal separator of its text, under the database's `lc_monetary`.
        point: char,
    },
    Text {
        most_chars: usize,
    },
    Enum(Vec<String>),
    Date,
    Time(Step),
    Timestamp(Step),
    Timestamptz(Step),
    Uuid,
    Bytea,
    Json,
    Jsonb,
    Array(Box<PgType>),
    /// Any other type, which only the server can parse.
    Other {
        may_be_empty: bool,
        has_seconds: bool,
        most_bytes: usize,
    },
}

/// What `numeric(precision, scale)` declares.
#[derive(Clone, Copy, Debug)]
pub(super) struct Digits {
    pub precision: i32,
    pub scale: i32,
}

/// The nanoseconds between one value of a time type and the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step(pub i32);

impl PgType {
    /// Looks up types by their OIDs and modifiers.
    pub(crate) async fn describe(session: &mut Session, types: &[(u32, i32)]) -> Result<Vec<Self>> {
        if types.is_empty() {
            return Ok(Vec::new());
        }
        let entry = |(n, (oid, modifier))| format!("({n}, 0, {oid}::oid, {modifier})");
        let wanted: Vec<_> = types.iter().copied().enumerate().map(entry).collect();
        let sql = format!(
            "with recursive chain (n, depth, type, modifier) as (
                values {}
                union all
                select n, depth + 1, case typtype when 'd' then typbasetype else typelem end,
                    case typtype when 'd' then typtypmod else modifier end
                from chain join pg_type on oid = type
                where typtype = 'd' or typinput = 'array_in'::regproc and typdelim = ','
            )
            select n, type::int8, typarray::int8, modifier, format_type(type, modifier) as name,
                format_type(type, -1) as bare_name, typreceive::regproc::text as receive, typcategory::text,
                array(select enumlabel::text from pg_enum where enumtypid = type) as labels,
                scale(0::money::numeric) as money_places,
                coalesce(substring(1.1::money::text from '1([^0-9])1'), '.') as money_point, typtype::text,
                coalesce(members, '[]')::text as members
            from chain join pg_type on oid = type, lateral (
                select json_agg(json_build_array(attname, atttypid::int8, atttypmod) order by attnum) from (
                    select attname, atttypid, atttypmod, attnum from pg_attribute
                    where attrelid = typrelid and attnum > 0 and not attisdropped
                    union all
                    select '', rngsubtype, -1, 1 from pg_range where type in (rngtypid, rngmultitypid)) member
            ) list (members)
            where typtype <> 'd' order by n, depth",
            wanted.join(", ")
        );
        let rows = session.run_internal(&sql).await?;
        let wanted: Vec<_> = rows.iter().flat_map(members).map(|(_, oid, modifier)| (oid, modifier)).collect();
        let mut described = Box::pin(Self::describe(session, &wanted)).await?.into_iter();
        let chains = rows.chunk_by(|a, b| a.get::<i32, _>("n") == b.get::<i32, _>("n"));
        chains.map(|chain| Self::from_chain(chain, &mut described)).collect::<Result<_, _>>().map_err(classify)
    }

    /// A chain is a type, followed by that of its elements if it is an array. `described` has the types of its
    /// [`members`] next.
    fn from_chain(chain: &[PgRow], described: &mut impl Iterator<Item = Self>) -> Result<Self, sqlx::Error> {
        let row = &chain[0];
        let (oid, modifier) = (row.try_get::<i64, _>("type")? as u32, row.try_get::<i32, _>("modifier")?);
        let step = || Step::of(modifier);
        let receive: &str = row.try_get("receive")?;
        let kind = match receive.rsplit('.').next().unwrap_or(receive) {
            _ if chain.len() == 2 => Kind::Array(Box::new(Self::from_chain(&chain[1..], described)?)),
            "boolrecv" => Kind::Bool,
            "int2recv" => Kind::Int2,
            "int4recv" => Kind::Int4,
            "int8recv" => Kind::Int8,
            "float4recv" => Kind::Float4,
            "float8recv" => Kind::Float8,
            "numeric_recv" => Kind::Numeric((modifier >= HEADER).then(|| Digits::of(modifier - HEADER))),
            "cash_recv" => Kind::Money {
                places: row.try_get::<i32, _>("money_places")? as u8,
                point: row.try_get::<&str, _>("money_point")?.chars().next().unwrap_or('.'),
            },
            "textrecv" | "varcharrecv" | "bpcharrecv" | "citextrecv" => {
                Kind::Text { most_chars: usize::try_from(modifier - HEADER).unwrap_or(usize::MAX) }
            }
            "enum_recv" => Kind::Enum(row.try_get("labels")?),
            "date_recv" => Kind::Date,
            "time_recv" => Kind::Time(step()),
            "timestamp_recv" => Kind::Timestamp(step()),
            "timestamptz_recv" => Kind::Timestamptz(step()),
            "uuid_recv" => Kind::Uuid,
            "bytearecv" => Kind::Bytea,
            "json_recv" => Kind::Json,
            "jsonb_recv" => Kind::Jsonb,
            other => Kind::Other {
                // Composite, date, geometric, network, range and interval types have no empty value.
                may_be_empty: !"CDGIRT".contains(row.try_get::<&str, _>("typcategory")?),
                has_seconds: matches!(other, "interval_recv" | "timetz_recv"),
                // The server would cut these two short.
                most_bytes: match other {
                    "charrecv" => 1,
                    "namerecv" => 63,
                    _ => usize::MAX,
                },
            },
        };
        let is_rounded_by_server = match &kind {
            Kind::Array(element) => element.is_rounded_by_server,
            Kind::Other { has_seconds, .. } => *has_seconds && modifier >= 0,
            _ => false,
        };
        let structure = match row.try_get("typtype")? {
            _ if chain.len() > 2 => Some(Structure::Array(Box::new(Self::from_chain(&chain[1..], described)?))),
            "c" => Some(Structure::Composite(members(row).into_iter().map(|(name, ..)| name).zip(described).collect())),
            "r" => described.next().map(Box::new).map(Structure::Range),
            "m" => described.next().map(Box::new).map(Structure::Multirange),
            _ => None,
        };
        let (name, bare_name) = (row.try_get("name")?, row.try_get("bare_name")?);
        let array_oid = row.try_get::<i64, _>("typarray")? as u32;
        Ok(Self { kind, name, bare_name, oid, array_oid, is_rounded_by_server, modifier, structure })
    }

    /// Takes on the limits that the name of a type such as `numeric(8,2)` has.
    pub(super) fn narrow_to(&mut self, full_name: &str) {
        let mut parts = full_name.split(['(', ')']);
        let (Some(name), Some(limits)) = (parts.next(), parts.next()) else { return };
        let numbers: Vec<i32> = limits.split(',').map_while(|number| number.parse().ok()).collect();
        match (&mut self.kind, name, numbers.as_slice()) {
            (Kind::Numeric(digits), "numeric", &[precision, scale]) => *digits = Some(Digits { precision, scale }),
            (Kind::Text { most_chars }, "character varying" | "character", &[most]) => *most_chars = most as usize,
            (Kind::Time(step) | Kind::Timestamp(step) | Kind::Timestamptz(step), "time" | "timestamp", &[places]) => {
                *step = Step::of(places);
            }
            _ => return,
        }
        self.name = full_name.to_owned();
    }

    /// The type that a field should have to be written as this one.
    pub(crate) fn field_type(&self) -> FieldType {
        match self.kind {
            Kind::Bool => FieldType::Bool,
            Kind::Int2 | Kind::Int4 | Kind::Int8 => FieldType::Int,
            Kind::Float4 | Kind::Float8 => FieldType::Float,
            Kind::Numeric(_) | Kind::Money { .. } => FieldType::Decimal,
            Kind::Date => FieldType::Date,
            Kind::Timestamp(_) | Kind::Timestamptz(_) => FieldType::Timestamp,
            Kind::Json | Kind::Jsonb => FieldType::Json,
            Kind::Bytea => FieldType::Bytes,
            _ => FieldType::String,
        }
    }

    /// The type that holds its values in a file that states types.
    pub(crate) fn column_type(&self) -> ColumnType {
        match self.kind {
            Kind::Int2 | Kind::Int4 => ColumnType::Int32,
            Kind::Numeric(Some(Digits { precision: digits @ ..=38, scale })) if (0..=digits).contains(&scale) => {
                ColumnType::Decimal { whole: (digits - scale) as u8, places: scale as u8, is_declared: true }
            }
            Kind::Money { places, .. } => ColumnType::decimal(places),
            Kind::Time(_) => ColumnType::Time,
            Kind::Timestamp(_) => ColumnType::timestamp(Some(false)),
            Kind::Timestamptz(_) => ColumnType::timestamp(Some(true)),
            Kind::Uuid => ColumnType::Uuid,
            Kind::Array(ref element) => ColumnType::List(Box::new(ColumnType::Elements(element.column_type().into()))),
            _ => self.field_type().into(),
        }
    }

    /// Whether its values are sent in its own binary form. The others are sent as `text`, for SQL to cast: arrays
    /// too, since many rows travel as one array for each column, and PostgreSQL has no arrays of arrays.
    pub(crate) fn is_sent_in_binary(&self) -> bool {
        !matches!(self.kind, Kind::Array(_) | Kind::Other { .. })
    }

    /// Whether two values are equal only if the encoder sends the same bytes for them, apart from spaces at the end. For
    /// text, that also takes a deterministic collation.
    pub(crate) fn is_equal_by_bytes(&self) -> bool {
        match self.kind {
            Kind::Text { .. } => matches!(&*self.bare_name, "text" | "character varying" | "bpchar"),
            Kind::Bool | Kind::Int2 | Kind::Int4 | Kind::Int8 | Kind::Enum(_) | Kind::Uuid | Kind::Bytea => true,
            Kind::Date | Kind::Time(_) | Kind::Timestamp(_) | Kind::Timestamptz(_) => true,
            _ => false,
        }
    }

    /// Whether its values, or their elements, are read as text whose order is not theirs.
    pub(crate) fn is_ordered_unlike_its_text(&self) -> bool {
        match &self.kind {
            Kind::Array(element) => element.is_ordered_unlike_its_text(),
            kind => matches!(kind, Kind::Enum(_) | Kind::Other { .. }),
        }
    }

    /// SQL that pads the result of [`Self::cast`] as its column would. The encoder has refused what this would cut.
    pub(crate) fn as_stored(&self, value: &str) -> String {
        match self.kind {
            Kind::Numeric(_) | Kind::Text { .. } => format!("{value}::{}", self.name),
            _ => value.to_owned(),
        }
    }

    /// Whether a value can be decoded without having been cast to text.
    pub(crate) fn is_decodable(&self) -> bool {
        match &self.kind {
            Kind::Array(element) => element.is_decodable(),
            kind => !matches!(kind, Kind::Other { .. }),
        }
    }

    /// The OIDs of the type in which its values are sent, and of an array of that.
    pub(super) fn sent_as(&self) -> (u32, u32) {
        if self.is_sent_in_binary() { (self.oid, self.array_oid) } else { (TEXT, TEXT_ARRAY) }
    }

    /// The name of the type in which its values are sent.
    pub(crate) fn sent_name(&self) -> &str {
        if self.is_sent_in_binary() { &self.bare_name } else { "text" }
    }

    pub(crate) fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(_))
    }

    /// SQL that gives a column of this type in the form that is decoded.
    pub(super) fn select(&self, column: &str) -> String {
        match &self.kind {
            // A cast to text is not always the type's text form, and `is null` holds for a row of nulls too.
            Kind::Other { .. } => format!("case when num_nulls({column}) = 0 then concat({column}) end"),
            Kind::Array(element) if !element.is_sent_in_binary() => format!("{column}::text::text[]"),
            _ => column.to_owned(),
        }
    }

    /// SQL that gives a value of this type from what the encoder has sent.
    pub(crate) fn cast(&self, sent: &str) -> String {
        let Self { name, bare_name, .. } = self;
        if self.is_sent_in_binary() {
            sent.to_owned()
        } else if self.is_rounded_by_server {
            // SQL has no way to raise an error but to make one.
            format!(
                "(case when {sent}::{bare_name} = {sent}::{bare_name}::{name} then {sent} \
                else 'too precise for the column: ' || {sent} end::{bare_name})"
            )
        } else {
            format!("({sent}::{bare_name})")
        }
    }
}

/// The name, OID and modifier of each field of a composite, or of a range's bounds.
fn members(row: &PgRow) -> Vec<(String, u32, i32)> {
    serde_json::from_str(row.get("members")).expect("the server makes the JSON")
}

impl Step {
    /// How many decimal places its seconds have.
    pub(super) fn places(self) -> usize {
        9 - self.0.ilog10() as usize
    }

    fn of(places: i32) -> Self {
        Self(10i32.pow(if (0..6).contains(&places) { 9 - places as u32 } else { 3 }))
    }
}

impl Digits {
    /// The scale is a signed number of eleven bits.
    fn of(packed: i32) -> Self {
        Self { precision: packed >> 16, scale: ((packed & 0x7ff) ^ 0x400) - 0x400 }
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use tranche_model::Heap;

    use super::*;
    use crate::postgres::ValueEncoder;

    fn of_kind(kind: Kind) -> PgType {
        let (name, bare_name, oid, array_oid) = Default::default();
        PgType { kind, name, bare_name, oid, array_oid, is_rounded_by_server: false, modifier: -1, structure: None }
    }

    /// Under a German `lc_monetary`, the server would read `1.50` as 150.
    #[test]
    fn money_inside_a_literal_has_the_databases_decimal_separator() {
        let array = of_kind(Kind::Array(Box::new(of_kind(Kind::Money { places: 2, point: ',' }))));
        let (mut heap, mut out) = (Heap::default(), Vec::new());
        let value = heap.new_text("{1.5,-1234.25}");
        ValueEncoder::new(&TimeZone::UTC).encode(&array, value, &heap, &mut out).unwrap();
        assert_eq!(&out[4..], br#"{"1,50","-1234,25"}"#);
    }
}
