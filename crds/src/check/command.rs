//! Checks a program's words, so that no value becomes part of a script.

use tranche_model::Result;

use super::Location;

const SHELLS: [&str; 8] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish"];
/// Other programs that take code as an argument: the letters, and the long options, that announce it.
const INTERPRETERS: [(&str, &str, &[&str]); 5] = [
    ("python", "c", &[]),
    ("perl", "eE", &[]),
    ("ruby", "e", &[]),
    ("node", "ep", &["--eval", "--print"]),
    ("psql", "c", &["--command"]),
];

pub(super) fn check(words: &[String], at: &Location<'_>) -> Result<()> {
    for (index, word) in words.iter().enumerate() {
        let has_expression = word.replace("$$(", "").contains("$(");
        if has_expression && (0..index).any(|program| is_script(&words[program..=index])) {
            return Err(at.index(index).invalid("`$(…)` would make a value part of the script").with_remedy(
                "Pass it as an argument, as in [sh, -c, 'echo \"$1\"', sh, $(params.day)]. \
                For the shell's own `$(`, write `$$(`",
            ));
        }
        at.index(index).template(word, &at.job.scope())?;
    }
    Ok(())
}

/// Whether the last word is code for the first, which need not lead the command: `env sh -c …`.
fn is_script(words: &[String]) -> bool {
    let [program, between @ .., last] = words else { return false };
    let name =
        program.rsplit('/').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if SHELLS.contains(&name) {
        // The script is the first word after `-c` that is neither an option nor an option's value.
        let is_option = |word: &str| word.starts_with(['-', '+']);
        let takes_value = |word: &str| is_option(word) && word.ends_with(['o', 'O']);
        let is_operand = |pair: &[String]| !is_option(&pair[1]) && !takes_value(&pair[0]);
        let announced = between.iter().position(|word| letters(word).contains('c'));
        return announced.is_some_and(|at| !between[at..].windows(2).any(is_operand));
    }
    INTERPRETERS.iter().filter(|(known, ..)| *known == name).any(|(_, short, long)| {
        let announces = |word: &str| letters(word).ends_with(|c| short.contains(c)) || long.contains(&word);
        let is_attached =
            last.get(..2).is_some_and(announces) || last.split_once('=').is_some_and(|(name, _)| long.contains(&name));
        is_attached || between.last().is_some_and(|word| announces(word))
    })
}

/// The letters of a word such as `-ec`.
fn letters(word: &str) -> &str {
    word.strip_prefix('-').filter(|rest| rest.chars().all(|c| c.is_ascii_alphabetic())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_told_from_its_arguments() {
        let cases = [
            ("sh -c X", true),
            ("/bin/bash -euo pipefail -c X", true),
            ("bash -c -o pipefail -- X", true),
            ("sh -ec X", true),
            ("python3.11 -uc X", true),
            ("python3 -cX", true),
            ("psql --command=X", true),
            ("node -e X", true),
            ("sh -c script sh X", false),
            ("sh -c script X", false),
            ("sh file.sh X", false),
            ("python3 -c script X", false),
            ("wc -c X", false),
        ];
        for (command, expected) in cases {
            let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(is_script(&words), expected, "{command}");
        }
    }
}
