//! OpenPGP: `keys` reads them from Secrets and says which are fit for use, `read` opens messages, `write` makes them.

mod keys;
mod read;
mod write;

pub(super) use self::{
    read::{Decryption, Protection, needs_decrypt},
    write::Encryption,
};
