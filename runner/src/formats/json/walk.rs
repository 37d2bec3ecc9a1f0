//! Moves through the document around the records, a token at a time, so that no part of it need fit in memory.

use tranche_model::{Fault, Result, fold_name, write_json_string};

use super::scan::{self, NO_COMMA, Scanner};
use crate::{
    contract::Framing,
    formats::text::{
        document::{MAX_DEPTH, Stop, after_space, malformed, scan_whole},
        window::Window,
    },
};

/// An object or an array on the way to the records.
pub(super) enum Level {
    /// The folded key that leads on.
    Object(String),
    Array,
}

/// Consumes white space, and returns the byte after it.
#[inline]
pub(super) fn peek(window: &mut Window) -> Result<Option<u8>> {
    loop {
        if let spaces @ 1.. = after_space(window.bytes(), 0) {
            window.consume(spaces);
        }
        match window.bytes().first().copied() {
            None if window.more()? => {}
            byte => return Ok(byte),
        }
    }
}

/// Scans the value that comes next, and returns its length. No record can end the file.
#[inline]
pub(super) fn value(window: &mut Window, scanner: &mut Scanner) -> Result<usize> {
    peek(window)?;
    scan_whole(window, |text| scanner.scan(text, false))
}

/// Moves to the next entry of an open object or array, or else past its end and returns false.
#[inline]
pub(super) fn next_entry(window: &mut Window, closer: u8, is_first: bool) -> Result<bool> {
    let byte = peek(window)?.ok_or_else(|| Stop::Short.fault())?;
    match byte {
        _ if byte == closer => window.consume(1),
        _ if is_first => {}
        b',' => window.consume(1),
        _ => return Err(malformed(NO_COMMA)),
    }
    Ok(byte != closer)
}

fn key(window: &mut Window, scanner: &mut Scanner) -> Result<String> {
    let length = value(window, scanner)?;
    let text = &window.bytes()[..length];
    let key = text.starts_with(b"\"").then(|| scan::name(&String::from_utf8_lossy(text)));
    window.consume(length);
    match (key, peek(window)?) {
        (Some(key), Some(b':')) => {
            window.consume(1);
            Ok(key)
        }
        (_, None) => Err(Stop::Short.fault()),
        _ => Err(malformed("is not valid JSON: a key in double quotes and a colon are expected")),
    }
}

fn skip_value(window: &mut Window, scanner: &mut Scanner, depth: usize) -> Result<()> {
    let closer = match peek(window)? {
        Some(b'{' | b'[') if depth >= MAX_DEPTH => return Err(Stop::TooDeep.fault()),
        Some(b'{') => b'}',
        Some(b'[') => b']',
        _ => return value(window, scanner).map(|length| window.consume(length)),
    };
    window.consume(1);
    let mut is_first = true;
    while next_entry(window, closer, std::mem::take(&mut is_first))? {
        if closer == b'}' {
            key(window, scanner)?;
        }
        skip_value(window, scanner, depth + 1)?;
    }
    Ok(())
}

/// Moves into the array that the steps lead to, or into the object if the records are keyed.
pub(super) fn enter(
    window: &mut Window,
    scanner: &mut Scanner,
    steps: &[String],
    is_keyed: bool,
) -> Result<(Vec<Level>, Framing)> {
    let (mut levels, mut framing) = (Vec::new(), Framing { separator: ",\n".to_owned(), ..Framing::default() });
    match peek(window)? {
        Some(b'[' | b'{') => {}
        Some(_) => {
            return Err(Fault::malformed("the document is not a JSON array or object")
                .with_remedy("If the JSON starts further down, set `linesToSkip`"));
        }
        None => return Err(malformed("the document is empty, or cut off before its first value")),
    }
    for step in steps {
        let missing = || no_array(format!("the document has no `{step}` on the way to the array"));
        let (level, closer) = match peek(window)?.ok_or_else(|| Stop::Short.fault())? {
            b'{' => (Level::Object(fold_name(step)), b'}'),
            b'[' => (Level::Array, b']'),
            _ => return Err(missing()),
        };
        window.consume(1);
        for index in 0usize.. {
            if !next_entry(window, closer, index == 0)? {
                return Err(missing());
            }
            match &level {
                Level::Object(wanted) if fold_name(&key(window, scanner)?) == *wanted => {
                    framing.header.push('{');
                    write_json_string(step, &mut framing.header);
                    framing.header.push(':');
                    break;
                }
                Level::Array if step.parse() == Ok(index) => {
                    framing.header.extend(["[", &"0,".repeat(index)]);
                    break;
                }
                _ => skip_value(window, scanner, levels.len())?,
            }
        }
        framing.footer.insert(0, char::from(closer));
        levels.push(level);
    }
    let (opener, closer) = if is_keyed { ('{', '}') } else { ('[', ']') };
    match peek(window)?.ok_or_else(|| Stop::Short.fault())? {
        byte if char::from(byte) == opener => window.consume(1),
        _ if is_keyed => {
            return Err(Fault::malformed("the records are not the members of an object")
                .with_remedy("For an array, remove `keyField`. Or set `json.pointer` to the object's place"));
        }
        _ if steps.is_empty() => return Err(no_array("the document is not a JSON array".to_owned())),
        _ => return Err(no_array("what `pointer` leads to is not an array".to_owned())),
    }
    framing.header.extend([opener, '\n']);
    framing.footer = format!("\n{closer}{}\n", framing.footer);
    Ok((levels, framing))
}

/// Checks the rest of the document, after the array.
pub(super) fn leave(window: &mut Window, scanner: &mut Scanner, levels: &[Level]) -> Result<()> {
    for (depth, level) in levels.iter().enumerate().rev() {
        while next_entry(window, if matches!(level, Level::Array) { b']' } else { b'}' }, false)? {
            if let Level::Object(wanted) = level
                && fold_name(&key(window, scanner)?) == *wanted
            {
                return Err(malformed("a key of `pointer` is there twice"));
            }
            skip_value(window, scanner, depth)?;
        }
    }
    peek(window)?.map_or(Ok(()), |_| Err(malformed("has more text after the end of the JSON document")))
}

fn no_array(cause: String) -> Fault {
    Fault::malformed(cause).with_remedy(
        "Set `json.pointer` to the array's place, such as /data. For objects one after another, use `jsonLines`. \
        For an object with a record under each id, set `json.keyField`",
    )
}
