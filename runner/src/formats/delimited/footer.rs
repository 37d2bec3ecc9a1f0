//! Tells a footer from a bad record, so that the message can say how to pass over it.

use tranche_model::{ErrorClass, Fault, Result, looks_like_null};

use super::{Columns, Scanner};
use crate::formats::text::{lines, window::Window};

const MOST_BYTES: usize = 4 << 10;
const MOST_LINES: u64 = 10;

/// The fault of the row that the window starts with, with another remedy if that row may begin a footer. It reads on,
/// and the scanner is left at a later row.
#[cold]
pub(super) fn explain(fault: Fault, scanner: &mut Scanner, columns: &Columns, window: &mut Window) -> Result<Fault> {
    let is_near_end = window.fill(MOST_BYTES)?.len() < MOST_BYTES && window.is_end_of_file();
    match is_near_end.then(|| length(&fault, scanner, columns, window.bytes())).flatten() {
        Some(lines) => {
            let lines = lines + window.footer_lines();
            let other =
                fault.remedy.as_ref().map_or("Fix the record, or add its class to `skip.errors`", String::as_str);
            let remedy = format!(
                "If the file is whole and its footer starts here, set `linesToSkipAtEnd: {lines}`, \
                or check the footer with `records`. If not: {other}"
            );
            Ok(fault.with_remedy(remedy))
        }
        None => Ok(fault),
    }
}

/// How many lines the rest of a file has, if none of its rows is like a record.
fn length(fault: &Fault, scanner: &mut Scanner, columns: &Columns, rest: &[u8]) -> Option<u64> {
    let (mut at, mut last_content) = (0, 0);
    while let Some(row) = scanner.scan(&rest[at..], true).ok()? {
        if !scanner.is_empty(&rest[at..]) {
            let cells = scanner.preview(&rest[at..]);
            let mut filled = cells.iter().filter(|cell| !cell.is_empty());
            let is_unlike_a_record = match at {
                _ if !columns.may_have(cells.len()) => true,
                // As in `Total,,1500`, where the first column holds ids.
                0 => filled.next().is_some_and(|first| is_label(fault, first)) && cells.len() > 1,
                _ => filled.count() * 2 <= cells.len(),
            };
            if !is_unlike_a_record {
                return None;
            }
            last_content = at + row.extent.content;
        }
        at += row.extent.length;
    }
    Some(lines::count(rest, last_content) + 1).filter(|&lines| lines <= MOST_LINES)
}

/// Whether a cell is the value that was refused, and starts with a word.
fn is_label(fault: &Fault, cell: &str) -> bool {
    fault.is_within(&ErrorClass::PARSE_VALUE)
        && fault.detail.as_deref() == Some(cell)
        && cell.chars().take_while(|c| c.is_alphabetic()).count() >= 3
        && !looks_like_null(cell)
}
