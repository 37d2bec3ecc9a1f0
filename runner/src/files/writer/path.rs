//! The output's path.

use tranche_model::{Bindings, Fault, Heap, Result, Scope, Template};

/// Puts the expressions' values into a path. They may choose a file in or below the folder that the manifest names,
/// and no other, unless one expression is the whole path.
pub(super) fn resolve(source: &str, scope: &Scope) -> Result<String> {
    let mut template = Template::compile(source, scope)?;
    let mut render = |escape| template.render(&mut Heap::default(), &Bindings::default(), escape);
    let (path, outline) = (render(str::to_owned)?, render(|_| "\0".to_owned())?);
    let way_out = |path: &str| (path.starts_with('/'), path.split('/').filter(|step| *step == "..").count());
    // A value that ends in `/`, is empty or is `.` would let a `..` of the manifest's climb one folder further.
    let is_shifted = outline.split_once('\0').is_some_and(|(_, rest)| rest.split('/').any(|step| step == ".."));
    if outline != "\0" && (way_out(&path) != way_out(&outline) || is_shifted) {
        return Err(Fault::invalid_spec(format!("a value in the path {source} may lead out of its folder"))
            .with_remedy("Leave `..` and a leading `/` out of the value, and put no `..` after it"));
    }
    if path.contains('\0') || matches!(path.rsplit('/').next(), Some("" | "." | "..")) {
        return Err(Fault::invalid_spec(format!("the path {source} does not name a file")));
    }
    Ok(path)
}
