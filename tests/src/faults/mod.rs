//! The fault suite: random jobs run under real faults, and are compared with a model that takes one record at a time.

mod case;
mod check;
mod disk;
mod failover;
mod grouped;
mod inbox;
mod inject;
mod input;
mod layout;
mod meddle;
mod model;
mod packing;
mod proxy;
mod replace;
mod rig;
mod settings;
mod tally;

use case::Case;
pub use inbox::{INBOX_FAILPOINTS, strike_inbox};
pub use inject::Fault;
pub use layout::Feature;
pub use proxy::{Cut, Proxy};
pub use rig::Rig;
pub use tally::Tally;
