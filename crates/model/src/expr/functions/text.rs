//! Functions on text. Positions count characters, from 0.

use regex::Regex;

use super::{Call, Function, function};
use crate::{
    Expr, Result, Value,
    convert::is_numeric,
    expr::{
        compare,
        context::{error, too_large},
        eval::truth,
    },
};

pub(super) const FUNCTIONS: &[Function] = &[
    function("contains", 2..=2, |call| match call.arguments[0] {
        Value::Text(_) => Ok(Value::Bool(call.text(0)?.contains(call.text(1)?))),
        container => compare::contains(call.arguments[1], container, call.context).map(truth),
    }),
    function("startsWith", 2..=2, |call| Ok(Value::Bool(call.text(0)?.starts_with(call.text(1)?)))),
    function("endsWith", 2..=2, |call| Ok(Value::Bool(call.text(0)?.ends_with(call.text(1)?)))),
    function("matches", 2..=2, |call| with_regex(call, |regex, text| regex.is_match(text)).map(Value::Bool)),
    function("extract", 2..=2, extract),
    function("indexOf", 2..=3, |call| find(call, false)),
    function("lastIndexOf", 2..=3, |call| find(call, true)),
    function("charAt", 2..=2, |call| {
        let position = call.position(1)?;
        rewrite(call, |text, out| out.extend(text.chars().nth(position)))
    }),
    function("substring", 2..=3, substring),
    function("trim", 1..=1, |call| rewrite(call, |text, out| out.push_str(text.trim()))),
    function("lower", 1..=1, |call| rewrite(call, |text, out| out.extend(text.chars().flat_map(char::to_lowercase)))),
    function("upper", 1..=1, |call| rewrite(call, |text, out| out.extend(text.chars().flat_map(char::to_uppercase)))),
    function("lowerAscii", 1..=1, |call| {
        rewrite(call, |text, out| out.extend(text.chars().map(|c| c.to_ascii_lowercase())))
    }),
    function("upperAscii", 1..=1, |call| {
        rewrite(call, |text, out| out.extend(text.chars().map(|c| c.to_ascii_uppercase())))
    }),
    function("padLeft", 2..=3, |call| pad(call, true)),
    function("padRight", 2..=3, |call| pad(call, false)),
    function("replace", 3..=4, replace),
    function("split", 2..=3, split),
];

/// Makes new text from the first argument.
pub(super) fn rewrite(call: &mut Call<'_, '_>, write: impl FnOnce(&str, &mut String)) -> Result<Value> {
    let text = call.span(0)?;
    call.context.new_text(|heap, out| {
        write(heap.text(text), out);
        Ok(())
    })
}

/// Where the character at a position starts. A position past the end is the end, as in SQL.
fn offset(text: &str, position: usize) -> usize {
    text.char_indices().nth(position).map_or(text.len(), |(offset, _)| offset)
}

/// The most replacements or parts, which a negative number leaves open.
fn limit(call: &Call<'_, '_>, index: usize) -> Result<usize> {
    Ok(call.optional(index, Call::int)?.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX))
}

fn with_regex<T>(call: &mut Call<'_, '_>, search: impl FnOnce(&Regex, &str) -> T) -> Result<T> {
    let (text, pattern) = (call.span(0)?, call.span(1)?);
    let regex = match &mut call.cache.regex {
        Some((source, regex)) if source == call.context.heap.text(pattern) => regex,
        stale => {
            call.context.charge(Expr::MAX_STEPS / 100)?;
            let source = call.context.heap.text(pattern);
            &mut stale.insert((source.to_owned(), super::regex::compile(source)?)).1
        }
    };
    Ok(search(regex, call.context.heap.text(text)))
}

/// The first group of the first match, or the whole match if the pattern has no group.
fn extract(call: &mut Call<'_, '_>) -> Result<Value> {
    let found =
        with_regex(call, |regex, text| Some(regex.captures(text)?.get(regex.captures_len().min(2) - 1)?.range()))?;
    found.map_or(Ok(Value::Null), |range| rewrite(call, |text, out| out.push_str(&text[range])))
}

fn find(call: &mut Call<'_, '_>, backwards: bool) -> Result<Value> {
    let (text, wanted) = (call.text(0)?, call.text(1)?);
    let from = call.optional(2, Call::position)?.map(|position| offset(text, position));
    let found = match (backwards, from) {
        (false, _) => text[from.unwrap_or(0)..].find(wanted).map(|at| at + from.unwrap_or(0)),
        (true, None) => text.rfind(wanted),
        (true, Some(from)) => text[..text.floor_char_boundary(from + wanted.len())].rfind(wanted),
    };
    Ok(Value::Int(found.map_or(-1, |at| text[..at].chars().count() as i64)))
}

fn substring(call: &mut Call<'_, '_>) -> Result<Value> {
    let (start, end) = (call.position(1)?, call.optional(2, Call::position)?.unwrap_or(usize::MAX));
    if end < start {
        return Err(error("substring() ends before it starts").with_remedy("Its arguments are a start and an end"));
    }
    rewrite(call, |text, out| out.push_str(&text[offset(text, start)..offset(text, end)]))
}

/// Text that is already longer is never cut. Zeros go after the sign of a number.
fn pad(call: &mut Call<'_, '_>, on_left: bool) -> Result<Value> {
    let width = Some(call.position(1)?).filter(|&width| width <= Expr::MAX_BYTES / 4).ok_or_else(too_large)?;
    let filler = call.optional(2, |call, index| {
        call.text(index)?.parse::<char>().map_err(|_| error("the padding must be one character"))
    })?;
    let length = call.text(0)?.chars().count();
    if length > width && call.context.workspace.has_fixed_widths {
        return Err(error(format!("{}() was given {length} characters for a width of {width}", call.name))
            .with_remedy("Widen it, and restart"));
    }
    rewrite(call, |text, out| {
        let (before, after) = match on_left {
            true => text.split_at(usize::from(filler == Some('0') && is_signed_number(text))),
            false => (text, ""),
        };
        out.push_str(before);
        out.extend(std::iter::repeat_n(filler.unwrap_or(' '), width.saturating_sub(length)));
        out.push_str(after);
    })
}

fn is_signed_number(text: &str) -> bool {
    matches!(text.as_bytes(), [b'-' | b'+', b'0'..=b'9', ..]) && is_numeric(text)
}

fn replace(call: &mut Call<'_, '_>) -> Result<Value> {
    let (text, old, new, limit) = (call.span(0)?, call.span(1)?, call.span(2)?, limit(call, 3)?);
    call.context.new_text(|heap, out| {
        for (index, part) in heap.text(text).splitn(limit.saturating_add(1), heap.text(old)).enumerate() {
            out.extend([if index > 0 { heap.text(new) } else { "" }, part]);
            if out.len() > Expr::MAX_BYTES {
                return Err(too_large());
            }
        }
        Ok(())
    })
}

fn split(call: &mut Call<'_, '_>) -> Result<Value> {
    let (text, separator, limit) = (call.span(0)?, call.span(1)?, limit(call, 2)?);
    call.context.new_list(|context| {
        let (mut start, length) = (0, context.heap.text(text).len());
        for count in 1..=limit {
            let (rest, separator) = (&context.heap.text(text)[start..], context.heap.text(separator));
            let next = match separator {
                _ if count == limit => None,
                "" => rest.char_indices().nth(1).map(|(at, _)| at),
                _ => rest.find(separator),
            };
            let end = next.map_or(length, |at| start + at);
            let (part, following) = (text.part(start..end), end + separator.len());
            context.push(Value::Text(part))?;
            if next.is_none() {
                break;
            }
            start = following;
        }
        Ok(())
    })
}
