//! Regular expressions that mean what they do in RE2, as CEL requires.

use std::convert::Infallible;

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSetItem, Span, parse::Parser};

use crate::{Result, expr::context::error};

const MAX_REGEX_BYTES: usize = 1 << 20;

pub(super) fn compile(pattern: &str) -> Result<Regex> {
    let invalid = |cause: String| error("the regular expression is not valid").with_detail(cause);
    let tree = Parser::new().parse(pattern).map_err(|cause| invalid(cause.to_string()))?;
    let Ok(translated) = ast::visit(&tree, Translator { pattern, copied: 0, out: String::new() });
    RegexBuilder::new(&translated).size_limit(MAX_REGEX_BYTES).build().map_err(|cause| invalid(cause.to_string()))
}

/// Rewrites the escapes that the `regex` crate reads differently: it takes `\d`, `\s`, `\w` and `\b` for all of
/// Unicode, and `\<` and `\>` for the ends of a word.
struct Translator<'a> {
    pattern: &'a str,
    /// How much of the pattern is in `out`.
    copied: usize,
    out: String,
}

impl Translator<'_> {
    fn replace(&mut self, span: &Span, text: &str) {
        self.out.extend([&self.pattern[self.copied..span.start.offset], text]);
        self.copied = span.end.offset;
    }

    fn replace_class(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t\n\f\r\x20",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        self.replace(&class.span, &format!("[{}{members}]", if class.negated { "^" } else { "" }));
    }
}

impl ast::Visitor for Translator<'_> {
    type Output = String;
    type Err = Infallible;

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        match node {
            Ast::ClassPerl(class) => self.replace_class(class),
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::WordBoundary => self.replace(&assertion.span, r"(?-u:\b)"),
                AssertionKind::NotWordBoundary => self.replace(&assertion.span, r"(?-u:\B)"),
                AssertionKind::WordBoundaryStartAngle => self.replace(&assertion.span, "[<]"),
                AssertionKind::WordBoundaryEndAngle => self.replace(&assertion.span, "[>]"),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Perl(class) = item {
            self.replace_class(class);
        }
        Ok(())
    }

    fn finish(self) -> Result<String, Infallible> {
        Ok(self.out + &self.pattern[self.copied..])
    }
}
