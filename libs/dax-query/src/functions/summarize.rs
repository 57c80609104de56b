//! Grouping a table's rows: `SUMMARIZE` and `GROUPBY`.

use super::tables::joined;
use super::{ANY, Entry, named_pairs, text_literal};
use crate::binder::{Binder, Bound, RowScope, Scope};
use crate::bound::{Field, Form, Held, Rows, Scalar, Shape, Table, evaluate_all};
use crate::context::{Context, Entry as Binding, Mark};
use crate::engine::Engine;
use crate::filters::{Columns, Filter, Row};
use crate::iteration::Loop;
use crate::lists::{Map, by_kind, once_each, picked};
use crate::scans::{RowExpr, Want};
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Result, Value};
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] = &[
    ("SUMMARIZE", 2, ANY, summarize),
    ("GROUPBY", 1, ANY, group_by),
    ("CURRENTGROUP", 0, 0, |b, _| match b.variable(CURRENT_GROUP) {
        Some(Bound::Table(table)) => Ok(table),
        _ => Err(Error::invalid("CURRENTGROUP can be used only in GROUPBY.")),
    }),
];

/// No variable can have this name.
const CURRENT_GROUP: &str = "current group";

/// Each group's key, and its rows.
type Groups = Rc<Vec<(Row, Rows)>>;

struct Grouping {
    keys: Loop<Vec<Scalar>>,
    fields: Vec<Field>,
}

impl Grouping {
    fn bind(binder: &mut Binder, table: Table, keys: &[&Expr]) -> Result<Self> {
        let source = table.shape.clone();
        let bound = binder
            .over(table, |binder| keys.iter().map(|it| binder.current_or_related(it)).collect::<Result<Vec<_>>>())?;
        let field = |(key, scalar): (&&Expr, &Scalar)| match (&key.kind, &scalar.form) {
            (Kind::Member(table, name), _) if let Some(at) = source.find(table.as_deref(), name) => {
                Some(Field { is_whole: false, ..source.fields[at].clone() })
            }
            (_, Form::OfRow(_, RowExpr::Column(column))) => Some(Field::of(binder.schema, *column)),
            _ => None,
        };
        Ok(Self { fields: keys.iter().zip(&bound.body).filter_map(field).collect(), keys: bound })
    }

    fn groups(&self, engine: &Engine, contexts: &[Context], sources: &[Rows]) -> Result<Vec<Groups>> {
        by_kind(sources.iter().map(|it| it.selection().is_some() && !self.fields.is_empty()), |is_stored, members| {
            let (contexts, sources) = (picked(contexts, members), picked(sources, members));
            if !is_stored {
                let passes = self.keys.passes(engine, (&contexts, &sources), crate::iteration::Need::Rows, |it| {
                    evaluate_all(&self.keys.body, engine, it)
                })?;
                return once_each(&passes, Rc::as_ptr, |all| {
                    Ok(all.into_iter().map(|it| partitioned(&it.results, &it.rows)).collect())
                });
            }
            let columns = Columns::from_iter(self.fields.iter().filter_map(|it| it.lineage));
            let selections = Vec::from_iter(sources.iter().filter_map(Rows::selection).cloned());
            let narrow = |(keys, selection): (Held, &crate::filters::Selection)| {
                Rc::new(
                    keys.iter()
                        .map(|key| {
                            (
                                key.clone(),
                                Rows::Stored(selection.narrowed(Filter::of_row(columns.clone(), key.clone()))),
                            )
                        })
                        .collect(),
                )
            };
            Ok(engine.select(&selections, Want::groups(&columns))?.into_iter().zip(&selections).map(narrow).collect())
        })
    }

    /// A row for each group: its key, and the values in the context that `enter` makes for it.
    fn table(
        self,
        shape: Rc<Shape>,
        values: Vec<Scalar>,
        enter: impl Fn(&Engine, &Context, &(Row, Rows)) -> Result<Context> + 'static,
    ) -> Table {
        let (key_shape, support) = (Rc::new(self.fields.clone()), self.keys.table.support.clone());
        let run = Table::holding(shape, move |engine, contexts| {
            let (sources, mut cells) = (self.keys.table.evaluate(engine, contexts)?, Vec::new());
            let groups = self.groups(engine, contexts, &sources)?;
            for (context, groups) in contexts.iter().zip(&groups).filter(|_| !values.is_empty()) {
                let mut outer = context.clone();
                if engine.program.has_shadows {
                    let keys = Rows::Held(Rc::new(groups.iter().map(|it| it.0.clone()).collect()));
                    outer.trail = outer.trail.with(Mark::Iterated(Shape::new(engine.schema, key_shape.to_vec()), keys));
                }
                cells.extend(groups.iter().map(|it| enter(engine, &outer, it)).collect::<Result<Vec<_>>>()?);
                crate::check_size(cells.len())?;
            }
            let mut results = evaluate_all(&values, engine, &cells)?.into_iter();
            let mut row = |key: &Row| results.next().map_or_else(|| key.clone(), |it| joined(key, &it));
            Ok(groups.iter().map(|groups| Rc::new(groups.iter().map(|it| row(&it.0)).collect())).collect())
        });
        run.supported(support)
    }
}

fn partitioned(keys: &[Row], rows: &[Row]) -> Groups {
    let mut groups = Map::<&Row, Vec<Row>>::default();
    keys.iter().zip(rows).for_each(|(key, row)| groups.entry(key).or_default().push(row.clone()));
    Rc::new(groups.into_iter().map(|(key, rows)| (key.clone(), Rows::Held(Rc::new(rows)))).collect())
}

/// Those before the first name in quotes, and the rest.
pub(super) fn before_names(arguments: &[Expr]) -> (&[Expr], &[Expr]) {
    arguments.split_at(arguments.iter().position(|it| text_literal(it).is_some()).unwrap_or(arguments.len()))
}

/// The columns of a `ROLLUPGROUP`, or just the one.
pub(super) fn rolled_together(expr: &Expr) -> &[Expr] {
    expr.arguments_of("ROLLUPGROUP").unwrap_or(std::slice::from_ref(expr))
}

fn summarize(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (table, (keys, named)) = (binder.table(&arguments[0])?, before_names(&arguments[1..]));
    let (mut all, mut lengths, pairs) = (Vec::new(), Vec::new(), named_pairs(named)?);
    for key in keys {
        let rolled = key.arguments_of("ROLLUP").or(key.arguments_of("ROLLUPGROUP").map(|_| std::slice::from_ref(key)));
        for level in rolled.unwrap_or(std::slice::from_ref(key)) {
            lengths.extend(rolled.map(|_| all.len()));
            all.extend(rolled_together(level));
        }
    }
    let fields = Grouping::bind(binder, table.clone(), &all)?.fields;
    let shape = binder.shape(fields.iter().cloned().chain(pairs.iter().map(|it| Field::named(it.0))).collect())?;
    let mut levels = Vec::new();
    for length in [all.len()].into_iter().chain(lengths.into_iter().rev()) {
        let outer = std::mem::replace(
            &mut binder.frame.rolled_up,
            fields[length..].iter().filter_map(|it| it.lineage).collect(),
        );
        let level = level(binder, table.clone(), &all[..length], &pairs, shape.clone());
        binder.frame.rolled_up = outer;
        levels.push((length, level?));
    }
    if levels.len() == 1 {
        return Ok(levels.remove(0).1);
    }
    let (lengths, tables): (Vec<_>, _) = levels.into_iter().unzip();
    let padded = move |length: usize, row: &Row| {
        Row::from([&row[..length], &vec![Value::Blank; fields.len() - length], &row[length..]].concat())
    };
    Ok(super::sets::combined(shape, tables, move |all| {
        Ok(all.iter().zip(&lengths).flat_map(|(rows, length)| rows.iter().map(|it| padded(*length, it))).collect())
    }))
}

/// An added column sees its group's key as the current row, and the group's rows as a filter.
fn level(
    binder: &mut Binder,
    table: Table,
    keys: &[&Expr],
    pairs: &[(&str, &Expr)],
    shape: Rc<Shape>,
) -> Result<Table> {
    let (source, keeps_filters) = (table.shape.clone(), table.keeps_filters);
    let grouping = Grouping::bind(binder, table, keys)?;
    let row = RowScope { shape: Shape::new(binder.schema, grouping.fields.clone()), keeps_filters, used: Vec::new() };
    let (values, _) = binder.scoped(Scope::Row(row), |binder| pairs.iter().map(|it| binder.scalar(it.1)).collect())?;
    binder.frame.reads_filters = true;
    Ok(grouping.table(shape, values, move |engine, context, (key, rows)| {
        let filter = source.filter(engine, rows, &context.filters)?;
        let filters = if keeps_filters { context.filters.clone() } else { context.filters.without(&filter.columns) };
        Ok(context.under(filters.with(filter.only(|_| true))).with(Binding::Row(key.clone(), None)))
    }))
}

fn group_by(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (table, (keys, named)) = (binder.table(&arguments[0])?, before_names(&arguments[1..]));
    let (scope, pairs) = (Scope::Variable(CURRENT_GROUP.into(), Some(table.shape.clone()), None), named_pairs(named)?);
    let grouping = Grouping::bind(binder, table, &Vec::from_iter(keys))?;
    let shape =
        binder.shape(grouping.fields.iter().cloned().chain(pairs.iter().map(|it| Field::named(it.0))).collect())?;
    let (values, _) = binder.scoped(scope, |binder| pairs.iter().map(|it| binder.scalar(it.1)).collect())?;
    Ok(grouping.table(shape, values, |_, context, group| Ok(context.with(Binding::Table(Ok(group.1.clone()))))))
}
