//! Time zones by their Windows ids, such as `Pacific Standard Time`.
//!
//! An id names a place, not an offset, so "Standard Time" includes summer time. The rules are those of the matching
//! IANA zone.

mod ids;

use crate::{Error, excerpt};
use chrono::{FixedOffset, NaiveDateTime, Offset, TimeZone as _};
use chrono_tz::Tz;

/// A Windows time zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeZone {
    id: &'static str,
    rules: Tz,
}

impl TimeZone {
    /// Finds a zone by its Windows id, in any letter case.
    ///
    /// # Errors
    /// If there is no such id. IANA names such as `Europe/Paris` are not ids.
    pub fn named(id: &str) -> Result<TimeZone, Error> {
        let found = ids::IDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(id));
        found.map(|&(id, rules)| TimeZone { id, rules }).ok_or_else(|| {
            Error(format!("'{}' is not a Windows time zone id, such as 'W. Europe Standard Time'", excerpt(id)))
        })
    }

    /// Every zone.
    pub fn all() -> impl Iterator<Item = TimeZone> {
        ids::IDS.iter().map(|&(id, rules)| TimeZone { id, rules })
    }

    /// The id as Windows spells it.
    pub fn id(&self) -> &'static str {
        self.id
    }

    /// What the zone's clocks show at the instant `utc`.
    pub fn to_local(&self, utc: NaiveDateTime) -> NaiveDateTime {
        utc.checked_add_offset(self.rules.offset_from_utc_datetime(&utc).fix()).unwrap_or(utc)
    }

    /// The instant at which the zone's clocks show `local`. A reading that occurs twice is taken as standard time.
    ///
    /// # Errors
    /// If the clocks skip that reading when they go forward.
    pub fn to_utc(&self, local: NaiveDateTime) -> Result<NaiveDateTime, Error> {
        let offset: Option<FixedOffset> =
            self.rules.offset_from_local_datetime(&local).latest().map(|offset| offset.fix());
        offset
            .and_then(|offset| local.checked_sub_offset(offset))
            .ok_or_else(|| Error(format!("the time {local} does not exist in the zone '{}'", self.id)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> NaiveDateTime {
        text.parse().unwrap()
    }

    #[test]
    fn converts_both_ways_in_winter_and_summer() {
        for (id, utc, local) in [
            ("AUS Eastern Standard Time", "2023-12-01T00:00:00", "2023-12-01T11:00:00"),
            ("aus eastern standard time", "2023-06-01T00:00:00", "2023-06-01T10:00:00"),
            ("Nepal Standard Time", "2023-06-01T00:00:00", "2023-06-01T05:45:00"),
            ("UTC-11", "2023-06-01T00:00:00", "2023-05-31T13:00:00"),
            ("Eastern Standard Time", "2023-11-05T06:30:00", "2023-11-05T01:30:00"),
        ] {
            let zone = TimeZone::named(id).unwrap();
            assert_eq!(zone.to_local(time(utc)), time(local), "{id}");
            assert_eq!(zone.to_utc(time(local)), Ok(time(utc)), "{id}");
        }
    }

    #[test]
    fn refuses_skipped_times_and_unknown_ids() {
        assert!(TimeZone::named("Eastern Standard Time").unwrap().to_utc(time("2023-03-12T02:30:00")).is_err());
        assert!(TimeZone::named("A.U.S. Eastern Standard Time").is_err());
    }
}
