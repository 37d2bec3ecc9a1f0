//! The output's path, which may take values from the items.

use tranche_model::{Bindings, ErrorClass, Expr, Fault, Heap, Reason, Result, Scope, Template, Value, write_text};

/// Stands for a key while the rest of a path is worked out.
const KEY: char = '\u{1}';
/// The most that file systems allow in the name of a file or a folder.
const MAX_NAME_BYTES: usize = 255;

/// A path in which only the keys, which are the expressions on the item, have no value yet.
#[derive(Clone)]
pub(super) struct OutputPath {
    /// The text before the first key.
    start: String,
    /// Each key, with the text after it.
    keys: Vec<(Expr, String)>,
}

impl OutputPath {
    /// Values that are not keys may choose a file in or below the folder that the manifest names, and no other, unless
    /// one expression is the whole path. `scope` is that of the items.
    pub(super) fn new(source: &str, scope: &Scope) -> Result<Self> {
        let mut template = Template::compile(source, scope)?;
        let keys = template.take_variable_parts(KEY);
        let mut render = |escape| {
            let rendered = template.render(&mut Heap::default(), &Bindings::default(), escape);
            rendered.map_err(|fault| fault.with_reason(Reason::InvalidSpec))
        };
        let (path, outline) = (render(str::to_owned)?, render(|_| "\0".to_owned())?);
        let way_out = |path: &str| (path.starts_with('/'), path.split('/').filter(|step| *step == "..").count());
        // A value that ends in `/`, is empty or is `.` would let a `..` of the manifest's climb one folder further.
        let is_shifted = outline.split_once('\0').is_some_and(|(_, rest)| rest.split('/').any(|step| step == ".."));
        if outline != "\0" && (way_out(&path) != way_out(&outline) || is_shifted) {
            return Err(Fault::invalid_spec(format!("a value in the path {source} may lead out of its folder"))
                .with_remedy("Leave `..` and a leading `/` out of the value, and put no `..` after it"));
        }
        let has_stray_character = path.contains('\0') || path.matches(KEY).count() != keys.len();
        if has_stray_character || matches!(path.rsplit('/').next(), Some("" | "." | "..")) {
            return Err(Fault::invalid_spec(format!("the path {source} does not name a file")));
        }
        let mut texts = path.split(KEY).map(str::to_owned);
        Ok(Self { start: texts.next().unwrap_or_default(), keys: keys.into_iter().zip(texts).collect() })
    }

    pub(super) fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The path with the `$(…)` of its keys. It has no value of any record.
    pub(super) fn label(&self) -> String {
        let keys = self.keys.iter().flat_map(|(key, after)| ["$(", key.source(), ")", after]);
        [self.start.as_str()].into_iter().chain(keys).collect()
    }

    /// Appends the path of an item's file to `path`, and what tells its keys from any others to `identity`.
    pub(super) fn of_item(
        &mut self,
        heap: &mut Heap,
        bindings: &Bindings<'_>,
        path: &mut String,
        identity: &mut String,
    ) -> Result<()> {
        path.push_str(&self.start);
        for (key, after) in &mut self.keys {
            let (value, start) = (key.eval(heap, bindings)?, path.len());
            write_text(value, heap, path);
            if let Some(problem) = problem_of_key(value, &path[start..]) {
                return Err(unfit(format!("`{}` in the file's path {problem}", key.source()), &path[start..]));
            }
            identity.extend([&path[start..], "/"]);
            path.push_str(after);
        }
        if path.len() > MAX_NAME_BYTES && path.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(unfit(format!("a name in the file's path is over {MAX_NAME_BYTES} bytes long"), path));
        }
        Ok(())
    }
}

fn problem_of_key(value: Value, text: &str) -> Option<&'static str> {
    Some(match value {
        Value::Null => "is null",
        Value::List(_) | Value::Row(_) => "is a list or a map",
        _ if text.is_empty() => "is empty",
        _ if text.starts_with('.') => "starts with a dot, which would hide the file or lead out of its folder",
        _ if text.contains(['/', '\\']) => "has a slash or a backslash, which would lead out of its folder",
        _ if text.contains(char::is_control) => "has a control character",
        _ => return None,
    })
}

fn unfit(cause: String, value: &str) -> Fault {
    Fault::record(ErrorClass::DATA, cause)
        .with_detail(value.escape_debug().to_string())
        .with_remedy("Fix the record, change the value in a `set`, or add `data` to `skip.errors`, and restart")
}
