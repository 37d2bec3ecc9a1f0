//! The trades that are loaded, in each format. Files are streamed to disk: a child's peak memory counts its parent's.

use std::{
    fs::File,
    io::{BufWriter, Write},
};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{contest::Bench, peers::copy_from};

pub const MILLION: u64 = 1_000_000;
pub const TEXT_INDEXES: &str = "create index on trades (isin); create index on trades (customer)";
const FIELDS: [&str; 6] = ["id", "isin", "quantity", "price", "trade_date", "customer"];
const WIDTHS: [usize; 6] = [9, 12, 6, 12, 10, 20];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Csv,
    GzippedCsv,
    ZstdCsv,
    FixedWidth,
    JsonLines,
    JsonArray,
    Xml,
}

/// What is wrong with every `n`th trade.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    None,
    Missing(u64),
    Unparsable(u64),
    NegativeQuantity(u64),
    Duplicate(u64),
}

/// The statement that makes an empty table for trades.
pub fn table(name: &str, has_key: bool) -> String {
    format!(
        "drop table if exists {name}; create table {name} (id bigint {}, isin varchar(12),
        quantity int check (quantity > 0), price numeric(12,4), trade_date date, customer text)",
        if has_key { "primary key" } else { "" }
    )
}

pub fn trade(id: u64, flaw: Flaw) -> Option<[String; 6]> {
    let mut random = Rng::with_seed(id);
    let mut values = [
        id.to_string(),
        format!("{}{:010}", random.choice(["US", "GB", "DE", "NO"]).unwrap(), random.u64(..10_000_000_000)),
        random.u32(1..10_000).to_string(),
        format!("{}.{:04}", random.u32(..5_000), random.u32(..10_000)),
        format!("2026-{:02}-{:02}", random.u8(1..=12), random.u8(1..=28)),
        format!("Customer {}", random.u32(..100_000)),
    ];
    match flaw {
        Flaw::Missing(every) if id.is_multiple_of(every) => return None,
        Flaw::Unparsable(every) if id.is_multiple_of(every) => values[3] = "n/a".to_owned(),
        Flaw::NegativeQuantity(every) if id.is_multiple_of(every) => values[2].insert(0, '-'),
        Flaw::Duplicate(every) if id.is_multiple_of(every) => {
            values[0] = (random.u64(..id / every) * every + random.u64(1..every)).to_string();
        }
        _ => {}
    }
    Some(values)
}

impl Format {
    pub fn ending(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::GzippedCsv => "csv.gz",
            Self::ZstdCsv => "csv.zst",
            Self::FixedWidth => "txt",
            Self::JsonLines => "jsonl",
            Self::JsonArray => "json",
            Self::Xml => "xml",
        }
    }

    /// The reader of a file in this format.
    pub fn reader(self, path: &str) -> Value {
        let file = match self {
            Self::Csv | Self::GzippedCsv | Self::ZstdCsv => json!({"path": path, "delimited": {}}),
            Self::FixedWidth => json!({"path": path, "fixedWidth": {}, "fields": ranges()}),
            Self::JsonLines => json!({"path": path, "jsonLines": {}}),
            Self::JsonArray => json!({"path": path, "json": {}}),
            Self::Xml => json!({"path": path, "xml": {"fragments": ["trade"]}}),
        };
        json!({"file": file})
    }

    /// The writer of a file that [`Self::reader`] reads back.
    pub fn writer(self, path: &str) -> Value {
        let file = match self {
            Self::Xml => json!({"path": path, "xml": {"root": "trades", "fragment": "trade"}}),
            _ => self.reader(path)["file"].take(),
        };
        json!({"file": file})
    }

    fn write(self, out: &mut dyn Write, trades: impl Iterator<Item = [String; 6]>) -> std::io::Result<()> {
        let (header, separator, footer) = match self {
            Self::Csv | Self::GzippedCsv | Self::ZstdCsv => (FIELDS.join(",") + "\n", "", ""),
            Self::FixedWidth | Self::JsonLines => (String::new(), "", ""),
            Self::JsonArray => ("[\n".to_owned(), ",", "]\n"),
            Self::Xml => ("<trades>\n".to_owned(), "", "</trades>\n"),
        };
        out.write_all(header.as_bytes())?;
        for (index, values) in trades.enumerate() {
            let [id, isin, quantity, price, date, customer] = &values;
            let line = match self {
                Self::Csv | Self::GzippedCsv | Self::ZstdCsv => values.join(","),
                Self::FixedWidth => values.iter().zip(WIDTHS).map(|(value, width)| format!("{value:width$}")).collect(),
                Self::JsonLines | Self::JsonArray => format!(
                    r#"{{"id":{id},"isin":"{isin}","quantity":{quantity},"price":{price},"trade_date":"{date}","customer":"{customer}"}}"#
                ),
                Self::Xml => {
                    let children = FIELDS.iter().zip(&values).map(|(name, value)| format!("<{name}>{value}</{name}>"));
                    format!("<trade>{}</trade>", children.collect::<String>())
                }
            };
            writeln!(out, "{}{line}", if index == 0 { "" } else { separator })?;
        }
        out.write_all(footer.as_bytes())
    }
}

fn ranges() -> Vec<Value> {
    let mut end = 0;
    let field = |(name, width)| {
        end += width;
        json!({"name": name, "range": format!("{}-{end}", end - width + 1)})
    };
    FIELDS.into_iter().zip(WIDTHS).map(field).collect()
}

impl Bench {
    /// The name of a file of trades, which is made the first time.
    pub fn trades(&self, count: u64, format: Format, flaw: Flaw) -> String {
        let name = format!("trades-{count}-{flaw:?}.{}", format.ending()).replace(['(', ')'], "");
        if let Ok(file) = File::create_new(self.fixture.path(&name)) {
            let out: Box<dyn Write> = match format {
                Format::GzippedCsv => Box::new(flate2::write::GzEncoder::new(file, flate2::Compression::default())),
                Format::ZstdCsv => Box::new(zstd::Encoder::new(file, 0).unwrap().auto_finish()),
                _ => Box::new(file),
            };
            format.write(&mut BufWriter::new(out), (1..=count).filter_map(|id| trade(id, flaw))).unwrap();
            rustix::fs::sync();
        }
        name
    }

    /// The name of a table that psql has filled with the clean trades, which is made the first time.
    pub fn reference(&self, count: u64) -> String {
        let name = format!("reference_{count}");
        if self.fixture.sql(&format!("select to_regclass('{name}')")) == ["NULL"] {
            let copy = copy_from(&name, &self.trades(count, Format::Csv, Flaw::None));
            let filled = self.psql(&[&table(&name, true), &copy]).current_dir(self.fixture.path("")).output().unwrap();
            assert!(filled.status.success(), "{filled:?}");
            self.fixture.sql(&format!("vacuum analyze {name}"));
        }
        name
    }
}
