//! How each kind of database writes names.

use plugin_sdk::Result;
use plugin_sdk::connection::{self, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Postgres,
    MySql,
    SqlServer,
    Standard,
}

impl Dialect {
    pub fn of_connection() -> Result<Self> {
        let Some(Target::Url(url)) = connection::current()? else { return Ok(Self::Standard) };
        Ok(match url.split(':').next() {
            Some("postgres" | "postgresql") => Self::Postgres,
            Some("mariadb" | "mysql") => Self::MySql,
            Some("mssql" | "sqlserver") => Self::SqlServer,
            _ => Self::Standard,
        })
    }

    pub fn name(self, name: &str) -> String {
        match self {
            Self::MySql => quoted(name, "`"),
            Self::SqlServer => tsql_syntax::quote(name),
            Self::Postgres | Self::Standard => quoted(name, "\""),
        }
    }
}

pub fn quoted(text: &str, mark: &str) -> String {
    format!("{mark}{}{mark}", text.replace(mark, &mark.repeat(2)))
}
