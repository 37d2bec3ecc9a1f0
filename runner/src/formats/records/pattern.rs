//! The patterns that tell record types apart, and exit codes.

/// `*` is any text, and `?` any one character.
pub(crate) struct Pattern(Box<[u8]>);

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Self {
        Self(pattern.as_bytes().into())
    }

    /// Greater is more specific: more plain characters, then more of `?`, then fewer of `*`.
    pub(crate) fn specificity(&self) -> (usize, usize, isize) {
        let count = |mark: u8| self.0.iter().filter(|&&byte| byte == mark).count();
        let characters = self.0.iter().filter(|&&byte| !is_continuation(byte)).count();
        (characters - count(b'*') - count(b'?'), count(b'?'), -(count(b'*') as isize))
    }

    #[inline]
    pub(crate) fn matches(&self, mut line: &[u8]) -> bool {
        let mut pattern = &*self.0;
        // What follows the last star, and the text that it was last tried on.
        let mut retry: Option<(&[u8], &[u8])> = None;
        loop {
            (pattern, line) = match (pattern, line, retry) {
                ([b'*'], ..) | ([], [], _) => return true,
                ([b'*', rest @ ..], ..) => *retry.insert((rest, line)),
                ([b'?', rest @ ..], [_, ..], _) => (rest, after_character(line)),
                ([wanted, rest @ ..], [found, after @ ..], _) if wanted == found => (rest, after),
                (.., Some((rest, tried @ [_, ..]))) => *retry.insert((rest, after_character(tried))),
                _ => return false,
            };
        }
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

fn after_character(text: &[u8]) -> &[u8] {
    let continuations =
        if text[0] < 0xc0 { 0 } else { text[1..].iter().take_while(|&&byte| is_continuation(byte)).count() };
    &text[1 + continuations..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_match_any_text_and_question_marks_one_character() {
        let cases = [
            ("T*", "T", true),
            ("T*", "XT", false),
            ("T", "TR", false),
            ("?R*", "ÄRX", true),
            ("??R*", "ÄRX", false),
            ("*;END", "a;END;END", true),
            ("*a*b", "xaxbx", false),
            ("**", "", true),
        ];
        for (pattern, line, expected) in cases {
            assert_eq!(Pattern::new(pattern).matches(line.as_bytes()), expected, "{pattern} on {line}");
        }
    }
}
