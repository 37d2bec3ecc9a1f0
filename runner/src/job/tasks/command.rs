//! The `command` step.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use tranche_model::{Constant, FieldType, Result};

use crate::{
    contract::StepContext,
    engine::outputs::{MAX_OUTPUT_BYTES, no_outputs, too_large},
    exec::{Line, Program},
};

pub(super) async fn run(words: &[String], context: &StepContext) -> Result<Constant> {
    let mut process = Program::new(words, context)?.start()?;
    process.close_input();
    let (mut printed, mut line) = (Printed::default(), Vec::new());
    let mut starts_line = true;
    loop {
        let end = process.read_line(&mut line, MAX_OUTPUT_BYTES + 1).await?;
        if !printed.take(&line, starts_line) {
            process.log(&line);
        }
        starts_line = end == Line::Whole;
        if end == Line::Last {
            process.succeed().await?;
            return Ok(printed.into_outputs(&context.step));
        }
        line.clear();
    }
}

/// The last JSON object that began a line of the program's output.
#[derive(Default)]
struct Printed {
    text: Vec<u8>,
    is_open: bool,
}

impl Printed {
    /// Returns whether this piece of output belongs to an object.
    fn take(&mut self, piece: &[u8], starts_line: bool) -> bool {
        if starts_line && piece.starts_with(b"{") {
            (self.text, self.is_open) = (Vec::new(), true);
        }
        let belongs = self.is_open;
        if belongs && self.text.len() <= MAX_OUTPUT_BYTES {
            self.text.extend_from_slice(piece);
            let may_end = piece.trim_ascii_end().ends_with(b"}");
            self.is_open = !(may_end && serde_json::from_slice::<&RawValue>(&self.text).is_ok());
        }
        belongs
    }

    fn into_outputs(self, step: &str) -> Constant {
        match serde_json::from_slice::<BTreeMap<String, &RawValue>>(&self.text) {
            _ if self.text.is_empty() => Constant::Map(BTreeMap::new()),
            _ if self.text.len() > MAX_OUTPUT_BYTES => too_large(step),
            // PostgreSQL could not store such a key.
            Ok(entries) if !entries.keys().any(|key| key.contains('\0')) => entries
                .into_iter()
                .map(|(key, raw)| (key, Constant::Typed(FieldType::Json, raw.get().into())))
                .collect(),
            _ => no_outputs(step, "the last object that it printed is not valid JSON"),
        }
    }
}
