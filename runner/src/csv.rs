//! CSV's quoting, for the file writer and for the skipped rows of a query.

/// Appends a prefix and a text as one value in quotes. A quote in the text is doubled.
pub(crate) fn write_quoted(prefix: &str, text: &str, quote: char, out: &mut String) {
    out.push(quote);
    for character in prefix.chars().chain(text.chars()) {
        out.extend(std::iter::repeat_n(character, if character == quote { 2 } else { 1 }));
    }
    out.push(quote);
}
