//! Cuts a copybook into words, in fixed format or in free format.

use tranche_model::Result;

use crate::invalid;

/// In fixed format, six columns for a sequence number come before the one that marks a comment or a continuation.
const INDICATOR_COLUMN: usize = 6;
const CODE_COLUMNS: usize = 65;
const TAB_WIDTH: usize = 8;
/// The word that stands for any literal in quotes, since none is of use to a reader.
pub(crate) const LITERAL: &str = "'…'";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Free,
    Fixed,
}

/// A word in upper case, or the period that ends an entry.
pub(crate) struct Word {
    pub text: String,
    pub line: usize,
}

/// Whether most lines leave the first six columns to a sequence number, or have text in columns 73 to 80.
pub(crate) fn seems_fixed(text: &str) -> bool {
    let has_margin = |line: &str| {
        let margin = line.get(..INDICATOR_COLUMN).unwrap_or(line);
        !margin.contains(' ') && margin.ends_with(|c: char| c.is_ascii_digit()) || line.trim_end().len() > 72
    };
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    2 * lines().filter(|line| has_margin(line)).count() > lines().count()
}

pub(crate) fn words(text: &str, format: Format) -> Result<Vec<Word>> {
    let mut scanner = Scanner::default();
    for (line, number) in text.lines().zip(1..) {
        match format {
            Format::Free if line.trim_start().starts_with(['*', '/']) => {}
            Format::Free => scanner.scan(line, number, false)?,
            Format::Fixed => {
                let line = expand_tabs(line);
                let mut columns = line.chars().skip(INDICATOR_COLUMN);
                let (indicator, code) = (columns.next(), columns.take(CODE_COLUMNS).collect::<String>());
                match indicator {
                    None | Some('*' | '/' | 'D' | 'd') => {}
                    Some(mark @ (' ' | '-')) => scanner.scan(&code, number, mark == '-')?,
                    Some(_) => return Err(invalid(number, "column 7 must be blank, `*`, `/` or `-` in fixed format")),
                }
            }
        }
    }
    scanner.check_closed()?;
    Ok(scanner.words)
}

fn expand_tabs(line: &str) -> String {
    let (mut expanded, mut column) = (String::new(), 0);
    for character in line.chars() {
        let width = if character == '\t' { TAB_WIDTH - column % TAB_WIDTH } else { 1 };
        expanded.extend(std::iter::repeat_n(if character == '\t' { ' ' } else { character }, width));
        column += width;
    }
    expanded
}

#[derive(Default)]
struct Scanner {
    words: Vec<Word>,
    /// The line on which a literal has been left open.
    open_literal: Option<usize>,
}

impl Scanner {
    fn scan(&mut self, code: &str, line: usize, mut continues: bool) -> Result<()> {
        let mut rest = code.trim_start();
        let is_directive = |word| rest.trim_end().trim_end_matches('.').eq_ignore_ascii_case(word);
        if rest.is_empty()
            || rest.starts_with(">>")
            || ["EJECT", "SKIP1", "SKIP2", "SKIP3"].into_iter().any(is_directive)
        {
            return Ok(());
        }
        if !continues {
            self.check_closed()?;
        }
        while !rest.is_empty() && !rest.starts_with("*>") {
            let end = rest.find(|c: char| c.is_whitespace() || c == '\'' || c == '"').unwrap_or(rest.len());
            let (word, after) = rest.split_at(end);
            rest = match after.chars().next() {
                // What stands before the quote is a prefix, as in X'00'.
                Some(quote @ ('\'' | '"')) => {
                    self.words.push(Word { text: LITERAL.to_owned(), line });
                    let closed = after[1..].split_once(quote);
                    self.open_literal = closed.is_none().then_some(line);
                    closed.map_or("", |(_, rest)| rest)
                }
                _ => {
                    self.push(word, line, continues);
                    after
                }
            };
            (rest, continues) = (rest.trim_start(), false);
        }
        Ok(())
    }

    fn push(&mut self, word: &str, line: usize, continues: bool) {
        let (word, ends_entry) = word.strip_suffix('.').map_or((word, false), |word| (word, true));
        let text = word.trim_end_matches([',', ';']).to_uppercase();
        match self.words.last_mut() {
            Some(last) if continues => last.text.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.words.push(Word { text, line }),
        }
        self.words.extend(ends_entry.then(|| Word { text: ".".to_owned(), line }));
    }

    fn check_closed(&self) -> Result<()> {
        self.open_literal.map_or(Ok(()), |line| Err(invalid(line, "a quote is not closed")))
    }
}
