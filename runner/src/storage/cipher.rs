//! Keeps a temporary file's plain text off the disk.

use std::io::{self, Read, Seek, SeekFrom, Write};

use ctr::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use serde::{Deserialize, Serialize};

/// The key of one file, each byte of which is written only once.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key(#[serde(with = "hex")] [u8; 32]);

impl Key {
    pub(crate) fn random() -> Self {
        let mut key = [0; 32];
        getrandom::fill(&mut key).expect("the system has random numbers");
        Self(key)
    }
}

/// A file under AES-256 in counter mode, or without a key the file as it is. It does not notice changed bytes.
pub(crate) struct Ciphered<F> {
    pub file: F,
    cipher: Option<ctr::Ctr128BE<aes::Aes256>>,
    buffer: Vec<u8>,
}

impl<F> Ciphered<F> {
    /// `file` must be at its start.
    pub(crate) fn new(file: F, key: Option<&Key>) -> Self {
        let cipher = key.map(|key| ctr::Ctr128BE::new(&key.0.into(), &[0; 16].into()));
        Self { file, cipher, buffer: Vec::new() }
    }
}

impl<F: Read> Read for Ciphered<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.cipher.iter_mut().for_each(|cipher| cipher.apply_keystream(&mut buffer[..count]));
        Ok(count)
    }
}

impl<F: Write> Write for Ciphered<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(cipher) = &mut self.cipher else { return self.file.write(bytes) };
        self.buffer.clear();
        self.buffer.extend_from_slice(&bytes[..bytes.len().min(256 << 10)]);
        cipher.apply_keystream(&mut self.buffer);
        self.file.write_all(&self.buffer).map(|()| self.buffer.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl<F: Seek> Seek for Ciphered<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = self.file.seek(to)?;
        self.cipher.iter_mut().for_each(|cipher| cipher.seek(offset));
        Ok(offset)
    }
}
