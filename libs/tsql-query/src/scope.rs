//! Which column a name means, and what a clause may hold.

use crate::binder::{Binder, fail};
use crate::query::{Base, Groups};
use crate::typed::Typed;
use relational::plan::{Aggregate, ColumnId, Window};
use tsql_syntax::ast::{ObjectName, WindowSpec};
use tsql_values::{CollationName, Result, SqlError};

/// A column of a table or of a query. It may have no name.
#[derive(Clone)]
pub(crate) struct Named {
    pub name: String,
    pub value: Typed,
}

/// One table of a `FROM` clause. Each of its columns is held by the plan.
#[derive(Clone)]
pub(crate) struct Visible {
    pub alias: Option<String>,
    /// As it is written.
    pub written: Option<ObjectName>,
    /// Its schema, where that is known and not written.
    pub schema: Option<String>,
    /// Of its columns' names.
    pub collation: CollationName,
    pub columns: Vec<Named>,
    /// The stored tables whose rows it passes on, one for one.
    pub bases: Vec<Base>,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) enum Clause {
    /// `ON`, `VALUES`, `OUTPUT`, a constraint: where no aggregate belongs.
    #[default]
    Plain,
    Apply,
    Where,
    Set,
    GroupBy,
    Having,
    Select,
    OrderBy,
    /// Inside `OVER`, or a windowed function's arguments.
    Window,
}

/// One query, while its clauses are bound.
#[derive(Default)]
pub(crate) struct Level {
    pub tables: Vec<Visible>,
    pub clause: Clause,
    pub groups: Option<Groups>,
    pub aggregates: Vec<(ColumnId, Aggregate)>,
    /// What each aggregate call was bound to, by its name and arguments, so that a repeat is the same expression.
    pub aggregate_calls: Vec<(String, Vec<Typed>, Typed)>,
    /// Those of the second list use those of the first.
    pub windows: [Vec<(ColumnId, Window)>; 2],
    pub named_windows: Vec<(String, WindowSpec)>,
    /// The select list, once `QUALIFY` may use its names.
    pub aliases: Vec<Named>,
    /// With no `GROUP BY`: what is wrong with the query if it turns out to have an aggregate.
    pub ungrouped: Option<SqlError>,
}

impl Clause {
    pub fn follows_grouping(self) -> bool {
        matches!(self, Self::Having | Self::Select | Self::OrderBy | Self::Window)
    }
}

impl Visible {
    pub fn name(&self) -> &str {
        self.alias.as_deref().or(self.written.as_ref().map(|it| it.name.as_str())).unwrap_or_default()
    }

    pub fn make_nullable(&mut self) {
        self.columns.iter_mut().for_each(|column| column.value.is_nullable = true);
    }

    pub fn find<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Named> {
        let identity = || self.bases.iter().find_map(Base::identity_column);
        let is_identity = ["IDENTITYCOL", "$IDENTITY"].iter().any(|word| word.eq_ignore_ascii_case(name));
        self.columns.iter().filter(move |column| match is_identity {
            true => identity().is_some_and(|id| column.value.column_id() == Some(id)),
            false => self.collation.is_same(&column.name, name),
        })
    }
}

impl Level {
    pub fn of(tables: Vec<Visible>, clause: Clause) -> Self {
        Self { tables, clause, ..Self::default() }
    }

    /// Whether the column is of its tables or of its groups.
    pub fn holds(&self, id: ColumnId) -> bool {
        self.tables.iter().flat_map(|table| &table.columns).any(|column| column.value.column_id() == Some(id))
            || self.groups.as_ref().is_some_and(|groups| groups.hold(id))
    }

    /// The error for a use of this column outside any group or aggregate, if it is one of the level's own.
    pub fn misuse(&self, id: ColumnId) -> Option<SqlError> {
        let (table, column) = self.tables.iter().find_map(|table| {
            table.columns.iter().find(|column| column.value.column_id() == Some(id)).map(|column| (table, column))
        })?;
        let table = table.written.as_ref().map_or_else(|| table.name().to_owned(), ToString::to_string);
        let name = format!("{table}.{}", column.name);
        let (number, place) = match self.clause {
            Clause::Having => (8121, format!("'{name}' is invalid in the HAVING clause")),
            Clause::OrderBy => (8127, format!("\"{name}\" is invalid in the ORDER BY clause")),
            _ => (8120, format!("'{name}' is invalid in the select list")),
        };
        let reason = "it is not contained in either an aggregate function or the GROUP BY clause";
        Some(SqlError::new(number, format_args!("Column {place} because {reason}.")))
    }
}

impl Binder {
    /// Binds with one more level, and gives that back.
    pub fn within<T>(&mut self, level: Level, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Level)> {
        self.names.levels.push(level);
        let result = work(self);
        let level = self.names.levels.pop().unwrap_or_default();
        Ok((result?, level))
    }

    /// Binds a clause that holds no aggregate, over these tables.
    pub fn over<T>(
        &mut self,
        tables: &mut Vec<Visible>,
        clause: Clause,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (bound, level) = self.within(Level::of(std::mem::take(tables), clause), work)?;
        *tables = level.tables;
        Ok(bound)
    }

    pub fn level(&mut self) -> &mut Level {
        if self.names.levels.is_empty() {
            self.names.levels.push(Level::default());
        }
        let last = self.names.levels.len() - 1;
        &mut self.names.levels[last]
    }

    /// Whether `qualifier`, in front of a column, names this table.
    pub fn is_named(&self, table: &Visible, qualifier: &ObjectName) -> bool {
        let agrees = |written: &Option<String>, known: Option<&String>| match (written, known) {
            (Some(written), Some(known)) => self.is_same_name(written, known),
            _ => true,
        };
        self.is_same_name(table.name(), &qualifier.name)
            && match (&table.alias, &table.written) {
                (None, Some(own)) => {
                    agrees(&qualifier.schema, own.schema.as_ref().or(table.schema.as_ref()))
                        && agrees(&qualifier.database, own.database.as_ref())
                }
                _ => qualifier.is_bare(),
            }
    }

    pub fn column(&mut self, qualifier: Option<&ObjectName>, name: &str) -> Result<Typed> {
        for depth in (0..self.names.levels.len()).rev() {
            let tables = self.names.levels[depth].tables.iter();
            let tables = Vec::from_iter(tables.filter(|table| qualifier.is_none_or(|it| self.is_named(table, it))));
            let mut found = tables.iter().flat_map(|table| table.find(name));
            match (found.next().map(|column| column.value.clone()), found.next().is_some()) {
                (Some(value), false) => {
                    drop(found);
                    return self.used(depth, value);
                }
                (Some(_), true) => return fail(209, format_args!("Ambiguous column name '{name}'.")),
                (None, _) if qualifier.is_some() && !tables.is_empty() => return Err(no_column(name)),
                (None, _) if let (None, Some(value)) = (qualifier, self.listed_as(depth, name)) => return value,
                (None, _) => {}
            }
        }
        match qualifier {
            Some(table) => fail(4104, format_args!("The multi-part identifier \"{table}.{name}\" could not be bound.")),
            None => Err(no_column(name)),
        }
    }

    fn listed_as(&self, depth: usize, name: &str) -> Option<Result<Typed>> {
        let level = &self.names.levels[depth];
        let is_in_view = level.clause == Clause::Select && self.names.aggregated_levels.is_none();
        let Named { value, .. } = level.aliases.iter().find(|it| is_in_view && self.is_same_name(&it.name, name))?;
        if value.has_subquery() {
            return Some(Err(SqlError::unsupported("The alias of a subquery in QUALIFY")));
        }
        Some(Ok(value.clone()))
    }

    /// What `*` or `t.*` stands for.
    pub fn star(&mut self, qualifier: Option<&ObjectName>) -> Result<Vec<Named>> {
        let count = self.names.levels.len();
        let outermost = if qualifier.is_some() { 0 } else { count.saturating_sub(1) };
        for depth in (outermost..count).rev() {
            let tables = self.names.levels[depth].tables.iter();
            let tables = tables.filter(|table| qualifier.is_none_or(|it| self.is_named(table, it)));
            let columns = Vec::from_iter(tables.flat_map(|table| table.columns.iter().cloned()));
            if !columns.is_empty() {
                let used = |Named { name, value }| Ok(Named { name, value: self.used(depth, value)? });
                return columns.into_iter().map(used).collect();
            }
        }
        match qualifier {
            Some(table) => fail(
                107,
                format_args!(
                    "The column prefix '{table}' does not match with a table name or alias name used in the query."
                ),
            ),
            None => fail(263, "Must specify table to select from."),
        }
    }

    fn used(&mut self, depth: usize, column: Typed) -> Result<Typed> {
        if let Some(levels) = &mut self.names.aggregated_levels {
            levels.push(depth);
            return Ok(column);
        }
        let is_outer = depth + 1 < self.names.levels.len();
        let level = &mut self.names.levels[depth];
        if !level.clause.follows_grouping() {
            return Ok(column);
        }
        if level.groups.is_none() && level.ungrouped.is_none() {
            level.ungrouped = column.column_id().and_then(|id| level.misuse(id));
        }
        // A query regroups its own expressions once each is whole. It cannot look inside a subquery's plan.
        if is_outer { level.regroup(&column) } else { Ok(column) }
    }
}

pub(crate) fn no_column(name: &str) -> SqlError {
    SqlError::new(207, format_args!("Invalid column name '{name}'."))
}
