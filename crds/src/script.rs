//! Splits SQL into statements. Each is then sent alone, by a protocol that refuses a second one, so no mistake here
//! can let a `COMMIT` through.

use std::collections::BTreeSet;

const TRANSACTION_CONTROL: [&str; 8] = ["begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"];

/// The statements of a script. It is an error if there is none, or if one would begin or end a transaction.
pub fn split_script(script: &str) -> Result<Vec<&str>, String> {
    let mut statements = Vec::new();
    let mut current = Statement::default();
    let (mut start, mut at) = (0, 0);
    loop {
        let token = next_token(&script[at..])?;
        at += token.len();
        if token.is_empty() || (token == ";" && current.depth == 0) {
            if std::mem::take(&mut current).finish()? {
                statements.push(script[start..at - token.len()].trim());
            }
            start = at;
        } else if !is_blank(token) {
            current.push(token.to_ascii_lowercase());
        }
        if token.is_empty() {
            return if statements.is_empty() { Err("has no statement".to_owned()) } else { Ok(statements) };
        }
    }
}

/// A statement with what `replace` gives for its number in place of each `$1`, `$2` and so on.
pub fn replace_placeholders(statement: &str, mut replace: impl FnMut(usize) -> String) -> String {
    let (mut replaced, mut tokens) = (String::new(), tokens(statement).peekable());
    while let Some(token) = tokens.next() {
        match tokens.peek().filter(|_| token == "$").and_then(|digits| digits.parse().ok()) {
            Some(number) => replaced.extend(tokens.next().map(|_| replace(number))),
            None => replaced.push_str(token),
        }
    }
    replaced
}

/// The numbers of the `$1`, `$2` and so on that some SQL has, in order and each once.
pub fn placeholders(sql: &str) -> Vec<usize> {
    let mut numbers = BTreeSet::new();
    replace_placeholders(sql, |number| {
        numbers.insert(number);
        String::new()
    });
    numbers.into_iter().collect()
}

/// What a statement starts with, after any comments, in lower case.
pub fn first_word(statement: &str) -> String {
    tokens(statement).find(|token| !is_blank(token)).unwrap_or_default().to_ascii_lowercase()
}

fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token = next_token(rest).unwrap_or(rest);
        rest = &rest[token.len()..];
        (!token.is_empty()).then_some(token)
    })
}

fn is_blank(token: &str) -> bool {
    token.trim().is_empty() || token.starts_with("--") || token.starts_with("/*")
}

#[derive(Default)]
struct Statement {
    tokens: Vec<String>,
    /// Open parentheses and blocks, inside which a semicolon does not end the statement.
    depth: usize,
    has_atomic_body: bool,
}

impl Statement {
    fn push(&mut self, token: String) {
        let opens_body = token == "atomic" && self.tokens.last().is_some_and(|last| last == "begin");
        self.has_atomic_body |= opens_body;
        match token.as_str() {
            "(" => self.depth += 1,
            "atomic" if opens_body => self.depth += 1,
            "case" if self.has_atomic_body => self.depth += 1,
            "end" if self.has_atomic_body => self.depth = self.depth.saturating_sub(1),
            ")" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.tokens.push(token);
    }

    /// Whether there is a statement at all.
    fn finish(self) -> Result<bool, String> {
        let Some(first) = self.tokens.first() else { return Ok(false) };
        let prepares = first == "prepare" && self.tokens.get(1).is_some_and(|second| second == "transaction");
        if prepares || TRANSACTION_CONTROL.contains(&first.as_str()) {
            return Err(format!("must not have {}: Tranche begins and commits the transaction", first.to_uppercase()));
        }
        let streams = |pair: &[String]| matches!((&*pair[0], &*pair[1]), ("from" | "to", "stdin" | "stdout"));
        if first == "copy" && self.tokens.windows(2).any(streams) {
            return Err("must not COPY from STDIN or to STDOUT: use a step with a reader and a writer".to_owned());
        }
        Ok(true)
    }
}

/// The word, quoted text, comment or single character that `rest` starts with. Empty at the end.
fn next_token(rest: &str) -> Result<&str, String> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    let word = |text: &str| text.find(|c| !is_word(c) && c != '$').unwrap_or(text.len());
    let length = match rest.as_bytes() {
        [] => Some(0),
        [b'-', b'-', ..] => Some(rest.find(['\n', '\r']).unwrap_or(rest.len())),
        [b'/', b'*', ..] => comment_length(rest.as_bytes()),
        [b'e' | b'E', b'\'', ..] => escaped_length(rest.as_bytes()),
        // A doubled quote reads as two quoted tokens in a row, which comes to the same.
        [quote @ (b'\'' | b'"'), ..] => rest[1..].find(char::from(*quote)).map(|end| end + 2),
        [b'$', ..] => match rest[1..].find(|c| !is_word(c)).filter(|&end| rest[1 + end..].starts_with('$')) {
            Some(end) => {
                let (tag, body) = rest.split_at(end + 2);
                body.find(tag).map(|end| end + 2 * tag.len())
            }
            None => Some(1),
        },
        _ => Some(word(rest).max(1)),
    };
    length.map(|length| &rest[..length]).ok_or_else(|| "has a quote or a comment that is not closed".to_owned())
}

fn comment_length(rest: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match rest.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

fn escaped_length(rest: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        match rest.get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_semicolon_outside_quotes_comments_and_bodies_ends_a_statement() {
        for statement in [
            "select 'a;''b', \"c;\", E'\\';', $1",
            "do $body$ begin commit; end $body$",
            "do $$ begin null; end $$",
            "select 1 /* a /* ; */ ; */ -- ;\n+ é",
            "create function f() returns int begin atomic select case when true then 1 end; select 2; end",
            "create rule r as on insert to t do (select 1; select 2)",
        ] {
            assert_eq!(split_script(&format!("{statement};; select 9;\n-- end")), Ok(vec![statement, "select 9"]));
        }
    }

    #[test]
    fn transaction_control_is_refused_wherever_it_stands() {
        for script in
            ["COMMIT", "select 1; /**/ end", "begin; select 1", "prepare transaction 'x'", "copy t from stdin"]
        {
            assert!(split_script(script).unwrap_err().starts_with("must not"), "{script}");
        }
    }

    #[test]
    fn placeholders_are_found_only_outside_quotes_comments_and_names() {
        let replaced =
            replace_placeholders("select $1||$12, '$1', a$1, $q$ $1 $q$ -- $1", |number| format!("<{number}>"));
        assert_eq!(replaced, "select <1>||<12>, '$1', a$1, $q$ $1 $q$ -- $1");
    }

    proptest::proptest! {
        #[test]
        fn no_script_panics(script in r#"[;'"$eE\\/*\-()é a]{0,16}"#) {
            for statement in split_script(&script).unwrap_or_default() {
                proptest::prop_assert!(script.contains(statement));
            }
        }
    }
}
