//! `[[mocks]]`, as `muslin.toml` and tests declare them.

use crate::Json;
use crate::boundary::Boundary;
use muslin_catalog::mocks::{ActivityPattern, Mock, Mocks, Recording, RequestPattern, Response};
use muslin_error::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// An entry of its `sequence` has only the keys of an answer.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct MockConfig {
    activity: Option<String>,
    r#type: Option<String>,
    url: Option<String>,
    method: Option<String>,
    pub(crate) recording: Option<PathBuf>,
    sequence: Vec<Self>,

    output: Option<Json>,
    fail: Option<String>,
    code: Option<String>,
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: Option<Json>,

    #[serde(skip)]
    pub(crate) is_required: bool,
}

pub fn read(configs: Vec<MockConfig>, boundary: &Boundary, is_recording: bool) -> Result<Mocks> {
    let mut mocks = Mocks::default();
    for mut config in configs {
        let (name, activity_type, url) = (config.activity.take(), config.r#type.take(), config.url.take());
        let subject = name.as_ref().or(activity_type.as_ref()).or(url.as_ref());
        let subject = subject.ok_or_else(|| Error::invalid("a mock needs `activity`, `type` or `url`"))?;
        let (label, is_required) = (format!("the mock of `{subject}`"), std::mem::take(&mut config.is_required));
        let (within, hits) = (|error: Error| error.within(&label), Default::default());
        match url {
            Some(_) if name.is_some() || activity_type.is_some() => {
                return Err(within(Error::invalid("it is for either an activity or a `url`")));
            }
            Some(url) => {
                let (method, path) = (config.method.take(), config.recording.take());
                let recording = path.map(|it| recording(&it, boundary, is_recording)).transpose().map_err(within)?;
                if recording.is_some() && config != MockConfig::default() {
                    return Err(within(Error::invalid("its `recording` has its answers, so it takes no others")));
                }
                let answers = config.answers(MockConfig::response).map_err(within)?;
                let pattern = RequestPattern { method, url, recording };
                mocks.requests.push(Mock { pattern, answers, label, is_required, hits });
            }
            None => {
                let answers = config.answers(MockConfig::outcome).map_err(within)?;
                let pattern = ActivityPattern { name, activity_type };
                mocks.activities.push(Mock { pattern, answers, label, is_required, hits });
            }
        }
    }
    Ok(mocks)
}

fn recording(path: &Path, boundary: &Boundary, is_live: bool) -> Result<Recording> {
    let (path, mut exchanges) = (boundary.readable(path)?, Vec::new());
    if !path.to_string_lossy().ends_with(".recording.json") {
        return Err(Error::invalid("the name of its `recording` must end in `.recording.json`"));
    }
    if !is_live && path.exists() {
        let text = muslin_catalog::text(&std::fs::read(&path).map_err(Error::invalid)?, "its recording")?;
        exchanges = serde_json::from_str(&text).map_err(|it| Error::invalid(it).within(path.display()))?;
    }
    Ok(Recording { path, is_live, exchanges: exchanges.into() })
}

impl MockConfig {
    /// `take` removes the keys that it uses, and any other is refused.
    fn answers<A>(mut self, take: fn(&mut Self) -> Result<A>) -> Result<Vec<A>> {
        let mut all = std::mem::take(&mut self.sequence);
        match all.is_empty() {
            true => all.push(self),
            false if self == Self::default() => {}
            false => return Err(Error::invalid("its `sequence` has its answers, so it takes no others")),
        }
        let answer = |mut it: Self| match take(&mut it)? {
            answer if it == Self::default() => Ok(answer),
            _ => Err(Error::invalid(
                "an activity answers with `output`, or `fail` and `code`; a URL with `status`, `headers` and `body`",
            )),
        };
        all.into_iter().map(answer).collect()
    }

    fn outcome(&mut self) -> Result<Result<Value>> {
        Ok(match self.fail.take() {
            Some(message) => Err(Error::failed(message).with_code(self.code.take().as_deref().unwrap_or("Mocked"))),
            None => Ok(self.output.take().unwrap_or_default().0),
        })
    }

    fn response(&mut self) -> Result<Response> {
        let status = self.status.take().unwrap_or(200);
        if !(200..600).contains(&status) {
            return Err(Error::invalid("its `status` is 200 to 599"));
        }
        let headers = std::mem::take(&mut self.headers).into_iter().map(|(name, value)| (name.to_lowercase(), value));
        let mut headers = BTreeMap::from_iter(headers);
        let body = match self.body.take() {
            None => String::new(),
            Some(Json(Value::String(text))) => text,
            Some(Json(value)) => {
                headers.entry("content-type".into()).or_insert("application/json".into());
                value.to_string()
            }
        };
        Ok(Response { status, headers, body, base64: false })
    }
}
