//! Composites, ranges and multiranges. The server would round their members or guess at their dates, so each member is
//! checked as a column of its type is, and the literal is written again from the exact values.

use tranche_model::{ErrorClass, Fault, Heap, Result, Value};

use super::{
    ValueEncoder,
    array::{eat, parse_literal, push_quoted},
    put_slice, time, unfit,
};
use crate::postgres::types::{Kind, PgType, Structure};

impl ValueEncoder {
    pub(super) fn put_structure(
        &mut self,
        to: &PgType,
        structure: &Structure,
        text: &str,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (mut literal, mut heap) = (Literal { to, text, rest: text, out: String::new() }, Heap::default());
        match structure {
            Structure::Composite(fields) => literal.composite(fields, self.members(fields.len()))?,
            Structure::Range(bound) => literal.range(bound, &mut self.members(1)[0])?,
            Structure::Multirange(bound) => literal.multirange(bound, &mut self.members(1)[0])?,
            Structure::Array(element) => {
                let list = parse_literal(text, &mut heap)?;
                return self.members(1)[0].put_list(to, element, list, &heap, out);
            }
        }
        if !literal.rest.trim_ascii().is_empty() {
            return Err(literal.malformed());
        }
        put_slice(out, literal.out.as_bytes());
        Ok(())
    }

    /// An encoder for each member, since one keeps what it has learned of a single type's text.
    fn members(&mut self, count: usize) -> &mut [Self] {
        self.members.resize_with(count, || Self { is_of_member: true, ..Self::new(&self.zone) });
        &mut self.members
    }

    /// The text that the server reads as exactly the value that this text spells.
    fn exact_member(&mut self, to: &PgType, text: &str) -> Result<String> {
        if is_left_to_server(to, text.trim_ascii()) {
            return Ok(text.to_owned());
        }
        let (mut heap, mut exact) = (Heap::default(), String::new());
        let value = match to.kind {
            // As JSON, it may have more digits than a decimal holds.
            Kind::Numeric(_) if is_plain_number(text) => Value::Json(heap.store(text)),
            _ => heap.new_text(text),
        };
        match self.write_exact(to, value, &heap, &mut exact)? {
            true => Ok(exact),
            false => Err(unfit(to, "is blank, which is not a value of", text)),
        }
    }
}

fn is_plain_number(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|digit| digit.is_ascii_digit());
    text.strip_prefix('-').unwrap_or(text).splitn(2, '.').all(is_digits)
}

/// Whether the text is one of the server's own exact forms that no value of Tranche's has.
fn is_left_to_server(to: &PgType, text: &str) -> bool {
    match to.kind {
        Kind::Numeric(_) | Kind::Float4 | Kind::Float8 => {
            ["nan", "infinity", "inf"].iter().any(|word| text.trim_start_matches(['+', '-']).eq_ignore_ascii_case(word))
        }
        Kind::Money { places, point } => {
            let has_symbol = text.chars().any(|c| !c.is_ascii_digit() && !"+-.,e ".contains(c));
            has_symbol && !time::has_more_places(text, point, places.into())
        }
        Kind::Date => time::is_far_off(text) && !text.contains(':'),
        Kind::Timestamp(step) => time::is_far_off(text) && !time::has_more_places(text, '.', step.places()),
        Kind::Timestamptz(step) => {
            (time::is_far_off(text) || time::has_offset_seconds(text))
                && !time::has_more_places(text, '.', step.places())
        }
        _ => false,
    }
}

/// Reads a literal by the server's rules, and writes its exact form.
struct Literal<'a> {
    to: &'a PgType,
    text: &'a str,
    rest: &'a str,
    out: String,
}

impl Literal<'_> {
    fn composite(&mut self, fields: &[(String, PgType)], encoders: &mut [ValueEncoder]) -> Result<()> {
        self.mark(&['('])?;
        for (index, ((name, kind), encoder)) in fields.iter().zip(encoders).enumerate() {
            if index > 0 {
                self.mark(&[','])?;
            }
            self.member(name, kind, encoder, &[',', ')'])?;
        }
        self.mark(&[')'])
    }

    fn range(&mut self, bound: &PgType, encoder: &mut ValueEncoder) -> Result<()> {
        const EMPTY: &str = "empty";
        if let Some((word, rest)) = self.rest.trim_ascii_start().split_at_checked(EMPTY.len())
            && word.eq_ignore_ascii_case(EMPTY)
        {
            self.rest = rest;
            self.out.push_str(EMPTY);
            return Ok(());
        }
        self.mark(&['[', '('])?;
        self.member("the lower bound", bound, encoder, &[',', ')', ']'])?;
        self.mark(&[','])?;
        self.member("the upper bound", bound, encoder, &[',', ')', ']'])?;
        self.mark(&[']', ')'])
    }

    fn multirange(&mut self, bound: &PgType, encoder: &mut ValueEncoder) -> Result<()> {
        self.mark(&['{'])?;
        while !eat(&mut self.rest, '}') {
            if self.out.len() > 1 {
                self.mark(&[','])?;
            }
            self.range(bound, encoder)?;
        }
        self.out.push('}');
        Ok(())
    }

    /// Copies one of these characters.
    fn mark(&mut self, marks: &[char]) -> Result<()> {
        let mark = marks.iter().find(|&&mark| eat(&mut self.rest, mark)).ok_or_else(|| self.malformed())?;
        self.out.push(*mark);
        Ok(())
    }

    /// Converts the member that goes up to one of the `ends`. With no text at all, it is null or unbounded.
    fn member(&mut self, name: &str, kind: &PgType, encoder: &mut ValueEncoder, ends: &[char]) -> Result<()> {
        if self.rest.starts_with(ends) {
            return Ok(());
        }
        let (text, rest) = unquote(self.rest, ends).ok_or_else(|| self.malformed())?;
        let exact = encoder.exact_member(kind, &text).map_err(|fault| {
            // No setting of a field reaches inside a literal, so the usual remedies would not work.
            let remedy = "Fix the value. Inside it, write dates as YYYY-MM-DD and numbers with a decimal point";
            let fault = if fault.is_of_record() { fault.with_class(ErrorClass::DATA) } else { fault };
            fault.with_remedy(remedy).at(format!("{name} of {}", self.to.name))
        })?;
        self.rest = rest;
        push_quoted(&exact, &mut self.out);
        Ok(())
    }

    #[cold]
    fn malformed(&self) -> Fault {
        unfit(self.to, "is not in the text form of", self.text)
    }
}

/// The text up to the first of the `ends` outside quotes, and the rest from there.
fn unquote<'a>(literal: &'a str, ends: &[char]) -> Option<(String, &'a str)> {
    let (mut characters, mut text, mut is_quoted) = (literal.chars(), String::new(), false);
    while is_quoted || !characters.as_str().starts_with(ends) {
        match characters.next()? {
            '\\' => text.push(characters.next()?),
            '"' if is_quoted && characters.as_str().starts_with('"') => text.push(characters.next()?),
            '"' => is_quoted = !is_quoted,
            character => text.push(character),
        }
    }
    Some((text, characters.as_str()))
}
