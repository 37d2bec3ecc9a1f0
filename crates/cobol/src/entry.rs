//! Reads the entries of a copybook: a level, a name and clauses.

use tranche_model::{Fault, Result};

use crate::{
    invalid,
    picture::Picture,
    source::{LITERAL, Word},
};

const LONGEST_NAME: usize = 63;
/// The words that begin a clause, apart from the usages. A name is none of them.
const CLAUSES: &str = "PIC PICTURE USAGE REDEFINES OCCURS DEPENDING ASCENDING DESCENDING INDEXED VALUE VALUES SIGN \
    LEADING TRAILING BLANK JUST JUSTIFIED IS GLOBAL EXTERNAL SYNC SYNCHRONIZED SYNCHRONISED POINTER INDEX NATIONAL \
    DISPLAY-1 GROUP-USAGE DYNAMIC TYPE TYPEDEF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Display,
    Packed,
    Binary,
    /// Binary in the machine's own order of bytes.
    Native,
    /// A float of so many bytes.
    Float(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sign {
    pub is_leading: bool,
    pub is_separate: bool,
}

#[derive(Default)]
pub(crate) struct Entry {
    pub line: usize,
    pub level: u8,
    /// `None` for `FILLER`.
    pub name: Option<String>,
    pub redefines: Option<String>,
    pub picture: Option<Picture>,
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    pub is_blank_when_zero: bool,
    /// The least and the most occurrences.
    pub occurs: Option<(usize, usize)>,
    /// The name of the count, and then those of the groups that qualify it.
    pub depending_on: Vec<String>,
}

impl Entry {
    /// `None` for level 88, which describes no bytes. There is at least one word.
    pub(crate) fn parse(words: &[Word]) -> Result<Option<Self>> {
        let (line, first) = (words[0].line, words[0].text.as_str());
        let mut clauses = Clauses { words: &words[1..], line };
        match first.parse() {
            Ok(level @ 1..=49) if first.len() <= 2 => clauses.entry(level).map(Some),
            Ok(88) if first.len() == 2 => clauses.skip_condition().map(|()| None),
            Ok(66) => Err(unsupported(line, "level 66, RENAMES,").with_remedy("Remove it: it takes no bytes")),
            Ok(77 | 78) => Err(unsupported(line, &format!("level {first}"))),
            _ if first == "COPY" => Err(unsupported(line, "COPY").with_remedy("Put that copybook's text here")),
            _ => Err(invalid(line, format!("`{}` is not a level number from 01 to 49", shown(first)))),
        }
    }
}

fn unsupported(line: usize, what: &str) -> Fault {
    invalid(line, format!("{what} is not supported"))
}

/// A file that is no copybook may have a word of any length.
pub(crate) fn shown(word: &str) -> String {
    word.chars().take(LONGEST_NAME).flat_map(char::escape_debug).filter(|&c| c != '\\').collect()
}

fn usage(word: &str) -> Option<Usage> {
    Some(match word.replace("COMPUTATIONAL", "COMP").as_str() {
        "DISPLAY" => Usage::Display,
        "COMP-3" | "PACKED-DECIMAL" => Usage::Packed,
        "COMP" | "COMP-0" | "COMP-4" | "BINARY" => Usage::Binary,
        "COMP-5" => Usage::Native,
        "COMP-1" => Usage::Float(4),
        "COMP-2" => Usage::Float(8),
        _ => return None,
    })
}

fn is_name(word: &str) -> bool {
    let is_other_usage =
        word.split_once('-').is_some_and(|(it, rest)| it.starts_with("COMP") && usage(it).is_some() && rest.len() == 1);
    word.contains(char::is_alphabetic)
        && usage(word).is_none()
        && !is_other_usage
        && !CLAUSES.split(' ').any(|clause| clause == word)
}

struct Clauses<'a> {
    words: &'a [Word],
    /// That of the word that was taken last.
    line: usize,
}

impl<'a> Clauses<'a> {
    fn peek(&self) -> &'a str {
        self.words.first().map_or("", |word| &word.text)
    }

    fn next(&mut self) -> Result<&'a str> {
        let word =
            self.words.split_off_first().ok_or_else(|| invalid(self.line, "the entry has no period at its end"))?;
        self.line = word.line;
        Ok(&word.text)
    }

    /// Takes the next word if it is one of these.
    fn accept(&mut self, words: &[&str]) -> bool {
        words.contains(&self.peek()) && self.next().is_ok()
    }

    fn name(&mut self, clause: &str) -> Result<String> {
        match self.next()? {
            name if name.len() > LONGEST_NAME => {
                Err(invalid(self.line, format!("a name is longer than the limit of {LONGEST_NAME} characters")))
            }
            name if is_name(name) => Ok(name.to_owned()),
            _ => Err(invalid(self.line, format!("{clause} needs a name"))),
        }
    }

    fn count(&mut self) -> Result<usize> {
        match self.next()? {
            // One that is too large for any machine is refused with the rest that are too large.
            digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => Ok(digits.parse().unwrap_or(usize::MAX)),
            other => Err(unsupported(self.line, &format!("`OCCURS {}`, without a number,", shown(other)))),
        }
    }

    /// Without its period, a condition would swallow the next item.
    fn skip_condition(&mut self) -> Result<()> {
        let start = self.line;
        self.next()?;
        loop {
            match self.next()? {
                "." => return Ok(()),
                word if matches!(word, "PIC" | "PICTURE" | "OCCURS" | "REDEFINES") || usage(word).is_some() => {
                    return Err(invalid(start, "the entry has no period at its end"));
                }
                _ => {}
            }
        }
    }

    fn entry(&mut self, level: u8) -> Result<Entry> {
        let mut entry = Entry { line: self.line, level, ..Entry::default() };
        // A copybook that only describes a file has never been compiled, and may use a reserved word for a name.
        let is_before_picture = self.words.get(1).is_some_and(|word| word.text.starts_with("PIC"));
        if is_before_picture && matches!(self.peek(), "TYPE" | "INDEX" | "POINTER" | "SIGN" | "VALUE") {
            entry.name = Some(self.next()?.to_owned());
        } else if !self.accept(&["FILLER"]) && is_name(self.peek()) {
            entry.name = Some(self.name("an item")?);
        }
        loop {
            let word = self.next()?;
            let is_repeated = match word {
                "." => return Ok(entry),
                "PIC" | "PICTURE" => {
                    self.accept(&["IS"]);
                    let picture = Picture::parse(self.next()?).map_err(|problem| invalid(self.line, problem))?;
                    entry.picture.replace(picture).is_some()
                }
                "REDEFINES" => entry.redefines.replace(self.name(word)?).is_some(),
                "OCCURS" => entry.occurs.replace(self.occurs()?).is_some(),
                "LEADING" | "TRAILING" => {
                    let sign = Sign { is_leading: word == "LEADING", is_separate: self.accept(&["SEPARATE"]) };
                    self.accept(&["CHARACTER"]);
                    entry.sign.replace(sign).is_some()
                }
                _ if let Some(usage) = usage(word) => entry.usage.replace(usage).is_some(),
                _ => self.other_clause(word, &mut entry).map(|()| false)?,
            };
            if is_repeated {
                return Err(invalid(self.line, format!("{word} repeats an earlier clause of its entry")));
            }
        }
    }

    fn occurs(&mut self) -> Result<(usize, usize)> {
        let first = self.count()?;
        let (least, most) = if self.accept(&["TO"]) { (first, self.count()?) } else { (0, first) };
        self.accept(&["TIMES"]);
        match most == 0 || least > most {
            true => Err(invalid(self.line, "OCCURS allows no occurrence")),
            false => Ok((least, most)),
        }
    }

    fn other_clause(&mut self, word: &str, entry: &mut Entry) -> Result<()> {
        match word {
            "DEPENDING" => {
                self.accept(&["ON"]);
                entry.depending_on = vec![self.name("DEPENDING ON")?];
                while self.accept(&["OF", "IN"]) {
                    entry.depending_on.push(self.name("OF")?);
                }
            }
            "BLANK" => {
                self.accept(&["WHEN"]);
                entry.is_blank_when_zero = self.accept(&["ZERO", "ZEROS", "ZEROES"]);
            }
            "ASCENDING" | "DESCENDING" | "INDEXED" => {
                self.accept(&["KEY", "BY"]);
                self.accept(&["IS"]);
                while is_name(self.peek()) {
                    self.next()?;
                }
            }
            "VALUE" | "VALUES" => {
                self.accept(&["IS", "ARE"]);
                self.accept(&["ALL"]);
                if self.next()? == "." {
                    return Err(invalid(self.line, "VALUE needs a value"));
                }
                while self.accept(&[LITERAL, "&"]) {}
            }
            "USAGE" | "SIGN" | "IS" | "JUST" | "JUSTIFIED" | "RIGHT" | "GLOBAL" | "EXTERNAL" => {}
            "SYNC" | "SYNCHRONIZED" | "SYNCHRONISED" => {
                let remedy = "Remove it, and put a FILLER where the compiler adds slack bytes";
                return Err(unsupported(self.line, word).with_remedy(remedy));
            }
            _ if word.len() <= 2 && word.parse::<u8>().is_ok() => {
                return Err(invalid(entry.line, "the entry has no period at its end"));
            }
            _ => return Err(unsupported(self.line, &format!("the clause `{}`", shown(word)))),
        }
        Ok(())
    }
}
