//! Time zones, from the system's database.

use jiff::tz::{self, TimeZone};
use jobdeck_model::{
    name::{did_you_mean, folded},
    time::Timestamp,
};

pub const UTC: &str = "UTC";

/// The IANA name of this machine's zone, or UTC if it has none that a schedule could name.
pub fn server_zone() -> String {
    TimeZone::system().iana_name().filter(|name| TimeZone::get(name).is_ok()).unwrap_or(UTC).into()
}

/// As 2027-03-28. With no zone, in this machine's.
pub fn date_in(zone: Option<&str>, at: Timestamp) -> String {
    let zone = zone.and_then(|name| find(name).ok()).unwrap_or_else(TimeZone::system);
    zone.to_datetime(jiff::Timestamp::from_millisecond(at.0).unwrap_or(jiff::Timestamp::MAX)).date().to_string()
}

pub fn find(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let known: Vec<_> = tz::db().available().map(|zone| zone.to_string()).collect();
        if known.is_empty() {
            return format!("This machine has no time zones, so `{name}` is unknown; install its tzdata package.");
        }
        let city = format!("/{}", folded(name.trim()).replace(' ', "_"));
        let of_city = known.iter().find(|zone| folded(zone).ends_with(&city));
        let hint = did_you_mean(of_city.map_or(name, String::as_str), known.iter().map(String::as_str));
        format!("`{name}` is not a time zone; use an IANA name such as America/Chicago.{hint}")
    })
}
