//! XML fragments. The document is walked a token at a time, and only one fragment is in memory.

mod column;
mod context;
mod index;
mod infer;
mod token;
mod tree;
pub(super) mod writer;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::{Field, FragmentName, XmlFragments};
use tranche_model::{Encoding, Fault, Heap, Result, Row, Schema};

use self::{
    column::{Column, Scratch},
    context::Context,
    token::{Tag, Token},
    tree::{Element, Tree, local},
};
use super::text::{
    document::{MappingCache, MissingFieldCheck, Stop, after_space, check_encoding, malformed, scan_whole},
    field::CaseVariants,
    parser::{Parser, restore},
    window::{self, Window},
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, Source};

pub(super) struct XmlFormat {
    /// Each entry of `fragments`, and the schema of its items if `fields` is given.
    fragments: Vec<(FragmentName, Arc<Schema>)>,
    fields: Vec<Field>,
    columns: Vec<Column>,
    types: FieldTypes,
    state: State,
    /// The file, with the framing of the items in the present context.
    source: Arc<Source>,
    tree: Tree,
    mappings: MappingCache<(Arc<Schema>, Vec<Column>)>,
    missing_fields: MissingFieldCheck,
    paths: String,
    scratch: Scratch,
}

/// What the checkpoint stores.
#[derive(Default, Serialize, Deserialize)]
struct State {
    context: Context,
    has_root: bool,
    has_items: bool,
    /// An element that would have been an item, but for its case, namespace or parent.
    near_miss: Option<String>,
}

impl XmlFormat {
    pub(super) fn new(settings: &XmlFragments, fields: &[Field], types: &FieldTypes) -> Result<Self> {
        let fragments = settings.fragments.iter().filter_map(|name| FragmentName::parse(name)).map(|fragment| {
            let schema = Schema::new(Some(&fragment.name), fields.iter().map(|field| &field.name));
            (fragment, schema)
        });
        Ok(Self {
            fragments: fragments.collect(),
            fields: fields.to_vec(),
            columns: columns(fields, types)?,
            types: types.clone(),
            state: State::default(),
            source: Arc::default(),
            tree: Tree::default(),
            mappings: MappingCache::new(),
            missing_fields: MissingFieldCheck::default(),
            paths: String::new(),
            scratch: Scratch::default(),
        })
    }

    /// Which entry of `fragments` an element matches.
    #[inline]
    fn matching_fragment(&mut self, text: &[u8], tag: &Tag) -> Option<usize> {
        let (name, context) = (&text[tag.local..tag.name.end], &self.state.context);
        let mut fragments = self.fragments.iter().map(|(fragment, _)| fragment);
        let found = fragments.clone().position(|fragment| {
            fragment.name.as_bytes() == name
                && context.is_in(&fragment.parents, |parent, name| parent == local(name))
                && context.has_namespace(text, tag, fragment)
        });
        let is_near = |fragment: &FragmentName| {
            fragment.parents.is_empty() && fragment.name.as_bytes().eq_ignore_ascii_case(name)
        };
        if found.is_none() && !self.state.has_items && !context.is_outside_root() && fragments.any(is_near) {
            self.state.near_miss = Some(String::from_utf8_lossy(name).into_owned());
        }
        found
    }

    /// Adds the fragment at the start of the window, and returns its length.
    #[inline]
    fn read_fragment(
        &mut self,
        fragment: usize,
        window: &mut Window,
        file: &Source,
        batch: &mut Batch,
    ) -> Result<usize> {
        let length = scan_whole(window, |text| self.tree.parse(text))?;
        let (raw, context) = (&window.bytes()[..length], &mut self.state.context);
        let text = window::text(raw, window.encoding());
        if let Ok(text) = text {
            context.retain_fragment(self.tree.root(text), text, &self.columns)?;
        }
        if let Some(framing) = context.prepare(&self.columns)? {
            let header = format!("{}{}", file.framing.header, framing.header);
            let framing = Framing { header, encoding: file.framing.encoding.clone(), ..framing };
            if self.source.framing != framing || self.source.name != file.name {
                self.source = Arc::new(Source::new(&file.name, framing));
            }
        }
        let item = text.and_then(|text| self.item(fragment, text, &mut batch.heap));
        batch.push(Origin { source: &self.source, line: window.line(), raw }, item.map(Some));
        self.state.has_items = true;
        Ok(length)
    }

    #[inline]
    fn item(&mut self, fragment: usize, text: &str, heap: &mut Heap) -> Result<Row> {
        let element = self.tree.root(text);
        let (schema, columns) = if self.columns.is_empty() {
            self.paths.clear();
            self.paths.extend([element.name(), " "]);
            infer::list_paths(element, &mut self.scratch.text, &mut self.paths)?;
            let (schema, columns) = self.mappings.get(&self.paths, || {
                let fields = infer::fields(&self.paths[element.name().len() + 1..], &self.types)?;
                let columns = columns(&fields, &self.types)?;
                Ok((Schema::varying(Some(element.name()), fields.into_iter().map(|field| field.name)), columns))
            })?;
            (schema, columns)
        } else {
            (&self.fragments[fragment].1, &self.columns)
        };
        self.tree.index_for(columns.len(), text);
        let element = self.tree.root(text);
        let start = |column: &Column| -> Option<Element<'_>> {
            if column.path.up == 0 { Some(element) } else { self.state.context.ancestor(column.path.up) }
        };
        if self.missing_fields.is_active() {
            let is_found = |&field: &usize| start(&columns[field]).is_some_and(|from| columns[field].count(from) > 0);
            let mut paths = Vec::new();
            infer::all_paths(element, "", &mut paths);
            self.missing_fields.note((0..columns.len()).filter(is_found), paths.into_iter())?;
        }
        let item = heap.new_row(schema);
        for (slot, column) in columns.iter().enumerate() {
            let value = column.value(start(column), &mut self.scratch, heap)?;
            heap.set(item, slot, value);
        }
        Ok(item)
    }

    /// Handles a token that is outside every fragment.
    fn outside_fragment(&mut self, token: Token, window: &Window, length: usize) -> Result<()> {
        let (raw, State { context, has_root, has_items, .. }) = (&window.bytes()[..length], &mut self.state);
        let text = || window::text(raw, window.encoding()).map_err(|fault| fault.of_malformed_input());
        match token {
            Token::Start(_) if context.is_outside_root() && (*has_root || *has_items) => Err(second_root()),
            Token::Start(tag) => {
                *has_root = true;
                context.enter(text()?, &tag, &self.columns)?;
                if tag.is_empty { context.leave(&raw[tag.name], &self.columns) } else { Ok(()) }
            }
            Token::End(name) => context.leave(&raw[name], &self.columns),
            Token::Text | Token::CData if context.keeps_text() => context.append(text()?),
            Token::Text | Token::CData if context.is_outside_root() && after_space(raw, 0) < length => {
                Err(malformed("is not XML: it has text outside the root element"))
            }
            _ => Ok(()),
        }
    }

    fn end(&mut self, file: &Source) -> Result<()> {
        let State { context, has_root, has_items, near_miss } = &self.state;
        match near_miss {
            _ if !context.is_outside_root() => Err(Stop::Short.fault()),
            _ if !(*has_root || *has_items) => {
                Err(malformed("the document is empty, or cut off before its first element"))
            }
            _ if *has_items => self.missing_fields.conclude(),
            Some(name) => Err(Fault::malformed("no element is an item")
                .with_remedy(format!("The document has `{name}`: check the case and the namespace in `fragments`"))),
            None => {
                tracing::warn!("{} has none of the elements in `fragments`", file.name);
                Ok(())
            }
        }
    }
}

impl Parser for XmlFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        check_encoding(top)?;
        self.state = saved.map_or_else(|| Ok(State::default()), restore)?;
        self.missing_fields = MissingFieldCheck::new(if saved.is_some() { &[] } else { &self.fields });
        Ok(Framing::default())
    }

    fn read(&mut self, window: &mut Window, file: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            if window.fill(1)?.is_empty() {
                return self.end(file).map(|()| true);
            }
            // Text that is kept must be whole, or it could end inside a character.
            let needs_whole = self.state.context.keeps_text();
            let (token, mut length) = scan_whole(window, |text| match token::next(text, 0)? {
                (Token::Text, end) if needs_whole && end == text.len() => Err(Stop::Short),
                found => Ok(found),
            })?;
            // Space is consumed by itself, so that stray text after it is reported on its own line.
            if matches!(token, Token::Text)
                && self.state.context.is_outside_root()
                && let space @ 1.. = after_space(&window.bytes()[..length], 0)
            {
                length = space;
            }
            let fragment =
                if let Token::Start(tag) = &token { self.matching_fragment(window.bytes(), tag) } else { None };
            match fragment {
                Some(_) if self.state.has_root && self.state.context.is_outside_root() => return Err(second_root()),
                Some(fragment) => length = self.read_fragment(fragment, window, file, batch)?,
                None => self.outside_fragment(token, window, length)?,
            }
            window.consume(length);
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        json!(self.state)
    }

    fn declared_encoding(&self, first_bytes: &[u8]) -> Option<Encoding> {
        // `<?xm` in EBCDIC. The characters of a declaration are the same in all of its pages.
        let is_ebcdic = first_bytes.starts_with(b"\x4c\x6f\xa7\x94");
        let text = Encoding::for_label(if is_ebcdic { "cp037" } else { "utf-8" })?.decode_lossy(first_bytes);
        let (_, label) =
            token::attributes(text.trim_start().strip_prefix("<?xml")?).find(|(name, _)| *name == "encoding")?;
        // A declaration that can be read as ASCII is neither in UTF-16 nor in EBCDIC, whatever it says.
        Encoding::for_label(label).filter(|it| !it.is_utf16() && matches!(it, Encoding::Ebcdic(_)) == is_ebcdic)
    }
}

/// The `column` of each field that a good fragment has without `fields`, in order.
pub(crate) fn columns_of(fragment: &[u8]) -> Result<Vec<String>> {
    let (text, mut tree, mut paths) = (window::text(fragment, Encoding::UTF_8)?, Tree::default(), String::new());
    tree.parse(fragment).map_err(Stop::fault)?;
    infer::list_paths(tree.root(text), &mut String::new(), &mut paths)?;
    Ok(infer::fields(&paths, &FieldTypes::default())?.into_iter().filter_map(|field| field.column).collect())
}

fn columns(fields: &[Field], types: &FieldTypes) -> Result<Vec<Column>> {
    let variants = CaseVariants::among(fields);
    fields.iter().map(|field| Column::new(field, &variants, types)).collect()
}

fn second_root() -> Fault {
    malformed("is not well-formed XML: it has a second root element")
}
