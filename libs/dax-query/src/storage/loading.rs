//! Importing, calculating and refreshing. The rows go into managed tables, whose fields are the columns' positions.

use super::encoding::{converted, key_of, keyed, natural_type, stored, stored_type};
use super::integrity::FINDING;
use super::{Database, Loaded, Opened, Place, Reading, fault};
use crate::binder::Binder;
use crate::bound::{Field, Table};
use crate::context::Context;
use crate::engine::Engine;
use crate::filters::Row;
use crate::query::Reader;
use crate::schema::{ColumnId, TableId, declared_type};
use dax_values::{Error, Result, Type, Value};
use relational::plan::{self, Expr, JoinKind, Plan, Source};
use relational::store::{Contention, Destination, Space, StoredColumn, TableDefinition, Write};
use std::rc::Rc;
use tabular_model::{Column, Formula, Model, same_name};

const TABLE: &str = "table ";
const DEFINITION: &str = "definition";

/// A plan, and its column and type for each column of the table that it has.
type Part = (Plan, Vec<Option<(Expr, Type)>>);

impl Database<'_> {
    /// Forgets what was loaded under another definition.
    pub fn adopt(&self, digest: &str) -> Result<()> {
        let (store, space) = (self.platform.store(), self.platform.space());
        if store.get(&space, &[DEFINITION.into()]).map_err(fault)?[0].as_deref() == Some(digest) {
            return Ok(());
        }
        store.keys(&space).map_err(fault)?.iter().try_for_each(|it| self.forget(&it.0))?;
        store.put(&space, DEFINITION, Some(digest)).map_err(fault)
    }

    /// Reads the chosen tables from their sources again, calculates everything, and checks the keys.
    pub fn refresh(&self, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        let keys = self.platform.store().keys(&self.platform.space()).map_err(fault)?;
        keys.iter().filter(|it| it.0.starts_with(FINDING)).try_for_each(|it| self.forget(&it.0))?;
        let mut tables = Vec::new();
        for (id, table) in self.schema.model.tables.iter().enumerate() {
            let key = format!("{TABLE}{}", table.name);
            let kept = self.kept(&key)?;
            tables.extend((kept.is_some() || is_chosen(&table.name)).then_some(id));
            match kept.filter(|_| !is_chosen(&table.name) && table.formula().is_none()) {
                Some(mut kept) => {
                    kept.columns
                        .iter_mut()
                        .zip(&table.columns)
                        .for_each(|(place, it)| *place = place.filter(|_| it.expression.is_none()));
                    self.keep(id, &kept)?;
                }
                None => self.forget(&key)?,
            }
        }
        for table in tables {
            self.table(table)?;
            self.schema.columns(table).try_for_each(|it| Reading::new(self).column(it).map(drop))?;
            self.schema.keys(table).try_for_each(|it| self.check_key(it))?;
        }
        Ok(())
    }

    /// Gives each calculated table that declares no columns those of its formula.
    pub fn complete(self) -> Result<Model> {
        let mut undeclared = self.schema.tables().filter(|it| self.schema.is_undeclared(*it));
        let bound =
            undeclared.find_map(|it| Some((it, Binder::new(&self, &Reader::default()).calculated_table(it)?.ok()?)));
        let (platform, mut model) = (self.platform, self.schema.model);
        let Some((id, table)) = bound.filter(|it| !it.1.shape.fields.is_empty()) else { return Ok(model) };
        let column =
            |it: &Field| Column { name: it.name.clone(), source_column: Some(it.title()), ..Column::default() };
        model.tables[id].columns.splice(..0, table.shape.fields.iter().map(column));
        Self::new(model, platform)?.complete()
    }

    fn kept(&self, key: &str) -> Result<Option<Loaded>> {
        let entry = self.platform.store().get(&self.platform.space(), &[key.into()]).map_err(fault)?.remove(0);
        entry.filter(|_| key.starts_with(TABLE)).map(|it| serde_json::from_str(&it).map_err(Error::failed)).transpose()
    }

    fn keep(&self, table: TableId, loaded: &Loaded) -> Result<()> {
        let (key, entry) = (
            format!("{TABLE}{}", self.schema.table(table).name),
            serde_json::to_string(loaded).map_err(Error::failed)?,
        );
        self.platform.store().put(&self.platform.space(), &key, Some(&entry)).map_err(fault)
    }

    fn forget(&self, key: &str) -> Result<()> {
        self.kept(key)?.map_or(Ok(()), |it| self.discard(&it))?;
        self.platform.store().put(&self.platform.space(), key, None).map_err(fault)
    }

    fn discard(&self, loaded: &Loaded) -> Result<()> {
        let Source::Managed { table, .. } = loaded.source else { return Ok(()) };
        self.platform.store().drop_table(table).map_err(fault)
    }

    pub(super) fn missing_source(&self, column: ColumnId) -> Error {
        let (label, source) = (self.schema.label(column), self.schema.column(column).source());
        Error::invalid(format_args!("The source of the column {label} has no column '{source}'."))
    }

    pub(super) fn load(&self, id: TableId) -> Result<Loaded> {
        let table = self.schema.table(id);
        let is_live = self.platform.is_live(table);
        if !is_live && let Some(kept) = self.kept(&format!("{TABLE}{}", table.name))? {
            return Ok(kept);
        }
        if let Some(group) = &table.calculation_group {
            let items = (0..).zip(&group.calculation_items);
            let rows = items.map(|(at, it)| Row::from([it.name.as_str().into(), it.ordinal.unwrap_or(at).into()]));
            return self.write_rows(id, &[Field::named("Name"), Field::named("Ordinal")], &Vec::from_iter(rows));
        }
        if table.formula().is_some() {
            return self.calculating(format!("'{}'", table.name), |mut binder| {
                let bound = binder
                    .calculated_table(id)
                    .transpose()?
                    .ok_or_else(|| Error::failed("The table has no formula."))?;
                let rows =
                    bound.held(&Engine::new(self, &binder.finish()?, &Reader::default()), &[Context::default()])?;
                self.write_rows(id, &bound.shape.fields, &rows[0])
            });
        }
        let opened = self.platform.open(table)?;
        match &opened[..] {
            [only] if is_live && only.is_table && table.columns.iter().all(|it| it.expression.is_none()) => {
                Ok(Loaded {
                    source: Source::Attached(only.id),
                    columns: self.places(id, only)?,
                    stamp: only.stamp.clone(),
                })
            }
            [] => self.write_rows(id, &Vec::from_iter(table.columns.iter().map(|it| Field::named(it.source()))), &[]),
            all => self.write(id, all.iter().map(|it| self.part(id, it)).collect::<Result<_>>()?),
        }
    }

    fn places(&self, table: TableId, opened: &Opened) -> Result<Vec<Option<Place>>> {
        let place = |column: &Column| {
            let found = opened.columns.iter().position(|it| same_name(&it.0, column.source()));
            let Some(field) = found.filter(|_| column.expression.is_none()) else { return Ok(None) };
            let stored = opened.columns[field].1;
            Ok(Some(Place {
                field: field as u32,
                stored,
                data_type: declared_type(column)?.unwrap_or(natural_type(stored)),
            }))
        };
        self.schema.table(table).columns.iter().map(place).collect()
    }

    fn part(&self, table: TableId, opened: &Opened) -> Result<Part> {
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for (column, place) in self.schema.columns(table).zip(self.places(table, opened)?) {
            let (id, is_calculated) = (fields.len() as plan::ColumnId, self.schema.column(column).expression.is_some());
            let place = if is_calculated { None } else { Some(place.ok_or_else(|| self.missing_source(column))?) };
            fields.extend(place.map(|it| (id, plan::Field::Stored(it.field), it.stored)));
            let value =
                |it: Place| converted(Expr::Column(id), it.stored, it.data_type).map(|expr| (expr, it.data_type));
            values.push(place.map(|it| value(it).ok_or_else(|| self.unfit_source(column, it))).transpose()?);
        }
        Ok((Plan::Scan { source: Source::Attached(opened.id), columns: fields }, values))
    }

    pub(super) fn unfit_source(&self, column: ColumnId, Place { data_type, stored, .. }: Place) -> Error {
        let label = self.schema.label(column);
        Error::invalid(format_args!("The column {label} is of type {data_type}, and its source is of type {stored:?}."))
    }

    fn write_rows(&self, table: TableId, fields: &[Field], rows: &[Row]) -> Result<Loaded> {
        let (mut columns, mut lists, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for column in self.schema.columns(table) {
            if self.schema.column(column).expression.is_some() {
                values.push(None);
                continue;
            }
            let source = self.schema.column(column).source();
            let bare = source.split_once('[').and_then(|it| it.1.strip_suffix(']')).unwrap_or(source);
            let field = fields.iter().position(|it| same_name(&it.title(), &source.replace('\'', "")));
            let field = field
                .or(fields.iter().position(|it| same_name(&it.name, bare)))
                .ok_or_else(|| self.missing_source(column))?;
            let (data_type, list) = self.typed(column, &Vec::from_iter(rows.iter().map(|it| it[field].clone())))?;
            values.push(Some((Expr::Column(columns.len() as plan::ColumnId), data_type)));
            columns.push((columns.len() as plan::ColumnId, stored_type(data_type)));
            lists.push(list);
        }
        let rows =
            (0..rows.len()).map(|row| lists.iter_mut().map(|it| std::mem::take(&mut it[row])).collect()).collect();
        self.write(table, vec![(Plan::Values { columns, rows }, values)])
    }

    /// As the column's declared type, or else as the one that holds them all.
    fn typed(&self, column: ColumnId, values: &[Value]) -> Result<(Type, Vec<relational::Value>)> {
        let label = self.schema.label(column);
        let widen = |known: Option<Type>, own: Type| match (known.unwrap_or(own), own) {
            (a, b) if a == b => Ok(Some(a)),
            (Type::Integer, wider) | (wider, Type::Integer) if wider.is_number() => Ok(Some(wider)),
            (a, b) if a.is_number() && b.is_number() => {
                Ok(Some(if a == Type::Date || b == Type::Date { Type::Date } else { Type::Real }))
            }
            _ => Err(Error::invalid(format_args!(
                "An expression that yields a variant type cannot define the column {label}."
            ))),
        };
        let found = values.iter().filter_map(Value::data_type).try_fold(None, widen)?;
        let data_type = declared_type(self.schema.column(column))?.or(found).unwrap_or(Type::Integer);
        let convert = |it: &Value| {
            it.convert(data_type).map(|it| stored(&it)).map_err(|it| Error::invalid(format_args!("{label}: {it}")))
        };
        Ok((data_type, values.iter().map(convert).collect::<Result<_>>()?))
    }

    fn write(&self, id: TableId, parts: Vec<Part>) -> Result<Loaded> {
        let place = |(field, it): (u32, &Option<(Expr, Type)>)| {
            it.as_ref().map(|it| Place { field, stored: stored_type(it.1), data_type: it.1 })
        };
        let places = Vec::from_iter((0..).zip(&parts[0].1).map(place));
        let columns =
            places.iter().flatten().map(|it| StoredColumn { id: it.field, name: String::new(), data_type: it.stored });
        let definition = TableDefinition {
            columns: columns.collect(),
            unique: Vec::new(),
            contention: Contention::Table,
            published_as: None,
        };
        let is_live = self.platform.is_live(self.schema.table(id));
        let space = if is_live { Space::Scratch } else { self.platform.space() };
        let table = self.platform.store().create_table(&space, &definition).map_err(fault)?;
        for (input, values) in parts {
            let columns = Vec::from_iter((plan::ColumnId::MAX / 2..).zip(values.into_iter().flatten().map(|it| it.0)));
            let write = Write { table, delete: None, insert: columns.iter().map(|it| it.0).collect(), insert_if: None };
            self.run(Plan::Extend { input: input.into(), columns }, Destination::Table(write), |_| Ok(()))?;
        }
        let loaded = Loaded {
            source: Source::Managed { table, as_of: None },
            columns: places,
            stamp: (!is_live).then(|| table.to_string()),
        };
        if !is_live {
            self.keep(id, &loaded)?;
        }
        Ok(loaded)
    }

    /// With every row visible, whoever asks.
    fn calculating<T>(&self, name: String, work: impl FnOnce(Binder) -> Result<T>) -> Result<T> {
        let (start, is_new) = self.calculating.borrow_mut().insert_full(name.clone());
        if !is_new {
            let cycle = Vec::from_iter(self.calculating.borrow().iter().skip(start).cloned()).join(", ");
            return Err(Error::invalid(format_args!("A circular dependency was detected: {cycle}, {name}.")));
        }
        let outcome = work(Binder::new(self, &Reader::default()));
        self.calculating.borrow_mut().pop();
        // Whatever reads it must not take its failure for one of its own values.
        outcome.map_err(Error::uncatchable)
    }

    /// It is worked out once for each combination of the columns that it uses, and joined to the rows.
    pub(super) fn calculate_column(&self, column: ColumnId, formula: &Formula) -> Result<Place> {
        let (table, label) = (self.schema.owner(column), self.schema.label(column));
        self.calculating(label.clone(), |mut binder| {
            let rows = Table::stored(&self.schema, table, false, Clone::clone);
            let each = binder.over(rows, |it| it.formula(formula, format!("column {label}")))?;
            let pass = each
                .values(&Engine::new(self, &binder.finish()?, &Reader::default()), &[Context::default()])?
                .remove(0);
            let (data_type, values) = self.typed(column, &pass.results)?;
            let (before, mut reading) = (self.table(table)?, Reading::new(self));
            let keys = each.columns.iter().map(|it| Ok(keyed(reading.column(*it)?))).collect::<Result<Vec<_>>>()?;
            let row = |(row, value): (&Row, _)| {
                row.iter().zip(&keys).map(|(it, key)| key_of(it, key.1)).chain([Some(value)]).collect()
            };
            let rows = pass.rows.iter().zip(values).filter_map(row).collect();
            let (list, on, value) = reading.lookup(keys, rows, data_type);
            let present = self
                .schema
                .columns(table)
                .zip(&before.columns)
                .map(|(it, place)| place.map(|_| reading.column(it)).transpose());
            let mut values = present.collect::<Result<Vec<_>>>()?;
            values[self.schema.position(column)] = Some((Expr::Column(value), data_type));
            let plan = Plan::Join { kind: JoinKind::Left, left: reading.scan(table)?.into(), right: list.into(), on };
            self.loaded.borrow_mut().insert(table, Rc::new(self.write(table, vec![(plan, values)])?));
            self.discard(&before)
        })?;
        self.column(column)
    }
}
