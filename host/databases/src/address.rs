//! Turns a connection's URL, which may come from a stranger's folder, into what a driver is given.
//!
//! Drivers take hosts, sockets, key files and libraries from their URLs, and each parses in its own way.
//!
//! Invariant: a driver never sees the URL as it was written, only one rebuilt from parts that have been checked.

use adbc_core::options::{OptionDatabase, OptionValue};
use muslin_error::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::collections::BTreeMap;
use url::{Host, Url};

const LIBPQ_SCHEMES: [&str; 2] = ["postgres", "postgresql"];

/// None of these names a file, a library or a host. Other drivers' parameters are unknown, so none is allowed.
const LIBPQ_PARAMETERS: [&str; 5] =
    ["application_name", "channel_binding", "connect_timeout", "sslmode", "target_session_attrs"];

/// What the built-in driver for SQL Server serves.
const SQL_SERVER_SCHEMES: [&str; 2] = ["mssql", "sqlserver"];

pub(crate) const TRUSTS_CERTIFICATE: &str = "trustServerCertificate";

/// Connecting cannot be cancelled, so it must end by itself.
const CONNECT_SECONDS: &str = "15";

/// With no password at all, libpq would send one from the user's environment or `.pgpass`.
const NO_PASSWORD: &str = "(none)";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Login {
    /// Empty if the password is an access token.
    pub username: String,
    pub password: String,
}

pub struct Address {
    scheme: String,
    /// The host and the port, then any database.
    place: String,
    pub(crate) parameters: BTreeMap<String, String>,
    pub(crate) host: String,
    pub(crate) port: Option<u16>,
    pub(crate) database: String,
}

impl Address {
    /// `database` is used if the URL names none.
    pub fn new(url: &Url, database: Option<&str>) -> Result<Self> {
        let is_libpq = LIBPQ_SCHEMES.contains(&url.scheme());
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let host = url.host().filter(|host| !matches!(host, Host::Domain(name) if name.is_empty() || !is_plain(name)));
        let Some(host) = host.filter(|_| url.fragment().is_none()) else {
            return Err(Error::denied("a database's URL must name one host, and have no `#`")
                .with_hint("write it as `postgresql://HOST:PORT/DATABASE`; files and sockets cannot be reached"));
        };
        let port = url.port().or(is_libpq.then_some(5432)).map(|port| format!(":{port}")).unwrap_or_default();
        let named = percent_decode_str(url.path().strip_prefix('/').unwrap_or_default()).decode_utf8_lossy();
        let database = if named.is_empty() { database.unwrap_or_default() } else { &named };
        let path = match database {
            "" => String::new(),
            // A driver may take such a name for a path, or for more settings.
            name if name.contains(['/', '\\', '=']) => {
                return Err(Error::denied("a database's name may not contain `/`, `\\` or `=`"));
            }
            name => format!("/{}", encoded(name)),
        };
        let allowed = match url.scheme() {
            _ if is_libpq => &LIBPQ_PARAMETERS[..],
            scheme if SQL_SERVER_SCHEMES.contains(&scheme) => &[TRUSTS_CERTIFICATE],
            _ => &[],
        };
        let mut parameters = BTreeMap::from_iter(url.query_pairs().into_owned());
        let is_allowed =
            |key: &str, value: &str| allowed.contains(&key) || is_libpq && (key, value) == ("sslrootcert", "system");
        if let Some((key, _)) = parameters.iter().find(|(key, value)| !is_allowed(key, value)) {
            return Err(Error::denied(format!("the URL's parameter `{key}` is not allowed"))
                .with_hint(format!("a `{}` URL may have {allowed:?}; credentials go in `auth`", url.scheme())));
        }
        if is_libpq {
            parameters.entry("connect_timeout".to_owned()).or_insert_with(|| CONNECT_SECONDS.to_owned());
        }
        let (scheme, place) = (url.scheme().to_owned(), format!("{host}{port}{path}"));
        Ok(Self { scheme, place, parameters, host: host.to_string(), port: url.port(), database: database.to_owned() })
    }

    pub fn is_sql_server(&self) -> bool {
        SQL_SERVER_SCHEMES.contains(&self.scheme.as_str())
    }

    pub fn missing_driver(&self) -> Error {
        let (scheme, mut library, mut source) = (&self.scheme, "the ADBC driver's shared library", "");
        if self.is_libpq() {
            library = "libadbc_driver_postgresql.so";
            source = "\nApache's driver is on PyPI: `pip install adbc-driver-postgresql`. This prints its path:\n  \
                      python -c \"import adbc_driver_postgresql as d; print(d._driver_path())\"";
        }
        Error::unsupported(format!("plugins.toml names no driver for `{scheme}` URLs"))
            .with_code("DriverNotConfigured")
            .with_hint(format!("add to plugins.toml:\n  [drivers.{scheme}]\n  path = \"/path/to/{library}\"{source}"))
    }

    fn is_libpq(&self) -> bool {
        LIBPQ_SCHEMES.contains(&self.scheme.as_str())
    }

    pub(crate) fn options(&self, login: Option<&Login>) -> Vec<(OptionDatabase, OptionValue)> {
        let mut options = vec![(OptionDatabase::Uri, self.uri(login).into())];
        if let Some(Login { username, password }) = login.filter(|_| !self.is_libpq()) {
            options.push((OptionDatabase::Username, username.as_str().into()));
            options.push((OptionDatabase::Password, password.as_str().into()));
        }
        options
    }

    /// Apache's PostgreSQL driver takes credentials nowhere else.
    fn uri(&self, login: Option<&Login>) -> String {
        if !self.is_libpq() {
            return self.to_string();
        }
        let username = encoded(login.map_or("", |login| &login.username));
        let password = encoded(login.map(|login| &*login.password).filter(|it| !it.is_empty()).unwrap_or(NO_PASSWORD));
        let query = Vec::from_iter(self.parameters.iter().map(|(key, value)| format!("{key}={}", encoded(value))));
        format!("{}://{username}:{password}@{}?{}", self.scheme, self.place, query.join("&"))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}://{}", self.scheme, self.place)
    }
}

impl Login {
    /// For a driver's message, which may quote what the driver was given.
    pub(crate) fn hidden_in(&self, message: &str) -> String {
        match self.password.as_str() {
            "" => message.to_owned(),
            password => message.replace(&encoded(password), "***").replace(password, "***"),
        }
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uri(url: &str, login: Option<&Login>) -> String {
        Address::new(&url.parse().unwrap(), Some("other")).unwrap().uri(login)
    }

    #[test]
    fn no_part_of_a_url_can_spill_into_another() {
        let login = Login { username: "a@b".to_owned(), password: "p/?".to_owned() };
        assert_eq!(
            uri("postgresql://[::1]:1/a%3Fb?application_name=x%26host%3Dy", Some(&login)),
            "postgresql://a%40b:p%2F%3F@[::1]:1/a%3Fb?application_name=x%26host%3Dy&connect_timeout=15"
        );
        assert_eq!(uri("postgres://localhost", None), "postgres://:%28none%29@localhost:5432/other?connect_timeout=15");
        assert_eq!(uri("mysql://localhost/shop", Some(&login)), "mysql://localhost/shop");
    }
}
