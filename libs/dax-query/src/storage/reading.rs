//! The scans in one plan, and the columns that they have been asked for.

use super::Database;
use super::encoding::{Typed, converted, keyed};
use crate::lists::Map;
use crate::schema::{ColumnId, TableId};
use dax_values::{Error, Result, Type};
use relational::Type as Stored;
use relational::plan::{self, Comparison, Expr, Field, Kernel, Plan};

pub struct Reading<'a> {
    database: &'a Database<'a>,
    ids: plan::ColumnId,
    columns: Map<ColumnId, (plan::ColumnId, Field, Stored)>,
    computed: Vec<(plan::ColumnId, Expr)>,
}

impl<'a> Reading<'a> {
    pub fn new(database: &'a Database<'a>) -> Self {
        Self { database, ids: 0, columns: Map::default(), computed: Vec::new() }
    }

    pub fn id(&mut self) -> plan::ColumnId {
        self.ids += 1;
        self.ids
    }

    pub fn column(&mut self, column: ColumnId) -> Result<Typed> {
        let (place, fresh) = (self.database.column(column)?, self.id());
        let id = self.columns.entry(column).or_insert((fresh, Field::Stored(place.field), place.stored)).0;
        let unfit = || self.database.unfit_source(column, place);
        Ok((converted(Expr::Column(id), place.stored, place.data_type).ok_or_else(unfit)?, place.data_type))
    }

    /// The condition of a relationship.
    pub fn matching(&mut self, link: usize) -> Result<Expr> {
        let (schema, link) = (&self.database.schema, &self.database.schema.links[link]);
        let (from, to) = (keyed(self.column(link.from)?), keyed(self.column(link.to)?));
        let common = match (from.1, to.1) {
            (Type::Date, Type::Date) if link.ignores_time => Some(Stored::Date),
            (a, b) if a == b => None,
            (Type::Integer | Type::Currency | Type::Real, Type::Integer | Type::Currency | Type::Real) => {
                Some(Stored::Float64)
            }
            (a, b) => {
                let (from, to) = (schema.label(link.from), schema.label(link.to));
                return Err(Error::unsupported(format_args!(
                    "the relationship of {from}, of type {a}, with {to}, of type {b}"
                )));
            }
        };
        let [from, to] =
            [from.0, to.0].map(|it| if let Some(common) = common { it.through(Kernel::Cast(common)) } else { it });
        Ok(from.compare(Comparison::Equal, to))
    }

    /// A column that [`Self::extended`] will add.
    pub fn computed(&mut self, expr: Expr) -> Expr {
        let id = self.id();
        self.computed.push((id, expr));
        Expr::Column(id)
    }

    pub fn extended(&mut self, plan: Plan) -> Plan {
        self.computed.drain(..).fold(plan, |input, it| Plan::Extend { input: input.into(), columns: vec![it] })
    }

    /// Call it last, because calculating a column gives its table a new source.
    pub fn scan(&self, table: TableId) -> Result<Plan> {
        let columns = self.columns.iter().filter(|it| self.database.schema.owner(*it.0) == table).map(|it| *it.1);
        Ok(Plan::Scan { source: self.database.table(table)?.source, columns: columns.collect() })
    }
}
