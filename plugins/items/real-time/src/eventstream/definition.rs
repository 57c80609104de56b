//! `eventstream.json`: nodes, each of which names its inputs.

use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub const FILE: &str = "eventstream.json";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Topology {
    pub sources: Vec<Node>,
    pub destinations: Vec<Node>,
    pub streams: Vec<Node>,
    pub operators: Vec<Node>,
    compatibility_level: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub id: Option<String>,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub properties: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub input_nodes: Vec<Reference>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
pub struct Reference {
    pub name: String,
}

impl Topology {
    /// A node that has no id gets one from its name.
    pub fn of(item: &Item) -> Result<Self> {
        let mut topology: Self = item.json_part(FILE)?.unwrap_or_default();
        topology.compatibility_level.get_or_insert_with(|| "1.0".into());
        for node in [&mut topology.sources, &mut topology.destinations, &mut topology.streams, &mut topology.operators]
            .into_iter()
            .flatten()
        {
            let digits = hex::encode(Sha256::digest(format!("{}{}", item.id, node.name)));
            node.id.get_or_insert_with(|| [0..8, 8..12, 12..16, 16..20, 20..32].map(|it| &digits[it]).join("-"));
        }
        Ok(topology)
    }

    pub fn source(&self, reference: &str) -> Result<&Node> {
        find(&self.sources, "source", reference)
    }

    pub fn destination(&self, reference: &str) -> Result<&Node> {
        find(&self.destinations, "destination", reference)
    }
}

/// By its id or its name.
fn find<'a>(all: &'a [Node], kind: &str, reference: &str) -> Result<&'a Node> {
    let found = all.iter().find(|it| it.name == reference || it.id.as_deref() == Some(reference));
    found.ok_or_else(|| Error::not_found(format!("the eventstream has no {kind} `{reference}`")))
}

impl Node {
    /// Empty if it is missing.
    pub fn text(&self, name: &str) -> &str {
        self.properties[name].as_str().unwrap_or_default()
    }
}
