//! What a name in `FROM` stands for: a stored table, a view, a listing, or files.

use super::{Bound, Sources};
use crate::binder::{Binder, Names, fail, stored};
use crate::scope::{Clause, Named, Visible};
use crate::typed::Typed;
use crate::{Env, Relation, View};
use relational::plan::{ColumnId, Field, Plan, Source};
use relational::store::Space;
use relational::{Type, Value};
use std::rc::Rc;
use tsql_catalog::{Column, Database, Object, Table};
use tsql_syntax::ast::{Alias, BulkFiles, ObjectName};
use tsql_values::{Conversion, Nulls, Precedence, Result, SqlError, SqlType, TextType};

/// Of views, inline functions and common tables inside each other.
const MAX_OPEN_VIEWS: usize = 32;

/// One scan of a stored table, which a statement may go on to change.
#[derive(Clone)]
pub(crate) struct Base {
    pub database: Rc<Database>,
    /// It is a table.
    pub object: Rc<Object>,
    pub row_id: ColumnId,
    /// In the order of the table's stored columns.
    pub stored: Vec<Typed>,
    /// Where it was found, and under what name.
    pub origin: (Env, ObjectName),
    /// Likewise the views and inline functions that it is read through, from the innermost.
    pub views: Vec<(Env, ObjectName)>,
}

impl Base {
    pub fn table(&self) -> &Table {
        static EMPTY: std::sync::LazyLock<Table> = std::sync::LazyLock::new(Table::default);
        self.object.table().unwrap_or(&EMPTY)
    }

    /// Among the stored columns.
    pub fn position(&self, column: u32) -> Option<usize> {
        self.table().stored().position(|it| it.id == column)
    }

    pub fn identity_position(&self) -> Option<usize> {
        self.position(self.table().identity?.column)
    }

    pub fn identity_column(&self) -> Option<ColumnId> {
        self.stored[self.identity_position()?].column_id()
    }

    /// The stored column that a value simply is.
    pub fn holds(&self, value: &Typed) -> Option<usize> {
        self.stored.iter().position(|own| own.column_id() == value.column_id())
    }

    /// As messages give it.
    pub fn full_name(&self) -> String {
        match self.object.name.starts_with('@') {
            true => self.object.name.clone(),
            false => format!("{}.{}.{}", self.database.name, self.object.schema, self.object.name),
        }
    }
}

impl Binder {
    pub fn named(&mut self, name: &ObjectName, alias: Option<&Alias>, verbs: &[&str]) -> Result<Sources> {
        let common = if name.is_bare() { self.common_table(&name.name)? } else { None };
        let (bound, owner) = match common {
            Some(bound) => (bound, None),
            None => {
                let relation = self.names.env.relation(name, verbs)?;
                self.uses_local_objects |= matches!(relation, Relation::Rows(..)) && !name.name.starts_with('@');
                let owner = match &relation {
                    Relation::Table(database, object) => Some((object.schema.clone(), database.collation)),
                    Relation::View(view) => Some((String::new(), view.environment.settings().collation)),
                    _ => None,
                };
                (self.relation(relation, name, Vec::new())?, owner)
            }
        };
        let mut sources = self.aliased(bound, alias)?;
        let table = &mut sources.tables[0];
        table.written = Some(name.clone());
        if let Some((schema, collation)) = owner {
            (table.schema, table.collation) = (Some(schema).filter(|it| !it.is_empty()), collation);
        }
        Ok(sources)
    }

    /// `arguments` are a function's.
    pub fn relation(&mut self, relation: Relation, name: &ObjectName, arguments: Vec<Typed>) -> Result<Bound> {
        match relation {
            Relation::Table(database, object) => {
                let (plan, base) = self.scan(database, object, name);
                Ok(Bound { bases: vec![base.clone()], ..Bound::new(plan, self.row_of(&base, &base.stored)?) })
            }
            Relation::Attached(..) if self.as_of.is_some() => {
                Err(SqlError::refused(format_args!("FOR TIMESTAMP AS OF on '{name}'")))
            }
            Relation::Attached(id, columns) => {
                self.reads_user_tables = true;
                let (held, named) = self.fresh_columns(&columns);
                let columns =
                    (0..).zip(held).map(|(position, (id, data_type))| (id, Field::Stored(position), data_type));
                Ok(Bound::new(Plan::Scan { source: Source::Attached(id), columns: columns.collect() }, named))
            }
            Relation::Rows(columns, rows) => {
                let (columns, named) = self.fresh_columns(&columns);
                Ok(Bound::new(Plan::Values { columns, rows }, named))
            }
            Relation::View(view) => {
                let mut bound = self.view(&view, arguments)?;
                bound.bases.iter_mut().for_each(|base| base.views.push((self.names.env.clone(), name.clone())));
                Ok(bound)
            }
            Relation::Function(function) => Ok(self.expansion(function, &arguments)),
        }
    }

    pub fn fresh_columns<'a>(
        &mut self,
        columns: impl IntoIterator<Item = &'a Column>,
    ) -> (Vec<(ColumnId, Type)>, Vec<Named>) {
        let fresh = |Column { name, data_type, is_nullable, .. }: &Column| {
            let id = self.new_id();
            let value = Typed::column(id, data_type.with_precedence(Precedence::Implicit), *is_nullable);
            ((id, data_type.physical()), Named { name: name.clone(), value })
        };
        columns.into_iter().map(fresh).unzip()
    }

    pub fn scan(&mut self, database: Rc<Database>, object: Rc<Object>, name: &ObjectName) -> (Plan, Base) {
        let is_kept = matches!(database.space, Space::Item(_));
        self.reads_user_tables |= is_kept;
        let origin = (self.names.env.clone(), name.clone());
        let mut base = Base { database, object, row_id: self.new_id(), stored: Vec::new(), origin, views: Vec::new() };
        let (held, named) = self.fresh_columns(base.table().stored());
        let columns = held
            .into_iter()
            .zip(base.table().stored())
            .map(|((id, data_type), it)| (id, Field::Stored(it.id), data_type));
        let columns = columns.chain([(base.row_id, Field::RowId, Type::Int64)]).collect();
        base.stored = named.into_iter().map(|column| column.value).collect();
        let source = Source::Managed { table: base.table().id, as_of: self.as_of.filter(|_| is_kept) };
        (Plan::Scan { source, columns }, base)
    }

    /// All the table's columns, for a row whose stored ones have these values.
    pub fn row_of(&mut self, base: &Base, values: &[Typed]) -> Result<Vec<Named>> {
        let named = |(column, value): (&Column, &Typed)| Named { name: column.name.clone(), value: value.clone() };
        let own = Vec::from_iter(base.table().stored().zip(values).map(named));
        let mut row = own.clone();
        for (position, column) in base.table().columns.iter().enumerate() {
            let Some(text) = &column.computed else { continue };
            let written = stored(tsql_syntax::parse_expression(text))?;
            let value = self.over_row(&base.origin.0, own.clone(), |binder| binder.value(&written))?;
            let value = self.implicit(value, column.data_type.with_precedence(Precedence::Implicit))?;
            row.insert(position, Named { name: column.name.clone(), value });
        }
        Ok(row)
    }

    /// Binds a default, a check or a computed column, which sees one row and nothing else.
    pub fn over_row<T>(
        &mut self,
        env: &Env,
        columns: Vec<Named>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let names = Names::new(env);
        let row = Visible {
            alias: None,
            written: None,
            schema: None,
            collation: names.settings.collation,
            columns,
            bases: Vec::new(),
        };
        self.elsewhere(names, |binder| binder.over(&mut vec![row], Clause::Plain, work))
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.open_views >= MAX_OPEN_VIEWS {
            let limit = format_args!("nesting level exceeded (limit {MAX_OPEN_VIEWS})");
            return fail(217, format_args!("Maximum stored procedure, function, trigger, or view {limit}."));
        }
        self.open_views += 1;
        let result = work(self);
        self.open_views -= 1;
        result
    }

    fn view(&mut self, view: &View, arguments: Vec<Typed>) -> Result<Bound> {
        let (mut names, mut before) = (Names::new(&view.environment), crate::lowering::one_row());
        for ((name, data_type, _), value) in view.parameters.iter().zip(arguments) {
            let mut value = Typed { is_literal: false, ..self.implicit(value, *data_type)?.nullable() };
            // The function's own queries must not take an outer column for one of theirs, nor compute one twice.
            if value.value().is_none() {
                value = value.copied();
                self.hold(&mut before, [&mut value]);
            }
            names.parameters.push((name.clone(), value));
        }
        let mut bound = self.nested(|binder| binder.elsewhere(names, |binder| binder.query(&view.query, false)))?;
        if !crate::lowering::is_one_row(&before) {
            bound.plan = self.join(relational::plan::JoinKind::Inner, before, bound.plan, &Typed::truth(true));
        }
        // A `*` may have gained columns since the view was made.
        if !view.columns.is_empty() {
            bound.columns.truncate(view.columns.len());
        }
        self.name_columns(&mut bound.columns, &view.name, &view.columns)?;
        Ok(bound)
    }

    pub(super) fn files(&mut self, files: &BulkFiles) -> Result<Bound> {
        let relation = self.names.env.files(files, false)?;
        let mut bound = self.relation(relation, &ObjectName::bare("OPENROWSET"), Vec::new())?;
        if files.schema.is_empty() {
            return Ok(bound);
        }
        let is_headless = (1..).zip(&bound.columns).all(|(position, column)| column.name == format!("C{position}"));
        let mut columns = Vec::new();
        for (position, wanted) in files.schema.iter().enumerate() {
            let data_type = self.declared_type(wanted)?;
            let (name, steps) = match wanted.path.as_deref().map(|path| path.strip_prefix("$.").unwrap_or(path)) {
                Some(path) => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
                None => (wanted.name.as_str(), ""),
            };
            let found = match wanted.ordinal {
                Some(ordinal) => bound.columns.get((ordinal as usize).wrapping_sub(1)),
                None if is_headless => bound.columns.get(position),
                None => bound
                    .columns
                    .iter()
                    .find(|it| it.name == name)
                    .or(bound.columns.iter().find(|it| it.name.eq_ignore_ascii_case(name))),
            };
            let mut value = found.map_or_else(|| Typed::null(SqlType::Null), |column| column.value.clone());
            if !steps.is_empty() {
                let read = |function| self.built_in(function, vec![value.clone(), self.text(&format!("${steps}"))]);
                let (scalar, nested) = (read("JSON_VALUE")?, read("JSON_QUERY")?);
                let (text, values) = self.unify(vec![scalar, nested])?;
                value = Typed::coalesce(text, values);
            }
            let value = self.loaded(value, data_type, "OPENROWSET", &wanted.name)?;
            columns.push(Named { name: wanted.name.clone(), value });
        }
        bound.columns = columns;
        Ok(bound)
    }

    pub(super) fn declared_type(&self, column: &tsql_syntax::ast::SchemaColumn) -> Result<SqlType> {
        Ok(match (self.names.env.data_type(&column.data_type, 1)?, &column.collation) {
            (SqlType::Text(text), Some(name)) => SqlType::Text(TextType { collation: self.collation(name)?, ..text }),
            (data_type, _) => data_type,
        }
        .with_precedence(Precedence::Implicit))
    }

    /// Converts a value from a file: in any way that a cast could, but without cutting text.
    pub fn loaded(&mut self, value: Typed, to: SqlType, table: &str, column: &str) -> Result<Typed> {
        let store = Conversion::Store { table: table.to_owned(), column: column.to_owned() };
        if !matches!(value.data_type, SqlType::Text(_)) || matches!(to, SqlType::Text(_)) {
            return self.convert(value.clone(), to, store).or_else(|_| self.convert(value, to, Conversion::Explicit));
        }
        let mut function = tsql_values::convert(&[value.operand()], to, Conversion::Explicit, &self.names.settings)?;
        let (convert, column) = (function.run.clone(), column.to_owned());
        function.run = Rc::new(move |values| match values {
            // A cast would make it 0, or the first day of 1900.
            [Value::Text(text)] if text.trim().is_empty() => Ok(Value::Null),
            [Value::Text(text)] => convert(values).map_err(|cause| {
                let place = format!("for column '{column}' and the value '{text:.100}'");
                SqlError::new(13812, format_args!("Bulk load data conversion error {place}. {cause}"))
            }),
            _ => convert(values),
        });
        Ok(Typed { data_type: to, ..Typed::apply("LOAD", function.with_nulls(Nulls::Always), vec![value]) })
    }
}
