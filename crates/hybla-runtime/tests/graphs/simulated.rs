//! Simulated machines: what the engine expects of an LU in each precision, and the routes of calls.

use hybla_device::emulated::Emulation;
use hybla_runtime::{
    Cost, Devices, Engine, Forecast, Hardware, Request, Settings, Simulation, Steps, Task, Workload,
};
use hybla_tile::{Block, Element};
use ndarray::Array2;

/// Sixteen cores beside a device of this double-precision rate.
fn settings(rate: f64, device_single_speedup: f64) -> Settings {
    let hardware = Hardware {
        threads: 16,
        team_rate: 0.7e12,
        device_rate: Box::new(move |_| rate),
        team_single_speedup: 2.0,
        device_single_speedup,
        link_rate: 40e9,
        staging_rate: 50e9,
    };
    let devices = Devices::Emulated(vec![Emulation { rate, ..Emulation::default() }]);
    Settings {
        devices,
        threads: 16,
        simulation: Some(Simulation::new(hardware)),
        ..Settings::default()
    }
}

/// In double and in single precision, with the matrix crossing the link in double for both.
fn forecasts(settings: Settings) -> [Forecast; 2] {
    let (engine, n) = (Engine::new(settings).unwrap(), 16384.0_f64);
    let (flops, bytes, steps) = (2.0 / 3.0 * n.powi(3), 8.0 * n * n, Steps::Searched(n as usize));
    [Element::F64, Element::F32].map(|element| {
        engine.forecast(&Workload { routine: "lu", element, flops, bytes, steps }).unwrap()
    })
}

#[test]
fn single_precision_is_ahead_only_where_its_arithmetic_is_faster() {
    for (settings, on_devices, speedups) in [
        (Settings { devices: Devices::None, ..settings(1e12, 1.0) }, false, 1.7..2.0),
        (settings(0.6e12, 64.0), true, 8.0..64.0),
        (settings(55e12, 1.0), true, 0.99..1.01),
    ] {
        let [double, single] = forecasts(settings);
        assert!(speedups.contains(&(double.seconds / single.seconds)), "{double:?}, {single:?}");
        assert_eq!([double.on_devices, single.on_devices], [on_devices; 2]);
    }
}

#[test]
fn a_forced_share_is_honoured() {
    let [none, half, all] = [0.0, 0.5, 1.0]
        .map(|share| forecasts(Settings { share: Some(share), ..settings(55e12, 1.0) })[0]);
    assert_eq!([none, half, all].map(|forecast| forecast.on_devices), [false, true, true]);
    assert!(none.seconds > 2.0 * half.seconds && half.seconds > 10.0 * all.seconds);
}

#[test]
fn optional_devices_are_started_only_for_a_reproducible_answer() {
    for is_reproducible in [false, true] {
        let settings =
            Settings { devices_are_optional: true, is_reproducible, ..settings(55e12, 1.0) };
        assert_eq!(forecasts(settings).map(|forecast| forecast.on_devices), [is_reproducible; 2]);
    }
}

/// The calling thread alone, the same with helpers, and a device.
#[test]
fn virtual_time_passes_on_every_route_and_nothing_is_computed() {
    for (flops, tasks_on_cpu) in [(1e5, 1), (1e7, 1), (1e12, 0)] {
        let settings = settings(55e12, 1.0);
        let (simulation, mut x) =
            (settings.simulation.clone().unwrap(), Array2::<f64>::ones((4, 4)));
        let (workload, block) = (Workload { flops, ..Workload::default() }, Block::of_mut(&mut x));
        let usage = Engine::new(settings).unwrap().run(
            Request { workload, ..Request::default() },
            |graph| {
                assert_eq!(graph.machine().runs_in_order, tasks_on_cpu == 1);
                let (cost, tile) = (Cost::parallel(flops / 2.0), graph.whole(block));
                graph.submit(Task::new(cost, [tile.update()], |_, _| panic!("it ran")));
            },
        );
        assert_eq!(usage.unwrap().cpu.tasks, tasks_on_cpu);
        assert!(simulation.now() > flops / 55e12);
    }
}
