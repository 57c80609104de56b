//! Binds queries to plans.

mod common_tables;
mod for_json;
mod for_xml;
mod from;
mod grouping;
mod ordering;
mod pivot;
mod select;
mod sets;
mod table_functions;
mod tables;

pub(crate) use common_tables::CommonTables;
pub(crate) use from::Sources;
pub(crate) use grouping::{Groups, subquery_in_group_by};
pub(crate) use sets::settled;
pub(crate) use tables::Base;

use crate::binder::{Binder, fail, malformed, too_large};
use crate::scalar::nested_aggregate;
use crate::scope::{Clause, Named};
use crate::typed::Typed;
use ordering::Tail;
use relational::plan::{ColumnId, Plan, SortKey};
use tsql_syntax::ast::{ForClause, Query, QueryBody, QueryOptions, Select, SelectItem};
use tsql_values::{Conversion, Result, SqlType, Value};

/// Inside each other, through views and common tables, where the parser cannot count them. More exhaust the stack.
const MAX_OPEN_QUERIES: usize = 600;

pub(crate) struct Bound {
    pub plan: Plan,
    /// Each is computed from the plan's columns, and only where it is needed.
    pub columns: Vec<Named>,
    /// The stored tables whose rows it passes on, one for one.
    pub bases: Vec<Base>,
    /// Likewise, the count of rounds that a recursive table's row has been through.
    pub round: Option<ColumnId>,
    pub order: Vec<SortKey>,
}

impl Bound {
    pub fn new(plan: Plan, columns: Vec<Named>) -> Self {
        Self { plan, columns, bases: Vec::new(), round: None, order: Vec::new() }
    }

    pub fn values(&mut self) -> impl Iterator<Item = &mut Typed> {
        self.columns.iter_mut().map(|column| &mut column.value)
    }
}

pub(crate) fn first_select(body: &QueryBody) -> &Select {
    match body {
        QueryBody::Select(select) => select,
        QueryBody::Set { first, .. } => first_select(first),
        QueryBody::Nested(query) => first_select(&query.body),
    }
}

impl Binder {
    /// `is_statement` says that its rows go to a client.
    pub fn query(&mut self, query: &Query, is_statement: bool) -> Result<Bound> {
        self.check_size()?;
        if self.open_queries >= MAX_OPEN_QUERIES {
            return too_large();
        }
        self.open_queries += 1;
        let bound = self.with_common_tables(&query.with, |binder| {
            let tail = Tail { order: &query.order, offset: query.offset.as_ref(), fetch: query.fetch.as_ref() };
            let bound = binder.body(&query.body, &tail)?;
            match &query.format {
                None => Ok(bound),
                Some(format @ ForClause::Json { .. }) => binder.for_json(bound, query, format, is_statement),
                Some(format @ ForClause::Xml { .. }) => binder.for_xml(bound, format, is_statement),
            }
        });
        self.open_queries -= 1;
        bound
    }

    /// Of a view, a derived table, a common table or an expression.
    pub fn subquery(&mut self, query: &Query) -> Result<Bound> {
        if self.names.aggregated_levels.is_some() {
            return nested_aggregate();
        }
        if self.names.levels.last().is_some_and(|level| level.clause == Clause::GroupBy) {
            return subquery_in_group_by();
        }
        check_nested(query)?;
        self.query(query, false)
    }

    pub fn set_options(&mut self, options: &QueryOptions) -> Result<()> {
        self.max_recursion = options.max_recursion.unwrap_or(self.max_recursion);
        let Some(text) = &options.as_of else { return Ok(()) };
        if self.names.env.edition() != tsql_catalog::Edition::Warehouse {
            return Err(tsql_values::SqlError::refused("FOR TIMESTAMP AS OF"));
        }
        let time = self.convert(self.text(text), SqlType::DateTime2(7), Conversion::Try)?;
        let has_form = text.is_ascii() && (19..=23).contains(&text.len()) && text.as_bytes()[10] == b'T';
        self.as_of = match time.value() {
            Some(Value::Integer(ticks)) if *ticks > self.names.settings.now => {
                return fail(
                    24719,
                    format_args!("The TIMESTAMP '{text}' in the query is after the current transaction started."),
                );
            }
            Some(Value::Integer(ticks)) if has_form => Some(ticks.div_euclid(10)),
            _ => {
                return fail(
                    22440,
                    "An error occurred during timestamp conversion. Please provide a timestamp in the format \
                     yyyy-MM-ddTHH:mm:ss[.fff].",
                );
            }
        };
        Ok(())
    }
}

pub(crate) fn check_nested(query: &Query) -> Result<()> {
    let select = first_select(&query.body);
    let has_top = matches!(&query.body, QueryBody::Select(select) if select.top.is_some());
    if !query.order.is_empty() && !has_top && query.offset.is_none() && query.format.is_none() {
        return malformed(
            1033,
            "The ORDER BY clause is invalid in views, inline functions, derived tables, subqueries, and common table \
             expressions, unless TOP, OFFSET or FOR XML is also specified.",
        );
    }
    if query.options != QueryOptions::default() {
        return malformed(156, "Incorrect syntax near the keyword 'OPTION'.");
    }
    check_plain(select)
}

/// Fails if it does what only a statement's first `SELECT` may do.
fn check_plain(select: &Select) -> Result<()> {
    if select.into.is_some() {
        return malformed(156, "Incorrect syntax near the keyword 'INTO'.");
    }
    if select.items.iter().any(|item| matches!(item, SelectItem::Assign { .. })) {
        return malformed(102, "Incorrect syntax near '='.");
    }
    Ok(())
}
