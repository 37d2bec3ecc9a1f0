//! A million trades from a mainframe's files, beside the same from CSV.

use std::{
    fs::File,
    io::{BufWriter, Write},
};

use serde_json::json;
use tranche_model::CodePage;

use crate::{
    contest::{Bench, Contender},
    jobs::{into, step},
    trades::{Flaw, Format, MILLION, TEXT_INDEXES, table, trade},
};

const COPYBOOK: &str = "
    01 TRADE.
       05 ID         PIC S9(9) COMP.
       05 ISIN       PIC X(12).
       05 QUANTITY   PIC S9(6).
       05 PRICE      PIC S9(7)V9(4) COMP-3.
       05 TRADE-DATE PIC 9(8).
       05 CUSTOMER   PIC X(20).";

pub fn run(bench: &Bench) {
    let holds = bench.holds("trades", &bench.reference(MILLION));
    let cobol = |framing: &'static str| {
        write(bench, framing);
        let file = json!({"path": framing, "encoding": "cp037", "cobol": {"copybook": COPYBOOK, "framing": framing}});
        let load = move || bench.job(&[step(json!({"file": file}), into("trades"), json!({}))]);
        Contender::new(format!("COBOL, {framing}"), load, holds.clone())
    };
    let csv = Contender::new("CSV", || bench.load(MILLION, Format::Csv, Flaw::None, &json!({})), holds.clone());
    let contenders = [csv, cobol("Fixed"), cobol("Rdw")].map(|contender| contender.of(MILLION));
    let reset = format!("{}; {TEXT_INDEXES}", table("trades", true));
    bench.contest("1,000,000 trades in EBCDIC, three indexes", &reset, contenders);
}

/// Makes the file that is named after its framing.
fn write(bench: &Bench, framing: &str) {
    let page = CodePage::for_label("cp037").unwrap();
    let mut out = BufWriter::new(File::create(bench.fixture.path(framing)).unwrap());
    for [id, isin, quantity, price, date, customer] in (1..=MILLION).filter_map(|id| trade(id, Flaw::None)) {
        let text = |text: String| text.chars().map(|character| page.byte(character).unwrap()).collect::<Vec<_>>();
        let packed = u64::from_str_radix(&(price.replace('.', "") + "c"), 16).unwrap().to_be_bytes();
        let record = [
            &id.parse::<i32>().unwrap().to_be_bytes()[..],
            &text(format!("{isin}{quantity:0>6}")),
            &packed[2..],
            &text(format!("{}{customer:20}", date.replace('-', ""))),
        ]
        .concat();
        if framing == "Rdw" {
            out.write_all(&[0, record.len() as u8 + 4, 0, 0]).unwrap();
        }
        out.write_all(&record).unwrap();
    }
    out.flush().unwrap();
    rustix::fs::sync();
}
