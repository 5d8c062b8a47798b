//! The choice of executor, as a pure function of predictions.

/// Where a task runs, and where a copy of a tile lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    Device(usize),
}

/// A team with less than this part of the devices' rate gains less from arithmetic than it loses
/// by staging late, so it is never used just to shorten their queue.
const FEEDER_RATE_FRACTION: f64 = 0.05;

/// What running a task in one place would take, in seconds from now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    pub(crate) place: Place,
    /// The executor's level-3 flop/s.
    pub(crate) rate: f64,
    /// Until the executor is free.
    pub(crate) queue: f64,
    /// Until the inputs exist and the link is free to fetch them.
    pub(crate) inputs: f64,
    /// Fetching missing tiles. A tile's cost is shared among the tasks that will use it.
    pub(crate) fetch: f64,
    pub(crate) run: f64,
    /// Sending results home, shared in the same way.
    pub(crate) write_back: f64,
}

impl Offer {
    pub(crate) fn start(&self) -> f64 {
        self.queue.max(self.inputs + self.fetch)
    }

    fn finish(&self) -> f64 {
        self.start() + self.run + self.write_back
    }

    fn own_cost(&self) -> f64 {
        self.fetch + self.run + self.write_back
    }
}

/// A forced share, and how near the call is to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quota {
    pub(crate) share: f64,
    pub(crate) device_flops: f64,
    pub(crate) total_flops: f64,
    pub(crate) task_flops: f64,
}

impl Quota {
    /// Whichever side leaves the share nearer to its target.
    fn wants_device(&self) -> bool {
        self.share >= 1.0
            || self.device_flops + self.task_flops / 2.0
                < self.share * (self.total_flops + self.task_flops)
    }
}

/// Picks the earliest finish. `devices` holds only those with room for the task.
pub(crate) fn choose(team: Offer, devices: &[Offer], quota: Option<Quota>) -> Offer {
    // A fetch that hides behind the queue still takes link time from later tasks.
    let burden = |offer: &Offer| offer.finish() + offer.fetch;
    let Some(&device) = devices.iter().min_by(|a, b| burden(a).total_cmp(&burden(b))) else {
        return team;
    };
    let device_rate: f64 = devices.iter().map(|offer| offer.rate).sum();
    let on_device = match quota {
        Some(quota) => quota.wants_device(),
        None if team.rate < FEEDER_RATE_FRACTION * device_rate => {
            device.own_cost() < team.own_cost() || device.finish() < team.finish()
        }
        None => device.finish() < team.finish(),
    };
    if on_device { device } else { team }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn idle(place: Place, rate: f64) -> Offer {
        Offer { place, rate, queue: 0.0, inputs: 0.0, fetch: 0.0, run: 1.0 / rate, write_back: 0.0 }
    }

    /// How many of 1,000 independent tasks each of the team and the devices gets.
    fn deal(rates: &[f64], share: Option<f64>) -> Vec<usize> {
        let place = |index: usize| index.checked_sub(1).map_or(Place::Host, Place::Device);
        let mut offers: Vec<Offer> =
            rates.iter().enumerate().map(|(i, &rate)| idle(place(i), rate)).collect();
        let mut counts = vec![0; rates.len()];
        for dealt in 0..1000 {
            let (total_flops, device_flops) = (dealt as f64, (dealt - counts[0]) as f64);
            let quota =
                share.map(|share| Quota { share, device_flops, total_flops, task_flops: 1.0 });
            let chosen = choose(offers[0], &offers[1..], quota).place;
            let index = offers.iter().position(|offer| offer.place == chosen).unwrap();
            offers[index].queue += offers[index].run;
            counts[index] += 1;
        }
        counts
    }

    #[test]
    fn comparable_executors_share_by_their_rates() {
        assert_eq!(deal(&[1.0, 1.0, 2.0], None), [250, 250, 500]);
    }

    #[test]
    fn a_team_beside_a_fast_device_only_feeds_it() {
        assert_eq!(deal(&[1.0, 80.0], None), [0, 1000]);
    }

    #[test]
    fn a_task_cheaper_than_its_transfer_stays_on_the_host() {
        let device = Offer { fetch: 2.0, ..idle(Place::Device(0), 80.0) };
        assert_eq!(choose(idle(Place::Host, 1.0), &[device], None).place, Place::Host);
    }

    #[test]
    fn the_device_that_holds_the_tiles_wins() {
        let far = Offer { fetch: 0.1, ..idle(Place::Device(0), 80.0) };
        let near = Offer { queue: 0.05, ..idle(Place::Device(1), 80.0) };
        assert_eq!(choose(idle(Place::Host, 1.0), &[far, near], None).place, Place::Device(1));
    }

    #[test]
    fn a_forced_share_overrides_the_rates() {
        for (share, on_device) in [(0.0, 0), (0.3, 300), (1.0, 1000)] {
            assert_eq!(deal(&[1.0, 80.0], Some(share))[1], on_device);
        }
    }
}
