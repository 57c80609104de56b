//! `INSERT`, and whatever else adds rows.

use super::{Edit, Verb};
use crate::Relation;
use crate::binder::{Binder, fail, malformed};
use crate::lowering::one_row;
use crate::query::{Base, Bound};
use crate::scope::{Clause, Visible};
use crate::typed::Typed;
use relational::plan::Plan;
use relational::store::Space;
use std::rc::Rc;
use tsql_catalog::{Database, Object};
use tsql_syntax::ast::{Change, Expr, InsertRows, ObjectName};
use tsql_values::Result;

const MAX_LISTED_ROWS: usize = 1000;

/// The columns that a statement has values for.
pub(super) struct Filled {
    pub base: Base,
    pub positions: Vec<usize>,
    is_listed: bool,
}

impl Filled {
    pub fn gives_identity(&self) -> bool {
        self.base.identity_position().is_some_and(|position| self.positions.contains(&position))
    }

    /// `is_values` says that they come from `VALUES`, and not from a query.
    pub fn check_count(&self, count: usize, is_values: bool) -> Result<()> {
        let wanted = self.positions.len();
        let (fewer, more) = if count < wanted { ("fewer", "more") } else { ("more", "fewer") };
        match count {
            _ if count == wanted => Ok(()),
            _ if !self.is_listed && count == wanted + 1 && self.base.table().identity.is_some() => {
                needs_list(&self.base)
            }
            _ if !self.is_listed => {
                fail(213, "Column name or number of supplied values does not match table definition.")
            }
            _ if is_values => malformed(
                if count < wanted { 109 } else { 110 },
                format_args!(
                    "There are {more} columns in the INSERT statement than values specified in the VALUES clause. The \
                     number of values in the VALUES clause must match the number of columns specified in the INSERT statement."
                ),
            ),
            _ => malformed(
                if count < wanted { 120 } else { 121 },
                format_args!(
                    "The select list for the INSERT statement contains {fewer} items than the insert list. The number \
                     of SELECT values must match the number of INSERT columns."
                ),
            ),
        }
    }
}

fn needs_list<T>(base: &Base) -> Result<T> {
    let rule = "can only be specified when a column list is used and IDENTITY_INSERT is ON";
    fail(8101, format_args!("An explicit value for the identity column in table '{}' {rule}.", base.origin.1))
}

impl Binder {
    pub(super) fn insert(
        &mut self,
        change: &Change,
        names: &[String],
        rows: &InsertRows,
        executed: Option<Relation>,
    ) -> Result<Edit> {
        let target = self.plain_target(&change.target, None, &[Verb::Insert])?.tables.swap_remove(0);
        let takes_defaults = matches!(rows, InsertRows::Values(rows) if rows.iter().all(Vec::is_empty));
        let filled = self.filled(&target, names, takes_defaults, &[Verb::Insert])?;
        let is_local = filled.base.database.space == Space::Temporary && !filled.base.table().is_distributed;
        self.uses_local_objects |= is_local && matches!(rows, InsertRows::Query(_));
        let mut edit = match (rows, executed) {
            (InsertRows::Values(rows), _) => self.insert_listed(&filled, rows)?,
            (InsertRows::Query(query), _) => {
                self.query(query, false).and_then(|bound| self.insert_from(&filled, bound))?
            }
            (InsertRows::Executed, Some(rows)) => {
                let bound = self.relation(rows, &change.target, Vec::new())?;
                self.insert_from(&Filled { is_listed: false, ..filled }, bound)?
            }
            (InsertRows::Executed, None) => Edit::new(filled.base, one_row(), Verb::Insert),
        };
        edit.top.clone_from(&change.top);
        self.bind_outputs(&mut edit, change, &target, Vec::new()).map(|()| edit)
    }

    /// With no `names`, they are all that can be given values.
    pub(super) fn filled(
        &mut self,
        target: &Visible,
        names: &[String],
        takes_defaults: bool,
        verbs: &[Verb],
    ) -> Result<Filled> {
        let is_implied = |value: &Typed| {
            let is_identity = target.bases.iter().any(|base| base.identity_column() == value.column_id());
            let is_stored = target.bases.iter().any(|base| base.holds(value).is_some());
            let has_computed = target.bases.iter().any(|base| base.table().columns.len() > base.stored.len());
            !is_identity && (is_stored || !has_computed) && !takes_defaults
        };
        let implied = target.columns.iter().filter(|column| is_implied(&column.value)).map(|column| &column.name);
        let chosen: Vec<&String> = if names.is_empty() { implied.collect() } else { names.iter().collect() };
        let (base, positions) = self.base_of(target, &Vec::from_iter(chosen.into_iter().map(String::as_str)), verbs)?;
        let filled = Filled { base, positions, is_listed: !names.is_empty() };
        let (table, name) = (filled.base.table(), &filled.base.object.name);
        match (
            filled.gives_identity(),
            table.identity.is_some() && (self.copies_identity || self.names.env.inserts_identity(table.id)),
        ) {
            (true, false) => fail(
                544,
                format_args!(
                    "Cannot insert explicit value for identity column in table '{name}' when IDENTITY_INSERT is set to OFF."
                ),
            ),
            (false, true) if !filled.is_listed && !takes_defaults => needs_list(&filled.base),
            (false, true) => fail(
                545,
                format_args!(
                    "Explicit value must be specified for identity column in table '{name}' either when IDENTITY_INSERT \
                     is set to ON or when a replication user is inserting into a NOT FOR REPLICATION identity column."
                ),
            ),
            _ => Ok(filled),
        }
    }

    pub(super) fn insert_from(&mut self, filled: &Filled, Bound { plan, columns, .. }: Bound) -> Result<Edit> {
        filled.check_count(columns.len(), false)?;
        let values = filled
            .positions
            .iter()
            .zip(columns)
            .map(|(position, column)| self.storable(&filled.base, *position, column.value));
        let values = values.collect::<Result<_>>()?;
        self.inserting(filled, plan, values)
    }

    fn insert_listed(&mut self, filled: &Filled, rows: &[Vec<Expr>]) -> Result<Edit> {
        if rows.len() > MAX_LISTED_ROWS {
            let limit = format_args!("exceeds the maximum allowed number of {MAX_LISTED_ROWS} row values");
            return malformed(
                10738,
                format_args!("The number of row value expressions in the INSERT statement {limit}."),
            );
        }
        if rows.iter().any(|row| row.len() != rows[0].len()) {
            return fail(10709, "The number of columns for each row in a table value constructor must be the same.");
        }
        filled.check_count(rows.first().map_or(0, Vec::len), true)?;
        let (base, mut listed) = (&filled.base, vec![Vec::new(); rows.len()]);
        for (index, position) in filled.positions.iter().enumerate() {
            let written = rows.iter().map(|row| &row[index]).filter(|value| **value != Expr::Default);
            let mut values = self.over(&mut Vec::new(), Clause::Plain, |binder| binder.values(written))?;
            if values.len() > 1 {
                values = self.unify(values)?.1;
            }
            let mut values = values.into_iter();
            for (row, cells) in rows.iter().zip(&mut listed) {
                cells.push(match (row[index] != Expr::Default).then(|| values.next()).flatten() {
                    Some(value) => self.storable(base, *position, value)?,
                    None => self.default_value(base, *position)?,
                });
            }
        }
        let values =
            Vec::from_iter(filled.positions.iter().map(|position| base.stored[*position].held_in(self.new_id())));
        let columns =
            values.iter().filter_map(|value| Some((value.column_id()?, value.data_type.physical()))).collect();
        Ok(Edit { listed, ..self.inserting(filled, Plan::Values { columns, rows: Vec::new() }, values)? })
    }

    /// `values` are ready to be stored.
    pub(super) fn inserting(&mut self, filled: &Filled, plan: Plan, values: Vec<Typed>) -> Result<Edit> {
        let (mut edit, row) = (Edit::new(filled.base.clone(), plan, Verb::Insert), self.new_row(filled, values)?);
        (edit.set, edit.gives_identity) = ((0..row.len()).collect(), filled.gives_identity());
        self.set_values(&mut edit, row);
        Ok(edit)
    }

    /// A value for every stored column.
    pub(super) fn new_row(
        &mut self,
        Filled { base, positions, .. }: &Filled,
        values: Vec<Typed>,
    ) -> Result<Vec<Typed>> {
        let mut row = vec![None; base.stored.len()];
        positions.iter().zip(values).for_each(|(position, value)| row[*position] = Some(value));
        let identity = base.identity_position();
        let value = |(position, given): (usize, Option<Typed>)| {
            let generated = || (identity == Some(position)).then(|| self.next_identity(base)).flatten();
            given.or_else(generated).map_or_else(|| self.default_value(base, position), Ok)
        };
        row.into_iter().enumerate().map(value).collect()
    }

    /// For a table that was made from the query's columns. The one at `generated` is left to its identity.
    pub fn fill(
        &mut self,
        database: &Rc<Database>,
        table: &Rc<Object>,
        mut bound: Bound,
        generated: Option<usize>,
    ) -> Result<u64> {
        let (_, base) = self.scan(database.clone(), table.clone(), &ObjectName::bare(&table.name));
        let mut positions = Vec::from_iter(0..bound.columns.len());
        if let Some(generated) = generated {
            positions.remove(generated);
            bound.columns.remove(generated);
        }
        let edit = self.insert_from(&Filled { base, positions, is_listed: true }, bound)?;
        self.apply(edit)
    }
}
