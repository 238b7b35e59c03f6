//! A moment as a checkpoint shows it: to the second, with the writer's offset.

use std::fmt;

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

/// Prints as `2026-12-25T09:14:03+01:00`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Time {
    instant: Timestamp,
    offset: Offset,
}

impl Time {
    fn new(instant: Timestamp, offset: Offset) -> Self {
        let instant = Timestamp::from_second(instant.as_second()).unwrap_or(instant);
        Self { instant, offset }
    }

    /// Reads ISO 8601. A time with no offset is not a moment, so it gives `None`.
    pub fn parse(text: &str) -> Option<Self> {
        let offset = Pieces::parse(text).ok()?.to_numeric_offset()?;
        Some(Self::new(text.parse().ok()?, offset))
    }

    /// Returns `2026-12-25_091403`, which sorts and is a legal file name everywhere.
    pub fn file_stamp(self) -> String {
        let local = self.offset.to_datetime(self.instant);
        local.strftime("%Y-%m-%d_%H%M%S").to_string()
    }

    pub fn instant(self) -> Timestamp {
        self.instant
    }
}

impl From<&ZonedDateTime> for Time {
    fn from(zoned: &ZonedDateTime) -> Self {
        Self::new(zoned.timestamp(), zoned.offset())
    }
}

impl From<Timestamp> for Time {
    fn from(instant: Timestamp) -> Self {
        Self::new(instant, Offset::UTC)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instant.display_with_offset(self.offset).fmt(f)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not an ISO 8601 time with an offset")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_is_kept_and_required() {
        let shown = |text| Time::parse(text).map(String::from);
        assert_eq!(
            shown("2026-12-25 09:14:03.5+05:30").unwrap(),
            "2026-12-25T09:14:03+05:30"
        );
        assert_eq!(
            shown("2026-12-25T09:14Z").unwrap(),
            "2026-12-25T09:14:00+00:00"
        );
        assert_eq!(shown("2026-12-25T09:14:03"), None);
    }
}
