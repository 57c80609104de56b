//! The API of OneLake's shortcuts and data access roles. The host applies both, to every reader.

mod roles;
mod shortcuts;

use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, Result, Routes, control, records};
use serde_json::{Value, json};
use shortcuts::{Policy, Shortcut};

/// Where a KQL database has its external tables.
const TABLES: &str = "Shortcut";

struct Shortcuts;

impl Routes for Shortcuts {
    fn handle(request: Request) -> Result<Reply> {
        let (item, route) = (&request.item, request.route.as_str());
        records::lock(&item.id)?;
        let policy = || {
            plugin_sdk::json::read::<Option<Policy>>(&json!(request.parameter("shortcutConflictPolicy")))
                .map(Option::unwrap_or_default)
        };
        let named = || match request.parameter("place") {
            Some(place) => Shortcut::find(item, place),
            None => Shortcut::find(item, &format!("{TABLES}/{}", request.required("name")?))
                .map_err(|it| it.with_code("TableShortcutNotFound")),
        };
        let as_table = |it: Shortcut| json!({"name": it.name, "enableQueryAcceleration": it.enable_query_acceleration == Some(true), "target": it.target});
        Ok(match route {
            "list" => {
                let parent = format!("{}/", request.parameter("parentPath").unwrap_or_default().trim_matches('/'));
                Reply::list(Shortcut::all(item)?.iter().filter(|it| parent == "/" || it.place().starts_with(&parent)))
            }
            "show" => Reply::of(named()?),
            "create" => {
                let (shortcut, is_new) = request.read::<Shortcut>()?.create(item, policy()?)?;
                Reply::Response {
                    status: if is_new { 201 } else { 200 },
                    headers: vec![request.location_of(&plugin_sdk::http::encode(&shortcut.place()))],
                    body: json!(shortcut),
                }
            }
            "create-many" => {
                let (wanted, policy) =
                    (plugin_sdk::json::read::<Vec<Shortcut>>(&request.body["createShortcutRequests"])?, policy()?);
                let attempt = |it: Shortcut| match (json!({"name": it.name, "path": it.path}), it.create(item, policy))
                {
                    (asked, Ok((result, _))) => json!({"request": asked, "result": result, "status": "Succeeded"}),
                    (asked, Err(Error { code, message, .. })) => {
                        json!({"request": asked, "error": {"errorCode": code, "message": message}, "status": "Failed"})
                    }
                };
                Reply::finished(json!({"value": Value::from_iter(wanted.into_iter().map(attempt))}))
            }
            "delete" | "delete-table" => control::remove_shortcut(&item.id, &named()?.place()).map(|()| Reply::DONE)?,
            "reset" => control::forget_downloads().map(|()| Reply::finished(Value::Null))?,
            "tables" => Reply::list(Shortcut::all(item)?.into_iter().map(as_table)),
            "table" => Reply::of(as_table(named()?)),
            "create-table" => {
                Reply::of(as_table(Shortcut { path: TABLES.into(), ..request.read()? }.create(item, Policy::Abort)?.0))
            }
            _ => roles::handle(&request)?,
        })
    }
}

plugin_sdk::export_routes!(Shortcuts);
