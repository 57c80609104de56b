//! What a query can learn of its model, its reader and its measures, and tables as text.

use super::{ANY, Entry};
use crate::binder::{Binder, Member};
use crate::bound::{Field, Held, Scalar, Table, evaluate_all};
use crate::context::Context;
use crate::engine::Engine;
use crate::filters::Row;
use crate::lists::{by_kind, picked};
use crate::schema::{Schema, TableId, declared_type};
use dax_syntax::ast::{Expr, Kind};
use dax_syntax::{bracketed, quoted};
use dax_values::{Error, Locale, Result, Value};
use tabular_model::{Formula, Labels, Word};

pub const TABLES: &[Entry<Table>] = &[
    ("INFO.VIEW.TABLES", 0, 0, |b, _| view(b, TABLE_COLUMNS, tables)),
    ("INFO.VIEW.COLUMNS", 0, 0, |b, _| view(b, COLUMN_COLUMNS, columns)),
    ("INFO.VIEW.MEASURES", 0, 0, |b, _| view(b, MEASURE_COLUMNS, measures)),
    ("INFO.VIEW.RELATIONSHIPS", 0, 0, |b, _| view(b, RELATIONSHIP_COLUMNS, relationships)),
    ("TABLEOF", 1, 1, |b, a| owner(b, &a[0]).and_then(|it| b.table(&name_of(b, it.0)))),
    ("DETAILROWS", 1, 1, |b, a| {
        let (measure, schema) = (measure(b, &a[0])?, b.schema);
        let (table, own) = (b.program.measures[measure].table, b.program.measures[measure].definition(schema));
        let formula = own
            .and_then(|it| it.detail_rows_definition.as_ref())
            .or(schema.table(table).default_detail_rows_definition.as_ref());
        b.calculated(&[], |b| match formula {
            Some(it) => b.table_formula(&it.expression, "detail rows".into()),
            None => b.table(&name_of(b, table)),
        })
    }),
];

pub const SCALARS: &[Entry<Scalar>] = &[
    ("USERNAME", 0, 0, |_, _| Ok(Scalar::each(|engine, _| Ok(engine.reader.name.as_str().into())))),
    ("USERPRINCIPALNAME", 0, 0, |_, _| Ok(Scalar::each(|engine, _| Ok(engine.reader.name.as_str().into())))),
    ("USEROBJECTID", 0, 0, |_, _| Ok(Scalar::each(|engine, _| Ok(engine.reader.id.as_str().into())))),
    ("USERCULTURE", 0, 0, |_, _| Ok(Scalar::constant(Locale::current().culture.name()))),
    ("CUSTOMDATA", 0, 0, |_, _| Ok(Scalar::constant(Value::Blank))),
    ("NAMEOF", 1, 1, |b, a| {
        owner(b, &a[0]).map(|(table, member)| Scalar::constant(quoted(&b.schema.table(table).name) + &member))
    }),
    ("ISSUBTOTAL", 1, 1, |b, a| b.column(&a[0]).map(|it| Scalar::constant(b.frame.rolled_up.contains(&it)))),
    ("SELECTEDMEASURE", 0, 0, |b, _| {
        let transition = b.transition();
        Ok(Scalar::new(move |engine, contexts| {
            let contexts = transition.contexts(engine, contexts)?;
            by_kind(contexts.iter().map(Context::selected_measure), |id, members| {
                engine.measure(id.ok_or_else(no_measure)?, &picked(&contexts, members))
            })
        }))
    }),
    ("SELECTEDMEASURENAME", 0, 0, |b, _| {
        Ok(of_selected(b, |engine, id| engine.program.measures[id].name.as_str().into()))
    }),
    ("SELECTEDMEASUREFORMATSTRING", 0, 0, |b, _| {
        Ok(of_selected(b, |engine, id| {
            engine.program.measures[id]
                .definition(engine.schema)
                .and_then(|it| it.labels.format_string.as_deref())
                .into()
        }))
    }),
    ("ISSELECTEDMEASURE", 1, ANY, |b, a| {
        let measures = a.iter().map(|it| measure(b, it)).collect::<Result<Vec<_>>>()?;
        Ok(of_selected(b, move |_, id| measures.contains(&id).into()))
    }),
    ("TOCSV", 1, 4, |b, a| as_text(b, a, csv)),
    ("TOJSON", 1, 2, |b, a| as_text(b, a, json)),
];

const TABLE_COLUMNS: &str =
    "ID Name Model DataCategory Description IsHidden StorageMode Expression CalculationGroupPrecedence LineageTag";
const COLUMN_COLUMNS: &str = "ID Name Table DataType DataCategory Description IsHidden IsUnique IsKey SummarizeBy Type SourceColumn Expression \
    FormatString SortByColumn DisplayFolder LineageTag";
const MEASURE_COLUMNS: &str = "ID Name Table Description Expression FormatString IsHidden DisplayFolder DetailRowsDefinition DataCategory \
    FormatStringDefinition LineageTag";
const RELATIONSHIP_COLUMNS: &str = "ID Name Relationship Model IsActive CrossFilteringBehavior RelyOnReferentialIntegrity FromTable FromColumn \
    FromCardinality ToTable ToColumn ToCardinality SecurityFilteringBehavior";

fn no_measure() -> Error {
    Error::invalid("There is no selected measure here: it exists only in a calculation item.")
}

fn of_selected(binder: &mut Binder, read: impl Fn(&Engine, usize) -> Value + 'static) -> Scalar {
    binder.frame.reads_filters = true;
    Scalar::each(move |engine, it| Ok(read(engine, it.selected_measure().ok_or_else(no_measure)?)))
}

fn name_of(binder: &Binder, table: TableId) -> Expr {
    Expr { kind: Kind::Table(binder.schema.table(table).name.clone()), at: 0 }
}

fn measure(binder: &mut Binder, expr: &Expr) -> Result<usize> {
    match &expr.kind {
        Kind::Member(table, name) if let Member::Measure(id) = binder.member(table.as_deref(), name)? => Ok(id),
        _ => Err(Error::invalid("A reference to a measure is expected here.").at(expr.at)),
    }
}

/// The table of a table, a measure or a column, and the member's name in brackets.
fn owner(binder: &mut Binder, expr: &Expr) -> Result<(TableId, String)> {
    if let Some(table) = binder.named_table(expr)? {
        return Ok((table, String::new()));
    }
    match measure(binder, expr).map(|it| &binder.program.measures[it]) {
        Ok(measure) => Ok((measure.table, bracketed(&measure.name))),
        Err(_) => binder.column(expr).map(|it| (binder.schema.owner(it), bracketed(&binder.schema.column(it).name))),
    }
}

/// Each row gets its number as its `ID`.
fn view(binder: &mut Binder, names: &str, rows: fn(&Schema) -> Vec<Vec<Value>>) -> Result<Table> {
    if !binder.roles.is_empty() {
        return Err(Error::new(
            dax_values::ErrorKind::Denied,
            "The INFO functions need permission to change the model.",
        ));
    }
    let rows = (1_i64..).zip(rows(binder.schema)).map(|(id, row)| [id.into()].into_iter().chain(row).collect());
    Ok(Table::constant(binder.shape(names.split(' ').map(Field::named).collect())?, rows.collect()))
}

macro_rules! row {
    ($($value:expr),+ $(,)?) => { vec![$(Value::from($value)),+] };
}

fn text(formula: Option<&Formula>) -> Option<&str> {
    formula.map(|it| it.text.as_str())
}

fn capitalised(word: &Word, default: &str) -> String {
    let word = if word.is("") { default } else { &word.0 };
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

fn tables(schema: &Schema) -> Vec<Vec<Value>> {
    let row = |it: &tabular_model::Table| {
        let Labels { data_category, description, is_hidden, lineage_tag, .. } = &it.labels;
        let (mode, precedence) =
            (capitalised(schema.model.mode(it), "Import"), it.calculation_group.as_ref().map(|it| it.precedence));
        row![
            &*it.name,
            "Model",
            data_category.as_deref().unwrap_or("Regular"),
            text(description.as_ref()),
            *is_hidden,
            mode,
            text(it.formula()),
            precedence,
            lineage_tag.clone()
        ]
    };
    schema.model.tables.iter().map(row).collect()
}

fn columns(schema: &Schema) -> Vec<Vec<Value>> {
    let row = |id| {
        let (it, table) = (schema.column(id), schema.table(schema.owner(id)));
        let Labels { data_category, description, is_hidden, lineage_tag, display_folder, format_string } =
            it.labels.clone();
        let kind = if it.expression.is_some() {
            "Calculated"
        } else if table.formula().is_some() {
            "CalculatedTableColumn"
        } else {
            "Data"
        };
        row![
            &*it.name,
            &*table.name,
            declared_type(it).ok().flatten().map(|it| it.to_string()),
            data_category.unwrap_or("Regular".into()),
            text(description.as_ref()),
            is_hidden,
            it.is_unique,
            it.is_key,
            capitalised(&it.summarize_by, "Default"),
            kind,
            it.source_column.clone(),
            text(it.expression.as_ref()),
            format_string,
            it.sort_by_column.clone(),
            display_folder,
            lineage_tag,
        ]
    };
    schema.tables().flat_map(|it| schema.columns(it)).map(row).collect()
}

fn measures(schema: &Schema) -> Vec<Vec<Value>> {
    let row = |table: &str, it: &tabular_model::Measure| {
        let Labels { data_category, description, is_hidden, lineage_tag, display_folder, format_string } =
            it.labels.clone();
        let [details, format] = [&it.detail_rows_definition, &it.format_string_definition]
            .map(|it| text(it.as_ref().map(|it| &it.expression)));
        row![
            &*it.name,
            table,
            text(description.as_ref()),
            &*it.expression.text,
            format_string,
            is_hidden,
            display_folder,
            details,
            data_category,
            format,
            lineage_tag
        ]
    };
    schema.model.tables.iter().flat_map(|table| table.measures.iter().map(|it| row(&table.name, it))).collect()
}

fn relationships(schema: &Schema) -> Vec<Vec<Value>> {
    let row = |it: &tabular_model::Relationship| {
        let (from, to) = (capitalised(&it.from_cardinality, "Many"), capitalised(&it.to_cardinality, "One"));
        let [near, far] = [&from, &to].map(|it| if it == "One" { '1' } else { '*' });
        let arrow = if it.cross_filtering_behavior.is("bothDirections") { "<->" } else { "<-" };
        let ends = [(&it.from_table, &it.from_column), (&it.to_table, &it.to_column)]
            .map(|it| quoted(it.0) + &bracketed(it.1));
        row![
            &*it.name,
            format!("{} {near}[{arrow}]{far} {}", ends[0], ends[1]),
            "Model",
            it.is_active != Some(false),
            capitalised(&it.cross_filtering_behavior, "OneDirection"),
            it.rely_on_referential_integrity,
            &*it.from_table,
            &*it.from_column,
            from,
            &*it.to_table,
            &*it.to_column,
            to,
            capitalised(&it.security_filtering_behavior, "OneDirection"),
        ]
    };
    schema.model.relationships.iter().map(row).collect()
}

/// Gets the titles, the rows, those of them to show, and the delimiter and whether there is a header.
type Writer = fn(&[String], &Held, &[Row], &[Value]) -> Result<String>;

fn as_text(binder: &mut Binder, arguments: &[Expr], write: Writer) -> Result<Scalar> {
    let table = binder.table(&arguments[0])?;
    let options = vec![
        binder.optional(arguments.get(1), 10)?,
        binder.optional(arguments.get(2), ",")?,
        binder.optional(arguments.get(3), true)?,
    ];
    let titles = Vec::from_iter(
        table.shape.fields.iter().map(|it| it.table.as_deref().map(quoted).unwrap_or_default() + &bracketed(&it.name)),
    );
    Ok(Scalar::new(move |engine, contexts| {
        let text = |(rows, options): (Held, Row)| {
            let shown = usize::try_from(options[0].integer()?).unwrap_or(usize::MAX).min(rows.len());
            write(&titles, &rows, &rows[..shown], &options[1..]).map(Value::from)
        };
        table.held(engine, contexts)?.into_iter().zip(evaluate_all(&options, engine, contexts)?).map(text).collect()
    }))
}

fn csv(titles: &[String], _: &Held, rows: &[Row], options: &[Value]) -> Result<String> {
    let (delimiter, has_header) = (options[0].text(), options[1].boolean()?);
    let lines = rows.iter().map(|row| Vec::from_iter(row.iter().map(Value::text)).join(&delimiter));
    Ok(Vec::from_iter(has_header.then(|| titles.join(&delimiter)).into_iter().chain(lines)).join("\n"))
}

fn json(titles: &[String], all: &Held, rows: &[Row], _: &[Value]) -> Result<String> {
    let list = |items: Vec<serde_json::Value>| {
        format!("[{}]", Vec::from_iter(items.iter().map(ToString::to_string)).join(", "))
    };
    let data = Vec::from_iter(rows.iter().map(|row| format!("\t\t{}", list(row.iter().map(crate::json).collect()))));
    let header = list(titles.iter().map(|it| it.as_str().into()).collect());
    Ok(format!(
        "{{\n\t\"header\": {header},\n\t\"rowCount\": {},\n\t\"data\": [\n{}\n\t]\n}}",
        all.len(),
        data.join(",\n")
    ))
}
