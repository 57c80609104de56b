//! The items that speak T-SQL: the Warehouse, the SQL database and the SQL analytics endpoint.
//!
//! The `tsql-*` libraries are the language. This component gives them the host's capabilities as a
//! [`platform::Sandbox`], and shows the items in Fabric's API.

mod check;
mod databases;
mod endpoint;
mod errors;
mod files;
mod pipelines;
mod platform;
mod project;
mod properties;
mod restore_points;
mod session;

use plugin_sdk::catalog::{Amendment, Change, Item, Part};
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, ItemType, Result, Routes, addresses};
use serde_json::Value;
use tsql_catalog::Edition;

/// A SQL database's formats, and the end of a path that tells which one a definition is in.
const FORMATS: [(&str, &str); 2] = [("dacpac", ".dacpac"), ("sqlproj", ".sqlproj")];

struct Plugin;

impl ItemType for Plugin {
    type Settings = project::Settings;

    fn prepare(item: &Item, settings: Self::Settings) -> Result<Value> {
        let collation = properties::collation(item, &settings)?;
        if databases::edition(item) != Some(Edition::Endpoint) {
            project::apply(item, collation)?;
        }
        Ok(databases::prepared(collation))
    }

    fn accept(item: &Item, change: Change) -> Result<Amendment> {
        let state = properties::state_after(item, &change)?;
        if !matches!(change, Change::Updated(_)) {
            project::accept(item, state.collation(item, &project::Settings::default())?)?;
        }
        Ok(Amendment { state: Some(serde_json::json!(state)), parts: Vec::new() })
    }

    fn describe(item: &Item) -> Result<Value> {
        properties::of(item)
    }

    fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
        if format == "current" {
            return project::current(item);
        }
        if !FORMATS.iter().any(|(name, _)| name.eq_ignore_ascii_case(format)) {
            return Err(item.unknown_format(format));
        }
        let paths = item.part_paths()?;
        match FORMATS.iter().find(|(_, mark)| paths.iter().any(|path| path.ends_with(mark))) {
            Some((held, _)) if !held.eq_ignore_ascii_case(format) => Err(Error::unsupported(format!(
                "`{}` is stored as `{held}`, and converting that to `{format}` is not supported",
                item.name
            ))
            .with_hint(format!("ask for `{held}`, or for no format"))),
            _ => item.parts(|_| true),
        }
    }
}

impl Routes for Plugin {
    fn handle(request: Request) -> Result<Reply> {
        let Request { item, parameters, body, .. } = &request;
        let content = match request.route.as_str() {
            "connection-string" => addresses::connection_string(item, parameters),
            "restore-points" => return restore_points::handle(&request),
            "refresh-metadata" => endpoint::refresh(item, body),
            "start-mirroring" => session::set_mirroring(item, true).map(|()| Value::Null),
            "stop-mirroring" => session::set_mirroring(item, false).map(|()| Value::Null),
            _ => Err(request.unknown_route()),
        };
        content.map(Reply::Content)
    }
}

impl plugin_sdk::Checker for Plugin {
    fn check(item: &Item, report: &mut plugin_sdk::checks::Report) -> Result<()> {
        check::check(item, report)
    }

    fn check_query(item: &Item, text: &str, report: &mut plugin_sdk::checks::Report) -> Result<()> {
        check::check_query(item, text, report)
    }
}

plugin_sdk::export_checker!(Plugin);
plugin_sdk::export_item_type!(Plugin);
plugin_sdk::export_routes!(Plugin);
plugin_sdk::export_session!(session::ClientSession);
