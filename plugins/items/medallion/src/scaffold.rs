//! Writes a new project, and entities for tables that exist.

use crate::config::{ENTITIES, LAYERS, Project, type_name};
use crate::load::AUDIT;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory};
use plugin_sdk::rows::DataType;
use plugin_sdk::{Error, Result, tables};
use serde_json::Value;
use std::fmt::Write;

macro_rules! sample {
    ($($path:literal),+ $(,)?) => { [$(($path, include_str!(concat!("../sample/", $path)))),+] };
}

const SAMPLE: [(&str, &str); 15] = sample![
    "layers.toml",
    "environments.toml",
    "exceptions.toml",
    "landing/customers/2026-01-05.csv",
    "landing/orders/2026-01-12.csv",
    "metadata/entities/bronze.customers.toml",
    "metadata/entities/bronze.orders.toml",
    "metadata/entities/silver.customers.toml",
    "metadata/entities/silver.orders.toml",
    "metadata/entities/gold.dim_customer.toml",
    "metadata/entities/gold.fact_sales.toml",
    "metadata/keys/customer.toml",
    "metadata/keys/source_systems.toml",
    "transforms/common.py",
    "tests/.gitkeep",
];

/// Gives the paths that it wrote. Only three layers have a sample.
pub fn init(folder: &Directory, layers: Option<&str>, is_empty: bool) -> Result<Vec<String>> {
    let names: &[&str] = match layers.unwrap_or("3") {
        "2" => &["raw", "curated"],
        "3" => &[],
        "5" => &["landing", "bronze", "silver", "gold", "semantic"],
        other => {
            return Err(Error::invalid(format!("`--layers` is 2, 3 or 5, and not `{other}`"))
                .with_hint(format!("add others in {LAYERS}")));
        }
    };
    let is_wanted =
        |path: &str| names.is_empty() && !is_empty || !path.starts_with("landing/") && !path.starts_with("metadata/");
    let own_layers = Vec::from_iter(names.iter().map(|it| format!("[[layer]]\nname = \"{it}\"\n"))).join("\n");
    let content =
        |path, text: &str| if path == LAYERS && !names.is_empty() { own_layers.clone() } else { text.to_owned() };
    let files = Vec::from_iter(
        SAMPLE.iter().filter(|it| is_wanted(it.0)).map(|(path, text)| ((*path).to_owned(), content(*path, text))),
    );
    for (path, _) in &files {
        if folder.entry(path)?.is_some() {
            return Err(Error::invalid(format!("`{}` exists, so nothing was written", folder.label(path)))
                .with_hint("choose an empty folder"));
        }
    }
    write(folder, files)
}

fn write(folder: &Directory, files: Vec<(String, String)>) -> Result<Vec<String>> {
    let staged =
        files.iter().map(|(path, text)| plugin_data::staged(path, text.as_bytes())).collect::<Result<Vec<_>>>()?;
    folder.publish(&Vec::from_iter(files.iter().map(|it| it.0.clone()).zip(&staged)))?;
    Ok(files.iter().map(|it| folder.label(&it.0)).collect())
}

/// An entity for each of the lakehouse's tables that has none.
pub fn adopt(folder: &Directory, project: &Project, lakehouse: &Item, layer: &str) -> Result<Vec<String>> {
    let layer = project.layer(layer)?;
    if project.layers.layer.iter().any(|it| it.lakehouse().eq_ignore_ascii_case(&lakehouse.name)) {
        return Err(Error::invalid(format!("`{}` is a layer's own lakehouse", lakehouse.name))
            .with_hint("adopt the tables of another"));
    }
    let has_schemas = lakehouse.properties::<Value>()?["defaultSchema"].is_string();
    let mut entities = Vec::<(String, String)>::new();
    for found in table_folders::tables(&files::open_item_root(&lakehouse.id, table_folders::TABLES)?, has_schemas)? {
        let table = found
            .full_name(found.schema != table_folders::DEFAULT_SCHEMA, '_')
            .to_lowercase()
            .replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let name = format!("{}.{}{table}", layer.name, if table.starts_with(char::is_alphabetic) { "" } else { "t" });
        let path = format!("{ENTITIES}{name}.toml");
        let is_known =
            project.entity(&name).is_ok() || folder.entry(&path)?.is_some() || entities.iter().any(|it| it.0 == path);
        let Some(described) = tables::describe(&found.directory)?.filter(|_| !is_known) else { continue };
        let (workspace, id, within) =
            (&lakehouse.workspace_id, &lakehouse.id, found.full_name(has_schemas, '/').replace('%', "%25"));
        let address =
            toml::Value::from(format!("abfss://{workspace}@onelake.dfs.fabric.microsoft.com/{id}/Tables/{within}"));
        let mut text = format!(
            "name = \"{name}\"\n\n[source]\ntable = {address}\n\n[load]\nmode = \"full\"\n\n[contract]\ndrift = \"evolve\"\n\n[contract.columns]\n"
        );
        // The others have no name in a contract, and are carried as they are.
        for column in described
            .columns
            .iter()
            .filter(|it| !matches!(it.data_type, DataType::Other(_)) && !AUDIT.contains(&it.name.as_str()))
        {
            let line = toml::Table::from_iter([(column.name.clone(), type_name(&column.data_type).into())]);
            write!(text, "{line}").map_err(Error::failed)?;
        }
        entities.push((path, text));
    }
    write(folder, entities)
}
