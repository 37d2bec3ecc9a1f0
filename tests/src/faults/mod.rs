//! The fault suite: random jobs run under real faults, and are compared with a model that takes one record at a time.

mod case;
mod disk;
mod inject;
mod input;
mod model;
mod proxy;
mod rig;

pub use case::Case;
pub use inject::Fault;
pub use proxy::{Cut, Proxy};
pub use rig::{Rig, Tally};
