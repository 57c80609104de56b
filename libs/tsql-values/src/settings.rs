//! What of a session changes the value of an expression.

use crate::{CollationName, LANGUAGES, Language, Result, TextType};
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone)]
pub struct Settings {
    /// The database's.
    pub collation: CollationName,
    /// As `@@LANGUAGE` gives it.
    pub language: &'static str,
    /// `mdy`, `dmy` and so on.
    pub date_format: &'static str,
    /// Monday is 1.
    pub date_first: u8,
    pub ansi_nulls: bool,
    pub concat_null_yields_null: bool,
    /// When the statement began, in ticks since 1970, UTC.
    pub now: i64,
    pub random: fn() -> u64,
    /// What `RAND` goes on from, once it has been given a seed.
    pub rand_state: Rc<Cell<Option<(i32, i32)>>>,
}

impl Settings {
    pub fn new(collation: CollationName, random: fn() -> u64) -> Self {
        Self {
            collation,
            language: "us_english",
            date_format: "mdy",
            date_first: 7,
            ansi_nulls: true,
            concat_null_yields_null: true,
            now: 0,
            random,
            rand_state: Rc::default(),
        }
    }

    /// `SET LANGUAGE`, which also sets the date format and the first day.
    pub fn set_language(&mut self, name: &str) -> Result<()> {
        let language = Language::named(name)?;
        (self.language, self.date_format, self.date_first) = (language.name, language.date_format, language.date_first);
        Ok(())
    }

    pub fn set_date_format(&mut self, order: &str) -> Result<()> {
        let found = ["mdy", "dmy", "ymd", "ydm", "myd", "dym"].into_iter().find(|it| it.eq_ignore_ascii_case(order));
        self.date_format = found.ok_or_else(|| error!(2741, "SET DATEFORMAT date order '{order}' is invalid."))?;
        Ok(())
    }

    pub(crate) fn names(&self) -> &'static Language {
        LANGUAGES.iter().find(|language| language.name == self.language).unwrap_or(&LANGUAGES[0])
    }

    /// `varchar(max)`, in the database's collation.
    pub(crate) fn text(&self) -> TextType {
        TextType::new(None, false, self.collation)
    }
}
