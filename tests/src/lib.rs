//! End-to-end, fault and benchmark suites of Tranche.

pub mod bank_files;
mod bank_inbox;
mod browser;
mod certificates;
pub mod cluster;
pub mod faults;
mod fixture;
mod gpg;
mod inbox;
pub mod manual;
mod page;
mod parquet_files;
mod postgres;
mod sftp;
mod store;
mod wait;
mod webhook;

pub use bank_inbox::BankInbox;
pub use browser::Browser;
pub use certificates::Certificate;
pub use fixture::{Fixture, Outcome, Process, checkout, files_in, sample, tranche_binary};
pub use gpg::Gpg;
pub use inbox::Inbox;
pub use page::{Page, Reply, http};
pub use postgres::{Client, Postgres, block_on, free_port, unprivileged};
pub use sftp::SftpServer;
pub use store::Store;
pub use wait::wait_for;
pub use webhook::Webhook;

/// An `exec` processor in Python that changes nothing.
pub const PASS_THROUGH: &str = "
import json, sys
for line in sys.stdin:
    print(json.dumps({'results': [{'item': item} for item in json.loads(line)['items']]}), flush=True)";
