//! What comes before and after the records of a file or of a group: the user's headers and footers, and the format's own.

use std::{collections::BTreeMap, sync::Arc};

use quick_xml::events::Event;
use tranche_crds::{FileWriter, Formulas};
use tranche_model::{
    Bindings, Constant, Expr, Fault, FieldType, Heap, Reason, Result, Scope, Template, Value, is_formula,
    write_json_string,
};

use super::{
    delimited::writer::Delimited, frame_record::FrameRecord, json, row_encoder::numbered, text::charset::Charset, xml,
};

/// What the header and the footer of one file or group see.
#[derive(Default)]
pub(crate) struct Figures {
    pub heap: Heap,
    pub bindings: Bindings<'static>,
}

impl Figures {
    /// Those of a file whose records are appended as they come, so that nothing is known of the first.
    pub(crate) fn of_whole_file(count: u64, totals: &BTreeMap<String, Constant>) -> Self {
        let mut heap = Heap::default();
        let totals = Constant::Map(totals.clone()).value(&mut heap).expect("a total reads back");
        Self { bindings: Bindings::of_frame(&mut heap, Value::Null, totals, [count, 1, 0]), heap }
    }
}

pub(crate) struct Frame {
    spec: Arc<FileWriter>,
    charset: Charset,
    header: Template,
    footer: Template,
    /// The file's, and then those of each depth of group.
    records: Vec<Records>,
    text: String,
}

struct Records {
    header: FrameRecord,
    footer: FrameRecord,
}

impl Frame {
    /// Fails now, and not after the last record, if the file could not be valid. `scope` is that of the items.
    pub(crate) fn new<'a>(
        spec: Arc<FileWriter>,
        charset: Charset,
        scope: &Scope,
        totals: impl IntoIterator<Item = &'a String>,
    ) -> Result<Self> {
        let one = Constant::Typed(FieldType::Decimal, "1".to_owned());
        let totals: BTreeMap<_, _> = totals.into_iter().map(|name| (name.clone(), one.clone())).collect();
        let scope = scope.for_frame(totals.keys().map(String::as_str));
        let template = |source: &Option<String>| Template::compile(source.as_deref().unwrap_or_default(), &scope);
        let mut records = Vec::new();
        for (depth, [header, footer]) in spec.frame_fields().enumerate() {
            let group = depth.checked_sub(1).map_or(String::new(), |index| format!("groups[{index}]."));
            let record = |fields, name| FrameRecord::new(&spec, fields, format!("{group}{name}"), charset, &scope);
            records.push(Records { header: record(header, "headerFields")?, footer: record(footer, "footerFields")? });
        }
        let (header, footer) = (template(&spec.header)?, template(&spec.footer)?);
        let mut frame = Self { spec, charset, header, footer, records, text: String::new() };
        // An expression may fail on these made-up figures and not on the real ones.
        let made_up = &mut Figures::of_whole_file(1, &totals);
        if !frame.has_figures_in_header() {
            frame.head(None, made_up, &mut Vec::new())?;
        }
        if let (Ok(head), Ok(tail)) = (frame.head_text(None, made_up), frame.tail_text(made_up)) {
            frame.check_document(&(head + &tail))?;
        }
        Ok(frame)
    }

    /// Every expression of every header and footer.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let records = self.records.iter().flat_map(|Records { header, footer }| [header, footer]);
        self.header.expressions().chain(self.footer.expressions()).chain(records.flat_map(FrameRecord::expressions))
    }

    fn has_figures_in_header(&self) -> bool {
        let expressions = self.header.expressions().chain(self.records[0].header.expressions());
        expressions.flat_map(Expr::variables).next().is_some()
    }

    /// Whether a file can be written from start to end as its records come, knowing only their count and totals.
    pub(crate) fn can_be_appended_to(&self) -> bool {
        let is_known = |name| matches!(name, "count" | "totals");
        self.spec.groups.is_empty()
            && self.spec.pad_to.is_none()
            && self.spec.frame_fields().flatten().all(<[_]>::is_empty)
            && !self.has_figures_in_header()
            && self.footer.expressions().flat_map(Expr::variables).all(is_known)
    }

    /// Whether the footer names `totals`.
    pub(crate) fn states_totals(&self) -> bool {
        self.footer.uses_totals()
    }

    /// How many of the first record's bytes to leave out.
    pub(crate) fn separator_length(&self) -> usize {
        self.spec.json.map_or(0, |_| self.charset.length(json::writer::SEPARATOR))
    }

    /// Appends the start of a file, and returns how many lines that has.
    pub(crate) fn head(&mut self, columns: Option<&[String]>, figures: &mut Figures, out: &mut Vec<u8>) -> Result<u64> {
        let text = self.head_text(columns, figures)?;
        encode(self.charset, &[self.charset.mark(), &text].concat(), out).map_err(of_text("header"))
    }

    /// Appends the end of a file that has so many `lines` before it.
    pub(crate) fn tail(&mut self, lines: u64, figures: &mut Figures, out: &mut Vec<u8>) -> Result<()> {
        let text = self.tail_text(figures)?;
        let whole = self.head_text(None, figures)? + &text;
        self.check_document(&whole)?;
        let lines = lines + encode(self.charset, &text, out).map_err(of_text("footer"))?;
        let (Some(pad), Some(format)) = (self.spec.pad_to, self.spec.fixed_width) else { return Ok(()) };
        let fields = self.spec.frame_fields().flatten().flatten().chain(&self.spec.fields);
        let width = fields.filter_map(|field| Some(field.span()?.end)).max().unwrap_or_default();
        let filler = pad.with.to_string();
        let unit = if format.unit == Some(tranche_crds::Unit::Bytes) { self.charset.length(&filler) } else { 1 };
        let line = filler.repeat(width / unit) + self.spec.line_end();
        (lines..lines.next_multiple_of(pad.lines.into())).try_for_each(|_| self.charset.encode(&line, out))
    }

    /// Appends the start of a group at a `depth` from 1, and returns how many lines that has.
    pub(crate) fn group_head(&mut self, depth: usize, figures: &mut Figures, out: &mut Vec<u8>) -> Result<u64> {
        let record = &mut self.records[depth].header;
        self.text.clear();
        self.text.extend(self.spec.groups[depth - 1].element.iter().flat_map(|name| ["<", name]));
        record.write(figures, &end_of_start_tag(&self.spec), &mut self.text)?;
        encode(self.charset, &self.text, out).map_err(|fault| record.blame(fault))
    }

    /// As [`Self::group_head`], for its end.
    pub(crate) fn group_tail(&mut self, depth: usize, figures: &mut Figures, out: &mut Vec<u8>) -> Result<u64> {
        let (record, line_end) = (&mut self.records[depth].footer, self.spec.line_end());
        self.text.clear();
        record.write(figures, "", &mut self.text)?;
        self.text.extend(self.spec.groups[depth - 1].element.iter().flat_map(|name| ["</", name, ">", line_end]));
        encode(self.charset, &self.text, out).map_err(|fault| record.blame(fault))
    }

    fn head_text(&mut self, columns: Option<&[String]>, figures: &mut Figures) -> Result<String> {
        let (spec, line_end) = (&*self.spec, self.spec.line_end());
        let header = lines(spec, &mut self.header, figures).map_err(of_text("header"))?;
        let Some(format) = &spec.xml else {
            let mut text = header;
            self.records[0].header.write(figures, "", &mut text)?;
            if let (Some(format), Some(columns)) = (&spec.delimited, columns)
                && format.header != Some(false)
            {
                let mut names = Delimited::new(format, &numbered(columns.len()), line_end);
                names.write_names(columns, &mut text).map_err(of_text("header"))?;
            }
            text.extend(spec.json.map(|_| "["));
            return Ok(text);
        };
        let mut text = format!("<?xml version=\"1.0\" encoding=\"{}\"?", self.charset.name);
        for (depth, name) in format.root().split('/').enumerate() {
            text.extend([">", line_end, "<", name]);
            if let (0, Some(namespace)) = (depth, &format.xmlns) {
                text.push_str(" xmlns=\"");
                xml::writer::escape(namespace, &mut text).map_err(of_text("header"))?;
                text.push('"');
            }
        }
        self.records[0].header.write(figures, &(end_of_start_tag(spec) + &header), &mut text)?;
        Ok(text)
    }

    fn tail_text(&mut self, figures: &mut Figures) -> Result<String> {
        let line_end = self.spec.line_end();
        let mut text = self.spec.json.map_or(String::new(), |_| format!("{line_end}]{line_end}"));
        self.records[0].footer.write(figures, "", &mut text)?;
        text += &lines(&self.spec, &mut self.footer, figures).map_err(of_text("footer"))?;
        for name in self.spec.xml.iter().flat_map(|format| format.root().rsplit('/')) {
            text.extend(["</", name, ">", line_end]);
        }
        Ok(text)
    }

    /// `text` is the file without its items.
    fn check_document(&self, text: &str) -> Result<()> {
        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let (is_valid, remedy) = match &*self.spec {
            FileWriter { json: Some(_), .. } => (is_json(text), "They stand around the array: '{\"items\":' and '}'"),
            FileWriter { json_lines: Some(_), .. } => (text.lines().all(is_json), "Each line must be a JSON value"),
            FileWriter { xml: Some(_), .. } => {
                (is_well_formed(text), "They stand in the root, and close what they open")
            }
            _ => return Ok(()),
        };
        let invalid = || Fault::invalid_spec("the file writer's `header` and `footer` would break its format");
        is_valid.then_some(()).ok_or_else(|| invalid().with_remedy(remedy))
    }
}

fn end_of_start_tag(spec: &FileWriter) -> String {
    spec.xml.as_ref().map_or(String::new(), |_| format!(">{}", spec.line_end()))
}

/// Appends text, and returns how many lines it has.
fn encode(charset: Charset, text: &str, out: &mut Vec<u8>) -> Result<u64> {
    charset.encode(text, out).map(|()| memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64)
}

fn lines(spec: &FileWriter, template: &mut Template, figures: &mut Figures) -> Result<String> {
    let text = template.try_render(&mut figures.heap, &figures.bindings, |value| escape(spec, value))?;
    Ok(text.lines().flat_map(|line| [line, spec.line_end()]).collect())
}

/// Keeps an expression's value from adding a line, a column, an element or a formula.
fn escape(spec: &FileWriter, value: &str) -> Result<String> {
    let mut text = String::new();
    if spec.xml.is_some() {
        return xml::writer::escape(value, &mut text).map(|()| text);
    }
    if spec.json.or(spec.json_lines).is_some() {
        write_json_string(value, &mut text);
        return Ok(text[1..text.len() - 1].to_owned());
    }
    let problem = match &spec.delimited {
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

fn is_well_formed(document: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(document);
    let mut events = std::iter::repeat_with(|| reader.read_event());
    events.find(|event| matches!(event, Err(_) | Ok(Event::Eof))).is_some_and(|end| end.is_ok())
}

fn of_text(part: &str) -> impl Fn(Fault) -> Fault {
    move |fault| of_no_item(fault).at(format!("the file's {part}"))
}

/// No record is to blame, so nothing may be skipped.
pub(super) fn of_no_item(fault: Fault) -> Fault {
    let reason = if fault.is_of_record() { Reason::OutputFailed } else { fault.reason };
    fault.with_reason(reason)
}
