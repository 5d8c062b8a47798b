//! The choice of executor for one task, as a pure function of predictions.

use super::model::Timing;

/// A team that only feeds the devices still takes a task that is this many times cheaper on it.
const FEEDER_ADVANTAGE: f64 = 2.0;
/// A forced share may be off by this part of the work that is left, if that saves moving a tile.
const QUOTA_TOLERANCE: f64 = 0.03;

/// Where a task runs, and where a copy of a tile lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Place {
    #[default]
    Host,
    Device(usize),
}

/// What running a task in one place would take, in seconds from now.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Offer {
    pub(crate) place: Place,
    /// Until the executor is free.
    pub(crate) queue: f64,
    /// Until the inputs exist and the link is free to fetch them.
    pub(crate) inputs: f64,
    /// Fetching missing tiles. A tile's cost is shared among the tasks that will use it.
    pub(crate) fetch: f64,
    pub(crate) run: Timing,
    /// Sending results home, shared in the same way.
    pub(crate) write_back: f64,
    /// Whether it takes a half-finished tile from where it is being worked on, and the charge.
    pub(crate) moves_tile: bool,
    pub(crate) migration: f64,
    /// What it would cost the call's other tasks if it went ahead of them.
    pub(crate) displacement: f64,
}

impl Offer {
    /// That of an idle executor that has all the tiles.
    pub(crate) fn new(place: Place, run: Timing) -> Self {
        Self { place, run, ..Self::default() }
    }

    /// Lower is better. The part of its run that nobody waits for does not count, so early in a
    /// call each executor gets a task when it has room for one, however slow it is. Towards the
    /// end, and on the critical path, the slack is gone and this is the time of the finish.
    fn lateness(&self, slack: f64) -> f64 {
        let start = self.queue.max(self.inputs + self.fetch);
        // A fetch that hides behind the queue still takes link time from later tasks.
        start + (self.run.latency - slack).max(0.0) + self.displacement + self.traffic()
    }

    fn traffic(&self) -> f64 {
        self.fetch + self.write_back + self.migration
    }

    fn own_cost(&self) -> f64 {
        self.run.latency + self.traffic()
    }
}

/// How the team and the devices divide a call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mode {
    /// So that they finish together.
    Sharing,
    /// The team's time is better spent on staging, except for tasks that are much cheaper on it.
    Feeding,
    /// The same without exception, in a call that was judged as a whole to belong on the devices.
    OnlyFeeding,
    Forced(Quota),
}

/// A forced share, and how near the call is to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quota {
    pub(crate) share: f64,
    /// The flops placed so far on the devices and in all, those of this task, and those after it.
    pub(crate) on_devices: f64,
    pub(crate) placed: f64,
    pub(crate) task: f64,
    pub(crate) left: f64,
}

impl Quota {
    /// Whichever place leaves the share nearer to its target, or else where the tile already is.
    fn wants_device(&self, team: &Offer, device: &Offer) -> bool {
        let deficit = self.share * (self.placed + self.task) - (self.on_devices + self.task / 2.0);
        let tolerance = QUOTA_TOLERANCE * self.left * self.share.min(1.0 - self.share);
        match deficit.abs() < tolerance && team.moves_tile != device.moves_tile {
            true => team.moves_tile,
            false => self.share >= 1.0 || deficit > 0.0,
        }
    }
}

/// `devices` holds only those with room for the task. `slack` is the time that the executors
/// will spend on other tasks before one needs this one's result.
pub(crate) fn choose(team: Offer, devices: &[Offer], slack: f64, mode: Mode) -> Offer {
    let lateness = |offer: &Offer| offer.lateness(slack);
    let Some(&device) = devices.iter().min_by(|a, b| lateness(a).total_cmp(&lateness(b))) else {
        return team;
    };
    let on_device = match mode {
        Mode::Sharing => lateness(&device) < lateness(&team),
        Mode::Feeding => {
            device.own_cost() < FEEDER_ADVANTAGE * team.own_cost()
                || device.lateness(0.0) < team.lateness(0.0)
        }
        Mode::OnlyFeeding => true,
        Mode::Forced(quota) => quota.wants_device(&team, &device),
    };
    if on_device { device } else { team }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn idle(place: Place, seconds: f64) -> Offer {
        Offer::new(place, Timing { latency: seconds, load: seconds })
    }

    #[test]
    fn a_slow_executor_gets_a_task_only_while_nobody_would_wait_for_it() {
        let (team, device) =
            (idle(Place::Host, 10.0), Offer { queue: 2.0, ..idle(Place::Device(0), 1.0) });
        assert_eq!(choose(team, &[device], 9.0, Mode::Sharing).place, Place::Host);
        assert_eq!(choose(team, &[device], 7.0, Mode::Sharing).place, Place::Device(0));
        assert_eq!(choose(team, &[device], 9.0, Mode::Feeding).place, Place::Device(0));
    }

    #[test]
    fn a_task_cheaper_than_its_transfer_stays_on_the_host() {
        let device = Offer { fetch: 3.0, ..idle(Place::Device(0), 0.01) };
        for mode in [Mode::Sharing, Mode::Feeding] {
            assert_eq!(choose(idle(Place::Host, 1.0), &[device], 0.0, mode).place, Place::Host);
        }
    }

    #[test]
    fn the_device_that_holds_the_tiles_wins() {
        let far = Offer { fetch: 0.1, ..idle(Place::Device(0), 0.01) };
        let near = Offer { queue: 0.05, ..idle(Place::Device(1), 0.01) };
        let chosen = choose(idle(Place::Host, 1.0), &[far, near], 0.0, Mode::Feeding);
        assert_eq!(chosen.place, Place::Device(1));
    }

    #[test]
    fn a_forced_share_overrides_the_rates() {
        let (team, device) = (idle(Place::Host, 1.0), idle(Place::Device(0), 0.01));
        for (share, expected) in [(0.0, 0.0), (0.3, 300.0), (1.0, 1000.0)] {
            let mut on_devices = 0.0;
            for placed in (0..1000).map(f64::from) {
                let quota = Quota { share, on_devices, placed, task: 1.0, left: 999.0 - placed };
                let chosen = choose(team, &[device], 0.0, Mode::Forced(quota));
                on_devices += f64::from(chosen.place != Place::Host);
            }
            assert_eq!(on_devices, expected);
        }
    }
}
