//! Decimals in the user's own serde types. Only `serde_json` can pass a number's digits through untouched.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use super::Decimal;

/// A JSON number with every digit. Serialize straight to text: a `serde_json::Value` would hold it as a float.
impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.to_string()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

/// From a JSON number, or a string that holds one.
impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer)?.get().trim_matches('"').parse().map_err(de::Error::custom)
    }
}
