//! The layers that an outgoing file is written through.

use std::{
    io::{self, BufWriter, Read, Write},
    sync::{Arc, OnceLock},
    thread,
};

use tranche_crds::Encrypt;
use tranche_model::{Fault, Result};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{BLOCK_BYTES, Compression, Kind, compression::DEFLATE_LEVEL, pgp::Encryption};
use crate::{background, secrets::Secrets, storage::unwritable};

/// Writes a file's content. It gives the same bytes each time that it is called.
type Content<'a> = &'a mut (dyn FnMut(&mut dyn Write) -> Result<()> + Send);

/// What a file's name and the writer's `encrypt` ask for, from the outside in.
#[derive(Clone)]
pub(crate) struct Packing {
    encryption: Option<Arc<Encryption>>,
    is_armored: bool,
    compression: Compression,
    /// The archive, and the name of its one entry.
    archive: Option<(Kind, String)>,
}

impl Packing {
    /// Reads the keys, and fails if one is not fit for use.
    pub(crate) fn new(file_name: &str, encrypt: Option<&Encrypt>, secrets: &Secrets) -> Result<Self> {
        Self::named(file_name, encrypt.map(|spec| Encryption::new(spec, secrets).map(Arc::new)).transpose()?)
    }

    /// The same for another file.
    pub(crate) fn for_file(&self, file_name: &str) -> Result<Self> {
        Self::named(file_name, self.encryption.clone())
    }

    fn named(file_name: &str, encryption: Option<Arc<Encryption>>) -> Result<Self> {
        let mut name = file_name.rsplit('/').next().unwrap_or(file_name).to_owned();
        let mut packing = Self { encryption, is_armored: false, compression: Compression::None, archive: None };
        match Kind::named(&name) {
            Some((Kind::Pgp { is_armored }, inner)) if packing.encryption.is_some() => {
                (packing.is_armored, name) = (is_armored, inner);
            }
            Some((Kind::Pgp { is_armored: false }, _)) => {
                return Err(Fault::invalid_spec("is named as a PGP message, and the writer has no `encrypt`")
                    .with_remedy("Set `encrypt`, or give it another name"));
            }
            _ => {}
        }
        packing.is_armored = packing.encryption.as_ref().and_then(|it| it.armor).unwrap_or(packing.is_armored);
        if let Some((Kind::Compressed(compression), inner)) = Kind::named(&name) {
            (packing.compression, name) = (compression, inner);
        }
        packing.archive = Kind::named(&name).filter(|(kind, _)| matches!(kind, Kind::Zip | Kind::Tar));
        if packing.archive.as_ref().is_some_and(|(_, entry)| matches!(entry.as_str(), "" | "." | "..")) {
            return Err(Fault::invalid_spec("leaves no name for the archive's entry")
                .with_remedy("Name it as in payments.csv.zip"));
        }
        Ok(packing)
    }

    /// The one layer, if the file may be written piece by piece, each through that layer by itself.
    pub(crate) fn piecewise(&self) -> Option<Compression> {
        (self.encryption.is_none() && self.archive.is_none()).then_some(self.compression)
    }

    /// Writes a whole file. After a fault, nothing more is written that could make it look whole.
    pub(crate) fn write(&self, out: &mut (dyn Write + Send), content: Content<'_>) -> Result<()> {
        let failure = Failure::default();
        let mut content = |out: &mut dyn Write| failure.note(content(&mut Stopping(out, &failure)));
        let mut out = BufWriter::with_capacity(BLOCK_BYTES, Outlet(out, &failure));
        let written = match &self.encryption {
            None => self.pack(&mut out, &mut content),
            // The library pulls its input, and the content is pushed.
            Some(encryption) => io::pipe().map_err(unwritable).and_then(|(packed, pipe)| {
                thread::scope(|scope| {
                    let packer = scope.spawn(|| {
                        let mut pipe = Outlet(pipe, &failure);
                        let _panic = NotePanic(&failure);
                        let mut buffered = BufWriter::with_capacity(BLOCK_BYTES, &mut pipe);
                        let packed = self.pack(&mut buffered, &mut content);
                        failure.note(packed.and_then(|()| buffered.flush().map_err(unwritable)))
                    });
                    let mut packed = Stopping(packed, &failure);
                    let encrypted = failure.note(encryption.write(&mut packed, &mut out, self.is_armored));
                    drop(packed);
                    encrypted.and(packer.join().unwrap_or_else(|_| Err(background::panicked())))
                })
            }),
        };
        failure.note(written.and_then(|()| out.flush().map_err(unwritable)))
    }

    fn pack(&self, out: &mut dyn Write, content: Content<'_>) -> Result<()> {
        self.compression.write(out, |out| match &self.archive {
            Some((Kind::Zip, name)) => write_zip(out, name, content),
            Some((_, name)) => write_tar(out, name, content),
            None => content(out),
        })
    }
}

fn write_zip(out: &mut dyn Write, name: &str, content: Content<'_>) -> Result<()> {
    let failed = |error: zip::result::ZipError| unwritable(error.into());
    let now = jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC);
    let [month, day, hour, minute, second] =
        [now.month(), now.day(), now.hour(), now.minute(), now.second()].map(|part| part as u8);
    let now = zip::DateTime::from_date_and_time(now.year() as u16, month, day, hour, minute, second);
    let options = SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Deflated)
        .compression_level(Some(DEFLATE_LEVEL.into()))
        .last_modified_time(now.unwrap_or_default())
        .unix_permissions(0o644)
        // Old programs cannot read ZIP64, and the header that would announce it comes first. Deflate may add a little.
        .large_file(length_of(content)? > zip::ZIP64_BYTES_THR / 16 * 15);
    let mut archive = ZipWriter::new_stream(out);
    archive.start_file(name, options).map_err(failed)?;
    content(&mut archive)?;
    archive.finish().map(drop).map_err(failed)
}

fn write_tar(out: &mut dyn Write, name: &str, content: Content<'_>) -> Result<()> {
    let (mut header, length) = (tar::Header::new_gnu(), length_of(content)?);
    header.set_size(length);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    let mut archive = tar::Builder::new(out);
    // This writes the headers alone, and the content follows by hand.
    archive.append_data(&mut header, name, io::empty()).map_err(unwritable)?;
    content(archive.get_mut())?;
    archive.get_mut().write_all(&[0; 512][..(length.wrapping_neg() % 512) as usize]).map_err(unwritable)?;
    archive.finish().map_err(unwritable)
}

fn length_of(content: Content<'_>) -> Result<u64> {
    struct Counter(u64);
    impl Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    content(&mut counter).map(|()| counter.0)
}

/// The first fault in writing one file. The libraries wrap or drop errors, and end a file properly when they are dropped.
#[derive(Default)]
struct Failure(OnceLock<Fault>);

impl Failure {
    /// Returns the first fault so far, which may be this result's.
    fn note(&self, result: Result<()>) -> Result<()> {
        if let Err(fault) = result {
            let _ = self.0.set(fault);
        }
        self.0.get().cloned().map_or(Ok(()), Err)
    }

    fn check(&self) -> io::Result<()> {
        self.note(Ok(())).map_err(io::Error::other)
    }
}

/// Keeps the pipe's end, as a panic closes it, from being taken for the end of the content.
struct NotePanic<'a>(&'a Failure);

impl Drop for NotePanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            let _ = self.0.note(Err(background::panicked()));
        }
    }
}

/// Where the libraries write to. It notes its errors instead of returning them, and lets nothing out after a fault.
struct Outlet<'a, W>(W, &'a Failure);

impl<W: Write> Write for Outlet<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.1.check().is_ok() {
            let _ = self.1.note(self.0.write_all(bytes).map_err(unwritable));
        }
        Ok(bytes.len())
    }

    /// It is for the caller to flush the file.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What feeds the libraries. It fails after a fault, which ends their work.
struct Stopping<'a, S>(S, &'a Failure);

impl<W: Write> Write for Stopping<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.check().and_then(|()| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<R: Read> Read for Stopping<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.check().map(|()| count)
    }
}
