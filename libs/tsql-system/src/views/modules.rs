//! The text, parameters and dependencies of views, procedures, functions and triggers.

use super::{View, each_of};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::listing::{Row, joined, row};
use crate::types::TypeFacts;
use tsql_catalog::ModuleKind;
use tsql_syntax::ast::{self, Definition, StatementKind};
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("sql_modules", &[MODULE], modules),
    View::new("all_sql_modules", &[MODULE], modules),
    View::new("parameters", &[PARAMETER], parameters),
    View::new("all_parameters", &[PARAMETER], parameters),
    View::new("triggers", &[TRIGGER], triggers),
    View::new("trigger_events", &[TRIGGER_EVENT], trigger_events),
    View::new("sql_expression_dependencies", &[DEPENDENCY], dependencies),
];

pub struct ParameterFacts {
    /// From 1. What a scalar function returns is 0, and has an empty name.
    pub id: usize,
    pub name: String,
    pub data_type: TypeFacts,
    pub is_output: bool,
}

impl Item {
    /// For what the catalog keeps only as text.
    pub fn syntax(&self) -> Option<ast::Module> {
        let module = self.module()?;
        let statement = tsql_syntax::parse_batch(&module.text, module.quoted_identifiers).ok()?.pop()?;
        let StatementKind::Define(definition) = statement.kind else { return None };
        if let Definition::Module(syntax) = *definition { Some(syntax) } else { None }
    }
}

impl Catalog<'_> {
    pub fn parameters(&self, item: &Item) -> Vec<ParameterFacts> {
        let Some(module) = item.module() else { return Vec::new() };
        let mut all = Vec::new();
        if let ModuleKind::ScalarFunction(result) = module.kind {
            all.push(ParameterFacts { id: 0, name: String::new(), data_type: TypeFacts::of(result), is_output: true });
        }
        let written = if module.parameters.is_empty() { None } else { item.syntax() };
        for (place, parameter) in module.parameters.iter().enumerate() {
            let declared = written.as_ref().and_then(|it| it.parameters.get(place)).and_then(|it| {
                let parts: Vec<_> =
                    it.data_type.schema.iter().chain([&it.data_type.name]).map(|it| tsql_syntax::quote(it)).collect();
                self.type_by_name(&parts.join(".")).filter(|facts| facts.user_id != i32::from(facts.system_id))
            });
            let data_type =
                declared.unwrap_or_else(|| parameter.data_type.map_or_else(TypeFacts::of_table, TypeFacts::of));
            all.push(ParameterFacts {
                id: place + 1,
                name: parameter.name.clone(),
                data_type,
                is_output: parameter.is_output,
            });
        }
        all
    }
}

const MODULE: &str = "object_id int, definition nvarchar(max)?, uses_ansi_nulls bit?=1, \
    uses_quoted_identifier|is_schema_bound|uses_database_collation|is_recompiled|null_on_null_input bit?, \
    execute_as_principal_id int?, uses_native_compilation bit?=0, inline_type|is_inlineable bit?";

fn modules(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let module = item.module()?;
        let options = item.syntax().map(|syntax| syntax.options).unwrap_or_default();
        let has = |option: &str| options.iter().any(|it| it == option);
        let text = row![item.id(), catalog.definition(&item).filter(|_| !has("ENCRYPTION")), module.quoted_identifiers];
        let (is_bound, is_inline) = (module.is_schema_bound, item.is(&["IF", "FN"]) && !has("INLINE = OFF"));
        let runs_as = has("EXECUTE AS OWNER").then_some(-2);
        Some(joined(
            text,
            row![
                is_bound,
                is_bound,
                has("RECOMPILE"),
                has("RETURNS NULL ON NULL INPUT"),
                runs_as,
                is_inline,
                is_inline
            ],
        ))
    })
}

/// SQL Server too records no default here, but for CLR modules.
const PARAMETER: &str = "object_id int, name sysname?, parameter_id int, system_type_id tinyint, user_type_id int, \
    max_length smallint, precision|scale tinyint, is_output bit, is_cursor_ref|has_default_value|is_xml_document bit=0, \
    default_value nvarchar(4000)=NULL, xml_collection_id int=0, is_readonly bit, is_nullable bit?=1, \
    encryption_type int=NULL, encryption_type_desc nvarchar(64)=NULL, encryption_algorithm_name sysname=NULL, \
    column_encryption_key_id int=NULL, column_encryption_key_database_name sysname=NULL";

fn parameters(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        catalog.parameters(&item).into_iter().map(move |it| {
            [row![item.id(), it.name, it.id], it.data_type.row(), row![it.is_output, it.data_type.is_table()]].concat()
        })
    })
}

const TRIGGER: &str = "name sysname, object_id int, parent_class tinyint=1, parent_class_desc label?=OBJECT_OR_COLUMN, \
    parent_id int, type code(2)=TR, type_desc label?=SQL_TRIGGER, create_date|modify_date datetime, \
    is_ms_shipped bit=0, is_disabled bit, is_not_for_replication|is_instead_of_trigger bit=0";

fn triggers(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let ModuleKind::Trigger { table, is_enabled, .. } = item.module()?.kind else { return None };
        Some(row![item.object.name, item.id(), table, item.object.created, item.object.modified, !is_enabled])
    })
}

const TRIGGER_EVENT: &str = "object_id|type int, type_desc label, is_first|is_last bit?=0, event_group_type int=NULL, \
    event_group_type_desc sysname=NULL, is_trigger_event bit?=1";

fn trigger_events(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let Some(ModuleKind::Trigger { events, .. }) = item.module().map(|module| &module.kind) else {
            return Vec::new();
        };
        let all =
            (1..).zip(["INSERT", "UPDATE", "DELETE"]).filter(|(_, verb)| events.iter().any(|event| event == verb));
        all.map(|(code, verb)| row![item.id(), code, verb]).collect()
    })
}

const DEPENDENCY: &str = "referencing_id int, referencing_minor_id int=0, referencing_class tinyint?=1, \
    referencing_class_desc label?=OBJECT_OR_COLUMN, is_schema_bound_reference bit, referenced_class tinyint?, \
    referenced_class_desc label?, referenced_server_name|referenced_database_name|referenced_schema_name|\
    referenced_entity_name sysname?, referenced_id int?, referenced_minor_id int, is_caller_dependent bit, \
    is_ambiguous bit=0";

/// Only a schema-bound module depends on single columns.
fn dependencies(catalog: &Catalog) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.objects() {
        let is_bound = item.module().is_some_and(|module| module.is_schema_bound);
        for it in catalog.dependencies(&item) {
            let columns = if is_bound { catalog.used_columns(&it) } else { Vec::new() };
            for column in [0].into_iter().chain(columns.iter().map(|column| column.0)) {
                let target = row![it.id.filter(|_| !it.is_caller_dependent()), column, it.is_caller_dependent()];
                rows.push([row![item.id(), is_bound], it.class(), it.name_parts(), target].concat());
            }
        }
    }
    Ok(rows)
}
