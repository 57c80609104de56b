//! A Direct Lake model over one layer's tables, with the relationships that the entities declare.

use crate::config::meaning::digest;
use crate::config::{Entity, Layer};
use crate::load::AUDIT;
use crate::site::{self, Site};
use crate::sql;
use plugin_sdk::rows::{Column, DataType};
use plugin_sdk::{Error, Result, control, records, tables};
use serde_json::{Value, json};

const MODEL: &str = "SemanticModel";
const EXPRESSION: &str = "DatabaseQuery";

/// A model's record that says that it was generated.
const GENERATED: &str = "generated";

/// Gives the entities that are left out, since they have no table yet.
pub fn publish<'a>(site: &Site<'a>, layer: &Layer, name: &str, may_replace: bool) -> Result<Vec<&'a str>> {
    let (lakehouse, project) = (site.lakehouse(&layer.lakehouse())?, site.project);
    let workspace = &lakehouse.workspace_id;
    if let Some(known) = site::namesake(workspace, MODEL, name)?
        && !may_replace
        && records::get::<bool>(&known.id, GENERATED)?.is_none()
    {
        return Err(Error::failed(format!("a model `{name}` exists, and was not generated")).with_hint(
            "pass `--replace` to replace its definition, with its measures and relationships, or `--name`",
        ));
    }
    let (mut written, mut left_out) = (Vec::new(), Vec::new());
    for entity in project.entities.iter().filter(|it| it.layer().eq_ignore_ascii_case(&layer.name)) {
        match tables::describe(&site.table(entity)?).map_err(|error| error.within(&entity.name))? {
            Some(table) => written.push((entity, table.columns)),
            None => left_out.push(entity.name.as_str()),
        }
    }
    if written.is_empty() {
        return Err(Error::failed(format!("no table of `{}` is written in {}", layer.name, site.stage))
            .with_hint("run them first"));
    }
    let links = links(site, &written);
    let server = &control::get(&format!("/v1/workspaces/{workspace}/lakehouses/{}", lakehouse.id))?["properties"]["sqlEndpointProperties"];
    let source = format!("Sql.Database({}, {})", server["connectionString"], server["id"]);
    let relationships = links.iter().enumerate().map(|(at, link)| {
        json!({
            "name": tag(&[link.from, &link.column, link.to]), "fromTable": link.from, "fromColumn": link.column,
            "toTable": link.to, "toColumn": link.key, "isActive": !is_connected(&links[..at], link),
        })
    });
    let model = json!({"compatibilityLevel": 1604, "model": {
        "culture": "en-US",
        "defaultPowerBIDataSourceVersion": "powerBI_V3",
        "expressions": [{"name": EXPRESSION, "kind": "m", "expression": source, "lineageTag": tag(&[EXPRESSION])}],
        "tables": Vec::from_iter(written.iter().map(|(entity, columns)| table(entity, columns, &links))),
        "relationships": Vec::from_iter(relationships),
    }});
    let files = [("model.bim", model), ("definition.pbism", json!({"version": "4.0", "settings": {}}))];
    let files = files.map(|(path, content)| (path.to_owned(), format!("{content:#}").into_bytes()));
    site.publish(workspace, (MODEL, name), &format!("Generated from the layer {}", layer.name), files.into())?;
    site::namesake(workspace, MODEL, name)?.map_or(Ok(()), |it| records::put(&it.id, GENERATED, &true))?;
    Ok(left_out)
}

struct Link<'a> {
    from: &'a str,
    column: String,
    to: &'a str,
    key: String,
}

/// Those of lookups, and then those of columns that are named as a dimension's surrogate key.
fn links<'a>(site: &Site<'a>, written: &[(&'a Entity, Vec<Column>)]) -> Vec<Link<'a>> {
    let mut links = Vec::<Link>::new();
    for (entity, columns) in written {
        let declared = entity.lookup.iter().map(|it| (site.project.lookup_columns(it).1, it.dimension.as_str()));
        let by_name = written.iter().filter_map(|(it, _)| Some((it.surrogate_key()?, it.name.as_str())));
        for (column, dimension) in declared.chain(by_name) {
            let target = written.iter().map(|it| it.0).find(|it| it.name == dimension && it.name != entity.name);
            let is_free = links.iter().all(|it| (it.from, &it.column) != (entity.table(), &column))
                && entity.surrogate_key().as_ref() != Some(&column);
            if let Some((to, key)) = target
                .and_then(|it| Some((it.table(), it.surrogate_key()?)))
                .filter(|_| is_free && sql::type_of(columns, &column).is_some())
            {
                links.push(Link { from: entity.table(), column, to, key });
            }
        }
    }
    links
}

/// Whether a filter has a way between the two tables already. A second one would make the model ambiguous.
fn is_connected(earlier: &[Link], link: &Link) -> bool {
    let reach = |start| {
        let (mut found, mut next) = (vec![start], 0);
        while let Some(table) = found.get(next).copied() {
            found.extend(Vec::from_iter(
                earlier.iter().filter(|it| it.from == table && !found.contains(&it.to)).map(|it| it.to),
            ));
            next += 1;
        }
        found
    };
    reach(link.to).iter().any(|it| reach(link.from).contains(it))
}

fn table(entity: &Entity, columns: &[Column], links: &[Link]) -> Value {
    let name = entity.table();
    let is_hidden = |column: &String| {
        AUDIT.contains(&column.as_str())
            || entity.surrogate_key().as_ref() == Some(column)
            || entity.keys.iter().any(|it| it.column() == *column)
            || links.iter().any(|it| it.from == name && it.column == *column)
    };
    let columns = columns.iter().filter_map(|Column { name: column, data_type }| {
        let data_type = match data_type {
            DataType::Text | DataType::Json => "string",
            DataType::Boolean => "boolean",
            DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => "int64",
            DataType::Decimal((..=19, ..=4)) => "decimal",
            DataType::Float32 | DataType::Float64 | DataType::Decimal(_) => "double",
            DataType::Date | DataType::Timestamp => "dateTime",
            // Direct Lake takes none of these.
            DataType::Binary | DataType::Time | DataType::Other(_) => return None,
        };
        Some(json!({"name": column, "dataType": data_type, "sourceColumn": column, "isHidden": is_hidden(column), "lineageTag": tag(&[name, column])}))
    });
    let is_fact =
        !entity.load.mode.is_dimension() && (links.iter().any(|it| it.from == name) || name.starts_with("fact_"));
    let count = json!({"name": format!("{name} rows"), "expression": format!("COUNTROWS('{name}')"), "formatString": "#,0", "lineageTag": tag(&[name, "", "rows"])});
    let kind = if entity.load.mode.is_dimension() {
        "dimension"
    } else if is_fact {
        "fact"
    } else {
        "table"
    };
    json!({
        "name": name,
        "description": entity.description.clone().unwrap_or_default(),
        "lineageTag": tag(&[name]),
        "annotations": [{"name": "TableKind", "value": kind}],
        "columns": Vec::from_iter(columns),
        "measures": Vec::from_iter(is_fact.then_some(count)),
        "partitions": [{"name": name, "mode": "directLake", "source": {"type": "entity", "entityName": name, "schemaName": "dbo", "expressionSource": EXPRESSION}}],
    })
}

/// A GUID that the names decide, so that reports keep working when the model is generated again.
fn tag(names: &[&str]) -> String {
    let hex = digest(&json!(names).to_string());
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32]].join("-")
}
