//! Finds the delimiter and the header at the top of a file.

use serde::{Deserialize, Serialize};
use tranche_crds::Delimited;
use tranche_model::{Fault, Reason, Result, column_has_decimal_commas};

use super::scan::Scanner;
use crate::formats::header::{self, SAMPLE_ROWS, filled_length};

pub(crate) const USUAL_DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];

/// What was found out about one file. It is kept with the position, so that an edit further down cannot change it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dialect {
    pub delimiter: String,
    /// How many rows with text stand above the header.
    pub title_rows: usize,
    /// How many cells a row has if the rows end in spare delimiters.
    pub padded_count: Option<usize>,
    /// Whether the first rows show a decimal comma.
    #[serde(default)]
    pub has_decimal_commas: bool,
}

/// What the manifest and the target say of the columns.
pub(super) struct Expected<'a> {
    pub settings: &'a Delimited,
    /// How many there are, if the header does not say.
    pub count: Option<usize>,
    pub is_known_name: &'a dyn Fn(&str) -> bool,
}

type Cells = Vec<String>;

/// One way to read the top.
struct Reading<'a> {
    delimiter: &'a str,
    rows: Vec<Cells>,
    title_rows: usize,
    known_names: usize,
    quoted_cells: usize,
}

pub(super) fn detect(top: &[u8], is_last: bool, delimiter: Option<&str>, expected: &Expected<'_>) -> Result<Dialect> {
    let has_header = expected.settings.has_header();
    let could_be = |usual: &&str| {
        let mark = usual.chars().next();
        *usual == ","
            || top.contains(&usual.as_bytes()[0])
                && ![expected.settings.quote(), expected.settings.escape].contains(&mark)
    };
    let candidates: Vec<&str> =
        delimiter.map_or_else(|| USUAL_DELIMITERS.into_iter().filter(could_be).collect(), |set| vec![set]);
    let mut readings: Vec<_> = candidates.into_iter().map(|mark| Reading::new(top, is_last, mark, expected)).collect();
    // The sort is stable, so the comma wins where nothing speaks for another.
    readings.sort_by_cached_key(|reading| std::cmp::Reverse(reading.merit(expected)));
    let best = &readings[0];
    if let Some(rival) = readings.get(1).filter(|rival| rival.merit(expected) == best.merit(expected))
        && best.merit(expected).1
    {
        let message = format!("is ambiguous: the delimiter may be {:?} or {:?}", best.delimiter, rival.delimiter);
        return Err(Fault::new(Reason::AmbiguousInput, message).with_remedy("Set `delimiter`"));
    }
    let records = best.rows.get(best.title_rows + usize::from(has_header)..).unwrap_or_default();
    let padded_count = padded_count(records, best.count(expected));
    let has_decimal_commas = has_decimal_commas(records);
    Ok(Dialect { delimiter: best.delimiter.to_owned(), title_rows: best.title_rows, padded_count, has_decimal_commas })
}

/// Whether a clear decimal comma stands in a column of which at least half the values are numbers.
pub(crate) fn has_decimal_commas(records: &[Cells]) -> bool {
    (0..records.iter().map(Vec::len).max().unwrap_or(0)).any(|column| {
        column_has_decimal_commas(records.iter().filter_map(|record| record.get(column)).map(String::as_str))
    })
}

impl<'a> Reading<'a> {
    fn new(mut top: &[u8], is_last: bool, delimiter: &'a str, expected: &Expected<'_>) -> Self {
        let mut scanner = Scanner::new(expected.settings, delimiter);
        let (mut rows, mut gaps, mut quoted_cells) = (Vec::new(), Vec::new(), 0);
        while rows.len() < SAMPLE_ROWS
            && let Ok(Some(row)) = scanner.scan(top, is_last)
        {
            if scanner.is_empty(top) {
                gaps.push(rows.len());
            } else {
                let mut cells = scanner.preview(top);
                // Such a row speaks for no delimiter: its quotes are around the values of another.
                cells.truncate(if row.has_stray_quote { 1 } else { usize::MAX });
                quoted_cells += scanner.cells.iter().filter(|cell| cell.is_quoted && !row.has_stray_quote).count();
                rows.push(cells);
            }
            top = &top[row.extent.length..];
        }
        let (title_rows, known_names) =
            if expected.settings.has_header() { header::find(&rows, &gaps, expected.is_known_name) } else { (0, 0) };
        Self { delimiter, rows, title_rows, known_names, quoted_cells }
    }

    fn count(&self, expected: &Expected<'_>) -> usize {
        expected.count.or(self.rows.get(self.title_rows).map(Vec::len)).unwrap_or(0)
    }

    /// Greater is likelier: the known names in the header, whether it splits the rows, how many rows then fit, and how
    /// many quotes are then around a value.
    fn merit(&self, expected: &Expected<'_>) -> (usize, bool, usize, usize) {
        let count = self.count(expected);
        let fits = |row: &&Cells| row.len() >= count && filled_length(row) <= count;
        let fitting = if count > 1 { self.rows[self.title_rows..].iter().filter(fits).count() } else { 0 };
        (self.known_names, fitting > 0, fitting, self.quoted_cells)
    }
}

/// The width of most records, if they have more cells than columns and the spare ones are empty. Elsewhere a spare
/// cell is the sign of a delimiter inside a value.
fn padded_count(records: &[Cells], count: usize) -> Option<usize> {
    let is_padded = |row: &&Cells| row.len() > count && filled_length(row) <= count;
    let width = records.iter().find(is_padded)?.len();
    (records.iter().filter(is_padded).filter(|row| row.len() == width).count() * 2 > records.len()).then_some(width)
}
