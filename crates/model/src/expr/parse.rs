//! The `cel` crate's parser, within limits.

use std::thread;

use cel::{Env, IdedExpr, ParseErrors, common::ast::SourceInfo};

use super::Expr;
use crate::{Fault, Reason, Result};

/// Each level of nesting takes a dozen large frames of the generated parser, which is more than a thread has by
/// default. Only the pages that are used cost memory.
const PARSER_STACK_BYTES: usize = 128 << 20;

/// Parses an expression and gives its tree to `compile`. Macros are left as the calls that they were written as.
pub(super) fn with_tree<T: Send>(
    source: &str,
    compile: impl FnOnce(&IdedExpr, &SourceInfo) -> Result<T> + Send,
) -> Result<T> {
    if source.is_empty() {
        return Err(Fault::invalid_spec("the expression is empty"));
    }
    if source.len() > Expr::MAX_LENGTH {
        return Err(Fault::invalid_spec(format!("the expression is longer than {} bytes", Expr::MAX_LENGTH)));
    }
    let parse = || {
        let parser = Env::default().parser().max_recursion_depth(Expr::MAX_DEPTH).error_recovery_limit(1);
        let parsed = parser.enable_ident_escape_syntax(true).parse_with_source_info(source);
        let (tree, offsets) = parsed.map_err(|errors| syntax_fault(source, &errors))?;
        compile(&tree, &offsets)
    };
    thread::scope(|threads| {
        let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(threads, parse);
        let parser =
            parser.map_err(|error| Fault::new(Reason::InternalError, format!("cannot start a thread: {error}")))?;
        parser.join().unwrap_or_else(|_| Err(Fault::invalid_spec("the expression cannot be parsed")))
    })
}

pub(super) fn too_deep() -> Fault {
    Fault::invalid_spec(format!("the expression is nested more than {} deep", Expr::MAX_DEPTH))
        .with_remedy("Work out a part of it in an earlier `set`")
}

fn syntax_fault(source: &str, errors: &ParseErrors) -> Fault {
    if errors.to_string().contains("Recursion limit") {
        return too_deep();
    }
    let Some(first) = errors.errors.iter().find(|error| error.pos.0 > 0) else {
        return Fault::invalid_spec("the expression is not valid CEL");
    };
    // The list of every token that could have come next helps nobody.
    let cause = first.msg.trim_start_matches("Syntax error: ").split(" expecting {").next().unwrap_or_default();
    let (line, column) = first.pos;
    let line = if source.contains('\n') { format!("line {line}, ") } else { String::new() };
    let fault = Fault::invalid_spec(format!("the expression is not valid CEL at {line}column {column}: {cause}"));
    let is_sql = |word: &str| ["=", "<>", "and", "or", "not", "is"].contains(&word.to_lowercase().as_str());
    match source.split_whitespace().any(is_sql) {
        true => fault.with_remedy("CEL has ==, !=, &&, || and !, and `== null` for IS NULL"),
        false => fault,
    }
}
