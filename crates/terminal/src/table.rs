//! Text for a person at a terminal.

use std::collections::BTreeMap;

use comfy_table::{Table, presets::NOTHING};
use tranche_crds::Summary;

/// How to print a result.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs, reason = "described variants would lengthen every command's help")]
pub enum Format {
    Table,
    Json,
}

/// Columns in kubectl's manner.
pub fn render(header: impl IntoIterator<Item = impl ToString>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(NOTHING).set_header(header.into_iter().map(|name| printable(&name.to_string(), false)));
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell, false)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}

/// Shows control characters as escapes, so that a user's text cannot control the terminal.
pub fn printable(text: &str, keep_lines: bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && !(keep_lines && c == '\n') { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// The first `limit` characters, and an ellipsis if there are more.
pub fn truncate(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Parameters as `NAME=VALUE`, with spaces between them.
pub fn parameters(values: &BTreeMap<String, String>) -> String {
    values.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

/// Each step's counters, and then the outcome.
pub fn of_summary(summary: &Summary) -> String {
    let rows = summary.steps.iter().map(|step| {
        let c = step.counters;
        let counters = [c.read, c.written, c.filtered, c.skipped, c.retries].map(|count| count.to_string());
        let code = step.exit_code.as_ref().filter(|&code| Some(code) != step.phase.exit_code().as_ref());
        let status = code.map_or(step.phase.to_string(), |code| format!("{} ({code})", step.phase));
        [step.name.clone(), status].into_iter().chain(counters).collect()
    });
    let steps = render(["STEP", "STATUS", "READ", "WRITTEN", "FILTERED", "SKIPPED", "RETRIES"], rows);
    let changes = summary.steps.iter().filter_map(|step| Some(format!("Step {}: {}.\n", step.name, step.changes?)));
    format!("{steps}\n\n{}{}", changes.collect::<String>(), outcome(summary))
}

/// The phase, with its reason and message.
pub fn outcome(summary: &Summary) -> String {
    let Summary { phase, attempt, reason, message, .. } = summary;
    let reason = if *reason == phase.to_string() { String::new() } else { format!(", {reason}") };
    let colon = if message.is_empty() { "" } else { ": " };
    printable(&format!("{phase} (attempt {attempt}{reason}){colon}{message}"), true)
}
