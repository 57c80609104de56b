//! As much of Azure's Blob API as an upload for queued ingestion needs. A blob is kept until it has been ingested.

use crate::eventhouse::{INGESTION_PREFIX, SERVICE};
use plugin_data::staged;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory, FileWriter};
use plugin_sdk::services::{self, Request, Response};
use plugin_sdk::{Error, Result};
use serde::Deserialize;

#[derive(Deserialize)]
struct BlockList {
    #[serde(rename = "$value", default)]
    blocks: Vec<String>,
}

/// It takes the Contributor role.
pub fn root(house: &Item) -> Result<Directory> {
    files::open_item_root(&house.id, "Ingestion")
}

/// `None` for a URL that is not one of the eventhouse's own.
pub fn uploaded(house: &Item, url: &str) -> Option<Result<(Directory, String)>> {
    let name = url.strip_prefix(&format!("https://{}/blobs/", services::host(house, INGESTION_PREFIX, SERVICE)))?;
    Some(
        root(house)
            .and_then(|it| it.child("blobs"))
            .map(|it| (it, percent_encoding::percent_decode_str(name).decode_utf8_lossy().into())),
    )
}

pub fn serve(request: &Request, name: &str) -> Result<Response> {
    let (blobs, blocks) = (root(&request.item)?.child("blobs")?, root(&request.item)?.child("blocks")?);
    match request.method.as_str() {
        "PUT" => {}
        "DELETE" => return blobs.remove(&[name.into()]).map(|()| Response::empty(202)),
        _ => return Err(Error::unsupported("a blob for ingestion can only be put and deleted")),
    }
    let block = |id: &str| format!("{name}/{}", hex::encode(id));
    match request.parameter("comp") {
        None => blobs.publish(&[(name.into(), &staged(name, &request.body)?)])?,
        Some("block") => blocks
            .publish(&[(block(request.parameter("blockid").unwrap_or_default()), &staged(name, &request.body)?)])?,
        Some("blocklist") => {
            let (list, whole) = (
                quick_xml::de::from_reader::<_, BlockList>(&request.body[..]).map_err(Error::invalid)?,
                FileWriter::create(name)?,
            );
            list.blocks.iter().try_for_each(|id| whole.write(&blocks.open(&block(id))?.read(u64::MAX)?))?;
            blobs.publish(&[(name.into(), &FileWriter::finish(whole)?)])?;
            blocks.remove(&[name.into()])?;
        }
        Some(other) => return Err(Error::unsupported(format!("`comp={other}` is not supported"))),
    }
    Ok(Response::empty(201))
}
