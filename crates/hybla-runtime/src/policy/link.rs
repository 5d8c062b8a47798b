//! The speed of a link, corrected by its traffic.

use hybla_device::Direction;
use parking_lot::Mutex;

use super::Backlog;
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

    /// How many workers may carry chunks at once.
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
        if now - meter.since > LAPSE_SECONDS {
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
        if meter.bytes >= SAMPLE_BYTES || now - meter.since >= SAMPLE_SECONDS {
            let slowdown = (now - meter.since) * self.modelled_rate() / meter.bytes as f64;
            meter.slowdowns.add(slowdown);
            (meter.since, meter.bytes) = (now, 0);
        }
    }

    fn modelled_rate(&self) -> f64 {
        BYTES_PER_SECOND.min(self.threads as f64 * CORE_BYTES_PER_SECOND)
    }
}
