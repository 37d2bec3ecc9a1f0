//! The read-only web UI that shows jobs, served by `tranche ui` and `kubectl tranche ui`.
//!
//! [`serve`] answers the page's requests from a [`Source`]. The page itself is in `page/`, and is embedded as it is.

mod api;
mod assets;
mod calendar;
mod flow;
mod guard;
mod repository;
mod server;
mod source;
mod throughput;
mod view;

pub use repository::RepositorySource;
pub use server::{Options, serve};
pub use source::{Error, Instance, InstanceRow, JobRow, Recorded, Result, Source, instance_id, parse_instance_id};
