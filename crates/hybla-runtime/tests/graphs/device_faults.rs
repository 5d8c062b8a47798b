//! A device may fail at any of its calls. The graph still gives the right result, and leaks nothing.

use std::sync::atomic::{AtomicU32, Ordering};

use hybla_device::emulated::{Census, Emulation, Fault};
use hybla_runtime::{Cost, Engine, Error, Intent, Request, Resident, Task};
use hybla_tile::{Block, Coefficient, OwnedBlock};
use ndarray::Array2;

use crate::program::Program;
use crate::{emulations, engine, monitored};

/// Plants each kind of fault in one device at each of its calls in turn, until a run ends before
/// the fault. `run` gets a started engine, checks its result, and returns its fallback.
fn sweep(
    [devices, failing]: [usize; 2],
    share: f64,
    cap: Option<usize>,
    run: impl Fn(&Engine, &dyn Fn()) -> Option<String>,
) {
    for fault in Fault::ALL {
        let mut reported = 0;
        for call in 0.. {
            let (emulations, monitors) = monitored(devices, call as u64);
            let engine = engine(emulations, 3, Some(share), cap);
            engine.start().unwrap();
            let fallback = run(&engine, &|| monitors[failing].plant(fault, call));
            let has_struck = monitors[failing].defuse();
            if let Some(cause) = &fallback {
                let reason = if fault == Fault::Shortage { "out of memory" } else { "injected" };
                let is_named =
                    cause.contains(&format!("emulated:{failing}")) && cause.contains(reason);
                assert!(has_struck && is_named, "{fault:?} at {call}: {cause}");
                reported += 1;
            }
            if fallback.is_some() && fault != Fault::Shortage {
                assert_eq!(engine.start().unwrap().devices.len(), devices - 1);
            }
            drop(engine);
            assert!(monitors.iter().all(|monitor| monitor.census() == Census::default()));
            if !has_struck {
                break;
            }
        }
        assert!(reported > 10, "{fault:?}");
    }
}

fn sweep_program(program: &Program, devices: usize, share: f64, cap_in_tiles: Option<usize>) {
    let cap = cap_in_tiles.map(|tiles| tiles * program.tile_bytes());
    sweep([devices, 0], share, cap, |engine, plant| {
        plant();
        program.run(engine).unwrap().fallback
    });
}

#[test]
fn the_only_device() {
    sweep_program(&Program::random(20, 8, 1), 1, 1.0, None);
}

#[test]
fn a_device_that_is_evicting() {
    sweep_program(&Program::random(20, 8, 2), 1, 1.0, Some(4));
}

#[test]
fn one_of_two_devices_that_share_with_the_cpu() {
    sweep_program(&Program::random(30, 8, 3), 2, 0.7, Some(6));
}

#[test]
fn a_device_with_tiles_of_several_chunks() {
    sweep_program(&Program::random(4, 64, 4), 1, 1.0, None);
}

#[test]
fn a_start_that_fails_is_an_error_each_time() {
    let program = Program::random(5, 8, 1);
    let fails_to_start = |&call: &usize| {
        let emulation = Emulation { fail_at_call: Some(call), ..emulations(1, 1).remove(0) };
        let engine = engine(vec![emulation], 3, Some(1.0), None);
        let Err(error) = program.run(&engine) else { return false };
        assert!(matches!(&error, Error::Unavailable(cause) if cause.contains("injected fault")));
        assert_eq!(program.run(&engine).err().unwrap().to_string(), error.to_string());
        true
    };
    assert!((0..).take_while(fails_to_start).count() > 10);
}

/// A second run of a task may give another result, as when it rounds differently and so chooses
/// another pivot. What is derived from it must then all come from the same run.
#[test]
fn no_result_stems_from_a_run_that_was_lost() {
    const COPIES: usize = 6;
    sweep([1, 0], 1.0, None, |engine, plant| {
        plant();
        let (mut row, draws) = (Array2::<f64>::ones((1, 1 + COPIES)), AtomicU32::new(2));
        let block = Block::of_mut(&mut row);
        let usage = engine.run(Request::default(), |graph| {
            let (tiles, cost) = (graph.tile(block, [1, 1]), Cost::parallel(1e6));
            let drawn = tiles.at(0, 0);
            graph.submit(Task::new(cost, [drawn.update()], move |kernels, [x]| {
                kernels.scale(f64::from(draws.fetch_add(1, Ordering::Relaxed)).into(), x)
            }));
            for j in 1..=COPIES {
                let accesses = [drawn.read(), tiles.at(0, j).overwrite()];
                graph.submit(Task::new(cost, accesses, |kernels, [x, y]| kernels.copy(x, y)));
            }
            graph.submit(Task::new(cost, [drawn.update()], |kernels, [x]| {
                kernels.scale(-Coefficient::ONE, x)
            }));
        });
        assert!(
            row[[0, 0]] <= -2.0 && row.iter().skip(1).all(|&copy| copy == -row[[0, 0]]),
            "{row}"
        );
        usage.unwrap().fallback
    });
}

/// Each tile is copied to its left and then overwritten, so a second run needs it as it was.
#[test]
fn no_download_spoils_what_an_earlier_task_may_read_again() {
    const SIDE: usize = 64;
    const TILES: usize = 6;
    sweep([1, 0], 1.0, None, |engine, plant| {
        plant();
        let numbered = |first: usize| {
            Array2::from_shape_fn((SIDE, SIDE * TILES), |(_, j)| {
                (first + j / SIDE).min(TILES - 1) as f64
            })
        };
        let mut row = numbered(0);
        let block = Block::of_mut(&mut row);
        let usage = engine.run(Request::default(), |graph| {
            for pair in graph.tile(block, [SIDE; 2]).row(0).windows(2) {
                let accesses = [pair[1].read(), pair[0].overwrite()];
                graph.submit(Task::new(Cost::parallel(1e6), accesses, |kernels, [x, y]| {
                    kernels.copy(x, y)
                }));
            }
        });
        assert_eq!(row, numbered(1));
        usage.unwrap().fallback
    });
}

/// Doubles a resident matrix's tiles twice, beside plain ones that keep other devices busy.
fn quadruple(engine: &Engine, resident: &mut Resident) -> Result<Option<String>, Error> {
    let mut plain = Array2::<f64>::ones((4, 6));
    let ((block, resident), others) = (resident.block_mut(), Block::of_mut(&mut plain));
    let request = Request { residents: &[(resident, Intent::Write)], ..Request::default() };
    let usage = engine.run(request, |graph| {
        let tiles = [graph.tile(block, [4, 2]).row(0), graph.tile(others, [4, 1]).row(0)].concat();
        for tile in tiles.repeat(2) {
            graph.submit(Task::new(Cost::parallel(1e9), [tile.update()], |kernels, [a]| {
                kernels.scale(2.0.into(), a)
            }));
        }
    })?;
    assert_eq!(plain, Array2::from_elem((4, 6), 4.0));
    Ok(usage.fallback)
}

/// Its old entries are only in the first device's mirror, where they are overwritten.
#[test]
fn a_mirror_outlives_the_failure_of_another_device() {
    sweep([2, 1], 1.0, None, |engine, plant| {
        let mut resident = Resident::new(OwnedBlock::new(Array2::<f64>::ones((4, 6))));
        quadruple(engine, &mut resident).unwrap();
        plant();
        let fallback = quadruple(engine, &mut resident).unwrap();
        assert_eq!(resident.recall().unwrap().view::<f64>(), Array2::from_elem((4, 6), 16.0));
        fallback
    });
}

#[test]
fn a_mirror_that_had_the_only_copy_gives_an_error_or_the_right_entries() {
    sweep([1, 0], 1.0, None, |engine, plant| {
        let mut resident = Resident::new(OwnedBlock::new(Array2::<f64>::ones((4, 6))));
        quadruple(engine, &mut resident).unwrap();
        plant();
        match (quadruple(engine, &mut resident), resident.recall()) {
            (Ok(fallback), Ok(entries)) => {
                assert_eq!(entries.view::<f64>(), Array2::from_elem((4, 6), 16.0));
                fallback
            }
            (Ok(_) | Err(Error::Lost(_)), Err(Error::Lost(cause))) => Some(cause),
            (outcome, entries) => panic!("{outcome:?}, and then {:?}", entries.err()),
        }
    });
}

#[test]
fn every_device_in_turn() {
    let program = Program::random(60, 8, 5);
    for seed in 0..100 {
        let (emulations, monitors) = monitored(3, seed as u64);
        let engine = engine(emulations, 3, Some(1.0), None);
        engine.start().unwrap();
        for (index, monitor) in monitors.iter().enumerate() {
            monitor.plant(Fault::Loss, seed * (index + 2) / 2);
        }
        program.run(&engine).unwrap();
    }
}

/// The journal cannot hold them all, so results go home on the way.
#[test]
fn late_in_a_graph_longer_than_the_journal() {
    let program = Program::random(40_000, 4, 6);
    let (emulations, monitors) = monitored(1, 1);
    let usage = program.run_with(&engine(emulations, 2, Some(1.0), None), &|_, _, index| {
        if index == 39_000 {
            monitors[0].plant(Fault::Loss, 0);
        }
    });
    let usage = usage.unwrap();
    assert!(usage.fallback.is_some() && usage.devices[0].1.tasks > 0);
}
