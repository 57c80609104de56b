//! Dates, numbers, durations and time zones, read and written as .NET does.
//!
//! Fabric is built on .NET, so its format strings, culture names and zone ids are .NET's. A [`DatePattern`] is
//! compiled once and then appends to the caller's buffer, which suits a column of millions of values.
//!
//! Invariant: nothing here reads a clock or the machine's locale. Where .NET would use the local zone, it is UTC.

mod culture;
mod date_time;
mod error;
mod number;
mod pattern;
mod scan;
mod time_zone;
mod timespan;

pub use culture::Culture;
pub use date_time::{DateTime, Zone};
pub use error::{Error, excerpt};
pub use number::{Number, NumberStyle, format_double, format_single, write_double};
pub use pattern::DatePattern;
pub use time_zone::TimeZone;
pub use timespan::{format_time_of_day, parse_timespan};
