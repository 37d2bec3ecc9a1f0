//! A runner with one part of each kind that the example crate lacks, for the tests of the Rust API.

use std::{fs::OpenOptions, io::Write, process::ExitCode, time::Duration};

use serde::{Deserialize, Serialize};
use tranche::{
    Registry,
    contract::{Listener, RetryPolicy, Skip, StepContext, StepStatus},
    model::{Decimal, ErrorClass, Fault},
    typed,
};

#[derive(Serialize, Deserialize)]
struct Item {
    n: i64,
    amount: Decimal,
}

#[derive(Deserialize)]
struct Numbers {
    first: i64,
    last: i64,
}

#[derive(Deserialize)]
struct Tries {
    tries: u32,
}

impl RetryPolicy for Tries {
    fn wait(&self, _: &Fault, failures: u32) -> Option<Duration> {
        (failures < self.tries).then_some(Duration::ZERO)
    }
}

struct Panics;

impl Listener for Panics {
    fn after_chunk(&self, _: &StepStatus) {
        panic!("after a chunk");
    }

    fn on_skip(&self, _: &str, _: &Skip) {
        panic!("on a skip");
    }
}

fn main() -> ExitCode {
    let amount: Decimal = "12345678901234567890.01".parse().unwrap();
    let double = |item: Item| match item.n {
        2 => Ok(None),
        13 => panic!("unlucky"),
        _ => Ok(Some(Item { amount: item.amount.checked_add(item.amount).unwrap(), ..item })),
    };
    let journal = |(): (), step: &StepContext| {
        let mut file = OpenOptions::new().create(true).append(true).open(step.folder.join("journal")).unwrap();
        Ok(typed::writer(move |item: Item, key: &str| {
            writeln!(file, "{} {key}", item.n).unwrap();
            if item.n == 4 { Err(Fault::record(ErrorClass::VALIDATION, "four")) } else { Ok(()) }
        }))
    };
    let late = |(): (), step: &StepContext| {
        let (runtime, mut is_first) = (step.runtime.clone(), true);
        Ok(typed::processor(move |item: Item| match runtime.block_on(async { std::mem::take(&mut is_first) }) {
            true => Err(Fault::record(ErrorClass::NO_ROWS, "not there yet")),
            false => Ok(Some(item)),
        }))
    };
    Registry::new()
        .processor("late", late)
        .reader("numbers", move |Numbers { first, last }, _| {
            Ok(typed::reader("numbers", (first..=last).map(move |n| Ok(Item { n, amount }))))
        })
        .processor("double", move |(): (), _| Ok(typed::processor(double)))
        .writer("journal", journal)
        .retry_policy("tries", |policy: Tries| Ok(policy))
        .listener(Panics)
        .main()
}
