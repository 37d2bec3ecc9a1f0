//! What the text formats share: encodings, lines, and fields to and from text.

pub(crate) mod charset;
pub(crate) mod document;
pub(crate) mod encoder;
pub(crate) mod field;
mod file;
mod footer;
pub(crate) mod formatting;
pub(crate) mod lines;
mod other_format;
pub(crate) mod parser;
pub(crate) mod reader;
mod split;
mod transcode;
pub(crate) mod window;
