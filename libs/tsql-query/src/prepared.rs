//! A `SELECT` statement: bound first, so that its columns are known, and then run in one of several ways.

use crate::Env;
use crate::binder::{Binder, fail, malformed};
use crate::query::{Bound, check_nested, first_select, settled};
use crate::running::local_rows;
use crate::scope::Named;
use crate::typed::{Node, Typed};
use relational::store::Destination;
use std::rc::Rc;
use tsql_catalog::{Column, Database, Identity, Object};
use tsql_syntax::ast::{Expr, ObjectName, Query, QueryBody, Select, SelectItem};
use tsql_values::{Precedence, Result, SqlType, Value};

/// A query that is bound and has not run.
pub struct Prepared {
    /// A column that has no name has an empty one.
    pub columns: Vec<Column>,
    /// What `SELECT INTO` names.
    pub into: Option<ObjectName>,
    /// What the new table of `SELECT INTO` gets.
    pub identity: Option<Identity>,
    /// It sets variables and has no result.
    pub is_assignment: bool,
    /// The position of the `IDENTITY` function.
    generated: Option<usize>,
    /// Assignments that read no table. Each is bound again when its turn comes, so its subqueries see those before.
    in_turn: Vec<SelectItem>,
    binder: Binder,
    bound: Bound,
}

/// `is_nested` is for the query of a view or an inline function, which follows the rules of a subquery.
pub fn prepare(env: &Env, query: &Query, is_nested: bool) -> Result<Prepared> {
    let select = first_select(&query.body);
    let is_assignment = select.items.iter().any(|item| matches!(item, SelectItem::Assign { .. }));
    let (binder, (bound, columns)) = Binder::bind(env, |binder| {
        if is_nested {
            check_nested(query)?;
        }
        let is_plain = matches!(query.body, QueryBody::Select(_)) && select.into.is_none() && query.format.is_none();
        if is_assignment && !(is_plain && select.items.iter().all(|item| matches!(item, SelectItem::Assign { .. }))) {
            let rule = "must not be combined with data-retrieval operations";
            return malformed(141, format_args!("A SELECT statement that assigns a value to a variable {rule}."));
        }
        binder.set_options(&query.options)?;
        let bound = binder.query(query, !is_nested)?;
        result_columns(&bound.columns).map(|columns| (bound, columns))
    })?;
    let (identity, generated) = identity_of(select, &bound);
    let has_no_clauses =
        *select == Select { items: select.items.clone(), ..Select::default() } && query.with.is_empty();
    let is_in_turn = is_assignment && select.items.len() > 1 && has_no_clauses;
    let in_turn = if is_in_turn { select.items.clone() } else { Vec::new() };
    Ok(Prepared { columns, into: select.into.clone(), identity, is_assignment, generated, in_turn, binder, bound })
}

/// That of the `IDENTITY` function, with its position, or else that of the one table that the query reads.
fn identity_of(select: &Select, bound: &Bound) -> (Option<Identity>, Option<usize>) {
    let mut position = 0;
    let written = select.items.iter().filter(|item| !matches!(item, SelectItem::Star(_))).count();
    let stars = select.items.len() - written;
    for item in &select.items {
        match item {
            SelectItem::Value { value: Expr::Identity { seed, step, .. }, alias } => {
                let named = bound.columns.iter().position(|column| Some(&column.name) == alias.as_ref());
                let position = named.filter(|_| stars > 0).unwrap_or(position);
                return (Some(Identity { column: position as u32 + 1, seed: *seed, step: *step }), Some(position));
            }
            _ => position += 1,
        }
    }
    let [base] = &bound.bases[..] else { return (None, None) };
    let mut copies = (1..)
        .zip(&bound.columns)
        .filter(|(_, it)| it.value.column_id().is_some_and(|id| base.identity_column() == Some(id)));
    match (copies.next(), copies.next(), base.table().identity) {
        (Some((column, Named { value, .. })), None, Some(identity)) if !value.is_nullable => {
            (Some(Identity { column, ..identity }), None)
        }
        _ => (None, None),
    }
}

pub(crate) fn result_columns(columns: &[Named]) -> Result<Vec<Column>> {
    let column = |(id, Named { name, value }): (u32, &Named)| match value.data_type {
        SqlType::Text(text) if text.precedence == Precedence::Conflict => {
            fail(451, format_args!("Cannot resolve collation conflict for column {id} in SELECT statement."))
        }
        data_type => {
            Ok(Column::new(id, name, settled(data_type).with_precedence(Precedence::Implicit), value.is_nullable))
        }
    };
    (1..).zip(columns).map(column).collect()
}

impl Prepared {
    /// Sends its result or sets its variables, and counts the rows.
    pub fn run(mut self) -> Result<u64> {
        let env = self.binder.names.env.clone();
        for item in &self.in_turn {
            if let SelectItem::Assign { variable, operator, value } = item {
                let (mut binder, value) = Binder::bind(&env, |binder| binder.assignment(variable, *operator, value))?;
                env.assign(variable, binder.evaluate(&value)?)?;
            }
        }
        match self.is_assignment {
            true if self.in_turn.is_empty() => self.binder.assign_rows(self.bound),
            true => Ok(1),
            false => self.binder.send(&self.columns, self.bound),
        }
    }

    pub fn collect(mut self) -> Result<Vec<Vec<Value>>> {
        self.binder.collect(self.bound.plan, self.bound.columns.into_iter().map(|column| column.value).collect())
    }

    /// Fills a table that was made from its columns.
    pub fn fill(mut self, database: &Rc<Database>, table: &Rc<Object>) -> Result<u64> {
        self.binder.fill(database, table, self.bound, self.generated)
    }
}

impl Binder {
    pub fn send(&mut self, columns: &[Column], Bound { mut plan, columns: values, .. }: Bound) -> Result<u64> {
        let (env, mut values) = (self.names.env.clone(), Vec::from_iter(values.into_iter().map(|column| column.value)));
        if env.start_result(columns)? && local_rows(&plan, &values).is_none() {
            let ids = self.hold(&mut plan, &mut values);
            return self.execute(plan, Destination::Client(ids), |_| Ok(()));
        }
        self.fetch(plan, values, |rows| if rows.is_empty() { Ok(()) } else { env.send_rows(rows) })
    }

    /// For each row, sets the variables that the columns are named after, from the left.
    pub fn assign_rows(&mut self, Bound { plan, columns, .. }: Bound) -> Result<u64> {
        // The engine gives whatever does not depend on those variables, and the rest is computed here.
        let (mut fetched, mut programs) = (Vec::new(), Vec::new());
        for Named { name, value } in columns {
            let is_whole = !value.has_variable();
            let program = value.rewrite(&mut |part| {
                let is_fetched = is_whole || matches!(*part.node, Node::Column(_) | Node::Subquery(_));
                fetched.extend(is_fetched.then(|| part.clone()));
                Ok(is_fetched.then(|| part.held_in(fetched.len() as u32 - 1)))
            })?;
            programs.push((name, program));
        }
        let env = self.names.env.clone();
        let is_last_enough = !programs.iter().any(|(_, program)| program.has_variable());
        self.fetch(plan, fetched, |rows| {
            for row in &rows[if is_last_enough { rows.len().saturating_sub(1) } else { 0 }..] {
                let mut read = |leaf: &Typed| match &*leaf.node {
                    Node::Variable(name, _) => Ok(env.variable(name)?.1),
                    _ => Ok(row[leaf.column_id().unwrap_or_default() as usize].clone()),
                };
                programs.iter().try_for_each(|(name, program)| env.assign(name, program.compute(&mut read)?))?;
            }
            Ok(())
        })
    }
}
