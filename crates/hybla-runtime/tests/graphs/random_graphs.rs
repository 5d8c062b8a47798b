//! Any graph has the effect of running its tasks in the order of submission.

use hybla_device::emulated::{Census, Emulation, Fault};
use hybla_runtime::{Engine, Hardware, Settings, Simulation, Usage};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::program::{Program, TILES};
use crate::{emulations, engine, monitored};

const SHARES: [Option<f64>; 4] = [None, Some(0.3), Some(0.7), Some(1.0)];
/// Its tiles are exactly one of the sizes in which device memory is handed out.
const SMALL_ORDER: usize = 8;
/// Its tiles cross the link in several chunks.
const CHUNKED_ORDER: usize = 64;

fn device_tasks(usage: &Usage) -> u64 {
    usage.devices.iter().map(|(_, tally)| tally.tasks).sum()
}

/// With devices that are faster than the cores, and tasks that take as long as they claim.
fn in_virtual_time(settings: &Settings) -> Engine {
    let hardware = Hardware {
        threads: settings.threads,
        team_rate: 1e11,
        device_rate: Box::new(|_| 1e12),
        team_single_speedup: 2.0,
        device_single_speedup: 2.0,
        link_rate: 2e10,
        staging_rate: 2e10,
    };
    Engine::new(Settings { simulation: Some(Simulation::new(hardware)), ..settings.clone() })
        .unwrap()
}

#[test]
fn on_the_cpu_alone() {
    for seed in 0..24 {
        let engine = engine(Vec::new(), 1 + seed as usize % 6, None, None);
        let usage = Program::random(300, SMALL_ORDER, seed).run(&engine).unwrap();
        assert!(usage.devices.is_empty());
    }
}

#[test]
fn on_any_devices_with_any_share_and_cap() {
    let mut seed = 0;
    for devices in 1..=3 {
        for share in SHARES {
            let mut in_all_runs = 0;
            // No task fits; only some do; exactly one does; several do; everything does.
            for cap_in_tiles in [Some(0), Some(2), Some(3), Some(6), None] {
                for (len, order) in [(300, SMALL_ORDER), (40, CHUNKED_ORDER)] {
                    seed += 1;
                    let program = Program::random(len, order, seed);
                    let cap = cap_in_tiles.map(|tiles| tiles * program.tile_bytes());
                    let threads = 1 + seed as usize % 5;
                    let engine = engine(emulations(devices, seed), threads, share, cap);
                    let on_devices = device_tasks(&program.run(&engine).unwrap());
                    match cap_in_tiles {
                        Some(0) => assert_eq!(on_devices, 0),
                        Some(2) => {}
                        // Real cores that are timed early prove so fast that they may keep every task.
                        _ if share.is_none() => {
                            let usage = program.place(&in_virtual_time(engine.settings()));
                            assert!(device_tasks(&usage) > 0, "{:?}", engine.settings());
                        }
                        _ => assert!(on_devices > 0, "{:?}", engine.settings()),
                    }
                    in_all_runs += on_devices;
                }
            }
            assert!(in_all_runs > 0, "{devices} device(s), share {share:?}");
        }
    }
}

#[test]
fn on_devices_of_different_sizes() {
    let program = Program::random(400, SMALL_ORDER, 1);
    for share in SHARES {
        let device =
            |tiles| Emulation { memory: tiles * program.tile_bytes(), ..Default::default() };
        let engine = engine([1, 5, 2 * TILES].map(device).to_vec(), 3, share, None);
        let usage = program.run(&engine).unwrap();
        assert!(usage.devices[0].1.tasks == 0 && device_tasks(&usage) > 0);
    }
}

#[test]
fn with_waits_in_between() {
    for (seed, share) in (0..).zip(SHARES) {
        let program = Program::random(300, SMALL_ORDER, seed);
        let engine = engine(emulations(2, seed), 3, share, Some(5 * program.tile_bytes()));
        let usage = program.run_with(&engine, &|graph, _, index| {
            if index % 37 == 0 {
                graph.wait_until_home();
            }
        });
        assert!(device_tasks(&usage.unwrap()) > 0);
    }
}

/// Tasks are then dispatched before all the uses of their tiles are known.
#[test]
fn longer_than_the_submission_window() {
    const WINDOW: usize = 1 << 14;
    let program = Program::random(WINDOW + WINDOW / 4, SMALL_ORDER, 1);
    let tight = Some(6 * program.tile_bytes());
    for (devices, share, cap) in [(0, None, None), (1, Some(1.0), None), (2, Some(0.6), tight)] {
        let usage = program.run(&engine(emulations(devices, 1), 2, share, cap)).unwrap();
        assert_eq!(device_tasks(&usage) > 0, devices > 0);
    }
}

#[test]
fn several_at_once_on_one_engine() {
    let programs = [1, 2, 3, 4, 5, 6].map(|seed| Program::random(300, SMALL_ORDER, seed));
    for cap in [None, Some(8 * programs[0].tile_bytes())] {
        let engine = &engine(emulations(2, 1), 3, Some(0.7), cap);
        let on_devices: u64 = std::thread::scope(|scope| {
            let calls = programs.each_ref().map(|program| scope.spawn(|| program.run(engine)));
            calls.into_iter().map(|call| device_tasks(&call.join().unwrap().unwrap())).sum()
        });
        assert!(on_devices > 0);
    }
}

/// The seed chooses the graph, the machine, and for half the devices a fault.
fn on_a_random_machine(seed: u64) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let order = if random.random_ratio(1, 10) { CHUNKED_ORDER } else { SMALL_ORDER };
    let len = random.random_range(1..1000 / order);
    let (program, (emulations, monitors)) =
        (Program::random(len, order, seed), monitored(random.random_range(0..=3), seed));
    let cap = random.random_bool(0.5).then(|| random.random_range(0..10) * program.tile_bytes());
    let engine =
        engine(emulations, random.random_range(1..=5), SHARES[random.random_range(0..4)], cap);
    engine.start().unwrap();
    for monitor in &monitors {
        if let Some(&fault) = Fault::ALL.get(random.random_range(0..6)) {
            monitor.plant(fault, random.random_range(0..10 * len));
        }
    }
    let pause = random.random_range(0..3 * len);
    let outcome = program.run_with(&engine, &|graph, _, index| {
        if index == pause {
            graph.wait_until_home();
        }
    });
    assert!(outcome.is_ok(), "seed {seed}: {:?}", outcome.err());
    drop(engine);
    assert!(monitors.iter().all(|monitor| monitor.census() == Census::default()), "seed {seed}");
}

#[test]
fn three_hundred_on_random_machines() {
    (0..300).for_each(on_a_random_machine);
}

#[test]
#[ignore = "takes a minute"]
fn ten_thousand_on_random_machines() {
    (0..10_000).for_each(on_a_random_machine);
}
