//! The layers between a file's stored bytes and its content.

pub(super) mod packing;
