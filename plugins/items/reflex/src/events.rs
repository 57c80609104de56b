//! Events as Fabric's Real-Time hub shows them.

use plugin_sdk::reactions::{Event, Happening};
use plugin_sdk::{addresses, clock};
use serde_json::{Value, json};

pub struct Shown {
    pub item_id: String,
    pub workspace_id: String,
    /// A CloudEvent.
    pub content: Value,
    /// A job's change also counts as this type.
    pub other_type: Option<&'static str>,
}

/// `None` for what Fabric has no event of.
pub fn shown(Event { id, time, item, happening }: &Event) -> Option<Shown> {
    let source = format!("/workspaces/{}/items/{}", item.workspace_id, item.id);
    let (kind, subject, data) = match happening {
        Happening::Storage((kind, _)) if kind == "PropertiesChanged" => return None,
        Happening::Storage((kind, path)) => (
            format!("OneLake.{kind}"),
            format!("/{path}"),
            json!({ "url": format!("{}/{path}", addresses::onelake(item)) }),
        ),
        Happening::Job((status, job, job_type)) => {
            let (kind, status) = match status.as_str() {
                "InProgress" => ("Created", "InProgress"),
                "Succeeded" => ("Succeeded", "Completed"),
                other => ("Failed", other),
            };
            let data = json!({
                "itemId": item.id, "itemKind": item.item_type, "itemName": item.name, "workspaceId": item.workspace_id,
                "jobInstanceId": job, "jobType": job_type, "jobStatus": status,
            });
            (format!("JobEvents.ItemJob{kind}"), format!("{source}/jobs/instances/{job}"), data)
        }
    };
    let time = clock::timestamp(clock::from_instant(*time));
    Some(Shown {
        item_id: item.id.clone(),
        workspace_id: item.workspace_id.clone(),
        content: json!({ "id": id, "type": format!("Microsoft.Fabric.{kind}"), "source": source, "subject": subject, "time": time, "data": data }),
        other_type: matches!(happening, Happening::Job(_)).then_some("Microsoft.Fabric.JobEvents.ItemJobStatusChanged"),
    })
}

impl Shown {
    /// Rules write `___subject` and `jobStatus` for what filters call `subject` and `data.jobStatus`.
    pub fn field(&self, name: &str) -> &Value {
        let name = name.trim_start_matches('_');
        let all = [&self.content, &self.content["data"]].into_iter().filter_map(Value::as_object).flatten();
        all.into_iter()
            .find(|it| it.0.eq_ignore_ascii_case(name.trim_start_matches("data.")))
            .map_or(&Value::Null, |it| it.1)
    }

    pub fn text(&self, name: &str) -> &str {
        self.field(name).as_str().unwrap_or_default()
    }

    /// What `pipeline()?.TriggerEvent` is.
    pub fn trigger_event(&self) -> Value {
        let mut all = json!({ "Id": self.text("id"), "Type": self.text("type"), "Source": self.text("source"), "Subject": self.text("subject"), "Time": self.text("time"), "Data": self.content["data"] });
        if let Some((folder, name)) = self.text("subject")[1..].rsplit_once('/').filter(|_| self.other_type.is_none()) {
            (all["FolderPath"], all["FileName"]) = (folder.into(), name.into());
        }
        all
    }
}
