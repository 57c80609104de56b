//! Listings of workspaces and of what they hold, a page at a time, in the order of their names' bytes.

mod blob;
mod dfs;
mod walk;

pub use blob::blobs;
pub use dfs::paths;

use crate::{Api, Call, Fault, Reply, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{DateTime, Utc};

/// As in Azure Storage.
const MAX_PAGE_SIZE: usize = 5000;

/// Where a page starts. A client gets it as a marker or a continuation token.
struct Cursor {
    /// When the listing began. A folder that has been read since need not be read again.
    since: DateTime<Utc>,
    /// The least name that the page may show.
    from: String,
}

struct Page<T> {
    entries: Vec<T>,
    next: Option<String>,
}

impl Cursor {
    /// `from` is where a first page starts.
    fn of(call: &Call, from: String) -> Result<Self> {
        let name = if call.api == Api::Dfs { "continuation" } else { "marker" };
        let Some(token) = call.query(name) else { return Ok(Self { since: Utc::now(), from }) };
        let cursor = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|text| {
            let (since, from) = str::from_utf8(&text).ok()?.split_once(' ')?;
            Some(Self { since: DateTime::from_timestamp_micros(since.parse().ok()?)?, from: from.to_owned() })
        });
        cursor.ok_or_else(|| Fault::parameter(name, "one that an earlier page gave"))
    }

    fn token(&self, from: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(format!("{} {from}", self.since.timestamp_micros()))
    }
}

/// The workspaces in which the caller has a role.
pub fn workspaces(call: &Call) -> Result<Reply> {
    let (cursor, size) = (Cursor::of(call, String::new())?, page_size(call)?);
    let prefix = call.query("prefix").unwrap_or_default();
    let visible = call.view.workspaces.values().filter(|workspace| call.actor.principal.role_in(workspace).is_some());
    let mut entries = Vec::from_iter(visible.map(|workspace| workspace.name.as_str()));
    entries.retain(|name| name.starts_with(prefix) && **name >= *cursor.from);
    entries.sort_unstable();
    entries.dedup();
    let next = entries.get(size).map(|name| cursor.token(name));
    entries.truncate(size);
    match call.api {
        Api::Dfs => dfs::filesystems(Page { entries, next }),
        Api::Blob => blob::containers(call, Page { entries, next }),
    }
}

fn page_size(call: &Call) -> Result<usize> {
    let asked = call.number("maxResults")?.map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    if asked == Some(0) {
        return Err(Fault::bad("OutOfRangeQueryParameterValue", "the query parameter `maxResults` must be 1 or more"));
    }
    Ok(asked.into_iter().chain(call.service.page_size).fold(MAX_PAGE_SIZE, usize::min).max(1))
}
