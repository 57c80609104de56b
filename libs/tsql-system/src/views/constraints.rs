//! Keys, checks and defaults.

use super::objects::{OBJECT, object};
use super::{View, each_of};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::listing::{Row, joined, row};
use tsql_catalog::{Action, Constraint, Rule};
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("key_constraints", &[OBJECT, "unique_index_id int?, is_system_named bit, is_enforced bit?"], keys),
    View::new("foreign_keys", &[OBJECT, FOREIGN_KEY], foreign_keys),
    View::new("foreign_key_columns", &[FOREIGN_KEY_COLUMN], foreign_key_columns),
    View::new("check_constraints", &[OBJECT, CHECK], checks),
    View::new("default_constraints", &[OBJECT, DEFAULT], defaults),
];

/// `own` gives what follows the columns of `sys.objects`, for the constraints that belong in the view.
fn constraints(catalog: &Catalog, own: impl Fn(&Item, &Constraint) -> Option<Row>) -> Result<Vec<Row>> {
    each_of(catalog.items(), |item| own(&item, item.constraint()?).map(|own| joined(object(catalog, &item), own)))
}

fn keys(catalog: &Catalog) -> Result<Vec<Row>> {
    constraints(catalog, |item, constraint| {
        let table = Item::of(&item.object)?;
        let index = table.indexes().into_iter().find(|index| index.key.is_some_and(|key| key.id == constraint.id))?;
        Some(row![index.id, constraint.is_system_named, constraint.is_enforced])
    })
}

const FOREIGN_KEY: &str = "referenced_object_id|key_index_id int?, is_disabled bit, is_not_for_replication bit=0, \
    is_not_trusted bit, delete_referential_action tinyint?, delete_referential_action_desc label?, \
    update_referential_action tinyint?, update_referential_action_desc label?, is_system_named bit";

/// Its number in `sys.foreign_keys`, and its words.
pub fn action(action: Action) -> (u8, &'static str) {
    match action {
        Action::Refuse => (0, "NO ACTION"),
        Action::Cascade => (1, "CASCADE"),
        Action::SetNull => (2, "SET NULL"),
        Action::SetDefault => (3, "SET DEFAULT"),
    }
}

fn foreign_keys(catalog: &Catalog) -> Result<Vec<Row>> {
    constraints(catalog, |_, constraint| {
        let Rule::Foreign { table, ref referenced, on_delete, on_update, .. } = constraint.rule else { return None };
        let index = catalog.by_id(table).and_then(|table| Some(table.unique_index(referenced)?.id));
        let [on_delete, on_update] =
            [on_delete, on_update].map(action).map(|(code, words)| row![code, words.replace(' ', "_")]);
        let is_off = !constraint.is_enforced;
        Some([row![table, index, is_off, is_off], on_delete, on_update, row![constraint.is_system_named]].concat())
    })
}

const FOREIGN_KEY_COLUMN: &str = "constraint_object_id|constraint_column_id|parent_object_id|parent_column_id|referenced_object_id|referenced_column_id int";

fn foreign_key_columns(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.items(), |item| match item.constraint().map(|constraint| &constraint.rule) {
        Some(Rule::Foreign { columns, table, referenced, .. }) => {
            let pairs = (1..).zip(columns.iter().zip(referenced));
            pairs.map(|(place, (own, other))| row![item.id(), place, item.parent(), own, table, other]).collect()
        }
        _ => Vec::new(),
    })
}

/// The ids of the columns that a constraint is about.
pub fn columns_of(catalog: &Catalog, item: &Item) -> Vec<u32> {
    match item.constraint().map(|constraint| &constraint.rule) {
        Some(Rule::Key { columns, .. }) => columns.iter().map(|(id, _)| *id).collect(),
        Some(Rule::Foreign { columns, .. }) => columns.clone(),
        Some(Rule::Default { column, .. }) => vec![*column],
        Some(Rule::Check(text)) => {
            let query = tsql_syntax::parse_batch(&format!("SELECT 1 FROM t WHERE {text}"), true).unwrap_or_default();
            let names: Vec<_> = tsql_syntax::references(&query).into_iter().flat_map(|table| table.columns).collect();
            let columns = item.object.table().into_iter().flat_map(|table| &table.columns);
            columns.filter(|it| names.iter().any(|name| catalog.is_same(name, &it.name))).map(|it| it.id).collect()
        }
        None => Vec::new(),
    }
}

const CHECK: &str = "is_disabled bit, is_not_for_replication bit=0, is_not_trusted bit, parent_column_id int, \
    definition nvarchar(max)?, uses_database_collation bit?=1, is_system_named bit";

fn checks(catalog: &Catalog) -> Result<Vec<Row>> {
    constraints(catalog, |item, constraint| {
        item.is(&["C"]).then(|| {
            let column = if let [only] = columns_of(catalog, item)[..] { only } else { 0 };
            let is_off = !constraint.is_enforced;
            row![is_off, is_off, column, catalog.definition(item), constraint.is_system_named]
        })
    })
}

const DEFAULT: &str = "parent_column_id int, definition nvarchar(max)?, is_system_named bit";

fn defaults(catalog: &Catalog) -> Result<Vec<Row>> {
    constraints(catalog, |item, constraint| {
        let Rule::Default { column, .. } = constraint.rule else { return None };
        Some(row![column, catalog.definition(item), constraint.is_system_named])
    })
}
