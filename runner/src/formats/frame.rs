//! What comes before and after the records: the user's `header` and `footer`, and the format's own.

use std::{collections::BTreeMap, sync::Arc};

use quick_xml::events::Event;
use tranche_crds::{FileWriter, Formulas};
use tranche_model::{
    Bindings, Constant, Fault, FieldType, Heap, Reason, Result, Scope, Template, is_formula, write_json_string,
};

use super::row_encoder::numbered;
use super::{delimited::writer::Delimited, json, text::charset::Charset, xml};
use crate::contract::StepContext;

pub(crate) struct Frame {
    spec: Arc<FileWriter>,
    charset: Charset,
    scope: Scope,
    /// Whether the footer names `totals`.
    pub states_totals: bool,
}

impl Frame {
    /// Fails now, and not after the last record, if the file could not be valid.
    pub(crate) fn new(spec: Arc<FileWriter>, charset: Charset, context: &StepContext) -> Result<Self> {
        let scope = context.scope.with_fixed_widths();
        let steps = context.job.spec.all_steps().filter(|step| step.name == context.step);
        let one = Constant::Typed(FieldType::Decimal, "1".to_owned());
        let totals: BTreeMap<_, _> =
            steps.flat_map(|step| step.totals.keys()).map(|name| (name.clone(), one.clone())).collect();
        let footer_scope = FileWriter::footer_scope(&scope, 1, totals.keys().map(String::as_str));
        let states_totals = Template::compile(spec.footer.as_deref().unwrap_or_default(), &footer_scope)?.uses_totals();
        let frame = Self { spec, charset, scope, states_totals };
        frame.head(None, &mut Vec::new())?;
        // The footer's expressions may fail on these made-up figures and not on the real ones.
        if let Ok(tail) = frame.tail_text(1, &totals) {
            frame.check_document(&tail)?;
        }
        Ok(frame)
    }

    /// How many of the first record's bytes to leave out.
    pub(crate) fn separator_length(&self) -> usize {
        self.spec.json.map_or(0, |_| self.charset.length(json::writer::SEPARATOR))
    }

    pub(crate) fn head(&self, columns: Option<&[String]>, out: &mut Vec<u8>) -> Result<()> {
        let text = self.head_text(columns);
        let encoded = text.and_then(|text| self.charset.encode(&[self.charset.mark(), &text].concat(), out));
        encoded.map_err(|fault| of_the_file(fault, "header"))
    }

    pub(crate) fn tail(&self, count: u64, totals: &BTreeMap<String, Constant>, out: &mut Vec<u8>) -> Result<()> {
        let text = self.tail_text(count, totals).map_err(|fault| of_the_file(fault, "footer"))?;
        self.check_document(&text)?;
        self.charset.encode(&text, out).map_err(|fault| of_the_file(fault, "footer"))
    }

    fn head_text(&self, columns: Option<&[String]>) -> Result<String> {
        let (mut text, line_end) = (String::new(), self.spec.line_end());
        if let Some(format) = &self.spec.xml {
            text = format!("<?xml version=\"1.0\" encoding=\"{}\"?>{line_end}", self.charset.name);
            for (depth, name) in format.root().split('/').enumerate() {
                text.extend(["<", name]);
                if let (0, Some(namespace)) = (depth, &format.xmlns) {
                    text.push_str(" xmlns=\"");
                    xml::writer::escape(namespace, &mut text)?;
                    text.push('"');
                }
                text.extend([">", line_end]);
            }
        }
        text += &self.lines(self.spec.header.as_deref(), &self.scope, &BTreeMap::new())?;
        if let (Some(format), Some(columns)) = (&self.spec.delimited, columns)
            && format.header != Some(false)
        {
            Delimited::new(format, &numbered(columns.len()), line_end).write_names(columns, &mut text)?;
        }
        text.extend(self.spec.json.map(|_| "["));
        Ok(text)
    }

    fn tail_text(&self, count: u64, totals: &BTreeMap<String, Constant>) -> Result<String> {
        let line_end = self.spec.line_end();
        let mut text = self.spec.json.map_or(String::new(), |_| format!("{line_end}]{line_end}"));
        let scope = FileWriter::footer_scope(&self.scope, count, totals.keys().map(String::as_str));
        text += &self.lines(self.spec.footer.as_deref(), &scope, totals)?;
        for name in self.spec.xml.iter().flat_map(|format| format.root().rsplit('/')) {
            text.extend(["</", name, ">", line_end]);
        }
        Ok(text)
    }

    fn lines(&self, source: Option<&str>, scope: &Scope, totals: &BTreeMap<String, Constant>) -> Result<String> {
        let Some(source) = source else { return Ok(String::new()) };
        let mut heap = Heap::default();
        let totals = Constant::Map(totals.clone()).value(&mut heap).expect("a total reads back");
        let bindings = Bindings { totals, ..Bindings::default() };
        let text = Template::compile(source, scope)?.try_render(&mut heap, &bindings, |value| self.escape(value))?;
        Ok(text.lines().flat_map(|line| [line, self.spec.line_end()]).collect())
    }

    /// Keeps an expression's value from adding a line, a column, an element or a formula.
    fn escape(&self, value: &str) -> Result<String> {
        let mut text = String::new();
        if self.spec.xml.is_some() {
            return xml::writer::escape(value, &mut text).map(|()| text);
        }
        if self.spec.json.or(self.spec.json_lines).is_some() {
            write_json_string(value, &mut text);
            return Ok(text[1..text.len() - 1].to_owned());
        }
        let problem = match &self.spec.delimited {
            _ if value.contains(['\n', '\r']) => "has a line break",
            Some(format) if value.contains(format.delimiter()) => "holds the delimiter",
            Some(format) if value.contains(format.quote()) => "holds a quote",
            Some(format) if is_formula(value) && format.formulas == Some(Formulas::Escape) => {
                return Ok(format!("'{value}"));
            }
            Some(format) if is_formula(value) && format.formulas.is_none() => "is a formula, and `formulas` is not set",
            _ => return Ok(value.to_owned()),
        };
        Err(Fault::new(Reason::OutputFailed, format!("the value of a $(…) {problem}")))
    }

    fn check_document(&self, tail: &str) -> Result<()> {
        let text = self.head_text(None)? + tail;
        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let (is_valid, remedy) = match &*self.spec {
            FileWriter { json: Some(_), .. } => (is_json(&text), "They stand around the array: '{\"items\":' and '}'"),
            FileWriter { json_lines: Some(_), .. } => (text.lines().all(is_json), "Each line must be a JSON value"),
            FileWriter { xml: Some(_), .. } => {
                (is_well_formed(&text), "They stand in the root, and close what they open")
            }
            _ => return Ok(()),
        };
        let invalid = || Fault::invalid_spec("the file writer's `header` and `footer` would break its format");
        is_valid.then_some(()).ok_or_else(|| invalid().with_remedy(remedy))
    }
}

fn is_well_formed(document: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(document);
    let mut events = std::iter::repeat_with(|| reader.read_event());
    events.find(|event| matches!(event, Err(_) | Ok(Event::Eof))).is_some_and(|end| end.is_ok())
}

/// No record is to blame, so nothing may be skipped.
fn of_the_file(fault: Fault, part: &str) -> Fault {
    let reason = if fault.is_of_record() { Reason::OutputFailed } else { fault.reason };
    fault.with_reason(reason).at(format!("the file's {part}"))
}
