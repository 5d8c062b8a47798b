//! Whether a call should involve the devices at all.
//!
//! A call that stays on the CPU is cut differently and pays for no scheduling, so placing task by
//! task cannot find that answer. Near the size where the targets break even no model is good enough
//! either. So the model chooses first, and the times of similar calls correct it.

use std::collections::HashMap;

use hybla_device::sync::Mutex;
use hybla_tile::Element;

use super::model::Workload;
use super::recent::Recent;

/// An untried target counts as faster than modelled, so that a close second gets a trial. Rates are
/// known to within the first part. Latencies are not, so the second applies up to some seconds.
const DOUBT: [f64; 2] = [0.05, 0.4];
const MOST_LATENCY_DOUBT: f64 = 0.005;
/// By target: its first call may have lost this long to allocating, and to the driver's compiling.
const COLD_SECONDS: [f64; 2] = [0.002, 10.0];
/// The losing target is forgotten once the winner has run for this many times what it lost by. It
/// may then get another trial of two calls, which bounds the cost of trials at 2%.
const LAPSE_LOSSES: f64 = 100.0;
/// Changing targets has a cost of its own, so a loss counts as at least this part of a call.
const SMALLEST_LOSS: f64 = 0.2;

/// Who gets a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Cpu,
    /// With whatever help from the team pays.
    Devices,
}

#[derive(Default)]
pub(crate) struct History(Mutex<HashMap<Class, [Record; 2]>>);

/// Calls that are alike.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    routine: &'static str,
    element: Element,
    /// Flops and bytes, as powers of √2.
    size: [i32; 2],
}

#[derive(Clone, Copy, Default)]
struct Record {
    /// Measured seconds for each flop.
    paces: Recent,
    /// How long the other target has run since.
    unused_for: f64,
}

impl History {
    /// `modelled` holds each target's seconds, in the order of [`Target`].
    pub(crate) fn choose(&self, workload: &Workload, modelled: [f64; 2]) -> Target {
        let records = self.0.lock().get(&Class::of(workload)).copied().unwrap_or_default();
        let [cpu, devices] = [0, 1].map(|target| {
            let untried = modelled[target] * (1.0 - DOUBT[0])
                - (DOUBT[1] * modelled[target]).min(MOST_LATENCY_DOUBT);
            let seconds = |most_for_one: f64| {
                let pace = records[target].paces.estimate(most_for_one / workload.flops);
                pace.map_or(untried, |pace| pace * workload.flops)
            };
            seconds(untried.max(seconds(f64::INFINITY) - COLD_SECONDS[target]))
        });
        if cpu <= devices { Target::Cpu } else { Target::Devices }
    }

    pub(crate) fn record(&self, workload: &Workload, target: Target, seconds: f64) {
        let mut classes = self.0.lock();
        let [cpu, devices] = classes.entry(Class::of(workload)).or_default();
        let (used, other) = if target == Target::Cpu { (cpu, devices) } else { (devices, cpu) };
        used.paces.add(seconds / workload.flops);
        used.unused_for = 0.0;
        other.unused_for += seconds;
        let length = other.paces.estimate(f64::INFINITY).unwrap_or(0.0) * workload.flops;
        if other.unused_for > LAPSE_LOSSES * (length - seconds).max(SMALLEST_LOSS * seconds) {
            *other = Record::default();
        }
    }
}

impl Class {
    fn of(workload: &Workload) -> Self {
        let size = [workload.flops, workload.bytes].map(|size| (2.0 * size.log2()).round() as i32);
        Self { routine: workload.routine, element: workload.element, size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds that each of some similar calls takes, given each target's time in that call.
    fn times(modelled: [f64; 2], calls: usize, actual: impl Fn(usize) -> [f64; 2]) -> Vec<f64> {
        let (history, workload) =
            (History::default(), Workload { flops: 1e9, bytes: 1e6, ..Workload::default() });
        let call = |index| {
            let target = history.choose(&workload, modelled.map(|time| time * 1e-3));
            let time = actual(index)[target as usize];
            history.record(&workload, target, time * 1e-3);
            time
        };
        (0..calls).map(call).collect()
    }

    #[test]
    fn a_clear_loser_is_never_tried() {
        assert_eq!(times([1.0, 3.0], 1000, |_| [1.0, 3.0]), [1.0; 1000]);
    }

    #[test]
    fn a_wrong_model_is_corrected_after_two_calls() {
        assert_eq!(times([2.0, 1.0], 6, |_| [2.0, 3.0]), [3.0, 3.0, 2.0, 2.0, 2.0, 2.0]);
    }

    #[test]
    fn a_long_call_is_not_risked_on_a_close_second() {
        assert_eq!(times([1100.0, 1000.0], 500, |_| [1100.0, 1000.0]), [1000.0; 500]);
    }

    #[test]
    fn trials_of_a_close_second_cost_two_percent_at_most() {
        let total: f64 = times([1.0, 1.0], 10_000, |_| [1.0, 5.0]).iter().sum();
        assert!(total > 10_000.0 && total <= 10_200.0, "{total}");
    }

    #[test]
    fn a_cold_first_call_is_not_held_against_a_target() {
        for cold in [50.0, 3000.0] {
            let actual = |call| [2.0, if call == 0 { cold } else { 1.0 }];
            assert_eq!(times([2.0, 1.0], 50, actual)[1..], [1.0; 49]);
        }
    }

    #[test]
    fn cores_that_lose_clearly_get_no_second_trial() {
        assert_eq!(times([10.0, 12.0], 4, |_| [100.0, 12.0]), [100.0, 12.0, 12.0, 12.0]);
    }

    #[test]
    fn a_target_that_turns_slow_is_left_and_later_taken_back() {
        let actual = |call| [2.0, if (10..20).contains(&call) { 9.0 } else { 1.0 }];
        let times = times([2.0, 1.0], 600, actual);
        assert_eq!((times[15], times[599]), (2.0, 1.0));
    }
}
