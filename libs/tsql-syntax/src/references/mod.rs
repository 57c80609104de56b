//! The objects that statements name, for ordering a project's files and for the catalog's dependency views.
//!
//! Nothing is looked up, so a name may turn out to be a built-in type or table function, or nothing at all.

mod query;

use crate::ast::{
    AlterTable, CursorStatement, Definition, Execute, ExecuteTarget, Module, ModuleBody, ObjectName, Rule, Statement,
    StatementKind, TableDefinition, TypeName,
};

/// One mention of an object. Variables, temporary tables, common tables and aliases are not objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub name: ObjectName,
    pub role: Role,
    /// The names that may be columns of it: those with its prefix, and those with none in the same query.
    pub columns: Vec<String>,
    /// Those that a statement gives values to.
    pub assigned: Vec<String>,
    /// A `*` reads all of its columns.
    pub has_star: bool,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Role {
    /// The statement makes it.
    Created,
    /// It is altered or dropped, or gets an index, a trigger or a permission.
    Altered,
    /// A table or a view whose rows are read.
    Read,
    /// One whose rows are changed.
    Changed,
    /// A table function, or a scalar function with a schema.
    Called,
    Executed,
    /// The table that a foreign key points to, or what a synonym stands for.
    Target,
    Sequence,
    Type,
}

/// In the order of the text, with those inside procedures and other modules.
pub fn references(statements: &[Statement]) -> Vec<Reference> {
    let mut walk = Walk::default();
    walk.statements(statements);
    walk.found
}

#[derive(Default)]
struct Walk<'a> {
    found: Vec<Reference>,
    /// The names that hide tables: common tables, and a trigger's two.
    hidden: Vec<&'a str>,
    /// For each query that is open, what its tables are called, with their places in `found`.
    scopes: Vec<Vec<(&'a str, Option<usize>)>>,
}

impl<'a> Walk<'a> {
    fn add(&mut self, name: &ObjectName, role: Role) -> Option<usize> {
        let is_table = matches!(role, Role::Read | Role::Changed) && name.is_bare();
        if name.name.starts_with(['#', '@'])
            || (is_table && self.hidden.iter().any(|it| it.eq_ignore_ascii_case(&name.name)))
        {
            return None;
        }
        self.found.push(Reference {
            name: name.clone(),
            role,
            columns: Vec::new(),
            assigned: Vec::new(),
            has_star: false,
        });
        Some(self.found.len() - 1)
    }

    fn note(&mut self, name: &ObjectName, role: Role) {
        self.add(name, role);
    }

    fn data_type(&mut self, data_type: &TypeName) {
        self.note(&ObjectName { schema: data_type.schema.clone(), ..ObjectName::bare(&data_type.name) }, Role::Type);
    }

    fn statements(&mut self, statements: impl IntoIterator<Item = &'a Statement>) {
        statements.into_iter().for_each(|statement| self.statement(&statement.kind));
    }

    fn statement(&mut self, statement: &'a StatementKind) {
        match statement {
            StatementKind::Select(query) => self.query(query),
            StatementKind::Change(change) => self.change(change),
            StatementKind::InsertExecute(change, execute) => {
                self.change(change);
                self.execute(execute);
            }
            StatementKind::CopyInto(copy) => self.note(&copy.table, Role::Changed),
            StatementKind::InsertBulk { table, .. } | StatementKind::Truncate(table) => self.note(table, Role::Changed),
            StatementKind::Define(definition) => self.definition(definition),
            StatementKind::Declare(declarations) => {
                for declaration in declarations {
                    self.data_type(&declaration.data_type);
                    self.values(&declaration.value);
                }
            }
            StatementKind::DeclareTable { table, .. } => self.table(table),
            StatementKind::SetVariable { value, .. }
            | StatementKind::Print(value)
            | StatementKind::Return(Some(value)) => {
                self.value(value);
            }
            StatementKind::Block(body) => self.statements(body),
            StatementKind::If { branches, otherwise } => {
                for (condition, branch) in branches {
                    self.condition(condition);
                    self.statement(&branch.kind);
                }
                self.statements(otherwise.as_deref());
            }
            StatementKind::While(condition, body) => {
                self.condition(condition);
                self.statement(&body.kind);
            }
            StatementKind::Try { body, handler } => self.statements(body.iter().chain(handler)),
            StatementKind::Execute(execute) => self.execute(execute),
            StatementKind::Cursor(cursor) => {
                if let CursorStatement::Declare { query, .. } = &**cursor {
                    self.query(query);
                }
            }
            _ => {}
        }
    }

    fn execute(&mut self, execute: &Execute) {
        if let ExecuteTarget::Procedure(name) = &execute.target {
            self.note(name, Role::Executed);
        }
    }

    fn definition(&mut self, definition: &'a Definition) {
        match definition {
            Definition::CreateSchema { objects, .. } => self.statements(objects),
            Definition::CreateTable { name, table } | Definition::CreateTableType { name, table } => {
                self.note(name, Role::Created);
                self.table(table);
            }
            Definition::CreateTableAs { name, query, .. } => {
                self.note(name, Role::Created);
                self.query(query);
            }
            Definition::CloneTable { name, source, .. } => {
                self.note(name, Role::Created);
                self.note(source, Role::Read);
            }
            Definition::CreateSynonym { name, target } => {
                self.note(name, Role::Created);
                self.note(target, Role::Target);
            }
            Definition::AlterTable { name, action } => {
                self.note(name, Role::Altered);
                match action {
                    AlterTable::Add { table, .. } => self.table(table),
                    AlterTable::AlterColumn(column) => column.data_type.iter().for_each(|it| self.data_type(it)),
                    _ => {}
                }
            }
            Definition::Module(module) => self.module(module),
            Definition::Sequence { name, is_alter: false, .. } | Definition::CreateAliasType { name, .. } => {
                self.note(name, Role::Created);
            }
            Definition::Sequence { name, .. }
            | Definition::Transfer { object: name, .. }
            | Definition::CreateIndex { table: name, .. }
            | Definition::AlterIndex { table: name, .. }
            | Definition::CreateStatistics { table: name, .. }
            | Definition::UpdateStatistics { table: name, .. } => self.note(name, Role::Altered),
            Definition::SwitchTriggers { names, table, .. } => {
                names.iter().chain([table]).for_each(|name| self.note(name, Role::Altered));
            }
            Definition::Permit(permit) => {
                permit
                    .on
                    .iter()
                    .filter(|(class, _)| class == "OBJECT")
                    .for_each(|(_, name)| self.note(name, Role::Altered));
            }
            Definition::Drop { kind, names, .. } if !matches!(kind.as_str(), "SCHEMA" | "USER" | "ROLE") => {
                names.iter().for_each(|name| self.note(name, Role::Altered));
            }
            Definition::DropFromTable { names, .. } => {
                names.iter().for_each(|(name, _)| self.note(name, Role::Altered))
            }
            _ => {}
        }
    }

    fn table(&mut self, table: &'a TableDefinition) {
        for column in &table.columns {
            column.data_type.iter().for_each(|data_type| self.data_type(data_type));
            self.values(column.computed.as_ref().map(|computed| &computed.syntax));
        }
        for constraint in &table.constraints {
            match &constraint.rule {
                Rule::Key { .. } => {}
                Rule::Foreign { table, .. } => self.note(table, Role::Target),
                Rule::Check(check) => self.condition(&check.syntax),
                Rule::Default { value, .. } => self.value(&value.syntax),
            }
        }
    }

    fn module(&mut self, module: &'a Module) {
        self.note(&module.name, Role::Created);
        module.parameters.iter().for_each(|parameter| self.data_type(&parameter.data_type));
        match &module.body {
            ModuleBody::View { query, .. } | ModuleBody::InlineFunction(query) => self.query(query),
            ModuleBody::Procedure(body) => self.statements(body),
            ModuleBody::ScalarFunction { returns, body } => {
                self.data_type(returns);
                self.statements(body);
            }
            ModuleBody::TableFunction { table, body, .. } => {
                self.table(table);
                self.statements(body);
            }
            ModuleBody::Trigger { table, body, .. } => {
                self.note(table, Role::Altered);
                self.hidden.extend(["inserted", "deleted"]);
                self.statements(body);
                self.hidden.clear();
            }
        }
    }
}
