//! Lengths of time as a manifest writes them.

use std::borrow::Cow;

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A length of time such as `200ms`, `30s` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Duration(pub std::time::Duration);

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parsed = text.parse::<SignedDuration>().and_then(std::time::Duration::try_from);
        parsed.map(Self).map_err(|_| format!("`{text}` is not a length of time such as 200ms, 30s or 1h30m"))
    }
}

impl From<Duration> for String {
    fn from(duration: Duration) -> Self {
        format!("{:#}", SignedDuration::try_from(duration.0).unwrap_or(SignedDuration::MAX)).replace(' ', "")
    }
}

impl JsonSchema for Duration {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"title": "Duration", "type": "string", "maxLength": 32, "pattern": "^([0-9]{1,6}(ms|s|m|h))+$"})
    }
}
