//! Bound expressions: what they give for a list of contexts, and what is known of them beforehand.

use crate::context::Context;
use crate::engine::Engine;
use crate::filters::{Allowed, Columns, Filter, Filters, Row, Selection, Tuples};
use crate::lists::{by_kind, once_each};
use crate::scans::RowExpr;
use crate::schema::{ColumnId, Schema, TableId};
use dax_values::{Error, Result, Value};
use std::rc::Rc;
use tabular_model::same_name;

pub type Held = Rc<Vec<Row>>;
type Run<T> = Rc<dyn Fn(&Engine, &[Context]) -> Result<Vec<T>>>;

/// The result is BLANK or empty if each of these tables is empty, once the filters on its columns are lifted. `None`
/// promises nothing.
pub type Support = Option<Vec<(TableId, Vec<ColumnId>)>>;

#[derive(Clone)]
pub struct Scalar {
    run: Run<Value>,
    pub form: Form,
    pub support: Support,
}

#[derive(Clone)]
pub enum Form {
    Opaque,
    Constant(Value),
    /// The host's engine can compute it from the row in this scope.
    OfRow(usize, RowExpr),
    Measure,
}

#[derive(Clone)]
pub struct Table {
    run: Run<Rows>,
    pub shape: Rc<Shape>,
    pub support: Support,
    /// Whether its rows narrow the filters on their columns, and do not replace them.
    pub keeps_filters: bool,
}

#[derive(Clone)]
pub enum Rows {
    Held(Held),
    /// Only of a shape that is exactly a table of the model.
    Stored(Selection),
}

pub struct Shape {
    pub fields: Vec<Field>,
    /// The table whose columns all come first, if no other field has lineage.
    pub base: Option<TableId>,
    /// The fields that have lineage, once for each column.
    pub traced: Vec<usize>,
    pub lineage: Columns,
}

#[derive(Clone)]
pub struct Field {
    pub table: Option<String>,
    pub name: String,
    pub lineage: Option<ColumnId>,
    /// Whether it came with all the other columns of its table.
    pub is_whole: bool,
}

pub fn either(supports: impl IntoIterator<Item = Support>) -> Support {
    supports.into_iter().collect::<Option<Vec<_>>>().map(|it| it.concat())
}

pub fn lifting(support: Support, columns: &[ColumnId]) -> Support {
    support.map(|all| all.into_iter().map(|(table, lifted)| (table, [&lifted, columns].concat())).collect())
}

impl Scalar {
    pub fn new(run: impl Fn(&Engine, &[Context]) -> Result<Vec<Value>> + 'static) -> Self {
        Self { run: Rc::new(run), form: Form::Opaque, support: None }
    }

    pub fn constant(value: impl Into<Value>) -> Self {
        let value = value.into();
        let (form, support) = (Form::Constant(value.clone()), value.is_blank().then(Vec::new));
        Self { form, support, ..Self::new(move |_, contexts| Ok(vec![value.clone(); contexts.len()])) }
    }

    /// Of one context at a time.
    pub fn each(run: impl Fn(&Engine, &Context) -> Result<Value> + 'static) -> Self {
        Self::new(move |engine, contexts| contexts.iter().map(|it| run(engine, it)).collect())
    }

    pub fn evaluate(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Value>> {
        if contexts.is_empty() { Ok(Vec::new()) } else { (self.run)(engine, contexts) }
    }

    pub fn supported(self, support: Support) -> Self {
        Self { support, ..self }
    }

    /// In the contexts that `enter` makes of those given.
    pub fn in_contexts(self, enter: impl Fn(&Engine, &[Context]) -> Result<Vec<Context>> + 'static) -> Self {
        let support = self.support.clone();
        Self::new(move |engine, contexts| self.evaluate(engine, &enter(engine, contexts)?)).supported(support)
    }

    pub fn formed(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn explained(self, explain: impl Fn(Error) -> Error + 'static) -> Self {
        let run = self.run;
        Self { run: Rc::new(move |engine, contexts| run(engine, contexts).map_err(&explain)), ..self }
    }
}

/// A row of their values for each context.
pub fn evaluate_all(scalars: &[Scalar], engine: &Engine, contexts: &[Context]) -> Result<Vec<Row>> {
    let mut columns = scalars.iter().map(|it| it.evaluate(engine, contexts)).collect::<Result<Vec<_>>>()?;
    Ok((0..contexts.len()).map(|row| columns.iter_mut().map(|it| std::mem::take(&mut it[row])).collect()).collect())
}

impl Table {
    pub fn new(shape: Rc<Shape>, run: impl Fn(&Engine, &[Context]) -> Result<Vec<Rows>> + 'static) -> Self {
        Self { run: Rc::new(run), shape, support: None, keeps_filters: false }
    }

    pub fn holding(shape: Rc<Shape>, run: impl Fn(&Engine, &[Context]) -> Result<Vec<Held>> + 'static) -> Self {
        Self::new(shape, move |engine, contexts| Ok(run(engine, contexts)?.into_iter().map(Rows::Held).collect()))
    }

    pub fn constant(shape: Rc<Shape>, rows: Vec<Row>) -> Self {
        let rows = Rc::new(rows);
        Self::holding(shape, move |_, contexts| Ok(vec![rows.clone(); contexts.len()]))
    }

    /// Under the filters that `visible` makes of each context's.
    pub fn stored(schema: &Schema, table: TableId, has_blank_row: bool, visible: fn(&Filters) -> Filters) -> Self {
        let select = move |it: &Context| {
            Rows::Stored(Selection { has_blank_row, ..Selection::new(table, visible(&it.filters)) })
        };
        Self::new(Shape::of_table(schema, table), move |_, contexts| Ok(contexts.iter().map(select).collect()))
    }

    pub fn evaluate(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Rows>> {
        if contexts.is_empty() { Ok(Vec::new()) } else { (self.run)(engine, contexts) }
    }

    pub fn held(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Held>> {
        fetch(&self.evaluate(engine, contexts)?, |selections| engine.rows(selections))
    }

    pub fn in_contexts(self, enter: impl Fn(&Engine, &[Context]) -> Result<Vec<Context>> + 'static) -> Self {
        let run = self.run;
        Self { run: Rc::new(move |engine, contexts| run(engine, &enter(engine, contexts)?)), ..self }
    }

    pub fn keeping_filters(self, keeps_filters: bool) -> Self {
        Self { keeps_filters, ..self }
    }

    /// What `convert` makes of its rows, once for the contexts that share them.
    pub fn map_held<T: Clone>(
        &self,
        engine: &Engine,
        contexts: &[Context],
        convert: impl Fn(&Held) -> Result<T>,
    ) -> Result<Vec<T>> {
        once_each(&self.held(engine, contexts)?, Rc::as_ptr, |all| all.into_iter().map(convert).collect())
    }

    pub fn supported(self, support: Support) -> Self {
        Self { support, ..self }
    }

    pub fn explained(self, explain: impl Fn(Error) -> Error + 'static) -> Self {
        let run = self.run;
        Self { run: Rc::new(move |engine, contexts| run(engine, contexts).map_err(&explain)), ..self }
    }
}

/// Has `read` fetch those that are stored.
pub fn fetch(all: &[Rows], read: impl Fn(&[Selection]) -> Result<Vec<Held>>) -> Result<Vec<Held>> {
    by_kind(all.iter().map(|it| it.selection().is_some()), |is_stored, members| match is_stored {
        true => read(&Vec::from_iter(members.iter().filter_map(|it| all[*it].selection().cloned()))),
        false => Ok(members.iter().filter_map(|it| all[*it].held().cloned()).collect()),
    })
}

impl Rows {
    pub fn selection(&self) -> Option<&Selection> {
        if let Self::Stored(selection) = self { Some(selection) } else { None }
    }

    pub fn held(&self) -> Option<&Held> {
        if let Self::Held(rows) = self { Some(rows) } else { None }
    }

    /// Equal for the same rows, for as long as they live.
    pub fn identity(&self) -> (Option<*const Vec<Row>>, Option<&Selection>) {
        (self.held().map(Rc::as_ptr), self.selection())
    }
}

impl Field {
    pub fn named(name: &str) -> Self {
        Self { table: None, name: name.into(), lineage: None, is_whole: false }
    }

    pub fn of(schema: &Schema, column: ColumnId) -> Self {
        let table = Some(schema.table(schema.owner(column)).name.clone());
        Self { table, lineage: Some(column), ..Self::named(&schema.column(column).name) }
    }

    /// As a query's result has it.
    pub fn title(&self) -> String {
        format!("{}[{}]", self.table.as_deref().unwrap_or_default(), self.name)
    }
}

impl Shape {
    pub fn new(schema: &Schema, fields: Vec<Field>) -> Rc<Self> {
        let is_first = |at: &usize| {
            fields[*at].lineage.is_some_and(|it| fields[..*at].iter().all(|other| other.lineage != Some(it)))
        };
        let traced = Vec::from_iter((0..fields.len()).filter(is_first));
        let lineage = Columns::from_iter(traced.iter().filter_map(|it| fields[*it].lineage));
        let is_base = |table: &TableId| {
            schema.columns(*table).eq(lineage.iter().copied()) && fields[..lineage.len()].iter().all(|it| it.is_whole)
        };
        Rc::new(Self { base: lineage.first().map(|it| schema.owner(*it)).filter(is_base), fields, traced, lineage })
    }

    pub fn of_columns(schema: &Schema, columns: &[ColumnId]) -> Rc<Self> {
        Self::new(schema, columns.iter().map(|it| Field::of(schema, *it)).collect())
    }

    pub fn of_table(schema: &Schema, table: TableId) -> Rc<Self> {
        let fields = Vec::from_iter(schema.columns(table).map(|it| Field { is_whole: true, ..Field::of(schema, it) }));
        Rc::new(Self {
            base: Some(table),
            traced: (0..fields.len()).collect(),
            lineage: schema.columns(table).collect(),
            fields,
        })
    }

    /// Of a bare name, an added column comes first.
    pub fn find(&self, table: Option<&str>, name: &str) -> Option<usize> {
        let is_of = |it: &Field| {
            it.table.as_deref().zip(table).map_or(it.table.is_none() == table.is_none(), |(a, b)| same_name(a, b))
        };
        let named = |is_meant: &dyn Fn(&Field) -> bool| {
            self.fields.iter().position(|it| same_name(&it.name, name) && is_meant(it))
        };
        named(&is_of).or_else(|| named(&|_| table.is_none()))
    }

    /// The fields from which a filter is made, and their columns.
    pub fn identity(&self, schema: &Schema) -> (Vec<usize>, Columns) {
        match self.base.map(|it| schema.identity(it)) {
            Some(columns) => (columns.iter().map(|it| schema.position(*it)).collect(), columns.into()),
            None => (self.traced.clone(), self.lineage.clone()),
        }
    }

    /// Its rows as a filter. One on a table of the model is on its expanded table.
    pub fn filter(&self, engine: &Engine, rows: &Rows, under: &Filters) -> Result<Filter> {
        match rows {
            Rows::Stored(selection) => engine.filter_of(selection.clone()),
            Rows::Held(rows) => {
                let (fields, columns) = self.identity(engine.schema);
                self.listing(engine, Filter::new(columns, Tuples::project(rows.iter(), &fields)), under)
            }
        }
    }

    /// Likewise, from a filter on its identity.
    pub fn listing(&self, engine: &Engine, listed: Filter, under: &Filters) -> Result<Filter> {
        let Some(table) = self.base else { return Ok(listed) };
        let has_blank_row = matches!(&listed.allowed, Allowed::Tuples(it) if it.has_blank());
        engine.filter_of(Selection { table, filters: under.replaced([listed]), has_blank_row, is_listed: true })
    }
}
