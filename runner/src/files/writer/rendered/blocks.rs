//! The spool's form: blocks of rows, each of one file, and each pointing to that file's block before it.

use std::{
    io::{Read, Seek, SeekFrom},
    rc::Rc,
};

use tranche_model::{Fault, Reason, Result, pack_bytes, unpack_array, unpack_bytes};

use crate::{
    background,
    files::writer::output::{Spooled, unreadable},
};

/// A block ends with the row that takes it past this.
pub(super) const BLOCK_BYTES: usize = 64 << 10;
/// How much of one file stays in memory while it is rendered. The rest is read again for each depth of group.
const HELD_BYTES: usize = 2 << 20;
/// A block starts with its own length, and the [`Extent`] of the one before.
const HEAD_BYTES: usize = 16;

/// Where a block is in the spool.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    offset: u64,
    /// 0 stands for no block.
    length: u32,
}

/// One item's record, with what headers and footers need of it.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// How many groups it is in.
    pub depth: u8,
    /// How many levels it shares with its file's row before it. The file is one level, and each group another.
    pub shared: u8,
    /// Whether that row is of the same item, as under `forEach`.
    pub is_same_item: bool,
    /// The key of each level, unless they are those of that row.
    pub keys: &'a [u8],
    /// The item, if it is the first of its file or of a group.
    pub first: &'a [u8],
    /// What the item adds to each total.
    pub terms: &'a [u8],
    pub record: &'a [u8],
}

impl<'a> Row<'a> {
    pub(super) fn pack(&self, out: &mut Vec<u8>) {
        out.extend([self.depth, self.shared, self.is_same_item.into()]);
        [self.keys, self.first, self.terms, self.record].iter().for_each(|part| pack_bytes(part, out));
    }

    pub(super) fn unpack(from: &mut &'a [u8]) -> Option<Self> {
        let [depth, shared, is_same_item] = unpack_array(from)?;
        let mut part = || unpack_bytes(from);
        let (keys, first, terms, record) = (part()?, part()?, part()?, part()?);
        Some(Self { depth, shared, is_same_item: is_same_item != 0, keys, first, terms, record })
    }

    /// Whether it is in the same file (at depth 0) or group at this depth as the row before it.
    pub(super) fn continues(&self, depth: usize) -> bool {
        usize::from(self.shared) > depth
    }

    /// Whether it is the first of a group at this depth, or at depth 0 of its file.
    pub(super) fn opens(&self, depth: usize) -> bool {
        !self.continues(depth) && usize::from(self.depth) >= depth
    }
}

/// Appends a block with the rows that `fill` appends. It will lie at `offset`.
pub(super) fn write_block(
    name: &str,
    before: Extent,
    offset: u64,
    out: &mut Vec<u8>,
    fill: impl FnOnce(&mut Vec<u8>),
) -> Extent {
    let start = out.len();
    out.extend([0; 4].into_iter().chain(before.offset.to_le_bytes()).chain(before.length.to_le_bytes()));
    pack_bytes(name.as_bytes(), out);
    fill(out);
    let length = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Extent { offset, length }
}

struct Head {
    length: u32,
    before: Extent,
}

impl Head {
    fn unpack(mut from: &[u8]) -> Option<Self> {
        let length = u32::from_le_bytes(unpack_array(&mut from)?);
        let offset = u64::from_le_bytes(unpack_array(&mut from)?);
        Some(Self { length, before: Extent { offset, length: u32::from_le_bytes(unpack_array(&mut from)?) } })
    }
}

/// A block's file, and its rows.
fn name_and_rows(block: &[u8]) -> Result<(&str, &[u8])> {
    let mut rest = block.get(HEAD_BYTES..).ok_or_else(damaged)?;
    let name = unpack_bytes(&mut rest).and_then(|name| str::from_utf8(name).ok()).ok_or_else(damaged)?;
    Ok((name, rest))
}

/// Gives `visit` each block in the first `length` bytes of a spool, with the name of its file and its rows.
pub(super) fn scan(
    spool: &mut Spooled,
    length: u64,
    mut visit: impl FnMut(Extent, &str, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut spool, mut block, mut offset) = (std::io::BufReader::with_capacity(256 << 10, spool), Vec::new(), 0);
    while offset < length {
        background::check_cancelled()?;
        block.resize(HEAD_BYTES, 0);
        spool.read_exact(&mut block).map_err(unreadable)?;
        let head = Head::unpack(&block).filter(|head| head.length as usize > HEAD_BYTES).ok_or_else(damaged)?;
        block.resize(head.length as usize, 0);
        spool.read_exact(&mut block[HEAD_BYTES..]).map_err(unreadable)?;
        let (name, rows) = name_and_rows(&block)?;
        visit(Extent { offset, length: head.length }, name, rows)?;
        offset += u64::from(head.length);
    }
    Ok(())
}

/// One file's blocks, which several [`Cursor`]s go through.
pub(super) struct Chain<'a> {
    spool: &'a mut Spooled,
    /// The earlier blocks, last first. A chunk adds one, and more only for each 64 KiB.
    stored: Vec<Extent>,
    /// The later blocks, last first.
    held: Vec<Rc<Vec<u8>>>,
}

impl<'a> Chain<'a> {
    pub(super) fn new(spool: &'a mut Spooled, last: Extent) -> Result<Self> {
        let (mut chain, mut next, mut room) = (Self { spool, stored: Vec::new(), held: Vec::new() }, last, HELD_BYTES);
        while next.length > 0 {
            room = room.saturating_sub(next.length as usize);
            let bytes = chain.read(if room > 0 { next } else { Extent { length: HEAD_BYTES as u32, ..next } })?;
            let head = Head::unpack(&bytes).filter(|head| head.length == next.length).ok_or_else(damaged)?;
            if room > 0 {
                chain.held.push(Rc::new(bytes))
            } else {
                chain.stored.push(next)
            }
            next = head.before;
        }
        Ok(chain)
    }

    /// The block at this index from the first, if there are so many.
    fn block(&mut self, index: usize) -> Result<Option<Rc<Vec<u8>>>> {
        match index.checked_sub(self.stored.len()) {
            Some(index) => Ok(self.held.iter().nth_back(index).cloned()),
            None => self.read(self.stored[self.stored.len() - 1 - index]).map(|bytes| Some(Rc::new(bytes))),
        }
    }

    fn read(&mut self, Extent { offset, length }: Extent) -> Result<Vec<u8>> {
        background::check_cancelled()?;
        let mut bytes = vec![0; length as usize];
        self.spool.seek(SeekFrom::Start(offset)).and_then(|_| self.spool.read_exact(&mut bytes)).map_err(unreadable)?;
        Ok(bytes)
    }
}

/// A place among a file's rows.
#[derive(Default)]
pub(super) struct Cursor {
    block: Rc<Vec<u8>>,
    next_block: usize,
    at: usize,
    /// Where the row at `at` ends, once that has been looked at.
    end: usize,
}

impl Cursor {
    /// The row at this place, unless the file has ended.
    pub(super) fn row(&mut self, chain: &mut Chain<'_>) -> Result<Option<Row<'_>>> {
        if self.at == self.block.len() {
            let Some(block) = chain.block(self.next_block)? else { return Ok(None) };
            self.at = block.len() - name_and_rows(&block)?.1.len();
            (self.block, self.next_block) = (block, self.next_block + 1);
        }
        let mut rest = &self.block[self.at..];
        let row = Row::unpack(&mut rest).ok_or_else(damaged)?;
        self.end = self.block.len() - rest.len();
        Ok(Some(row))
    }

    /// Moves past the row that [`Self::row`] has given.
    pub(super) fn advance(&mut self) {
        self.at = self.end;
    }
}

pub(super) fn damaged() -> Fault {
    Fault::new(Reason::TargetChanged, "the hidden file that holds the step's output has changed")
        .with_remedy("Restore it and restart, or raise `run`")
}
