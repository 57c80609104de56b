//! Cultures: the separators, names and standard date patterns of a language and region.
//!
//! The data is a fixed table that follows Windows, so a result never depends on the machine.

mod money;
mod names;
mod table;

use crate::{Error, excerpt};

/// How one language and region writes numbers and dates.
#[derive(Debug)]
pub struct Culture {
    name: &'static str,
    decimal_separator: char,
    group_separator: char,
    pub(crate) names: &'static Names,
    pub(crate) short_date: &'static str,
    pub(crate) long_date: &'static str,
    pub(crate) month_day: &'static str,
    pub(crate) year_month: &'static str,
    pub(crate) short_time: &'static str,
    pub(crate) long_time: &'static str,
    /// The designators for before and after noon.
    pub(crate) meridiem: [&'static str; 2],
}

/// A language's words for the calendar. Weeks start on Sunday.
#[derive(Debug)]
pub(crate) struct Names {
    pub months: [&'static str; 12],
    pub short_months: [&'static str; 12],
    /// The form a month takes beside a day number, in languages that decline it.
    pub genitive_months: Option<[&'static str; 12]>,
    pub days: [&'static str; 7],
    pub short_days: [&'static str; 7],
    pub era: &'static str,
}

impl Culture {
    /// The culture of no region: English names, month first, a 24-hour clock.
    pub fn invariant() -> &'static Culture {
        &table::INVARIANT
    }

    /// Finds a culture such as `de-DE`, in any letter case. A bare language (`de`) gives its first region in the
    /// table, and the empty name gives the invariant culture.
    ///
    /// # Errors
    /// If the table lacks the culture. The message lists those it has.
    pub fn named(name: &str) -> Result<&'static Culture, Error> {
        if name.is_empty() {
            return Ok(Self::invariant());
        }
        let matches = |culture: &&Culture| {
            let language = culture.name.split('-').next().unwrap_or_default();
            culture.name.eq_ignore_ascii_case(name) || language.eq_ignore_ascii_case(name)
        };
        Self::all().iter().find(matches).ok_or_else(|| {
            let known: Vec<_> = Self::all().iter().map(Culture::name).collect();
            Error(format!("the culture '{}' is not supported; use one of {}", excerpt(name), known.join(", ")))
        })
    }

    /// Every named culture.
    pub fn all() -> &'static [Culture] {
        table::CULTURES
    }

    /// The name as .NET spells it; empty for the invariant culture.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What stands between a number's whole part and its fraction.
    pub fn decimal_separator(&self) -> char {
        self.decimal_separator
    }

    /// What stands between groups of digits. In several cultures this is a no-break space.
    pub fn group_separator(&self) -> char {
        self.group_separator
    }

    /// What `/` means in a format string.
    pub(crate) fn date_separator(&self) -> char {
        separator_in(self.short_date)
    }

    /// What `:` means in a format string.
    pub(crate) fn time_separator(&self) -> char {
        separator_in(self.long_time)
    }
}

fn separator_in(pattern: &str) -> char {
    pattern.chars().find(char::is_ascii_punctuation).unwrap_or(' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_ignore_case_and_may_omit_the_region() {
        for (name, expected) in [("DE-ch", "de-CH"), ("fr", "fr-FR"), ("en", "en-US"), ("", "")] {
            assert_eq!(Culture::named(name).unwrap().name(), expected);
        }
    }

    #[test]
    fn an_unknown_culture_is_refused_by_name() {
        let message = Culture::named("tlh-QO").unwrap_err().to_string();
        assert!(message.starts_with("the culture 'tlh-QO' is not supported; use one of en-US, "), "{message}");
    }

    #[test]
    fn separators_follow_the_region() {
        for (name, expected) in [("", ('.', ',')), ("de-DE", (',', '.')), ("de-CH", ('.', '’')), ("es-MX", ('.', ','))]
        {
            let culture = Culture::named(name).unwrap();
            assert_eq!((culture.decimal_separator(), culture.group_separator()), expected);
        }
    }
}
