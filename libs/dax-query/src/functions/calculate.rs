//! `CALCULATE`: its filters are evaluated first; then rows become filters, modifiers act, and the filters are applied.

use super::{ANY, Entry, call, keyword, plain_function, table_entry};
use crate::binder::{Binder, Bound, Member};
use crate::bound::{Rows, Scalar, Shape, Support, Table, lifting};
use crate::context::{Context, Mark};
use crate::engine::Engine;
use crate::filters::{Columns, Filter, Filters, Row};
use crate::lists::once_each;
use crate::routes::Change;
use crate::schema::{ColumnId, TableId};
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Operator, Result, Type, Value};
use std::rc::Rc;

pub const SCALARS: &[Entry<Scalar>] = &[("CALCULATE", 1, ANY, |b, a| {
    let (body, support, enter) = b.calculation(&a[1..], |it| it.scalar(&a[0]).map(|it| (it.support.clone(), it)))?;
    Ok(body.in_contexts(enter).supported(support))
})];

pub const TABLES: &[Entry<Table>] = &[
    ("CALCULATETABLE", 1, ANY, |b, a| b.calculated(&a[1..], |it| it.table(&a[0]))),
    ("RELATEDTABLE", 1, 1, |b, a| b.calculated(&[], |it| it.table(&a[0]))),
    ("KEEPFILTERS", 1, 1, |b, a| Ok(b.table(&a[0])?.keeping_filters(true))),
];

/// What `ALL` and its kin name.
#[derive(Clone)]
pub enum Target {
    Everything,
    /// Its expanded table, but for these columns.
    Table(TableId, Vec<ColumnId>),
    Columns(Vec<ColumnId>),
}

enum Modifier {
    Lift(Target),
    /// Every filter that reaches the table.
    LiftReaching(TableId),
    Restore(Target),
    Change(usize, Change),
}

impl Target {
    /// `None` for all.
    pub fn columns(&self, engine: &Engine, under: &Filters) -> Result<Option<Vec<ColumnId>>> {
        Ok(match self {
            Self::Everything => None,
            Self::Columns(columns) => Some(columns.clone()),
            Self::Table(table, kept) => {
                Some(engine.reach(*table, under)?.columns.iter().copied().filter(|it| !kept.contains(it)).collect())
            }
        })
    }

    /// Gives each column the filter of the last iteration or grouping over it.
    pub fn restore(&self, engine: &Engine, context: &Context, mut filters: Filters) -> Result<Filters> {
        let (wanted, mut done) = (self.columns(engine, &filters)?, Vec::new());
        for mark in context.trail.iter() {
            let is_open =
                |it: &ColumnId| wanted.as_ref().is_none_or(|wanted| wanted.contains(it)) && !done.contains(it);
            let (columns, shadows) = match mark {
                Mark::Iterated(shape, rows) if shape.base.is_some() || shape.lineage.iter().any(is_open) => {
                    let filter = shape.filter(engine, rows, &filters)?;
                    (filter.columns.clone(), Rc::new(vec![filter]))
                }
                Mark::Grouped(columns, outer) => (columns.clone(), outer.list.clone()),
                _ => continue,
            };
            let open = Vec::from_iter(columns.iter().copied().filter(is_open));
            let narrowed =
                |it: &Filter| if shadows.contains(it) { Some(it.clone()) } else { it.only(|it| !open.contains(&it)) };
            let lost = shadows
                .iter()
                .filter(|it| !filters.list.contains(it))
                .filter_map(|it| it.only(|it| open.contains(&it)));
            filters = filters.replaced(filters.list.iter().filter_map(narrowed).chain(lost));
            done.extend(open);
        }
        Ok(filters)
    }
}

impl Modifier {
    fn apply(&self, engine: &Engine, context: &Context, filters: Filters) -> Result<Filters> {
        Ok(match self {
            Self::Lift(target) => {
                target.columns(engine, &filters)?.map_or_else(|| filters.replaced([]), |it| filters.without(&it))
            }
            Self::LiftReaching(table) => {
                let reach = engine.reach(*table, &filters)?;
                filters.only(|it| matches!(reach.filtering(engine.schema, engine.schema.owner(it)), Ok(None)))
            }
            Self::Restore(target) => target.restore(engine, context, filters)?,
            Self::Change(link, change) => {
                Filters { changes: Rc::new([&filters.changes[..], &[(*link, *change)]].concat()), ..filters }
            }
        })
    }
}

/// Tables that are used as filters.
#[derive(Default)]
pub struct Arguments(pub Vec<Table>);

impl Arguments {
    /// Of each table, in each context.
    pub fn filters(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Vec<Filter>>> {
        let mut all = vec![Vec::new(); contexts.len()];
        for table in &self.0 {
            let rows = Vec::from_iter(table.evaluate(engine, contexts)?.into_iter().zip(contexts));
            let convert = |all: Vec<&(Rows, &Context)>| {
                all.into_iter().map(|it| table.shape.filter(engine, &it.0, &it.1.filters)).collect()
            };
            all.iter_mut()
                .zip(once_each(&rows, |it| (it.0.identity(), &it.1.filters.changes), convert)?)
                .for_each(|(all, it)| all.push(it));
        }
        Ok(all)
    }

    /// Lifts what the new filters replace.
    pub fn clear(&self, engine: &Engine, filters: &Filters, new: &[Filter]) -> Filters {
        let replacing = self.0.iter().zip(new).filter(|it| !it.0.keeps_filters);
        replacing.fold(filters.clone(), |filters, (table, filter)| {
            let dates = table.shape.lineage.iter().filter(|it| engine.schema.is_date_key(**it));
            dates.fold(filters.without(&filter.columns), |filters, date| {
                filters.only(|it| engine.schema.owner(it) != engine.schema.owner(*date))
            })
        })
    }
}

type Enter = Box<dyn Fn(&Engine, &[Context]) -> Result<Vec<Context>>>;

impl Binder<'_> {
    pub(super) fn calculated(
        &mut self,
        arguments: &[Expr],
        bind: impl FnOnce(&mut Self) -> Result<Table>,
    ) -> Result<Table> {
        let (body, support, enter) = self.calculation(arguments, |it| bind(it).map(|it| (it.support.clone(), it)))?;
        Ok(body.in_contexts(enter).supported(support))
    }

    fn calculation<T>(
        &mut self,
        arguments: &[Expr],
        bind: impl FnOnce(&mut Self) -> Result<(Support, T)>,
    ) -> Result<(T, Support, Enter)> {
        let (mut modifiers, mut tables) = (Vec::new(), Arguments::default());
        for argument in arguments.iter().filter(|it| !it.is_missing()) {
            match self.modifier(argument).map_err(|it| it.at(argument.at))? {
                Some(modifier) => modifiers.push(modifier),
                None => tables.0.push(self.filter_argument(argument)?),
            }
        }
        // Relationships decide what an expanded table is.
        modifiers.sort_by_key(|it| !matches!(it, Modifier::Change(..)));
        let transition = self.transition();
        let first_row = std::mem::replace(&mut self.frame.first_row, self.frame.scopes.len());
        let body = bind(self);
        self.frame.first_row = first_row;
        let (support, body) = body?;
        let mut lifted = transition.columns(self.schema);
        lifted.extend(tables.0.iter().filter(|it| !it.keeps_filters).flat_map(|it| it.shape.lifted(self.schema)));
        let support = modifiers.iter().fold(lifting(support, &lifted), |support, it| match it {
            Modifier::Lift(Target::Columns(columns)) | Modifier::Restore(Target::Columns(columns)) => {
                lifting(support, columns)
            }
            Modifier::Lift(Target::Table(table, _)) | Modifier::Restore(Target::Table(table, _)) => {
                lifting(support, &Shape::of_table(self.schema, *table).lifted(self.schema))
            }
            _ => None,
        });
        let enter = move |engine: &Engine, contexts: &[Context]| {
            let all = contexts.iter().zip(tables.filters(engine, contexts)?).zip(transition.apply(engine, contexts)?);
            let apply = |((context, new), filters): &((&Context, Vec<Filter>), Filters)| {
                let filters =
                    modifiers.iter().try_fold(filters.clone(), |filters, it| it.apply(engine, context, filters))?;
                Ok(if new.is_empty() {
                    filters
                } else {
                    tables.clear(engine, &filters, new).with(new.iter().filter(|it| !it.columns.is_empty()).cloned())
                })
            };
            let all = Vec::from_iter(all);
            let filters = once_each(
                &all,
                |it| (it.0.0.trail.address(), &it.0.1, &it.1),
                |all| all.into_iter().map(apply).collect(),
            )?;
            Ok(contexts.iter().zip(filters).map(|(context, filters)| context.under(filters)).collect())
        };
        Ok((body, support, Box::new(enter)))
    }

    pub(super) fn target(&mut self, arguments: &[Expr]) -> Result<Target> {
        let table = if let [only] = arguments { self.named_table(only)? } else { None };
        let columns = match table {
            Some(table) => return Ok(Target::Table(table, Vec::new())),
            None if arguments.is_empty() => return Ok(Target::Everything),
            None => arguments.iter().map(|it| self.column(it)).collect::<Result<Vec<_>>>()?,
        };
        if columns.iter().any(|it| self.schema.owner(*it) != self.schema.owner(columns[0])) {
            return Err(Error::invalid("All the columns must be of one table."));
        }
        Ok(Target::Columns(columns))
    }

    pub(super) fn model_table(&mut self, expr: &Expr) -> Result<TableId> {
        self.named_table(expr)?
            .ok_or_else(|| Error::invalid("The name of a table of the model is expected here.").at(expr.at))
    }

    /// The arguments of `ALLEXCEPT`.
    pub(super) fn exceptions(&mut self, arguments: &[Expr]) -> Result<(TableId, Vec<ColumnId>)> {
        let mut kept = Vec::new();
        for argument in &arguments[1..] {
            match self.named_table(argument)? {
                Some(table) => kept.extend(self.schema.columns(table)),
                None => kept.push(self.column(argument)?),
            }
        }
        Ok((self.model_table(&arguments[0])?, kept))
    }

    fn modifier(&mut self, expr: &Expr) -> Result<Option<Modifier>> {
        let Kind::Call(name, arguments) = &expr.kind else { return Ok(None) };
        Ok(Some(match (name.as_str(), &arguments[..]) {
            ("ALL" | "REMOVEFILTERS", _) => Modifier::Lift(self.target(arguments)?),
            ("ALLEXCEPT", [_, _, ..]) => {
                self.exceptions(arguments).map(|(table, kept)| Modifier::Lift(Target::Table(table, kept)))?
            }
            ("ALLCROSSFILTERED", [table]) => Modifier::LiftReaching(self.model_table(table)?),
            ("ALLSELECTED", _) => {
                self.program.has_shadows = true;
                Modifier::Restore(self.target(arguments)?)
            }
            ("USERELATIONSHIP", [a, b]) => Modifier::Change(self.link(a, b)?.0, Change::Use),
            ("CROSSFILTER", [a, b, direction]) => {
                let (link, is_left_from) = self.link(a, b)?;
                let (left, right) = ((!is_left_from, is_left_from), (is_left_from, !is_left_from));
                let one_way = (true, self.schema.links[link].is_from_one);
                let choices = [
                    ("NONE", (false, false)),
                    ("BOTH", (true, true)),
                    ("ONEWAY", one_way),
                    ("ONEWAY_LEFTFILTERSRIGHT", left),
                    ("ONEWAY_RIGHTFILTERSLEFT", right),
                ];
                keyword(direction, &choices)
                    .map(|(forward, back)| Modifier::Change(link, Change::Directions(forward, back)))?
            }
            _ => return Ok(None),
        }))
    }

    /// With whether the first is its `from`.
    fn link(&mut self, a: &Expr, b: &Expr) -> Result<(usize, bool)> {
        let (a, b) = (self.column(a)?, self.column(b)?);
        let found = self.schema.links.iter().position(|it| (it.from, it.to) == (a, b) || (it.from, it.to) == (b, a));
        let missing = || {
            Error::invalid(format_args!(
                "There is no relationship between {} and {}.",
                self.schema.label(a),
                self.schema.label(b)
            ))
        };
        found.map(|it| (it, self.schema.links[it].from == a)).ok_or_else(missing)
    }

    /// A table, or a condition, which stands for the combinations of its columns that meet it.
    pub(super) fn filter_argument(&mut self, expr: &Expr) -> Result<Table> {
        if let Some([inner]) = expr.arguments_of("KEEPFILTERS") {
            return Ok(self.filter_argument(inner)?.keeping_filters(true));
        }
        if let Some(arguments @ [_, _, ..]) = expr.arguments_of("TREATAS") {
            return self.retraced(arguments).map_err(|it| it.at(expr.at));
        }
        let mut found = Vec::new();
        let conflict = self.bare_columns(expr, &mut found);
        if found.is_empty() || matches!(expr.kind, Kind::Let(..)) {
            match self.bind(expr) {
                Ok(Bound::Table(table)) => return Ok(table),
                Err(error) if found.is_empty() => return Err(error),
                _ if found.is_empty() => {
                    return Err(Error::invalid("The True/False expression does not specify a column.").at(expr.at));
                }
                _ => {}
            }
        }
        if let Some(at) = conflict {
            return Err(Error::invalid(
                "A measure or CALCULATE cannot be used in a True/False expression that is used as a filter.",
            )
            .at(at));
        }
        let columns = Columns::from_iter(crate::lists::Set::from_iter(found));
        if columns.iter().any(|it| self.schema.owner(*it) != self.schema.owner(columns[0])) {
            return Err(
                Error::invalid("The True/False expression of a filter must use the columns of one table.").at(expr.at)
            );
        }
        if let Some(table) = self.listed_values(expr, columns[0])? {
            return Ok(table);
        }
        let shape = Shape::of_columns(self.schema, &columns);
        let all = Table::holding(shape, move |engine, contexts| {
            Ok(vec![engine.all_values(&columns, crate::scans::BlankRow::Assumed)?; contexts.len()])
        });
        Ok(self.over(all, |it| it.scalar(expr))?.filtered())
    }

    /// `column = value` needs no list of the column's values.
    fn listed_values(&mut self, expr: &Expr, column: ColumnId) -> Result<Option<Table>> {
        let Kind::Binary(Operator::Equal, left, right) = &expr.kind else { return Ok(None) };
        let is_plain = |it: &Expr| {
            matches!(&it.kind, Kind::Literal(_) | Kind::Word(_))
                || it.arguments_of("TRUE").is_some()
                || it.arguments_of("FALSE").is_some()
        };
        if !matches!(left.kind, Kind::Member(..)) || !is_plain(right) {
            return Ok(None);
        }
        let (value, at) = (self.scalar(right)?, expr.at);
        Ok(Some(Table::holding(Shape::of_columns(self.schema, &[column]), move |engine, contexts| {
            let zero = Type::zero(engine.database.column(column)?.data_type);
            let rows = |value: &Value| match zero.compare(value).map_err(|it| it.at(at))?.is_eq() {
                true => Ok(Rc::new(vec![Row::from([Value::Blank]), Row::from([zero.clone()])])),
                false => Ok(Rc::new(vec![Row::from([value.clone()])])),
            };
            once_each(&value.evaluate(engine, contexts)?, |it| it, |all| all.into_iter().map(rows).collect())
        })))
    }

    /// Finds the model's columns whose current values the expression uses. Gives the place of any measure.
    fn bare_columns(&mut self, expr: &Expr, found: &mut Vec<ColumnId>) -> Option<usize> {
        let inner: Vec<&Expr> = match &expr.kind {
            Kind::Member(table, name) => {
                match self.member(table.as_deref(), name) {
                    Ok(Member::Measure(_)) => return Some(expr.at),
                    Ok(_) => found.extend(self.column(expr)),
                    Err(_) => {}
                }
                return None;
            }
            Kind::Call(name, _) if name == "CALCULATE" => return Some(expr.at),
            Kind::Call(name, arguments) if name == "IN" => arguments
                .iter()
                .filter(|it| !matches!(&it.kind, Kind::Call(name, _) if table_entry(name).is_some()))
                .collect(),
            Kind::Call(name, arguments) if name == "CONTAINSROW" => arguments.iter().skip(1).collect(),
            Kind::Call(name, arguments)
                if plain_function(name, arguments).is_some() || super::logic::SCALARS.iter().any(|it| it.0 == name) =>
            {
                arguments.iter().collect()
            }
            Kind::Negation(operand) => vec![operand],
            Kind::Binary(_, left, right) => vec![left, right],
            Kind::Row(cells) => cells.iter().collect(),
            Kind::Let(variables, body) => variables.iter().map(|it| &it.1).chain([&**body]).collect(),
            _ => Vec::new(),
        };
        inner.into_iter().fold(None, |first, it| first.or(self.bare_columns(it, found)))
    }

    /// `CALCULATETABLE(DISTINCT(column))` for a column, and otherwise a filter of one column.
    pub(super) fn column_argument(&mut self, expr: &Expr) -> Result<Table> {
        let table = match expr.kind {
            Kind::Member(..) => self.table(&call("CALCULATETABLE", &[&call("DISTINCT", &[expr])]))?,
            _ => self.filter_argument(expr)?,
        };
        if table.shape.fields.len() == 1 {
            Ok(table)
        } else {
            Err(Error::invalid("A column, or a table of one column, is expected here.").at(expr.at))
        }
    }
}
