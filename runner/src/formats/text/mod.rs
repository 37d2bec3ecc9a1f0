//! What the text formats share: encodings, lines, and fields to and from text.

pub(crate) mod charset;
pub(crate) mod document;
pub(crate) mod encoder;
pub(crate) mod field;
mod file;
pub(crate) mod formatting;
pub(crate) mod lines;
pub(crate) mod parser;
pub(crate) mod reader;
mod split;
mod transcode;
pub(crate) mod window;
