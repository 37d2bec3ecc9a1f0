//! Tells the titles at the top of a table from its header.
//!
//! The first row is the header unless there is evidence for a later one, and only rows that cannot be records of that
//! header are taken for a title.

/// How many of the first rows with a value are looked at.
pub(crate) const SAMPLE_ROWS: usize = 40;
const MOST_TITLE_ROWS: usize = 20;

type Cells = Vec<String>;

/// The index of the header, and how many known names it has. `gaps` are the rows that follow an empty one.
pub(crate) fn find(rows: &[Cells], gaps: &[usize], is_known_name: &dyn Fn(&str) -> bool) -> (usize, usize) {
    let known = |row: &Cells| row.iter().filter(|cell| !cell.is_empty() && is_known_name(cell)).count();
    let Some(first) = rows.first() else { return (0, 0) };
    let first_known = known(first);
    // A title such as "Date,2027-01-02" may share a word with the header, but not all of its words.
    if first_known > 0 && first_known == filled(first) {
        return (0, first_known);
    }
    for (index, row) in rows.iter().enumerate().take(MOST_TITLE_ROWS + 1).skip(1) {
        let widest_title = rows[..index].iter().map(|title| filled(title)).max().unwrap_or(0);
        if widest_title >= filled(row) {
            continue;
        }
        let names = known(row);
        let are_titles = || rows[..index].iter().all(|title| is_title(title, row));
        let is_header = match names {
            0 => {
                // A header that is too short stands above wider rows too, so a title of several columns must show more.
                let follows_gap = gaps.contains(&index) || filled(&rows[index - 1]) == 0;
                let stands_apart = follows_gap || filled(first) == 1 || is_labelled_value(first);
                first_known == 0
                    && (widest_title <= 1 || stands_apart && are_titles())
                    && heads_numbers(row, &rows[index + 1..])
            }
            _ => names > first_known && (names > 1 || widest_title <= 1) && are_titles(),
        };
        if is_header {
            return (index, names);
        }
    }
    (0, first_known)
}

/// A spreadsheet pads a title to the header's width, and then only its many empty cells tell it from a record.
fn is_title(row: &[String], header: &[String]) -> bool {
    // A program that quotes every value writes an empty line as `""`.
    let Some(first) = row.iter().find(|cell| !cell.is_empty()) else { return true };
    let starts_with_a_word = !is_number(first);
    let is_labelled_pair = filled_length(row) == 2 && row[0].ends_with(':');
    starts_with_a_word && (row.len() < header.len() || filled(row) * 2 <= filled(header) || is_labelled_pair)
}

/// Whether a row is like `Account:,Main` or `Date,2027-01-02`, as no header is.
fn is_labelled_value(row: &[String]) -> bool {
    row.iter().any(|cell| cell.ends_with(':') || is_number(cell))
}

/// Whether a row of words stands above rows of its width in which some column has only numbers.
fn heads_numbers(row: &[String], below: &[Cells]) -> bool {
    let has_numbers = |column: usize| {
        let mut cells = below.iter().filter_map(|record| record.get(column)).filter(|cell| !cell.is_empty()).peekable();
        !row[column].is_empty() && cells.peek().is_some() && cells.all(|cell| is_number(cell))
    };
    below.first().is_some_and(|record| record.len() == row.len())
        && !row.iter().any(|cell| is_number(cell))
        && (0..row.len()).any(has_numbers)
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

pub(crate) fn filled_length(row: &[String]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// Dates and times count as numbers.
fn is_number(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
}
