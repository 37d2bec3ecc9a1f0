//! What an expression may name.

use std::{collections::BTreeMap, sync::Arc};

use jiff::tz::TimeZone;

use crate::{Constant, Parameters, Schema};

/// The variables of an expression on an item.
const ITEM_VARIABLES: [&str; 4] = ["item", "record", "parent", "source"];
/// The counts that a header or a footer sees, in the order of [`Bindings::of_frame`](super::Bindings::of_frame).
pub(super) const FRAME_COUNTS: [&str; 3] = ["count", "number", "groupCount"];

/// What an expression may name.
#[derive(Clone, Debug)]
pub struct Scope {
    pub(super) parameters: Parameters,
    time_zone: TimeZone,
    pub(super) has_item: bool,
    pub(super) has_each: bool,
    pub(super) is_frame: bool,
    pub(super) has_untyped_text: bool,
    pub(super) has_empty_as_null: bool,
    pub(super) has_fixed_widths: bool,
    /// `None` where only the input can tell.
    pub(super) fields: Option<Arc<Schema>>,
    pub(super) parent_fields: Option<Arc<Schema>>,
    pub(super) totals: Option<Arc<Schema>>,
    pub(super) constants: BTreeMap<String, Arc<Constant>>,
}

fn schema_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Arc<Schema>> {
    let mut seen = std::collections::HashSet::new();
    Some(Schema::new(None, names.into_iter().filter(|name| seen.insert(*name))))
}

impl Scope {
    /// The scope of a job, in which expressions see `params`.
    pub fn new(parameters: Parameters, time_zone: TimeZone) -> Self {
        Self {
            parameters,
            time_zone,
            has_item: false,
            has_each: false,
            is_frame: false,
            has_untyped_text: false,
            has_empty_as_null: false,
            has_fixed_widths: false,
            fields: None,
            parent_fields: None,
            totals: None,
            constants: BTreeMap::new(),
        }
    }

    /// The zone of times without an offset.
    pub fn time_zone(&self) -> &TimeZone {
        &self.time_zone
    }

    /// The fields of `item`, if they are known before the input is read.
    pub fn fields(&self) -> Option<&Schema> {
        self.fields.as_deref()
    }

    /// The scope of an expression on an item with any fields. It also sees `item`, `record`, `parent` and `source`.
    pub fn with_item(&self) -> Self {
        Self { has_item: true, fields: None, ..self.clone() }
    }

    /// The same scope, in which `item` has these fields and no others.
    pub fn with_fields<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { has_item: true, fields: schema_of(names), ..self.clone() }
    }

    /// The same scope, in which `parent` has these fields and no others.
    pub fn with_parent_fields<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { parent_fields: schema_of(names), ..self.clone() }
    }

    /// The same scope, for an input whose fields may be text only because nothing gave them a type. Adding or ordering
    /// two of them is then refused if both hold numbers.
    pub fn with_untyped_text(&self) -> Self {
        Self { has_untyped_text: true, ..self.clone() }
    }

    /// The same scope, for an input in which an empty value is read as null. A test for the empty string on an item
    /// then holds for null.
    pub fn with_empty_as_null(&self) -> Self {
        Self { has_empty_as_null: true, ..self.clone() }
    }

    /// The same scope, for text whose layout depends on widths. Padding text that is too long is then an error.
    pub fn with_fixed_widths(&self) -> Self {
        Self { has_fixed_widths: true, ..self.clone() }
    }

    /// Whether it is under `forEach`.
    pub fn has_each(&self) -> bool {
        self.has_each
    }

    /// The scope under `forEach`, which also sees `each`.
    pub fn with_each(&self) -> Self {
        Self { has_each: true, ..self.clone() }
    }

    /// The scope of an `assert`, which also sees these `totals`.
    pub fn with_totals<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { totals: schema_of(names), ..self.clone() }
    }

    /// The scope of a header or a footer around the items of this one. It sees `first`, `count`, `number`,
    /// `groupCount` and these `totals`.
    pub fn for_frame<'a>(&self, totals: impl IntoIterator<Item = &'a str>) -> Self {
        let fields = self.fields.clone().filter(|_| !self.has_each);
        Self {
            is_frame: true,
            has_item: false,
            has_each: false,
            fields,
            ..self.with_totals(totals).with_fixed_widths()
        }
    }

    /// The same scope with a variable that is fixed when compiling.
    pub fn with_constant(&self, name: &str, value: impl Into<Constant>) -> Self {
        let mut scope = self.clone();
        scope.constants.insert(name.to_owned(), Arc::new(value.into()));
        scope
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        let of_item = ITEM_VARIABLES.into_iter().filter(|_| self.has_item);
        let of_frame = FRAME_COUNTS.into_iter().chain(["first"]).filter(|_| self.is_frame);
        let others = [Some("params"), self.has_each.then_some("each"), self.totals.as_ref().map(|_| "totals")];
        of_item.chain(of_frame).chain(others.into_iter().flatten()).chain(self.constants.keys().map(String::as_str))
    }
}
