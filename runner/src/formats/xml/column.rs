//! One field: what its path matches, and the value of that.

use tranche_crds::{Field, XmlPath, XmlStep};
use tranche_model::{ErrorClass, Fault, FieldType, Heap, Result, Value, write_json_string};

use super::tree::{Element, attribute_text, is_data, is_xsi, local};
use crate::{
    contract::FieldTypes,
    formats::text::field::{CaseVariants, FieldReader, TextHints},
};

pub(super) struct Column {
    pub path: XmlPath,
    name: String,
    /// A field without a `column` takes the item's attribute of its name, if there is no such element.
    may_be_attribute: bool,
    /// The ways to match its names, in the order that they are tried.
    cases: &'static [Case],
    reader: FieldReader,
}

#[derive(Clone, Copy)]
enum Match<'a> {
    Element(Element<'a>),
    /// Its raw value.
    Attribute(&'a str),
}

#[derive(Default)]
pub(super) struct Scratch {
    pub text: String,
    json: String,
}

/// Names as they are written come first. Only if nothing matches so is their case ignored.
#[derive(Clone, Copy)]
enum Case {
    Exact,
    Any,
}

impl Case {
    /// A step with a prefix matches a name as written, and one without matches it in any namespace.
    #[inline]
    fn matches(self, step: &str, names: [&[u8]; 2]) -> bool {
        names.iter().any(|&name| match self {
            Self::Exact => name == step.as_bytes(),
            Self::Any => name.eq_ignore_ascii_case(step.as_bytes()),
        })
    }
}

/// Whether a step could match the element of this name.
pub(super) fn may_match(step: &str, name: &str) -> bool {
    Case::Any.matches(step, [name.as_bytes(), local(name).as_bytes()])
}

impl Column {
    pub(super) fn new(field: &Field, variants: &CaseVariants, types: &FieldTypes) -> Result<Self> {
        let path = XmlPath::parse(field.column()).ok_or_else(|| Fault::invalid_spec("its `column` is not a path"));
        let path = path.map_err(|fault| fault.with_field(&field.name))?;
        Ok(Self {
            may_be_attribute: field.column.is_none() && path.steps.len() == 1 && path.attribute.is_none(),
            name: field.name.clone(),
            cases: if variants.of(field).is_some() { &[Case::Exact] } else { &[Case::Exact, Case::Any] },
            reader: FieldReader::new(field, types, TextHints::default())?,
            path,
        })
    }

    /// Visits each match below `from`, and returns how many there are.
    #[inline]
    fn visit<'a>(&self, from: Element<'a>, each: &mut impl FnMut(Match<'a>)) -> usize {
        let XmlPath { steps, attribute, .. } = &self.path;
        for &case in self.cases {
            let mut count = descend(from, steps, attribute.as_deref(), case, each);
            if count == 0 && self.may_be_attribute {
                count = visit_attributes(from, is_own_data, &steps[0].name, case, each);
            }
            if count > 0 {
                return count;
            }
        }
        0
    }

    pub(super) fn count(&self, from: Element<'_>) -> usize {
        self.visit(from, &mut |_| ())
    }

    /// `from` is the element that the path starts at, if the document is that deep.
    #[inline]
    pub(super) fn value(&self, from: Option<Element<'_>>, scratch: &mut Scratch, heap: &mut Heap) -> Result<Value> {
        let text = match from {
            Some(from) if self.reader.kind() == FieldType::Json => self.json(from, scratch),
            Some(from) => self.text(from, &mut scratch.text),
            None => Ok(None),
        };
        match text.map_err(|fault| fault.with_field(&self.name))? {
            Some(text) => self.reader.value(text, true, heap),
            None => self.reader.null(heap),
        }
    }

    #[inline]
    fn text<'a>(&self, from: Element<'a>, scratch: &'a mut String) -> Result<Option<&'a str>> {
        let mut found = None;
        let count = self.visit(from, &mut |one| found = Some(one));
        let refuse = |class, cause: String| {
            Err(Fault::record(class, cause).with_remedy(
                "Give the field a `column` that leads to one value, such as Bal[Tp/Cd='OPBD']/Amt, or `type: json`",
            ))
        };
        match found {
            None => Ok(None),
            _ if count > 1 => refuse(ErrorClass::PARSE_COLUMNS, format!("has {count} matches")),
            Some(Match::Attribute(raw)) => attribute_text(raw, scratch).map(Some),
            Some(Match::Element(element)) if element.has_children() => {
                refuse(ErrorClass::PARSE_VALUE, "has elements inside it".to_owned())
            }
            Some(Match::Element(element)) => element.text(scratch),
        }
    }

    /// An array of the matches, so that one looks like many. The item itself is always one, and is not wrapped.
    fn json<'a>(&self, from: Element<'_>, scratch: &'a mut Scratch) -> Result<Option<&'a str>> {
        let (Scratch { text, json }, mut result) = (scratch, Ok(()));
        json.clear();
        let count = self.visit(from, &mut |found| {
            json.push(if json.is_empty() { '[' } else { ',' });
            let written = match found {
                Match::Element(element) => element.write_json(text, json),
                Match::Attribute(raw) => attribute_text(raw, text).map(|text| write_json_string(text, json)),
            };
            result = std::mem::replace(&mut result, Ok(())).and(written);
        });
        json.push(']');
        let is_item = self.path.steps.is_empty() && self.path.attribute.is_none();
        result.map(|()| (count > 0).then(|| if is_item { &json[1..json.len() - 1] } else { json.as_str() }))
    }
}

fn descend<'a>(
    from: Element<'a>,
    steps: &[XmlStep],
    attribute: Option<&str>,
    case: Case,
    each: &mut impl FnMut(Match<'a>),
) -> usize {
    match (steps, attribute) {
        ([step, rest @ ..], _) => {
            let matches = |child: &Element<'_>| {
                case.matches(&step.name, child.names()) && step.conditions.iter().all(|it| holds(it, *child, case))
            };
            let below = |child| descend(child, rest, attribute, case, each);
            match from.indexed_children(&step.name) {
                Some(candidates) => candidates.filter(matches).map(below).sum(),
                None => from.children().filter(matches).map(below).sum(),
            }
        }
        // `@type` means `xsi:type` only if the element has no `type` of its own.
        ([], Some(wanted)) => match visit_attributes(from, is_own_data, wanted, case, each) {
            0 => visit_attributes(from, |name, _| is_xsi(name) || name == wanted, wanted, case, each),
            count => count,
        },
        ([], None) => {
            each(Match::Element(from));
            1
        }
    }
}

/// Whether a path leads from an element to this text, without the white space around it.
fn holds((path, wanted): &(XmlPath, String), from: Element<'_>, case: Case) -> bool {
    let (mut scratch, mut is_found) = (String::new(), false);
    let mut compare = |found: Match<'_>| {
        let text = match found {
            Match::Element(element) => element.text(&mut scratch),
            Match::Attribute(raw) => attribute_text(raw, &mut scratch).map(Some),
        };
        is_found |= text.is_ok_and(|text| text.is_some_and(|text| text.trim_ascii() == wanted));
    };
    descend(from, &path.steps, path.attribute.as_deref(), case, &mut compare);
    is_found
}

fn is_own_data(name: &str, value: &str) -> bool {
    is_data(name, value) && !is_xsi(name)
}

fn visit_attributes<'a>(
    element: Element<'a>,
    is_eligible: impl Fn(&str, &str) -> bool,
    wanted: &str,
    case: Case,
    each: &mut impl FnMut(Match<'a>),
) -> usize {
    let attributes = element.candidate_attributes(wanted).filter(|(name, value)| is_eligible(name, value));
    let matches = attributes.filter(|(name, _)| case.matches(wanted, [name.as_bytes(), local(name).as_bytes()]));
    matches.fold(0, |count, (_, raw)| {
        each(Match::Attribute(raw));
        count + 1
    })
}
