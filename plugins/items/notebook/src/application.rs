//! What Spark is started with, when no notebook says: for a Spark job definition, and for Livy.

use plugin_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Application {
    /// Empty for a session.
    pub file: String,
    /// A list, or text that is yet to be split.
    pub arguments: Value,
    pub libraries: Vec<String>,
    pub lakehouse: Option<Reference>,
    pub environment: Option<Reference>,
    pub conf: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    #[serde(alias = "itemId", alias = "artifactId")]
    pub id: Option<String>,
    pub workspace_id: Option<String>,
}

impl Application {
    pub fn check(&self) -> Result<()> {
        for file in self.libraries.iter().chain([&self.file]) {
            match file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
                "jar" => return Err(not_python(format_args!("the jar `{file}`"))),
                "r" => return Err(not_python(format_args!("the R file `{file}`"))),
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn not_python(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("{what} is not supported")).with_hint("the kernel runs PySpark and Spark SQL")
}
