//! One read-only statement of DataFusion's SQL over named Delta tables.
//!
//! DataFusion either lowers names or matches them exactly. To ignore case and still keep it, each name gets one
//! spelling, a column's if there is one, and the statement's words are respelled before it is parsed.

mod frames;
mod growth;
mod guards;
mod limits;
mod row_wise;

pub use frames::over_frames;
pub use row_wise::{compute, tap};

use crate::delta::session::{self, wait};
use crate::{Context, Rows};
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow::datatypes::{Field, Schema};
use arrow::util::display::FormatOptions;
use arrow::util::pretty::pretty_format_batches_with_options;
use datafusion::catalog::{MemorySchemaProvider, TableProvider};
use datafusion::common::TableReference;
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::{SQLOptions, SessionConfig, SessionContext, ident};
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast::{SelectItem, SetExpr, Statement as Sql};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Word};
use futures::{StreamExt, TryStreamExt};
use muslin_error::{Error, OrFail, Result};
use muslin_lake::Directory;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use tokio::sync::Semaphore;

const CATALOG: &str = "muslin";
/// Holds the tables that have no schema. No folder can have this name.
const NO_SCHEMA: &str = "/";
const LABEL: &str = "the query";

/// Each holds one of the runtime's 512 blocking threads, even for a while after it is cancelled.
const MAX_PLANNING: usize = 128;
static PLANNING: Semaphore = Semaphore::const_new(MAX_PLANNING);

#[derive(Clone, Debug)]
pub struct NamedTable {
    /// None for a table that needs no schema in front of its name.
    pub schema: Option<String>,
    pub name: String,
    pub table: Directory,
}

/// Opens only the tables that `sql` names. It reads no rows until the first is pulled.
pub fn run(cx: &Context, sql: &str, tables: &[NamedTable], reads: &dyn Fn(&Directory)) -> Result<Rows> {
    let busy = |_| Error::failed(format!("{MAX_PLANNING} queries are being planned")).with_hint("try again later");
    let _turn = PLANNING.try_acquire().map_err(busy)?;
    let tokens = Tokenizer::new(&GenericDialect {}, sql).tokenize_with_location().map_err(Error::invalid)?;
    limits::check_tokens(&tokens)?;
    let as_typed = parse(tokens.clone())?;
    if words(&tokens).map(|word| word.keyword).eq([Keyword::SHOW, Keyword::TABLES]) {
        return list(tables);
    }
    let query = read_only(&as_typed);
    let query =
        query.ok_or_else(|| Error::denied("only a query can run here: a statement that changes anything cannot"))?;
    limits::check_tree(query)?;
    if let Some(parameter) = tokens.iter().find(|token| matches!(token.token, Token::Placeholder(_))) {
        return Err(Error::invalid(format!("parameters are not supported, and the query has `{parameter}`"))
            .with_hint("write the value into the query's text"));
    }
    let spill = cx.staging.temporary_folder()?;
    let session = session::new(config(), Some(spill.path()))?;
    // Once to learn the tables, and again with their columns.
    let references = session.state().resolve_table_references(&parse(Spellings::default().respell(&tokens))?);
    let mut spellings = Spellings::default();
    let mut opened = Vec::new();
    for reference in references.map_err(invalid)? {
        match find(&reference, tables, &tokens) {
            Err(_) if session.table_function(reference.table()).is_ok() => {}
            named => {
                let table = &named?.table;
                reads(table);
                opened.push((reference, spellings.adopt(&session, session::open(cx, &session, table)?)?));
            }
        }
    }
    let statement = parse(spellings.respell(&tokens))?;
    for (reference, provider) in opened {
        let schema = reference.schema().map(|schema| spellings.of(schema));
        register(&session, schema.as_deref().unwrap_or(NO_SCHEMA), spellings.of(reference.table()), provider)?;
    }
    Ok(execute(cx, &session, statement, &aliases(&as_typed))?.keeping(spill))
}

fn execute(cx: &Context, session: &SessionContext, statement: Statement, aliases: &[&str]) -> Result<Rows> {
    let state = guards::guarded(session, &cx.cancellation);
    let plan = wait(cx, async {
        let plan = state.statement_to_plan(statement).await.map_err(invalid)?;
        let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        read_only.verify_plan(&plan).map_err(|error| Error::denied(error.strip_backtrace()))?;
        state.create_physical_plan(&plan).await.map_err(failed)
    });
    cx.check()?;
    let plan = plan??;
    // Some operators start work as soon as they are executed, and a caller may want only the columns.
    let (schema, task) = (plan.schema(), session.task_ctx());
    let batches = futures::stream::once(async move { execute_stream(plan, task) }).try_flatten();
    Ok(into_rows(cx, Box::pin(RecordBatchStreamAdapter::new(schema, batches)), aliases))
}

/// Draws the first `max_rows` rows as a table, and reads no further than it takes to know that there are more.
pub fn render_table(rows: Rows, max_rows: usize) -> Result<String> {
    let mut shown = vec![RecordBatch::new_empty(rows.schema.clone())];
    let (mut room, mut has_more) = (max_rows, false);
    for batch in rows.into_batches() {
        let data = batch?.data;
        has_more = data.num_rows() > room;
        shown.push(data.slice(0, data.num_rows().min(room)));
        room = room.saturating_sub(data.num_rows());
        if has_more {
            break;
        }
    }
    let table = pretty_format_batches_with_options(&shown, &FormatOptions::new().with_null("NULL")).or_fail(LABEL)?;
    Ok(if has_more {
        format!("{table}\nmore rows were left out after the first {max_rows}")
    } else {
        table.to_string()
    })
}

fn config() -> SessionConfig {
    let mut config = SessionConfig::new().with_default_catalog_and_schema(CATALOG, NO_SCHEMA);
    config.options_mut().sql_parser.enable_ident_normalization = false;
    config.options_mut().optimizer.expand_views_at_output = true;
    config
}

fn parse(tokens: Vec<TokenWithSpan>) -> Result<Statement> {
    let mut statements =
        DFParserBuilder::new(tokens).build().and_then(|mut parser| parser.parse_statements()).map_err(invalid)?;
    let count = statements.len();
    statements
        .pop_front()
        .filter(|_| count == 1)
        .ok_or_else(|| Error::invalid(format!("expected one statement, found {count}")))
}

fn read_only(statement: &Statement) -> Option<&Sql> {
    match statement {
        Statement::Statement(sql) if matches!(**sql, Sql::Query(_) | Sql::ExplainTable { .. }) => Some(sql),
        Statement::Explain(explain) => read_only(&explain.statement),
        _ => None,
    }
}

fn words(tokens: &[TokenWithSpan]) -> impl Iterator<Item = &Word> {
    tokens.iter().filter_map(|token| if let Token::Word(word) = &token.token { Some(word) } else { None })
}

/// Of the tables whose names differ only by case, the one that the statement spells exactly.
fn find<'a>(reference: &TableReference, tables: &'a [NamedTable], tokens: &[TokenWithSpan]) -> Result<&'a NamedTable> {
    let lower = |schema: Option<&str>, name: &str| (schema.map(str::to_lowercase), name.to_lowercase());
    let wanted = lower(reference.schema(), reference.table());
    let alike = tables.iter().filter(|table| lower(table.schema.as_deref(), &table.name) == wanted);
    let alike: Vec<&NamedTable> = alike.filter(|_| reference.catalog().is_none()).collect();
    let is_typed = |name: &String| words(tokens).any(|word| word.value == *name);
    let exact: Vec<_> = alike.iter().filter(|table| table.schema.iter().chain([&table.name]).all(is_typed)).collect();
    match (&alike[..], &exact[..]) {
        (&[table], _) | (_, &[&table]) => Ok(table),
        ([], _) => {
            Err(Error::not_found(format!("there is no table `{reference}`: {}", known(once_each(tables).into_iter()))))
        }
        _ => {
            Err(Error::invalid(format!("`{reference}` could be more than one table: {}", known(alike.iter().copied()))))
        }
    }
}

fn known<'a>(tables: impl Iterator<Item = &'a NamedTable>) -> String {
    let name = |table: &NamedTable| match &table.schema {
        Some(schema) => format!("`{schema}.{}`", table.name),
        None => format!("`{}`", table.name),
    };
    let names: Vec<String> = tables.map(name).collect();
    if names.is_empty() { "there are no tables".to_owned() } else { format!("the tables are {}", names.join(", ")) }
}

fn register(session: &SessionContext, schema: &str, name: String, table: Arc<dyn TableProvider>) -> Result<()> {
    if let Some(catalog) = session.catalog(CATALOG).filter(|catalog| catalog.schema(schema).is_none()) {
        catalog.register_schema(schema, Arc::new(MemorySchemaProvider::new())).map_err(failed)?;
    }
    session.register_table(TableReference::partial(schema, name), table).map(drop).map_err(failed)
}

/// The one spelling of each name, by its lower case. The first to be seen stays.
#[derive(Default)]
struct Spellings(HashMap<String, String>);

impl Spellings {
    fn of(&mut self, name: &str) -> String {
        self.0.entry(name.to_lowercase()).or_insert_with(|| name.to_owned()).clone()
    }

    /// Learns a table's column names, and renames those that an earlier table spells differently.
    fn adopt(&mut self, session: &SessionContext, table: Arc<dyn TableProvider>) -> Result<Arc<dyn TableProvider>> {
        let schema = table.schema();
        let names: Vec<_> = schema.fields().iter().map(|field| (field.name(), self.of(field.name()))).collect();
        schema.flattened_fields().iter().for_each(|field| _ = self.of(field.name()));
        if names.iter().all(|(own, shared)| *own == shared) {
            return Ok(table);
        }
        let renamed = names.into_iter().map(|(own, shared)| ident(own).alias(shared));
        Ok(session.read_table(table).and_then(|table| table.select(renamed)).map_err(failed)?.into_view())
    }

    fn respell(&mut self, tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
        // Where a name is given counts before where it is used.
        let given = words(tokens).zip(words(tokens).skip(1)).filter(|(before, _)| before.keyword == Keyword::AS);
        given.for_each(|(_, word)| _ = self.of(&word.value));
        let mut tokens = tokens.to_vec();
        for token in &mut tokens {
            if let Token::Word(word) = &mut token.token {
                word.value = self.of(&word.value);
            }
        }
        tokens
    }
}

/// The names that the outermost `SELECT` gives, as they were typed.
fn aliases(statement: &Statement) -> Vec<&str> {
    let Statement::Statement(sql) = statement else { return Vec::new() };
    let Sql::Query(query) = &**sql else { return Vec::new() };
    let mut body = &*query.body;
    while let SetExpr::SetOperation { left, .. } = body {
        body = left;
    }
    let items = body.as_select().into_iter().flat_map(|select| &select.projection);
    items
        .filter_map(|item| if let SelectItem::ExprWithAlias { alias, .. } = item { Some(&*alias.value) } else { None })
        .collect()
}

fn into_rows(cx: &Context, mut stream: SendableRecordBatchStream, aliases: &[&str]) -> Rows {
    let field = |field: &Arc<Field>| {
        let alias = aliases.iter().find(|alias| alias.to_lowercase() == field.name().to_lowercase());
        Field::new(alias.copied().unwrap_or(field.name()), field.data_type().clone(), true)
    };
    let schema = Arc::new(Schema::new(stream.schema().fields().iter().map(field).collect::<Vec<_>>()));
    let (cx, renamed) = (cx.clone(), schema.clone());
    let mut has_failed = false;
    let batches = std::iter::from_fn(move || {
        if has_failed {
            return None;
        }
        let batch = wait(&cx, stream.next()).transpose()?.and_then(|batch| {
            let batch = batch.map_err(failed)?;
            let options =
                RecordBatchOptions::new().with_row_count(Some(batch.num_rows())).with_match_field_names(false);
            RecordBatch::try_new_with_options(renamed.clone(), batch.columns().to_vec(), &options).or_fail(LABEL)
        });
        has_failed = batch.is_err();
        Some(batch)
    });
    Rows::from_batches(schema, LABEL, batches)
}

/// Leaves out the bare name of a table that is also in a schema.
fn once_each(tables: &[NamedTable]) -> Vec<&NamedTable> {
    let folder = |table: &NamedTable| table.table.label("");
    let in_a_schema: HashSet<String> = tables.iter().filter(|table| table.schema.is_some()).map(folder).collect();
    tables.iter().filter(|table| table.schema.is_some() || !in_a_schema.contains(&folder(table))).collect()
}

fn list(tables: &[NamedTable]) -> Result<Rows> {
    let tables = once_each(tables);
    let schemas: ArrayRef = Arc::new(StringArray::from_iter(tables.iter().map(|table| table.schema.as_ref())));
    let names: ArrayRef = Arc::new(StringArray::from_iter_values(tables.iter().map(|table| &table.name)));
    let batch = RecordBatch::try_from_iter([("schema", schemas), ("name", names)]).or_fail(LABEL)?;
    Ok(Rows::from_batches(batch.schema(), LABEL, std::iter::once(Ok(batch))))
}

fn invalid(error: DataFusionError) -> Error {
    Error::invalid(message(&error))
}

fn failed(error: DataFusionError) -> Error {
    Error::failed(message(&error))
}

/// The cause alone, without the passes that it went through.
fn message(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::SQL(error, _) => error.to_string(),
        root => root.message().into_owned(),
    }
}
