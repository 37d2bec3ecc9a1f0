//! Text as a constant of SQL, for a statement that shares its message with others and so can have no bound arguments.

use std::fmt::Write;

/// SQL for a value of type `text`. Each character of ASCII is written as its code in hex digits, so no text can end the
/// constant, whatever the server's settings are.
pub fn text_literal(text: &str) -> String {
    let mut literal = "(E'".to_owned();
    for character in text.chars() {
        match character.is_ascii() {
            true => _ = write!(literal, "\\x{:02x}", character as u8),
            false => literal.push(character),
        }
    }
    literal + "'::text)"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_quote_backslash_or_placeholder_stands_for_itself() {
        assert_eq!(text_literal("'\\$1é"), r"(E'\x27\x5c\x24\x31é'::text)");
    }
}
