//! Keeps any text whole in a repository whose encoding is not UTF-8.
//!
//! A character that the encoding lacks is stored as DEL followed by its code in braces. Every encoding has those, and
//! JSON leaves them as they are, so the same escape serves for plain text and inside JSON.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};

const MARK: char = '\x7f';

/// What is known of the database's encoding.
#[derive(Debug, Default)]
pub(crate) struct Charset {
    is_utf8: OnceLock<bool>,
    /// Whether it has each character that it was asked about.
    characters: Mutex<HashMap<char, bool>>,
}

impl Charset {
    pub(crate) fn set_encoding(&self, name: &str) {
        self.is_utf8.get_or_init(|| name == "UTF8");
    }

    fn is_utf8(&self) -> bool {
        self.is_utf8.get() == Some(&true)
    }

    fn characters(&self) -> MutexGuard<'_, HashMap<char, bool>> {
        self.characters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those characters of these texts that [`Self::learn`] would have to ask about.
    pub(crate) fn unknown_among(&self, texts: &[Option<&str>]) -> BTreeSet<char> {
        if self.is_utf8() {
            return BTreeSet::new();
        }
        let (known, characters) = (self.characters(), texts.iter().flatten().flat_map(|text| text.chars()));
        characters.filter(|character| !character.is_ascii() && !known.contains_key(character)).collect()
    }

    /// Asks the server, in the open transaction, about those characters of these texts that are new.
    pub(crate) async fn learn(&self, connection: &mut PgConnection, texts: &[Option<&str>]) -> sqlx::Result<()> {
        let new = self.unknown_among(texts);
        if new.is_empty() {
            return Ok(());
        }
        let codes: Vec<_> = new.iter().map(|character| hex::encode(character.to_string())).collect();
        let script = format!(
            "do $$ declare code text; found text = ''; begin
                foreach code in array '{{{}}}'::text[] loop
                    begin
                        found = found || convert_from(decode(code, 'hex'), 'UTF8');
                    exception when data_exception then null;
                    end;
                end loop;
                perform set_config('tranche.characters', found, true);
            end $$; select current_setting('tranche.characters')",
            codes.join(",")
        );
        let found: String = connection.fetch_all(AssertSqlSafe(script)).await?[0].try_get(0)?;
        self.characters().extend(new.into_iter().map(|character| (character, found.contains(character))));
        Ok(())
    }

    /// The text as it is stored. [`Self::learn`] must have seen it.
    pub(crate) fn escape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_utf8() {
            return text.into();
        }
        let (characters, mut escaped) = (self.characters(), String::with_capacity(text.len()));
        for character in text.chars() {
            if character < MARK || characters.get(&character) == Some(&true) {
                escaped.push(character);
            } else {
                escaped += &format!("{MARK}{{{:x}}}", u32::from(character));
            }
        }
        escaped.into()
    }

    /// The text as it was given. An escape that a query has cut short stays as it is.
    pub(crate) fn unescape<'a>(&self, stored: &'a str) -> Cow<'a, str> {
        if self.is_utf8() {
            return stored.into();
        }
        let mut parts = stored.split(MARK);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let escape = part.strip_prefix('{').and_then(|rest| rest.split_once('}')).and_then(|(code, rest)| {
                let character = char::from_u32(u32::from_str_radix(code, 16).ok()?)?;
                (character >= MARK).then_some((character, rest))
            });
            let (character, rest) = escape.unwrap_or((MARK, part));
            text.push(character);
            text.push_str(rest);
        }
        text.into()
    }
}

/// SQL for the start of a text. Under `SQL_ASCII` the server counts bytes, and must not stop inside a character.
pub(crate) fn start_of(text: &str, length: usize) -> String {
    format!(
        r"case when getdatabaseencoding() = 'SQL_ASCII' and length({text}) > {length}
        then regexp_replace(left({text}, {length}), '[^\x01-\x7f]+$', '') else left({text}, {length}) end"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_as_it_was_given() {
        let charset = Charset::default();
        charset.set_encoding("LATIN1");
        charset.characters().extend([('é', true), ('€', false)]);
        for text in ["", "é", "5€ {20ac}", "\x7f{20ac}", "\x7f\x7f{€}😀"] {
            let stored = charset.escape(text);
            assert!(stored.chars().all(|character| character <= 'ÿ'), "{stored}");
            assert_eq!(charset.unescape(&stored), text);
        }
        assert_eq!(charset.escape("é"), "é");
        assert_eq!(charset.unescape("\x7f{22}\x7f{20"), "\x7f{22}\x7f{20");
    }
}
