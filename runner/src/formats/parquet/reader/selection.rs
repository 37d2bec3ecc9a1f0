//! The columns of a file that are decoded, and the fields that are made of them.

use std::sync::Arc;

use parquet::schema::types::SchemaDescriptor;
use tranche_crds::Field;
use tranche_model::{Heap, Result, Row, Schema, Value};

use super::{
    fields::{TypedField, find},
    printer::{PrintedColumn, Printer},
    tree::{Builder, Node},
};
use crate::{contract::FieldTypes, formats::text::field::CaseVariants};

pub(super) struct Selection {
    /// The first are those that [`Self::compared`] names.
    pub columns: Vec<Node>,
    names: Vec<String>,
    /// How many columns show whether a record has changed. They stay the same if `fields` is edited half-way.
    compared_count: usize,
    /// The file's index of each leaf of the columns.
    pub leaves: Vec<usize>,
    pub schema: Arc<Schema>,
    /// Each with the index of its column among those that are decoded.
    fields: Vec<(Option<usize>, TypedField)>,
    text: String,
}

impl Selection {
    pub(super) fn new(
        file: &SchemaDescriptor,
        fields: &[Field],
        types: &FieldTypes,
        compared: Option<&[String]>,
    ) -> Result<Self> {
        let all = Schema::new(None, file.root_schema().get_fields().iter().map(|field| field.name()));
        let fields = match fields {
            [] => all.fields().iter().map(|name| Field::named(name)).collect(),
            listed => listed.to_vec(),
        };
        let variants = CaseVariants::among(&fields);
        let places: Vec<_> = fields.iter().map(|field| find(&all, field, &variants)).collect::<Result<_>>()?;
        let mut read: Vec<usize> = places.iter().flatten().copied().collect();
        // A file that is saved again may have its columns in another order.
        read.sort_by_key(|&index| &all.fields()[index]);
        read.dedup();
        let mut decoded = match compared {
            Some(names) => names.iter().filter_map(|name| all.exact_slot(name)).collect(),
            None => read.clone(),
        };
        let compared_count = decoded.len();
        read.retain(|index| !decoded.contains(index));
        decoded.extend(read);
        let mut builder = Builder::new(file);
        let columns = decoded.iter().map(|&index| builder.column(index)).collect::<Result<_>>()?;
        let typed = places.iter().zip(&fields).map(|(place, field)| {
            Ok((decoded.iter().position(|&index| Some(index) == *place), TypedField::new(field, types)?))
        });
        Ok(Self {
            schema: Schema::new(None, fields.iter().map(|field| &field.name))
                .with_absent(|slot, _| places[slot].is_none()),
            names: decoded.iter().map(|&index| all.fields()[index].clone()).collect(),
            fields: typed.collect::<Result<_>>()?,
            leaves: builder.leaves,
            text: String::new(),
            compared_count,
            columns,
        })
    }

    pub(super) fn compared(&self) -> &[String] {
        &self.names[..self.compared_count]
    }

    /// The name of the first field that reads a column, if one does.
    pub(super) fn reader_of(&self, column: usize) -> Option<&str> {
        self.fields.iter().position(|(own, _)| *own == Some(column)).map(|slot| &*self.schema.fields()[slot])
    }

    pub(super) fn printer(&self) -> Printer {
        let mut columns: Vec<_> = self.names.iter().map(|name| PrintedColumn::new(name)).collect();
        for (place, (column, field)) in self.fields.iter().enumerate().rev() {
            if let Some(column) = column.map(|column| &mut columns[column]) {
                (column.place, column.kind, column.decodes_bytes) = (Some(place), field.kind(), field.decodes_bytes);
            }
        }
        Printer(columns)
    }

    /// The item of a record that has these values in the columns.
    #[inline]
    pub(super) fn item(&mut self, values: &[Value], heap: &mut Heap) -> Result<Row> {
        let item = heap.new_row(&self.schema);
        for (slot, (column, field)) in self.fields.iter().enumerate() {
            let value = field.value(column.map_or(Value::Null, |column| values[column]), heap, &mut self.text)?;
            heap.set(item, slot, value);
        }
        Ok(item)
    }
}
