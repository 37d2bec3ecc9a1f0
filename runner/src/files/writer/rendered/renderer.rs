//! Makes a file of its spooled rows. One cursor writes them, and for the file and each depth of group another runs
//! ahead to add up the next one. So memory does not grow with a group, and time is linear.

use std::{
    io::{self, Write},
    sync::Arc,
};

use tranche_model::{Bindings, Fault, Result, Value};

use super::{
    blocks::{Chain, Cursor},
    first::FirstUnpacker,
    index::{OutputFile, levels},
    tally::Tally,
};
use crate::{
    files::writer::{Plan, output::Spooled},
    formats::{Figures, Frame, PackedRecords},
    storage::{Checksummed, Content, unwritable},
};

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Renderer {
    spool: Spooled,
    parts: Parts,
}

/// What serves one file after another.
struct Parts {
    plan: Arc<Plan>,
    frame: Frame,
    first: FirstUnpacker,
    tally: Tally,
    /// Of the file, and of the open group at each depth.
    figures: Vec<Figures>,
    buffer: Vec<u8>,
}

impl Renderer {
    pub(super) fn new(plan: Arc<Plan>, spool: Spooled) -> Result<Self> {
        let (frame, tally) = (plan.frame()?, Tally::new(&plan)?);
        let figures = plan.spec.frame_fields().map(|_| Figures::default()).collect();
        let parts = Parts { first: FirstUnpacker::new(&frame), plan, frame, tally, figures, buffer: Vec::new() };
        Ok(Self { spool, parts })
    }

    pub(super) fn render(&mut self, file: &OutputFile, out: &mut dyn Write) -> Result<()> {
        let plan = &self.parts.plan;
        let Some(format) = &plan.binary else { return self.render_with_records(file, out, &mut io::sink()) };
        format.render(plan.column_names().unwrap_or_default(), &mut FileRecords::new(&mut self.spool, file)?, out)
    }

    /// Renders files to no end but their faults, and returns the fingerprint of their names and their items' records.
    pub(super) fn rehearse(&mut self, files: &[OutputFile]) -> Result<Content> {
        let mut records = io::BufWriter::with_capacity(BUFFER_BYTES, Checksummed::new(io::sink()));
        for file in files {
            write!(records, "\0{}\0", file.name).map_err(unwritable)?;
            let Some(format) = &self.parts.plan.binary else {
                self.render_with_records(file, &mut io::sink(), &mut records)?;
                continue;
            };
            // A binary format has looked at each value already.
            let (mut packed, mut count) = (FileRecords::new(&mut self.spool, file)?, 0);
            while let Some(record) = packed.next()? {
                records.write_all(record).map_err(unwritable)?;
                count += 1;
            }
            format
                .check_count(count)
                .map_err(|fault| fault.at(self.parts.plan.path.label()).with_detail(&*file.name))?;
        }
        records.flush().map(|()| records.get_ref().content()).map_err(unwritable)
    }

    fn render_with_records(&mut self, file: &OutputFile, out: &mut dyn Write, records: &mut dyn Write) -> Result<()> {
        let mut rendering = Rendering {
            chain: Chain::new(&mut self.spool, file.last_block)?,
            rows: Cursor::default(),
            ahead: self.parts.figures.iter().map(|_| Cursor::default()).collect(),
            parts: &mut self.parts,
            lines: 0,
            file,
            out,
            records,
        };
        rendering.write_file()
    }
}

/// The records of a file that has no groups.
struct FileRecords<'a> {
    chain: Chain<'a>,
    cursor: Cursor,
}

impl<'a> FileRecords<'a> {
    fn new(spool: &'a mut Spooled, file: &OutputFile) -> Result<Self> {
        Ok(Self { chain: Chain::new(spool, file.last_block)?, cursor: Cursor::default() })
    }
}

impl PackedRecords for FileRecords<'_> {
    fn next(&mut self) -> Result<Option<&[u8]>> {
        self.cursor.advance();
        Ok(self.cursor.row(&mut self.chain)?.map(|row| row.record))
    }
}

/// One file on its way out.
struct Rendering<'a> {
    parts: &'a mut Parts,
    file: &'a OutputFile,
    chain: Chain<'a>,
    /// At the next row to write.
    rows: Cursor,
    /// For each depth, past the last group that has been added up.
    ahead: Vec<Cursor>,
    lines: u64,
    out: &'a mut dyn Write,
    /// It gets the items' records, and no header or footer.
    records: &'a mut dyn Write,
}

impl Rendering<'_> {
    fn write_file(&mut self) -> Result<()> {
        let file = self.file;
        let blame = |fault: Fault, plan: &Plan| fault.at(plan.path.label()).with_detail(&*file.name);
        self.parts.buffer.clear();
        self.add_up(0, file.number)?;
        let Parts { plan, frame, figures, buffer, .. } = self.parts;
        self.lines += frame.head(plan.column_names(), &mut figures[0], buffer).map_err(|fault| blame(fault, plan))?;
        self.write_content(0)?;
        let Parts { plan, frame, figures, buffer, .. } = self.parts;
        frame.tail(self.lines, &mut figures[0], buffer).map_err(|fault| blame(fault, plan))?;
        self.out.write_all(buffer).map_err(unwritable)
    }

    fn write_group(&mut self, depth: usize, number: u64) -> Result<()> {
        let (file, key) = (self.file, self.add_up(depth, number)?);
        let blame = |fault: Fault, plan: &Plan| {
            fault.at(format!("{}, group number {number}", plan.path.label())).with_detail(format!(
                "group {} in {}",
                String::from_utf8_lossy(&key),
                file.name
            ))
        };
        let Parts { plan, frame, figures, buffer, .. } = self.parts;
        self.lines += frame.group_head(depth, &mut figures[depth], buffer).map_err(|fault| blame(fault, plan))?;
        self.write_content(depth)?;
        let Parts { plan, frame, figures, buffer, .. } = self.parts;
        self.lines += frame.group_tail(depth, &mut figures[depth], buffer).map_err(|fault| blame(fault, plan))?;
        Ok(())
    }

    /// Writes the records and groups within the file or group that starts at the next row.
    fn write_content(&mut self, depth: usize) -> Result<()> {
        let (mut is_first, mut groups) = (true, 0);
        while let Some(row) = self.rows.row(&mut self.chain)?
            && (std::mem::take(&mut is_first) || row.continues(depth))
        {
            if usize::from(row.depth) > depth {
                groups += 1;
                self.write_group(depth + 1, groups)?;
                continue;
            }
            let Parts { frame, buffer, .. } = self.parts;
            buffer.extend_from_slice(&row.record[if row.opens(0) { frame.separator_length() } else { 0 }..]);
            self.records.write_all(row.record).map_err(unwritable)?;
            self.lines += 1;
            self.rows.advance();
            if buffer.len() >= BUFFER_BYTES {
                self.out.write_all(buffer).map_err(unwritable)?;
                buffer.clear();
            }
        }
        Ok(())
    }

    /// Works out the figures of the file, or of the next group at a depth, and returns its key.
    fn add_up(&mut self, depth: usize, number: u64) -> Result<Vec<u8>> {
        let Parts { first: unpacker, tally, figures, .. } = self.parts;
        let (cursor, Figures { heap, bindings }) = (&mut self.ahead[depth], &mut figures[depth]);
        while cursor.row(&mut self.chain)?.is_some_and(|row| !row.opens(depth)) {
            cursor.advance();
        }
        heap.clear();
        tally.reset();
        let (mut count, mut groups, mut first, mut key) = (0, 0, Value::Null, Vec::new());
        while let Some(row) = cursor.row(&mut self.chain)?
            && (count == 0 || row.continues(depth))
        {
            if count == 0 {
                first = unpacker.unpack(row.first, heap)?;
                key.extend(levels(row.keys).nth(depth).unwrap_or_default());
            }
            if count == 0 || !row.is_same_item {
                tally.add(row.terms)?;
            }
            count += 1;
            groups += u64::from(row.opens(depth + 1));
            cursor.advance();
        }
        let totals = tally.values(heap);
        *bindings = Bindings::of_frame(heap, first, totals, [count, number, groups]);
        Ok(key)
    }
}
