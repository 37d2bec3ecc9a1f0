//! Runs a statement of the user's for each item.
//!
//! sqlx cannot send one execution before the last is answered. So the arguments of many rows are bound to settings
//! that end with the transaction, and a block of PL/pgSQL loops over them with one plan.

use std::sync::Arc;

use async_trait::async_trait;
use sqlx::Row as _;
use tranche_crds::{SqlWriter, first_word};
use tranche_model::{Bindings, ErrorClass, Fault, FieldType, Heap, Result, Row, Scope};

use super::{first_part, footprint::footprint, plain_field, tuples};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, Transaction, Written},
    postgres::{Arguments, Statement, classify, tuple, unnamed},
};

pub(super) struct StatementWriter {
    spec: SqlWriter,
    scope: Scope,
    statement: Option<Arc<Statement>>,
}

struct ArgumentEncoder {
    statement: Arc<Statement>,
    arguments: Arguments,
}

impl StatementWriter {
    pub(super) fn new(spec: &SqlWriter, scope: &Scope) -> Self {
        Self { spec: spec.clone(), scope: scope.clone(), statement: None }
    }

    fn statement(&self) -> &Statement {
        self.statement.as_ref().expect("a writer is opened first")
    }

    /// Runs the statement for `count` rows, and selects the number of the first that changed nothing, or 0.
    fn script(&self, count: usize) -> String {
        let statement = self.statement();
        // Where a variable such as FOUND has a column's name, the column is meant.
        let variable = |number| format!("\"tranche {number}\"");
        let (mut declarations, mut targets, mut arrays) = (String::new(), String::new(), String::new());
        for (kind, number) in statement.parameters.iter().zip(1..) {
            declarations += &format!("{} {}; ", variable(number), kind.sent_name());
            targets += &format!(", {}", variable(number));
            arrays += &format!(", unnest(current_setting('tranche.argument{number}')::{}[])", kind.sent_name());
        }
        let text = statement.text_with(variable);
        // A procedure does not say how many rows it has changed.
        let is_call = first_word(&text) == "call";
        let run = match is_call || statement.columns.is_empty() && first_word(&text) != "select" {
            true => format!("{text};"),
            false => format!("for \"tranche result\" in {text} loop end loop;"),
        };
        let check = match self.spec.allow_no_rows == Some(true) || is_call {
            true => "",
            false => "if not found then perform set_config('tranche.row', \"tranche 0\"::text, true); return; end if;",
        };
        let body = format!(
            "#variable_conflict use_column
            declare \"tranche 0\" int4; \"tranche result\" record; {declarations}
            begin
                for \"tranche 0\"{targets} in select generate_series(1, {count}){arrays} loop {run} {check} end loop;
                perform set_config('tranche.row', '0', true);
            end"
        );
        let tag = (0..).map(|n| format!("$tranche{n}$")).find(|tag| !body.contains(tag)).expect("the tags are endless");
        format!("do {tag}{body}{tag}; select current_setting('tranche.row')::int4")
    }
}

#[async_trait]
impl ItemWriter for StatementWriter {
    async fn open(
        &mut self,
        transaction: &mut dyn Transaction,
        _: Option<serde_json::Value>,
    ) -> Result<Box<dyn Encoder>> {
        let session = transaction.session();
        let statement = Arc::new(Statement::describe(session, &self.spec.query).await?);
        self.statement = Some(Arc::clone(&statement));
        Ok(Box::new(ArgumentEncoder { statement, arguments: Arguments::compile(&self.spec.args, &self.scope)? }))
    }

    fn field_types(&self) -> Vec<(String, FieldType)> {
        let arguments = self.spec.args.iter().zip(&self.statement().parameters);
        arguments.filter_map(|(source, kind)| Some((plain_field(source)?.to_owned(), kind.field_type()))).collect()
    }

    async fn tables(&mut self, transaction: &mut dyn Transaction) -> Result<Option<Vec<u32>>> {
        let session = transaction.session();
        footprint(session, None, &self.spec.query).await
    }

    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
        let session = transaction.session();
        let types = &self.statement().parameters;
        // The filter keeps the server from sending the settings back.
        let settings = (1..=types.len()).map(|n| format!("set_config('tranche.argument{n}', ${n}::text, true)"));
        let store = format!("select where num_nulls({}) > 0", settings.collect::<Vec<_>>().join(", "));
        let mut range = 0..rows.len();
        while !range.is_empty() {
            let part = first_part(rows, range.clone(), |_| false);
            range.start = part.end;
            if !types.is_empty() {
                let query = unnamed(&store, tuple::bind_columns(types, tuples(rows, part.clone())));
                query.execute(session.connection()).await.map_err(classify)?;
            }
            let answer = session.run(&self.script(part.len())).await?;
            if let number @ 1.. = answer[0].try_get::<i32, _>(0).map_err(classify)? {
                return Err(Fault::record(
                    ErrorClass::NO_ROWS,
                    "the statement changed no row, and `allowNoRows` is not set",
                )
                .with_suspect_row(Some(part.start + number as usize - 1)));
            }
        }
        Ok(Written::default())
    }
}

impl Encoder for ArgumentEncoder {
    fn encode(&mut self, _: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        self.arguments.encode(&self.statement, heap, bindings, out).map(|()| 0)
    }
}
