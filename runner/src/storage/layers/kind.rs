//! Tells a layer by its first bytes, and by the end of a file's name.

use flate2::{Decompress, FlushDecompress};
use infer::archive;

use super::Compression;

/// How many of a file's first bytes [`Kind::of`] needs: a tar header, or the session key for RSA and what follows it.
pub(super) const HEAD_BYTES: u64 = 1024;

const ARMOR: &[u8] = b"-----BEGIN PGP MESSAGE-----";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Compressed(Compression),
    Zip,
    Tar,
    Pgp {
        is_armored: bool,
    },
    /// One that cannot be read, by its name.
    Unsupported(&'static str),
}

impl Kind {
    /// `None` for all else. Each test but that for armor needs bytes that no text has.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        Some(match head {
            // A tar starts with a name, which may look like anything.
            _ if matches!(head.get(257..263), Some(b"ustar\0")) => Self::Tar,
            _ if matches!(head.get(257..265), Some(b"ustar  \0")) => Self::Tar,
            _ if archive::is_gz(head) => Self::Compressed(Compression::Gzip),
            _ if archive::is_zst(head) => Self::Compressed(Compression::Zstd),
            _ if archive::is_zip(head) => Self::Zip,
            _ if text.starts_with(ARMOR) => Self::Pgp { is_armored: true },
            _ if is_encrypted_message(head) || is_signed_message(head) => Self::Pgp { is_armored: false },
            _ if archive::is_7z(head) => Self::Unsupported("7z"),
            _ if archive::is_rar(head) => Self::Unsupported("RAR"),
            _ if archive::is_xz(head) => Self::Unsupported("xz"),
            _ if archive::is_bz2(head) && matches!(head.get(4..10), Some(b"1AY&SY")) => Self::Unsupported("bzip2"),
            _ => return None,
        })
    }

    /// The outermost layer that a name ends in, and the name of what is inside that.
    pub(super) fn named(name: &str) -> Option<(Self, String)> {
        let (inner, suffix) = name.rsplit_once('.')?;
        let kind = match suffix.to_ascii_lowercase().as_str() {
            "tgz" => return Some((Self::Compressed(Compression::Gzip), format!("{inner}.tar"))),
            "gz" => Self::Compressed(Compression::Gzip),
            "zst" => Self::Compressed(Compression::Zstd),
            "zip" => Self::Zip,
            "tar" => Self::Tar,
            "pgp" | "gpg" => Self::Pgp { is_armored: false },
            "asc" => Self::Pgp { is_armored: true },
            _ => return None,
        };
        Some((kind, inner.to_owned()))
    }

    /// As [`of`](Self::of), but a file whose first bytes are damaged or missing is taken for what its name says, so that
    /// it fails as that and is not read as text. A workbook is a ZIP archive too, and its name saves unpacking it to see.
    pub(super) fn of_file(name: &str, head: &[u8]) -> Option<Self> {
        let suffix = name.rsplit_once('.').map(|(_, suffix)| suffix.to_ascii_lowercase());
        if archive::is_zip(head) && matches!(suffix.as_deref(), Some("xlsx" | "xlsm" | "xlsb" | "ods")) {
            return None;
        }
        let may_be_text = head.len() >= 4 && !head.contains(&0);
        Self::of(head).or_else(|| match Self::named(name)?.0 {
            Self::Pgp { is_armored: true } => None,
            kind @ Self::Compressed(_) => Some(kind),
            kind => (!may_be_text).then_some(kind),
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Compressed(Compression::Zstd) => "zstd data",
            Self::Compressed(_) => "gzip data",
            Self::Zip => "ZIP archive",
            Self::Tar => "tar archive",
            Self::Pgp { .. } => "PGP message",
            Self::Unsupported(name) => name,
        }
    }
}

/// A name without the suffixes of its layers.
pub(crate) fn plain_name(name: &str) -> String {
    Kind::named(name).map_or_else(|| name.to_owned(), |(_, inner)| plain_name(&inner))
}

/// The type of the PGP packet that these bytes start with, and what follows its first byte.
fn packet_type(bytes: &[u8]) -> Option<(u8, &[u8])> {
    match bytes.split_first()? {
        (first @ 0xc0.., rest) => Some((first & 0x3f, rest)),
        (first @ 0x80.., rest) => Some((first >> 2 & 0x0f, rest)),
        _ => None,
    }
}

/// The type, the stated length and all bytes from the body on, of a short PGP packet.
fn packet(bytes: &[u8]) -> Option<(u8, usize, &[u8])> {
    let (packet_type, rest) = packet_type(bytes)?;
    let (length, body) = match (bytes[0] & 0x40 != 0, bytes[0] & 3, rest) {
        (true, _, [length @ ..192, body @ ..]) | (false, 0, [length, body @ ..]) => (u16::from(*length), body),
        (true, _, [high @ 192..224, low, body @ ..]) => (u16::from_be_bytes([high - 192, *low]) + 192, body),
        (true, _, [255, 0, 0, high, low, body @ ..])
        | (false, 1, [high, low, body @ ..])
        | (false, 2, [0, 0, high, low, body @ ..]) => (u16::from_be_bytes([*high, *low]), body),
        _ => return None,
    };
    Some((packet_type, length.into(), body))
}

/// A message has no magic number. It starts with a session key, for a public key (1) or a passphrase (3), perhaps after
/// a marker (10). Another such packet follows, or the encrypted data (9, 18 or 20).
fn is_encrypted_message(head: &[u8]) -> bool {
    let Some((first, length, body)) = packet(head) else { return false };
    let is_known = match (first, body) {
        (1, [3, _, _, _, _, _, _, _, _, algorithm, ..]) => matches!(algorithm, 1 | 2 | 8 | 16 | 18 | 20 | 25 | 26),
        (1, [6, 0 | 21 | 33, ..]) | (3, [4, 1..=13, 0..=4, ..] | [5, 7..=13, 1..=3, ..] | [6, _, 7..=13, ..]) => true,
        (10, [b'P', b'G', b'P', ..]) => length == 3,
        _ => false,
    };
    let next = body.get(length..).filter(|next| !next.is_empty());
    is_known && next.is_none_or(|next| matches!(packet_type(next), Some((1 | 3 | 9 | 18 | 20, _))))
}

/// A message that is only signed starts with a one-pass signature (4), which GnuPG puts in a compressed packet.
fn is_signed_message(head: &[u8]) -> bool {
    let mut inflated = [0; 4];
    let start = match head {
        [0xa3, algorithm @ (1 | 2), compressed @ ..] => {
            let _ = Decompress::new(*algorithm == 2).decompress(compressed, &mut inflated, FlushDecompress::None);
            &inflated
        }
        _ => head,
    };
    matches!(packet(start), Some((4, 13, [3, 0 | 1, ..])))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(13), ..ProptestConfig::default() })]

        #[test]
        fn text_is_no_layer(
            start in select(&["", "PK", "BZh9", "É", "Á", "Ã", "…", "„", "Œ", "£", "Ê", "Ä\r", "Rar!", "7z", "-----BEGIN "][..]),
            rest in "[\t\r\n -~¡-ÿ]{0,300}",
            has_ustar: bool,
        ) {
            let text = format!("{start}{rest}");
            let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for mut bytes in [encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(), text.clone().into_bytes(), utf16] {
                if has_ustar {
                    bytes.resize(257, b' ');
                    bytes.extend(b"ustar  00");
                }
                prop_assert_eq!(Kind::of(&bytes), None);
            }
        }
    }

    #[test]
    fn a_name_loses_the_suffixes_of_its_layers() {
        assert_eq!(["a.csv.GZ.pgp", "a.tgz.asc", "a.b", "zip"].map(plain_name), ["a.csv", "a", "a.b", "zip"]);
    }
}
