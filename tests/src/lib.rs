//! End-to-end, fault and benchmark suites of Tranche.

pub mod cluster;
pub mod faults;
mod postgres;
mod scene;
mod wait;

pub use postgres::{Client, Postgres, block_on, free_port, unprivileged};
pub use scene::{Outcome, Process, Scene, checkout, sample, tranche_binary};
pub use wait::wait_for;
