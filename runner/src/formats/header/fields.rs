//! Finds each field's column among the names.

use std::collections::HashSet;

use tranche_crds::Field;
use tranche_model::{Fault, Result, Schema};

use crate::formats::text::field::CaseVariants;

/// The column of each field, unless the header lacks it. Without `names`, the fields are the columns. Without `fields`,
/// the columns are the fields. `settings` are those of the format that help to find the header.
pub(crate) fn place_fields(names: &[String], fields: &[Field], settings: &str) -> Result<Vec<(Option<usize>, Field)>> {
    match (names, fields) {
        ([], _) => Ok(fields.iter().cloned().enumerate().map(|(index, field)| (Some(index), field)).collect()),
        (_, []) => every_column(names),
        _ => {
            let (header, variants) = (Schema::new(None, names), CaseVariants::among(fields));
            fields.iter().map(|field| Ok((find(&header, field, &variants, settings)?, field.clone()))).collect()
        }
    }
}

fn every_column(names: &[String]) -> Result<Vec<(Option<usize>, Field)>> {
    let mut seen = HashSet::new();
    let named = names.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let field = |(index, name): (usize, &String)| match seen.insert(name.clone()) {
        true => Ok((Some(index), Field::named(name))),
        false => Err(bad_header(format!("column {} has the name of an earlier one", index + 1), names)
            .with_remedy("Name the columns in `names`, with `header: true` if the file has a header")),
    };
    named.map(field).collect()
}

fn find(header: &Schema, field: &Field, variants: &CaseVariants, settings: &str) -> Result<Option<usize>> {
    let (column, names) = (field.column(), header.fields());
    let remedy = format!("Set the field's `column`. If this line is not the header, set `linesToSkip`, {settings}");
    if let Some(variant) = variants.of(field).filter(|_| header.exact_slot(column).is_none()) {
        let cause =
            format!("the header has no column `{column}`, which must match exactly as another field reads `{variant}`");
        return match field.required {
            Some(false) => Ok(None),
            _ => Err(bad_header(cause, names).with_remedy("Write each field's `column` as the header does")),
        };
    }
    let matches = header.matching_slots(column);
    match header.slot(column) {
        Some(cell) if !matches.iter().any(|&later| later > cell && names[later] == names[cell]) => Ok(Some(cell)),
        _ if !matches.is_empty() => Err(bad_header(format!("the header has several columns `{column}`"), names)
            .with_remedy("Name the columns in `names`, with `header: true`")),
        _ if field.required == Some(false) => Ok(None),
        _ => Err(bad_header(format!("the header has no column `{column}`"), names).with_remedy(remedy)),
    }
}

/// What was taken for the header may be a record, so only the detail quotes it.
fn bad_header(message: String, names: &[String]) -> Fault {
    Fault::malformed(message).with_detail(format!("the header is {}", names.join(" | ")))
}
