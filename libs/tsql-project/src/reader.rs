//! Turns a file's statements into units. As in a build of the project, a statement that declares nothing is refused.

use crate::printing::{self, list, literal};
use crate::unit::{Batch, DeclaredColumn, Kind, PartRole, Unit};
use crate::{Error, Place, Result};
use tsql_syntax::ast::{
    AlterTable, Constraint, Definition, Execute, ExecuteTarget, Expr, Index, Literal, Module, ModuleBody, ModuleVerb,
    ObjectName, Permit, Rule, SetOption, Statement, StatementKind, TableDefinition, Written,
};
use tsql_syntax::{Role, quote};

/// What tools write above an object. Each is how every session starts.
const USUAL_SWITCHES: [&str; 4] = ["ANSI_NULLS", "ANSI_PADDING", "NOCOUNT", "QUOTED_IDENTIFIER"];

const PROPERTY_PARAMETERS: [&str; 8] =
    ["@name", "@value", "@level0type", "@level0name", "@level1type", "@level1name", "@level2type", "@level2name"];

pub fn units(batch: &Batch) -> Result<Vec<Unit>> {
    let statements = tsql_syntax::parse_written(&batch.text, true)
        .map_err(|it| batch.place.down(it.line).error(format_args!("Msg {}: {}", it.number, it.message)))?;
    let mut units = Vec::new();
    for Written { syntax, text } in &statements {
        let reader = Reader { statement: syntax, text, batch, place: batch.place.down(syntax.line) };
        units.extend(reader.units()?);
    }
    Ok(units)
}

struct Reader<'a> {
    statement: &'a Statement,
    text: &'a str,
    batch: &'a Batch,
    place: Place,
}

impl Reader<'_> {
    fn units(&self) -> Result<Vec<Unit>> {
        match &self.statement.kind {
            StatementKind::Define(definition) => self.definition(definition),
            StatementKind::Execute(execute) => self.execution(execute).map(|unit| vec![unit]),
            StatementKind::Set(SetOption::Switches(names, true))
                if names.iter().all(|name| USUAL_SWITCHES.contains(&name.as_str())) =>
            {
                Ok(Vec::new())
            }
            StatementKind::Unsupported(what) => Err(self.unsupported(what)),
            _ => Err(self.misplaced()),
        }
    }

    fn definition(&self, definition: &Definition) -> Result<Vec<Unit>> {
        let bare = |name: &String| ObjectName::bare(name);
        let unit = match definition {
            Definition::CreateTable { name, table } if !name.name.starts_with('#') => {
                return Ok([vec![self.table(name, table)?], self.parts(name, table, true)].concat());
            }
            Definition::AlterTable { name, action: AlterTable::Add { table, checks_rows } }
                if table.columns.is_empty() =>
            {
                return Ok(self.parts(name, table, *checks_rows));
            }
            Definition::Module(module) if module.verb != ModuleVerb::Alter => self.module(module),
            Definition::CreateIndex { table, index } => index_unit(table, index, &self.place),
            Definition::CreateStatistics { name, table, .. } => {
                self.verbatim(Kind::Part { role: PartRole::Statistics, name: Some(name.clone()) }, table)
            }
            Definition::CreateSchema { name, owner, objects } if objects.is_empty() => {
                self.verbatim(Kind::Schema { owner: owner.clone() }, &bare(name))
            }
            Definition::Sequence { is_alter: false, name, data_type, options } => {
                let kind = Kind::Sequence {
                    data_type: data_type.as_ref().map(printing::data_type),
                    alteration: sequence_alteration(name, options),
                };
                self.verbatim(kind, name)
            }
            Definition::CreateSynonym { name, .. } => self.verbatim(Kind::Synonym, name),
            Definition::CreateAliasType { name, .. } | Definition::CreateTableType { name, .. } => {
                Unit { needs: self.needs(true), ..self.verbatim(Kind::Type, name) }
            }
            Definition::CreateUser { name, .. } => self.verbatim(Kind::User, &bare(name)),
            Definition::CreateRole { name, .. } => self.verbatim(Kind::Role, &bare(name)),
            Definition::AlterRole { name, is_added: true, member } => self.setting(Some(expulsion(name, member))),
            Definition::Permit(permit) => self.setting(revocation(permit)),
            Definition::AlterTable { name, action: AlterTable::SwitchConstraints { names, is_enabled, .. } } => {
                let which = if names.is_empty() { "ALL".to_owned() } else { printing::names(names) };
                let undo = format!("ALTER TABLE {} CHECK CONSTRAINT {which}", printing::object(name));
                self.verbatim(Kind::Setting { undo: (!is_enabled).then_some(undo), is_switch: true }, name)
            }
            Definition::SwitchTriggers { names, table, is_enabled } => {
                let which =
                    if names.is_empty() { "ALL".to_owned() } else { list(names.iter().map(|it| quote(&it.name))) };
                let undo = format!("ENABLE TRIGGER {which} ON {}", printing::object(table));
                self.verbatim(Kind::Setting { undo: (!is_enabled).then_some(undo), is_switch: true }, table)
            }
            _ => return Err(self.misplaced()),
        };
        Ok(vec![unit])
    }

    fn execution(&self, execute: &Execute) -> Result<Unit> {
        let ExecuteTarget::Procedure(procedure) = &execute.target else { return Err(self.misplaced()) };
        let texts = Vec::from_iter(execute.arguments.iter().map(|argument| match &argument.value {
            Expr::Literal(Literal::Text { text, .. }) => Some(text.as_str()),
            _ => None,
        }));
        match (procedure.name.to_ascii_lowercase().as_str(), &texts[..]) {
            ("sp_addrolemember", [Some(role), Some(member)]) => Ok(self.setting(Some(expulsion(role, member)))),
            ("sp_addextendedproperty", _) => {
                let named = execute
                    .arguments
                    .iter()
                    .zip(PROPERTY_PARAMETERS)
                    .map(|(it, usual)| it.name.as_deref().unwrap_or(usual));
                let kept = named.zip(texts).filter(|(name, _)| !name.eq_ignore_ascii_case("@value"));
                let arguments = list(kept.filter_map(|(name, text)| Some(format!("{name} = {}", literal(text?)))));
                Ok(self.setting(Some(format!("EXEC sp_dropextendedproperty {arguments}"))))
            }
            _ => Err(self.misplaced()),
        }
    }

    fn table(&self, name: &ObjectName, table: &TableDefinition) -> Result<Unit> {
        let is_key = |column: &str| {
            let has_it = |columns: &[(String, bool)]| columns.iter().any(|(it, _)| it.eq_ignore_ascii_case(column));
            table
                .constraints
                .iter()
                .any(|it| matches!(&it.rule, Rule::Key { is_primary: true, columns, .. } if has_it(columns)))
        };
        let mut columns = Vec::new();
        for mut column in table.columns.iter().cloned() {
            // The syntax keeps only the first words of these.
            if let Some(attribute) =
                column.attributes.iter().find(|it| matches!(it.as_str(), "MASKED" | "GENERATED ALWAYS" | "ENCRYPTED"))
            {
                return Err(self.unsupported(attribute));
            }
            if column.computed.is_none() && is_key(&column.name) {
                column.is_nullable.get_or_insert(false);
            }
            let is_plain = column.is_nullable != Some(false) && column.identity.is_none();
            columns.push(DeclaredColumn { definition: printing::column(&column), name: column.name, is_plain });
        }
        let options = printing::options(&table.options);
        let definitions = list(columns.iter().map(|column| column.definition.clone()));
        let sql = format!("CREATE TABLE {} ({definitions}){options}", printing::object(name));
        let only_columns = TableDefinition { columns: table.columns.clone(), ..TableDefinition::default() };
        let kind = StatementKind::Define(Box::new(Definition::CreateTable { name: name.clone(), table: only_columns }));
        let needs = Reader { statement: &Statement { kind, line: 1 }, place: Place::default(), ..*self }.needs(true);
        Ok(Unit { needs, ..Unit::new(Kind::Table { columns, options }, name, sql, &self.place) })
    }

    fn parts(&self, name: &ObjectName, table: &TableDefinition, checks_rows: bool) -> Vec<Unit> {
        let constraints = table.constraints.iter().map(|it| constraint_unit(name, it, checks_rows, &self.place));
        constraints.chain(table.indexes.iter().map(|index| index_unit(name, index, &self.place))).collect()
    }

    fn module(&self, module: &Module) -> Unit {
        let (kind, name) = match &module.body {
            ModuleBody::View { .. } => (Kind::View, module.name.clone()),
            ModuleBody::Procedure(_) => (Kind::Procedure, module.name.clone()),
            ModuleBody::Trigger { table, .. } => {
                (Kind::Trigger, ObjectName { schema: table.schema.clone(), ..module.name.clone() })
            }
            _ => (Kind::Function, module.name.clone()),
        };
        let needs = self.needs(matches!(kind, Kind::View | Kind::Function));
        Unit { needs, ..Unit::new(kind, &name, self.batch.text.clone(), &self.batch.place) }
    }

    /// Types are always needed. Other objects are, if the statement is bound when it is created.
    fn needs(&self, is_bound: bool) -> Vec<ObjectName> {
        let all = tsql_syntax::references(std::slice::from_ref(self.statement)).into_iter();
        all.filter(|it| it.role == Role::Type || (is_bound && it.role != Role::Created)).map(|it| it.name).collect()
    }

    fn verbatim(&self, kind: Kind, name: &ObjectName) -> Unit {
        Unit::new(kind, name, self.text.trim_end_matches(';').to_owned(), &self.place)
    }

    fn setting(&self, undo: Option<String>) -> Unit {
        self.verbatim(Kind::Setting { undo, is_switch: false }, &ObjectName::default())
    }

    fn unsupported(&self, what: &str) -> Error {
        self.place.failure(&tsql_values::SqlError::unsupported(what).message)
    }

    fn misplaced(&self) -> Error {
        let words = Vec::from_iter(self.text.split_whitespace().take(3)).join(" ");
        self.place
            .error(format_args!("`{words:.60}` declares no object, so a project cannot build it"))
            .with_hint("in the .sqlproj, list the file under <PostDeploy> to run it, or under <None> to leave it out")
    }
}

pub fn constraint_unit(table: &ObjectName, constraint: &Constraint, checks_rows: bool, place: &Place) -> Unit {
    let role = match &constraint.rule {
        Rule::Key { is_primary: true, .. } => PartRole::Primary,
        Rule::Key { .. } => PartRole::Unique,
        Rule::Foreign { .. } => PartRole::Foreign,
        Rule::Check(_) => PartRole::Check,
        Rule::Default { column, value, .. } => PartRole::Default { column: column.clone(), value: value.text.clone() },
    };
    let unchecked = if checks_rows { "" } else { " WITH NOCHECK" };
    let sql = format!("ALTER TABLE {}{unchecked} ADD {}", printing::object(table), printing::constraint(constraint));
    Unit::new(Kind::Part { role, name: constraint.name.clone() }, table, sql, place)
}

pub fn index_unit(table: &ObjectName, index: &Index, place: &Place) -> Unit {
    let kind = Kind::Part { role: PartRole::Index, name: Some(index.name.clone()) };
    Unit::new(kind, table, printing::index(&printing::object(table), index), place)
}

fn expulsion(role: &str, member: &str) -> String {
    format!("ALTER ROLE {} DROP MEMBER {}", quote(role), quote(member))
}

fn revocation(permit: &Permit) -> Option<String> {
    let on = permit.on.as_ref().map(|(class, name)| match class.as_str() {
        "OBJECT" | "TYPE" => format!(" ON {class}::{}", printing::object(name)),
        _ => format!(" ON {class}::{}", quote(&name.name)),
    });
    let (permissions, principals) =
        (list(permit.permissions.iter().map(|it| it.0.clone())), printing::names(&permit.principals));
    (permit.verb != "REVOKE")
        .then(|| format!("REVOKE {permissions}{} FROM {principals} CASCADE", on.unwrap_or_default()))
}

/// An option that is no longer written goes back to its default.
fn sequence_alteration(name: &ObjectName, options: &[(String, Option<i128>)]) -> String {
    let defaults = [
        ("INCREMENT BY", "INCREMENT BY 1"),
        ("MINVALUE", "NO MINVALUE"),
        ("MAXVALUE", "NO MAXVALUE"),
        ("CYCLE", "NO CYCLE"),
    ];
    let words = defaults.map(|(option, default)| match options.iter().find(|(written, _)| written == option) {
        Some((_, Some(value))) => format!("{option} {value}"),
        Some(_) => option.to_owned(),
        None => default.to_owned(),
    });
    format!("ALTER SEQUENCE {} {}", printing::object(name), words.join(" "))
}
