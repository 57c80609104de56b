//! When a schedule is due: Fabric's `ScheduleConfig`.
//!
//! A time that the clocks skip is due when they have gone forward, and one that they repeat is due once.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc, Weekday};
use dotnet_format::TimeZone;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

const MAX_INTERVAL_MINUTES: u32 = 5_270_400;
const MAX_TIMES: usize = 100;

/// The 29th of February comes within eight years, and a fifth Monday of February within forty.
const DAYS_SEARCHED: usize = 41 * 366;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Recurrence {
    written: Value,
    zone: TimeZone,
    pub start: DateTime<Utc>,
    pub end: DateTime<Utc>,
    times: Vec<NaiveTime>,
    rule: Rule,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    start_date_time: String,
    end_date_time: String,
    local_time_zone_id: String,
    #[serde(default)]
    times: Vec<String>,
    #[serde(flatten)]
    rule: Rule,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type")]
enum Rule {
    Cron { interval: u32 },
    Daily,
    Weekly { weekdays: Vec<Weekday> },
    Monthly { recurrence: i32, occurrence: Occurrence },
}

#[derive(Clone, Deserialize)]
#[serde(rename_all_fields = "camelCase", tag = "occurrenceType")]
enum Occurrence {
    DayOfMonth { day_of_month: u32 },
    OrdinalWeekday { week_index: Week, weekday: Weekday },
}

#[derive(Clone, Copy, Deserialize)]
enum Week {
    First,
    Second,
    Third,
    Fourth,
    Fifth,
}

impl Serialize for Recurrence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

impl TryFrom<Value> for Recurrence {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let Written { start_date_time, end_date_time, local_time_zone_id, times, rule } =
            Written::deserialize(&written).map_err(|it| it.to_string())?;
        let zone = TimeZone::named(&local_time_zone_id).map_err(|it| it.to_string())?;
        let moment = |text: &str| {
            let found = text.parse().or_else(|_| text.parse().map(|local| instant(zone, local)));
            found.map_err(|_| format!("`{text:.40}` is not a time such as 2026-03-02T09:00:00"))
        };
        let time = |text: &String| text.parse().map_err(|_| format!("`{text:.40}` is not a time of day such as 09:30"));
        let (start, end) = (moment(&start_date_time)?, moment(&end_date_time)?);
        let times = times.iter().map(time).collect::<Result<Vec<_>, _>>()?;
        let problem = match &rule {
            _ if end <= start => "`endDateTime` must be after `startDateTime`".into(),
            Rule::Cron { interval: 1..=MAX_INTERVAL_MINUTES } => String::new(),
            Rule::Cron { .. } => format!("`interval` is 1 to {MAX_INTERVAL_MINUTES} minutes"),
            _ if !(1..=MAX_TIMES).contains(&times.len()) => format!("`times` has 1 to {MAX_TIMES} entries"),
            Rule::Weekly { weekdays } if !(1..=7).contains(&weekdays.len()) => "`weekdays` has 1 to 7 entries".into(),
            Rule::Monthly { recurrence: ..1 | 13.., .. } => "`recurrence` is 1 to 12 months".into(),
            Rule::Monthly { occurrence: Occurrence::DayOfMonth { day_of_month: 0 | 32.. }, .. } => {
                "`dayOfMonth` is 1 to 31".into()
            }
            _ => String::new(),
        };
        if problem.is_empty() { Ok(Self { written, zone, start, end, times, rule }) } else { Err(problem) }
    }
}

fn instant(zone: TimeZone, local: NaiveDateTime) -> DateTime<Utc> {
    let mut later = (0..=24 * 60).filter_map(|minutes| local.checked_add_signed(TimeDelta::minutes(minutes)));
    later.find_map(|it| zone.to_utc(it).ok()).unwrap_or(local).and_utc()
}

impl Recurrence {
    pub fn next_after(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next = match self.rule {
            _ if after >= self.end => None,
            Rule::Cron { .. } if after < self.start => Some(self.start),
            Rule::Cron { interval } => {
                let passed = (after - self.start).num_minutes() / i64::from(interval);
                self.start.checked_add_signed(TimeDelta::minutes((passed + 1) * i64::from(interval)))
            }
            _ => {
                let days = self.day_of(after.max(self.start)).pred_opt()?.iter_days().take(DAYS_SEARCHED);
                days.filter(|day| self.is_due_on(*day)).find_map(|day| {
                    let all = self.times.iter().map(|time| instant(self.zone, day.and_time(*time)));
                    all.filter(|it| *it > after && *it >= self.start).min()
                })
            }
        };
        next.filter(|it| *it <= self.end)
    }

    fn day_of(&self, time: DateTime<Utc>) -> NaiveDate {
        self.zone.to_local(time.naive_utc()).date()
    }

    fn is_due_on(&self, day: NaiveDate) -> bool {
        let month = |it: NaiveDate| it.year() * 12 + it.month().cast_signed();
        match &self.rule {
            Rule::Cron { .. } | Rule::Daily => true,
            Rule::Weekly { weekdays } => weekdays.contains(&day.weekday()),
            Rule::Monthly { recurrence, .. } if (month(day) - month(self.day_of(self.start))) % recurrence != 0 => {
                false
            }
            Rule::Monthly { occurrence: Occurrence::DayOfMonth { day_of_month }, .. } => day.day() == *day_of_month,
            Rule::Monthly { occurrence: Occurrence::OrdinalWeekday { week_index, weekday }, .. } => {
                day.weekday() == *weekday && day.day0() / 7 == *week_index as u32
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn first_three(mut rule: Value, after: &str) -> Vec<String> {
        (rule["startDateTime"], rule["endDateTime"]) = ("2026-01-01T00:00:00".into(), "2027-01-01T00:00:00".into());
        rule["localTimeZoneId"] = "W. Europe Standard Time".into();
        let rule = Recurrence::try_from(rule).unwrap();
        let all = std::iter::successors(Some(after.parse().unwrap()), |it| rule.next_after(*it));
        all.skip(1).take(3).map(|it| it.format("%m-%d %H:%M").to_string()).collect()
    }

    #[test]
    fn a_daily_time_is_due_once_on_the_days_that_the_clocks_change() {
        let daily = || json!({"type": "Daily", "times": ["02:30"]});
        assert_eq!(first_three(daily(), "2026-03-28T00:00:00Z"), ["03-28 01:30", "03-29 01:00", "03-30 00:30"]);
        assert_eq!(first_three(daily(), "2026-10-24T00:00:00Z"), ["10-24 00:30", "10-25 01:30", "10-26 01:30"]);
    }

    #[test]
    fn each_rule_counts_from_its_start_and_stops_at_its_end() {
        let monthly = |every, on| json!({"type": "Monthly", "times": ["12:00"], "recurrence": every, "occurrence": on});
        let last = monthly(1, json!({"occurrenceType": "DayOfMonth", "dayOfMonth": 31}));
        let tuesday =
            monthly(2, json!({"occurrenceType": "OrdinalWeekday", "weekIndex": "Second", "weekday": "Tuesday"}));
        let weekly = json!({"type": "Weekly", "times": ["12:00"], "weekdays": ["Friday", "Monday"]});
        let before = "2025-01-01T00:00:00Z";
        assert_eq!(first_three(last, before), ["01-31 11:00", "03-31 10:00", "05-31 10:00"]);
        assert_eq!(first_three(tuesday, before), ["01-13 11:00", "03-10 11:00", "05-12 10:00"]);
        assert_eq!(first_three(weekly, before), ["01-02 11:00", "01-05 11:00", "01-09 11:00"]);
        assert_eq!(
            first_three(json!({"type": "Cron", "interval": 60}), "2026-12-31T21:30:00Z"),
            ["12-31 22:00", "12-31 23:00"]
        );
    }
}
