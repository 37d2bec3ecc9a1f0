//! Checks a COBOL reader. A `copybookFile` is read only when its step starts.

use tranche_cobol::{Copybook, Decoder, Form, Wanted};
use tranche_model::{Encoding, FieldType, Result, Scope};

use super::{Location, reader::EBCDIC_PAGES};
use crate::{Cobol, FileReader};

/// Returns the scope of expressions on the items, if only the copybook names their fields and it is at hand.
pub(super) fn check(file: &FileReader, cobol: &Cobol, owner: &Location<'_>) -> Result<Option<Scope>> {
    let is_usable = |encoding: &Encoding| encoding.is_ascii_compatible() || matches!(encoding, Encoding::Ebcdic(_));
    let Some(encoding) = file.known_encoding().filter(is_usable) else {
        let problem = "cobol needs an EBCDIC page, or for a file in ASCII an encoding such as utf-8 or windows-1252";
        return Err(owner.field("encoding").invalid(problem).with_remedy(EBCDIC_PAGES));
    };
    if file.lines_to_skip.is_some_and(|lines| lines > 0) {
        let fault = owner.field("linesToSkip").invalid("does not go with cobol");
        return Err(fault.with_remedy("Describe the header record with REDEFINES and `when`, and filter it"));
    }
    let (at, scope) = (owner.field("cobol"), owner.job.scope());
    if let Some(path) = &cobol.copybook_file {
        at.field("copybookFile").file_path(path, &scope)?;
    }
    for (name, condition) in &cobol.when {
        at.field("when").field(name).expression(condition, &scope.with_item())?;
    }
    let Some(text) = &cobol.copybook else { return Ok(None) };
    let copybook = Copybook::parse(text, encoding).map_err(|fault| fault.at(&at.field("copybook").path))?;
    let wanted = file.fields.iter().map(|field| {
        let form = if field.kind == Some(FieldType::Bytes) { Form::Bytes } else { Form::Trimmed };
        Wanted { name: &field.name, column: field.column(), form, may_be_blank: false }
    });
    let decoder = Decoder::new(copybook, &wanted.collect::<Vec<_>>(), &cobol.settings(), &scope);
    let decoder = decoder.map_err(|fault| fault.at(&at.path))?;
    let names = decoder.copybook().fields().map(|field| field.name);
    Ok(file.fields.is_empty().then(|| scope.with_fields(names)))
}
