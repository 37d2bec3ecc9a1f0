//! The names of a table's columns, for the formats that have a header.

mod fields;
mod titles;

use std::collections::HashSet;

use tranche_crds::Field;
use tranche_model::{ErrorClass, Fault, Reason, Result, fold_name};

pub(super) use self::{
    fields::place_fields,
    titles::{SAMPLE_ROWS, filled_length, find},
};
use crate::contract::FieldTypes;

/// The names that the manifest, or else the table, lets one expect in a header.
pub(super) struct KnownNames {
    /// The folded names that the manifest gives to columns.
    declared: HashSet<String>,
    types: FieldTypes,
    is_header_set: bool,
}

impl KnownNames {
    pub(super) fn new(header: Option<bool>, names: &[String], fields: &[Field], types: &FieldTypes) -> Self {
        let declared = fields.iter().map(Field::column).chain(names.iter().map(String::as_str));
        Self { declared: declared.map(fold_name).collect(), types: types.clone(), is_header_set: header.is_some() }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        match self.declared.is_empty() {
            true => self.types.get(name).is_some(),
            false => self.declared.contains(&fold_name(name)),
        }
    }

    /// Whether the manifest or the table shows that these names are not the values of a file's first record.
    pub(super) fn confirms(&self, names: &[String]) -> bool {
        let known = names.iter().filter(|name| self.types.get(name).is_some()).count();
        self.is_header_set || !self.declared.is_empty() || known * 2 >= names.len()
    }
}

/// `names` means that there is no header, so one that is there would be loaded as a record.
pub(super) fn refuse_as_record(first_row: &[String], names: &[String]) -> Result<()> {
    let repeats = |(cell, name): &(&String, &String)| !name.is_empty() && fold_name(cell) == fold_name(name);
    if first_row.iter().zip(names).filter(repeats).count() * 2 > names.len() {
        return Err(Fault::new(Reason::AmbiguousInput, "the first row has the `names` of the columns")
            .with_remedy("Set `header`: to true if that row is a header, or to false if it is a record"));
    }
    Ok(())
}

/// The names that were found in a header, unless `names` replaces them.
pub(super) fn renamed(found: Vec<String>, names: &[String]) -> Result<Vec<String>> {
    if !names.is_empty() && (found.len() < names.len() || found[names.len()..].iter().any(|it| !it.is_empty())) {
        let message = format!("the header has {} columns, and `names` has {}", found.len(), names.len());
        return Err(Fault::malformed(message)
            .with_remedy("Give `names` one for each column. If this line is not the header, set `linesToSkip`"));
    }
    Ok(if names.is_empty() { found } else { names.to_vec() })
}

pub(super) fn header_again() -> Fault {
    Fault::record(ErrorClass::PARSE_PATTERN, "is the header again")
}
