//! Walks Thrift's compact encoding, in which the footer and the headers of pages are written. The library would allocate
//! whatever they claim, and keeps the sizes and checksums of pages to itself.

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;
const MAX_DEPTH: usize = 16;

/// A value at the start of some bytes, which move past it as it is read. `None` always means that it is malformed or cut
/// short.
pub(super) struct Thrift<'a, 'b> {
    kind: u8,
    bytes: &'b mut &'a [u8],
    depth: usize,
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Some(number);
        }
    }
    None
}

fn signed(bytes: &mut &[u8]) -> Option<i64> {
    varint(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

impl<'a, 'b> Thrift<'a, 'b> {
    pub(super) fn of_struct(bytes: &'b mut &'a [u8]) -> Self {
        Self { kind: STRUCT, bytes, depth: 0 }
    }

    /// How many bytes are left, with its own.
    pub(super) fn left(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn int(self) -> Option<i64> {
        (4..=6).contains(&self.kind).then(|| signed(self.bytes))?
    }

    /// A count, a size or an offset.
    pub(super) fn count(self) -> Option<u64> {
        self.int()?.try_into().ok()
    }

    pub(super) fn flag(self) -> Option<bool> {
        matches!(self.kind, TRUE | FALSE).then_some(self.kind == TRUE)
    }

    /// Gives `visit` each field of a struct with its number. It must read or skip each.
    pub(super) fn fields(self, mut visit: impl FnMut(i64, Thrift<'a, '_>) -> Option<()>) -> Option<()> {
        (self.kind == STRUCT && self.depth < MAX_DEPTH).then_some(())?;
        let mut number = 0_i64;
        loop {
            let head = *self.bytes.split_off_first()?;
            number = match head >> 4 {
                _ if head == 0 => return Some(()),
                0 => signed(self.bytes)?,
                step => number.checked_add(step.into())?,
            };
            visit(number, Thrift { kind: head & 15, bytes: self.bytes, depth: self.depth + 1 })?;
        }
    }

    /// Gives `visit` each element of a list. It must read or skip each.
    pub(super) fn elements(self, mut visit: impl FnMut(Thrift<'a, '_>) -> Option<()>) -> Option<()> {
        (matches!(self.kind, LIST | SET) && self.depth < MAX_DEPTH).then_some(())?;
        let head = *self.bytes.split_off_first()?;
        let count = if head >> 4 == 15 { varint(self.bytes)? } else { (head >> 4).into() };
        // Only as a field is a bool part of its type.
        let kind = if matches!(head & 15, TRUE | FALSE) { BYTE } else { head & 15 };
        (0..count).try_for_each(|_| visit(Thrift { kind, bytes: self.bytes, depth: self.depth + 1 }))
    }

    pub(super) fn skip(self) -> Option<()> {
        let length = match self.kind {
            TRUE | FALSE => 0,
            BYTE => 1,
            DOUBLE => 8,
            BINARY => varint(self.bytes)?.try_into().ok()?,
            LIST | SET => return self.elements(|element| element.skip()),
            STRUCT => return self.fields(|_, field| field.skip()),
            _ => return self.int().map(drop),
        };
        self.bytes.split_off(..length).map(drop)
    }
}
