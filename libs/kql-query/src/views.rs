//! Materialized views. A view stores the groups of each ingestion, and merges them when it is read.

use crate::scalar::or_else;
use crate::table::{SMALL_ROWS, aggregate};
use crate::{Binder, Column, Scope, Table, View};
use kql_syntax::ast::{Kind, Operator, Statement};
use kql_values::{Error, Result, Type};
use relational::plan::{Aggregate, AggregateFunction, ColumnId, Expr, Field, Plan, SortKey, Source};
use relational::store::TableId;

/// Rows that each stand for some rows of one group.
pub struct Partials {
    pub rows: Table,
    pub types: Vec<relational::Type>,
}

/// What a view's `summarize` stores: its keys, what it counts distinct values of, and then its aggregates.
struct Layout {
    keys: Vec<(ColumnId, Expr)>,
    folds: Vec<(ColumnId, Aggregate)>,
    /// The view's own aggregates, over the stored columns.
    merges: Vec<(ColumnId, Aggregate)>,
}

impl Binder<'_> {
    /// Of the rows that the view's source has for this binder.
    pub fn partials(&mut self, database: &str, name: &str, view: &View) -> Result<Partials> {
        let mut table = self.view_query(database, name, view)?;
        let (layout, input) = self.layout(&mut table)?;
        Ok(self.stored_form(Plan::Aggregate { input, groups: layout.keys, aggregates: layout.folds }))
    }

    /// The stored rows, with those of each group made one.
    pub fn compacted(&mut self, database: &str, name: &str, view: &View, stored: TableId) -> Result<Partials> {
        let mut table = self.view_query(database, name, view)?;
        let (layout, _) = self.layout(&mut table)?;
        let groups = layout.keys.iter().map(|it| (self.id_like(it.0), Expr::Column(it.0))).collect();
        let aggregates =
            layout.folds.iter().map(|(id, it)| (self.id_like(*id), merged(*id, it, &layout.folds))).collect();
        Ok(self.stored_form(Plan::Aggregate { input: Box::new(self.scan(&layout, stored)), groups, aggregates }))
    }

    pub fn view(&mut self, database: &str, name: &str, view: &View) -> Result<Table> {
        let mut table = self.view_query(database, name, view)?;
        let mut merging = table.clone();
        let (layout, _) = self.layout(&mut merging)?;
        let types = Vec::from_iter(layout.ids().map(|it| self.type_of(it)));
        // A function that the query calls may have changed since the last ingestion.
        if let Some((stored, _)) = view.stored.as_ref().filter(|it| it.1 == types) {
            let (input, mut counts) = (Box::new(self.scan(&layout, *stored)), Vec::new());
            let Plan::Aggregate { groups, aggregates, .. } = summary(&mut merging.plan) else { return Ok(table) };
            let groups = groups.iter().zip(&layout.keys).map(|(group, key)| (group.0, Expr::Column(key.0))).collect();
            let mut merges = layout.merges;
            for (merge, _) in merges.iter_mut().zip(aggregates).filter(|it| it.1.1.function == AggregateFunction::Count)
            {
                let id = self.id_like(merge.0);
                counts.push((std::mem::replace(&mut merge.0, id), or_else(Expr::Column(id), 0, Type::Long)));
            }
            let input = Box::new(Plan::Aggregate { input, groups, aggregates: merges });
            *summary(&mut merging.plan) = Plan::Extend { input, columns: counts };
            table = Table { is_small: self.surroundings.store().count_rows(*stored)? < SMALL_ROWS, ..merging };
        }
        Ok(table)
    }

    fn view_query(&mut self, database: &str, name: &str, view: &View) -> Result<Table> {
        let was_in_view = std::mem::replace(&mut self.is_in_view, true);
        let table = self.stored(name, &view.query, |binder| {
            let statements = kql_syntax::query(&view.query)?;
            let ends_well = |stages: &[kql_syntax::ast::Stage]| matches!(stages.last(), Some(it) if matches!(it.operator, Operator::Summarize { .. }));
            if !matches!(statements.last(), Some(Statement::Expression(it)) if matches!(&it.kind, Kind::Pipe(_, stages) if ends_well(stages))) {
                return Err(Error::semantic("The query of a materialized view must end in a summarize operator"));
            }
            Ok(binder.query(&statements, &Scope::of(database))?.remove(0))
        });
        self.is_in_view = was_in_view;
        table
    }

    fn layout(&mut self, table: &mut Table) -> Result<(Layout, Box<Plan>)> {
        let Plan::Aggregate { input, groups, aggregates } = summary(&mut table.plan) else {
            return Err(Error::semantic("The query of a materialized view must give one table"));
        };
        let keys = groups.iter().map(|it| (self.id_like(it.0), it.1.clone())).collect();
        let mut layout = Layout { keys, folds: Vec::new(), merges: Vec::new() };
        for (id, original) in aggregates.iter() {
            if matches!(original.function, AggregateFunction::Variance { .. }) {
                return Err(Error::semantic("A materialized view cannot have a variance or a standard deviation"));
            }
            let merge = if let Some(distinct) = &original.distinct {
                let (key, value) =
                    (self.key_for(&mut layout, distinct), self.key_for(&mut layout, &original.arguments[0]));
                Aggregate { distinct: Some(key), ..aggregate(original.function.clone(), value, Vec::new()) }
            } else {
                for key in &original.order {
                    let pick = aggregate(AggregateFunction::Pick, key.value.clone(), original.order.clone());
                    if let (Expr::Column(key), true) = (&key.value, layout.folds.iter().all(|it| it.1 != pick)) {
                        layout.folds.push((self.id_like(*key), pick));
                    }
                }
                let stored = self.id_like(*id);
                layout.folds.push((stored, original.clone()));
                merged(stored, original, &layout.folds)
            };
            layout.merges.push((*id, merge));
        }
        Ok((layout, std::mem::replace(input, Box::new(Table::unit().plan))))
    }

    /// In a view, what is made distinct is a column.
    fn key_for(&mut self, layout: &mut Layout, value: &Expr) -> Expr {
        if let (Expr::Column(id), true) = (value, layout.keys.iter().all(|it| it.1 != *value)) {
            layout.keys.push((self.id_like(*id), value.clone()));
        }
        layout.keys.iter().find(|it| it.1 == *value).map_or_else(|| value.clone(), |it| Expr::Column(it.0))
    }

    fn scan(&self, layout: &Layout, table: TableId) -> Plan {
        let columns = (0..).zip(layout.ids()).map(|(field, id)| (id, Field::Stored(field), self.type_of(id)));
        Plan::Scan { source: Source::Managed { table, as_of: None }, columns: columns.collect() }
    }

    fn stored_form(&self, plan: Plan) -> Partials {
        let ids = match &plan {
            Plan::Aggregate { groups, aggregates, .. } => {
                groups.iter().map(|it| it.0).chain(aggregates.iter().map(|it| it.0)).collect()
            }
            _ => Vec::new(),
        };
        let columns = ids.iter().map(|id| Column { name: String::new(), data_type: Type::Dynamic, id: *id }).collect();
        Partials { rows: Table::new(plan, columns), types: ids.iter().map(|it| self.type_of(*it)).collect() }
    }
}

impl Layout {
    fn ids(&self) -> impl Iterator<Item = ColumnId> {
        self.keys.iter().map(|it| it.0).chain(self.folds.iter().map(|it| it.0))
    }
}

/// The step below those that finish the aggregates.
fn summary(plan: &mut Plan) -> &mut Plan {
    match plan {
        Plan::Extend { input, .. } => summary(input),
        other => other,
    }
}

/// What makes one value of the many that `fold` has left in the column `stored`.
fn merged(stored: ColumnId, fold: &Aggregate, folds: &[(ColumnId, Aggregate)]) -> Aggregate {
    let stored_key = |key: &SortKey| {
        let pick = aggregate(AggregateFunction::Pick, key.value.clone(), fold.order.clone());
        folds.iter().find(|it| it.1 == pick).map(|it| SortKey { value: Expr::Column(it.0), ..*key })
    };
    let function =
        if fold.function == AggregateFunction::Count { AggregateFunction::Total } else { fold.function.clone() };
    aggregate(function, Expr::Column(stored), fold.order.iter().filter_map(stored_key).collect())
}
