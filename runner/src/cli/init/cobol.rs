//! `tranche init --copybook`, in which the copybook gives the names and the types.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tranche_cobol::Copybook;
use tranche_crds::RecordFraming;
use tranche_model::{Encoding, FieldType};

use super::{
    layout, path_in_manifest,
    render::{Draft, literal_path},
};
use crate::{
    cli::{Error, Result, assignment},
    files::parse_copybook,
    formats::framing_shown,
};

#[derive(clap::Args)]
#[group(id = "cobol")]
#[command(next_help_heading = "Settings of a COBOL file")]
pub(super) struct Settings {
    /// The copybook that lays out the file's records.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "lines_to_skip", "delimiter", "names"])]
    copybook: Option<PathBuf>,
    /// Where a record ends. By default the file tells.
    #[arg(long, requires = "copybook", value_parser = ["Fixed", "Lines", "Rdw", "RdwLittleEndian"])]
    framing: Option<String>,
    /// In which records a redefinition applies, such as "contacts=item.segment_id == 'P'".
    #[arg(long, requires = "copybook", value_name = "NAME=EXPRESSION", value_parser = assignment)]
    when: Vec<(String, String)>,
    /// The form of COMP-1 and COMP-2.
    #[arg(long, requires = "copybook", value_parser = ["Ibm", "Ieee"])]
    floats: Option<String>,
    /// Whether the fields after an OCCURS DEPENDING ON come right after its last element.
    #[arg(long, requires = "copybook", value_name = "true|false")]
    odo_slide: Option<bool>,
}

/// What the copybook and the top of the file have shown.
pub(super) struct Found {
    /// Those of a `file` reader, but for its `path` and `fields`.
    pub settings: Map<String, Value>,
    copybook: Copybook,
    notes: Vec<String>,
}

impl Settings {
    /// `None` without a copybook. `folder` is that of the manifest.
    pub(super) fn resolve(&self, common: &layout::Settings, file: &Path, folder: &Path) -> Result<Option<Found>> {
        let Some(path) = &self.copybook else { return Ok(None) };
        let (top, mut notes) = (common.first_bytes(file)?.1, Vec::new());
        let label = common.encoding.as_deref().unwrap_or_else(|| {
            let is_ebcdic = is_ebcdic(&top);
            notes.extend(is_ebcdic.then(|| {
                "The file is EBCDIC, but does not show its code page. If that is not cp037, change `encoding`."
                    .to_owned()
            }));
            if is_ebcdic { "cp037" } else { "utf-8" }
        });
        let encoding =
            Encoding::for_label(label).ok_or_else(|| Error::Usage(format!("`{label}` is not a known encoding")))?;
        let text =
            std::fs::read(path).map_err(|error| Error::Usage(format!("cannot read {}: {error}", path.display())))?;
        let copybook = parse_copybook(&text, encoding).map_err(|fault| fault.at(path.display()))?;

        let shown = Some(framing_shown(&top, &copybook)).filter(|&shown| shown != RecordFraming::Fixed);
        let when: Map<_, _> = self.when.iter().map(|(name, condition)| (name.clone(), json!(condition))).collect();
        let has_condition = |name: &&str| when.keys().any(|key| copybook.field(key).is_some_and(|it| it.name == *name));
        notes.extend(copybook.redefinitions().filter(|name| !has_condition(name)).map(|name| {
            format!("{name} redefines other bytes, and is read from every record unless `when` says which have it.")
        }));
        let cobol = layout::without_nulls(json!({
            "copybookFile": literal_path(&path_in_manifest(path, folder)?),
            "framing": self.framing.as_ref().map_or(json!(shown), |framing| json!(framing)),
            "when": (!when.is_empty()).then_some(&when),
            "floats": self.floats,
            "odoSlide": self.odo_slide,
        }));
        let settings = layout::without_nulls(json!({"entries": common.entries, "encoding": label, "cobol": cobol}));
        Ok(Some(Found { settings, copybook, notes }))
    }
}

impl Found {
    /// Puts the copybook's types in place of those that the values suggest.
    pub(super) fn declare(self, draft: &mut Draft) {
        draft.declare(self.notes, |column| match self.copybook.field(column).map(|field| field.kind) {
            Some(FieldType::Int) => (FieldType::Int, "bigint"),
            Some(FieldType::Decimal) => (FieldType::Decimal, "numeric"),
            Some(FieldType::Float) => (FieldType::Float, "double precision"),
            Some(FieldType::Json) => (FieldType::Json, "jsonb"),
            _ => (FieldType::String, "text"),
        });
    }
}

/// Whether more bytes are spaces, digits and capitals in EBCDIC than in ASCII.
fn is_ebcdic(top: &[u8]) -> bool {
    let in_ebcdic = top.iter().filter(|byte| matches!(byte, 0x40 | 0xc1..=0xe9 | 0xf0..=0xf9));
    in_ebcdic.count() > top.iter().filter(|byte| matches!(byte, b' ' | b'A'..=b'Z' | b'0'..=b'9')).count()
}
