//! The field names that rows share.

use std::{collections::HashMap, sync::Arc};

/// The names of a row's fields, and of its record type. Make one for each shape of row and reuse it: processors and
/// writers resolve names once for each schema that they meet.
#[derive(Debug)]
pub struct Schema {
    record: Option<String>,
    fields: Vec<String>,
    slots: HashMap<String, Vec<usize>>,
    varies: bool,
}

impl Schema {
    /// A schema with these fields. `record` names the record type, where the input has several.
    pub fn new(record: Option<&str>, fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        Self::build(record, fields, record.is_some())
    }

    /// A schema of a row whose neighbours may have other fields, as in JSON. To an expression, a field that such a row
    /// lacks is null and not a misspelling. The same goes for any row that has a record type.
    pub fn varying(record: Option<&str>, fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        Self::build(record, fields, true)
    }

    /// The schema of the same kind of row with other fields.
    pub fn with_fields(&self, fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        Self::build(self.record(), fields, self.varies)
    }

    fn build(record: Option<&str>, fields: impl IntoIterator<Item = impl Into<String>>, varies: bool) -> Arc<Self> {
        let fields: Vec<String> = fields.into_iter().map(Into::into).collect();
        let mut slots: HashMap<_, Vec<_>> = HashMap::new();
        for (slot, field) in fields.iter().enumerate() {
            slots.entry(fold_name(field)).or_default().push(slot);
        }
        Arc::new(Self { record: record.map(str::to_owned), fields, slots, varies })
    }

    /// Whether other rows of the same input may have other fields.
    pub fn varies(&self) -> bool {
        self.varies
    }

    /// The name of the record type.
    pub fn record(&self) -> Option<&str> {
        self.record.as_deref()
    }

    /// The names of the fields.
    #[inline]
    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    /// Where a field is: the one with exactly this name, or else the only one that matches by [`fold_name`].
    pub fn slot(&self, name: &str) -> Option<usize> {
        match self.slots.get(&fold_name(name))?.as_slice() {
            &[only] => Some(only),
            several => several.iter().copied().find(|&slot| self.fields[slot] == name),
        }
    }
}

/// The form in which names are compared: lower case, no outer spaces, and one underscore for each run of spaces.
pub fn fold_name(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join("_").to_lowercase()
}

/// Remembers something that was worked out from a schema, such as which slot goes to which column.
#[derive(Clone, Debug)]
pub struct PerSchema<T> {
    plans: Vec<(Arc<Schema>, T)>,
}

impl<T> Default for PerSchema<T> {
    fn default() -> Self {
        Self { plans: Vec::new() }
    }
}

impl<T> PerSchema<T> {
    /// Keeps memory and search time bounded when an input has endless shapes, as JSON can.
    const CAPACITY: usize = 128;

    /// The plan for this schema, made by `plan` if there is none yet.
    #[inline]
    pub fn get<E>(&mut self, schema: &Arc<Schema>, plan: impl FnOnce(&Schema) -> Result<T, E>) -> Result<&mut T, E> {
        let index = match self.plans.iter().rposition(|(known, _)| Arc::ptr_eq(known, schema)) {
            Some(index) => index,
            None => self.add(schema, plan)?,
        };
        Ok(&mut self.plans[index].1)
    }

    #[cold]
    fn add<E>(&mut self, schema: &Arc<Schema>, plan: impl FnOnce(&Schema) -> Result<T, E>) -> Result<usize, E> {
        if self.plans.len() == Self::CAPACITY {
            self.plans.clear();
        }
        self.plans.push((Arc::clone(schema), plan(schema)?));
        Ok(self.plans.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_whatever_their_case_or_spacing_unless_that_is_ambiguous() {
        let schema = Schema::new(None, [" Trade  Date ", "id", "ID"]);
        assert_eq!(schema.slot("trade_date"), Some(0));
        assert_eq!(schema.slot("ID"), Some(2));
        assert_eq!(schema.slot("Id"), None);
    }
}
