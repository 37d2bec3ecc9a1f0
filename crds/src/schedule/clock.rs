//! Lets croner read the wall clock.

use std::cmp::Ordering;

use croner::{
    errors::CronError,
    time::{CivilDateTime, CronDateTime, Resolution, Weekday},
};
use jiff::{SignedDuration, civil::DateTime};

/// A reading of the wall clock. croner's own support is for another version of jiff than Kubernetes' types use.
#[derive(Clone)]
pub struct Clock(pub DateTime);

impl CronDateTime for Clock {
    fn to_civil(&self) -> CivilDateTime {
        let Self(at) = self;
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u32);
        CivilDateTime::from_ymd_hms(at.year().into(), month, day, hour, minute, second).expect("jiff's dates are valid")
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.0.weekday().to_sunday_zero_offset() as u32)
    }

    fn resolve_civil(&self, at: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as i8);
        let reading = DateTime::new(at.year() as i16, month, day, hour, minute, second, 0);
        reading.map(|reading| Resolution::Single(Self(reading))).map_err(|_| CronError::InvalidDate)
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.0.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}
