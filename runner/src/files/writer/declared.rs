//! The types that a step's reader declares for a file's columns. With them, an export has the same types whatever rows
//! it happens to have.

use std::sync::Arc;

use tranche_crds::{FileWriter, Reader};
use tranche_model::Schema;

use crate::{
    contract::{ColumnType, StepContext},
    formats::DeclaredTypes,
};

pub(super) fn declared_types(spec: &Arc<FileWriter>, context: &StepContext) -> DeclaredTypes {
    let (spec, context) = (Arc::clone(spec), context.clone());
    Box::new(move |index, column| match spec.fields.get(index) {
        Some(field) if field.places.is_some() => ColumnType::decimal(field.places.unwrap_or_default()),
        Some(field) if field.value.is_some() || field.format.is_some() || field.is_numeric() => ColumnType::Unknown,
        field => of_item_field(field.map_or(column, |field| &field.name), &spec, &context).unwrap_or_default(),
    })
}

fn of_item_field(name: &str, spec: &FileWriter, context: &StepContext) -> Option<ColumnType> {
    let step = context.spec();
    step.writers.iter().find(|writer| writer.file.as_ref() == Some(spec) && writer.for_each.is_none())?;
    let slot_among = |names: Vec<&String>| Schema::new(None, names).slot(name);
    let in_query = |connection: &Option<String>, query: &str| {
        let columns = context.query_columns.get(connection.as_deref(), query)?;
        Some(slot_among(columns.iter().map(|column| &column.name).collect()).map(|slot| columns[slot].kind.clone()))
    };
    for processor in step.processors.iter().rev() {
        match &processor.lookup {
            Some(lookup) if let Some(kind) = in_query(&lookup.connection, &lookup.query)? => return Some(kind),
            _ if processor.changes(name) => return None,
            _ => {}
        }
    }
    match step.reader.as_ref()? {
        Reader { postgres: Some(reader), .. } => in_query(&reader.connection, &reader.query)?,
        Reader { file: Some(reader), .. } => {
            reader.fields[slot_among(reader.fields.iter().map(|field| &field.name).collect())?].kind.map(Into::into)
        }
        _ => None,
    }
}
