//! From a plugin's plan to our tree: checks names and types, and gives every column a number of its own.

mod expr;
mod functions;
mod size;

pub use size::stack_bytes;

use crate::run::Batch;
use crate::tree::{Column, Expr, Kind, Lineage, Node, Origin, Query, Recursive, Step};
use crate::{Surroundings, faulty};
use foldhash::HashMap;
use relational::Type;
use relational::plan::{self, ColumnId, Field, JoinKind, Plan};
use relational::store::{Fault, Result};

type Scope = HashMap<ColumnId, Column>;

/// An operator with the plan's names for its columns.
type Checked = (Node, Scope);

struct Checker<'a> {
    query: Query,
    surroundings: &'a dyn Surroundings,
    /// The innermost is last.
    scopes: Vec<Scope>,
    /// The name and the columns of each recursion whose step is being checked.
    recursions: Vec<(Column, Vec<Column>)>,
    operators: usize,
}

pub fn check(plan: &Plan, output: &[ColumnId], surroundings: &dyn Surroundings) -> Result<(Query, Node, Vec<Column>)> {
    let query = Query::default();
    let mut checker = Checker { query, surroundings, scopes: Vec::new(), recursions: Vec::new(), operators: 0 };
    let (root, output) = checker.listed(plan, output)?;
    Ok((checker.query, root, output))
}

fn name(scope: &mut Scope, id: ColumnId, column: Column) -> Result<Column> {
    match scope.insert(id, column) {
        None => Ok(column),
        Some(_) => Err(faulty(format_args!("column {id} is defined twice"))),
    }
}

fn valid(data_type: Type) -> Result<Type> {
    match data_type {
        Type::Decimal(precision, scale) if !(1..=38).contains(&precision) || scale > precision => {
            Err(faulty(format_args!("there is no type {data_type:?}")))
        }
        _ => Ok(data_type),
    }
}

impl Checker<'_> {
    fn plan(&mut self, plan: &Plan) -> Result<Checked> {
        self.operators += 1;
        if self.operators > size::MAX_OPERATORS + 1 {
            return Err(size::too_large());
        }
        match plan {
            Plan::Scan { source, columns } => self.scan(*source, columns),
            Plan::Values { columns, rows } => {
                let (scope, defined) = self.typed(Scope::default(), columns)?;
                let batch = muslin_columnar::batch(&Vec::from_iter(columns.iter().map(|it| it.1)), rows)?;
                Ok((self.read(Origin::Values(Batch::from(batch)), rows.len() as u64, defined), scope))
            }
            Plan::Series { column: id, count } => {
                let column = self.query.define(Type::Int64, Lineage::NeverNull);
                Ok((self.read(Origin::Series(*count), *count, vec![column]), Scope::from_iter([(*id, column)])))
            }
            Plan::Filter { input, condition } => {
                let (input, mut scope) = self.plan(input)?;
                Ok((input.keep(self.within(&mut scope, |it| it.condition(condition))?.into_conjuncts()), scope))
            }
            Plan::Extend { input, columns } => self.extend(input, columns),
            Plan::Join { kind: JoinKind::Full, left, right, on } if size::has_subquery(on) => {
                self.full_join_in_halves(left, right, on)
            }
            Plan::Join { kind, left, right, on } => self.join(*kind, left, right, on, true),
            Plan::Aggregate { input, groups, aggregates } => self.group(input, groups, aggregates),
            Plan::Window { input, columns } => self.window(input, columns),
            Plan::Sort { input, keys } => {
                let ((input, mut scope), mut computed) = (self.plan(input)?, Vec::new());
                let order = self.within(&mut scope, |it| it.order(keys, &mut computed))?;
                Ok((if order.is_empty() { input } else { input.extend(computed).then(Step::Sort(order)) }, scope))
            }
            Plan::Limit { input, skip, take } => {
                let (input, scope) = self.plan(input)?;
                Ok((input.then(Step::Limit { skip: *skip, take: *take }), scope))
            }
            Plan::Union { columns, inputs } => {
                let inputs = inputs.iter().map(|(input, ids)| self.listed(input, ids)).collect::<Result<Vec<_>>>()?;
                let first = inputs.first().ok_or_else(|| faulty("a union has no inputs"))?;
                let (scope, columns) = self.alike(columns, &first.1)?;
                inputs.iter().try_for_each(|input| self.agree(&columns, &input.1))?;
                Ok((Node::Union(columns, inputs), scope))
            }
            Plan::Expand { input, function, arguments, columns } => {
                let ((input, mut scope), mut computed) = (self.plan(input)?, Vec::new());
                let arguments = self.within(&mut scope, |it| it.operands(arguments, &mut computed))?;
                let (scope, columns) = self.typed(scope, columns)?;
                Ok((input.extend(computed).then(Step::Expand { function: *function, arguments, columns }), scope))
            }
            Plan::Recursive { columns, seed, step } => self.recursive(columns, seed, step),
            Plan::Previous { columns } => {
                let (scope, columns) = self.typed(Scope::default(), columns)?;
                let (name, places) = self.recursions.last().ok_or_else(|| faulty("no recursion holds `Previous`"))?;
                self.agree(places, &columns)?;
                Ok((Node::Read(Origin::Previous(*name), columns.into_iter().zip(places.clone()).collect()), scope))
            }
        }
    }

    fn within<T>(&mut self, scope: &mut Scope, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(std::mem::take(scope));
        let result = work(self);
        *scope = self.scopes.pop().unwrap_or_default();
        result
    }

    fn column(&self, id: ColumnId) -> Result<Column> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(&id));
        found.copied().ok_or_else(|| faulty(format_args!("column {id} is used where it is not defined")))
    }

    /// The plan with some columns, which it is made to have even if they are outer ones.
    fn listed(&mut self, plan: &Plan, ids: &[ColumnId]) -> Result<(Node, Vec<Column>)> {
        let ((node, scope), mut computed) = (self.plan(plan)?, Vec::new());
        let columns = ids.iter().map(|id| match scope.get(id) {
            Some(column) => Ok(*column),
            None => {
                let outer = self.column(*id)?;
                let column = self.query.define_like(outer);
                computed.push((column, self.query.read(outer)));
                Ok(column)
            }
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok((node.extend(computed), columns))
    }

    fn typed(&mut self, mut scope: Scope, columns: &[(ColumnId, Type)]) -> Result<(Scope, Vec<Column>)> {
        let define =
            |(id, it): &(ColumnId, Type)| name(&mut scope, *id, self.query.define(valid(*it)?, Lineage::Unknown));
        let columns = columns.iter().map(define).collect::<Result<_>>()?;
        Ok((scope, columns))
    }

    fn alike(&mut self, ids: &[ColumnId], models: &[Column]) -> Result<(Scope, Vec<Column>)> {
        if ids.len() != models.len() {
            return Err(faulty(format_args!("{} columns stand for {}", models.len(), ids.len())));
        }
        let typed = Vec::from_iter(ids.iter().zip(models).map(|(id, model)| (*id, self.query.type_of(*model))));
        self.typed(Scope::default(), &typed)
    }

    fn agree(&self, wanted: &[Column], given: &[Column]) -> Result<()> {
        let [wanted, given] = [wanted, given].map(|all| Vec::from_iter(all.iter().map(|it| self.query.type_of(*it))));
        if wanted == given { Ok(()) } else { Err(faulty(format_args!("columns of {given:?} stand for {wanted:?}"))) }
    }

    fn read(&mut self, origin: Origin, rows: u64, columns: Vec<Column>) -> Node {
        self.query.rows_read = self.query.rows_read.saturating_add(rows);
        Node::Read(origin, columns.into_iter().zip(0..).collect())
    }

    fn scan(&mut self, source: plan::Source, columns: &[(ColumnId, Field, Type)]) -> Result<Checked> {
        let (source, mut scope) = (self.surroundings.source(source)?, Scope::default());
        let defined = columns.iter().map(|(id, field, data_type)| {
            let lineage = Lineage::Stored(source.clone(), *field, Box::default());
            name(&mut scope, *id, self.query.define(valid(*data_type)?, lineage))
        });
        let (defined, rows) = (defined.collect::<Result<_>>()?, source.rows());
        Ok((self.read(Origin::Table(source, columns.iter().map(|it| it.1).collect()), rows, defined), scope))
    }

    fn extend(&mut self, input: &Plan, columns: &[(ColumnId, plan::Expr)]) -> Result<Checked> {
        let (input, mut scope) = self.plan(input)?;
        let exprs = self.within(&mut scope, |it| it.exprs(columns.iter().map(|it| &it.1)))?;
        let define =
            |((id, _), expr): (&(ColumnId, _), Expr)| Ok((name(&mut scope, *id, self.query.define_as(&expr))?, expr));
        let columns = columns.iter().zip(exprs).map(define).collect::<Result<_>>()?;
        Ok((input.extend(columns), scope))
    }

    fn join(
        &mut self,
        kind: JoinKind,
        left: &Plan,
        right: &Plan,
        on: &plan::Expr,
        is_lateral: bool,
    ) -> Result<Checked> {
        let (left, mut scope) = self.plan(left)?;
        let (right, mut added) = match kind != JoinKind::Full && is_lateral {
            true => self.within(&mut scope, |it| it.plan(right))?,
            false => self.plan(right)?,
        };
        let on = self.within(&mut scope, |it| it.within(&mut added, |it| it.condition(on)))?;
        let (kind, padded) = match kind {
            JoinKind::Inner => (Kind::Inner, &[][..]),
            JoinKind::Left => (Kind::Left, &[&right][..]),
            JoinKind::Full => (Kind::Full, &[&left, &right][..]),
            JoinKind::Semi => (Kind::Semi, &[][..]),
            JoinKind::Anti => (Kind::Anti, &[][..]),
        };
        padded.iter().for_each(|it| self.query.pad(it));
        if !matches!(kind, Kind::Semi | Kind::Anti) {
            added.into_iter().try_for_each(|(id, column)| name(&mut scope, id, column).map(drop))?;
        }
        Ok((left.join(kind, right, on.into_conjuncts()), scope))
    }

    /// A subquery belongs to one side of a join, so this is a left join and then the right rows that it missed.
    fn full_join_in_halves(&mut self, left: &Plan, right: &Plan, on: &plan::Expr) -> Result<Checked> {
        let (matched, all) = self.join(JoinKind::Left, left, right, on, false)?;
        let (missed, some) = self.join(JoinKind::Anti, right, left, on, false)?;
        if matched.is_volatile() {
            return Err(Fault::Unsupported("a full join with both a volatile function and a subquery".into()));
        }
        let (ids, first): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let (mut second, mut nulls) = (Vec::new(), Vec::new());
        for (id, model) in ids.iter().zip(&first) {
            second.push(some.get(id).copied().unwrap_or_else(|| {
                let null = Expr::null(self.query.type_of(*model));
                let column = self.query.define_as(&null);
                nulls.push((column, null));
                column
            }));
        }
        let (scope, columns) = self.alike(&ids, &first)?;
        Ok((Node::Union(columns, vec![(matched, first), (missed.extend(nulls), second)]), scope))
    }

    fn recursive(
        &mut self,
        ids: &[ColumnId],
        seed: &(Box<Plan>, Vec<ColumnId>),
        step: &(Box<Plan>, Vec<ColumnId>),
    ) -> Result<Checked> {
        let seed = self.listed(&seed.0, &seed.1)?;
        let (scope, columns) = self.alike(ids, &seed.1)?;
        let name = self.query.define(Type::Boolean, Lineage::Unknown);
        self.recursions.push((name, columns.clone()));
        let step = self.listed(&step.0, &step.1)?;
        self.recursions.pop();
        self.agree(&columns, &step.1)?;
        Ok((Node::Recursive(Box::new(Recursive { name, columns, seed, step })), scope))
    }
}
