//! Restartable batch jobs: the runner behind the `tranche` command, and the traits that its parts implement.
//!
//! To add parts of your own, make them with [`typed`] or implement the traits of [`contract`], put them in a
//! [`Registry`], and end `main` with [`Registry::main`].

mod background;
pub mod cli;
mod compact_list;
pub mod contract;
mod csv;
mod engine;
mod exec;
mod failpoint;
mod files;
mod formats;
mod inbox;
mod job;
mod memory;
mod notifier;
mod postgres;
mod processors;
mod registry;
mod secrets;
mod storage;
mod throttle;

/// What a part of your own needs to use a job's PostgreSQL connections.
pub mod database {
    pub use crate::postgres::{Database, Session, classify};
}

pub use async_trait::async_trait;
pub use contract::typed;
#[cfg(feature = "fuzzing")]
pub use files::test_support;
pub use registry::Registry;
pub use tranche_model as model;
