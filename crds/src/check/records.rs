//! Checks a file's record types and their group.

use tranche_model::{Result, Scope};

use super::{
    Location,
    reader::{check_delimited, check_fields, check_ranges},
    suggest,
};
use crate::{FileReader, Group, RecordType};

/// Returns the scope of expressions on the items, in which any type's field may be named.
pub(super) fn check(file: &FileReader, at: &Location<'_>) -> Result<Scope> {
    if !file.fields.is_empty() {
        return Err(at.field("fields").invalid("belong in each entry of `records`"));
    }
    for (index, kind) in file.records.iter().enumerate() {
        let at = at.field("records").index(index);
        for earlier in &file.records[..index] {
            if earlier.name == kind.name || earlier.pattern == kind.pattern {
                let setting = if earlier.name == kind.name { "name" } else { "match" };
                return Err(at.field(setting).invalid("is that of an earlier record type"));
            }
        }
        if kind.has_header() && file.records[..index].iter().any(RecordType::has_header) {
            return Err(at
                .field("delimited.header")
                .invalid("is true of an earlier record type: give this one `names`"));
        }
        check_layout(file, kind, &at)?;
        if let Some(parent) = &kind.parent {
            let at = at.field("parent");
            find(file, parent, &at)?;
            let is_of_group = |group: &Group| *parent == group.start || Some(parent) == group.end.as_ref();
            if *parent == kind.name || file.group.as_ref().is_some_and(is_of_group) {
                return Err(at.invalid("must be another record type, and not the start or the end of a group"));
            }
        }
    }
    let mut fields: Vec<_> = file.records.iter().flat_map(RecordType::field_names).collect();
    if let Some(group) = &file.group {
        check_group(file, group, &at.field("group"))?;
        fields.extend(file.records.iter().map(|kind| kind.name.as_str()));
    }
    let parents = file.parent_names();
    let parents = file.records.iter().filter(|kind| parents.contains(&kind.name.as_str()));
    let mut scope = at.job.scope().with_item();
    if !file.records.iter().any(is_named_by_header) {
        scope = scope.with_fields(distinct(fields));
    }
    Ok(scope.with_parent_fields(distinct(parents.flat_map(RecordType::field_names).collect())))
}

fn is_named_by_header(kind: &RecordType) -> bool {
    kind.has_header() && kind.field_names().is_empty()
}

fn check_layout(file: &FileReader, kind: &RecordType, at: &Location<'_>) -> Result<()> {
    let layouts = usize::from(kind.delimited.is_some()) + usize::from(kind.fixed_width.is_some());
    if layouts > 1 || layouts == 0 && !kind.fields.is_empty() {
        return Err(at.invalid("needs exactly one of delimited, fixedWidth"));
    }
    check_fields(&kind.fields, at)?;
    check_ranges(kind.fixed_width.is_some(), &kind.fields, at)?;
    if let Some(delimited) = &kind.delimited {
        check_delimited(delimited, &kind.fields, at)?;
        if delimited.comment.is_some() {
            let problem = "has no `comment` here: give such lines a record type without fields";
            return Err(at.field("delimited").invalid(problem));
        }
    }
    let starts_group = file.group.as_ref().is_some_and(|group| group.start == kind.name);
    if is_named_by_header(kind) && (starts_group || file.parent_names().contains(&kind.name.as_str())) {
        return Err(at.invalid("is a parent or starts a group, so it needs `fields`"));
    }
    let has_other_unit = kind.fixed_width.as_ref().is_some_and(|layout| layout.unit.unwrap_or_default() != file.unit());
    if file.record_length.is_some() && (kind.delimited.is_some() || has_other_unit) {
        return Err(at.invalid("with `recordLength`, all record types must be fixedWidth, with the same `unit`"));
    }
    Ok(())
}

fn check_group(file: &FileReader, group: &Group, at: &Location<'_>) -> Result<()> {
    let start = find(file, &group.start, &at.field("start"))?;
    if let Some(end) = &group.end
        && find(file, end, &at.field("end"))? == start
    {
        return Err(at.field("end").invalid("must differ from `start`"));
    }
    let fields = start.field_names();
    match file.records.iter().find(|kind| *kind != start && fields.contains(&kind.name.as_str())) {
        Some(kind) => Err(at.invalid(format!("`{}` names both a field of its start and a record type", kind.name))),
        None => Ok(()),
    }
}

fn find<'a>(file: &'a FileReader, name: &str, at: &Location<'_>) -> Result<&'a RecordType> {
    let hint = || suggest(name, file.records.iter().map(|kind| kind.name.as_str()));
    let found = file.records.iter().find(|kind| kind.name == name);
    found.ok_or_else(|| at.invalid(format!("`{name}` is not in `records`{}", hint())))
}

fn distinct(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_unstable();
    names.dedup();
    names
}
