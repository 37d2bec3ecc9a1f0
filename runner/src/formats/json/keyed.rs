//! Records that are the members of an object, each under its id.

use tranche_model::{ErrorClass, Fault, Result, write_json_string};

use super::scan::{self, Scanner};
use crate::formats::text::document::Stop;

/// The field of a member whose value is not an object.
const VALUE_FIELD: &str = "value";

/// Where the parts of a member are. Its key starts the text.
#[derive(Clone, Copy)]
pub(super) struct Member {
    key_end: usize,
    value_start: usize,
    pub length: usize,
}

impl Member {
    /// Scans the member that the text starts with. The scanner is left at its value.
    pub(super) fn scan(text: &[u8], scanner: &mut Scanner) -> Result<Self, Stop> {
        let (key_end, value_start) = scan::key(text, 0)?;
        let length = scanner.scan(&text[value_start..], false).map_err(|stop| match stop {
            Stop::Malformed(at, cause) => Stop::Malformed(value_start + at, cause),
            other => other,
        })?;
        Ok(Self { key_end, value_start, length: value_start + length })
    }

    /// Writes the member as one object, which has its key under `key_field`, and scans that.
    pub(super) fn to_object(self, text: &str, key_field: &str, scanner: &mut Scanner, out: &mut String) -> Result<()> {
        let (key, value) = (&text[..self.key_end], &text[self.value_start..]);
        let is_named = |member: &&scan::Member| scan::name(&value[member.key.clone()]) == key_field;
        out.clear();
        if let Some(own) = scanner.members.iter().find(is_named).map(|member| &value[member.value.clone()]) {
            let own = if own.starts_with('"') { scan::name(own) } else { own.to_owned() };
            out.push_str(value);
            return if own == scan::name(key) { Ok(()) } else { Err(name_taken()) };
        }
        out.push('{');
        write_json_string(key_field, out);
        out.extend([":", key]);
        match value.strip_prefix('{') {
            Some(_) if scanner.members.is_empty() => out.push('}'),
            Some(members) => out.extend([",", members]),
            None if key_field == VALUE_FIELD => return Err(name_taken()),
            None => out.extend([",\"", VALUE_FIELD, "\":", value, "}"]),
        }
        scanner.scan(out.as_bytes(), true).map(drop).map_err(Stop::fault)
    }
}

fn name_taken() -> Fault {
    Fault::record(ErrorClass::PARSE_COLUMNS, "has another value under the name that `keyField` gives to its key")
        .with_remedy("Set `keyField` to a name that the records do not have")
}
