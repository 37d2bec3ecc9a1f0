//! The manifest's text. It is written by hand for the sake of its comments, and every name goes through `scalar`.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use tranche_crds::{Field, MAX_JOB_NAME};
use tranche_model::{FieldType, Schema, fold_name};

use super::{guess::Guess, survey::Survey};

/// PostgreSQL cuts a name at 63 bytes, and a number may have to be added.
const NAME_BYTES: usize = 58;
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

pub(super) struct Draft {
    job: String,
    table: String,
    path: String,
    settings: Map<String, Value>,
    pub fields: Vec<Guess>,
    bad_records: Option<String>,
    /// Notes on a file that states its own types.
    remarks: Vec<String>,
    has_footer: bool,
}

impl Draft {
    pub(super) fn new(stem: &str, table: Option<&str>, path: &str, settings: Map<String, Value>) -> Self {
        let table = identifier(table.unwrap_or(stem), "items");
        let job = identifier(&table.replace(|c: char| !c.is_ascii(), " "), "items").replace('_', "-");
        let job = format!("load-{job}").chars().take(MAX_JOB_NAME).collect::<String>().trim_end_matches('-').to_owned();
        Self {
            job,
            table,
            path: literal_path(path),
            settings,
            fields: Vec::new(),
            bad_records: None,
            remarks: Vec::new(),
            has_footer: false,
        }
    }

    pub(super) fn learn(&mut self, survey: &Survey) {
        let marks: HashSet<_> =
            survey.columns.iter().filter_map(|column| column.evidence.decimal_separator()).collect();
        let usual = marks.iter().next().copied().filter(|_| marks.len() == 1);
        let mut taken: HashSet<_> = SYSTEM_COLUMNS.map(str::to_owned).into();
        let sources = Schema::new(None, survey.columns.iter().map(|column| &column.name));
        for column in &survey.columns {
            let base = identifier(&column.name, "column");
            let mut names = [base.clone()].into_iter().chain((2..).map(|number| format!("{base}_{number}")));
            let name = names.find(|name| taken.insert(name.clone())).expect("there is no end of names");
            let is_alone = sources.case_variant_of(&column.name).is_none();
            let is_found_by_name =
                name == column.source || (is_alone && column.source.is_ascii() && name == fold_name(&column.source));
            let guess = column.evidence.guess(usual, survey.decimal_comma_plausible);
            let field = Field {
                name,
                column: (!is_found_by_name).then(|| column.source.clone()),
                required: (column.records < survey.records).then_some(false),
                ..guess.field
            };
            self.fields.push(Guess { field, ..guess });
        }
        let bad_records =
            |fault| format!("{} records are bad, and will fail the job. The first: {fault}", survey.bad_records);
        self.has_footer = survey.has_footer();
        self.bad_records = survey.first_fault.as_ref().map(bad_records);
    }

    /// Gives each column the type, and that in SQL, which its file states.
    pub(super) fn declare(&mut self, remarks: Vec<String>, type_of: impl Fn(&str) -> (FieldType, &'static str)) {
        for guess in &mut self.fields {
            let (kind, sql_type) = type_of(guess.field.column());
            let field =
                Field { column: guess.field.column.take(), kind: Some(kind), ..Field::named(&guess.field.name) };
            *guess = Guess { field, sql_type, doubt: None };
        }
        (self.remarks, self.has_footer) = (remarks, false);
    }

    /// What the user should know before running the job.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let place =
            ["/json/pointer", "/xml/fragments/0"].into_iter().find_map(|at| json!(self.settings).pointer(at).cloned());
        let doubts = self
            .fields
            .iter()
            .filter_map(|guess| Some(format!("{} is left as text. It {}.", guess.field.name, guess.doubt.as_ref()?)));
        let nulls =
            self.fields.iter().filter(|guess| !guess.field.null_if.is_empty()).map(|Guess { field, .. }| {
                format!("{} has {}, which its nullIf makes null.", field.name, flow(&json!(field.null_if)))
            });
        place
            .map(|place| format!("The items are those of {place}."))
            .into_iter()
            .chain(nulls)
            .chain(doubts)
            .chain(self.remarks.clone())
            .chain(self.bad_records.clone())
    }

    pub(super) fn manifest(&self) -> String {
        let mut lines = vec![
            "apiVersion: tranche.dev/v1alpha1\nkind: BatchJob\nmetadata:".to_owned(),
            format!("  name: {}\nspec:\n  steps:\n    - name: prepare\n      sql:\n        query: |", self.job),
            format!("          create table if not exists \"{}\" (", self.table),
        ];
        for (index, Guess { field, sql_type, .. }) in self.fields.iter().enumerate() {
            let comma = if index + 1 < self.fields.len() { "," } else { "" };
            lines.push(format!("            \"{}\" {sql_type}{comma}", field.name));
        }
        lines.push("          )\n\n    - name: load\n      reader:\n        file:".to_owned());
        lines.push(format!("          path: {}", scalar(&self.path)));
        lines.extend(self.settings.iter().map(|(name, value)| format!("          {name}: {}", flow(value))));
        if self.has_footer {
            lines.push(
                "          # The last lines are no records. If they are a footer, set linesToSkipAtEnd.".to_owned(),
            );
        }
        lines.extend((!self.fields.is_empty()).then(|| "          fields:".to_owned()));
        for Guess { field, doubt, .. } in &self.fields {
            lines.extend(doubt.as_ref().map(|doubt| format!("            # Left as text. It {doubt}.")));
            lines.push(format!("            - {}", flow(&json!(field))));
        }
        let is_bare = self.table.is_ascii() && self.table.starts_with(char::is_alphabetic);
        let table = if is_bare { self.table.clone() } else { format!("\"{}\"", self.table) };
        lines.push(format!("      writers:\n        - postgres: {{table: {}}}", scalar(&table)));
        if self.bad_records.is_some() {
            lines.push(
                "      # The file has bad records. To set them aside:\n      # skip: {errors: [parse], limit: 10}"
                    .to_owned(),
            );
        }
        lines.join("\n") + "\n"
    }
}

/// A path that is neither a glob nor has an expression.
pub(super) fn literal_path(path: &str) -> String {
    let path = if path.contains(['*', '?', '[']) { glob::Pattern::escape(path) } else { path.to_owned() };
    path.replace("$(", "$$(")
}

/// Lower-case letters and digits with underscores between them, which are safe in SQL's quotes.
fn identifier(text: &str, fallback: &str) -> String {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = if words.is_empty() { fallback.to_owned() } else { words.join("_") };
    name[..name.floor_char_boundary(NAME_BYTES)].trim_end_matches('_').to_owned()
}

/// YAML on one line, without nulls.
fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(entries) => format!("[{}]", entries.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            let fields = fields.map(|(name, value)| (scalar(name), value));
            format!(
                "{{{}}}",
                fields.map(|(name, value)| format!("{name}: {}", flow(value))).collect::<Vec<_>>().join(", ")
            )
        }
        other => other.to_string(),
    }
}

/// Text that YAML 1.1 reads back as the same text.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        && !KEYWORDS.contains(&text.to_lowercase().as_str());
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() => c.to_string(),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    });
    if is_plain { text.to_owned() } else { format!("\"{}\"", escaped.collect::<String>()) }
}
