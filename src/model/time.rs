//! Instants, to the millisecond. The clock itself is `sys::now`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Error;

/// Milliseconds since 1970. As text it is ISO 8601 in UTC, which sorts as the instants do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    /// Zero when `earlier` is in fact later, as it can be with another machine's clock.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self(self.0 - span.as_millis() as i64)
    }

    /// How long before `now` this was, in at most three characters.
    pub fn age(self, now: Self) -> String {
        const DAY: u64 = 86_400;
        match now.since(self).as_secs() {
            s @ ..60 => format!("{s}s"),
            s @ ..3600 => format!("{}m", s / 60),
            s if s < DAY => format!("{}h", s / 3600),
            s if s < 14 * DAY => format!("{}d", s / DAY),
            s if s < 365 * DAY => format!("{}w", s / (7 * DAY)),
            s => format!("{}y", (s / (365 * DAY)).min(99)),
        }
    }

    /// Formats with `strftime` codes.
    pub fn local(self, zone: &TimeZone, format: &str) -> String {
        zone.to_datetime(self.timestamp()).strftime(format).to_string()
    }

    /// How many milliseconds the zone's clocks are then ahead of UTC.
    pub fn offset(self, zone: &TimeZone) -> i64 {
        i64::from(zone.to_offset(self.timestamp()).seconds()) * 1000
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = Error;

    /// A date or time with no offset is in UTC.
    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse::<Timestamp>()
            .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?))
            .map(|instant| Self(instant.as_millisecond()))
            .map_err(|_| {
                Error::usage(format!(
                    "{text:?} is not an ISO 8601 time, such as 2027-01-31 or 2027-01-31T09:00Z"
                ))
            })
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        super::text::deserialize(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_instant_is_stored_one_way() {
        for text in ["2027-01-04", "2027-01-04 00:00:00", "2027-01-04T02:00:00.000123+02:00"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), "2027-01-04T00:00:00.000Z");
        }
        assert!("yesterday".parse::<Time>().is_err());
    }

    #[test]
    fn ages_fit_three_columns() {
        let ages =
            [-5, 59, 3599, 86_399, 1_209_599, 31_535_999, 9_999_999_999].map(|s| Time(0).age(Time(s * 1000)));
        assert_eq!(ages, ["0s", "59s", "59m", "23h", "13d", "52w", "99y"]);
    }
}
