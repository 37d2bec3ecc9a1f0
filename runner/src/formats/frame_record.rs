//! One list of `headerFields` or `footerFields`.

use jiff::tz::TimeZone;
use tranche_crds::{FileWriter, OutputField};
use tranche_model::{Expr, Fault, Result, Scope, Value};

use super::{
    frame::{Figures, of_no_item},
    row_encoder::{labels_of, record_writer},
    text::{charset::Charset, encoder::RecordWriter, formatting::format_value},
    xml::writer::Xml,
};

pub(super) struct FrameRecord {
    /// Where it is in the writer's settings.
    place: String,
    fields: Vec<FrameField>,
    writer: FrameWriter,
    zone: TimeZone,
    values: Vec<Value>,
    scratch: String,
}

struct FrameField {
    spec: OutputField,
    label: String,
    value: Expr,
}

enum FrameWriter {
    Line(Box<dyn RecordWriter>),
    /// The fields are attributes and children of the element around the items.
    Xml(Box<Xml>),
}

impl FrameRecord {
    /// Fails if a field that is always the same cannot be written.
    pub(super) fn new(
        spec: &FileWriter,
        fields: &[OutputField],
        place: String,
        charset: Charset,
        scope: &Scope,
    ) -> Result<Self> {
        let (labels, names) = (labels_of(fields), fields.iter().map(|field| field.column().to_owned()));
        let names: Vec<_> = names.collect();
        let writer = match spec.xml {
            Some(_) => FrameWriter::Xml(Box::new(Xml::new("", &names, &labels, spec.line_end())?)),
            None => FrameWriter::Line(record_writer(spec, fields, &names, &labels, charset)?),
        };
        let field = |(spec, label): (&OutputField, String)| {
            Ok(FrameField { value: Expr::compile(&spec.frame_value(), scope)?, spec: spec.clone(), label })
        };
        let fields = fields.iter().zip(labels).map(field).collect::<Result<_>>()?;
        let zone = scope.time_zone().clone();
        let mut record = Self { place, fields, writer, zone, values: Vec::new(), scratch: String::new() };
        let is_constant = |value: &Expr| value.variables().next().is_none();
        let tried = record.write_some(is_constant, &mut Figures::default(), "", &mut String::new());
        tried.map_err(|fault| record.blame(fault)).map(|()| record)
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.fields.iter().map(|field| &field.value)
    }

    /// Appends the record, if it has fields. In XML, `between` comes after its attributes and before its elements.
    pub(super) fn write(&mut self, figures: &mut Figures, between: &str, out: &mut String) -> Result<()> {
        self.write_some(|_| true, figures, between, out).map_err(|fault| self.blame(fault))
    }

    /// A field that is not `wanted` is written as 0, which fits anywhere.
    fn write_some(
        &mut self,
        wanted: impl Fn(&Expr) -> bool,
        Figures { heap, bindings }: &mut Figures,
        between: &str,
        out: &mut String,
    ) -> Result<()> {
        self.values.clear();
        for FrameField { spec, label, value } in &mut self.fields {
            let value = match wanted(value).then(|| value.eval(heap, bindings)) {
                None => Ok(Value::Int(0)),
                Some(Ok(value)) if spec.format.is_some() || spec.is_numeric() => {
                    format_value(value, spec, &self.zone, heap, &mut self.scratch)
                }
                Some(value) => value,
            };
            self.values.push(value.map_err(|fault| fault.with_field(label))?);
        }
        match &mut self.writer {
            FrameWriter::Xml(writer) => writer.write_inside(&self.values, heap, between, out),
            FrameWriter::Line(_) if self.fields.is_empty() => Ok(()),
            FrameWriter::Line(writer) => writer.write(&self.values, heap, out),
        }
    }

    pub(super) fn blame(&self, fault: Fault) -> Fault {
        let remedy =
            fault.remedy.clone().unwrap_or_else(|| "Change its `range` or its `value`, and restart".to_owned());
        of_no_item(fault).at(&self.place).with_remedy(remedy)
    }
}
