//! The tree of error classes, and the lists that choose among them.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

use crate::Fault;

/// A node in the tree of error classes, such as `constraint.unique`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ErrorClass(Cow<'static, str>);

macro_rules! built_in_classes {
    ($($constant:ident = $name:literal,)*) => {
        impl ErrorClass {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Self = Self(Cow::Borrowed($name));)*
            const BUILT_IN: &[&str] = &[$($name),*];
        }
    };
}

built_in_classes! {
    PARSE = "parse",
    PARSE_COLUMNS = "parse.columns",
    PARSE_VALUE = "parse.value",
    PARSE_ENCODING = "parse.encoding",
    PARSE_PATTERN = "parse.pattern",
    VALIDATION = "validation",
    EXPRESSION = "expression",
    CONSTRAINT = "constraint",
    UNIQUE = "constraint.unique",
    FOREIGN_KEY = "constraint.foreignKey",
    CHECK = "constraint.check",
    NOT_NULL = "constraint.notNull",
    DATA = "data",
    NO_ROWS = "noRows",
    TRANSIENT = "transient",
    DEADLOCK = "transient.deadlock",
    SERIALIZATION = "transient.serialization",
    LOCK = "transient.lock",
    TIMEOUT = "transient.timeout",
    CONNECTION = "transient.connection",
}

impl ErrorClass {
    /// The class of exactly one SQLSTATE.
    pub fn sqlstate(code: &str) -> Self {
        Self(format!("sqlstate.{code}").into())
    }

    /// A regular expression that matches the name of every class.
    pub fn pattern() -> String {
        format!(
            r"^({}|sqlstate\.[0-9A-Z]{{5}}|custom(\.[A-Za-z0-9_]+)*)$",
            Self::BUILT_IN.join("|").replace('.', r"\.")
        )
    }

    /// The class's name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is `ancestor` or a class below it.
    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.0.strip_prefix(ancestor.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// How closely this class describes a fault: higher is closer, and an exact SQLSTATE is closest.
    fn closeness(&self, fault: &Fault) -> Option<usize> {
        if fault.sqlstate.is_some() && self.0.strip_prefix("sqlstate.") == fault.sqlstate.as_deref() {
            return Some(usize::MAX);
        }
        fault.class.as_ref()?.is_within(self).then_some(self.0.len())
    }
}

impl TryFrom<String> for ErrorClass {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let known = match name.split_once('.') {
            Some(("sqlstate", code)) => {
                code.len() == 5 && code.chars().all(|c| c.is_ascii_digit() || c.is_ascii_uppercase())
            }
            Some(("custom", rest)) => rest.split('.').all(is_word),
            _ => name == "custom" || Self::BUILT_IN.contains(&name.as_str()),
        };
        if known {
            return Ok(Self(name.into()));
        }
        Err(format!("`{name}` is not an error class; use {}, sqlstate.CODE or custom.NAME", Self::BUILT_IN.join(", ")))
    }
}

impl fmt::Display for ErrorClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl schemars::JsonSchema for ErrorClass {
    fn schema_name() -> Cow<'static, str> {
        "ErrorClass".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"title": "ErrorClass", "type": "string", "maxLength": 128, "pattern": Self::pattern()})
    }
}

/// Chooses errors by class: `errors` includes, `except` carves out, and the most specific entry wins.
#[derive(Clone, Debug, Default)]
pub struct ClassFilter {
    /// The classes to include.
    pub errors: Vec<ErrorClass>,
    /// The classes to leave out.
    pub except: Vec<ErrorClass>,
}

impl ClassFilter {
    /// Whether the fault is chosen.
    pub fn matches(&self, fault: &Fault) -> bool {
        let closest = |classes: &[ErrorClass]| classes.iter().filter_map(|class| class.closeness(fault)).max();
        closest(&self.errors) > closest(&self.except)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_entry_wins() {
        let duplicate = Fault::record(ErrorClass::UNIQUE, "duplicate").with_sqlstate("23505");
        let cases: [(&[&str], &[&str], bool); 8] = [
            (&["constraint"], &[], true),
            (&["constraint.check"], &[], false),
            (&["constraint"], &["constraint.unique"], false),
            (&["constraint.unique"], &["constraint"], true),
            (&["sqlstate.23505"], &["constraint.unique"], true),
            (&["constraint.unique"], &["sqlstate.23505"], false),
            (&["constraint"], &["constraint"], false),
            (&[], &[], false),
        ];
        for (errors, except, expected) in cases {
            let classes = |names: &[&str]| names.iter().map(|name| name.to_string().try_into().unwrap()).collect();
            let filter = ClassFilter { errors: classes(errors), except: classes(except) };
            assert_eq!(filter.matches(&duplicate), expected, "{errors:?} except {except:?}");
        }
    }

    #[test]
    fn the_schema_pattern_accepts_what_the_parser_accepts() {
        let pattern = regex::Regex::new(&ErrorClass::pattern()).unwrap();
        let others = ["sqlstate.P0001", "sqlstate.p0001", "sqlstate", "custom", "custom.a.b", "custom.", "parse.x", ""];
        for name in ErrorClass::BUILT_IN.iter().chain(&others) {
            assert_eq!(pattern.is_match(name), ErrorClass::try_from(name.to_string()).is_ok(), "{name}");
        }
    }
}
