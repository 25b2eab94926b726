//! Wall time, which is recorded and shown but never orders anything.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch. Displays as UTC ISO 8601 with milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(pub i64);

impl Timestamp {
    const HOUR: i64 = 3_600_000;

    /// Reads an ISO 8601 time. One with no offset is UTC, and a bare date is the start of its day.
    pub fn parse(text: &str) -> Option<Self> {
        let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
        text.parse::<jiff::Timestamp>().ok().or_else(civil).map(|time| Self(time.as_millisecond()))
    }

    pub fn date(self) -> String {
        self.civil().date().to_string()
    }

    pub fn hours_before(self, hours: u32) -> Self {
        Self(self.0.saturating_sub(i64::from(hours) * Self::HOUR))
    }

    pub fn days_before(self, days: u32) -> Self {
        self.hours_before(days.saturating_mul(24))
    }

    fn civil(self) -> jiff::civil::DateTime {
        jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_millisecond(self.0).unwrap_or_default())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}Z", self.civil())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_utc_with_milliseconds() {
        let shown = |text| Timestamp::parse(text).map(|time| time.to_string());
        assert_eq!(shown("2026-03-01T08:00:00+08:00").unwrap(), "2026-03-01T00:00:00.000Z");
        assert_eq!(shown("2026-03-01 10:30:00.25").unwrap(), "2026-03-01T10:30:00.250Z");
        assert_eq!(shown("2026-03-01").unwrap(), "2026-03-01T00:00:00.000Z");
        assert_eq!(shown("yesterday"), None);
    }
}
