//! Whether a foreign key fits its two tables.

use super::columns;
use super::constraints::{has_key, primary_key};
use std::collections::HashSet;
use tsql_catalog::{Action, Database, Object, Rule, Table};
use tsql_values::{Result, SqlError, SqlType};

pub struct ForeignKey<'a> {
    pub database: &'a Database,
    pub label: &'a str,
    pub child: (&'a Object, &'a Table),
    pub parent: (&'a Object, &'a Table),
}

impl ForeignKey<'_> {
    pub fn rule(&self, names: &[String], referenced: &[String], on_delete: Action, on_update: Action) -> Result<Rule> {
        let (label, (child, _), (parent, keyed)) = (self.label, self.child, self.parent);
        let columns = self.ids(self.child, names, 1769, "referencing")?;
        let referenced = match (referenced, primary_key(keyed)) {
            ([], Some(key)) => key.iter().map(|(id, _)| *id).collect(),
            ([], None) => {
                let text = format!(
                    "Foreign key '{label}' has implicit reference to object '{}' which does not have a primary key \
                     defined on it.",
                    parent.name
                );
                return Err(SqlError::new(1773, text));
            }
            (names, _) => self.ids(self.parent, names, 1770, "referenced")?,
        };
        if columns.len() != referenced.len() {
            let text = format!(
                "Number of referencing columns in foreign key differs from number of referenced columns, table '{}'.",
                child.name
            );
            return Err(SqlError::new(8139, text));
        }
        if !has_key(keyed, &referenced) {
            let text = format!(
                "There are no primary or candidate keys in the referenced table '{}' that match the referencing \
                 column list in the foreign key '{label}'.",
                parent.name
            );
            return Err(SqlError::new(1776, text));
        }
        let sets_null = [on_delete, on_update].contains(&Action::SetNull);
        columns.iter().zip(&referenced).try_for_each(|(from, to)| self.check_pair(*from, *to, sets_null))?;
        for (is_delete, action) in [(true, on_delete), (false, on_update)] {
            if action != Action::Refuse && self.reaches_twice(is_delete) {
                let text = format!(
                    "Introducing FOREIGN KEY constraint '{label}' on table '{}' may cause cycles or multiple cascade \
                     paths. Specify ON DELETE NO ACTION or ON UPDATE NO ACTION, or modify other FOREIGN KEY constraints.",
                    child.name
                );
                return Err(SqlError::new(1785, text));
            }
        }
        Ok(Rule::Foreign { columns, table: parent.id, referenced, on_delete, on_update })
    }

    fn ids(&self, (object, table): (&Object, &Table), names: &[String], number: i32, role: &str) -> Result<Vec<u32>> {
        let (label, owner) = (self.label, &object.name);
        let id = |name: &String| {
            let text = format!("Foreign key '{label}' references invalid column '{name}' in {role} table '{owner}'.");
            columns::find(self.database, table, name).map(|it| it.id).ok_or_else(|| SqlError::new(number, text))
        };
        names.iter().map(id).collect()
    }

    fn check_pair(&self, from: u32, to: u32, sets_null: bool) -> Result<()> {
        let (Some(from), Some(to), label) = (self.child.1.column(from), self.parent.1.column(to), self.label) else {
            return Ok(());
        };
        let differs = |number, what| {
            let (parent, child) = (&self.parent.0.name, &self.child.0.name);
            let text = format!(
                "Column '{parent}.{}' is not {what} as referencing column '{child}.{}' in foreign key '{label}'.",
                to.name, from.name
            );
            Err(SqlError::new(number, text))
        };
        let is_decimal = |it: SqlType| matches!(it, SqlType::Decimal { .. });
        if from.data_type.name() != to.data_type.name() && !(is_decimal(from.data_type) && is_decimal(to.data_type)) {
            differs(1778, "the same data type")
        } else if from.data_type.collation() != to.data_type.collation() {
            differs(1757, "of same collation")
        } else if from.data_type.to_string() != to.data_type.to_string()
            && from.data_type.physical() != to.data_type.physical()
        {
            differs(1753, "the same length or scale")
        } else if sets_null && !from.is_nullable {
            let text = format!(
                "Cannot create the foreign key \"{label}\" with the SET NULL referential action, because one or more \
                 referencing columns are not nullable."
            );
            Err(SqlError::new(1761, text))
        } else {
            Ok(())
        }
    }

    /// Whether, with this key, a change to some table would cascade to another in two ways, or back to itself.
    fn reaches_twice(&self, is_delete: bool) -> bool {
        let (child, own) = self.child;
        let others =
            self.database.objects.values().filter(|it| it.id != child.id).filter_map(|it| Some((it.id, it.table()?)));
        let constraints =
            others.chain([(child.id, own)]).flat_map(|(id, table)| table.constraints.iter().map(move |it| (id, it)));
        let cascades = constraints.filter_map(|(id, it)| match it.rule {
            Rule::Foreign { table, on_delete, on_update, .. } => {
                Some((table, id)).filter(|_| (if is_delete { on_delete } else { on_update }) != Action::Refuse)
            }
            _ => None,
        });
        let edges: Vec<_> = cascades.chain([(self.parent.0.id, child.id)]).collect();
        edges.iter().any(|(root, _)| {
            let (mut seen, mut left) = (HashSet::new(), vec![*root]);
            while let Some(table) = left.pop() {
                if !seen.insert(table) {
                    return true;
                }
                left.extend(edges.iter().filter(|(from, _)| *from == table).map(|(_, to)| *to));
            }
            false
        })
    }
}
