//! Which items of a copybook become fields, and when each applies.

use std::{collections::BTreeMap, sync::Arc};

use tranche_model::{Expr, Fault, Result, Schema, Scope, suggest};

use crate::{
    Copybook,
    item::{Item, Kind, siblings},
};

/// A field to decode.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// Its name in the result.
    pub name: &'a str,
    /// The name of its item.
    pub column: &'a str,
    /// What is made of its bytes.
    pub form: Form,
    /// Whether a number of only spaces, low values or high values is null, and not an error.
    pub may_be_blank: bool,
}

/// What is made of an item's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The value that the picture says. Text loses the spaces and zero bytes at its ends, and is null if that is all.
    Trimmed,
    /// The same, but text keeps them.
    Padded,
    /// The bytes themselves.
    Bytes,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    /// Its place in the row of the record, or of its table's element.
    pub slot: usize,
    pub form: Form,
    pub may_be_blank: bool,
}

/// What a walk does at one item.
#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    pub output: Option<Output>,
    /// The fields of an element, for a table of groups that is wanted.
    pub element: Option<Arc<Schema>>,
    /// The index of its condition.
    pub condition: Option<usize>,
    /// Whether the item that it redefines is not read where its condition holds.
    pub replaces: bool,
    /// Whether it, or a part of it, is wanted.
    pub is_used: bool,
    /// Whether an item that is wanted comes after it in its record, or in the next element of a table around it.
    pub has_follower: bool,
}

/// An entry of `when`.
pub(crate) struct Condition {
    pub expr: Expr,
    /// The fields that it names, and their items.
    pub schema: Arc<Schema>,
    pub fields: Vec<usize>,
}

pub(crate) struct Plan {
    /// One for each item.
    pub steps: Vec<Step>,
    pub schema: Arc<Schema>,
}

impl Plan {
    pub(crate) fn new(copybook: &Copybook, wanted: &[Wanted<'_>]) -> Result<Self> {
        let items = &copybook.items;
        let mut steps = vec![Step::default(); items.len()];
        for (slot, &Wanted { name, column, form, may_be_blank }) in wanted.iter().enumerate() {
            let index = find_field(copybook, column, form).map_err(|fault| fault.with_field(name))?;
            if steps[index].output.replace(Output { slot, form, may_be_blank }).is_some() {
                let fault = Fault::invalid_spec(format!("`{column}` is read by an earlier field")).with_field(name);
                return Err(fault.with_remedy("Copy that one in a `set`"));
            }
        }
        // A table comes before those within it, which so have their outputs in time.
        for table in (0..items.len()).filter(|&index| items[index].occurs.is_some() && items[index].end > index + 1) {
            let Some(output) = steps[table].output else { continue };
            let fields: Vec<_> = copybook.fields_within(table).collect();
            for (slot, &field) in fields.iter().enumerate() {
                steps[field].output = Some(Output { slot, ..output });
            }
            let names = fields.iter().map(|&field| &items[field].name);
            steps[table].element = (!fields.is_empty()).then(|| Schema::new(None, names));
        }
        for index in (1..items.len()).rev() {
            steps[index].is_used |= steps[index].output.is_some();
            steps[items[index].parent].is_used |= steps[index].is_used;
        }
        let mut plan = Self { steps, schema: Schema::new(None, wanted.iter().map(|field| field.name)) };
        plan.note_followers(items);
        Ok(plan)
    }

    fn note_followers(&mut self, items: &[Item]) {
        for (group, item) in items.iter().enumerate() {
            let is_repeated = item.occurs.is_some() && self.steps[group].is_used;
            let parts: Vec<_> = siblings(items, group + 1..item.end).collect();
            let last_used = parts.iter().rfind(|&&part| self.steps[part].is_used).copied();
            for part in parts {
                let is_before_used = last_used.is_some_and(|last| items[part].area.end <= last);
                // Bytes that have several descriptions keep their full size, whatever tables one of them has.
                let is_alone = items[part].area == (part..items[part].end);
                self.steps[part].has_follower =
                    is_alone && (is_before_used || is_repeated || self.steps[group].has_follower);
            }
        }
    }

    /// Compiles the entries of `when`.
    pub(crate) fn add_conditions(
        &mut self,
        copybook: &Copybook,
        when: &BTreeMap<String, String>,
        scope: &Scope,
    ) -> Result<Vec<Condition>> {
        let scope = scope.with_fields(names(copybook)).with_empty_as_null();
        let mut conditions = Vec::new();
        for (name, source) in when {
            let in_entry = |fault: Fault| fault.at(format_args!("when.{name}"));
            let index = find(copybook, name).map_err(in_entry)?;
            let condition = compile(copybook, index, source, &scope).map_err(in_entry)?;
            if self.steps[index].condition.replace(conditions.len()).is_some() {
                return Err(in_entry(Fault::invalid_spec("names the same item as an earlier entry")));
            }
            // A condition that looks at the redefined item as a whole takes that for valid.
            self.steps[index].replaces = !condition.fields.contains(&copybook.items[index].area.start);
            conditions.push(condition);
        }
        Ok(conditions)
    }
}

fn names(copybook: &Copybook) -> impl Iterator<Item = &str> {
    copybook.items.iter().map(|item| item.name.as_str()).filter(|name| !name.is_empty())
}

fn find(copybook: &Copybook, name: &str) -> Result<usize> {
    let unknown =
        || Fault::invalid_spec(format!("the copybook has no item `{name}`{}", suggest(name, names(copybook))));
    copybook.find(name).ok_or_else(unknown)
}

fn find_field(copybook: &Copybook, name: &str, form: Form) -> Result<usize> {
    let index = find(copybook, name)?;
    match copybook.table_of(index) {
        0 if form == Form::Bytes => Ok(index),
        0 => check_has_value(copybook, index).map(|()| index),
        table => Err(Fault::invalid_spec(format!(
            "`{name}` is in each element of the list `{}`",
            copybook.items[table].name
        ))
        .with_remedy("Name the list, and write its elements with `forEach`")),
    }
}

/// A group's value is its text.
fn check_has_value(copybook: &Copybook, index: usize) -> Result<()> {
    let item = &copybook.items[index];
    let is_plain_group = matches!(item.kind, Kind::Group) && item.occurs.is_none();
    match is_plain_group && copybook.items[index..item.end].iter().any(|part| part.is_binary() || part.varies()) {
        true => Err(Fault::invalid_spec(format!("`{}` is a group that is not plain text: name its parts", item.name))),
        false => Ok(()),
    }
}

fn compile(copybook: &Copybook, user: usize, source: &str, scope: &Scope) -> Result<Condition> {
    let expr = Expr::compile(source, scope)?;
    let names = expr.fields_of_item().ok_or_else(|| Fault::invalid_spec("must name each field, as in `item.type`"))?;
    let mut fields = names.iter().map(|name| find(copybook, name)).collect::<Result<Vec<_>>>()?;
    fields.sort_unstable();
    fields.dedup();
    for &field in &fields {
        check_has_value(copybook, field)?;
        if !copybook.is_known_at(field, user) {
            let name = &copybook.items[field].name;
            return Err(Fault::invalid_spec(format!(
                "`{name}` is in another table, or after one that is not read yet"
            )));
        }
    }
    let schema = Schema::new(None, fields.iter().map(|&field| &copybook.items[field].name));
    Ok(Condition { expr, schema, fields })
}
