//! The code blocks of the manual, for the tests that run them.

use std::fs;

use crate::checkout;

/// The fenced blocks in this language, of a page such as `docs/jobs.md`, or of a section such as
/// `docs/jobs.md#partitions` with its subsections. It panics if there is none.
#[track_caller]
pub fn blocks(link: &str, language: &str) -> Vec<String> {
    let (page, section) = link.split_once('#').unwrap_or((link, ""));
    let text = fs::read_to_string(checkout().join(page)).unwrap();
    // The anchors of the headings that the text so far stands under, the outermost first.
    let mut headings: Vec<String> = Vec::new();
    let mut found = Vec::new();
    for (index, part) in text.split("```").enumerate() {
        if index % 2 == 0 {
            for (marks, title) in part.lines().filter(|line| line.starts_with('#')).filter_map(|it| it.split_once(' '))
            {
                headings.truncate(marks.len() - 1);
                headings.push(anchor(title));
            }
        } else if section.is_empty() || headings.iter().any(|heading| heading == section) {
            found.extend(part.strip_prefix(language).and_then(|rest| rest.strip_prefix('\n')).map(str::to_owned));
        }
    }
    assert!(!found.is_empty(), "{link} has no block of {language}");
    found
}

/// What a link to this heading has after its `#`.
pub fn anchor(title: &str) -> String {
    title.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}
