//! Infers the fields of a fragment, where the manifest gives none.

use std::collections::HashMap;

use tranche_crds::Field;
use tranche_model::{ErrorClass, Fault, FieldType, Result};

use super::tree::{Element, is_xsi, local};
use crate::{
    contract::{FieldTypes, MAX_FIELDS},
    formats::text::document::Stop,
};

/// Lists the paths of all that an item holds, each followed by a space. One with elements inside it ends in a slash.
#[inline]
pub(super) fn list_paths(item: Element<'_>, scratch: &mut String, out: &mut String) -> Result<()> {
    item.data_attributes().for_each(|(name, _)| out.extend(["@", attribute_step(name), " "]));
    for child in item.children() {
        out.extend([child.name(), if child.has_children() { "/ " } else { " " }]);
        for (name, _) in child.data_attributes().filter(|_| !child.has_children()) {
            out.extend([child.name(), "/@", attribute_step(name), " "]);
        }
    }
    if item.has_own_text() && item.text(scratch)?.is_some_and(|text| !text.trim_ascii().is_empty()) {
        out.push_str(if item.has_children() { "./ " } else { ". " });
    }
    Ok(())
}

/// `xsi:type` keeps its prefix, since an element may have a `type` of its own as well.
fn attribute_step(name: &str) -> &str {
    if is_xsi(name) { name } else { local(name) }
}

/// A field for each path of such a list. `Amt/@Ccy` is named `Amt_Ccy`, `@xsi:type` `xsi_type`, and the item's own text `value`.
pub(super) fn fields(paths: &str, types: &FieldTypes) -> Result<Vec<Field>> {
    let (mut fields, mut indexes) = (Vec::<Field>::new(), HashMap::new());
    for entry in paths.split_terminator(' ') {
        let path = entry.trim_end_matches('/');
        let name =
            if path == "." { "value".to_owned() } else { path.replace("/@", "_").replace('@', "").replace(':', "_") };
        let index = *indexes.entry(name.clone()).or_insert(fields.len());
        if index == MAX_FIELDS {
            return Err(Stop::TOO_MANY_FIELDS.fault());
        }
        let is_repeated = index < fields.len();
        if !is_repeated {
            fields.push(Field { column: Some(path.to_owned()), ..Field::named(&name) });
        } else if fields[index].column() != path {
            return Err(Fault::record(ErrorClass::PARSE_COLUMNS, format!("has two things that are named `{name}`"))
                .with_remedy("List them in `fields`, each with its `column`"));
        }
        if (is_repeated || entry.ends_with('/')) && types.get(&name).is_none() {
            fields[index].kind = Some(FieldType::Json);
        }
    }
    Ok(fields)
}

/// The paths in an element, to suggest in place of a misspelt one.
pub(super) fn all_paths(element: Element<'_>, prefix: &str, paths: &mut Vec<String>) {
    paths.extend(element.data_attributes().map(|(name, _)| format!("{prefix}@{name}")).take(100));
    for child in element.children() {
        if paths.len() < 1_000 && prefix.len() < 256 {
            paths.push(format!("{prefix}{}", child.name()));
            all_paths(child, &format!("{prefix}{}/", child.name()), paths);
        }
    }
}
