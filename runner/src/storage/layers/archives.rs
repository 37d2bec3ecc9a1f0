//! Goes over the entries of a ZIP or a tar archive, and checks that none is missing.

use std::io::{self, Read};

use tar::EntryType;
use tranche_model::{Fault, Result};
use zip::{
    CompressionMethod, ZipReadOptions,
    read::{ArchiveOffset, Config},
    result::ZipError,
    unstable::read::ZipIterable,
};

use super::{
    Explained, Kind,
    allowance::HeaderAllowance,
    damaged,
    entries::check_count,
    for_each_block,
    scratch::{Part, Scratch},
};

/// Gives an entry's content, or says why it cannot be read. It is called only for entries that are wanted.
pub(super) type Extract<'a> = Box<dyn FnOnce() -> Result<Part> + 'a>;

/// Is called with the name of each entry, and for all but folders the way to its content.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&str, Option<Extract<'_>>) -> Result<()>;

/// The most that may follow a ZIP's directory: its end records and a comment.
const ZIP_TRAILER_BYTES: u64 = 128 << 10;
const ZIP_DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
const TAR_BLOCK_BYTES: u64 = 512;

/// Whether a ZIP is a workbook, or another document of Office. Its list of parts may stand anywhere among them.
pub(super) fn is_document(archive: &Part) -> bool {
    let Ok(mut directory) = ZipIterable::try_new(archive.clone(), Config::default()) else { return false };
    check_count(directory.len()).is_ok()
        && (directory.files().into_iter().flatten().map_while(Result::ok))
            .any(|entry| entry.name_raw().eq_ignore_ascii_case(b"[Content_Types].xml"))
}

pub(super) fn visit_zip(archive: &Part, scratch: &Scratch, visit: Visit<'_>) -> Result<()> {
    let config = Config { archive_offset: ArchiveOffset::Known(0) };
    let mut directory = ZipIterable::try_new(archive.clone(), config).map_err(damaged_zip)?;
    check_count(directory.len())?;
    let entries = directory.files().map_err(damaged_zip)?;
    for entry in entries.by_ref() {
        let entry = entry.map_err(damaged_zip)?;
        // Some programs for Windows write its separator.
        let name = entry.name().map_err(damaged_zip)?.replace('\\', "/");
        // A name has no checksum, but the archive has it twice. An altered one could leave its entry out.
        let local_name = stored_name(archive, entry.header_start(), [26, 30])?;
        if local_name != stored_name(archive, entry.central_header_start(), [28, 46])? {
            return Err(malformed(Kind::Zip));
        }
        let is_folder = entry.is_dir() && entry.size() == 0;
        let extract = move || {
            if entry.encrypted() {
                return Err(Fault::malformed("has a ZIP password, which is not supported")
                    .with_remedy("Have the file encrypted with PGP instead, or unpack it in a `command` step"));
            }
            if entry.is_symlink() {
                return Err(not_a_file("a link"));
            }
            let (method, size) = (entry.compression(), entry.size());
            if ![CompressionMethod::STORE, CompressionMethod::DEFLATE, CompressionMethod::DEFLATE64].contains(&method) {
                return Err(Fault::malformed("is compressed by another method than Deflate")
                    .with_remedy("Have it packed with Deflate, or unpack it in a `command` step"));
            }
            scratch.reserve(size)?;
            let mut archive = archive.clone();
            let content = entry.with_reader(&mut archive, ZipReadOptions::new()).map_err(damaged_zip)?;
            let content = scratch.append(&mut Explained(content, |error| damaged(Kind::Zip, error)))?;
            if content.len() == size { Ok(content) } else { Err(malformed(Kind::Zip)) }
        };
        visit(&name, (!is_folder).then(|| Box::new(extract) as Extract<'_>))?;
    }
    // The stated number of entries has no checksum either, and a second archive may have been appended.
    let mut trailer = Vec::new();
    entries.reader_mut().take(ZIP_TRAILER_BYTES).read_to_end(&mut trailer).map_err(|it| damaged(Kind::Zip, it))?;
    let has_more = memchr::memmem::find(&trailer, ZIP_DIRECTORY_ENTRY).is_some();
    if has_more || trailer.len() as u64 == ZIP_TRAILER_BYTES { Err(malformed(Kind::Zip)) } else { Ok(()) }
}

/// The name in a header, as it is stored. The header has its length at one offset, and itself at the other.
fn stored_name(archive: &Part, header: u64, [length_at, name_at]: [u64; 2]) -> Result<Vec<u8>> {
    let read = |offset, length| {
        let mut bytes = vec![0; length];
        let read = archive.starting_at(header.saturating_add(offset)).read_exact(&mut bytes);
        read.map(|()| bytes).map_err(|error| damaged(Kind::Zip, error))
    };
    let length = read(length_at, 2)?;
    let name = read(name_at, u16::from_le_bytes([length[0], length[1]]).into())?;
    Ok(name.into_iter().map(|byte| if byte == b'\\' { b'/' } else { byte }).collect())
}

fn damaged_zip(error: ZipError) -> Fault {
    match error {
        ZipError::Io(error) => damaged(Kind::Zip, error),
        _ => malformed(Kind::Zip),
    }
}

pub(super) fn visit_tar(archive: &Part, visit: Visit<'_>) -> Result<()> {
    let damaged = |error| damaged(Kind::Tar, error);
    let (allowance, mut end) = (HeaderAllowance::default(), 0);
    let mut headers = tar::Archive::new(allowance.limit(archive.clone()));
    for entry in headers.entries_with_seek().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let entry_type = entry.header().entry_type();
        let size =
            if entry_type.is_gnu_sparse() { entry.header().entry_size().map_err(damaged)? } else { entry.size() };
        let content = archive.slice(entry.raw_file_position(), size).ok_or_else(|| malformed(Kind::Tar))?;
        end = (entry.raw_file_position() + size).next_multiple_of(TAR_BLOCK_BYTES);
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_sparse = entry_type.is_gnu_sparse()
            || (entry.pax_extensions().map_err(damaged)?.into_iter().flatten().flatten())
                .any(|extension| extension.key_bytes().starts_with(b"GNU.sparse."));
        let content = match entry_type {
            EntryType::Directory | EntryType::XGlobalHeader => None,
            _ if name.ends_with('/') && size == 0 => None,
            _ if is_sparse => Some(Err(not_a_file("a sparse file"))),
            EntryType::Regular | EntryType::Continuous => Some(Ok(content)),
            EntryType::Link | EntryType::Symlink => Some(Err(not_a_file("a link"))),
            _ => Some(Err(not_a_file("not a regular file"))),
        };
        visit(&name, content.map(|content| Box::new(|| content) as Extract<'_>))?;
        allowance.renew();
    }
    // Only a block of zeros shows that it was not cut between two entries. Anything after that would go unread.
    archive.slice(end, TAR_BLOCK_BYTES).ok_or_else(|| malformed(Kind::Tar))?;
    for_each_block(&mut archive.starting_at(end), |block| {
        if block.iter().all(|&byte| byte == 0) { Ok(()) } else { Err(malformed(Kind::Tar)) }
    })
}

fn malformed(kind: Kind) -> Fault {
    damaged(kind, io::ErrorKind::InvalidData.into())
}

fn not_a_file(what: &str) -> Fault {
    Fault::malformed(format!("is {what}, which is not read"))
        .with_remedy("Have the file itself packed, or set `entries` to a glob that leaves it out")
}
