//! The format whose records a COBOL copybook lays out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tranche_cobol::{Floats, Settings};

use crate::rules::exactly_one;

/// Records as a COBOL copybook lays them out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one(&["copybook", "copybookFile"]))]
pub struct Cobol {
    /// The copybook's text, in fixed or free format.
    #[schemars(length(min = 1))]
    pub copybook: Option<String>,
    /// The path or URL of the copybook.
    #[schemars(length(min = 1))]
    pub copybook_file: Option<String>,
    /// Where a record ends. `Fixed`, the default, gives each the length of the longest.
    pub framing: Option<RecordFraming>,
    /// For an item that has or is a `REDEFINES`, the expression that says in which records it applies.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub when: BTreeMap<String, String>,
    /// The form of `COMP-1` and `COMP-2`. An EBCDIC file needs it, unless its floats can only be IEEE's.
    pub floats: Option<FloatFormat>,
    /// Whether the fields after an `OCCURS DEPENDING ON` come right after its last element, and not after the room for
    /// all. By default they do in a short record behind an RDW.
    pub odo_slide: Option<bool>,
}

/// How the records of a file are told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum RecordFraming {
    #[default]
    Fixed,
    Lines,
    Rdw,
    RdwLittleEndian,
}

/// IBM's hexadecimal floats, or those of IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum FloatFormat {
    Ibm,
    Ieee,
}

impl Cobol {
    /// What the decoder needs of it.
    pub fn settings(&self) -> Settings {
        let floats = self.floats.map(|format| if format == FloatFormat::Ibm { Floats::Ibm } else { Floats::Ieee });
        Settings { when: self.when.clone(), floats, slides: self.odo_slide }
    }
}
