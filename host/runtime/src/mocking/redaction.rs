//! Takes secrets out of what is kept of an exchange: those that the request carried, and whatever is named as one.

use http::HeaderMap;
use muslin_catalog::{Binding, Project};
use regex::Regex;
use std::sync::LazyLock;
use url::Url;

const MASK: &str = "***";

/// A shorter value is hidden only where it is named, since it may occur anywhere by chance.
const SHORTEST_SECRET: usize = 8;

/// The ends of secrets' names. A token that continues a listing is none.
const NAMES: &str = "secret|password|pwd|authorization|cookie|signature|credential|assertion|connection_?string\
    |(?:api|access|account|private|secret|subscription|functions)[-_]?key\
    |(?:access|refresh|auth|api|bearer|session|security|sas)[-_]?token|\\bid_token|\\btoken";

static HEADER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!("(?i)({NAMES}|key|auth)$")).ok());

/// Each has what comes before the value, and then the value: in JSON, in a query or a form, and as a signed token.
static NAMED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let json = format!(r#"(?i)((?:{NAMES})"\s*:\s*")((?:[^"\\]|\\.)+)"#);
    let query = format!(r#"(?i)((?:{NAMES}|[?&](?:sig|key|code))=)([^&;"\\\s>]+)"#);
    [&json, &query, r"()(eyJ[\w-]+\.[\w-]+\.[\w-]*)"].iter().filter_map(|it| Regex::new(it).ok()).collect()
});

pub struct Redaction(Vec<String>);

fn is_secret(header: &http::HeaderName) -> bool {
    HEADER.as_ref().is_none_or(|it| it.is_match(header.as_str()))
}

impl Redaction {
    pub fn new(project: &Project, url: &Url, headers: &HeaderMap) -> Self {
        let words = headers.iter().filter(|it| is_secret(it.0)).filter_map(|it| it.1.to_str().ok());
        let mut secrets = Vec::from_iter(words.flat_map(|it| it.split(' ')).map(str::to_owned));
        secrets.extend(NAMED.iter().flat_map(|it| it.captures_iter(url.as_str())).map(|it| it[2].to_owned()));
        let mut variables = Vec::from_iter(project.vaults.values().flat_map(|it| it.secrets.values()));
        for connection in &project.connections.bound {
            let Ok(Binding::Url { url, credentials }) = &connection.binding else { continue };
            variables.extend(credentials.secrets().into_iter().filter_map(|it| it.variable()));
            secrets.extend(url.query_pairs().map(|it| it.1.into_owned()));
        }
        secrets.extend(variables.into_iter().filter_map(|it| project.reveal(it).ok()));
        secrets.retain(|it| it.len() >= SHORTEST_SECRET);
        let spellings = |it: &String| {
            [url::form_urlencoded::byte_serialize(it.as_bytes()).collect(), it.escape_debug().to_string()]
        };
        secrets.extend(Vec::from_iter(secrets.iter().flat_map(spellings)));
        // Longest first, so that a secret inside another does not leave the rest of that one showing.
        secrets.sort_by_key(|it| std::cmp::Reverse(it.len()));
        Self(secrets)
    }

    pub fn text(&self, text: &str) -> String {
        let text = self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        NAMED.iter().fold(text, |text, named| named.replace_all(&text, format!("${{1}}{MASK}")).into_owned())
    }

    pub fn headers(&self, headers: &HeaderMap) -> impl Iterator<Item = (String, String)> {
        headers.iter().map(|(name, value)| match is_secret(name) {
            true => (name.to_string(), MASK.into()),
            false => (name.to_string(), self.text(&String::from_utf8_lossy(value.as_bytes()))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_sent_or_named_as_a_secret_is_hidden_and_the_rest_stays() {
        let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, "Bearer sent-in-header".parse().unwrap())]);
        let hidden = Redaction::new(&Project::default(), &"http://h/x?sig=sent-in-query".parse().unwrap(), &headers);
        for (text, shown) in [
            ("sent-in-header, sent-in-query", "***, ***"),
            (
                r#"{"access_token": "a\"b", "continuationToken": "2", "id": "7"}"#,
                r#"{"access_token": "***", "continuationToken": "2", "id": "7"}"#,
            ),
            ("http://h/?page=2&api_key=k&zipcode=1", "http://h/?page=2&api_key=***&zipcode=1"),
            ("it is eyJhbGc.eyJzdWI.c2ln.", "it is ***."),
        ] {
            assert_eq!(hidden.text(text), shown);
        }
    }
}
