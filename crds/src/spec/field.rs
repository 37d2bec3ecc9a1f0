//! The fields that a reader makes of a record's text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tranche_model::{FieldType, TextFormat};

/// One field of an item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    /// The name that expressions and writers know it by.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Its type. By default, that of the table's column of the same name, or else `string`.
    #[serde(rename = "type")]
    pub kind: Option<FieldType>,
    /// Its name in the input, if that is another.
    pub column: Option<String>,
    /// Where it stands in a fixed-width record, counted from 1 with both ends included: `1-10`, `7`, or `43-` for the
    /// rest of the line.
    pub range: Option<String>,
    /// How a date or a timestamp is written, such as `%d/%m/%Y`.
    pub format: Option<String>,
    /// What stands in for null, written as in the input.
    pub default: Option<String>,
    /// True makes null an error of the record. False lets the whole column be missing.
    pub required: Option<bool>,
    /// Values that mean null, such as `NA`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub null_if: Vec<String>,
    /// Whether white space around text is removed. By default it is kept, except in fixed-width records.
    pub trim: Option<bool>,
    /// The character between a number's whole part and its fraction.
    pub decimal_separator: Option<char>,
    /// The character between a number's groups of digits.
    pub group_separator: Option<char>,
    /// How many of a number's last digits are its fraction: with 2, `1050` is 10.50.
    #[schemars(range(max = 38))]
    pub implied_decimals: Option<u8>,
}

impl Field {
    /// A field with no settings.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Its name in the input.
    pub fn column(&self) -> &str {
        self.column.as_deref().unwrap_or(&self.name)
    }

    /// Its `range`, if that is set and valid: how many positions come before it, and its last one unless it is open.
    pub fn positions(&self) -> Option<(usize, Option<usize>)> {
        let range = self.range.as_deref()?;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.trim().parse::<u32>().ok().map(|number| number as usize);
        let before = number(first)?.checked_sub(1)?;
        let last = if last.is_empty() { None } else { Some(number(last).filter(|&last| last > before)?) };
        Some((before, last))
    }

    /// How its values are written.
    pub fn text_format(&self) -> TextFormat {
        TextFormat {
            format: self.format.clone(),
            decimal_separator: self.decimal_separator,
            group_separator: self.group_separator,
            implied_decimals: self.implied_decimals,
            decimal_comma_plausible: false,
        }
    }
}
