//! Conversion settings, checked and compiled once for a whole stream.

use super::Conversion;
use dotnet_format::{Culture, DatePattern};
use muslin_error::{Error, Result};

#[derive(Clone)]
pub(crate) struct Style {
    pub(super) allow_truncation: bool,
    pub(super) boolean_as_number: bool,
    pub(super) culture: &'static Culture,
    /// Whether text fails if cultures differ on what it means.
    pub(super) is_plain: bool,
    pub(super) timestamp: Pattern,
    pub(super) date: Pattern,
    pub(super) time: Pattern,
}

#[derive(Clone)]
pub(super) struct Pattern {
    pub format: DatePattern,
    /// Text must then be in this format. Otherwise any common form is read.
    pub is_declared: bool,
}

impl Style {
    pub fn new(conversion: &Conversion) -> Result<Self> {
        let name = conversion.culture.as_deref().unwrap_or_default();
        let is_plain = name == "plain";
        let culture = Culture::named(if is_plain { "" } else { name }).map_err(Error::unsupported)?;
        let pattern = |declared: &Option<String>, default: &str| {
            let declared = declared.as_deref().filter(|format| !format.is_empty());
            let format = match declared {
                Some(format) => DatePattern::new(format, culture),
                None => DatePattern::new(default, Culture::invariant()),
            };
            format.map(|format| Pattern { format, is_declared: declared.is_some() }).map_err(Error::invalid)
        };
        Ok(Self {
            allow_truncation: conversion.allow_truncation,
            boolean_as_number: conversion.boolean_as_number,
            culture,
            is_plain,
            timestamp: pattern(&conversion.date_time_format, "yyyy-MM-dd HH:mm:ss.fffffff")?,
            date: pattern(&conversion.date_format, "yyyy-MM-dd")?,
            time: pattern(&conversion.time_format, "HH:mm:ss.FFFFFFF")?,
        })
    }

    /// How values are written when nothing is declared.
    pub fn standard() -> Result<Self> {
        Self::new(&Conversion::default())
    }

    pub(super) fn iso_8601() -> Result<Self> {
        let date_time_format = Some("yyyy-MM-dd'T'HH:mm:ss.FFFFFFF'Z'".to_owned());
        Self::new(&Conversion { date_time_format, ..Conversion::default() })
    }
}
