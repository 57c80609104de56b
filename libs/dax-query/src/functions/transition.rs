//! Context transition: each current row becomes a filter, from the outermost in.

use crate::binder::Binder;
use crate::bound::Shape;
use crate::context::{Context, filters_of};
use crate::engine::Engine;
use crate::filters::{Columns, Filter, Filters};
use crate::lists::once_each;
use crate::schema::{ColumnId, Schema};
use dax_values::Result;
use std::rc::Rc;

pub struct Transition(Vec<Step>);

struct Step {
    distance: usize,
    shape: Rc<Shape>,
    /// Of the row's identity.
    fields: Vec<usize>,
    columns: Columns,
    keeps_filters: bool,
}

impl Binder<'_> {
    /// Without counting the rows as used.
    pub fn pending_transition(&self) -> Transition {
        let steps = self.rows().map(|(scope, row)| {
            let ((fields, columns), distance) = (row.shape.identity(self.schema), self.frame.scopes.len() - 1 - scope);
            Step { distance, shape: row.shape.clone(), fields, columns, keeps_filters: row.keeps_filters }
        });
        Transition(Vec::from_iter(steps.filter(|it| !it.fields.is_empty())).into_iter().rev().collect())
    }

    pub fn transition(&mut self) -> Transition {
        let transition = self.pending_transition();
        for step in &transition.0 {
            self.note_use(self.frame.scopes.len() - 1 - step.distance, &step.fields);
        }
        self.frame.reads_filters = true;
        transition
    }
}

impl Shape {
    /// At least those from which its rows, as a filter, lift others.
    pub fn lifted(&self, schema: &Schema) -> Vec<ColumnId> {
        let mut tables = crate::lists::Set::from_iter(self.base);
        for _ in schema.tables() {
            let ends =
                schema.links.iter().flat_map(|it| [(it.from, it.to, it.is_to_one), (it.to, it.from, it.is_from_one)]);
            let next = Vec::from_iter(
                ends.filter(|it| it.2 && tables.contains(&schema.owner(it.0))).map(|it| schema.owner(it.1)),
            );
            if next.into_iter().filter(|it| tables.insert(*it)).count() == 0 {
                break;
            }
        }
        tables.extend(self.lineage.iter().filter(|it| schema.is_date_key(**it)).map(|it| schema.owner(*it)));
        tables.into_iter().flat_map(|it| schema.columns(it)).chain(self.lineage.iter().copied()).collect()
    }
}

impl Transition {
    pub fn columns(&self, schema: &Schema) -> Vec<ColumnId> {
        self.0.iter().flat_map(|it| it.shape.lifted(schema)).collect()
    }

    pub fn apply(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Filters>> {
        self.0.iter().try_fold(filters_of(contexts), |filters, step| {
            let lifted = once_each(
                &filters,
                |it| it,
                |all| {
                    let lift = |it: &Filters| {
                        let columns = step.shape.base.map(|table| engine.reach(table, it)).transpose()?;
                        Ok(it.without(columns.as_ref().map_or(&step.columns, |it| &it.columns)))
                    };
                    all.into_iter().map(|it| if step.keeps_filters { Ok(it.clone()) } else { lift(it) }).collect()
                },
            )?;
            let add = |(context, filters): (&Context, Filters)| {
                let row = step.fields.iter().map(|it| context.field(step.distance, *it)).collect();
                Ok(filters.with([step
                    .shape
                    .listing(engine, Filter::of_row(step.columns.clone(), row), &filters)?
                    .in_scope()]))
            };
            contexts.iter().zip(lifted).map(add).collect()
        })
    }

    pub fn contexts(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Context>> {
        Ok(contexts
            .iter()
            .zip(self.apply(engine, contexts)?)
            .map(|(context, filters)| context.under(filters))
            .collect())
    }
}
