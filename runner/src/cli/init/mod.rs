//! `tranche init`. `layout` says where a file's records are, `survey` reads them all with the real reader, `guess`
//! types each column, and `render` writes the manifest.

mod cobol;
mod guess;
mod json_items;
mod layout;
mod parquet;
mod render;
mod survey;
mod xml_items;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use tranche_crds::{Job, read_manifest};
use tranche_model::{Fault, Reason};
use uuid::Uuid;

use self::{render::Draft, survey::Survey};
use super::{Error, Result, table::printable};
use crate::{
    contract::{Environment, StepContext},
    registry,
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A delimited, JSON, JSON Lines, XML, Excel, Parquet or COBOL file, which may be compressed or in an archive.
    file: PathBuf,
    /// Where to write the manifest, or - to print it. By default, the file's name with .yaml, in the current folder.
    #[arg(short, long, value_name = "JOB.yaml")]
    output: Option<PathBuf>,
    /// The table to create. By default it is named after the file.
    #[arg(long)]
    table: Option<String>,
    #[command(flatten)]
    settings: layout::Settings,
    #[command(flatten)]
    cobol: cobol::Settings,
}

pub(super) fn run(arguments: &Arguments) -> Result {
    let stem = layout::split_name(&arguments.file).0;
    let output = arguments.output.clone().unwrap_or_else(|| format!("{stem}.yaml").into());
    let taken = || Error::Usage(format!("{} exists already: choose another name with -o", output.display()));
    if output != Path::new("-") && output.symlink_metadata().is_ok() {
        return Err(taken());
    }
    let folder = std::path::absolute(&output)?.with_file_name("");
    let path = &path_in_manifest(&arguments.file, &folder)?;
    let cobol = arguments.cobol.resolve(&arguments.settings, &arguments.file, &folder)?;
    let settings = match &cobol {
        Some(found) => found.settings.clone(),
        None => arguments.settings.resolve(&arguments.file)?,
    };
    let mut draft = Draft::new(&stem, arguments.table.as_deref(), path, settings);

    let job = check(&draft.manifest())?;
    let reader = job.spec.steps.iter().find_map(|step| step.reader.clone()).expect("the draft has a reader");
    let context = StepContext::new(job, Uuid::nil(), 1, Environment { folder, ..Environment::default() });
    let survey = registry::reader::build(&reader, &context, None)
        .and_then(|built| Survey::of(built, &reader))
        .map_err(with_flags)?;
    draft.learn(&survey);
    if let Some(found) = cobol {
        found.declare(&mut draft);
    }
    if reader.file.as_ref().is_some_and(|file| file.parquet.is_some()) {
        parquet::declare(&mut draft.fields, &survey, &arguments.settings, &arguments.file)?;
    }
    let manifest = draft.manifest();
    check(&manifest)?;

    if output == Path::new("-") {
        std::io::stdout().write_all(manifest.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    match File::create_new(&output).and_then(|mut file| file.write_all(manifest.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(taken()),
        written => written.map_err(|error| Error::Other(format!("cannot write {}: {error}", output.display())))?,
    }
    let (name, mut out) = (printable(&output.display().to_string(), false), std::io::stdout());
    writeln!(out, "Wrote {name}: {} fields, from {} records.", survey.columns.len(), survey.records)?;
    draft.notes().try_for_each(|note| writeln!(out, "{}", printable(&note, false)))?;
    writeln!(out, "\nLook at the items:  tranche preview {name}\nLoad them:          tranche run {name}")?;
    Ok(ExitCode::SUCCESS)
}

/// `folder` is that of the manifest.
fn path_in_manifest(file: &Path, folder: &Path) -> Result<String> {
    let file = std::path::absolute(file)?;
    let path = file.strip_prefix(folder).unwrap_or(&file).to_str().map(str::to_owned);
    path.ok_or_else(|| Error::Usage("a manifest cannot name a file whose path is not UTF-8".to_owned()))
}

fn check(manifest: &str) -> Result<Job> {
    Ok(Job::new(read_manifest(manifest)?.spec, &BTreeMap::new())?)
}

/// A reader's message names settings of a manifest, and there is none yet.
fn with_flags(fault: Fault) -> Error {
    const FLAGS: &[(&str, &str)] = &[
        ("`entries`", "--entries"),
        ("`cobol`", "--copybook"),
        ("`framing", "--framing"),
        ("`when`", "--when"),
        ("`floats", "--floats"),
        ("`odoSlide", "--odo-slide"),
        ("`encoding`", "--encoding"),
        ("`linesToSkip`", "--lines-to-skip"),
        ("`linesToSkipAtEnd", "--lines-to-skip-at-end"),
        ("`ragged", "--ragged"),
        ("keyField`", "--key-field"),
        ("the reader is set to", "--format"),
        ("`delimiter`", "--delimiter"),
        ("`quote", "--quote"),
        ("`escape`", "--escape"),
        ("`sheet`", "--sheet"),
        ("`range`", "--range"),
        ("`names`", "--names"),
        ("`header", "--header"),
        ("`json", "--format or --pointer"),
        ("`fragments`", "--fragment"),
    ];
    let message = fault.to_string();
    let flags: Vec<_> = FLAGS.iter().filter(|(setting, _)| message.contains(setting)).map(|(_, flag)| *flag).collect();
    match fault.reason {
        Reason::InvalidSpec => fault.into(),
        _ if flags.is_empty() => fault.into(),
        _ => Error::Other(format!("{message}. For `tranche init`, that is {}", flags.join(", "))),
    }
}
