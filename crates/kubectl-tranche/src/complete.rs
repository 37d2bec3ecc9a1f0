//! `kubectl tranche <TAB>`. kubectl runs `kubectl_complete-tranche` with the words so far, the last of them unfinished,
//! and reads a candidate from each line.

use std::{io::Write, path::Path, process::ExitCode, time::Duration};

use clap::{Arg, Command, CommandFactory, FromArgMatches};
use kube::{ResourceExt, api::ListParams};
use tranche_crds::{BatchJob, JobInstance};

use crate::{Cli, Flags, PROGRAM, Result};

const NAME: &str = "kubectl_complete-tranche";
/// Tells the shell not to offer the names of files as well.
const NO_FILES: &str = ":4";
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, PartialEq)]
enum Candidates {
    Words(Vec<String>),
    Jobs,
    Files,
}

/// The words to complete, if this program was started under that name.
pub fn words() -> Option<Vec<String>> {
    let mut arguments = std::env::args_os();
    let is_asked = Path::new(&arguments.next()?).file_stem()? == NAME;
    is_asked.then(|| arguments.map(|word| word.to_string_lossy().into_owned()).collect())
}

pub async fn run(words: &[String]) -> Result<ExitCode> {
    let (unfinished, before) = words.split_last().map_or(("", words), |(last, before)| (last, before));
    let found = match candidates(before, unfinished) {
        Candidates::Files => return Ok(ExitCode::SUCCESS),
        Candidates::Words(words) => words,
        Candidates::Jobs => {
            tokio::time::timeout(TIMEOUT, names(before, unfinished)).await.ok().flatten().unwrap_or_default()
        }
    };
    let lines: String =
        found.iter().filter(|word| word.starts_with(unfinished)).map(|word| format!("{word}\n")).collect();
    writeln!(std::io::stdout(), "{lines}{NO_FILES}")?;
    Ok(ExitCode::SUCCESS)
}

fn candidates(before: &[String], unfinished: &str) -> Candidates {
    let mut root = Cli::command();
    root.build();
    let (mut command, mut awaited, mut has_operand) = (&root, None, false);
    for word in before {
        if awaited.take().is_some() {
            continue;
        }
        match command.find_subcommand(word) {
            Some(subcommand) => command = subcommand,
            None if word.starts_with('-') => {
                awaited = flag(command, word).filter(|flag| flag.get_action().takes_values())
            }
            None => has_operand = true,
        }
    }
    let described = |word: String, help: Option<&clap::builder::StyledStr>| match help {
        Some(help) => format!("{word}\t{help}"),
        None => word,
    };
    Candidates::Words(match awaited.or(command.get_positionals().next().filter(|_| !has_operand)) {
        _ if awaited.is_none() && unfinished.starts_with('-') => {
            let long = |flag: &Arg| Some(described(format!("--{}", flag.get_long()?), flag.get_help()));
            command.get_arguments().filter_map(long).collect()
        }
        Some(argument) if argument.get_id() == "name" => return Candidates::Jobs,
        Some(argument) if argument.get_id() == "kubeconfig" => return Candidates::Files,
        Some(argument) => argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect(),
        None => command.get_subcommands().map(|it| described(it.get_name().to_owned(), it.get_about())).collect(),
    })
}

fn flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| {
        flag.get_long().is_some_and(|long| word == format!("--{long}"))
            || flag.get_short().is_some_and(|short| word == format!("-{short}"))
    })
}

/// The jobs, or the instances once no job fits.
async fn names(before: &[String], unfinished: &str) -> Option<Vec<String>> {
    let line = [PROGRAM].into_iter().chain(before.iter().map(String::as_str)).chain(["job"]);
    let cluster =
        Flags::from_arg_matches(&Cli::command().try_get_matches_from(line).ok()?).ok()?.connect().await.ok()?;
    let all = ListParams::default();
    let jobs = cluster.untyped::<BatchJob>().list_metadata(&all).await.ok()?;
    let mut names: Vec<_> =
        jobs.iter().map(ResourceExt::name_any).filter(|name| name.starts_with(unfinished)).collect();
    if names.is_empty() {
        names
            .extend(cluster.untyped::<JobInstance>().list_metadata(&all).await.ok()?.iter().map(ResourceExt::name_any));
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(line: &str) -> String {
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let (unfinished, before) = words.split_last().unwrap();
        let Candidates::Words(found) = candidates(before, unfinished) else {
            return format!("{:?}", candidates(before, unfinished));
        };
        let found =
            found.iter().filter(|word| word.starts_with(unfinished)).map(|word| word.split('\t').next().unwrap());
        found.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn commands_flags_values_and_jobs_are_each_offered_in_their_place() {
        for (line, expected) in [
            ("st", "start stop"),
            ("-n watch w", "watch"),
            ("watch ", "Jobs"),
            ("restart -n stop --all im", "Jobs"),
            ("watch job ", ""),
            ("start job --ag", "--again"),
            ("logs --con", "--context"),
            ("skips job -o ", "table json csv raw"),
            ("logs --kubeconfig ", "Files"),
            ("completion z", "zsh"),
        ] {
            assert_eq!(offered(line), expected, "{line}");
        }
    }
}
