//! End-to-end, fault and benchmark suites of Tranche.

mod browser;
pub mod cluster;
pub mod faults;
mod page;
mod postgres;
mod scene;
mod wait;

pub use browser::Browser;
pub use page::{Page, Reply, http};
pub use postgres::{Client, Postgres, block_on, free_port, unprivileged};
pub use scene::{Outcome, Process, Scene, checkout, sample, tranche_binary};
pub use wait::wait_for;
