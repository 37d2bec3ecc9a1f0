//! An element for each item. Null is left out, and the empty string is an empty element.

use std::collections::HashMap;

use tranche_crds::XmlOutput;
use tranche_model::{Fault, Heap, Reason, Result, Value};

use crate::formats::text::encoder::{RecordWriter, text_of, unwritable};

pub(crate) struct Xml {
    item: Element,
    /// What messages call the values.
    labels: Vec<String>,
    line_end: &'static str,
    scratch: String,
}

#[derive(Default)]
struct Element {
    name: String,
    /// Each attribute's name, and the index of its value.
    attributes: Vec<(String, usize)>,
    text: Option<usize>,
    children: Vec<Element>,
    /// Where each child is in `children`, and each `@name` in `attributes`.
    positions: HashMap<String, usize>,
    /// The indexes of all the values in or below it.
    contents: Vec<usize>,
}

impl Xml {
    pub(crate) fn new(element: &str, names: &[String], labels: &[String], line_end: &'static str) -> Result<Self> {
        let mut item = Element { name: element.to_owned(), ..Element::default() };
        for (index, path) in names.iter().enumerate() {
            if !XmlOutput::is_path(path) || !item.add(path, index) {
                let cause = format!("the name of field {} cannot name an element of its own", labels[index]);
                return Err(Fault::new(Reason::TargetMismatch, cause)
                    .with_remedy("Give it a `column` in the writer's `fields`"));
            }
        }
        Ok(Self { item, labels: labels.to_vec(), line_end, scratch: String::new() })
    }

    /// Appends only the attributes of the element, and then `between`, and then only its children.
    pub(crate) fn write_inside(
        &mut self,
        values: &[Value],
        heap: &Heap,
        between: &str,
        out: &mut String,
    ) -> Result<()> {
        let mut write_value = value_writer(values, heap, &self.labels, &mut self.scratch);
        self.item.write_attributes(values, &mut write_value, out)?;
        out.push_str(between);
        let start = out.len();
        self.item.write_children(values, &mut write_value, out)?;
        out.push_str(if out.len() > start { self.line_end } else { "" });
        Ok(())
    }
}

impl RecordWriter for Xml {
    fn write(&mut self, values: &[Value], heap: &Heap, out: &mut String) -> Result<()> {
        self.item.write(values, &mut value_writer(values, heap, &self.labels, &mut self.scratch), out)?;
        out.push_str(self.line_end);
        Ok(())
    }
}

/// What appends the value at an index.
fn value_writer(
    values: &[Value],
    heap: &Heap,
    labels: &[String],
    scratch: &mut String,
) -> impl FnMut(usize, &mut String) -> Result<()> {
    move |index, out| {
        escape(text_of(values[index], heap, scratch), out).map_err(|fault| fault.with_field(&labels[index]))
    }
}

fn is_set(value: Value) -> bool {
    !matches!(value, Value::Null)
}

impl Element {
    /// Returns false if the path has a value already.
    fn add(&mut self, path: &str, index: usize) -> bool {
        self.contents.push(index);
        if path == "." {
            return self.text.replace(index).is_none();
        }
        if let Some(name) = path.strip_prefix('@') {
            self.attributes.push((name.to_owned(), index));
            return self.positions.insert(path.to_owned(), self.attributes.len() - 1).is_none();
        }
        let (name, rest) = path.split_once('/').unwrap_or((path, "."));
        let child = *self.positions.entry(name.to_owned()).or_insert_with(|| {
            self.children.push(Self { name: name.to_owned(), ..Self::default() });
            self.children.len() - 1
        });
        self.children[child].add(rest, index)
    }

    fn write(
        &self,
        values: &[Value],
        write_value: &mut impl FnMut(usize, &mut String) -> Result<()>,
        out: &mut String,
    ) -> Result<()> {
        out.extend(["<", &self.name]);
        self.write_attributes(values, write_value, out)?;
        match self.text {
            Some(index) if is_set(values[index]) => {
                out.push('>');
                write_value(index, out)?;
            }
            // The element is there for its attributes, and must not read as the empty string.
            Some(_) if self.children.is_empty() => {
                out.push_str(r#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true">"#);
            }
            _ => out.push('>'),
        }
        self.write_children(values, write_value, out)?;
        out.extend(["</", &self.name, ">"]);
        Ok(())
    }

    fn write_attributes(
        &self,
        values: &[Value],
        write_value: &mut impl FnMut(usize, &mut String) -> Result<()>,
        out: &mut String,
    ) -> Result<()> {
        for (name, index) in self.attributes.iter().filter(|(_, index)| is_set(values[*index])) {
            out.extend([" ", name, "=\""]);
            write_value(*index, out)?;
            out.push('"');
        }
        Ok(())
    }

    fn write_children(
        &self,
        values: &[Value],
        write_value: &mut impl FnMut(usize, &mut String) -> Result<()>,
        out: &mut String,
    ) -> Result<()> {
        let mut present =
            self.children.iter().filter(|child| child.contents.iter().any(|&index| is_set(values[index])));
        present.try_for_each(|child| child.write(values, write_value, out))
    }
}

/// Appends text that a parser gives back unchanged, from an element or an attribute.
pub(crate) fn escape(text: &str, out: &mut String) -> Result<()> {
    let mut written = 0;
    for (at, byte) in text.bytes().enumerate() {
        let reference = match byte {
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'&' => "&amp;",
            b'"' => "&quot;",
            b'\'' => "&apos;",
            b'\t' => "&#9;",
            b'\n' => "&#10;",
            b'\r' => "&#13;",
            0xef if !text[at..].starts_with(['\u{fffe}', '\u{ffff}']) => continue,
            ..b' ' | 0xef => return Err(unwritable("has a control character, which XML cannot hold")),
            _ => continue,
        };
        out.extend([&text[written..at], reference]);
        written = at + 1;
    }
    out.push_str(&text[written..]);
    Ok(())
}
