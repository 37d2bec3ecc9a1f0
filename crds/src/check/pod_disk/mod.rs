//! Refuses a job that would leave a file on its pod's own disk, where the file is deleted with the pod.

use std::path::{Component, Path, PathBuf};

use glob::Pattern;
use serde_json::{Map, Value};
use tranche_model::{Bindings, Fault, Heap, Result, Template};

use crate::{Graph, Job, PodSettings, Step, is_url};

const REMEDY: &str = "Mount a volume that outlasts the pod, such as a persistentVolumeClaim, with `pod.volumes` and \
    `pod.volumeMounts`, and give a path on it";
const SCRATCH_REMEDY: &str = "If a later step takes the file from there, name it in that step's `path`, `from` or \
    `command`";

impl Job {
    /// Checks that the files which the job writes or moves outlast its runner pod. `tranche run` needs no such check.
    pub fn check_for_pod(&self) -> Result<()> {
        Check { job: self, has_values: true }.run()
    }

    /// As [`Self::check_for_pod`], for a job as it is applied. Of a template it refuses only what no values could fix.
    pub fn check_definition_for_pod(&self) -> Result<()> {
        Check { job: self, has_values: !self.spec.is_template() }.run()
    }
}

struct Check<'a> {
    job: &'a Job,
    /// Whether the parameters have the values that the job will run with.
    has_values: bool,
}

/// A path of the manifest, as the pod would see it.
struct PodPath {
    /// The absolute path, or what is known of its beginning.
    text: String,
    /// False if an expression gives the rest only when the job runs.
    is_whole: bool,
}

impl Check<'_> {
    fn run(&self) -> Result<()> {
        let spec = &self.job.spec;
        let mut inbox_paths = spec.inbox.iter().flat_map(|inbox| inbox.paths());
        if let Some((field, path)) = inbox_paths.find(|(_, path)| !path.contains("://") && self.is_on_pod_disk(path)) {
            let cause = format!("spec.inbox.{field}: `{path}` is on a pod's own disk, which no other pod sees");
            return Err(Fault::invalid_spec(cause).with_remedy(REMEDY));
        }
        let graph = Graph::of(&spec.steps)?;
        let is_after = |later: usize, earlier: usize| match graph.ancestors.get(later) {
            Some(ancestors) => ancestors.contains(&earlier),
            None => later > earlier,
        };
        for (index, step) in spec.all_steps().enumerate() {
            let at = match index.checked_sub(spec.steps.len()) {
                Some(index) => format!("spec.finally[{index}]"),
                None => format!("spec.steps[{index}]"),
            };
            let later = spec.all_steps().enumerate().filter(|&(other, _)| is_after(other, index));
            self.step(step, &later.map(|(_, step)| step).collect::<Vec<_>>())
                .map_err(|(field, fault)| fault.at(format!("{at}.{field}")))?;
        }
        Ok(())
    }

    /// An error comes with the step's field that it is about.
    fn step(&self, step: &Step, later: &[&Step]) -> Result<(), (String, Fault)> {
        let lost = |path: &str| {
            Fault::invalid_spec(format!("`{path}` is on the pod's own disk, so the file would be deleted with the pod"))
        };
        let mut outputs = Vec::new();
        let of_skips = step.skip.as_ref().map_or(&[][..], |skip| &skip.writers);
        for (list, writers) in [("writers", &*step.writers), ("skip.writers", of_skips)] {
            let files = writers.iter().enumerate().filter_map(|(index, writer)| Some((index, writer.file.as_ref()?)));
            outputs.extend(files.map(|(index, file)| (format!("{list}[{index}].file.path"), &file.path)));
        }
        let to_urls: Vec<_> =
            outputs.extract_if(.., |(_, path)| is_url(self.render(path).as_ref().unwrap_or(path))).collect();
        if let Some((field, _)) =
            to_urls.into_iter().next().filter(|_| !step.only_writes_urls() && self.is_on_pod_disk("."))
        {
            let cause = "the step has other writers, so until this file is sent it must be kept on the first of `pod.volumeMounts`";
            let remedy = "Mount a volume there that outlasts the pod, or write the file in a step of its own";
            return Err((field, Fault::invalid_spec(cause).with_remedy(remedy)));
        }
        if let Some(files) = &step.move_files {
            // A later step is no help here: if the pod is lost before that step, so is the only copy.
            if self.is_on_pod_disk(&files.to) && !self.is_on_pod_disk(&files.from) {
                return Err(("move.to".to_owned(), lost(&files.to).with_remedy(REMEDY)));
            }
            outputs.push(("move.to".to_owned(), &files.to));
        }
        let is_lost = |path: &str| self.is_on_pod_disk(path) && !later.iter().any(|step| self.is_used_by(path, step));
        match outputs.into_iter().find(|(_, path)| is_lost(path)) {
            Some((field, path)) => Err((field, lost(path).with_remedy(format!("{REMEDY}. {SCRATCH_REMEDY}")))),
            None => Ok(()),
        }
    }

    fn is_on_pod_disk(&self, source: &str) -> bool {
        if is_url(self.render(source).as_deref().unwrap_or(source)) {
            return false;
        }
        let (path, mounts) = (self.resolve(source), mounts(self.job.spec.pod.as_ref()));
        let may_be_absolute = !path.is_whole && source.starts_with("$(");
        let may_reach = |mount: &Mount| may_be_absolute || mount.path.to_string_lossy().starts_with(&path.text);
        if !path.is_whole && mounts.iter().any(|mount| mount.outlasts_pod && may_reach(mount)) {
            return false;
        }
        let holders = mounts.iter().filter(|mount| Path::new(&path.text).starts_with(&mount.path));
        !holders.max_by_key(|mount| mount.path.components().count()).is_some_and(|mount| mount.outlasts_pod)
    }

    /// Whether a step reads or moves the file, or passes it or its folder to a part of the user's own.
    fn is_used_by(&self, source: &str, step: &Step) -> bool {
        let file = self.resolve(source);
        let read = step.reader.iter().filter_map(|reader| Some(&reader.file.as_ref()?.path));
        let mut paths = read.chain(step.move_files.iter().map(|files| &files.from));
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or(source);
        let names_file = |word: &str| {
            let rendered = self.render(word);
            let mut parts =
                rendered.as_deref().unwrap_or(word).split(|c: char| c.is_whitespace() || "\"'=@<>;|&".contains(c));
            word.contains(name) || parts.any(|part| self.covers(part, &file))
        };
        let words = own_code_words(step);
        let variables = self.job.spec.pod.iter().flat_map(|pod| pod.env.iter().flatten());
        paths.any(|path| self.covers(path, &file))
            || words.iter().any(|word| names_file(word))
            || (!words.is_empty() && variables.filter_map(|variable| variable.value.as_deref()).any(names_file))
    }

    /// Whether a path or a glob may mean the file, a folder above it or, after a `move` to a folder, a file in that.
    fn covers(&self, source: &str, file: &PodPath) -> bool {
        if source.is_empty() || source.contains("://") {
            return false;
        }
        let other = self.resolve(source);
        if !file.is_whole || !other.is_whole {
            let fixed = other.text.split(['*', '?', '[']).next().unwrap_or_default();
            return fixed.starts_with(&file.text) || (file.text.starts_with(fixed) && fixed != "/");
        }
        let (other_path, file_path) = (Path::new(&other.text), Path::new(&file.text));
        let matches = |glob: Pattern| file_path.ancestors().any(|path| glob.matches_path(path));
        other.text != "/"
            && (other_path.starts_with(file_path)
                || file_path.starts_with(other_path)
                || Pattern::new(&other.text).is_ok_and(matches))
    }

    fn resolve(&self, source: &str) -> PodPath {
        let rendered = self.render(source);
        let known = rendered.as_deref().unwrap_or_else(|| source.split("$(").next().unwrap_or_default());
        let working_folder = mounts(self.job.spec.pod.as_ref()).swap_remove(0).path;
        let mut text = normalize(&working_folder.join(known)).display().to_string();
        if rendered.is_none() && (known.is_empty() || known.ends_with('/')) && !text.ends_with('/') {
            text.push('/');
        }
        PodPath { text, is_whole: rendered.is_some() }
    }

    /// `None` if an expression in it has no value yet.
    fn render(&self, source: &str) -> Option<String> {
        let mut template = Template::compile(source, &self.job.scope()).ok()?;
        let is_known = self.has_values || template.is_literal();
        template.render(&mut Heap::default(), &Bindings::default(), str::to_owned).ok().filter(|_| is_known)
    }
}

struct Mount {
    path: PathBuf,
    outlasts_pod: bool,
}

/// The first is the runner's working folder. A pod that has no other gets a scratch `/tmp`.
fn mounts(pod: Option<&PodSettings>) -> Vec<Mount> {
    let is_scratch = |name: &str| {
        let mut volumes = pod.iter().flat_map(|pod| pod.volumes.iter().flatten());
        // Kubernetes takes a volume that has only a name for an emptyDir.
        let is_bare = |volume| serde_json::json!(volume).as_object().is_some_and(|fields| fields.len() == 1);
        volumes.any(|it| it.name == name && (it.empty_dir.is_some() || it.ephemeral.is_some() || is_bare(it)))
    };
    let mounts = pod.iter().flat_map(|pod| pod.volume_mounts.iter().flatten());
    let mut mounts: Vec<_> = mounts
        .map(|it| Mount { path: normalize(&Path::new("/").join(&it.mount_path)), outlasts_pod: !is_scratch(&it.name) })
        .collect();
    if !mounts.iter().any(|mount| mount.path == Path::new("/tmp")) {
        mounts.push(Mount { path: "/tmp".into(), outlasts_pod: false });
    }
    mounts
}

fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            component => normal.push(component),
        }
    }
    normal
}

/// The words of a step's programs, and the texts in the settings of its custom parts.
fn own_code_words(step: &Step) -> Vec<&str> {
    let programs = (step.reader.iter().map(|reader| &reader.exec))
        .chain(step.processors.iter().map(|processor| &processor.exec))
        .chain(step.all_writers().map(|writer| &writer.exec));
    let commands = programs.flatten().map(|exec| &exec.command).chain(&step.command);
    let parts = (step.reader.iter().map(|reader| &reader.custom))
        .chain(step.processors.iter().map(|processor| &processor.custom));
    let of_writers = step.all_writers().filter_map(|writer| Some(&writer.custom.as_ref()?.config));
    let settings = parts.flatten().map(|custom| &custom.config).chain(of_writers).flat_map(Map::values);
    commands.flatten().map(String::as_str).chain(settings.flat_map(texts)).collect()
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(entries) => entries.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
