//! The encodings of text in files.

mod ebcdic;

pub use ebcdic::CodePage;

/// How a file's bytes stand for characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// One that the WHATWG's standard has.
    Web(&'static encoding_rs::Encoding),
    /// One of IBM's mainframes.
    Ebcdic(&'static CodePage),
}

impl Encoding {
    /// The default.
    pub const UTF_8: Self = Self::Web(encoding_rs::UTF_8);
    /// The one in which the meaning of a byte depends on all that came before it.
    pub const ISO_2022_JP: Self = Self::Web(encoding_rs::ISO_2022_JP);

    /// The encoding with this name, in any letter case.
    pub fn for_label(label: &str) -> Option<Self> {
        let web = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        web.map(Self::Web).or_else(|| CodePage::for_label(label).map(Self::Ebcdic))
    }

    /// Its registered name, which [`Self::for_label`] knows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Web(encoding) => encoding.name(),
            Self::Ebcdic(page) => page.name(),
        }
    }

    /// Whether each character is one byte.
    pub fn is_single_byte(self) -> bool {
        !matches!(self, Self::Web(encoding) if !encoding.is_single_byte())
    }

    /// Whether the characters of ASCII have their usual bytes.
    #[inline]
    pub fn is_ascii_compatible(self) -> bool {
        matches!(self, Self::Web(encoding) if encoding.is_ascii_compatible())
    }

    /// Whether it is UTF-16, in either order of bytes.
    #[inline]
    pub fn is_utf16(self) -> bool {
        self == Self::Web(encoding_rs::UTF_16LE) || self == Self::Web(encoding_rs::UTF_16BE)
    }

    /// The text of a file's first bytes, for a look at it. What is not valid is replaced.
    pub fn decode_lossy(self, bytes: &[u8]) -> String {
        match self {
            Self::Web(encoding) => encoding.decode(bytes).0.into_owned(),
            Self::Ebcdic(page) => bytes.iter().map(|&byte| page.text_character(byte)).collect(),
        }
    }
}
