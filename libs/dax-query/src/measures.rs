//! Measures, and the calculation items that wrap them.

use crate::binder::Binder;
use crate::bound::{Form, Scalar, lifting};
use crate::context::{Chain, Context, Mark, filters_of};
use crate::engine::Engine;
use crate::lists::{by_kind, once_each, picked};
use crate::scans::{BlankRow, Want};
use crate::schema::{ColumnId, Schema, TableId};
use dax_syntax::ast::Expr;
use dax_syntax::bracketed;
use dax_values::{Error, Result, Value};
use std::cmp::Reverse;
use tabular_model::{Formula, Named, same_name};

pub struct Measure {
    pub name: String,
    pub table: TableId,
    /// Among its table's, unless only the query defines it.
    pub position: Option<usize>,
    state: State,
}

enum State {
    /// With the query's definition, if it has one.
    Unbound(Option<Expr>),
    Binding,
    Bound(Scalar),
}

pub struct Group {
    table: TableId,
    names: ColumnId,
    /// Its items, and then what stands for no selection, and for one of several or of none.
    items: Vec<(Value, Option<Result<Scalar>>)>,
}

impl Group {
    pub fn faults(&self) -> impl Iterator<Item = Error> {
        self.items.iter().filter_map(|it| it.1.as_ref()?.as_ref().err().cloned())
    }
}

impl Measure {
    pub fn all_of(schema: &Schema) -> Vec<Self> {
        let of_table = |table| {
            let measures = schema.table(table).measures.iter().enumerate();
            measures.map(move |(at, it)| Self {
                name: it.name.clone(),
                table,
                position: Some(at),
                state: State::Unbound(None),
            })
        };
        schema.tables().flat_map(of_table).collect()
    }

    pub fn definition<'a>(&self, schema: &'a Schema) -> Option<&'a tabular_model::Measure> {
        schema.table(self.table).measures.get(self.position?)
    }
}

impl Binder<'_> {
    /// It replaces the model's of that name, in other measures too.
    pub fn define_measure(&mut self, table: TableId, name: &str, body: &Expr) {
        let (measures, state) = (&mut self.program.measures, State::Unbound(Some(body.clone())));
        match measures.iter_mut().find(|it| same_name(&it.name, name)) {
            Some(known) => known.state = state,
            None => measures.push(Measure { name: name.into(), table, position: None, state }),
        }
    }

    pub fn measure(&mut self, id: usize) -> Result<Scalar> {
        let support = self.measure_body(id)?.support;
        let transition = self.transition();
        let support = lifting(support, &transition.columns(self.schema));
        let call = Scalar::new(move |engine, contexts| engine.measure(id, &transition.contexts(engine, contexts)?));
        Ok(call.supported(support).formed(Form::Measure))
    }

    fn measure_body(&mut self, id: usize) -> Result<Scalar> {
        let measure = &mut self.program.measures[id];
        let (label, definition) = (bracketed(&measure.name), measure.definition(self.schema));
        let own = match &measure.state {
            State::Bound(body) => return Ok(body.clone()),
            State::Binding => {
                return Err(Error::invalid(format_args!(
                    "A circular dependency was detected: the measure {label} uses itself."
                )));
            }
            State::Unbound(own) => own.clone(),
        };
        measure.state = State::Binding;
        let body = self.apart(own.is_some(), |it| match (&own, definition) {
            (Some(body), _) => it.scalar(body),
            (None, definition) => {
                it.formula(definition.map_or(&Formula::default(), |it| &it.expression), format!("measure {label}"))
            }
        });
        self.program.measures[id].state = body.clone().map_or(State::Unbound(own), State::Bound);
        body
    }

    /// A group that nothing mentions has no selection, which matters only if it has a formula for that.
    pub fn bind_groups(&mut self) {
        let schema = self.schema;
        let mut groups =
            Vec::from_iter(schema.tables().filter_map(|it| Some((it, schema.table(it).calculation_group.as_ref()?))));
        while let Some(at) =
            groups.iter().position(|it| self.mentioned.contains(&it.0) || it.1.no_selection_expression.is_some())
        {
            let (table, group) = groups.remove(at);
            let mut bind = |name: &str, formula: Option<&Formula>| {
                let subject = format!("calculation item '{name}' of '{}'", schema.table(table).name);
                (name.into(), formula.map(|formula| self.apart(false, |it| it.formula(formula, subject))))
            };
            let mut items =
                Vec::from_iter(group.calculation_items.iter().map(|it| bind(&it.name, Some(&it.expression))));
            for special in [&group.no_selection_expression, &group.multiple_or_empty_selection_expression] {
                items.push(bind("", special.as_ref().map(|it: &Named| &it.expression)));
            }
            let names = schema.columns(table).find(|it| same_name(schema.column(*it).source(), "Name"));
            self.program.groups.extend(names.map(|names| Group { table, names, items }));
        }
        self.program
            .groups
            .sort_by_key(|it| Reverse(schema.table(it.table).calculation_group.as_ref().map(|it| it.precedence)));
    }
}

impl Context {
    /// The one that a calculation item is being applied to.
    pub fn selected_measure(&self) -> Option<usize> {
        self.trail.iter().find_map(|it| if let Mark::Applied { measure, .. } = it { Some(*measure) } else { None })
    }
}

impl Engine<'_> {
    /// The contexts' rows have become filters.
    pub fn measure(&self, id: usize, contexts: &[Context]) -> Result<Vec<Value>> {
        let State::Bound(body) = &self.program.measures[id].state else {
            return Err(Error::failed("The measure is not bound."));
        };
        once_each(
            contexts,
            |it| (&it.filters, it.trail.address()),
            |contexts| {
                let contexts =
                    Vec::from_iter(contexts.into_iter().map(|it| Context { scope: Chain::default(), ..it.clone() }));
                if self.program.groups.is_empty() {
                    return body.evaluate(self, &contexts);
                }
                by_kind(self.next_items(&contexts)?, |next, members| {
                    let mut contexts = picked(&contexts, members);
                    let Some(((group, item), Some(formula))) =
                        next.map(|it| (it, &self.program.groups[it.0].items[it.1].1))
                    else {
                        return body.evaluate(self, &contexts);
                    };
                    contexts
                        .iter_mut()
                        .for_each(|it| it.trail = it.trail.with(Mark::Applied { group, item, measure: id }));
                    formula.clone()?.evaluate(self, &contexts)
                })
            },
        )
    }

    /// The group and the item to apply first. No item is applied within itself.
    fn next_items(&self, contexts: &[Context]) -> Result<Vec<Option<(usize, usize)>>> {
        let mut next = vec![None; contexts.len()];
        for (id, group) in self.program.groups.iter().enumerate() {
            let selections =
                self.scan(group.table, &filters_of(contexts), Want::groups(&[group.names]), BlankRow::Never)?;
            for ((context, names), next) in contexts.iter().zip(selections).zip(&mut next) {
                let item = match &names[..] {
                    _ if !context.filters.touches(|it| self.schema.owner(it) == group.table)
                        && group.items.len() != 3 =>
                    {
                        Some(group.items.len() - 2)
                    }
                    [only] => group.items.iter().position(|it| it.0 == only[0]),
                    _ => Some(group.items.len() - 1),
                };
                let is_applied = |wanted| {
                    context
                        .trail
                        .iter()
                        .any(|it| matches!(it, Mark::Applied { group, item, .. } if (*group, *item) == (id, wanted)))
                };
                *next = next.or(item.filter(|it| group.items[*it].1.is_some() && !is_applied(*it)).map(|it| (id, it)));
            }
        }
        Ok(next)
    }
}
