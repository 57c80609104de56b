//! `sp_describe_undeclared_parameters`, which ODBC asks before it sends a null.

use crate::compile::{self, syntax_error};
use crate::scope::{Kind, Scope, fold};
use crate::walk::{self, Mention};
use tsql_catalog::Column;
use tsql_syntax::ast::{Execute, Expr, Statement, StatementKind};
use tsql_system::Listing;
use tsql_values::{Result, SqlType, Value};

const COLUMNS: &str = "parameter_ordinal int, name sysname, suggested_system_type_id int, \
    suggested_system_type_name nvarchar(256), suggested_max_length smallint, suggested_precision tinyint, \
    suggested_scale tinyint, suggested_user_type_id int, suggested_user_type_database sysname, \
    suggested_user_type_schema sysname, suggested_user_type_name sysname, \
    suggested_assembly_qualified_type_name nvarchar(4000), suggested_xml_collection_id int, \
    suggested_xml_collection_database sysname, suggested_xml_collection_schema sysname, \
    suggested_xml_collection_name sysname, suggested_is_xml_document bit, suggested_is_case_sensitive bit, \
    suggested_is_fixed_length_clr_type bit, suggested_is_input bit, suggested_is_output bit, \
    formal_parameter_name sysname, suggested_tds_type_id int, suggested_tds_length int";

impl Scope {
    pub fn undeclared_parameters(&self, text: &str, declared: &str) -> Result<Listing> {
        let (parameters, _) = self.compile_text("", declared)?;
        let quoted_identifiers = self.state.options.borrow().quoted_identifiers;
        let statements = tsql_syntax::parse_batch(text, quoted_identifiers).map_err(syntax_error)?;
        let mut known: Vec<_> = parameters.iter().map(|it| fold(&it.name)).collect();
        let mut uses = Vec::new();
        statements.iter().for_each(|it| collect_uses(it, &mut known, &mut uses));

        let given =
            uses.iter().flat_map(|(_, names)| names).cloned().chain(parameters.iter().map(|it| it.name.clone()));
        let (program, scope) = (compile::compile(text, quoted_identifiers, given)?, self.child(Kind::Call, None)?);
        scope.declare_parameters(&parameters)?;
        scope.declare(&program.declarations)?;
        let mut found = Vec::new();
        let inferred = uses.into_iter().try_for_each(|(kind, names)| {
            let types = match kind {
                StatementKind::Execute(call) => scope.types_of_arguments(call, &names)?,
                _ => tsql_query::infer_parameters(&scope.env(), kind, &names)?,
            };
            for (name, data_type) in names.into_iter().zip(types) {
                let data_type = data_type.unwrap_or(SqlType::nvarchar(Some(4_000), self.item().collation));
                scope.define_variable(&name, data_type, Value::Null);
                found.push((name, data_type));
            }
            Ok(())
        });
        scope.leave();
        // They are numbered in the order of the text, which is not that of the syntax tree.
        found.sort_by_cached_key(|(name, _)| place_in(text, name));
        let columns = (1..).zip(COLUMNS.split(", ")).map(|(id, column)| {
            let (name, data_type) = column.split_once(' ').unwrap_or_default();
            Ok(Column::new(id, name, self.parse_type(data_type)?, true))
        });
        let rows = (1..).zip(found).map(|(ordinal, (name, data_type))| row(ordinal, name, data_type));
        inferred.and(columns.collect()).map(|columns| Listing { columns, rows: rows.collect() })
    }

    fn types_of_arguments(&self, call: &Execute, names: &[String]) -> Result<Vec<Option<SqlType>>> {
        let found = self.find_through_synonym(&self.procedure_name(&call.target)?)?;
        let parameters = found.as_ref().and_then(|(it, _)| it.object.module()).map_or(&[][..], |it| &it.parameters);
        let type_of = |name: &String| {
            let is_it = |value: &Expr| matches!(value, Expr::Variable(it) if it == name);
            let Some(position) = call.arguments.iter().position(|it| is_it(&it.value)) else {
                return Some(SqlType::Int);
            };
            match &call.arguments[position].name {
                Some(formal) => parameters.iter().find(|it| fold(&it.name) == fold(formal))?.data_type,
                None => parameters.get(position)?.data_type,
            }
        };
        Ok(names.iter().map(type_of).collect())
    }
}

/// Each statement, with the undeclared variables that it is the first to use.
fn collect_uses<'a>(
    statement: &'a Statement,
    known: &mut Vec<String>,
    uses: &mut Vec<(&'a StatementKind, Vec<String>)>,
) {
    let (kind, mut names) = (&statement.kind, Vec::new());
    walk::statement(kind, &mut |mention| match mention {
        Mention::Variable(name) if !name.starts_with("@@") && !known.contains(&fold(name)) => {
            known.push(fold(name));
            names.push(name.to_owned());
        }
        _ => {}
    });
    if !names.is_empty() {
        uses.push((kind, names));
    }
    if let StatementKind::Declare(declarations) = kind {
        known.extend(declarations.iter().map(|it| fold(&it.variable)));
    }
    walk::children(kind).into_iter().for_each(|it| collect_uses(it, known, uses));
}

fn place_in(text: &str, name: &str) -> Option<usize> {
    let is_whole = |end: usize| !text[end..].starts_with(|it: char| it.is_alphanumeric() || it == '_');
    text.match_indices(name).map(|(start, _)| start).find(|start| is_whole(start + name.len()))
}

fn row(ordinal: i32, name: String, data_type: SqlType) -> Vec<Value> {
    let clock = |scale: u8| [3, 3, 3, 4, 4, 5, 5, 5][usize::from(scale.min(7))];
    let digits = |scale: u8| i32::from(scale) + i32::from(scale > 0);
    // The system type, its bytes, precision and scale, and the type in TDS.
    let (id, length, precision, scale, wire) = match data_type {
        SqlType::Bit => (104, 1, 1, 0, 104),
        SqlType::TinyInt => (48, 1, 3, 0, 38),
        SqlType::SmallInt => (52, 2, 5, 0, 38),
        SqlType::Null | SqlType::Int => (56, 4, 10, 0, 38),
        SqlType::BigInt => (127, 8, 19, 0, 38),
        SqlType::Decimal { precision, scale, is_numeric } => {
            let (id, words) =
                (if is_numeric { 108 } else { 106 }, [9, 19, 28].iter().filter(|it| precision > **it).count());
            (id, 5 + 4 * words as i32, precision.into(), scale, id)
        }
        SqlType::SmallMoney => (122, 4, 10, 4, 110),
        SqlType::Money => (60, 8, 19, 4, 110),
        SqlType::Real => (59, 4, 24, 0, 109),
        SqlType::Float => (62, 8, 53, 0, 109),
        SqlType::Date => (40, 3, 10, 0, 40),
        SqlType::Time(scale) => (41, clock(scale), 8 + digits(scale), scale, 41),
        SqlType::SmallDateTime => (58, 4, 16, 0, 111),
        SqlType::DateTime => (61, 8, 23, 3, 111),
        SqlType::DateTime2(scale) => (42, clock(scale) + 3, 19 + digits(scale), scale, 42),
        SqlType::DateTimeOffset(scale) => (43, clock(scale) + 5, 26 + digits(scale), scale, 43),
        SqlType::Text(text) => {
            let id = 167 + 8 * i32::from(text.is_fixed) + 64 * i32::from(text.is_unicode);
            (id, text.length.map_or(-1, |it| i32::from(it) << u8::from(text.is_unicode)), 0, 0, id)
        }
        SqlType::Binary { length, is_fixed } => {
            let id = 165 + 8 * i32::from(is_fixed);
            (id, length.map_or(-1, i32::from), 0, 0, id)
        }
        SqlType::Guid => (36, 16, 0, 0, 36),
    };
    let wire_length = match data_type {
        SqlType::Decimal { .. } => 17,
        _ if length < 0 => 65_535,
        _ => length,
    };
    let mut row = vec![ordinal.into(), name.into(), id.into(), data_type.to_string().into(), length.into()];
    row.extend([precision, scale.into()].map(Value::from));
    row.resize(16, Value::Null);
    row.extend([false, false, false, true, false].map(Value::from));
    row.extend([Value::Null, wire.into(), wire_length.into()]);
    row
}
