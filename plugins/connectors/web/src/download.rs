//! The HTTP connector: fetches one URL into a scratch folder, where it is a file like any other.

use crate::settings::Call;
use file_location::Dataset;
use percent_encoding::percent_decode_str;
use plugin_sdk::Result;
use plugin_sdk::connectors::{Place, Request};
use plugin_sdk::files::{self, FileWriter};
use plugin_sdk::http;
use serde::Deserialize;

/// For a URL whose path is empty.
const DEFAULT_NAME: &str = "download";

/// The longest file name that common file systems take.
const MAX_NAME_BYTES: usize = 255;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    store_settings: Call,
}

pub fn fetch(request: &Request) -> Result<Place> {
    let url = http::url(&request.dataset::<Dataset>()?.location().relative_url)?;
    let call = request.settings::<Settings>()?.store_settings.request(url, &["GET", "POST"])?;
    let mut response = call.send()?;
    let label = http::label(&call.url);
    let writer = FileWriter::create(&label)?;
    while let Some(chunk) = response.chunk()? {
        writer.write(&chunk)?;
    }
    let segment = call.url.path().rsplit('/').find(|segment| !segment.is_empty()).unwrap_or(DEFAULT_NAME);
    // The folder takes the rest of the URL, so that a message about the file's content says where it came from.
    let address = label.trim_end_matches('/');
    let root = files::scratch(address.strip_suffix(&format!("/{segment}")).unwrap_or(address))?;
    let name = file_name(segment);
    root.publish(&[(name.clone(), &FileWriter::finish(writer)?)])?;
    Ok(Place { root, folder: String::new(), file_name: Some(name) })
}

fn file_name(segment: &str) -> String {
    let name = percent_decode_str(segment).decode_utf8_lossy().replace(['/', '\\', '\0'], "_");
    // The end is kept, for its extension.
    name[name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..].to_owned()
}
