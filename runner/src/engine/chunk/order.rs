//! Keeps the order of the records between writers that share a table, such as an upsert and a delete.

use std::ops::Range;

use crate::contract::Encoded;

/// The indexes of the writers that share a table with another. `None` is a writer that may touch any.
pub(super) fn sharing(footprints: &[(usize, Option<Vec<u32>>)]) -> Vec<usize> {
    let overlap = |a: &Option<Vec<u32>>, b: &Option<Vec<u32>>| match (a, b) {
        (Some(a), Some(b)) => a.iter().any(|table| b.contains(table)),
        _ => true,
    };
    let shares =
        |&(index, own): &&(usize, _)| footprints.iter().any(|(other, its)| other != index && overlap(own, its));
    footprints.iter().filter(shares).map(|&(index, _)| index).collect()
}

/// The writes that give these writers their rows as one record at a time would: each a writer, and the longest stretch of
/// records that it can take before another must.
pub(super) fn interleave(
    writers: &[usize],
    rows: &[Encoded],
    records: impl Iterator<Item = usize>,
) -> Vec<(usize, Range<usize>)> {
    let mut writes: Vec<(usize, Range<usize>)> = Vec::new();
    for record in records {
        for &writer in writers.iter().filter(|&&writer| rows[writer].has_row_of(record)) {
            match writes.last_mut() {
                Some((last, stretch)) if *last == writer => stretch.end = record + 1,
                _ => writes.push((writer, record..record + 1)),
            }
        }
    }
    writes
}

/// The places among these turns of each writer's first and last.
pub(super) fn outer_turns(writers: &[usize], turns: &[(usize, Range<usize>)]) -> Vec<usize> {
    let ends = |&writer: &usize| {
        let is_own = |(other, _): &(usize, Range<usize>)| *other == writer;
        [turns.iter().position(is_own), turns.iter().rposition(is_own)]
    };
    writers.iter().flat_map(ends).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writers_that_share_a_table_or_may_touch_any_keep_order() {
        assert_eq!(sharing(&[(0, Some(vec![1])), (1, Some(vec![2, 3])), (3, Some(vec![3]))]), [1, 3]);
        assert_eq!(sharing(&[(0, Some(vec![1])), (1, None)]), [0, 1]);
        assert!(sharing(&[(0, None)]).is_empty());
    }

    #[test]
    fn a_writer_takes_all_that_it_can_before_another_has_a_row() {
        let rows = [&[0, 1, 4, 5][..], &[2, 4]].map(|records| {
            let mut rows = Encoded::default();
            records.iter().for_each(|&record| rows.push(record, |_| Ok(0)).unwrap());
            rows
        });
        assert_eq!(interleave(&[0, 1], &rows, 0..6), [(0, 0..2), (1, 2..3), (0, 4..5), (1, 4..5), (0, 5..6)]);
    }
}
