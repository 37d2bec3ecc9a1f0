//! The EBCDIC code pages.

/// The Latin-1 character of each byte in page 037. The other pages are written as their differences from it.
#[rustfmt::skip]
const PAGE_037: [u8; 256] = [
    0x00, 0x01, 0x02, 0x03, 0x9c, 0x09, 0x86, 0x7f, 0x97, 0x8d, 0x8e, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f,
    0x10, 0x11, 0x12, 0x13, 0x9d, 0x85, 0x08, 0x87, 0x18, 0x19, 0x92, 0x8f, 0x1c, 0x1d, 0x1e, 0x1f,
    0x80, 0x81, 0x82, 0x83, 0x84, 0x0a, 0x17, 0x1b, 0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x05, 0x06, 0x07,
    0x90, 0x91, 0x16, 0x93, 0x94, 0x95, 0x96, 0x04, 0x98, 0x99, 0x9a, 0x9b, 0x14, 0x15, 0x9e, 0x1a,
    0x20, 0xa0, 0xe2, 0xe4, 0xe0, 0xe1, 0xe3, 0xe5, 0xe7, 0xf1, 0xa2, 0x2e, 0x3c, 0x28, 0x2b, 0x7c,
    0x26, 0xe9, 0xea, 0xeb, 0xe8, 0xed, 0xee, 0xef, 0xec, 0xdf, 0x21, 0x24, 0x2a, 0x29, 0x3b, 0xac,
    0x2d, 0x2f, 0xc2, 0xc4, 0xc0, 0xc1, 0xc3, 0xc5, 0xc7, 0xd1, 0xa6, 0x2c, 0x25, 0x5f, 0x3e, 0x3f,
    0xf8, 0xc9, 0xca, 0xcb, 0xc8, 0xcd, 0xce, 0xcf, 0xcc, 0x60, 0x3a, 0x23, 0x40, 0x27, 0x3d, 0x22,
    0xd8, 0x61, 0x62, 0x63, 0x64, 0x65, 0x66, 0x67, 0x68, 0x69, 0xab, 0xbb, 0xf0, 0xfd, 0xfe, 0xb1,
    0xb0, 0x6a, 0x6b, 0x6c, 0x6d, 0x6e, 0x6f, 0x70, 0x71, 0x72, 0xaa, 0xba, 0xe6, 0xb8, 0xc6, 0xa4,
    0xb5, 0x7e, 0x73, 0x74, 0x75, 0x76, 0x77, 0x78, 0x79, 0x7a, 0xa1, 0xbf, 0xd0, 0xdd, 0xde, 0xae,
    0x5e, 0xa3, 0xa5, 0xb7, 0xa9, 0xa7, 0xb6, 0xbc, 0xbd, 0xbe, 0x5b, 0x5d, 0xaf, 0xa8, 0xb4, 0xd7,
    0x7b, 0x41, 0x42, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48, 0x49, 0xad, 0xf4, 0xf6, 0xf2, 0xf3, 0xf5,
    0x7d, 0x4a, 0x4b, 0x4c, 0x4d, 0x4e, 0x4f, 0x50, 0x51, 0x52, 0xb9, 0xfb, 0xfc, 0xf9, 0xfa, 0xff,
    0x5c, 0xf7, 0x53, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5a, 0xb2, 0xd4, 0xd6, 0xd2, 0xd3, 0xd5,
    0x30, 0x31, 0x32, 0x33, 0x34, 0x35, 0x36, 0x37, 0x38, 0x39, 0xb3, 0xdb, 0xdc, 0xd9, 0xda, 0x9f,
];

#[rustfmt::skip]
static PAGES: [CodePage; 5] = [
    CodePage::new(37, "IBM037", &[]),
    CodePage::new(273, "IBM273", &[
        (0x43, '{'), (0x4a, 'Ä'), (0x4f, '!'), (0x59, '~'), (0x5a, 'Ü'), (0x5f, '^'), (0x63, '['), (0x6a, 'ö'),
        (0x7c, '§'), (0xa1, 'ß'), (0xb0, '¢'), (0xb5, '@'), (0xba, '¬'), (0xbb, '|'), (0xc0, 'ä'), (0xcc, '¦'),
        (0xd0, 'ü'), (0xdc, '}'), (0xe0, 'Ö'), (0xec, '\\'), (0xfc, ']'),
    ]),
    CodePage::new(500, "IBM500", &[
        (0x4a, '['), (0x4f, '!'), (0x5a, ']'), (0x5f, '^'), (0xb0, '¢'), (0xba, '¬'), (0xbb, '|'),
    ]),
    CodePage::new(1047, "IBM1047", &[
        (0x5f, '^'), (0xad, '['), (0xb0, '¬'), (0xba, 'Ý'), (0xbb, '¨'), (0xbd, ']'),
    ]),
    CodePage::new(1140, "IBM01140", &[(0x9f, '€')]),
];

/// A code page, in which each of the 256 bytes is another character.
#[derive(Debug)]
pub struct CodePage {
    number: u16,
    name: &'static str,
    characters: [char; 256],
    /// The byte of each Latin-1 character that the page has.
    bytes: [u8; 256],
}

impl PartialEq for CodePage {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for CodePage {}

impl CodePage {
    /// Ends a line on z/OS.
    pub const NEL: u8 = 0x15;
    /// Ends a line in a file that was converted from ASCII.
    pub const LF: u8 = 0x25;

    const fn new(number: u16, name: &'static str, differences: &[(u8, char)]) -> Self {
        let (mut characters, mut bytes, mut byte, mut next) = (['\0'; 256], [0; 256], 0, 0);
        while byte < 256 {
            characters[byte] = PAGE_037[byte] as char;
            if next < differences.len() && differences[next].0 as usize == byte {
                characters[byte] = differences[next].1;
                next += 1;
            }
            if (characters[byte] as usize) < 256 {
                bytes[characters[byte] as usize] = byte as u8;
            }
            byte += 1;
        }
        Self { number, name, characters, bytes }
    }

    /// The page that is called `cp037`, `IBM-037` or the like.
    pub fn for_label(label: &str) -> Option<&'static Self> {
        let label = label.trim().to_ascii_lowercase();
        let digits = label.strip_prefix("cp").or(label.strip_prefix("ibm"))?.trim_start_matches('-');
        let number: u16 = digits.parse().ok()?;
        PAGES.iter().find(|page| page.number == number)
    }

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    /// The character of a byte.
    #[inline]
    pub fn character(&self, byte: u8) -> char {
        self.characters[usize::from(byte)]
    }

    /// The character of a byte in a text file, where NEL and LF are both a line feed.
    #[inline]
    pub fn text_character(&self, byte: u8) -> char {
        if byte == Self::NEL { '\n' } else { self.character(byte) }
    }

    /// The byte of a character, if the page has it.
    #[inline]
    pub fn byte(&self, character: char) -> Option<u8> {
        match self.bytes.get(character as usize) {
            Some(&byte) => (self.character(byte) == character).then_some(byte),
            None => (0..=u8::MAX).find(|&byte| self.character(byte) == character),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::Write,
        process::{Command, Stdio},
    };

    use super::*;

    #[test]
    fn each_byte_of_each_page_is_the_character_that_iconv_gives() {
        let bytes: Vec<_> = (0..=u8::MAX).collect();
        for label in ["cp037", "cp273", "cp500", "cp1047", "cp1140"] {
            let mut iconv = Command::new("iconv");
            iconv.args(["-f", &label.replace("cp", "IBM"), "-t", "UTF-8"]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut iconv = iconv.spawn().unwrap();
            iconv.stdin.take().unwrap().write_all(&bytes).unwrap();
            let expected = String::from_utf8(iconv.wait_with_output().unwrap().stdout).unwrap();

            let page = CodePage::for_label(label).unwrap();
            assert_eq!(bytes.iter().map(|&byte| page.character(byte)).collect::<String>(), expected, "{label}");
            assert_eq!(expected.chars().filter_map(|character| page.byte(character)).collect::<Vec<_>>(), bytes);
            assert_eq!(page.byte(if label == "cp1140" { '¤' } else { '€' }), None);
            assert_eq!(CodePage::for_label(page.name()), Some(page));
        }
    }
}
