//! A copybook: its items, and the bytes of each.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use tranche_model::{Encoding, Fault, FieldType, Result};

use crate::{
    MAX_COPYBOOK_BYTES, MAX_DIMENSIONS, MAX_OCCURRENCES, MAX_RECORD_BYTES,
    entry::{Entry, entries},
    invalid,
    item::{Item, Kind, Occurs, Storage, lineage, siblings},
    names::{self, field_name},
    number::INT_DIGITS,
    picture::Picture,
    source::{self, Format},
};

/// The layout of a record.
#[derive(Clone, Debug)]
pub struct Copybook {
    /// The first stands for the record. Its parts are the items of level 01, which all describe the same bytes.
    pub(crate) items: Vec<Item>,
    pub(crate) encoding: Encoding,
    indexes: HashMap<String, usize>,
    digest: String,
}

/// What a copybook says of one field.
#[derive(Clone, Copy, Debug)]
pub struct FieldInfo<'a> {
    /// Its name.
    pub name: &'a str,
    /// The type of its values. That of a list is `Json`.
    pub kind: FieldType,
    /// For a whole number, how many digits its picture has. Otherwise 0.
    pub digits: usize,
    /// Whether it is a whole number that is written as plain digits, so that its zeros in front are part of its text.
    pub is_digits: bool,
}

impl Copybook {
    /// Reads a copybook in fixed or free format, for records in this encoding. Its faults name the line.
    pub fn parse(text: &str, encoding: Encoding) -> Result<Self> {
        if text.len() > MAX_COPYBOOK_BYTES {
            return Err(Fault::invalid_spec(format!("is longer than the limit of {} MiB", MAX_COPYBOOK_BYTES >> 20)));
        }
        let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\x1a', '\n', '\r']);
        let read = |format| {
            let (words, mut digest) = (source::words(text, format)?, Sha256::new());
            let (entries, sentences): (Vec<_>, Vec<_>) = entries(&words)?.into_iter().unzip();
            sentences.into_iter().flatten().for_each(|word| digest.update(format!("{} ", word.text)));
            Ok((entries, hex::encode(&digest.finalize()[..12])))
        };
        // Free format comes first, since it passes over no column. Sequence numbers never make sense in it.
        let (entries, digest) = read(Format::Free).or_else(|in_free: Fault| {
            read(Format::Fixed).map_err(|in_fixed| if source::seems_fixed(text) { in_fixed } else { in_free })
        })?;
        if entries.is_empty() {
            return Err(Fault::invalid_spec("has no items"));
        }
        let (mut items, entries) = nest(entries)?;
        Placer { items: &mut items, entries, is_ebcdic: matches!(encoding, Encoding::Ebcdic(_)) }.run(encoding, digest)
    }

    /// The bytes of the longest record.
    pub fn record_length(&self) -> usize {
        self.items[0].size
    }

    /// That of the records' text.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether any item is packed, binary or a float, so that its bytes may look like a line end.
    pub fn has_binary_items(&self) -> bool {
        self.items.iter().any(Item::is_binary)
    }

    /// Text that differs if an item does. Comments, spacing and level 88 do not count.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The fields of a record, in order.
    pub fn fields(&self) -> impl Iterator<Item = FieldInfo<'_>> {
        self.fields_within(0).map(|index| self.info(index))
    }

    /// The field or the group with this name, which may be written as in the copybook.
    pub fn field(&self, name: &str) -> Option<FieldInfo<'_>> {
        self.find(name).map(|index| self.info(index))
    }

    /// The names of the items that redefine others.
    pub fn redefinitions(&self) -> impl Iterator<Item = &str> {
        let items = self.items.iter().enumerate().filter(|(index, item)| item.area.start < *index);
        items.map(|(_, item)| item.name.as_str()).filter(|name| !name.is_empty())
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.indexes.get(&field_name(name)).copied()
    }

    /// The fields of the record or of a table's element.
    pub(crate) fn fields_within(&self, owner: usize) -> impl Iterator<Item = usize> {
        let parts = owner + 1..self.items[owner].end;
        parts.filter(move |&index| self.items[index].is_field() && self.table_of(index) == owner)
    }

    /// The innermost table that an item is a part of, or 0.
    pub(crate) fn table_of(&self, index: usize) -> usize {
        lineage(&self.items, index).skip(1).find(|&group| self.items[group].occurs.is_some()).unwrap_or(0)
    }

    /// The innermost item, from this one outwards, that shares its bytes with another.
    pub(crate) fn redefinition_of(&self, index: usize) -> Option<usize> {
        lineage(&self.items, index).find(|&it| self.items[it].area != (it..self.items[it].end))
    }

    /// Whether a walk that has come to the item `user` knows where the one value of `field` is.
    pub(crate) fn is_known_at(&self, field: usize, user: usize) -> bool {
        let has_part = |group: usize, index| (group + 1..self.items[group].end).contains(&index);
        let moves = |table: usize, index: usize| {
            self.items[table].end <= index && has_part(self.redefinition_of(table).unwrap_or(0), index)
        };
        let last_table = (0..field).rev().find(|&table| self.items[table].varies() && moves(table, field));
        self.items[field].occurs.is_none()
            && has_part(self.table_of(field), user)
            && field < self.items[self.table_of(user)].end
            && last_table.is_none_or(|table| moves(table, user))
    }

    fn info(&self, index: usize) -> FieldInfo<'_> {
        let item = &self.items[index];
        let (kind, digits) = match item.kind {
            _ if item.occurs.is_some() => (FieldType::Json, 0),
            Kind::Group | Kind::Text => (FieldType::String, 0),
            Kind::Float => (FieldType::Float, 0),
            Kind::Number(digits, _) if digits.scale > 0 => (FieldType::Decimal, 0),
            Kind::Number(digits, _) if digits.precision() > INT_DIGITS => (FieldType::Decimal, digits.precision()),
            Kind::Number(digits, _) => (FieldType::Int, digits.precision()),
        };
        let is_digits = digits > 0 && matches!(item.kind, Kind::Number(_, Storage::Zoned { sign: None, .. }));
        FieldInfo { name: &item.name, kind, digits, is_digits }
    }

    /// The item that a table is `DEPENDING ON`, given its name and those of groups that it is in.
    fn count_of(&self, table: usize, path: &[String]) -> Result<usize> {
        let fault = |problem| invalid(self.items[table].line, format!("DEPENDING ON {}: {problem}", path[0]));
        let is_named = |index: usize, word: &String| self.items[index].word.as_ref() == Some(word);
        let fits = |&index: &usize| {
            let mut groups = lineage(&self.items, index).skip(1);
            is_named(index, &path[0]) && path[1..].iter().all(|word| groups.any(|group| is_named(group, word)))
        };
        let record = lineage(&self.items, table).last().unwrap_or(0);
        let mut found = (record..table).filter(fits);
        let count = found.next().ok_or_else(|| fault("no item of the record before the table has that name"))?;
        match self.items[count].kind {
            _ if found.next().is_some() => Err(fault("several items have that name, so add `OF` and its group")),
            Kind::Number(digits, _) if digits.scale == 0 && self.is_known_at(count, table) => Ok(count),
            _ => Err(fault("it must be a whole number, and not a part of another table")),
        }
    }
}

/// Makes an item of each entry, under the one for the record. A copybook that starts below level 01 gets one.
fn nest(mut entries: Vec<Entry>) -> Result<(Vec<Item>, Vec<Entry>)> {
    let (line, levels) = (entries[0].line, 0..if entries[0].level == 1 { 1 } else { 2 });
    entries.splice(0..0, levels.map(|level| Entry { line, level, ..Entry::default() }));
    let (mut items, mut open) = (Vec::<Item>::new(), Vec::<usize>::new());
    for index in 0..entries.len() {
        while open.pop_if(|group| entries[*group].level >= entries[index].level).is_some() {}
        let parent = open.last().copied().unwrap_or(0);
        let (usage, sign) = (entries[parent].usage, entries[parent].sign);
        let entry = &mut entries[index];
        entry.usage = entry.usage.or(usage);
        if matches!(entry.picture, None | Some(Picture::Number { is_signed: true, .. })) {
            entry.sign = entry.sign.or(sign);
        }
        let occurs = entry.occurs.map(|(least, most)| Occurs { least, most, count: None });
        if occurs.is_none() && !entry.depending_on.is_empty() {
            return Err(invalid(entry.line, "DEPENDING ON needs OCCURS"));
        }
        items.push(Item { line: entry.line, word: entry.name.clone(), parent, occurs, ..Item::default() });
        open.push(index);
        open.iter().for_each(|&group| items[group].end = index + 1);
        if open.iter().filter(|&&group| items[group].occurs.is_some()).count() > MAX_DIMENSIONS {
            return Err(invalid(entry.line, format!("OCCURS is nested deeper than the limit of {MAX_DIMENSIONS}")));
        }
    }
    Ok((items, entries))
}

/// Gives items their offsets and sizes.
struct Placer<'a> {
    items: &'a mut Vec<Item>,
    entries: Vec<Entry>,
    is_ebcdic: bool,
}

/// What it takes to decode an item with all of its parts.
#[derive(Clone, Copy, Default)]
struct Cost {
    occurrences: usize,
    bytes: usize,
}

impl Placer<'_> {
    fn run(mut self, encoding: Encoding, digest: String) -> Result<Copybook> {
        self.place(0, 0)?;
        names::assign(self.items);
        let indexes = self.items.iter().map(|item| item.name.clone()).zip(0..).filter(|(name, _)| !name.is_empty());
        let mut copybook = Copybook { indexes: indexes.collect(), items: std::mem::take(self.items), encoding, digest };
        for (table, entry) in self.entries.iter().enumerate().filter(|(_, entry)| !entry.depending_on.is_empty()) {
            let count = Some(copybook.count_of(table, &entry.depending_on)?);
            copybook.items[table].occurs = copybook.items[table].occurs.map(|occurs| Occurs { count, ..occurs });
        }
        Ok(copybook)
    }

    fn place(&mut self, index: usize, offset: usize) -> Result<Cost> {
        let (line, label) = (self.items[index].line, self.items[index].label().to_owned());
        let (kind, size, mut cost) = match (self.items[index].end > index + 1, &self.entries[index].picture) {
            (true, Some(_)) => return Err(invalid(line, format!("{label} has both a picture and parts"))),
            (true, None) => self.place_parts(index, offset).map(|(size, cost)| (Kind::Group, size, cost))?,
            (false, _) => {
                let field = Kind::of(&self.entries[index], self.is_ebcdic);
                let (kind, size) = field.map_err(|problem| invalid(line, format!("{label} {problem}")))?;
                (kind, size, Cost { occurrences: 1, bytes: size })
            }
        };
        let item = &mut self.items[index];
        (item.offset, item.size, item.kind) = (offset, size, kind);
        if let Some(Occurs { most, .. }) = item.occurs {
            // Each element of a table of groups is a value too.
            let occurrences = cost.occurrences + usize::from(item.end > index + 1);
            cost = Cost { occurrences: occurrences.saturating_mul(most), bytes: cost.bytes.saturating_mul(most) };
        }
        cost.checked(line)
    }

    /// Returns the size of a group.
    fn place_parts(&mut self, group: usize, offset: usize) -> Result<(usize, Cost)> {
        let parts: Vec<_> = siblings(self.items, group + 1..self.items[group].end).collect();
        let (mut end, mut cost) = (offset, Cost::default());
        let shares_area = |_: &usize, &next: &usize| group == 0 || self.entries[next].redefines.is_some();
        for area in parts.chunk_by(shares_area).collect::<Vec<_>>() {
            let (start, range) = (end, area[0]..self.items[area[area.len() - 1]].end);
            for (position, &part) in area.iter().enumerate() {
                let Entry { line, redefines, .. } = &self.entries[part];
                let is_before = |word| area[..position].iter().any(|&it| self.items[it].word.as_ref() == Some(word));
                // A record may redefine one that the program declares outside the copybook.
                if let Some(word) = redefines.as_ref().filter(|word| group > 0 && !is_before(word)) {
                    return Err(invalid(
                        *line,
                        format!("REDEFINES {word}: that is not the item before it at its level"),
                    ));
                }
                let own = self.place(part, start)?;
                cost = Cost { occurrences: cost.occurrences + own.occurrences, bytes: cost.bytes + own.bytes };
                cost.checked(self.items[part].line)?;
                self.items[part].area = range.clone();
                end = end.max(start + self.items[part].full_size());
            }
        }
        Ok((end - offset, cost))
    }
}

impl Cost {
    fn checked(self, line: usize) -> Result<Self> {
        let limit = match self {
            Self { bytes, .. } if bytes > MAX_RECORD_BYTES => format!("{} MiB", MAX_RECORD_BYTES >> 20),
            Self { occurrences, .. } if occurrences > MAX_OCCURRENCES => format!("{MAX_OCCURRENCES} values"),
            _ => return Ok(self),
        };
        Err(invalid(line, format!("the record is past the limit of {limit}, with each OCCURS and REDEFINES counted")))
    }
}
