//! One item of a copybook: where it is, and how its value is stored.

use std::ops::Range;

use crate::{
    edited::Edited,
    entry::{Entry, Sign, Usage},
    picture::{Digits, Picture},
};

/// Items lie in a list in the copybook's order, and know each other by their indexes there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Item {
    pub line: usize,
    /// Its name in the copybook. `None` for `FILLER`.
    pub word: Option<String>,
    /// Its name as a field, which no other item has. It is empty for `FILLER`.
    pub name: String,
    pub parent: usize,
    /// The index after its last part.
    pub end: usize,
    /// The items that describe the same bytes, itself among them, with their parts.
    pub area: Range<usize>,
    /// Where its first occurrence starts if all tables before it are full.
    pub offset: usize,
    /// The bytes of one occurrence.
    pub size: usize,
    pub kind: Kind,
    pub occurs: Option<Occurs>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Occurs {
    pub least: usize,
    pub most: usize,
    /// The item that it is `DEPENDING ON`.
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Kind {
    #[default]
    Group,
    Text,
    Float,
    Number(Digits, Storage),
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Zoned { sign: Option<Sign>, is_blank_when_zero: bool },
    Packed { is_signed: bool },
    Binary { is_signed: bool, is_native: bool },
    Edited { picture: Box<Edited>, is_blank_when_zero: bool },
}

impl Item {
    /// What messages about the copybook call it.
    pub(crate) fn label(&self) -> &str {
        self.word.as_deref().unwrap_or("FILLER")
    }

    /// The bytes of all of its occurrences.
    pub(crate) fn full_size(&self) -> usize {
        self.size.saturating_mul(self.occurs.map_or(1, |occurs| occurs.most))
    }

    /// Whether it is a table with `DEPENDING ON`.
    pub(crate) fn varies(&self) -> bool {
        self.occurs.is_some_and(|occurs| occurs.count.is_some())
    }

    /// Whether its bytes are no characters.
    pub(crate) fn is_binary(&self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Number(_, Storage::Packed { .. } | Storage::Binary { .. }))
    }

    /// Whether it makes a field of the record, or of an element of the table that it is in.
    pub(crate) fn is_field(&self) -> bool {
        !self.name.is_empty() && (self.occurs.is_some() || !matches!(self.kind, Kind::Group))
    }
}

impl Kind {
    /// The kind and the size of an item that has no parts. `entry` has the usage and the sign that it inherits.
    pub(crate) fn of(entry: &Entry, is_ebcdic: bool) -> Result<(Self, usize), &'static str> {
        let is_blank_when_zero = entry.is_blank_when_zero;
        Ok(match (&entry.picture, entry.usage.unwrap_or(Usage::Display)) {
            (None, Usage::Float(size)) => (Self::Float, size),
            (None, _) => return Err("has neither a picture nor parts"),
            (Some(_), Usage::Float(_)) => return Err("is a float, which has no picture"),
            (&Some(Picture::Text(size)), Usage::Display) => (Self::Text, size),
            (Some(Picture::Edited(digits, edited)), Usage::Display) if entry.sign.is_none() => {
                let storage = Storage::Edited { picture: Box::new(edited.clone()), is_blank_when_zero };
                (Self::Number(*digits, storage), edited.size())
            }
            (&Some(Picture::Number { digits, is_signed }), usage) => {
                let (storage, size) = match usage {
                    Usage::Display => {
                        let sign = entry.sign.or(is_signed.then(Sign::default));
                        let size = digits.count + usize::from(sign.is_some_and(|sign| sign.is_separate));
                        (Storage::Zoned { sign, is_blank_when_zero }, size)
                    }
                    Usage::Packed => (Storage::Packed { is_signed }, digits.count / 2 + 1),
                    _ => {
                        let storage = Storage::Binary { is_signed, is_native: usage == Usage::Native };
                        (storage, binary_size(digits.count, is_ebcdic))
                    }
                };
                (Self::Number(digits, storage), size)
            }
            _ => return Err("has a USAGE or a SIGN that does not suit its picture"),
        })
    }
}

/// IBM's compilers give a number at least two bytes, and GnuCOBOL at least one.
fn binary_size(digits: usize, is_ebcdic: bool) -> usize {
    match digits {
        ..=2 if !is_ebcdic => 1,
        ..=4 => 2,
        5..=9 => 4,
        10..=18 => 8,
        _ => (10_u128.pow(digits as u32).ilog2() as usize + 2).div_ceil(8),
    }
}

/// The indexes of the items in a range that are not parts of others in it.
pub(crate) fn siblings(items: &[Item], range: Range<usize>) -> impl Iterator<Item = usize> {
    let within = move |index: usize| Some(index).filter(|&index| index < range.end);
    std::iter::successors(within(range.start), move |&index| within(items[index].end))
}

/// The item itself, and then each group that it is in, up to its level 01.
pub(crate) fn lineage(items: &[Item], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), |&index| Some(items[index].parent)).take_while(|&index| index > 0)
}
