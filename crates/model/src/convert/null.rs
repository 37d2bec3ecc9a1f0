//! The ways in which programs and people write that there is no value.

const SPELLINGS: [&str; 13] =
    ["null", "(null)", "<null>", "\\N", "n/a", "#n/a", "n.a.", "na", "<na>", "nan", "nat", "none", "nil"];

/// What to do about such text where a value is expected. It does not quote the text, which is a record's.
pub const NULL_REMEDY: &str = "If it means that there is no value, list it in `nullIf`, of the field or of the reader";

/// Whether text is a usual stand-in for null, such as `N/A`, `--` or MySQL's `0000-00-00`. It is never taken for null
/// unless `nullIf` says so.
pub fn looks_like_null(text: &str) -> bool {
    let text = text.trim();
    let is_mark = (1..=3).contains(&text.len()) && text.chars().all(|c| matches!(c, '-' | '–' | '—' | '.' | '?'));
    let is_zero_date = text.len() >= "0000-00-00".len()
        && text.matches(['-', '/', '.']).count() >= 2
        && text.chars().all(|c| matches!(c, '0' | '-' | '/' | '.' | ':' | ' ' | 'T' | 'Z'));
    is_mark || is_zero_date || SPELLINGS.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}
