//! Inputs and settings that nothing was tuned to.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
};

use fastrand::Rng;
use serde_json::json;

use crate::{
    contest::{Bench, Contender},
    jobs::{into, skipping, step},
    peers::copy_from,
    trades::{Flaw, Format, MILLION, table},
};

pub fn run(bench: &Bench) {
    let kinds = ["int", "numeric(12,2)", "text", "date", "boolean"];
    shape(bench, "200 columns", 50_000, &kinds.repeat(40), |kind, random| match kind {
        "int" => random.i32(..).to_string(),
        "text" => format!("text {}", random.u16(..)),
        "date" => format!("20{:02}-01-{:02}", random.u8(..30), random.u8(1..=31)),
        "boolean" => random.bool().to_string(),
        _ => format!("{}.{:02}", random.u16(..), random.u8(..100)),
    });
    shape(bench, "Text of 20 kB", 10_000, &["text"], |_, random| (0..20_000).map(|_| random.alphanumeric()).collect());
    shape(bench, "Quoted and non-ASCII text", MILLION / 2, &["text"; 4], |_, random| {
        let pieces = ["Ærø ", "東京, ", "\"\"x\"\" ", "line\n", "naïve "];
        format!("\"{}\"", (0..4).map(|_| random.choice(pieces).unwrap()).collect::<String>())
    });
    shape(
        bench,
        "uuid, timestamptz, float and jsonb",
        MILLION / 2,
        &["uuid", "timestamptz", "float8", "jsonb"],
        |kind, random| match kind {
            "uuid" => format!("{:08x}-0000-4000-8000-{:012x}", random.u32(..), random.u64(..1 << 48)),
            "timestamptz" => {
                format!("2026-03-{:02}T10:{:02}:00.{:03}+01:00", random.u8(1..=31), random.u8(..60), random.u16(..1000))
            }
            "float8" => random.f64().to_string(),
            _ => format!("\"{{\"\"n\"\": {}}}\"", random.u16(..)),
        },
    );
    tiny_files(bench);
    single_rows(bench);
    half_bad(bench);
}

/// A file with columns of these types, loaded by psql and then by Tranche.
fn shape(bench: &Bench, title: &str, count: u64, kinds: &[&str], value: impl Fn(&str, &mut Rng) -> String) {
    let names: Vec<_> = (0..kinds.len()).map(|column| format!("c{column}")).collect();
    let columns: Vec<_> = names.iter().zip(kinds).map(|(name, kind)| format!("{name} {kind}")).collect();
    let file = std::cell::LazyCell::new(|| {
        let (mut out, mut random) =
            (BufWriter::new(File::create(bench.fixture.path("shape.csv")).unwrap()), Rng::with_seed(1));
        writeln!(out, "{}", names.join(",")).unwrap();
        for _ in 0..count {
            writeln!(out, "{}", kinds.iter().map(|kind| value(kind, &mut random)).collect::<Vec<_>>().join(","))
                .unwrap();
        }
        out.into_inner().unwrap().sync_all().unwrap();
        "shape.csv"
    });
    let digest = std::cell::OnceCell::new();
    let holds = || assert_eq!(&bench.digest("shape"), digest.get_or_init(|| bench.digest("shape")));
    let contenders = [
        Contender::new("psql", || bench.psql(&[&copy_from("shape", &file)]), holds),
        Contender::new("Tranche", || bench.job(&[step(Format::Csv.reader(&file), into("shape"), json!({}))]), holds),
    ];
    let reset = format!("drop table if exists shape; create table shape ({})", columns.join(", "));
    bench.contest(title, &reset, contenders.map(|contender| contender.of(count)));
}

fn tiny_files(bench: &Bench) {
    let count = MILLION / 10;
    let text = fs::read_to_string(bench.fixture.path(&bench.trades(count, Format::Csv, Flaw::None))).unwrap();
    let lines: Vec<_> = text.lines().collect();
    let mut script = String::new();
    for (index, rows) in lines[1..].chunks(10).enumerate() {
        let name = format!("tiny/{index:05}.csv");
        bench.fixture.write(&name, format!("{}\n{}\n", lines[0], rows.join("\n")));
        script += &format!("{}\n", copy_from("trades", &name));
    }
    bench.fixture.write("tiny.sql", script);
    drop(lines);
    drop(text);
    let holds = bench.holds("trades", &bench.reference(count));
    let contenders = [
        Contender::new("psql", || bench.psql(&["\\i tiny.sql"]), holds.clone()),
        Contender::new(
            "Tranche",
            || bench.job(&[step(Format::Csv.reader("tiny/*.csv"), into("trades"), json!({}))]),
            holds,
        ),
    ];
    bench.contest(
        "10,000 files of ten trades",
        &table("trades", false),
        contenders.map(|contender| contender.of(count)),
    );
}

fn single_rows(bench: &Bench) {
    let (few, holds) = (2_000, bench.holds("trades", &bench.reference(2_000)));
    let one_at_a_time = || {
        let inserts = format!(
            "select format('insert into trades select * from {} where id = %s;', n) from generate_series(1, {few}) n",
            bench.reference(few)
        );
        bench.fixture.write("single.sql", bench.fixture.sql(&inserts).join("\n"));
        let mut psql = std::process::Command::new("psql");
        psql.args(["-X", "-q", "-f", "single.sql", &bench.fixture.postgres.url()]);
        psql
    };
    let contenders = [
        Contender::new("psql, an INSERT and a commit for each", one_at_a_time, holds.clone()),
        Contender::new("Tranche", || bench.load(few, Format::Csv, Flaw::None, &json!({"chunkSize": 1})), holds),
    ];
    bench.contest("2,000 trades, chunkSize 1", &table("trades", false), contenders.map(|contender| contender.of(few)));
}

fn half_bad(bench: &Bench) {
    let count = MILLION / 10;
    let holds = bench.holds("trades", &format!("(select * from {} where id % 2 <> 0)", bench.reference(count)));
    let psql = || bench.psql(&[&copy_from("trades", &bench.trades(count, Format::Csv, Flaw::Missing(2)))]);
    let load = |flaw, class| move || bench.load(count, Format::Csv, flaw, &skipping(class));
    let contenders = [
        Contender::new("psql, the good rows", psql, holds.clone()),
        Contender::new("Skipped as parse", load(Flaw::Unparsable(2), "parse"), holds.clone()),
        Contender::new("Rejected by a CHECK", load(Flaw::NegativeQuantity(2), "constraint"), holds),
    ];
    let title = "100,000 trades, half of them bad";
    bench.contest(title, &table("trades", false), contenders.map(|contender| contender.of(count)));
}
