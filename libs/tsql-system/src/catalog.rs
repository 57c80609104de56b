//! One database as its user sees it: only the objects that the user has some permission on.

use crate::Inspector;
use crate::item::Item;
use crate::listing::{Listing, Row};
use crate::normal_form;
use crate::views;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tsql_catalog::{Column, Database, ObjectId, Principal, Rule, Securable};
use tsql_syntax::ast::ObjectName;
use tsql_values::{CollationName, Result};

/// Any of them lets a user see that an object is there.
pub const REVEALING: [&str; 8] =
    ["VIEW DEFINITION", "SELECT", "EXECUTE", "INSERT", "UPDATE", "DELETE", "REFERENCES", "ALTER"];

/// What one statement has looked up, so that a call for each row costs no more than the rows do.
#[derive(Default)]
pub struct Memory {
    databases: OnceCell<Vec<(i32, String, CollationName)>>,
    /// By the database's id.
    constraints: RefCell<HashMap<i32, HashMap<ObjectId, Item>>>,
    columns: RefCell<HashMap<(i32, ObjectId), Columns>>,
}

type Columns = Rc<[Column]>;

pub struct Catalog<'a> {
    pub inspector: &'a dyn Inspector,
    pub database: Rc<Database>,
    pub memory: &'a Memory,
}

impl<'a> Catalog<'a> {
    pub fn current(inspector: &'a dyn Inspector, memory: &'a Memory) -> Result<Self> {
        Ok(Self { inspector, database: inspector.current()?, memory })
    }

    pub fn other(&self, name: &str) -> Result<Option<Self>> {
        Ok(self.inspector.database(name)?.map(|database| Self { database, ..*self }))
    }

    pub fn databases(&self) -> Result<&'a [(i32, String, CollationName)]> {
        if let Some(known) = self.memory.databases.get() {
            return Ok(known);
        }
        let listed = self.inspector.databases()?;
        Ok(self.memory.databases.get_or_init(|| listed))
    }

    pub fn is_same(&self, a: &str, b: &str) -> bool {
        a == b || self.database.collation.is_same(a, b)
    }

    pub fn may(&self, item: &Item, permission: &str) -> bool {
        let id = if item.parent() == 0 { item.id() } else { item.parent() };
        self.inspector.has_permission(&self.database, Securable::Object(id), permission)
    }

    fn is_visible(&self, item: &Item) -> bool {
        item.object.name.starts_with('#') || REVEALING.iter().any(|permission| self.may(item, permission))
    }

    /// Without the constraints.
    pub fn objects(&self) -> impl Iterator<Item = Item> {
        self.database.objects.values().filter_map(Item::of).filter(|item| self.is_visible(item))
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.objects().flat_map(|item| [item.clone()].into_iter().chain(item.constraints()))
    }

    pub fn of_kind(&self, kinds: &[&str]) -> impl Iterator<Item = Item> {
        self.items().filter(|item| item.is(kinds))
    }

    pub fn by_id(&self, id: ObjectId) -> Option<Item> {
        let item = self.database.objects.get(&id).and_then(Item::of).filter(|item| self.is_visible(item));
        item.or_else(|| views::system_item(id)).or_else(|| {
            let index = || self.objects().flat_map(|item| item.constraints()).map(|item| (item.id(), item)).collect();
            self.memory.constraints.borrow_mut().entry(self.database.id).or_insert_with(index).get(&id).cloned()
        })
    }

    /// With the catalog that it is in.
    pub fn by_name(&self, text: &str) -> Result<Option<(Self, Item)>> {
        let Some(name) = tsql_syntax::parse_name(text).filter(|name| name.server.is_none()) else { return Ok(None) };
        // Only a name that says `tempdb` finds a temporary table.
        if name.name.starts_with('#') && !name.database.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("tempdb")) {
            return Ok(None);
        }
        let catalog = match &name.database {
            Some(database) => self.other(database)?,
            None => Some(Self { database: self.database.clone(), ..*self }),
        };
        let Some(catalog) = catalog else { return Ok(None) };
        Ok(catalog.find(&name)?.map(|item| (catalog, item)))
    }

    fn find(&self, name: &ObjectName) -> Result<Option<Item>> {
        let schema = name.schema.clone().unwrap_or_else(|| self.default_schema());
        if let Some(item) = views::named(self, &schema, &name.name) {
            return Ok(Some(item));
        }
        // The session would follow a synonym, and this is about the synonym itself.
        let exact = self.database.object(&schema, &name.name).and_then(Item::of);
        let item = match exact {
            Some(item) if name.schema.is_some() || item.is(&["SN"]) => Some(item),
            _ => self.inspector.find(name)?.and_then(|(_, object)| Item::of(&object)),
        };
        let constraint = || {
            let table = Item::of(self.database.constrained(&schema, &name.name)?)?;
            table.constraints().find(|constraint| self.is_same(&constraint.name(), &name.name))
        };
        Ok(item.or_else(constraint).filter(|item| self.is_visible(item)))
    }

    /// A view that cannot be bound has none, and so has a table that cannot be opened.
    pub fn columns(&self, item: &Item) -> Columns {
        let key = (self.database.id, item.id());
        if let Some(known) = self.memory.columns.borrow().get(&key) {
            return known.clone();
        }
        let columns: Rc<[_]> = match (item.system_view(), item.table()) {
            (Some(view), _) => self.listing(view.heading, Vec::new()).map(|it| it.columns).unwrap_or_default().into(),
            (_, Some(table)) => table.columns.as_slice().into(),
            _ if item.is(&["U", "V", "IF", "TF"]) => {
                self.inspector.columns(&self.database, &item.object).unwrap_or_default().into()
            }
            _ => Rc::default(),
        };
        self.memory.columns.borrow_mut().insert(key, columns.clone());
        columns
    }

    pub fn column_named(&self, item: &Item, name: &str) -> Option<Column> {
        self.columns(item).iter().find(|column| self.is_same(&column.name, name)).cloned()
    }

    /// A module's text, or the expression of a check or a default.
    pub fn definition(&self, item: &Item) -> Option<String> {
        let definition = match item.constraint().map(|constraint| &constraint.rule) {
            Some(Rule::Check(text)) => normal_form::condition(text),
            Some(Rule::Default { value, .. }) => normal_form::expression(value),
            _ => item.module()?.text.clone(),
        };
        (item.object.name.starts_with('#') || self.may(item, "VIEW DEFINITION")).then_some(definition)
    }

    pub fn default_of(&self, item: &Item, column: &Column) -> Option<String> {
        item.table()?.default_of(column.id).map(normal_form::expression)
    }

    pub fn schema_id(&self, name: &str) -> Option<i32> {
        let exact = self.database.schemas.iter().find(|schema| schema.name == name);
        exact.or_else(|| self.database.schema(name)).map(|schema| schema.id)
    }

    pub fn principal(&self, id: i32) -> Option<&Principal> {
        let principals = &self.database.principals;
        principals.get(principals.binary_search_by_key(&id, |principal| principal.id).ok()?)
    }

    pub fn user(&self) -> Option<&Principal> {
        self.database.principal(&self.inspector.user())
    }

    pub fn default_schema(&self) -> String {
        self.user().and_then(|user| user.default_schema.clone()).unwrap_or_else(|| "dbo".to_owned())
    }

    pub fn listing(&self, heading: &[&str], rows: Vec<Row>) -> Result<Listing> {
        Listing::new(heading, self.database.collation, rows)
    }
}
