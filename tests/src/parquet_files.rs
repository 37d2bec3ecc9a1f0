//! Makes and reads small Parquet files with the library alone.

use std::sync::Arc;

use parquet::{
    data_type::{ByteArray, ByteArrayType},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

/// One level of a leaf: its repetition, its definition, and its value if it has one.
pub(crate) type Level = (i16, i16, Option<String>);

/// A file whose leaves are all byte arrays. Each row group has the levels of each leaf.
pub(crate) fn file(fields: &str, groups: &[Vec<Vec<Level>>], properties: WriterProperties) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    for leaves in groups {
        let mut group = file.next_row_group().unwrap();
        for levels in leaves {
            let (repetitions, definitions): (Vec<_>, Vec<_>) = levels.iter().map(|level| (level.0, level.1)).unzip();
            let values: Vec<ByteArray> = levels.iter().filter_map(|level| Some(level.2.as_deref()?.into())).collect();
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<ByteArrayType>().write_batch(&values, Some(&definitions), Some(&repetitions)).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

/// A file of text columns, with so many rows in each group.
pub(crate) fn table<const N: usize>(names: [&str; N], rows: &[[String; N]], group_rows: usize) -> Vec<u8> {
    let leaves = |rows: &[[String; N]]| {
        (0..N).map(|column| rows.iter().map(|row| (0, 1, Some(row[column].clone()))).collect()).collect()
    };
    let fields = names.map(|name| format!("optional binary {name} (STRING);")).concat();
    file(&fields, &rows.chunks(group_rows).map(leaves).collect::<Vec<_>>(), WriterProperties::default())
}
