//! Job parameters, and the identity of the instance that they select.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use crate::{Converter, Fault, FieldType, Heap, Instant, Result, Value, write_text};

/// One parameter with its value.
#[derive(Clone, Debug)]
pub struct Parameter {
    name: String,
    kind: FieldType,
    identifying: bool,
    text: String,
    /// The text that all equal values share.
    identity: String,
}

impl Parameter {
    /// Checks that `text` is a value of the type. A timestamp without an offset is in `zone`.
    pub fn new(name: &str, kind: FieldType, identifying: bool, text: &str, zone: &TimeZone) -> Result<Self> {
        let mut heap = Heap::default();
        // Parameters stand in the manifest and in the status, so unlike a record's value this one may be shown.
        let invalid = |cause: &dyn std::fmt::Display| Fault::invalid_spec(format!("`{text}`: {cause}"));
        let value = match Converter::plain(kind).parse(text, &mut heap).map_err(|fault| invalid(&fault.message))? {
            Value::DateTime(local) => {
                let only = Instant::only(local, zone);
                Value::Timestamp(only.ok_or_else(|| invalid(&"is not exactly one instant in the job's `timeZone`"))?)
            }
            value => value,
        };
        let mut text = String::new();
        write_text(value, &heap, &mut text);
        let identity = match value {
            Value::Decimal(number) => number.normalize().to_string(),
            _ => text.clone(),
        };
        Ok(Self { name: name.to_owned(), kind, identifying, text, identity })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type.
    pub fn kind(&self) -> FieldType {
        self.kind
    }

    /// Its value.
    pub fn value(&self, heap: &mut Heap) -> Value {
        Converter::plain(self.kind).parse(&self.text, heap).expect("a canonical text reads back")
    }
}

/// The parameters of one launch.
#[derive(Clone, Debug, Default)]
pub struct Parameters(Vec<Parameter>);

impl Parameters {
    /// The parameter with this name.
    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.iter().find(|parameter| parameter.name == name)
    }

    /// Every parameter.
    pub fn iter(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter()
    }

    /// Every value in its canonical text, which loses nothing.
    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.iter().map(|parameter| (parameter.name.clone(), parameter.text.clone())).collect()
    }

    /// The identifying values, each in the one text that equal values share.
    pub fn identifying(&self) -> BTreeMap<String, String> {
        let identifying = self.iter().filter(|parameter| parameter.identifying);
        identifying.map(|parameter| (parameter.name.clone(), parameter.identity.clone())).collect()
    }

    /// A digest of the identifying values. Repositories store it, so it must never change.
    pub fn key(&self) -> String {
        Self::key_of(&self.identifying())
    }

    /// The [`Self::key`] of these [`Self::identifying`] values.
    pub fn key_of(identifying: &BTreeMap<String, String>) -> String {
        hex::encode(Sha256::digest(serde_json::to_vec(identifying).expect("strings serialize")))
    }
}

impl FromIterator<Parameter> for Parameters {
    fn from_iter<T: IntoIterator<Item = Parameter>>(parameters: T) -> Self {
        Self(parameters.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use FieldType::*;

    fn key(parameters: &[(&str, FieldType, bool, &str)]) -> std::string::String {
        let zone = TimeZone::get("Europe/Oslo").unwrap();
        let parse = |&(name, kind, identifying, text)| Parameter::new(name, kind, identifying, text, &zone).unwrap();
        parameters.iter().map(parse).collect::<Parameters>().key()
    }

    #[test]
    fn order_and_non_identifying_parameters_do_not_change_the_instance() {
        let (a, b, note) = (("a", Int, true, "1"), ("b", String, true, "x"), ("note", String, false, "y"));
        assert_eq!(key(&[a, b]), key(&[b, note, a]));
        assert_ne!(key(&[a, b]), key(&[a]));
    }

    #[test]
    fn equal_values_select_one_instance_however_they_are_written() {
        assert_eq!(key(&[("p", Decimal, true, "1.10")]), key(&[("p", Decimal, true, "1.1")]));
        assert_eq!(
            key(&[("t", Timestamp, true, "2027-03-04T06:00:00")]),
            key(&[("t", Timestamp, true, "2027-03-04T05:00:00Z")])
        );
        assert_ne!(
            key(&[("t", Timestamp, true, "2027-03-04T05:06:07.123456789Z")]),
            key(&[("t", Timestamp, true, "2027-03-04T05:06:07.123456Z")])
        );
    }

    #[test]
    fn the_key_is_the_sha256_of_the_sorted_values_as_json() {
        assert_eq!(key(&[]), "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a");
    }
}
