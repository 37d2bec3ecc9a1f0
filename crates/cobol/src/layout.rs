//! Nests the entries of a copybook, and gives each its bytes.

use tranche_model::Result;

use crate::{
    MAX_DIMENSIONS, MAX_OCCURRENCES, MAX_RECORD_BYTES,
    entry::Entry,
    invalid,
    item::{Item, Kind, Occurs, siblings},
    picture::Picture,
};

/// The items, and the entry of each. They have no names as fields yet, and no table knows its count.
pub(crate) fn lay_out(entries: Vec<Entry>, is_ebcdic: bool) -> Result<(Vec<Item>, Vec<Entry>)> {
    let (mut items, entries) = nest(entries)?;
    Placer { items: &mut items, entries: &entries, is_ebcdic }.place(0, 0)?;
    Ok((items, entries))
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
    items: &'a mut [Item],
    entries: &'a [Entry],
    is_ebcdic: bool,
}

/// What it takes to decode an item with all of its parts.
#[derive(Clone, Copy, Default)]
struct Cost {
    occurrences: usize,
    bytes: usize,
}

impl Placer<'_> {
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
