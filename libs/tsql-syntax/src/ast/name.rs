//! Names of objects and types.

use std::fmt;

/// Without brackets or quotes. A part that is left out, as in `db..t`, is `None`.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct ObjectName {
    pub server: Option<String>,
    pub database: Option<String>,
    pub schema: Option<String>,
    /// `#t` for a temporary object, and `@t` for a table variable.
    pub name: String,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct TypeName {
    pub schema: Option<String>,
    /// Synonyms of several words have one space between them, as in `double precision`.
    pub name: String,
    pub sizes: Vec<Size>,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Size {
    Number(u32),
    Max,
}

impl ObjectName {
    pub fn bare(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// From one to four parts, of which all but the last may be empty.
    pub fn from_parts(parts: Vec<String>) -> Option<Self> {
        let mut parts = parts.into_iter().rev();
        let mut next = || parts.next().filter(|part| !part.is_empty());
        let name = Self { name: next()?, schema: next(), database: next(), server: next() };
        parts.next().is_none().then_some(name)
    }

    pub fn is_bare(&self) -> bool {
        self.server.is_none() && self.database.is_none() && self.schema.is_none()
    }
}

/// As messages show it.
impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in [&self.server, &self.database, &self.schema].into_iter().skip_while(|part| part.is_none()) {
            write!(formatter, "{}.", part.as_deref().unwrap_or_default())?;
        }
        formatter.write_str(&self.name)
    }
}
