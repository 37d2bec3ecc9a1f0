//! Reads `.xlsx`, which is a ZIP archive of XML parts.

mod package;
mod sheet;
mod xml;

use std::{collections::HashMap, sync::Arc};

use tranche_model::{CellRange, Fault, Result};

pub(crate) use self::xml::escaped_unit;
use self::{package::Package, xml::Xml};
use crate::{
    Bytes, Container, MAX_SHEETS, Sheet, Workbook, damaged, not_a_workbook,
    number::{DateSystem, Styles},
    push_within,
    row::Cells,
    strings::SharedStrings,
    unsupported,
};

/// No name of a sheet or a part is near this long.
const MAX_NAME_BYTES: usize = 255;

struct Xlsx {
    package: Package,
    /// The part of each sheet.
    paths: Vec<String>,
    shared: Arc<Shared>,
}

/// What all sheets refer to.
#[derive(Default)]
struct Shared {
    strings: SharedStrings,
    styles: Styles,
    /// Whether its writer left the formulas to be calculated. Such programs store 0 as each result.
    is_uncalculated: bool,
}

/// A part that another refers to.
struct Relationship {
    /// The last word of its type, such as `worksheet`.
    kind: String,
    path: String,
}

pub(crate) fn open(bytes: Box<dyn Bytes>) -> Result<Workbook> {
    let package = Package::open(bytes)?;
    if package.has("mimetype") {
        return Err(unsupported("an OpenDocument file"));
    }
    let of_kind = |related: &HashMap<String, Relationship>, kind: &str| {
        related.values().find(|it| it.kind == kind).map(|it| it.path.clone())
    };
    let main = of_kind(&relationships(&package, "")?, "officeDocument").unwrap_or_else(|| "xl/workbook.xml".to_owned());
    if main.ends_with(".bin") {
        return Err(unsupported("a binary workbook (.xlsb)"));
    }
    let mut xml = Xml::new(package.has(&main).then(|| package.part(&main)).ok_or_else(not_a_workbook)??);
    if xml.next()?.is_none_or(|root| root.name() != "workbook") {
        return Err(not_a_workbook());
    }
    let related = relationships(&package, &main)?;
    let (mut shared, mut sheets, mut paths) = (Shared::default(), Vec::new(), Vec::new());
    while let Some(tag) = xml.next()? {
        match tag.name() {
            "fileVersion" if tag.attribute("appName")? == "Calc" => shared.styles.date_system = DateSystem::From1899,
            "workbookPr" if tag.flag("date1904")? => shared.styles.date_system = DateSystem::From1904,
            "calcPr" => shared.is_uncalculated = tag.flag("fullCalcOnLoad")?,
            "sheet" => {
                let part = related.get(&tag.attribute("id")?).ok_or_else(damaged)?;
                let is_hidden = matches!(&*tag.attribute("state")?, "hidden" | "veryHidden");
                if part.kind == "worksheet" {
                    push_within(
                        &mut sheets,
                        Sheet { name: short(tag.attribute("name")?)?, is_hidden },
                        MAX_SHEETS,
                        "sheets",
                    )?;
                    paths.push(part.path.clone());
                }
            }
            _ => {}
        }
    }
    if let Some(path) = of_kind(&related, "styles") {
        read_styles(Xml::new(package.part(&path)?), &mut shared.styles)?;
    }
    // Some programs refer to shared strings that they do not write. A cell that needs one shows the damage.
    if let Some(path) = of_kind(&related, "sharedStrings").filter(|path| package.has(path)) {
        let part = package.part(&path)?;
        SharedStrings::check_size(part.size)?;
        read_strings(Xml::new(part), &mut shared.strings)?;
    }
    Ok(Workbook { sheets, container: Box::new(Xlsx { package, paths, shared: Arc::new(shared) }) })
}

impl Container for Xlsx {
    fn cells(&self, sheet: usize) -> Result<Box<dyn Cells>> {
        Ok(Box::new(sheet::SheetCells::new(self.package.part(&self.paths[sheet])?, Arc::clone(&self.shared))?))
    }

    fn check(&self, sheet: usize) -> Result<Vec<CellRange>> {
        sheet::merged_cells(self.package.part(&self.paths[sheet])?)
    }
}

/// What a part refers to, by the ids that it uses. An empty path is the package itself.
fn relationships(package: &Package, path: &str) -> Result<HashMap<String, Relationship>> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (list, mut found) = (format!("{folder}_rels/{name}.rels"), Vec::new());
    if package.has(&list) {
        let mut xml = Xml::new(package.part(&list)?);
        while let Some(tag) = xml.next()? {
            if tag.name() == "Relationship" {
                let kind = short(tag.attribute("Type")?.rsplit('/').next().unwrap_or_default().to_owned())?;
                let entry = (
                    short(tag.attribute("Id")?)?,
                    Relationship { kind, path: short(resolve(folder, &tag.attribute("Target")?))? },
                );
                push_within(&mut found, entry, 2 * MAX_SHEETS, "sheets and other parts")?;
            }
        }
    }
    Ok(found.into_iter().collect())
}

fn resolve(folder: &str, target: &str) -> String {
    let mut steps = Vec::new();
    let folder = if target.starts_with('/') { "" } else { folder };
    for step in folder.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop(),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

fn short(name: String) -> Result<String> {
    if name.len() > MAX_NAME_BYTES { Err(damaged()) } else { Ok(name) }
}

fn read_styles(mut xml: Xml, styles: &mut Styles) -> Result<()> {
    let format_id = |tag: &xml::Tag<'_>| Ok::<_, Fault>(tag.attribute("numFmtId")?.trim().parse().unwrap_or(0));
    while let Some(tag) = xml.next()? {
        let is_formats = match tag.name() {
            "numFmts" => true,
            "cellXfs" => false,
            _ => continue,
        };
        while let Some(tag) = xml.child()? {
            match is_formats {
                true => styles.add_format(format_id(&tag)?, &tag.attribute("formatCode")?)?,
                false => styles.add_style(format_id(&tag)?)?,
            }
            xml.skip()?;
        }
    }
    Ok(())
}

fn read_strings(mut xml: Xml, strings: &mut SharedStrings) -> Result<()> {
    while let Some(tag) = xml.next()? {
        if tag.name() == "si" {
            xml.rich_text(&mut strings.text)?;
            strings.end_string()?;
        }
    }
    Ok(())
}
