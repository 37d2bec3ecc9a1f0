//! Measures text in characters, or in the bytes that it had in its file.

use memchr::memchr2;
use tranche_crds::{FileReader, Unit};
use tranche_model::{Encoding, Result};

use crate::formats::text::{
    lines::Extent,
    window::{Window, not_encoded_as},
};

#[derive(Clone, Copy)]
pub(super) struct PositionCounter {
    pub unit: Unit,
    pub encoding: Encoding,
}

impl PositionCounter {
    /// Whether each byte of this text is one position.
    #[inline]
    pub(super) fn counts_bytes_of(self, text: &[u8]) -> bool {
        match self.unit {
            Unit::Chars => text.is_ascii(),
            Unit::Bytes => self.encoding == Encoding::UTF_8 || !self.encoding.is_utf16() && text.is_ascii(),
        }
    }

    /// How many positions a character takes.
    pub(super) fn width(self, character: char) -> usize {
        match self.unit {
            Unit::Bytes if self.encoding == Encoding::UTF_8 => character.len_utf8(),
            Unit::Bytes if self.encoding.is_utf16() => character.len_utf16() * 2,
            Unit::Bytes
                if let Encoding::Web(encoding) = self.encoding
                    && !encoding.is_single_byte()
                    && !character.is_ascii() =>
            {
                let (mut text, mut bytes) = ([0; 4], [0; 16]);
                let text = character.encode_utf8(&mut text);
                let (.., written) = encoding.new_encoder().encode_from_utf8_without_replacement(text, &mut bytes, true);
                // The few characters that can be decoded and not encoded have two bytes.
                if written == 0 { 2 } else { written }
            }
            _ => 1,
        }
    }

    /// The length of the first so many positions, or of all the text. A bad byte takes one position.
    fn length_of(self, positions: usize, text: &[u8]) -> usize {
        let usual = positions.min(text.len());
        if self.counts_bytes_of(&text[..usual]) {
            return usual;
        }
        let pieces = text.utf8_chunks().flat_map(|chunk| {
            let characters = chunk.valid().chars().map(|character| (character.len_utf8(), self.width(character)));
            characters.chain(chunk.invalid().iter().map(|_| (1, 1)))
        });
        let mut taken = 0;
        let is_wanted = |&(_, width): &(usize, usize)| {
            taken += width;
            taken - width < positions
        };
        pieces.take_while(is_wanted).map(|(length, _)| length).sum()
    }
}

/// Finds where a record ends: at its line end, or after `recordLength` if that comes first.
pub(crate) struct RecordSplitter {
    record_length: Option<usize>,
    unit: Unit,
}

impl RecordSplitter {
    pub(crate) fn new(spec: &FileReader) -> Self {
        Self { record_length: spec.record_length.map(|length| length as usize), unit: spec.unit() }
    }

    pub(super) fn splits_at_lines(&self) -> bool {
        self.record_length.is_none()
    }

    /// Reads on until the record that starts `at` bytes into the window is shown. `None` is the end of the file.
    #[inline]
    pub(crate) fn record_at(&self, window: &mut Window, at: usize) -> Result<Option<Extent>> {
        let Some(positions) = self.record_length else { return window.line_at(at) };
        let counter = PositionCounter { unit: self.unit, encoding: window.encoding() };
        let most = (positions + 1) * char::MAX_LEN_UTF8;
        let text = window.fill(at + most)?.get(at..).unwrap_or_default();
        let length = counter.length_of(positions, &text[..most.min(text.len())]);
        let content = memchr2(b'\n', b'\r', &text[..length]).unwrap_or(length);
        let extent = Extent::ending_at(text, content);
        // A bad character of unknown length leaves it unknown where the next record starts.
        let has_known_widths = counter.encoding == Encoding::UTF_8 || counter.encoding.is_single_byte();
        if !has_known_widths && extent.lines == 0 && std::str::from_utf8(&text[..content]).is_err() {
            return Err(not_encoded_as(counter.encoding).of_malformed_input());
        }
        Ok((!text.is_empty()).then_some(extent))
    }
}
