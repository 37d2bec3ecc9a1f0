//! Instants, up to the end of the year 9999 in any time zone. Ledgers use that for "no end", and jiff's own timestamps
//! stop a day short of it.

use jiff::{
    SignedDuration, Timestamp,
    civil::{DateTime, datetime},
    fmt::strtime::BrokenDownTime,
    tz::{AmbiguousOffset, Offset, TimeZone},
};

const UNIX_EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
/// The largest whole offset that text may have.
const MAX_HOURS: i8 = 23;

/// A point in time, to the nanosecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(SignedDuration);

impl Instant {
    /// The instant at which clocks with this offset show a time, unless it is out of range.
    #[inline]
    pub fn new(local: DateTime, offset: Offset) -> Option<Self> {
        Self::from_unix(local.duration_since(UNIX_EPOCH) - SignedDuration::from_secs(offset.seconds().into()))
    }

    /// The instant at which the clocks of a zone show a time, if they do so exactly once.
    pub fn only(local: DateTime, zone: &TimeZone) -> Option<Self> {
        let AmbiguousOffset::Unambiguous { offset } = zone.to_ambiguous_timestamp(local).offset() else { return None };
        Self::new(local, offset)
    }

    /// As [`Self::only`], and a time in a clock change is taken with the offset before the change.
    pub(crate) fn nearest(local: DateTime, zone: &TimeZone) -> Option<Self> {
        use AmbiguousOffset::{Fold, Gap, Unambiguous};
        let (Unambiguous { offset } | Gap { before: offset, .. } | Fold { before: offset, .. }) =
            zone.to_ambiguous_timestamp(local).offset();
        Self::new(local, offset)
    }

    /// The instant so long after the start of 1970, unless it is out of range.
    #[inline]
    pub fn from_unix(since: SignedDuration) -> Option<Self> {
        // Nearly all instants are in jiff's range, which is quick to tell.
        let is_usual = since.as_secs().unsigned_abs() < Timestamp::MAX.as_second().unsigned_abs();
        Some(Self(since)).filter(|instant| is_usual || instant.local_and_offset().is_some())
    }

    /// How long after the start of 1970 it is.
    #[inline]
    pub fn unix(self) -> SignedDuration {
        self.0
    }

    /// What the clocks of a zone show, unless that is past the year 9999.
    pub fn local(self, zone: &TimeZone) -> Option<DateTime> {
        self.at(self.offset_in(zone))
    }

    /// Its parts in a zone, for a `strftime` format, unless that is past the year 9999.
    pub fn parts(self, zone: &TimeZone) -> Option<BrokenDownTime> {
        if let Ok(timestamp) = Timestamp::from_duration(self.0) {
            return Some((&timestamp.to_zoned(zone.clone())).into());
        }
        let mut parts = BrokenDownTime::from(self.local(zone)?);
        parts.set_offset(Some(self.offset_in(zone)));
        parts.set_iana_time_zone(zone.iana_name().map(str::to_owned));
        Some(parts)
    }

    /// Its time in UTC or, where that is in the year 10000, with the nearest offset that keeps it in 9999.
    pub(crate) fn local_and_offset(self) -> Option<(DateTime, Offset)> {
        (0..=MAX_HOURS).map(|hours| Offset::constant(-hours)).find_map(|offset| Some((self.at(offset)?, offset)))
    }

    fn at(self, offset: Offset) -> Option<DateTime> {
        UNIX_EPOCH.checked_add(self.0.checked_add(SignedDuration::from_secs(offset.seconds().into()))?).ok()
    }

    fn offset_in(self, zone: &TimeZone) -> Offset {
        let nearest = if self.0.is_negative() { Timestamp::MIN } else { Timestamp::MAX };
        zone.to_offset(Timestamp::from_duration(self.0).unwrap_or(nearest))
    }
}

impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_duration())
    }
}
