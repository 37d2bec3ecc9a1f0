//! Runs a statement of the user's for each item.

use std::sync::Arc;

use async_trait::async_trait;
use tranche_crds::{SqlWriter, first_word};
use tranche_model::{Bindings, ErrorClass, Fault, FieldType, Heap, Result, Row, Scope};

use super::{OPENED_FIRST, first_part, footprint::footprint, plain_field, tuples};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, Transaction, Written},
    postgres::{
        Arguments, Statement,
        row_queue::{RESULT, RowStatement, variable},
    },
};

pub(super) struct StatementWriter {
    spec: SqlWriter,
    scope: Scope,
    statement: Option<Arc<RowStatement>>,
}

struct ArgumentEncoder {
    statement: Arc<Statement>,
    arguments: Arguments,
}

impl StatementWriter {
    pub(super) fn new(spec: &SqlWriter, scope: &Scope) -> Self {
        Self { spec: spec.clone(), scope: scope.clone(), statement: None }
    }

    fn statement(&self) -> &Arc<RowStatement> {
        self.statement.as_ref().expect(OPENED_FIRST)
    }

    fn for_each_row(&self, statement: &Statement) -> RowStatement {
        let text = statement.text_with(variable);
        // A procedure does not say how many rows it has changed.
        let is_call = first_word(&text) == "call";
        let code = match is_call || statement.columns.is_empty() && first_word(&text) != "select" {
            true => format!("{text};"),
            false => format!("for {RESULT} in {text} loop end loop;"),
        };
        let refusal = (self.spec.allow_no_rows != Some(true) && !is_call).then(|| {
            let message = "the statement changed no row, and `allowNoRows` is not set";
            ("not found".to_owned(), Fault::record(ErrorClass::NO_ROWS, message))
        });
        RowStatement { types: statement.parameters.clone(), code, may_drop: false, refusal }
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
        self.statement = Some(Arc::new(self.for_each_row(&statement)));
        Ok(Box::new(ArgumentEncoder { statement, arguments: Arguments::compile(&self.spec.args, &self.scope)? }))
    }

    fn field_types(&self) -> Vec<(String, FieldType)> {
        let arguments = self.spec.args.iter().zip(&self.statement().types);
        arguments.filter_map(|(source, kind)| Some((plain_field(source)?.to_owned(), kind.field_type()))).collect()
    }

    async fn tables(&mut self, transaction: &mut dyn Transaction) -> Result<Option<Vec<u32>>> {
        let session = transaction.session();
        footprint(session, None, &self.spec.query).await
    }

    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
        let session = transaction.session();
        let mut range = 0..rows.len();
        while !range.is_empty() {
            let part = first_part(rows, range.clone(), |_| false);
            range.start = part.end;
            session.queue.push(self.statement(), tuples(rows, part.clone()));
            session.write_queued().await.map_err(|fault| {
                let suspect = fault.suspect_row.map(|place| part.start + place);
                fault.with_suspect_row(suspect)
            })?;
        }
        Ok(Written::default())
    }

    fn queue(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> bool {
        let (queue, statement) = (&mut transaction.session().queue, self.statement());
        let has_room = queue.has_room(rows.bytes(0..rows.len()).len(), statement.types.len());
        if has_room {
            queue.push(statement, tuples(rows, 0..rows.len()));
        }
        has_room
    }
}

impl Encoder for ArgumentEncoder {
    fn encode(&mut self, _: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        self.arguments.encode(&self.statement, heap, bindings, out).map(|()| 0)
    }
}
