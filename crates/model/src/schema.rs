//! The field names that rows share.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::{FieldType, suggest};

/// The names of a row's fields, and of its record type. Make one for each shape of row and reuse it: processors and
/// writers resolve names once for each schema that they meet.
#[derive(Clone, Debug)]
pub struct Schema {
    record: Option<String>,
    fields: Vec<String>,
    slots: HashMap<String, Vec<usize>>,
    varies: bool,
    /// The type that the names have as the keys of a map. Only a map literal or a Parquet map has any other than text.
    key_type: FieldType,
    has_data_keys: bool,
    is_unconfirmed: bool,
    absent: HashSet<String>,
}

impl Schema {
    /// A schema with these fields. `record` names the record type, where the input has several.
    pub fn new(record: Option<&str>, fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        Arc::new(Self::build(record, fields, record.is_some()))
    }

    /// A schema of a row whose neighbours may have other fields, as in JSON. To an expression, a field that such a row
    /// lacks is null and not a misspelling. The same goes for any row that has a record type.
    pub fn varying(record: Option<&str>, fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        Arc::new(Self::build(record, fields, true))
    }

    /// A schema whose names are from a file's first row, which nothing shows to be a header. They may be a record's
    /// values, so no message may quote them.
    pub fn unconfirmed(fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        Arc::new(Self { is_unconfirmed: true, ..Self::build(None, fields, false) })
    }

    /// The schema of a map whose keys, given as text, have this type.
    pub(crate) fn of_map(keys: Vec<String>, key_type: FieldType) -> Arc<Self> {
        Arc::new(Self { key_type, ..Self::build(None, keys, true) })
    }

    /// The schema of a map that its input declares as one, so that its keys are values and not names.
    pub fn of_entries(keys: Vec<String>, key_type: FieldType) -> Arc<Self> {
        Arc::new(Self { key_type, has_data_keys: true, ..Self::build(None, keys, true) })
    }

    /// Whether it is [of entries](Self::of_entries).
    pub fn has_data_keys(&self) -> bool {
        self.has_data_keys
    }

    /// The schema of the same kind of row with other fields.
    pub fn with_fields(&self, fields: impl IntoIterator<Item = impl Into<String>>) -> Arc<Self> {
        let (is_unconfirmed, absent) = (self.is_unconfirmed, self.absent.clone());
        Arc::new(Self { is_unconfirmed, absent, ..Self::build(self.record(), fields, self.varies) })
    }

    /// The same schema, in which just the fields that pass this test are [absent](Self::is_absent).
    pub fn with_absent(&self, is_absent: impl Fn(usize, &str) -> bool) -> Arc<Self> {
        let absent = self.fields.iter().enumerate().filter(|(slot, name)| is_absent(*slot, name));
        Arc::new(Self { absent: absent.map(|(_, name)| name.clone()).collect(), ..self.clone() })
    }

    /// Whether the input has no column for this field, so that a null in it says nothing about its value.
    pub fn is_absent(&self, name: &str) -> bool {
        !self.absent.is_empty() && self.slot(name).is_some_and(|slot| self.absent.contains(&self.fields[slot]))
    }

    fn build(record: Option<&str>, fields: impl IntoIterator<Item = impl Into<String>>, varies: bool) -> Self {
        let fields: Vec<String> = fields.into_iter().map(Into::into).collect();
        let mut slots: HashMap<_, Vec<_>> = HashMap::new();
        for (slot, field) in fields.iter().enumerate() {
            slots.entry(fold_name(field)).or_default().push(slot);
        }
        let record = record.map(str::to_owned);
        Self {
            record,
            fields,
            slots,
            varies,
            key_type: FieldType::String,
            has_data_keys: false,
            is_unconfirmed: false,
            absent: HashSet::new(),
        }
    }

    /// The type that the names have as the keys of a map.
    pub fn key_type(&self) -> FieldType {
        self.key_type
    }

    /// Whether its names [may be a record's values](Self::unconfirmed).
    pub fn is_unconfirmed(&self) -> bool {
        self.is_unconfirmed
    }

    /// Ends a message about a field that it lacks, as [`suggest`] does.
    pub fn suggest(&self, name: &str) -> String {
        let is_near = |field: &&str| strsim::osa_distance(&fold_name(field), &fold_name(name)) <= 1 + name.len() / 8;
        let mut fields = self.fields.iter().map(String::as_str);
        if !self.is_unconfirmed {
            return suggest(name, fields);
        }
        match fields.find(is_near) {
            Some(near) => suggest(name, [near]),
            None => " in the file's first row; if that is not a header, set `delimited.names`".to_owned(),
        }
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
        match self.matching_slots(name) {
            &[only] => Some(only),
            several => several.iter().copied().find(|&slot| self.fields[slot] == name),
        }
    }

    /// Where the first field with exactly this name is.
    pub fn exact_slot(&self, name: &str) -> Option<usize> {
        /// Among so few fields, a search is faster than folding the name.
        const FEW_FIELDS: usize = 32;
        if self.fields.len() <= FEW_FIELDS {
            return self.fields.iter().position(|field| field == name);
        }
        self.matching_slots(name).iter().copied().find(|&slot| self.fields[slot] == name)
    }

    /// Where the fields are that match this name by [`fold_name`].
    pub fn matching_slots(&self, name: &str) -> &[usize] {
        self.slots.get(&fold_name(name)).map_or(&[], Vec::as_slice)
    }

    /// A field that matches this name by [`fold_name`], but is written differently: `Id` for `id`.
    pub fn case_variant_of(&self, name: &str) -> Option<&str> {
        self.matching_slots(name).iter().map(|&slot| self.fields[slot].as_str()).find(|field| *field != name)
    }

    /// As [`Self::slot`], for one of the names in `wanted`. One that has a case variant there matches only exactly,
    /// or else it would take the variant's value.
    pub fn slot_among(&self, name: &str, wanted: &Self) -> Option<usize> {
        self.slot(name).filter(|&slot| self.fields[slot] == name || wanted.case_variant_of(name).is_none())
    }
}

/// The form in which names are compared: lower case, no outer spaces, and one underscore for each run of spaces.
pub fn fold_name(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join("_").to_lowercase()
}

/// Remembers something that was worked out from a schema, such as which slot goes to which column.
#[derive(Clone, Debug)]
pub struct PerSchema<T> {
    entries: Vec<(Arc<Schema>, T)>,
}

impl<T> Default for PerSchema<T> {
    fn default() -> Self {
        Self { entries: Vec::new() }
    }
}

impl<T> PerSchema<T> {
    /// Keeps memory and search time bounded when an input has ever new shapes, as JSON can.
    const CAPACITY: usize = 128;

    /// The entry for this schema, made by `make` if there is none yet.
    #[inline]
    pub fn get<E>(&mut self, schema: &Arc<Schema>, make: impl FnOnce(&Schema) -> Result<T, E>) -> Result<&mut T, E> {
        let index = match self.entries.iter().rposition(|(known, _)| Arc::ptr_eq(known, schema)) {
            Some(index) => index,
            None => self.add(schema, make)?,
        };
        Ok(&mut self.entries[index].1)
    }

    #[cold]
    fn add<E>(&mut self, schema: &Arc<Schema>, make: impl FnOnce(&Schema) -> Result<T, E>) -> Result<usize, E> {
        if self.entries.len() == Self::CAPACITY {
            self.entries.clear();
        }
        self.entries.push((Arc::clone(schema), make(schema)?));
        Ok(self.entries.len() - 1)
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
