//! The columns of a table that holds a file's values, for `tranche init`.

use parquet::{
    basic::{ConvertedType, LogicalType, Type},
    schema::types::ColumnDescriptor,
};
use tranche_model::Result;

use super::{
    footer::Footer,
    scalar::Meaning,
    tree::{Builder, Shape},
};
use crate::{formats::seekable::SeekableBytes, storage::FileBytes};

/// The name and the PostgreSQL type of each column.
pub(crate) fn sql_columns(file: Box<dyn FileBytes>) -> Result<Vec<(String, String)>> {
    let schema = Footer::read(&mut SeekableBytes::new(file)?)?.schema;
    let mut builder = Builder::new(&schema);
    let column = |(index, field): (usize, &parquet::schema::types::TypePtr)| {
        let node = builder.column(index)?;
        let of_leaf = || sql_type(&schema.column(builder.leaves[builder.leaves.len() - 1]));
        let kind = match node.shape {
            Shape::Scalar(_) => of_leaf(),
            // An array's inner lists would all have to be equally long.
            Shape::List(_, element) if matches!(element.shape, Shape::Scalar(meaning) if meaning != Meaning::Json) => {
                of_leaf() + "[]"
            }
            _ => "jsonb".to_owned(),
        };
        Ok((field.name().to_owned(), kind))
    };
    schema.root_schema().get_fields().iter().enumerate().map(column).collect()
}

fn sql_type(column: &ColumnDescriptor) -> String {
    let name = match Meaning::of(column) {
        _ if column.logical_type_ref() == Some(&LogicalType::Unknown) => "text",
        Meaning::Bool => "boolean",
        Meaning::Int if column.physical_type() == Type::INT32 => "integer",
        Meaning::Unsigned if column.converted_type() == ConvertedType::UINT_64 => "numeric(20)",
        Meaning::Int | Meaning::Unsigned => "bigint",
        Meaning::Float => "double precision",
        Meaning::Decimal { scale } => return format!("numeric({},{scale})", column.type_precision()),
        Meaning::Date => "date",
        Meaning::Time { .. } => "time",
        Meaning::Timestamp { is_instant: true, .. } => "timestamptz",
        Meaning::Timestamp { .. } | Meaning::Int96 => "timestamp",
        Meaning::Interval => "interval",
        Meaning::Text => "text",
        Meaning::Json => "jsonb",
        Meaning::Uuid => "uuid",
        Meaning::Bytes => "bytea",
    };
    name.to_owned()
}
