//! Parses a cron expression, and says which of its fields is wrong.

use croner::{
    Cron,
    parser::{CronParser, Year},
};

/// Each field's name and values.
const FIELDS: [(&str, &str); 6] = [
    ("second", "0-59"),
    ("minute", "0-59"),
    ("hour", "0-23"),
    ("day", "1-31"),
    ("month", "1-12 or JAN-DEC"),
    ("weekday", "0-7 or SUN-SAT"),
];

/// croner's errors name no field, so each is tried with `*` for the others.
pub(super) fn parse(text: &str) -> Result<Cron, String> {
    let parser = CronParser::builder().year(Year::Disallowed).build();
    parser.parse(text).map_err(|_| {
        let parts: Vec<_> = text.split_whitespace().collect();
        let is_wrong = |&index: &usize| {
            let mut alone = vec!["*"; parts.len()];
            alone[index] = parts[index];
            parser.parse(&alone.join(" ")).is_err()
        };
        match matches!(parts.len(), 5 | 6).then(|| (0..parts.len()).find(is_wrong)).flatten() {
            Some(index) => {
                let (name, values) = FIELDS[index + FIELDS.len() - parts.len()];
                format!(
                    "`{}` is not a valid {name}, which is {values}, or a list, a range or a step of those",
                    parts[index]
                )
            }
            None => {
                format!("`{text}` is not minute, hour, day, month and weekday, such as `30 2 * * MON-FRI`, or `@daily`")
            }
        }
    })
}
