//! The coming times of a cron line.

use jiff::tz::TimeZone;
use jobdeck_model::{schedule::Schedule, time::Timestamp};
use jobdeck_timetable::Timetable;

use super::{Failure, Output, runs::time_in};

#[derive(clap::Args)]
pub struct Times {
    /// Five fields in quotes, as in '30 2 * * 1-5', or a word such as @daily
    cron: String,
    /// An IANA name such as Europe/Berlin [default: this machine's]
    #[arg(long)]
    zone: Option<String>,
    /// List the times after this one, as in 2027-03-28T02:30Z; without an offset, in the zone [default: now]
    #[arg(long, value_name = "TIME")]
    after: Option<String>,
    /// How many times to list
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
}

pub fn print(Times { cron, zone, after, count }: Times, output: Output) -> Result<(), Failure> {
    let timetable = Timetable::new(&Schedule { cron: Some(cron), zone, ..Schedule::default() }, &[]);
    let timetable = timetable.map_err(|faults| {
        Failure::Usage(faults.into_iter().map(|fault| fault.message).collect::<Vec<_>>().join("\n"))
    })?;
    let zone = TimeZone::get(timetable.zone()).map_err(anyhow::Error::from)?;
    let after = after.map_or(Ok(Timestamp::now()), |text| time_in(&text, &zone));
    let after = after.map_err(|fault| Failure::Usage(format!("--after: {fault}")))?;

    let times: Vec<_> = timetable.times_after(after).take(count as usize).collect();
    output.print(&times, |times| {
        let lines = times.iter().map(|&time| timetable.local(time));
        [timetable.words()].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
    })
}
