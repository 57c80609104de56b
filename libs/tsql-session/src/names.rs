//! Finding databases, objects and types by name, and holding a name against other transactions.

use crate::DatabaseItem;
use crate::compile::syntax_error;
use crate::scope::Scope;
use relational::store::Space;
use std::rc::Rc;
use tsql_catalog::{Database, Edition, Object, ObjectKind, Table};
use tsql_query::Relation;
use tsql_syntax::ast::{ObjectName, Size, TypeName};
use tsql_values::{Result, SqlError, SqlType};

#[derive(Clone)]
pub struct Found {
    pub database: Rc<Database>,
    pub object: Rc<Object>,
}

impl Found {
    pub fn relation(&self) -> Relation {
        Relation::Table(self.database.clone(), self.object.clone())
    }

    /// The same name for other rows or rules. Its id leads to no triggers and no foreign keys.
    pub fn with_table(&self, table: Table) -> Self {
        let Object { schema, name, created, modified, .. } = &*self.object;
        let (schema, name, kind) = (schema.clone(), name.clone(), ObjectKind::Table(table));
        let object = Rc::new(Object { id: 0, schema, name, created: *created, modified: *modified, kind });
        Self { database: self.database.clone(), object }
    }

    /// `schema.name`.
    pub fn label(&self) -> String {
        format!("{}.{}", self.object.schema, self.object.name)
    }
}

pub fn invalid_object(name: &ObjectName) -> SqlError {
    SqlError { is_from_binding: true, ..SqlError::new(208, format!("Invalid object name '{name}'.")) }
}

pub fn is_temporary(name: &ObjectName) -> bool {
    name.name.starts_with('#')
}

/// What is locked, and marked as taken, for a name in a schema.
pub fn name_lock(database: &Database, schema: &str, name: &str) -> String {
    format!("name/{}", hex::encode(database.name_key(schema, name)))
}

impl Scope {
    pub fn own_database(&self) -> Result<Rc<Database>> {
        self.state.database(&self.item())
    }

    pub fn item_named(&self, name: &str) -> Result<Option<Rc<DatabaseItem>>> {
        let own = self.item();
        if own.name.eq_ignore_ascii_case(name) {
            return Ok(Some(own));
        }
        if let Some(known) = self.state.catalog.items.borrow().get(name) {
            return Ok(known.clone());
        }
        let item = self.state.platform.database(name)?.map(Rc::new);
        self.state.catalog.items.borrow_mut().insert(name.into(), item.clone());
        Ok(item)
    }

    pub fn database_named(&self, name: &str) -> Result<Option<Rc<Database>>> {
        let is = |it: &str| name.eq_ignore_ascii_case(it) && !self.item().name.eq_ignore_ascii_case(it);
        if is("tempdb") {
            self.state.temporary_database().map(Some)
        } else if is("master") {
            Ok(Some(self.state.catalog.master.clone()))
        } else {
            self.item_named(name)?.map(|item| self.state.database(&item)).transpose()
        }
    }

    pub fn database_of(&self, name: &ObjectName) -> Result<Option<Rc<Database>>> {
        if name.server.is_some() {
            return Err(SqlError::refused(format_args!("A reference to a linked server, as in '{name}',")));
        }
        if is_temporary(name) {
            return self.state.temporary_database().map(Some);
        }
        let Some(written) = &name.database else { return self.own_database().map(Some) };
        let (own, database) = (self.item(), self.database_named(written)?);
        let is_near = |it: &Rc<Database>| !matches!(&it.space, Space::Item(id) if *id != own.id);
        if own.edition == Edition::SqlDatabase && !database.as_ref().is_some_and(is_near) {
            let text = format!(
                "Reference to database and/or server name in '{name}' is not supported in this version of SQL Server."
            );
            return Err(SqlError { is_from_binding: true, ..SqlError::new(40515, text).with_severity(15) });
        }
        Ok(database)
    }

    /// The same database as it is now, after a write or a wait.
    pub fn reread(&self, database: &Database) -> Result<Rc<Database>> {
        match &database.space {
            Space::Item(id) if *id == self.item().id => self.own_database(),
            Space::Item(id) => {
                let item = self.state.catalog.items.borrow().values().flatten().find(|it| it.id == *id).cloned();
                self.state.database(&item.unwrap_or_else(|| self.state.current.borrow().clone()))
            }
            Space::Temporary => self.state.temporary_database(),
            Space::Scratch => Ok(Rc::new(database.clone())),
        }
    }

    /// Where an object goes if its name has no schema.
    pub fn default_schema(&self, database: &Database) -> String {
        let chosen = || self.state.user(database).filter(|_| !self.state.has_control.get())?.default_schema.clone();
        self.creating_schema.clone().or_else(chosen).unwrap_or_else(|| "dbo".into())
    }

    fn search<'a>(
        &self,
        database: &'a Database,
        schema: Option<&str>,
        look: impl Fn(&str) -> Option<&'a Rc<Object>>,
    ) -> Option<Rc<Object>> {
        if let Some(schema) = schema {
            return look(schema).cloned();
        }
        let first = match &self.module {
            Some(module) if module.database.space == database.space => module.object.schema.clone(),
            _ => self.default_schema(database),
        };
        look(&first).or_else(|| look("dbo")).cloned()
    }

    /// A synonym is found as itself.
    pub fn find(&self, name: &ObjectName) -> Result<Option<Found>> {
        if is_temporary(name) && !self.state.catalog.has_temporaries() {
            return Ok(None);
        }
        let Some(database) = self.database_of(name)? else { return Ok(None) };
        let object = if is_temporary(name) {
            // The newest is that of the innermost scope.
            let expired = self.state.catalog.expired.borrow();
            let mut alive = database.objects.values().rev().filter(|it| !expired.contains(&it.id));
            alive.find(|it| it.name.to_lowercase() == name.name.to_lowercase()).cloned()
        } else {
            self.search(&database, name.schema.as_deref(), |schema| database.object(schema, &name.name))
        };
        Ok(object.map(|object| Found { database, object }))
    }

    /// Finds it as it is once its name is locked.
    pub fn find_locked(&self, name: &ObjectName, is_exclusive: bool) -> Result<Option<Found>> {
        let mut locked = None;
        loop {
            let Some(found) = self.find(name)? else { return Ok(None) };
            let lock = name_lock(&found.database, &found.object.schema, &found.object.name);
            if locked.as_ref() == Some(&lock) || !self.state.lock(&found.database.space, &lock, is_exclusive)? {
                return Ok(Some(found));
            }
            locked = Some(lock);
        }
    }

    /// Gives the name that led to it too.
    pub fn find_through_synonym(&self, name: &ObjectName) -> Result<Option<(Found, ObjectName)>> {
        let Some(found) = self.find(name)? else { return Ok(None) };
        let ObjectKind::Synonym(target) = &found.object.kind else { return Ok(Some((found, name.clone()))) };
        let invalid = || SqlError::new(5313, format!("Synonym '{name}' refers to an invalid object."));
        let target = tsql_syntax::parse_name(target).ok_or_else(invalid)?;
        let found = self.find(&target)?.ok_or_else(invalid)?;
        if matches!(found.object.kind, ObjectKind::Synonym(_)) {
            let text =
                format!("The synonym \"{name}\" referenced synonym \"{target}\". Synonym chaining is not allowed.");
            return Err(SqlError::new(470, text));
        }
        Ok(Some((found, target)))
    }

    pub fn find_type(&self, schema: Option<&str>, name: &str) -> Result<Option<Found>> {
        let database = self.own_database()?;
        let object = self.search(&database, schema, |schema| database.user_type(schema, name));
        Ok(object.map(|object| Found { database, object }))
    }

    pub fn resolve_type(&self, name: &TypeName, default_length: u16) -> Result<Declared> {
        let collation = self.item().collation;
        if name.schema.as_deref().is_none_or(|it| it.eq_ignore_ascii_case("sys")) {
            if name.name.eq_ignore_ascii_case("sysname") && name.sizes.is_empty() {
                let base = SqlType::nvarchar(Some(128), collation);
                return Ok(Declared::Alias { name: "sysname".into(), base, is_nullable: false });
            }
            let sizes = name.sizes.iter().map(|size| if let Size::Number(it) = size { Some(*it) } else { None });
            if let Some(known) = SqlType::named(&name.name, &sizes.collect::<Vec<_>>(), default_length, collation)? {
                return Ok(Declared::BuiltIn(known));
            }
        }
        let found = self.find_type(name.schema.as_deref(), &name.name)?;
        match found.as_ref().map(|it| (&it.object.kind, &it.object.name)) {
            Some((ObjectKind::AliasType { base, is_nullable }, alias)) if name.sizes.is_empty() => {
                Ok(Declared::Alias { name: alias.clone(), base: *base, is_nullable: *is_nullable })
            }
            Some((ObjectKind::AliasType { .. }, alias)) => {
                Err(SqlError::new(2716, format!("Cannot specify a column width on data type {alias}.")))
            }
            Some((ObjectKind::TableType(table), _)) => Ok(Declared::Table(Box::new(table.clone()))),
            _ => Err(unknown_type(name)),
        }
    }

    pub fn scalar_type(&self, name: &TypeName, default_length: u16) -> Result<SqlType> {
        self.resolve_type(name, default_length)?.scalar().ok_or_else(|| unknown_type(name))
    }

    /// As `session::Column::declared` spells it.
    pub fn parse_type(&self, declared: &str) -> Result<SqlType> {
        self.scalar_type(&tsql_syntax::parse_type(declared).map_err(syntax_error)?, 1)
    }
}

pub enum Declared {
    BuiltIn(SqlType),
    Alias { name: String, base: SqlType, is_nullable: bool },
    Table(Box<Table>),
}

impl Declared {
    pub fn scalar(&self) -> Option<SqlType> {
        match self {
            Self::BuiltIn(base) | Self::Alias { base, .. } => Some(*base),
            Self::Table(_) => None,
        }
    }
}

pub fn unknown_type(name: &TypeName) -> SqlError {
    let schema = name.schema.as_ref().map(|it| format!("{it}.")).unwrap_or_default();
    SqlError::new(2715, format!("Cannot find data type {schema}{}.", name.name))
}

/// Says which column, parameter or variable has the unknown type, counting from 1.
pub fn numbered(mut error: SqlError, position: usize) -> SqlError {
    if matches!(error.number(), 2715 | 2716) {
        error.message.text = format!("Column, parameter, or variable #{position}: {}", error.message.text);
    }
    error
}
