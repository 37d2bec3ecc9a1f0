//! Turns other encodings into UTF-8, and lengths of that text back into lengths in the file.

use encoding_rs::{DecoderResult, ISO_2022_JP};
use tranche_model::{CodePage, Encoding};

use crate::formats::Mark;

/// No byte of any encoding gives more UTF-8 than this, even with those that the decoder held back before it.
const MOST_TEXT_PER_BYTE: usize = 16;

pub(crate) struct Transcoder {
    /// The file's bytes from the mark on.
    source: Vec<u8>,
    /// How many of them have been decoded.
    decoded: usize,
    ahead: Decoder,
    /// Decodes the same bytes again as their text is consumed, since a decoder tells no offsets.
    behind: Decoder,
    scratch: Vec<u8>,
}

enum Decoder {
    Web(encoding_rs::Decoder),
    Ebcdic(&'static CodePage),
}

impl Transcoder {
    pub(crate) fn new(encoding: Encoding) -> Self {
        let decoder = || match encoding {
            Encoding::Web(encoding) => Decoder::Web(encoding.new_decoder_without_bom_handling()),
            Encoding::Ebcdic(page) => Decoder::Ebcdic(page),
        };
        Self { source: Vec::new(), decoded: 0, ahead: decoder(), behind: decoder(), scratch: Vec::new() }
    }

    pub(crate) fn source(&mut self) -> &mut Vec<u8> {
        &mut self.source
    }

    /// Appends the text of what has been added to the source.
    pub(crate) fn decode(&mut self, text: &mut Vec<u8>, is_last: bool) {
        // With no bytes left, anything that the decoder holds back is from a part that was skipped.
        decode(&mut self.ahead, &self.source[self.decoded..], text, is_last && !self.source.is_empty());
        self.decoded = self.source.len();
    }

    /// Moves the mark past the bytes that gave the next `length` bytes of text.
    pub(crate) fn release(&mut self, mut length: usize, mark: &mut Mark) {
        let mut used = 0;
        while length > 0 && used < self.source.len() {
            let step = (length / MOST_TEXT_PER_BYTE).clamp(1, self.source.len() - used);
            self.scratch.clear();
            decode(&mut self.behind, &self.source[used..used + step], &mut self.scratch, false);
            (used, length) = (used + step, length.saturating_sub(self.scratch.len()));
        }
        mark.pass(&self.source[..used]);
        self.source.drain(..used);
        self.decoded -= used;
    }

    /// Takes note of bytes whose text is not wanted.
    pub(crate) fn skip(&mut self, bytes: &[u8]) {
        if matches!(&self.ahead, Decoder::Web(decoder) if decoder.encoding() == ISO_2022_JP) {
            for decoder in [&mut self.ahead, &mut self.behind] {
                self.scratch.clear();
                decode(decoder, bytes, &mut self.scratch, false);
            }
        }
    }
}

fn decode(decoder: &mut Decoder, mut bytes: &[u8], text: &mut Vec<u8>, is_last: bool) {
    let decoder = match decoder {
        Decoder::Web(decoder) => decoder,
        Decoder::Ebcdic(page) => return decode_ebcdic(page, bytes, text),
    };
    let mut filled = text.len();
    loop {
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).expect("blocks are small");
        text.resize(text.len().max(filled + room + 1), 0);
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut text[filled..], is_last);
        filled += written;
        if result == DecoderResult::InputEmpty {
            return text.truncate(filled);
        }
        if let DecoderResult::Malformed(..) = result {
            // The bad byte itself is kept for `skips`, unless it could start a character in UTF-8.
            let bad = bytes[..read].last().filter(|_| decoder.encoding().is_single_byte());
            text[filled] = bad.copied().filter(|byte| !(0xc2..=0xf4).contains(byte)).unwrap_or(0xff);
            filled += 1;
        }
        bytes = &bytes[read..];
    }
}

fn decode_ebcdic(page: &CodePage, bytes: &[u8], text: &mut Vec<u8>) {
    text.reserve(bytes.len());
    for &byte in bytes {
        match page.text_character(byte) {
            ascii @ ..='\x7f' => text.push(ascii as u8),
            other => text.extend_from_slice(other.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}
