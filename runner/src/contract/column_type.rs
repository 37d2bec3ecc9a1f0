//! The types of columns, for files that state them.

use serde::{Deserialize, Serialize};
use tranche_model::FieldType;

/// What a column holds, as its source declares it or as its values so far show. Checkpoints store it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum ColumnType {
    /// There have been only nulls.
    #[default]
    Unknown,
    Bool,
    Int32,
    Int64,
    Float,
    Decimal {
        /// The digits before the point.
        whole: u8,
        places: u8,
        /// Whether no later value is to be expected that has more digits.
        is_declared: bool,
    },
    Text,
    Json,
    Bytes,
    Uuid,
    Date,
    Time,
    Timestamp {
        is_instant: Option<bool>,
        /// Whether a value has had a fraction of a microsecond.
        has_nanos: bool,
        /// Whether a value has been too far from 1970 to be counted in nanoseconds.
        is_far: bool,
    },
    List(Box<Self>),
    /// This type or lists of it, to any depth. PostgreSQL does not declare how many dimensions an array has.
    Elements(Box<Self>),
    Struct(Vec<(String, Self)>),
    Map(FieldType, Box<Self>),
}

impl ColumnType {
    /// A decimal with at least so many places.
    pub(crate) fn decimal(places: u8) -> Self {
        Self::Decimal { whole: 0, places, is_declared: false }
    }

    pub(crate) fn timestamp(is_instant: Option<bool>) -> Self {
        Self::Timestamp { is_instant, has_nanos: false, is_far: false }
    }
}

impl From<FieldType> for ColumnType {
    fn from(kind: FieldType) -> Self {
        match kind {
            FieldType::String => Self::Text,
            FieldType::Int => Self::Int64,
            FieldType::Decimal => Self::decimal(0),
            FieldType::Float => Self::Float,
            FieldType::Bool => Self::Bool,
            FieldType::Date => Self::Date,
            FieldType::Timestamp => Self::timestamp(None),
            FieldType::Json => Self::Json,
            FieldType::Bytes => Self::Bytes,
        }
    }
}
