//! The speed of a link, corrected by its traffic.

use hybla_device::Direction;
use hybla_device::sync::Mutex;

use super::backlog::Backlog;
use super::model::CORE_BYTES_PER_SECOND;
use super::recent::Recent;

/// What PCIe 5 carries through staging, and the lanes beyond which it carries no more.
const BYTES_PER_SECOND: f64 = 40e9;
const MOST_LANES: usize = 16;
/// A lane keeps its core while it waits for the link, so a slow link gets only one for each this
/// many bytes per second. A core can do much more, so the limit never hides a faster link.
const BYTES_PER_SECOND_PER_LANE: f64 = 1.2e9;
/// From the release of a transfer to its first byte.
const LATENCY: f64 = 30e-6;
/// A burst is measured once it reaches either of these. A shorter one may not keep its lanes busy.
const SAMPLE_BYTES: usize = 64 << 20;
const SAMPLE_SECONDS: f64 = 0.01;
const SMALLEST_SAMPLE_BYTES: usize = 2 << 20;
const MOST_FOR_ONE_SAMPLE: f64 = 3.0;
/// A link that seems slow may get no traffic with which to prove otherwise.
const LAPSE_SECONDS: f64 = 120.0;

pub(crate) struct LinkSpeed {
    threads: usize,
    /// By direction.
    backlogs: [Backlog; 2],
    meter: Mutex<Meter>,
}

#[derive(Default)]
struct Meter {
    slowdowns: Recent,
    sampled_at: f64,
    /// The start of the next sample, and what has crossed since.
    since: f64,
    bytes: usize,
}

impl LinkSpeed {
    pub(crate) fn new(threads: usize) -> Self {
        Self { threads, backlogs: Default::default(), meter: Mutex::default() }
    }

    pub(crate) fn backlog(&self, direction: Direction) -> &Backlog {
        &self.backlogs[direction as usize]
    }

    /// Bytes per second.
    pub(crate) fn rate(&self) -> f64 {
        let slowdown = self.meter.lock().slowdowns.estimate(MOST_FOR_ONE_SAMPLE);
        self.modelled_rate() / slowdown.unwrap_or(1.0)
    }

    pub(crate) fn transfer_seconds(&self, bytes: usize) -> f64 {
        LATENCY + bytes as f64 / self.rate()
    }

    /// One core stays free for the cuBLAS worker.
    pub(crate) fn most_lanes(&self) -> usize {
        (self.threads - 1).clamp(1, MOST_LANES)
    }

    /// How many workers may copy chunks at once.
    pub(crate) fn lanes(&self) -> usize {
        ((self.rate() / BYTES_PER_SECOND_PER_LANE).ceil() as usize).max(2).min(self.most_lanes())
    }

    /// The part of the team that is taken up while the link is busy.
    pub(crate) fn team_fraction(&self) -> f64 {
        self.lanes() as f64 / self.threads as f64
    }

    /// The team's time that the queued transfers will take.
    pub(crate) fn staging_backlog(&self, now: f64) -> f64 {
        self.backlogs.iter().map(|backlog| backlog.seconds(now)).sum::<f64>() * self.team_fraction()
    }

    pub(crate) fn forget_if_stale(&self, now: f64) {
        let mut meter = self.meter.lock();
        if now - meter.sampled_at > LAPSE_SECONDS {
            meter.slowdowns = Recent::default();
        }
    }

    /// Notes that the link was idle until now.
    pub(crate) fn begin_burst(&self, now: f64) {
        let mut meter = self.meter.lock();
        (meter.since, meter.bytes) = (now, 0);
    }

    pub(crate) fn moved(&self, bytes: usize, now: f64) {
        let mut meter = self.meter.lock();
        meter.bytes += bytes;
        let slowdown = (now - meter.since) * self.modelled_rate() / meter.bytes as f64;
        let is_long = meter.bytes >= SAMPLE_BYTES || now - meter.since >= SAMPLE_SECONDS;
        // However short, a burst proves that the link is no slower. Without that, only the short
        // bursts that stalled would count.
        let refutes =
            meter.slowdowns.estimate(f64::INFINITY).is_some_and(|known| 2.0 * slowdown < known);
        if meter.bytes >= SMALLEST_SAMPLE_BYTES && (is_long || refutes) {
            meter.slowdowns.add(slowdown);
            (meter.sampled_at, meter.since, meter.bytes) = (now, now, 0);
        }
    }

    fn modelled_rate(&self) -> f64 {
        BYTES_PER_SECOND.min(self.threads as f64 * CORE_BYTES_PER_SECOND)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three bursts of 4 MiB at this rate, the first of them at `start`.
    fn bursts(link: &LinkSpeed, start: f64, rate: f64) {
        for now in [start, start + 1.0, start + 2.0] {
            link.begin_burst(now);
            link.moved(4 << 20, now + f64::from(4 << 20) / rate);
        }
    }

    #[test]
    fn short_bursts_refute_stalled_ones() {
        let link = LinkSpeed::new(16);
        bursts(&link, 0.0, 5e9);
        assert_eq!((link.rate(), link.lanes()), (BYTES_PER_SECOND, 15));
        bursts(&link, 10.0, 0.2e9);
        assert_eq!(link.lanes(), 2);
        bursts(&link, 20.0, 5e9);
        assert!(link.rate() > 4.9e9);
    }

    #[test]
    fn traffic_that_gives_no_sample_does_not_keep_a_bad_record_alive() {
        let link = LinkSpeed::new(16);
        bursts(&link, 0.0, 0.2e9);
        link.begin_burst(LAPSE_SECONDS);
        link.forget_if_stale(LAPSE_SECONDS + 10.0);
        assert_eq!(link.rate(), BYTES_PER_SECOND);
    }
}
