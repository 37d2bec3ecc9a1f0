//! The `tranche` command with three more parts: a reader of meter logs, a skip policy and a skip listener.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::ExitCode,
};

use serde::{Deserialize, Serialize};
use tranche::{
    Registry,
    contract::{ItemReader, Listener, Skip, SkipPolicy, StepContext},
    model::{Decimal, ErrorClass, Fault, Reason, Result},
    typed,
};

#[derive(Deserialize)]
struct MeterLog {
    path: String,
}

#[derive(Serialize)]
struct Reading {
    meter: String,
    kwh: Decimal,
}

fn read_log(log: MeterLog, step: &StepContext) -> Result<impl ItemReader + use<>> {
    let unreadable = |error: std::io::Error| Fault::new(Reason::InputUnreadable, error.to_string());
    let file = File::open(step.folder.join(&log.path)).map_err(|error| unreadable(error).at(&log.path))?;
    Ok(typed::reader(log.path, BufReader::new(file).lines().map(move |line| parse(&line.map_err(unreadable)?))))
}

/// Reads a line such as `north: 12.5 kWh`. Only a fault's detail may quote it.
fn parse(line: &str) -> Result<Reading> {
    let bad = |field, message| Fault::record(ErrorClass::PARSE_VALUE, message).with_field(field).with_detail(line);
    let (meter, value) = line.split_once(": ").ok_or_else(|| bad("meter", "is missing"))?;
    let kwh = value.strip_suffix(" kWh").and_then(|number| number.parse().ok());
    Ok(Reading { meter: meter.to_owned(), kwh: kwh.ok_or_else(|| bad("kwh", "is not a number of kWh"))? })
}

/// Skips a record only if the fault is in one of these fields.
#[derive(Deserialize)]
struct OnlyFields {
    fields: Vec<String>,
}

impl SkipPolicy for OnlyFields {
    fn skips(&self, fault: &Fault) -> bool {
        fault.field.as_ref().is_some_and(|field| self.fields.contains(field))
    }
}

struct ReportSkips;

impl Listener for ReportSkips {
    fn on_skip(&self, step: &str, skip: &Skip) {
        eprintln!("step {step} skipped line {} of {}", skip.line, skip.file);
    }
}

fn main() -> ExitCode {
    Registry::new()
        .reader("meter-log", read_log)
        .skip_policy("only-fields", |policy: OnlyFields| Ok(policy))
        .listener(ReportSkips)
        .main()
}
