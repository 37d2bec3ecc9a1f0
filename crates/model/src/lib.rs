//! The rules of Tranche that need neither Kubernetes nor a database: values and their conversion, error classes,
//! expressions and instance identity.

mod bytes;
mod cell_range;
mod class;
mod convert;
mod decimal;
mod encoding;
mod expr;
mod fault;
mod formula;
mod heap;
mod instant;
mod packed;
mod parameters;
mod parsed_json;
mod schema;
mod suggest;
mod value;

pub use bytes::{NOT_BYTES, parse_bytes};
pub use cell_range::{CellRange, cell_position, column_name};
pub use class::{ClassFilter, ErrorClass};
pub use convert::{
    Converter, DecimalSeparatorSeen, JsonParser, MAX_JSON_DEPTH, NULL_REMEDY, TextFormat, column_has_decimal_commas,
    is_amount, is_truncated_int, looks_like_null, parse_infinity, read_json, refuse_ambiguous_point,
    with_number_remedy, write_json, write_json_quoting_decimals, write_json_string, write_text,
};
pub use decimal::Decimal;
pub use encoding::{CodePage, Encoding};
pub use expr::{Bindings, Constant, Expr, PassedOn, Scope, Template, Term, Total, TotalExpr};
pub use fault::{Fault, FaultParts, FaultScope, Reason, Result};
pub use formula::is_formula;
pub use heap::{Heap, Row, Span};
pub use instant::Instant;
pub use packed::{pack_bytes, pack_with, unpack_array, unpack_bytes};
pub use parameters::{Parameter, Parameters};
pub use schema::{PerSchema, Schema, fold_name};
pub use suggest::suggest;
pub use value::{FieldType, Value, widen_float};
