//! Numbers that are laid out for people, as by `$ZZ,ZZ9.99-`.

use crate::{
    number::overpunched,
    picture::{self, Digits},
};

#[derive(Clone, Debug)]
pub(crate) struct Edited {
    /// The symbol of each byte.
    symbols: Vec<u8>,
    /// The character before the fraction, unless the point is only implied.
    point: Option<u8>,
    /// How many digits follow that character.
    places: usize,
    /// Whether the picture has an `S`, so that the last digit carries the sign.
    is_overpunched: bool,
    /// How many bytes come before the `CR` or `DB`, or all of them.
    body: usize,
    /// Whether the picture can only be of a program with `DECIMAL-POINT IS COMMA`.
    pub shows_decimal_comma: bool,
    /// Whether it would be as likely there, with another meaning, as `ZZ.ZZ9` and `Z9,999` are.
    is_ambiguous: bool,
}

impl Edited {
    pub(crate) fn parse(symbols: &[u8], is_overpunched: bool) -> Option<(Digits, Self)> {
        Self::parse_with(symbols, is_overpunched, b'.')
    }

    /// The picture as a program with `DECIMAL-POINT IS COMMA` reads it, if that is otherwise.
    pub(crate) fn with_decimal_comma(&self) -> Option<(Digits, Self)> {
        self.is_ambiguous.then(|| Self::parse_with(&self.symbols, self.is_overpunched, b',')).flatten()
    }

    /// `usual_point` is the decimal point where the picture itself does not show which that is.
    fn parse_with(symbols: &[u8], is_overpunched: bool, usual_point: u8) -> Option<(Digits, Self)> {
        let body = symbols.strip_suffix(b"CR").or(symbols.strip_suffix(b"DB")).unwrap_or(symbols);
        let point = decimal_point(body, usual_point);
        let is_ambiguous = decimal_point(body, b'.') != decimal_point(body, b',') && !body.contains(&b'P');
        let shows_decimal_comma = !is_ambiguous && (point == Some(b',') || point.is_none() && body.contains(&b'.'));
        // The first `$`, `+` or `-` is only a place for that character. Any more are places for digits too.
        let mut seen = Vec::new();
        let mut plain = Vec::new();
        for &symbol in body {
            match symbol {
                _ if Some(symbol) == point => plain.push(b'V'),
                b'$' | b'+' | b'-' if !seen.contains(&symbol) => seen.push(symbol),
                b'9' | b'Z' | b'*' | b'$' | b'+' | b'-' => plain.push(b'9'),
                b'V' | b'P' => plain.push(symbol),
                b'B' | b'0' | b'/' | b',' | b'.' => {}
                _ => return None,
            }
        }
        let first_nine = body.iter().position(|&symbol| symbol == b'9').unwrap_or(body.len());
        let has_inner_sign = body[first_nine..].iter().rev().skip(1).any(|symbol| b"+-$".contains(symbol));
        if has_inner_sign || point.is_some() && plain.contains(&b'P') {
            return None;
        }
        let digits = picture::digits(&plain)?;
        let stored: Vec<_> = symbols.iter().copied().filter(|symbol| !b"VP".contains(symbol)).collect();
        let body = stored.len() - (symbols.len() - body.len());
        let places = digits.scale.max(0) as usize;
        Some((digits, Self { symbols: stored, point, places, is_overpunched, body, shows_decimal_comma, is_ambiguous }))
    }

    pub(crate) fn size(&self) -> usize {
        self.symbols.len()
    }

    /// Whether zero is written with no digit at all.
    pub(crate) fn suppresses_zero(&self) -> bool {
        !self.symbols.contains(&b'9')
    }

    /// The digits of a value, with its sign. `text` has one character of ASCII for each byte.
    pub(crate) fn units(&self, text: &[u8]) -> Option<i128> {
        let (body, suffix) = text.split_at(self.body);
        let mut sign = match suffix {
            [] | b"  " | b"**" => None,
            _ => Some((suffix == &self.symbols[self.body..]).then_some(-1)?),
        };
        let has = |symbols: &[u8]| self.symbols[..self.body].iter().any(|symbol| symbols.contains(symbol));
        let (mut units, mut places, mut has_digits, mut has_ended) = (0_i128, None, false, false);
        for (index, (&character, &symbol)) in body.iter().zip(&self.symbols).enumerate() {
            let digit = match (character, symbol) {
                (b'0', b'0') | (b'/', b'/') | (b' ', b'B') => continue,
                (b'0'..=b'9', _) => character - b'0',
                _ if self.is_overpunched
                    && index + 1 == body.len()
                    && let Some((digit, mark)) = overpunched(character) =>
                {
                    sign.replace(mark).is_none().then_some(digit)?
                }
                _ if Some(character) == self.point => {
                    places.replace(0).is_none().then_some(())?;
                    continue;
                }
                (b',' | b'.', _) if character == symbol && places.is_none() => continue,
                _ => {
                    match character {
                        b'+' | b'-' if has(b"+-") && sign.is_none() => {
                            sign = Some(if character == b'-' { -1 } else { 1 })
                        }
                        b'$' | b'*' if has(&[character]) && !has_digits => {}
                        b' ' => {}
                        _ => return None,
                    }
                    // Without a point, only its place says what a digit is worth.
                    let is_digit_place = !b"+-B,.".contains(&symbol);
                    (self.point.is_some() || !has_digits || !is_digit_place).then_some(())?;
                    has_ended = has_digits;
                    continue;
                }
            };
            (!has_ended && !b"0/B".contains(&symbol)).then_some(())?;
            units = units.checked_mul(10)?.checked_add(digit.into())?;
            (places, has_digits) = (places.map(|places| places + 1), true);
        }
        let is_whole = match has_digits {
            true => self.point.is_none() || places == Some(self.places),
            false => self.suppresses_zero(),
        };
        is_whole.then_some(units * sign.unwrap_or(1))
    }
}

/// A copybook does not say that its program has `DECIMAL-POINT IS COMMA`, but `ZZ.ZZ9,99` and `ZZ9,99` show it.
fn decimal_point(symbols: &[u8], usual_point: u8) -> Option<u8> {
    let last = symbols.iter().rposition(|symbol| b".,".contains(symbol)).filter(|_| !symbols.contains(&b'V'))?;
    let count = |wanted: u8| symbols.iter().filter(|&&symbol| symbol == wanted).count();
    // A sign at the end is no place for a digit, unless it is the last of a row of them.
    let has_trailing_sign = matches!(symbols, [.., before, sign @ (b'+' | b'-')] if before != sign);
    let places =
        symbols[last..].iter().filter(|symbol| b"9Z*$+-".contains(symbol)).count() - usize::from(has_trailing_sign);
    let is_point = symbols[last] == usual_point || places != 3 || count(b'.') > 0 && count(b',') > 0;
    (count(symbols[last]) == 1 && is_point).then_some(symbols[last])
}
