//! `.show`. A result has those of Kusto's columns that mean something here.

use crate::catalog::{Body, Entity};
use crate::{Report, Session};
use kql_query::Row;
use kql_syntax::ast::Schema;
use kql_syntax::command::Class;
use kql_syntax::quoted_name;
use kql_values::{Error, Result, Value};
use serde_json::{Value as Json, json};

const CLASSES: [(&str, Class); 5] = [
    ("table", Class::Table),
    ("function", Class::Function),
    ("materialized-view", Class::View),
    ("database", Class::Database),
    ("external", Class::ExternalTable),
];

impl Session<'_> {
    pub(super) fn show(&self, words: &[&str]) -> Result<Report> {
        if let Some(report) = self.platform.show(words)? {
            return Ok(report);
        }
        let (first, rest) = match words {
            ["external", "table" | "tables", rest @ ..] => {
                (if words[1] == "table" { "external" } else { "externals" }, rest)
            }
            [first, rest @ ..] => (*first, rest),
            [] => ("", words),
        };
        let class = CLASSES.iter().find(|it| it.0 == first.trim_end_matches('s')).map(|it| it.1);
        match (first, class, rest) {
            ("version", ..) => Ok(Report::new(
                "BuildVersion ServiceType ProductVersion",
                [[env!("CARGO_PKG_VERSION"), "Engine", "Muslin"].map(Value::from).into()],
            )),
            ("operations", _, ids) => self.operations(ids),
            ("ingestion", _, ["failures"]) => self.ingestion_failures(),
            ("ingestion", _, ["mappings"]) => Ok(self.mappings(self.all(Class::Table)?, None, None)),
            ("databases" | "cluster", _, [] | ["databases"]) | ("database", _, []) => {
                let all = self
                    .platform
                    .databases()?
                    .into_iter()
                    .filter(|it| first != "database" || it.id == self.database.id);
                let rows = all.map(|it| {
                    vec![
                        it.name.as_str().into(),
                        (it.id == self.database.id).into(),
                        "ReadWrite".into(),
                        it.name.into(),
                        it.id.into(),
                    ]
                });
                Ok(Report::new("DatabaseName IsCurrent:bool DatabaseAccessMode PrettyName DatabaseId", rows))
            }
            ("database", _, [name, ..])
                if !["schema", "cslschema", "policy", &self.database.name, &self.database.id].contains(name) =>
            {
                Err(Error::unsupported("a command about another database than the request's"))
            }
            ("database", _, [.., "policy", policy]) => self.show_policy(Class::Database, "", policy),
            ("database", _, [.., "schema", "as", "json"]) => {
                Ok(Report::new("DatabaseSchema", [vec![self.database_json()?.to_string().into()]]))
            }
            ("database", _, [.., "schema", "as", "csl" | "kql", "script"]) => {
                Ok(Report::new("DatabaseSchemaScript", self.commands()?.into_iter().map(|it| vec![it.into()])))
            }
            ("database", _, [.., "cslschema"]) => self.schemas(self.all(Class::Table)?, false),
            ("database", _, [.., "schema"]) => self.database_columns(),
            ("column", _, [table, column, "policy", policy]) => {
                self.show_policy(Class::Column, &format!("{table}.{column}"), policy)
            }
            ("tables", _, [names @ .., "details"]) => self.details(self.chosen(Class::Table, names)?),
            (plural, Some(class), names) if plural.ends_with('s') && class != Class::Database => {
                self.list(class, self.chosen(class, names)?)
            }
            (_, Some(class), [name, "policy", policy]) => self.show_policy(class, name, policy),
            (_, Some(class), [name, rest @ ..]) if class != Class::Database => {
                self.show_entity(self.get(class, name)?, rest, words)
            }
            _ => Err(unknown(words)),
        }
    }

    fn chosen(&self, class: Class, names: &[&str]) -> Result<Vec<Entity>> {
        if names.is_empty() { self.all(class) } else { names.iter().map(|it| self.get(class, it)).collect() }
    }

    fn show_entity(&self, entity: Entity, rest: &[&str], words: &[&str]) -> Result<Report> {
        match (entity.class(), rest) {
            (Class::Table, []) => {
                let rows =
                    entity.table()?.columns.iter().map(|it| {
                        vec![it.name.as_str().into(), it.data_type.name().into(), it.docstring.as_str().into()]
                    });
                Ok(Report::new("AttributeName AttributeType DocString", rows))
            }
            (class, []) => self.list(class, vec![entity]),
            (Class::Table, ["details"]) => self.details(vec![entity]),
            (_, ["cslschema" | "kqlschema"] | ["schema", "as", "json"]) => self.schemas(vec![entity], rest.len() > 1),
            (_, ["ingestion", "mappings"]) => Ok(self.mappings(vec![entity], None, None)),
            (_, ["ingestion", kind, "mappings"]) => Ok(self.mappings(vec![entity], Some(kind), None)),
            (_, ["ingestion", kind, "mapping", name]) => Ok(self.mappings(vec![entity], Some(kind), Some(name))),
            _ => Err(unknown(words)),
        }
    }

    pub(super) fn list(&self, class: Class, entities: Vec<Entity>) -> Result<Report> {
        let row = |it: Entity| -> Row {
            let own: Row = match it.body {
                Body::Function { text, body_at } => vec![text[..body_at].trim().into(), text[body_at..].into()],
                Body::View(view) => vec![view.source.into(), view.query.into(), true.into(), view.is_enabled.into()],
                Body::External { location, .. } => vec!["Delta".into(), Value::array([location])],
                Body::Table(_) | Body::Database => vec![self.database.name.as_str().into()],
            };
            [vec![it.name.into()], own, vec![it.folder.into(), it.docstring.into()]].concat()
        };
        let columns = match class {
            Class::Function => "Name Parameters Body",
            Class::View => "Name SourceTable Query IsHealthy:bool IsEnabled:bool",
            Class::ExternalTable => "TableName TableType ConnectionStrings:dynamic",
            _ => "TableName DatabaseName",
        };
        Ok(Report::new(&format!("{columns} Folder DocString"), entities.into_iter().map(row)))
    }

    fn details(&self, tables: Vec<Entity>) -> Result<Report> {
        let row = |it: Entity| {
            let mut binder = self.binder();
            let counted = binder.template(&format!("table({}) | count", json!(it.name)), &self.scope())?;
            let mut row = [self.list(Class::Table, vec![it.clone()])?.rows, binder.rows(counted)?].concat().concat();
            for policy in ["retention", "caching", "streamingingestion", "ingestionbatching"] {
                row.push(self.policy(&self.database.id, &it, policy)?.unwrap_or_default().to_string().into());
            }
            Ok(row)
        };
        let columns = "TableName DatabaseName Folder DocString TotalRowCount:long RetentionPolicy CachingPolicy StreamingIngestionPolicy IngestionBatchingPolicy";
        Ok(Report::new(columns, tables.into_iter().map(row).collect::<Result<Vec<_>>>()?))
    }

    pub(super) fn mappings(&self, tables: Vec<Entity>, kind: Option<&str>, name: Option<&str>) -> Report {
        let mut rows = Vec::new();
        for entity in &tables {
            for (own_kind, all) in entity
                .table()
                .iter()
                .flat_map(|it| &it.mappings)
                .filter(|it| kind.is_none_or(|kind| kind.eq_ignore_ascii_case(it.0)))
            {
                let shown = String::from_iter(
                    own_kind.chars().take(1).flat_map(char::to_uppercase).chain(own_kind.chars().skip(1)),
                );
                let found = all.iter().filter(|it| name.is_none_or(|name| name == it.0));
                rows.extend(found.map(|it| {
                    [it.0, &shown, it.1, &self.database.name, &entity.name].map(|it| it.as_str().into()).into()
                }));
            }
        }
        Report::new("Name Kind Mapping Database Table", rows)
    }

    fn columns(&self, entity: &Entity) -> Result<Schema> {
        let query = match &entity.body {
            Body::Table(table) => return Ok(table.schema()),
            Body::External { .. } => format!("external_table({})", json!(entity.name)),
            _ => quoted_name(&entity.name),
        };
        Ok(self.binder().template(&query, &self.scope())?.schema())
    }

    fn entity_json(&self, entity: &Entity) -> Result<Json> {
        let column = |(name, data_type): (String, kql_values::Type)| json!({ "Name": name, "Type": data_type.dotnet_name(), "CslType": data_type });
        Ok(
            json!({ "Name": entity.name, "OrderedColumns": Json::from_iter(self.columns(entity)?.into_iter().map(column)) }),
        )
    }

    fn schemas(&self, entities: Vec<Entity>, is_json: bool) -> Result<Report> {
        let row = |it: Entity| {
            let schema = if is_json { self.entity_json(&it)?.to_string() } else { spelled(&self.columns(&it)?) };
            Ok([it.name, schema, self.database.name.clone(), it.folder, it.docstring].map(Value::from).into())
        };
        Ok(Report::new(
            "TableName Schema DatabaseName Folder DocString",
            entities.into_iter().map(row).collect::<Result<Vec<_>>>()?,
        ))
    }

    fn database_json(&self) -> Result<Json> {
        let described = |class| {
            self.all(class)?.iter().map(|it| Ok((it.name.clone(), self.entity_json(it)?))).collect::<Result<Json>>()
        };
        let function = |it: Entity| {
            if let Body::Function { text, body_at } = &it.body {
                Some((it.name.clone(), json!({ "Name": it.name, "Body": text[*body_at..] })))
            } else {
                None
            }
        };
        let (name, functions) =
            (&self.database.name, Json::from_iter(self.all(Class::Function)?.into_iter().filter_map(function)));
        Ok(
            json!({ "Databases": { name: { "Name": name, "Tables": described(Class::Table)?, "MaterializedViews": described(Class::View)?, "Functions": functions } } }),
        )
    }

    fn database_columns(&self) -> Result<Report> {
        let row = |cells: [&str; 3]| [&self.database.name, cells[0], cells[1], cells[2]].map(Value::from).into();
        let mut rows = vec![row([""; 3])];
        for entity in self.all(Class::Table)? {
            rows.push(row([&entity.name, "", ""]));
            rows.extend(
                entity.table()?.columns.iter().map(|it| row([&entity.name, &it.name, it.data_type.dotnet_name()])),
            );
        }
        Ok(Report::new("DatabaseName TableName ColumnName ColumnType", rows))
    }

    /// Those that make the database's schema again.
    fn commands(&self) -> Result<Vec<String>> {
        let (mut entities, mut all, mut policies) = (self.entities(&self.database.id)?, Vec::new(), Vec::new());
        entities.sort_by_key(|it| (it.class() as u8, matches!(&it.body, Body::View(view) if view.stored.is_none())));
        for entity in entities {
            let (name, with) = (
                quoted_name(&entity.name),
                format!("folder = {}, docstring = {}", json!(entity.folder), json!(entity.docstring)),
            );
            match &entity.body {
                Body::Table(table) => {
                    all.push(format!(".create-merge table {name} ({}) with ({with})", spelled(&table.schema())));
                    for (kind, mappings) in &table.mappings {
                        all.extend(mappings.iter().map(|it| {
                            format!(
                                ".create-or-alter table {name} ingestion {kind} mapping {} {}",
                                json!(it.0),
                                json!(it.1)
                            )
                        }));
                    }
                    let own = entity.policies.iter().filter(|it| !it.0.contains('.'));
                    policies.extend(
                        own.map(|it| format!(".alter table {name} policy {} {}", it.0, json!(it.1.to_string()))),
                    );
                }
                Body::Function { text, .. } => {
                    all.push(format!(".create-or-alter function with ({with}, skipvalidation = true) {name}{text}"))
                }
                Body::View(view) => all.push(format!(
                    ".create-or-alter materialized-view with ({with}) {name} on table {} {{\n{}\n}}",
                    quoted_name(&view.source),
                    view.query
                )),
                Body::External { location, .. } => {
                    all.push(format!(".create-or-alter external table {name} kind = delta ({})", json!(location)))
                }
                Body::Database => {}
            }
        }
        Ok([all, policies].concat())
    }
}

fn spelled(schema: &Schema) -> String {
    Vec::from_iter(schema.iter().map(|it| format!("{}:{}", quoted_name(&it.0), it.1))).join(",")
}

fn unknown(words: &[&str]) -> Error {
    Error::unsupported(format_args!("the command '.show {}'", words.join(" ")))
}
