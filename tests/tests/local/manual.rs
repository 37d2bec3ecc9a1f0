//! The examples in the README and in the pages that no other test covers.

use std::{fs, process::Command};

use tranche_tests::{Fixture, Process, checkout, tranche_binary};

/// The fenced blocks of a page that are in this language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(checkout().join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n').map(str::to_owned)).collect()
}

fn trades() -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table trades (id int, quantity int check (quantity > 0))");
    ["trades.csv", "trades-1.csv"].iter().for_each(|file| fixture.write(file, "id,quantity\n1,5\n2,7\n"));
    fixture
}

#[test]
fn the_readmes_manifest_loads_a_file() {
    let fixture = trades();
    fixture.write("job.yaml", &blocks("README.md", "yaml")[0]);
    fixture.run().completed("2/2/0/0");
}

#[test]
fn an_installed_binary_runs_the_readmes_example_without_a_cluster() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("examples/trades")).unwrap();
    for file in ["examples/trades/job.yaml", "examples/trades/trades.csv"] {
        fs::copy(checkout().join(file), folder.path().join(file)).unwrap();
    }
    // A copy, as after an installation, with nothing of the build beside it.
    let installed = tempfile::tempdir().unwrap();
    Process::start(Command::new("cp").arg(tranche_binary()).arg(installed.path())).wait().exits(0);
    let script = blocks("README.md", "sh").into_iter().find(|block| block.contains("tranche run")).unwrap();
    let path = format!("{}:{}", installed.path().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(&folder).env("PATH", path).env_remove("TRANCHE_REPOSITORY");
    Process::start(&mut shell)
        .wait()
        .exits(0)
        .says("Completed (attempt 1)")
        .says("2027-01-04")
        .says("constraint.check");
}

#[test]
fn the_steps_on_retry_and_on_partitions_run() {
    let fixture = trades();
    for page in ["retry-and-skip", "partitions"] {
        fixture.named_job(page, &format!("steps:\n{}", blocks(&format!("docs/{page}.md"), "yaml")[0]));
        fixture.run().completed("2/2/0/0");
    }
}

#[test]
fn the_inbox_loads_and_archives_a_file() {
    let fixture = trades();
    fixture.write("in/trades.csv", fixture.read("trades.csv"));
    fixture.job(&blocks("docs/inbox.md", "yaml")[0]);
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.read("in/done/trades.csv"), fixture.read("trades.csv"));
}

#[test]
fn the_parameters_and_connections_among_the_concepts_work() {
    let fixture = trades();
    let step = "{name: a, sql: {query: 'create table t as select $1::date', args: [params.day]}}";
    fixture.job(&format!("{}steps: [{step}]", blocks("docs/concepts.md", "yaml").concat()));
    fixture.run_with(&["--connection", &format!("warehouse={}", fixture.postgres.url())]).exits(0);
    assert_eq!(fixture.sql("table t"), ["2027-01-02"]);
}

#[test]
fn every_reason_of_the_runner_has_a_remedy() {
    let read = |file: &str| fs::read_to_string(checkout().join(file)).unwrap();
    let (source, page) = (read("crates/model/src/fault.rs"), read("docs/failures.md"));
    let variants = source.split_once("pub enum Reason {").unwrap().1.split_once('}').unwrap().0;
    let reasons: Vec<_> =
        variants.lines().filter_map(|line| line.trim().strip_suffix(',')).filter(|line| !line.contains(' ')).collect();
    assert!(reasons.len() > 20 && reasons.iter().all(|reason| page.contains(&format!("`{reason}`"))), "{reasons:?}");
}

#[test]
fn every_reason_of_the_operator_has_a_remedy() {
    let page = fs::read_to_string(checkout().join("docs/failures.md")).unwrap();
    let files = fs::read_dir(checkout().join("operator/src/decide")).unwrap().map(|entry| entry.unwrap().path());
    let source: String = files.filter(|path| path.is_file()).map(|path| fs::read_to_string(path).unwrap()).collect();
    let is_reason = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_uppercase()) && text.chars().all(|c| c.is_ascii_alphabetic())
    };
    let others = ["Complete", "Failed", "Ready", "Reconciling", "Stalled", "Late", "True", "False", "OOMKilled"];
    let reasons: Vec<_> = source.split('"').filter(is_reason).filter(|word| !others.contains(word)).collect();
    let missing: Vec<_> = reasons.iter().filter(|reason| !page.contains(&format!("`{reason}`"))).collect();
    assert!(reasons.len() > 20 && missing.is_empty(), "{missing:?}");
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    let pages = fs::read_dir(checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([checkout().join("README.md")]).filter(|page| page.is_file()) {
        for link in
            fs::read_to_string(&page).unwrap().split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap())
        {
            assert!(link.contains("://") || page.with_file_name(link).exists(), "{}: {link}", page.display());
        }
    }
}
