//! The file reader's formats whose records name their own values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Field;

/// An array of objects, or an object that has them under their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JsonArray {
    /// Where the array is, such as `/data/items`. By default it is the whole document.
    pub pointer: Option<String>,
    /// Reads the members of an object in place of an array, and gives each one's key to the field of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub key_field: Option<String>,
}

/// Elements of an XML document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct XmlFragments {
    /// The elements that are items: `Ntry` in any namespace, `{URI}Ntry` in one, or `Stmt/Ntry` under one parent.
    #[schemars(length(min = 1, max = 64))]
    pub fragments: Vec<String>,
}

impl XmlFragments {
    /// A checkpoint holds only as much of the text before it as the `../` paths want.
    pub(super) fn splitting(&self, fields: &[Field]) -> Value {
        let looking_back = fields.iter().map(Field::column).enumerate().filter(|(_, column)| column.contains("../"));
        json!([self.fragments, looking_back.collect::<Vec<_>>()])
    }
}

/// The keys or indexes of a JSON pointer, unless it is not one.
pub fn pointer_steps(pointer: &str) -> Option<Vec<String>> {
    let mut steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
    steps.next().filter(String::is_empty).map(|_| steps.collect())
}

/// An entry of `fragments`.
#[derive(Clone, Debug)]
pub struct FragmentName {
    /// Its namespace, if that matters. Empty is no namespace.
    pub namespace: Option<String>,
    /// The elements that it must be in, outermost first.
    pub parents: Vec<String>,
    /// Its local name.
    pub name: String,
}

impl FragmentName {
    /// Reads `{URI}Parent/Name`, in which all but the name may be left out.
    pub fn parse(text: &str) -> Option<Self> {
        let (namespace, path) = match text.strip_prefix('{') {
            Some(rest) => rest.split_once('}').map(|(namespace, path)| (Some(namespace.to_owned()), path))?,
            None => (None, text),
        };
        let mut parents: Vec<_> = path.split('/').map(str::to_owned).collect();
        parents.iter().all(|name| is_name(name) && !name.contains(':')).then_some(())?;
        Some(Self { namespace, name: parents.pop()?, parents })
    }
}

/// A field's `column` in XML.
#[derive(Clone, Debug, Default)]
pub struct XmlPath {
    /// How many elements above the item it starts.
    pub up: usize,
    /// The elements that it then goes down through.
    pub steps: Vec<XmlStep>,
    /// The attribute that it ends in.
    pub attribute: Option<String>,
}

/// One element on an [`XmlPath`].
#[derive(Clone, Debug)]
pub struct XmlStep {
    /// Its name.
    pub name: String,
    /// Paths from the element, each with a text that it must lead to. They have no conditions of their own.
    pub conditions: Vec<(XmlPath, String)>,
}

impl XmlPath {
    /// Reads a path such as `Amt/@Ccy`, `../Bal[Tp/Cd='OPBD']/Amt` or `.`. A space in a name stands for an underscore,
    /// as in a header.
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut path = Self::default();
        loop {
            let (step, mut rest) = text.split_at(text.find(['/', '[']).unwrap_or(text.len()));
            let (step, mut conditions) = (step.split_whitespace().collect::<Vec<_>>().join("_"), Vec::new());
            while let Some(inside) = rest.strip_prefix('[') {
                let (condition, after) = Self::parse_condition(inside)?;
                conditions.push(condition);
                rest = after;
            }
            match step.strip_prefix('@') {
                _ if is_name(&step) && path.attribute.is_none() => path.steps.push(XmlStep { name: step, conditions }),
                _ if !conditions.is_empty() => return None,
                _ if step == "." => {}
                _ if path.attribute.is_some() => return None,
                _ if step == ".." && path.steps.is_empty() => path.up += 1,
                Some(name) if is_name(name) => path.attribute = Some(name.to_owned()),
                _ => return None,
            }
            if rest.is_empty() {
                return Some(path).filter(|path| path.up == 0 || path.attribute.is_some() || !path.steps.is_empty());
            }
            text = rest.strip_prefix('/')?;
        }
    }

    /// Reads `Tp/Cd='OPBD']`, and returns the text after it too.
    fn parse_condition(text: &str) -> Option<((Self, String), &str)> {
        let (path, rest) = text.split_once('=').filter(|(path, _)| !path.contains('['))?;
        let rest = rest.trim_start();
        let quote = rest.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
        let (value, rest) = rest[1..].split_once(quote)?;
        let path = Self::parse(path).filter(|path| path.up == 0)?;
        Some(((path, value.to_owned()), rest.trim_start().strip_prefix(']')?))
    }
}

fn is_name(name: &str) -> bool {
    let starts = |c: char| !c.is_ascii() || c.is_ascii_alphabetic() || c == '_';
    name.starts_with(starts) && name.chars().all(|c| starts(c) || matches!(c, '0'..='9' | '-' | '.' | ':'))
}
