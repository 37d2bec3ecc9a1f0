//! The examples in the README and in the pages that no other test covers.

use std::{fs, process::Command};

pub use tranche_tests::manual::blocks;
use tranche_tests::{
    BankInbox, Fixture, Outcome, Process, SftpServer, checkout, files_in, manual::anchor, tranche_binary,
};

fn trades() -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table trades (id int, quantity int check (quantity > 0))");
    ["trades.csv", "trades-1.csv"].iter().for_each(|file| fixture.write(file, "id,quantity\n1,5\n2,7\n"));
    fixture
}

/// A folder with the files of this example.
pub fn example(name: &str) -> Fixture {
    let (fixture, folder) = (Fixture::new(), checkout().join("examples").join(name));
    files_in(&folder).iter().for_each(|file| fixture.write(file, fs::read(folder.join(file)).unwrap()));
    fixture
}

/// Runs the shell scripts of a page or a section as one, which must succeed.
fn follow(fixture: &Fixture, link: &str) -> Outcome {
    let path = format!("{}:{}", tranche_binary().with_file_name("").display(), std::env::var("PATH").unwrap());
    let mut shell = fixture.command_of("sh".as_ref(), &["-ec", &blocks(link, "sh").concat()]);
    Process::start(shell.env("PATH", path)).wait().exits(0)
}

#[test]
fn the_readmes_manifest_loads_a_file_that_adds_up_and_rejects_one_that_does_not() {
    let (fixture, server, bank) = (Fixture::new(), SftpServer::openssh(), BankInbox::default());
    let own = &server.connection("bank")["sftp"];
    let manifest = blocks("README.md", "yaml")[0]
        .replace("sftp.bank.example", &format!("127.0.0.1, port: {}", server.port))
        .replace("acme", &own["user"].to_string())
        .replace("ssh-ed25519 AAAAC3…", &own["hostKey"].to_string())
        .replace("inbox: {", "inbox: {unchangedFor: 1s, ");
    fixture.write("job.yaml", manifest);
    fixture.sql("create table payments (reference text, account text, amount numeric(12, 2), booked date)");
    server.give_secrets_to(&fixture);
    bank.keys().iter().for_each(|(name, key)| fixture.write(&format!("secrets/pgp/{name}"), key));
    let (good, wrong) = (BankInbox::payments(), BankInbox::payments().replace("89.90", "98.90"));
    server.write("outgoing/good.zip.pgp", bank.message(&good, "acme", Some("bank")));
    server.write("outgoing/wrong.zip.pgp", bank.message(&wrong, "acme", Some("bank")));
    fixture.run().exits(1);
    assert_eq!(server.files(), ["outgoing/done/good.zip.pgp", "outgoing/rejected/wrong.zip.pgp"]);
    assert_eq!(fixture.sql("select count(*), sum(amount) from payments"), ["3|1299.80"]);
}

#[test]
fn the_first_manifest_for_a_cluster_loads_a_file() {
    let fixture = trades();
    fixture.write("job.yaml", &blocks("docs/getting-started.md", "yaml")[0]);
    fixture.run().completed("2/2/0/0");
}

#[test]
fn the_guides_show_excerpts_of_the_examples_which_are_tested() {
    for (link, name) in [
        ("docs/daily-load.md#load-one-day", "corrected-day"),
        ("docs/refresh.md#replace-a-table", "daily-refresh"),
        ("docs/refresh.md#keep-old-versions", "history-table"),
        ("docs/refresh.md#copy-only-what-has-changed", "hourly-copy"),
        ("docs/inbox.md", "bank-inbox"),
        ("docs/outgoing-payments.md", "bank-payments"),
    ] {
        let manifest = fs::read_to_string(checkout().join("examples").join(name).join("job.yaml")).unwrap();
        for block in blocks(link, "yaml") {
            assert!(manifest.contains(&block), "{link}:\n{block}");
        }
    }
}

#[test]
fn the_guide_to_a_daily_load_corrects_a_day_and_runs_with_its_schedule() {
    let fixture = example("corrected-day");
    follow(&fixture, "docs/daily-load.md");
    assert_eq!(fixture.sql("select id from payments order by id"), ["1", "2", "4"]);

    let settings = blocks("docs/daily-load.md#put-it-on-a-schedule", "yaml").remove(0);
    fixture.write("job.yaml", fixture.read("job.yaml") + settings.as_str());
    let warehouse = format!("warehouse={}", fixture.postgres.url());
    fixture.run_with(&["-p", "day=2027-01-05", "--connection", &warehouse]).completed("1/1/0/0");
}

#[test]
fn the_guide_to_a_refresh_runs() {
    follow(&example("daily-refresh"), "docs/refresh.md").says("1 inserted, 2 updated, 1 deleted, 1 unchanged");
}

#[test]
fn the_guide_to_an_inbox_loads_a_file() {
    let (fixture, server, bank) = (Fixture::new(), SftpServer::openssh(), BankInbox::default());
    fixture.write("job.yaml", BankInbox::manifest(&server.connection("bank")));
    server.give_secrets_to(&fixture);
    bank.keys().iter().for_each(|(name, key)| fixture.write(&format!("secrets/pgp/{name}"), key));
    server.write("outgoing/a.zip.pgp", bank.message(&BankInbox::payments(), "acme", Some("bank")));
    follow(&fixture, "docs/inbox.md");
    assert_eq!(server.files(), ["outgoing/done/a.zip.pgp"]);
}

#[test]
fn the_guide_to_testing_passes() {
    follow(&example("corrected-day"), "docs/testing.md");
}

#[test]
fn an_installed_binary_runs_the_first_example_without_a_cluster() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("examples/trades")).unwrap();
    for file in ["examples/trades/job.yaml", "examples/trades/trades.csv"] {
        fs::copy(checkout().join(file), folder.path().join(file)).unwrap();
    }
    // A copy, as after an installation, with nothing of the build beside it.
    let installed = tempfile::tempdir().unwrap();
    Process::start(Command::new("cp").arg(tranche_binary()).arg(installed.path())).wait().exits(0);
    let script =
        blocks("docs/getting-started.md", "sh").into_iter().find(|block| block.contains("tranche run")).unwrap();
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
    for section in ["retry-and-skip", "partitions"] {
        fixture.named_job(section, &format!("steps:\n{}", blocks(&format!("docs/jobs.md#{section}"), "yaml")[0]));
        fixture.run().completed("2/2/0/0");
    }
}

#[test]
fn the_inbox_loads_and_archives_a_file() {
    let fixture = trades();
    fixture.write("in/trades.csv", fixture.read("trades.csv"));
    fixture.job(&blocks("docs/launching.md#inboxes", "yaml")[0]);
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.read("in/done/trades.csv"), fixture.read("trades.csv"));
}

#[test]
fn the_parameters_and_connections_work() {
    let fixture = trades();
    let step = "{name: a, sql: {query: 'create table t as select $1::date', args: [params.day]}}";
    let settings =
        ["docs/jobs.md#parameters", "docs/postgresql.md#connections"].map(|link| blocks(link, "yaml").remove(0));
    fixture.job(&format!("{}steps: [{step}]", settings.concat()));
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
fn every_link_between_pages_leads_to_a_file_and_its_heading() {
    let pages = fs::read_dir(checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain(["README.md", "CHANGELOG.md"].map(|name| checkout().join(name))).filter(|it| it.is_file()) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            if !section.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings =
                    target.lines().filter(|line| line.starts_with('#')).filter_map(|it| it.split_once(' '));
                assert!(headings.any(|(_, title)| anchor(title) == section), "{}: {link}", page.display());
            }
        }
    }
}
