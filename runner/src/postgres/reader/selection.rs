//! The reader's query, and the statements that select ranges of its key.

use serde::{Deserialize, Serialize};
use sqlx::{
    Row,
    postgres::{PgArguments, PgRow},
};
use tranche_crds::PostgresReader;
use tranche_model::{Bindings, Fault, Heap, Reason, Result, suggest};

use crate::{
    contract::StepContext,
    postgres::{Arguments, PgType, Query, Session, classify, put_row, tuple, unnamed},
};

/// A value of the key, exactly as the server sent it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Key {
    types: Vec<String>,
    #[serde(with = "hex")]
    tuple: Vec<u8>,
}

/// An end that is not set is open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct KeyRange {
    pub after: Option<Key>,
    pub through: Option<Key>,
}

pub(super) struct Selection {
    pub query: Query,
    /// The values of its `args`, as a tuple.
    arguments: Vec<u8>,
    /// The indexes of the key's columns.
    key: Vec<usize>,
}

impl Selection {
    /// Describes the query on a connection of its own, and returns that with a transaction open.
    pub(super) async fn open(spec: &PostgresReader, context: &StepContext) -> Result<(Self, Session)> {
        let mut session = context.database(spec.connection.as_deref())?.connect().await?;
        // With this, the search for null keys takes no time where the columns are NOT NULL.
        session.begin_snapshot("set local constraint_exclusion = on").await?;
        let query = Query::describe(&mut session, &spec.query).await?;
        let column = |name: &String| match query.schema.slot(name) {
            Some(column) if query.statement.columns[column].1.is_array() => {
                Err(Fault::invalid_spec(format!("the key `{name}` is an array")).with_remedy("Cast it to text"))
            }
            Some(column) => Ok(column),
            None => {
                let closest = suggest(name, query.schema.fields().iter().map(String::as_str));
                Err(Fault::invalid_spec(format!("the query has no column for the key `{name}`{closest}")))
            }
        };
        let key = spec.key.iter().map(column).collect::<Result<_>>()?;
        let mut arguments = Vec::new();
        Arguments::compile(&spec.args, &context.scope)?
            .encode(&query.statement, &mut Heap::default(), &Bindings::default(), &mut arguments)
            .map_err(Fault::of_no_record)?;
        Ok((Self { query, arguments, key }, session))
    }

    /// The statement for the rows in a range, with its arguments.
    pub(super) fn rows(&self, range: &KeyRange) -> Result<(String, PgArguments)> {
        let mut arguments = self.bind();
        let mut conditions = vec!["true".to_owned()];
        for (operator, end) in [(">", &range.after), ("<=", &range.through)] {
            conditions.extend(end.as_ref().map(|key| self.compare(operator, key, &mut arguments)).transpose()?);
        }
        let (columns, source, order) = (self.query.select_all(), self.source(), self.key_columns(", "));
        Ok((format!("select {columns} from {source} where {} order by {order}", conditions.join(" and ")), arguments))
    }

    /// Fails if there are rows that a comparison with the ends of the range would pass over without a word.
    pub(super) async fn check_ends(&self, session: &mut Session, range: &KeyRange) -> Result<()> {
        if range.after.is_none() && range.through.is_none() {
            return Ok(());
        }
        let sql = format!("select from {} where {} is null limit 1", self.source(), self.key_columns(" is null or "));
        if !fetch(session, &sql, self.bind()).await?.is_empty() {
            return Err(self.null_key());
        }
        let Some(last) = &range.after else { return Ok(()) };
        let mut arguments = self.bind();
        let sql = format!("select from {} where {} limit 2", self.source(), self.compare("=", last, &mut arguments)?);
        if fetch(session, &sql, arguments).await?.len() > 1 { Err(self.repeated_key()) } else { Ok(()) }
    }

    /// The highest key that the query has now, if it has a row.
    pub(super) async fn highest(&self, session: &mut Session) -> Result<Option<Key>> {
        let sql = format!(
            "select {} from {} where {} is distinct from null order by {} desc limit 1",
            self.query.select(self.key.iter().copied()),
            self.source(),
            self.key_columns(" is distinct from null and "),
            self.key_columns(" desc, ")
        );
        fetch(session, &sql, self.bind()).await?.first().map(|row| self.selected_key(row)).transpose()
    }

    /// The table whose own columns the key is made of, if there is one, and their numbers in it.
    pub(super) fn key_origin(&self) -> Option<(u32, Vec<i16>)> {
        let origins = self.key.iter().map(|&column| self.query.statement.origins[column]);
        let (tables, numbers): (Vec<_>, _) = origins.collect::<Option<_>>()?;
        tables.iter().all(|&table| table == tables[0]).then_some((*tables.first()?, numbers))
    }

    /// Whether a table has a row whose values in these columns come after the key.
    pub(super) async fn has_key_above(
        &self,
        session: &mut Session,
        table: &str,
        columns: &str,
        key: &Key,
    ) -> Result<bool> {
        let mut arguments = PgArguments::default();
        let (names, condition) =
            (self.key_columns(", ").replace("found.", ""), self.compare(">", key, &mut arguments)?);
        let sql = format!("select from (select {columns} from {table}) as found ({names}) where {condition} limit 1");
        Ok(!fetch(session, &sql, arguments).await?.is_empty())
    }

    /// Ranges with about as many rows in each, up to the highest key. Without rows there is one, with no ends.
    pub(super) async fn split(&self, session: &mut Session, count: usize) -> Result<Vec<KeyRange>> {
        let (source, order) = (self.source(), self.key_columns(", "));
        let total = fetch(session, &format!("select count(*) from {source}"), self.bind()).await?[0].get::<i64, _>(0);
        // A share ends at each row that completes another `count`th of them.
        let sql = format!(
            "select {} from (select found.*, row_number() over (order by {order}) as n from {source}) as found
            where n * {count} / {1} > (n - 1) * {count} / {1} order by n",
            self.query.select(self.key.iter().copied()),
            total.max(1)
        );
        let mut ends = vec![None];
        for row in fetch(session, &sql, self.bind()).await? {
            ends.push(Some(self.selected_key(&row)?));
        }
        ends.resize(ends.len().max(2), None);
        Ok(ends.windows(2).map(|ends| KeyRange { after: ends[0].clone(), through: ends[1].clone() }).collect())
    }

    /// The key in a row that has only the key's columns.
    fn selected_key(&self, row: &PgRow) -> Result<Key> {
        let mut tuple = Vec::new();
        put_row(row, self.key.len(), &mut tuple)?;
        if tuple::fields(&tuple).any(|field| field.is_none()) {
            return Err(self.null_key());
        }
        Ok(Key { types: self.type_names(), tuple })
    }

    /// Appends the key of a row as a tuple. Returns false if a part of it is null.
    #[inline]
    pub(super) fn put_key(&self, row: &[u8], out: &mut Vec<u8>) -> bool {
        tuple::begin(self.key.len(), out);
        self.key.iter().all(|&column| {
            let field = tuple::fields(row).nth(column).flatten();
            tuple::put_field(field, out);
            field.is_some()
        })
    }

    pub(super) fn key_of(&self, row: &[u8]) -> Key {
        let mut tuple = Vec::new();
        self.put_key(row, &mut tuple);
        Key { types: self.type_names(), tuple }
    }

    pub(super) fn null_key(&self) -> Fault {
        self.bad_key("is null in a row, which a restart could not find")
    }

    pub(super) fn repeated_key(&self) -> Fault {
        self.bad_key("is not unique, so a restart could lose rows")
    }

    fn bad_key(&self, problem: &str) -> Fault {
        let names: Vec<_> = self.key.iter().map(|&column| self.query.schema.fields()[column].as_str()).collect();
        Fault::new(Reason::InputUnreadable, format!("the key ({}) {problem}", names.join(", "))).with_remedy(
            "Fix the rows or the query, or give `key` columns that tell all rows apart, and restart. \
            A restart reads only the keys between the last committed one and the highest at the step's start",
        )
    }

    /// A condition that compares each row's key with a value, which is added to the arguments.
    fn compare(&self, operator: &str, key: &Key, arguments: &mut PgArguments) -> Result<String> {
        if key.types != self.type_names() {
            let (then, now) = (key.types.join(", "), self.type_names().join(", "));
            return Err(Fault::new(Reason::InputChanged, format!("the query's key was ({then}) and is now ({now})")));
        }
        let first = sqlx::Arguments::len(arguments) + 1;
        tuple::bind(arguments, self.key_types(), &key.tuple);
        let values: Vec<_> = self.key_types().zip(first..).map(|(kind, n)| kind.cast(&format!("${n}"))).collect();
        Ok(format!("({}) {operator} ({})", self.key_columns(", "), values.join(", ")))
    }

    fn bind(&self) -> PgArguments {
        self.query.statement.bind(&self.arguments)
    }

    fn source(&self) -> String {
        self.query.as_source(|number| format!("${number}"))
    }

    fn key_columns(&self, separator: &str) -> String {
        self.key.iter().map(|column| format!("found.c{column}")).collect::<Vec<_>>().join(separator)
    }

    fn key_types(&self) -> impl Iterator<Item = &PgType> {
        self.key.iter().map(|&column| &self.query.statement.columns[column].1)
    }

    fn type_names(&self) -> Vec<String> {
        self.key_types().map(|kind| kind.bare_name.clone()).collect()
    }
}

async fn fetch(session: &mut Session, sql: &str, arguments: PgArguments) -> Result<Vec<PgRow>> {
    let watchdog = session.watchdog();
    let rows = async { unnamed(sql, arguments).fetch_all(session.connection()).await.map_err(classify) };
    watchdog.guard(rows).await.map_err(Fault::of_no_record)
}
