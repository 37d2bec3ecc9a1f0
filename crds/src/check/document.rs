//! Checks a reader of JSON or XML.

use tranche_model::Result;

use super::Location;
use crate::{FileReader, FragmentName, XmlPath, pointer_steps};

pub(super) fn check(file: &FileReader, at: &Location<'_>) -> Result<()> {
    if file.json.iter().flat_map(|json| &json.pointer).any(|pointer| pointer_steps(pointer).is_none()) {
        return Err(at.field("json.pointer").invalid("must start with a slash, as in /data/items"));
    }
    let Some(xml) = &file.xml else { return Ok(()) };
    if let Some(index) = xml.fragments.iter().position(|name| FragmentName::parse(name).is_none()) {
        let forms = "must be a name such as Ntry, {URI}Ntry or Stmt/Ntry, without a prefix";
        return Err(at.field("xml.fragments").index(index).invalid(forms));
    }
    match file.fields.iter().position(|field| XmlPath::parse(field.column()).is_none()) {
        Some(index) => Err(at
            .field("fields")
            .index(index)
            .invalid("needs a `column` such as Amt/@Ccy, ../Acct/Id or Bal[Tp/Cd='OPBD']/Amt")),
        None => Ok(()),
    }
}
