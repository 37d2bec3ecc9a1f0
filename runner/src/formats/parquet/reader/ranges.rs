//! Divides a file by row group, and finds the same boundaries again after the file has been corrected.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tranche_model::Result;

use super::file::OpenFile;
use crate::formats::{Mark, changed};

#[derive(Serialize, Deserialize)]
pub(super) struct RecordRange {
    /// The hash of the footer of the file that was split, and how many records that had.
    footer: u64,
    records: u64,
    /// What the boundaries' hashes are of.
    columns: Vec<String>,
    start: Option<Boundary>,
    end: Option<Boundary>,
}

/// A place between two records. Their hashes find it again after a record has been added or removed.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Boundary {
    record: u64,
    before: u64,
    after: u64,
}

impl RecordRange {
    pub(super) fn split(mut file: OpenFile, count: usize) -> Result<Vec<Self>> {
        let (footer, records) = (file.footer.hash(), file.footer.records());
        // A row group goes to the share in which its middle lies.
        let share =
            |group: &Range<u64>| u128::from(group.start.midpoint(group.end)) * count as u128 / u128::from(records);
        let shares = file.footer.groups.chunk_by(|one, next| share(&one.records) == share(&next.records));
        let starts: Vec<_> = shares.skip(1).map(|groups| groups[0].records.start).collect();
        let mut edges = vec![None];
        for record in starts {
            let before = match edges[edges.len() - 1] {
                Some(Boundary { after, .. }) if file.next == record => after,
                _ => hash_of(&mut file, record - 1)?,
            };
            edges.push(Some(Boundary { record, before, after: hash_of(&mut file, record)? }));
        }
        edges.push(None);
        let columns = file.selection.compared();
        let range = |pair: &[Option<Boundary>]| Self {
            footer,
            records,
            columns: columns.to_vec(),
            start: pair[0],
            end: pair[1],
        };
        Ok(edges.windows(2).map(range).collect())
    }

    /// Where the range is in the file as it is now. Both shares at a boundary find it at the same place, or refuse.
    pub(super) fn locate(&self, file: &OpenFile) -> Result<Range<u64>> {
        let name = &file.source.name;
        let place = |boundary: Boundary| match file.footer.hash() == self.footer {
            true => Ok(boundary.record),
            false => self.find(boundary, file)?.ok_or_else(|| {
                let number = boundary.record + 1;
                changed(format!(
                    "{name}: has changed, and the partition that began with record {number} cannot be found"
                ))
            }),
        };
        let range = self.start.map_or(Ok(0), place)?..self.end.map_or(Ok(file.footer.records()), place)?;
        if range.end < range.start {
            return Err(changed(format!("{name}: has changed, and its partitions are out of order")));
        }
        Ok(range)
    }

    /// A boundary may have moved by up to as many records as the file has gained or lost. One of its two records may be
    /// the one that was corrected or removed.
    fn find(&self, boundary: Boundary, file: &OpenFile) -> Result<Option<u64>> {
        let records = file.footer.records();
        let moved = (boundary.record + records).saturating_sub(self.records);
        let (first, last) = (moved.min(boundary.record), moved.max(boundary.record).min(records));
        let mut file = file.comparing(&self.columns)?;
        let mut hash =
            |record: Option<u64>| record.filter(|&it| it < records).map(|it| hash_of(&mut file, it)).transpose();
        let (mut before, mut best, mut most) = (hash(first.checked_sub(1))?, None, 0);
        for record in first..=last {
            let after = hash(Some(record))?;
            let matches = u8::from(before == Some(boundary.before)) + u8::from(after == Some(boundary.after));
            if matches >= most {
                (best, most) = ((matches > most).then_some(record), matches);
            }
            before = after;
        }
        Ok(best)
    }
}

fn hash_of(file: &mut OpenFile, record: u64) -> Result<u64> {
    let mut mark = Mark::default();
    file.go_to(record)?;
    file.pass_to(record + 1, &mut mark).map(|()| mark.hash)
}
