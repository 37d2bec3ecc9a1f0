//! A copybook, and how its items relate to one another.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use tranche_model::{Encoding, Fault, FieldType, Result};

use crate::{
    MAX_COPYBOOK_BYTES, MAX_ITEMS,
    entry::Entry,
    invalid,
    item::{Item, Kind, Occurs, Storage, lineage},
    layout::lay_out,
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
        // Free format comes first, since it passes over no column. Sequence numbers never make sense in it.
        let (entries, digest) = read(text, Format::Free).or_else(|(in_free, free_fault)| {
            read(text, Format::Fixed).map_err(|(in_fixed, fixed_fault)| {
                let is_fixed = in_fixed > in_free || in_fixed == in_free && source::seems_fixed(text);
                if is_fixed { fixed_fault } else { free_fault }
            })
        })?;
        if entries.is_empty() {
            return Err(Fault::invalid_spec("has no items"));
        }
        let (mut items, entries) = lay_out(entries, matches!(encoding, Encoding::Ebcdic(_)))?;
        names::assign(&mut items);
        let indexes = items.iter().map(|item| item.name.clone()).zip(0..).filter(|(name, _)| !name.is_empty());
        let mut copybook = Self { indexes: indexes.collect(), items, encoding, digest };
        for (table, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.depending_on.is_empty()) {
            let count = Some(copybook.count_of(table, &entry.depending_on)?);
            copybook.items[table].occurs = copybook.items[table].occurs.map(|occurs| Occurs { count, ..occurs });
        }
        Ok(copybook)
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

    /// The bytes of a record that are characters, as far as the layout alone tells where they are.
    pub fn characters<'a>(&'a self, record: &'a [u8]) -> impl Iterator<Item = u8> {
        let fixed = self.items.iter().enumerate().take_while(|(_, item)| !item.varies());
        let is_text = |&(index, item): &(usize, &Item)| {
            let is_elementary = !item.name.is_empty() && !matches!(item.kind, Kind::Group);
            is_elementary && !item.is_binary() && self.redefinition_of(index).is_none()
        };
        fixed
            .filter(is_text)
            .filter_map(|(_, item)| record.get(item.offset..item.offset + item.size))
            .flatten()
            .copied()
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

/// The entries and the digest of their words, or else a fault and how many entries came before it.
fn read(text: &str, format: Format) -> Result<(Vec<Entry>, String), (usize, Fault)> {
    let words = source::words(text, format).map_err(|fault| (0, fault))?;
    let (mut entries, mut digest, mut has_decimal_comma) = (Vec::new(), Sha256::new(), false);
    for sentence in words.split_inclusive(|word| word.text == ".").filter(|sentence| sentence[0].text != ".") {
        let said = || sentence.iter().map(|word| word.text.to_ascii_uppercase()).filter(|it| it != "IS" && it != ".");
        if said().eq(["DECIMAL-POINT", "COMMA"]) {
            has_decimal_comma = true;
            digest.update("DECIMAL-POINT IS COMMA. ");
            continue;
        }
        let Some(entry) = Entry::parse(sentence).map_err(|fault| (entries.len(), fault))? else { continue };
        if entries.len() == MAX_ITEMS {
            return Err((
                MAX_ITEMS,
                invalid(entry.line, format!("there are more items than the limit of {MAX_ITEMS}")),
            ));
        }
        entries.push(entry);
        sentence.iter().for_each(|word| digest.update(format!("{} ", word.text)));
    }
    settle_decimal_point(&mut entries, has_decimal_comma);
    Ok((entries, hex::encode(&digest.finalize()[..12])))
}

/// All pictures of a program have the same decimal point, so one that shows a comma settles the others.
fn settle_decimal_point(entries: &mut [Entry], is_stated: bool) {
    let shows_comma = |entry: &Entry| matches!(&entry.picture, Some(Picture::Edited(_, it)) if it.shows_decimal_comma);
    if !is_stated && !entries.iter().any(shows_comma) {
        return;
    }
    for picture in entries.iter_mut().filter_map(|entry| entry.picture.as_mut()) {
        if let Picture::Edited(_, edited) = picture
            && let Some((digits, edited)) = edited.with_decimal_comma()
        {
            *picture = Picture::Edited(digits, edited);
        }
    }
}
