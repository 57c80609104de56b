//! The model, with numbers for its tables and columns, and with its relationships resolved.

use dax_syntax::{bracketed, quoted};
use dax_values::{Error, Result, Type};
use std::ops::Range;
use tabular_model::{self as definition, Model, same_name};

pub type TableId = usize;
/// Counts through the whole model.
pub type ColumnId = usize;

pub struct Schema {
    pub model: Model,
    pub links: Vec<Link>,
    /// Each table's first column, and then the number of all.
    starts: Vec<ColumnId>,
    owners: Vec<TableId>,
}

/// A relationship. `to` filters `from`.
pub struct Link {
    pub from: ColumnId,
    pub to: ColumnId,
    pub is_from_one: bool,
    pub is_to_one: bool,
    pub is_active: bool,
    pub is_two_way: bool,
    pub secures_both_ways: bool,
    pub ignores_time: bool,
}

/// `None` where it is left to be inferred.
pub fn declared_type(column: &definition::Column) -> Result<Option<Type>> {
    match Type::named(&column.data_type.0) {
        None if !["", "automatic", "unknown"].iter().any(|it| column.data_type.is(it)) => {
            Err(Error::unsupported(format_args!("the type {} of the column '{}'", column.data_type.0, column.name)))
        }
        known => Ok(known),
    }
}

impl Schema {
    pub fn new(mut model: Model) -> Result<Self> {
        let (mut starts, mut owners) = (vec![0], Vec::new());
        for (id, table) in model.tables.iter_mut().enumerate() {
            table.columns.retain(|it| !it.kind.is("rowNumber"));
            owners.extend(table.columns.iter().map(|_| id));
            starts.push(owners.len());
        }
        let mut schema = Self { model, links: Vec::new(), starts, owners };
        let is_known = |name| schema.find_table(name).is_none_or(|it| !schema.is_undeclared(it));
        let links = schema.model.relationships.iter().filter(|it| is_known(&it.from_table) && is_known(&it.to_table));
        schema.links = links.map(|it| schema.link(it)).collect::<Result<_>>()?;
        Ok(schema)
    }

    fn link(&self, it: &definition::Relationship) -> Result<Link> {
        let end = |table: &str, column: &str| {
            let missing = format!("The relationship '{}' uses {table}[{column}], which does not exist.", it.name);
            self.find_table(table).and_then(|it| self.find_column(it, column)).ok_or_else(|| Error::invalid(missing))
        };
        let mut ends = [
            (end(&it.from_table, &it.from_column)?, it.from_cardinality.is("one")),
            (end(&it.to_table, &it.to_column)?, !it.to_cardinality.is("many")),
        ];
        ends.sort_by_key(|it| it.1);
        let [(from, is_from_one), (to, is_to_one)] = ends;
        Ok(Link {
            from,
            to,
            is_from_one,
            is_to_one,
            is_active: it.is_active != Some(false),
            is_two_way: is_from_one || it.cross_filtering_behavior.is("bothDirections"),
            secures_both_ways: it.security_filtering_behavior.is("bothDirections"),
            ignores_time: it.join_on_date_behavior.is("datePartOnly"),
        })
    }

    pub fn tables(&self) -> Range<TableId> {
        0..self.model.tables.len()
    }

    pub fn table(&self, table: TableId) -> &definition::Table {
        &self.model.tables[table]
    }

    pub fn columns(&self, table: TableId) -> Range<ColumnId> {
        self.starts[table]..self.starts[table + 1]
    }

    /// Whether it is a calculated table whose columns have yet to be taken from its formula.
    pub fn is_undeclared(&self, table: TableId) -> bool {
        self.table(table).formula().is_some() && self.columns(table).all(|it| self.column(it).expression.is_some())
    }

    pub fn owner(&self, column: ColumnId) -> TableId {
        self.owners[column]
    }

    /// Within its table.
    pub fn position(&self, column: ColumnId) -> usize {
        column - self.starts[self.owner(column)]
    }

    pub fn column(&self, column: ColumnId) -> &definition::Column {
        &self.table(self.owner(column)).columns[self.position(column)]
    }

    pub fn find_table(&self, name: &str) -> Option<TableId> {
        self.model.tables.iter().position(|it| same_name(&it.name, name))
    }

    pub fn find_column(&self, table: TableId, name: &str) -> Option<ColumnId> {
        self.columns(table).find(|it| same_name(&self.column(*it).name, name))
    }

    /// The table of dates that Power BI has made for a column.
    pub fn variation(&self, table: &str, column: &str) -> Option<String> {
        let variation = self.column(self.find_column(self.find_table(table)?, column)?).variations.first()?;
        self.model.relationships.iter().find(|it| it.name == variation.relationship).map(|it| it.to_table.clone())
    }

    pub fn label(&self, column: ColumnId) -> String {
        quoted(&self.table(self.owner(column)).name) + &bracketed(&self.column(column).name)
    }

    /// The columns that stand on the one side of a relationship.
    pub fn keys(&self, table: TableId) -> impl Iterator<Item = ColumnId> {
        let ends = self.links.iter().flat_map(|it| [(it.to, it.is_to_one), (it.from, it.is_from_one)]);
        ends.filter(move |it| it.1 && self.owner(it.0) == table).map(|it| it.0)
    }

    /// Rows that agree in these agree in all.
    pub fn identity(&self, table: TableId) -> Vec<ColumnId> {
        let is_stored = |it: &ColumnId| self.column(*it).expression.is_none();
        self.keys(table).find(is_stored).map_or_else(|| self.columns(table).filter(is_stored).collect(), |it| vec![it])
    }

    /// A filter on such a column lifts every other from its table.
    pub fn is_date_key(&self, column: ColumnId) -> bool {
        let (table, definition) = (self.owner(column), self.column(column));
        let is_marked = self.table(table).labels.data_category.as_deref() == Some("Time") && definition.is_key;
        is_marked || definition.data_type.is("dateTime") && self.keys(table).any(|it| it == column)
    }
}
