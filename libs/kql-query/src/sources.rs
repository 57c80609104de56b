//! What the names of a database stand for.

use crate::binder::Bound;
use crate::expressions::Site;
use crate::scalar::or_else;
use crate::table::{SMALL_ROWS, ascending};
use crate::{Binder, Column, Entity, Relation, Scalar, Scope, Table, naming};
use kql_syntax::ast::{Expr, Kind, Named};
use kql_values::{Error, Result, Type, Value};
use relational::Type as Stored;
use relational::plan::{self, Comparison, Field, Kernel, Plan, Source};
use std::rc::Rc;

impl Binder<'_> {
    pub(crate) fn table(&mut self, expr: &Expr, scope: &Scope) -> Result<Table> {
        let bound = self.bind(expr, &mut Site::of(scope))?;
        self.table_from(bound).map_err(|it| it.at(expr.at))
    }

    pub(crate) fn table_from(&mut self, bound: Bound) -> Result<Table> {
        match bound {
            Bound::Table(table) => Ok(Rc::try_unwrap(table).unwrap_or_else(|shared| self.copy(&shared))),
            _ => Err(Error::semantic("A tabular expression is expected here")),
        }
    }

    /// `arguments` are absent where the name has no parentheses.
    pub(crate) fn entity(
        &mut self,
        (database, name): (&str, &str),
        arguments: Option<(Option<Table>, &[Named])>,
        site: &mut Site,
    ) -> Result<Option<Bound>> {
        let mut table = match self.surroundings.entity(database, name)? {
            Some(Entity::Function(text)) => {
                let function = self.stored(name, &text, |_| kql_syntax::function(&text))?;
                let (first, given) = arguments.unwrap_or_default();
                let arguments = self.arguments(&function, first, given, site)?;
                return self
                    .stored(name, &text, |it| it.enter(&function, &Scope::of(database), arguments, site))
                    .map(Some);
            }
            Some(Entity::Table(relation)) if arguments.is_none() => self.read(&relation)?,
            Some(Entity::View(view)) if arguments.is_none() => self.view(database, name, &view)?,
            _ => return Ok(None),
        };
        table.name = Some(name.into());
        Ok(Some(table.into()))
    }

    pub fn read(&mut self, relation: &Relation) -> Result<Table> {
        let mut fields = Vec::from_iter(relation.columns.iter().map(|it| (self.id(it.3), Field::Stored(it.2), it.3)));
        let mut hidden = |field, data_type| {
            fields.push((self.id(data_type), field, data_type));
            fields[fields.len() - 1].0
        };
        let ingested_at = relation.ingestion.map(|it| hidden(Field::Stored(it.0), Stored::Timestamp));
        let origin = match relation.source {
            Source::Managed { table, .. } => Some((table, hidden(Field::RowId, Stored::Int64))),
            Source::Attached(_) => None,
        };
        let mut table = Table::new(Plan::Scan { source: relation.source, columns: fields.clone() }, Vec::new());
        (table.ingested_at, table.origin) = (ingested_at, origin);
        table.is_small = relation.rows.is_some_and(|it| it < SMALL_ROWS);
        table.order.extend(origin.map(|it| ascending(it.1)));
        if let (Some(id), Some((_, Some(since)))) = (ingested_at, relation.ingestion) {
            let since = crate::scalar::literal(Value::DateTime(since), Type::DateTime);
            table.keep(plan::Expr::Column(id).compare(Comparison::GreaterOrEqual, since));
        }
        for ((name, data_type, ..), (id, _, held)) in relation.columns.iter().zip(fields) {
            let column = match origin {
                None if !relation.holds_json => {
                    let value = self.foreign(&mut table, id, held, *data_type).map_err(|it| it.within(name))?;
                    self.define(&mut table, name, &value)
                }
                _ => Column { name: name.clone(), data_type: *data_type, id },
            };
            table.columns.push(column);
        }
        // A column that was added to a table is null in its earlier rows.
        let mut columns = std::mem::take(&mut table.columns);
        if origin.is_some() {
            self.fill_null_strings(&mut table, &mut columns);
        }
        Ok(Table { columns, ..table })
    }

    /// A column of a file or a Delta table. Text for a `dynamic` is JSON if it can be.
    fn foreign(&mut self, table: &mut Table, id: plan::ColumnId, held: Stored, wanted: Type) -> Result<Scalar> {
        let natural =
            Type::holding(held).ok_or_else(|| Error::unsupported(format_args!("a column of type {held:?}")))?;
        let expr = match plan::Expr::Column(id) {
            column if held == Stored::Text => or_else(column, "", Type::String),
            column if held == natural.stored() => column,
            column if held == Stored::Time => column.through(Kernel::Reinterpret(Stored::Int64)),
            column => column.through(Kernel::Cast(natural.stored())),
        };
        let value = Scalar::column(self.compute(table, expr, natural.stored()), natural);
        Ok(if (natural, wanted) == (Type::String, Type::Dynamic) { value.parse_json() } else { value.convert(wanted) })
    }

    /// Each table of a `union`, a `search` or a `find`, with wildcards written out.
    pub(crate) fn tables(&mut self, list: &[Expr], scope: &Scope, skips_missing: bool) -> Result<Vec<Table>> {
        let mut all = Vec::new();
        for expr in list {
            let (owner, last) =
                if let Kind::Member(owner, last) = &expr.kind { (Some(owner), &**last) } else { (None, expr) };
            let Kind::Wildcard(pattern) = &last.kind else {
                match self.table(expr, scope) {
                    Err(error) if skips_missing && error.message.contains("Failed to resolve") => {}
                    table => all.push(Table {
                        name: expr.name().map(Into::into).or(table.as_ref().ok().and_then(|it| it.name.clone())),
                        ..table?
                    }),
                }
                continue;
            };
            let scope = match owner.map(|it| self.bind(it, &mut Site::of(scope))).transpose()? {
                Some(Bound::Database(database)) => Scope::of(&database),
                _ => scope.clone(),
            };
            all.extend(self.tables_like(pattern, &scope)?);
        }
        Ok(all)
    }

    pub(crate) fn tables_like(&mut self, pattern: &str, scope: &Scope) -> Result<Vec<Table>> {
        let mut names = self.surroundings.table_names(&scope.database)?;
        let views = scope.names.iter().filter(|it| matches!(it.1, Bound::Function(function, _) if function.is_view));
        names.extend(views.map(|it| it.0.clone()));
        names.sort();
        names.dedup();
        let named = |name: String| {
            let bound = self.name(&name, &mut Site::of(scope))?;
            Ok(Table { name: Some(name), ..self.table_from(bound)? })
        };
        names.into_iter().filter(|it| naming::is_like(it, pattern)).map(named).collect()
    }
}
