//! Resolves names, and turns a tree into closures. Functions bind their own arguments.

use crate::bound::{Field, Form, Rows, Scalar, Shape, Support, Table};
use crate::context::{Context, Entry};
use crate::filters::Row;
use crate::lists::each_or_error;
use crate::measures::{Group, Measure};
use crate::query::Reader;
use crate::scans::{RowExpr, Total};
use crate::schema::{ColumnId, Schema, TableId};
use crate::storage::Database;
use dax_syntax::ast::{Expr, Kind};
use dax_syntax::{bracketed, quoted};
use dax_values::{Error, Result, Value};
use std::rc::Rc;
use tabular_model::{Formula, Permission, same_name};

/// Of expressions, through every measure that they use.
const MAX_DEPTH: usize = 400;

#[derive(Clone)]
pub enum Bound {
    Scalar(Scalar),
    Table(Table),
}

/// What the binder has found that the engine needs besides the closures.
#[derive(Default)]
pub struct Program {
    pub measures: Vec<Measure>,
    /// Those that the query mentions, with the highest precedence first.
    pub groups: Vec<Group>,
    /// A scan for one of a table's totals computes them all, since the others' scans are often the same.
    pub totals: Vec<(TableId, Total)>,
    pub has_shadows: bool,
    /// For each of the reader's roles, the rows that it permits of each table that it filters.
    pub roles: Vec<Vec<Table>>,
}

pub enum Scope {
    Row(RowScope),
    /// With its shape, if it is a table.
    Variable(String, Option<Rc<Shape>>, Support),
}

pub struct RowScope {
    pub shape: Rc<Shape>,
    pub keeps_filters: bool,
    pub used: Vec<usize>,
}

/// Of the formula that is being bound.
#[derive(Default)]
pub struct Frame {
    pub scopes: Vec<Scope>,
    /// The rows in scopes before this have become filters.
    pub first_row: usize,
    /// The outermost scope that has been read.
    pub outermost: usize,
    pub reads_filters: bool,
    pub is_in_query: bool,
    /// The columns that `ISSUBTOTAL` is true of.
    pub rolled_up: Vec<ColumnId>,
}

pub struct Binder<'a> {
    pub schema: &'a Schema,
    pub program: Program,
    pub frame: Frame,
    pub globals: Vec<(String, Bound)>,
    pub mentioned: Vec<TableId>,
    /// Those of the reader, while they restrict what may be named.
    pub roles: Vec<usize>,
    depth: usize,
}

pub enum Member {
    /// A scope, and one of its fields.
    Field(usize, usize),
    Measure(usize),
    Column(ColumnId),
}

impl<'a> Binder<'a> {
    pub fn new(database: &'a Database, reader: &Reader) -> Self {
        let schema = &database.schema;
        let program = Program { measures: Measure::all_of(schema), ..Program::default() };
        let (frame, globals, mentioned, depth) = Default::default();
        Self { schema, program, frame, globals, mentioned, roles: reader.roles.clone(), depth }
    }

    pub fn finish(mut self) -> Result<Program> {
        for role in std::mem::take(&mut self.roles) {
            let role = &self.schema.model.roles[role];
            let filters =
                role.table_permissions.iter().filter_map(|it| Some((&it.name, it.filter_expression.as_ref()?)));
            let bind = |(table, formula): (&String, &Formula)| {
                let rows = Table::stored(self.schema, self.table_named(table)?, true, Clone::clone);
                let each = self
                    .over(rows, |it| it.formula(formula, format!("filter of the role '{}' on '{table}'", role.name)))?;
                Ok(each.filtered())
            };
            let permitted = filters.filter(|it| !it.1.text.trim().is_empty()).map(bind).collect::<Result<_>>()?;
            self.program.roles.push(permitted);
        }
        self.bind_groups();
        Ok(self.program)
    }

    /// Parses and binds one of the model's, in the present scopes. Its errors name `subject` and their line.
    pub fn formula_as<T>(
        &mut self,
        formula: &Formula,
        subject: String,
        bind: fn(&mut Self, &Expr) -> Result<T>,
    ) -> Result<(T, impl Fn(Error) -> Error + use<T>)> {
        let (text, formula) = (&formula.text, formula.clone());
        let explain = move |error: Error| {
            error.within(&formula.text, |line, _| format!("In the {subject} ({}):", formula.place(line)))
        };
        let bound = dax_syntax::expression(text, &|table, column| self.schema.variation(table, column))
            .and_then(|it| bind(self, &it))
            .map_err(&explain)?;
        Ok((bound, explain))
    }

    pub fn formula(&mut self, formula: &Formula, subject: String) -> Result<Scalar> {
        self.formula_as(formula, subject, Self::scalar).map(|(bound, explain)| bound.explained(explain))
    }

    pub fn table_formula(&mut self, formula: &Formula, subject: String) -> Result<Table> {
        self.apart(false, |it| it.formula_as(formula, subject, Self::table))
            .map(|(bound, explain)| bound.explained(explain))
    }

    pub fn calculated_table(&mut self, table: TableId) -> Option<Result<Table>> {
        let table = self.schema.table(table);
        Some(self.table_formula(table.formula()?, format!("table {}", quoted(&table.name))))
    }

    /// With no rows and no variables in scope.
    pub fn apart<T>(&mut self, is_in_query: bool, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, Frame { is_in_query, ..Frame::default() });
        let bound = bind(self);
        self.frame = Frame { reads_filters: true, ..outer };
        bound
    }

    pub fn scalar(&mut self, expr: &Expr) -> Result<Scalar> {
        let (table, at) = match self.bind(expr)? {
            Bound::Scalar(scalar) => return Ok(scalar),
            Bound::Table(table) => (table, expr.at),
        };
        if table.shape.fields.len() != 1 {
            return Err(Error::invalid(
                "The expression refers to multiple columns. Multiple columns cannot be converted to a scalar value.",
            )
            .at(at));
        }
        Ok(Scalar::new(move |engine, contexts| {
            table.map_held(engine, contexts, |rows| match &rows[..] {
                [] => Ok(Value::Blank),
                [only] => Ok(only[0].clone()),
                _ => {
                    Err(Error::value("A table of multiple values was supplied where a single value was expected.")
                        .at(at))
                }
            })
        }))
    }

    pub fn scalars(&mut self, exprs: &[Expr]) -> Result<Vec<Scalar>> {
        exprs.iter().map(|it| self.scalar(it)).collect()
    }

    pub fn optional(&mut self, expr: Option<&Expr>, default: impl Into<Value>) -> Result<Scalar> {
        expr.filter(|it| !it.is_missing()).map_or(Ok(Scalar::constant(default)), |it| self.scalar(it))
    }

    pub fn table(&mut self, expr: &Expr) -> Result<Table> {
        match self.bind(expr)? {
            Bound::Table(table) => Ok(table),
            Bound::Scalar(_) => {
                Err(Error::invalid("A table is expected here, and this expression is not one.").at(expr.at))
            }
        }
    }

    pub fn bind(&mut self, expr: &Expr) -> Result<Bound> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::invalid(format_args!(
                "Expressions and measures are nested more than {MAX_DEPTH} deep."
            ))
            .at(expr.at));
        }
        self.depth += 1;
        let (bound, at) = (self.unplaced(expr), expr.at);
        self.depth -= 1;
        Ok(match bound.map_err(|it| it.at(at))? {
            Bound::Scalar(it) => Bound::Scalar(it.explained(move |error| error.at(at))),
            Bound::Table(it) => Bound::Table(it.explained(move |error| error.at(at))),
        })
    }

    fn unplaced(&mut self, expr: &Expr) -> Result<Bound> {
        Ok(Bound::Scalar(match &expr.kind {
            Kind::Literal(value) => Scalar::constant(value.clone()),
            Kind::Missing => Scalar::constant(Value::Blank),
            Kind::Word(name) if let Some(variable) = self.variable(name) => return Ok(variable),
            Kind::Word(name) if ["TRUE", "FALSE"].iter().any(|it| same_name(it, name)) => {
                Scalar::constant(same_name("TRUE", name))
            }
            Kind::Word(name) | Kind::Table(name) => {
                let table = self.table_named(name)?;
                let rows = Table::stored(self.schema, table, false, Clone::clone);
                return Ok(Bound::Table(rows.supported(Some(vec![(table, Vec::new())]))));
            }
            Kind::Member(table, name) => match self.member(table.as_deref(), name)? {
                Member::Field(scope, field) => self.field(scope, field),
                Member::Measure(measure) => self.measure(measure)?,
                Member::Column(column) => {
                    return Err(Error::invalid(format_args!(
                        "A single value for the column {} cannot be determined. It needs a current row, or an aggregation such as MIN, MAX, COUNT or SUM.",
                        self.schema.label(column)
                    )));
                }
            },
            Kind::Call(name, arguments) => return self.call(name, arguments),
            Kind::Negation(operand) => self.binary(
                dax_values::Operator::Multiply,
                operand,
                &Expr { kind: Kind::Literal((-1).into()), at: expr.at },
            )?,
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right)?,
            Kind::Row(_) => {
                return Err(Error::invalid("A row of values can stand only before IN, or in a table constructor."));
            }
            Kind::Rows(rows) => return self.constructed(rows).map(Bound::Table),
            Kind::Let(variables, body) => return self.with_variables(variables, body),
        }))
    }

    pub fn scoped<T>(&mut self, scope: Scope, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Option<Scope>)> {
        self.frame.scopes.push(scope);
        let bound = bind(self);
        let scope = self.frame.scopes.pop();
        Ok((bound?, scope))
    }

    fn with_variables(&mut self, variables: &[(String, Expr)], body: &Expr) -> Result<Bound> {
        let (outer, mut values) = (self.frame.scopes.len(), Vec::new());
        let define = |(name, value): &(String, Expr)| {
            if self.schema.find_table(name).is_some() {
                return Err(Error::invalid(format_args!(
                    "'{name}' is a table name and cannot be used to define a variable."
                ))
                .at(value.at));
            }
            let value = self.bind(value)?;
            self.frame.scopes.push(match &value {
                Bound::Scalar(it) => Scope::Variable(name.clone(), None, it.support.clone()),
                Bound::Table(it) => Scope::Variable(name.clone(), Some(it.shape.clone()), it.support.clone()),
            });
            values.push(value);
            Ok(())
        };
        let body = variables.iter().try_for_each(define).and_then(|()| self.bind(body));
        self.frame.scopes.truncate(outer);
        let enter = move |engine: &crate::engine::Engine, contexts: &[Context]| {
            values.iter().try_fold(contexts.to_vec(), |contexts, value| {
                let entries: Vec<Entry> = match value {
                    Bound::Scalar(it) => each_or_error(&contexts, &|some| it.evaluate(engine, some))?
                        .into_iter()
                        .map(Entry::Value)
                        .collect(),
                    Bound::Table(it) => each_or_error(&contexts, &|some| it.evaluate(engine, some))?
                        .into_iter()
                        .map(Entry::Table)
                        .collect(),
                };
                Ok(contexts.iter().zip(entries).map(|(context, entry)| context.with(entry)).collect())
            })
        };
        Ok(match body? {
            Bound::Scalar(it) => Bound::Scalar(it.in_contexts(enter)),
            Bound::Table(it) => Bound::Table(it.in_contexts(enter)),
        })
    }

    /// Notes the use, and gives how many scopes lie between.
    pub fn distance(&mut self, scope: usize) -> usize {
        self.frame.outermost = self.frame.outermost.min(scope);
        self.frame.scopes.len() - 1 - scope
    }

    pub fn variable(&mut self, name: &str) -> Option<Bound> {
        let local = self.frame.scopes.iter().enumerate().rev().find_map(|(scope, it)| match it {
            Scope::Variable(own, shape, support) if same_name(own, name) => {
                Some((scope, shape.clone(), support.clone()))
            }
            _ => None,
        });
        let Some((scope, shape, support)) = local else {
            return self
                .globals
                .iter()
                .rfind(|it| self.frame.is_in_query && same_name(&it.0, name))
                .map(|it| it.1.clone());
        };
        let distance = self.distance(scope);
        let value = move |it: &Context| match it.scope.iter().nth(distance) {
            Some(Entry::Value(value)) => value.clone(),
            _ => Ok(Value::Blank),
        };
        let rows = move |it: &Context| match it.scope.iter().nth(distance) {
            Some(Entry::Table(rows)) => rows.clone(),
            _ => Ok(Rows::Held(Rc::default())),
        };
        Some(match shape {
            None => Bound::Scalar(Scalar::each(move |_, it| value(it)).supported(support)),
            Some(shape) => Bound::Table(
                Table::new(shape, move |_, contexts| contexts.iter().map(rows).collect()).supported(support),
            ),
        })
    }

    /// Each with its scope, from the innermost.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &RowScope)> {
        let scopes = self.frame.scopes.iter().enumerate().skip(self.frame.first_row).rev();
        scopes.filter_map(|(scope, it)| if let Scope::Row(row) = it { Some((scope, row)) } else { None })
    }

    /// Each current row's field of that name, from the innermost.
    pub fn fields(&self, table: Option<&str>, name: &str) -> impl Iterator<Item = (usize, usize)> {
        self.rows().filter_map(move |(scope, row)| Some((scope, row.shape.find(table, name)?)))
    }

    pub fn note_use(&mut self, scope: usize, fields: &[usize]) -> usize {
        if let Scope::Row(row) = &mut self.frame.scopes[scope] {
            row.used.extend(fields);
        }
        self.distance(scope)
    }

    pub fn field(&mut self, scope: usize, field: usize) -> Scalar {
        let distance = self.note_use(scope, &[field]);
        let column = self.rows().find(|it| it.0 == scope).and_then(|it| it.1.shape.fields[field].lineage);
        let form = column.map_or(Form::Opaque, |it| Form::OfRow(scope, RowExpr::Column(it)));
        Scalar::each(move |_, it| Ok(it.field(distance, field))).formed(form)
    }

    /// Of a bare name, an added column comes first, then a measure, and then a column of the model.
    pub fn member(&mut self, table: Option<&str>, name: &str) -> Result<Member> {
        let measure = self.program.measures.iter().rposition(|it| same_name(&it.name, name));
        let field = self.fields(table, name).next();
        let is_added = |(scope, field): &(usize, usize)| {
            self.rows().any(|it| it.0 == *scope && it.1.shape.fields[*field].table.is_none())
        };
        match (field, measure) {
            (Some(it), _) if table.is_some() || measure.is_none() || is_added(&it) => {
                let column = self.rows().find(|row| row.0 == it.0).and_then(|row| row.1.shape.fields[it.1].lineage);
                column.map_or(Ok(()), |it| self.check_permitted(self.schema.owner(it), Some(it)))?;
                Ok(Member::Field(it.0, it.1))
            }
            (_, Some(measure)) if table.is_none() => Ok(Member::Measure(measure)),
            _ => match (self.model_column(table, name), measure) {
                (Err(_), Some(measure)) => Ok(Member::Measure(measure)),
                (column, _) => column.map(Member::Column),
            },
        }
    }

    fn model_column(&mut self, table: Option<&str>, name: &str) -> Result<ColumnId> {
        let tables = table.map(|it| self.table_named(it)).transpose()?.map_or(self.schema.tables(), |it| it..it + 1);
        let label = table.map(quoted).unwrap_or_default() + &bracketed(name);
        match Vec::from_iter(tables.filter_map(|it| self.schema.find_column(it, name)))[..] {
            [only] => self.check_permitted(self.schema.owner(only), Some(only)).map(|()| only),
            [] => Err(Error::invalid(format_args!("The column or measure {label} cannot be found."))),
            _ => {
                Err(Error::invalid(format_args!("Several tables have a column {label}, so it needs its table's name.")))
            }
        }
    }

    /// An argument that must name a column of the model.
    pub fn column(&mut self, expr: &Expr) -> Result<ColumnId> {
        let Kind::Member(table, name) = &expr.kind else {
            return Err(Error::invalid("A reference to a column is expected here.").at(expr.at));
        };
        let current = self
            .fields(table.as_deref(), name)
            .find_map(|(scope, field)| self.rows().find(|it| it.0 == scope)?.1.shape.fields[field].lineage);
        let column = current.filter(|_| table.is_none()).map_or_else(|| self.model_column(table.as_deref(), name), Ok);
        self.frame.reads_filters = true;
        column.map_err(|it| it.at(expr.at))
    }

    /// The model's table, if the argument is just its name.
    pub fn named_table(&mut self, expr: &Expr) -> Result<Option<TableId>> {
        match &expr.kind {
            Kind::Word(name) if self.variable(name).is_some() => Ok(None),
            Kind::Word(name) | Kind::Table(name) => self.table_named(name).map(Some).map_err(|it| it.at(expr.at)),
            _ => Ok(None),
        }
    }

    fn table_named(&mut self, name: &str) -> Result<TableId> {
        let table = self
            .schema
            .find_table(name)
            .ok_or_else(|| Error::invalid(format_args!("Cannot find the table or variable '{name}'.")))?;
        self.frame.reads_filters = true;
        self.check_permitted(table, None).map(|()| table)
    }

    /// Object-level security hides what every one of the reader's roles hides.
    pub fn check_permitted(&mut self, table: TableId, column: Option<ColumnId>) -> Result<()> {
        self.mentioned.push(table);
        let (table, column) = (&self.schema.table(table).name, column.map(|it| &self.schema.column(it).name));
        let hides_column =
            |it: &Permission| it.metadata_permission.is("none") && column.is_some_and(|name| same_name(&it.name, name));
        let hides = |it: &Permission| {
            same_name(&it.name, table)
                && (it.metadata_permission.is("none") || it.column_permissions.iter().any(hides_column))
        };
        if self.roles.is_empty()
            || !self.roles.iter().all(|it| self.schema.model.roles[*it].table_permissions.iter().any(hides))
        {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "{}{} cannot be found.",
            quoted(table),
            column.map(|it| bracketed(it)).unwrap_or_default()
        )))
    }

    /// `{a, b}` or `{(a, b), (c, d)}`.
    fn constructed(&mut self, rows: &[Expr]) -> Result<Table> {
        let cells = |it: &Expr| if let Kind::Row(cells) = &it.kind { cells.clone() } else { vec![it.clone()] };
        let width = rows.first().map_or(0, |it| cells(it).len());
        if width == 0 || rows.iter().any(|it| cells(it).len() != width) {
            return Err(Error::invalid(
                "Each row of a table constructor must have the same number of values, and at least one.",
            ));
        }
        let name = |position| if width == 1 { "Value".into() } else { format!("Value{position}") };
        let shape = Shape::new(self.schema, (1..=width).map(|it| Field::named(&name(it))).collect());
        let cells = self.scalars(&Vec::from_iter(rows.iter().flat_map(cells)))?;
        let split = move |cells: &[Value]| crate::functions::unified(cells.chunks(width).map(Row::from).collect());
        let constant = |it: &Scalar| if let Form::Constant(value) = &it.form { Some(value.clone()) } else { None };
        Ok(match cells.iter().map(constant).collect::<Option<Vec<_>>>() {
            Some(cells) => Table::constant(shape, split(&cells)?),
            None => Table::computed(shape, cells, split),
        })
    }
}
