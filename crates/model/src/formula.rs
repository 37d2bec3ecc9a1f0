//! Which text a spreadsheet would run.

/// Whether a spreadsheet would take this cell for a formula. A sign before a number or a telephone number is harmless.
#[inline]
pub fn is_formula(text: &str) -> bool {
    if text.as_bytes().first().is_none_or(u8::is_ascii_alphanumeric) {
        return false;
    }
    let mut characters = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control()).chars();
    let (first, rest) = (characters.next(), characters.as_str().trim());
    let is_number = || {
        rest.chars().all(|c| c.is_ascii_digit() || " \u{a0}.,'()/%-".contains(c))
            || (rest.starts_with(|c: char| c.is_ascii_digit()) && rest.parse::<f64>().is_ok())
    };
    // East Asian editions also act on the full-width signs.
    match first {
        Some('=' | '@' | '＝' | '＠') => !rest.is_empty(),
        Some('+' | '-' | '＋' | '－') => !is_number(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_before_numbers_are_not_formulas() {
        for text in ["=SUM(A1:A9)", " =1", "\t=1", "\r\n@x", "+cmd|' /C calc'!A0", "-2+3", "-A1", "＝1", "-1e5+A1"] {
            assert!(is_formula(text), "{text:?}");
        }
        for text in ["", "-5", "+44 20", "+1 (555) 010-0199", "-1.234,50", "-1e-5", "-", "=", "a=b", "'=1", "é"] {
            assert!(!is_formula(text), "{text:?}");
        }
    }
}
