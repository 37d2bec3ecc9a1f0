//! A statement of the user's, and the expressions that give its arguments.

use jiff::tz::TimeZone;
use sqlx::{
    AssertSqlSafe, Column, Executor, Postgres, SqlSafeStr, Statement as _,
    postgres::{PgArguments, PgColumn, PgTypeInfo},
    query::Query,
};
use tranche_crds::{first_word, replace_placeholders, split_script};
use tranche_model::{Bindings, Expr, Fault, Heap, Reason, Result, Scope};

use super::{PgType, Session, ValueEncoder, classify, narrowing::narrow, tuple};

/// A statement that leaves nothing on the server.
pub(crate) fn unnamed(sql: &str, arguments: PgArguments) -> Query<'static, Postgres, PgArguments> {
    sqlx::query_with(AssertSqlSafe(sql), arguments).persistent(false)
}

/// One statement, as the server understands it.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    text: String,
    /// The types that it infers for its arguments.
    pub parameters: Vec<PgType>,
    /// The names and types of the columns that it returns.
    pub columns: Vec<(String, PgType)>,
    /// For each column that is simply one of a table's, that table's OID and the column's number in it.
    pub origins: Vec<Option<(u32, i16)>>,
}

impl Statement {
    /// Has the server parse a statement, in the open transaction. With its cache off, sqlx gives it no name.
    pub(crate) async fn describe(session: &mut Session, query: &str) -> Result<Self> {
        let text = split_script(query).map_err(Fault::invalid_spec)?[0].to_owned();
        let prepared = session.connection().prepare(AssertSqlSafe(&*text).into_sql_str()).await.map_err(refusal)?;
        let parameters = prepared.parameters().and_then(|types| types.left()).unwrap_or_default();
        let types = parameters.iter().chain(prepared.columns().iter().map(Column::type_info));
        let oids: Vec<_> = types.map(|kind: &PgTypeInfo| (kind.oid().map_or(0, |oid| oid.0), -1)).collect();
        let count = parameters.len();
        let mut parameters = PgType::describe(session, &oids).await?;
        let names = prepared.columns().iter().map(|column| column.name().to_owned());
        let columns = names.zip(parameters.split_off(count)).collect();
        let origin = |column: &PgColumn| Some((column.relation_id()?.0, column.relation_attribute_no()?));
        let origins = prepared.columns().iter().map(origin).collect();
        let assigns = matches!(&*first_word(&text), "insert" | "update" | "with");
        let mut statement = Self { text, parameters, columns, origins };
        if assigns && !statement.parameters.is_empty() {
            narrow(session, &mut statement).await?;
        }
        Ok(statement)
    }

    /// Its text, to run with [`Self::bind`]. It ends in a line break, which ends any comment.
    pub(crate) fn text(&self) -> String {
        self.text_with(|number| format!("${number}"))
    }

    /// Its text, in which each argument is taken from the SQL that `sent` gives for its number.
    pub(crate) fn text_with(&self, sent: impl Fn(usize) -> String) -> String {
        replace_placeholders(&self.text, |number| self.parameters[number - 1].cast(&sent(number))) + "\n"
    }

    /// The arguments in a tuple that [`Arguments::encode`] has made.
    pub(crate) fn bind(&self, tuple: &[u8]) -> PgArguments {
        let mut arguments = PgArguments::default();
        tuple::bind(&mut arguments, &self.parameters, tuple);
        arguments
    }
}

fn refusal(error: sqlx::Error) -> Fault {
    match error {
        // sqlx looks each type up in the catalog, and does not know of that kind.
        sqlx::Error::ColumnDecode { .. } => {
            Fault::new(Reason::SqlError, "an argument or a column is of a type that is not known, such as a multirange")
                .with_remedy("Cast it through text, as in `$1::text::int4multirange` or `spans::text`")
        }
        error => classify(error),
    }
}

/// The `args` of a statement.
pub(crate) struct Arguments {
    arguments: Vec<Argument>,
    time_zone: TimeZone,
}

struct Argument {
    /// Its number in the manifest's query.
    number: usize,
    expression: Expr,
    encoder: ValueEncoder,
}

impl Arguments {
    pub(crate) fn compile(sources: &[String], scope: &Scope) -> Result<Self> {
        let expressions = sources.iter().map(|source| Expr::compile(source, scope)).collect::<Result<Vec<_>>>()?;
        Ok(Self::new((1..).zip(expressions), scope.time_zone()))
    }

    fn new(expressions: impl Iterator<Item = (usize, Expr)>, time_zone: &TimeZone) -> Self {
        let argument = |(number, expression)| Argument { number, expression, encoder: ValueEncoder::new(time_zone) };
        Self { arguments: expressions.map(argument).collect(), time_zone: time_zone.clone() }
    }

    /// Those with these numbers, for one statement of a script.
    pub(crate) fn only(&self, numbers: &[usize]) -> Self {
        let expressions = numbers.iter().map(|&number| (number, self.arguments[number - 1].expression.clone()));
        Self::new(expressions, &self.time_zone)
    }

    /// Appends their values as a tuple, in the types that the statement infers.
    pub(crate) fn encode(
        &mut self,
        statement: &Statement,
        heap: &mut Heap,
        bindings: &Bindings<'_>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        tuple::begin(self.arguments.len(), out);
        for (Argument { number, expression, encoder }, kind) in self.arguments.iter_mut().zip(&statement.parameters) {
            let encoded = expression.eval(heap, bindings).and_then(|value| encoder.encode(kind, value, heap, out));
            encoded.map_err(|fault| fault.at(format!("argument ${number}")))?;
        }
        Ok(())
    }

    /// Binds arguments that depend on no item.
    pub(crate) fn bind(&mut self, statement: &Statement) -> Result<PgArguments> {
        let mut tuple = Vec::new();
        self.encode(statement, &mut Heap::default(), &Bindings::default(), &mut tuple)?;
        Ok(statement.bind(&tuple))
    }
}
