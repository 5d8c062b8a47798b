//! What a resident matrix moves, owned or borrowed, and what it says when the device is gone.

use hybla_device::emulated::{Emulation, Fault};
use hybla_runtime::{Cost, Engine, Error, Intent, Request, Resident, Task};
use hybla_tile::{Block, Coefficient, OwnedBlock};
use ndarray::{Array2, ShapeBuilder, s};

use crate::{emulations, engine, monitored};

const SHAPE: (usize, usize) = (300, 270);

fn ones(column_major: bool) -> Resident {
    Resident::new(OwnedBlock::new(Array2::<f64>::ones(SHAPE.set_f(column_major))))
}

fn double(engine: &Engine, resident: &mut Resident) -> Result<(), Error> {
    let (block, resident) = resident.block_mut();
    let request = Request { residents: &[(resident, Intent::Write)], ..Request::default() };
    let usage = engine.run(request, |graph| {
        let tiles = graph.tile(block, [100, SHAPE.1]);
        for i in 0..tiles.down() {
            let accesses = [tiles.at(i, 0).update()];
            graph.submit(Task::new(Cost::parallel(1e6), accesses, |kernels, [a]| {
                kernels.scale(Coefficient::from(2.0), a)
            }));
        }
    });
    usage.map(drop)
}

/// The host's copy holds ones until the device's twos arrive.
#[test]
fn a_partial_fetch_moves_only_the_squares_it_touches() {
    let engine = engine(emulations(1, 1), 2, Some(1.0), None);
    for column_major in [false, true] {
        let (mut resident, mut fetched) = (ones(column_major), Vec::new());
        double(&engine, &mut resident).unwrap();
        for (rows, cols, squares) in [
            (5..5, 0..270, &[][..]),
            (130..131, 7..8, &[(1, 0)]),
            (250..260, 260..270, &[(1, 2), (2, 2)]),
            (0..128, 127..129, &[(0, 0), (0, 1)]),
        ] {
            resident.fetch(resident.block().part(rows, cols)).unwrap();
            fetched.extend_from_slice(squares);
            let expected = Array2::from_shape_fn(SHAPE, |(i, j)| {
                if fetched.contains(&(i / 128, j / 128)) { 2.0 } else { 1.0 }
            });
            assert_eq!(resident.block().view::<f64>(), expected);
        }
    }
}

#[test]
fn a_task_body_is_refused_memory_that_only_a_download_would_free() {
    let (engine, mut resident) =
        (engine(emulations(1, 1), 2, Some(1.0), Some(1 << 20)), ones(true));
    double(&engine, &mut resident).unwrap();
    let handle = engine.acquire_device(1.0, &[]).unwrap().unwrap();

    let usage = engine.run(Request::default(), |graph| {
        let handle = handle.clone();
        let task = Task::new(Cost::sequential(1e6), [], move |_, []| {
            assert!(handle.lease(handle.cap()).is_none());
            Ok(())
        });
        graph.submit(task.on_host_if(true));
    });
    assert_eq!(usage.unwrap().cpu.tasks, 1);

    assert!(handle.lease(handle.cap()).is_some());
    assert_eq!(resident.block().view::<f64>(), Array2::from_elem(SHAPE, 2.0));
}

/// Loses the device at each of its calls in turn, until everything ends before the fault.
#[test]
fn a_lost_copy_is_an_error_and_never_stale_entries() {
    for drops_the_engine_first in [false, true] {
        let mut losses_after_success = 0;
        for call in 0.. {
            let emulation = Emulation { fail_at_call: Some(call), ..Emulation::default() };
            let (engine, mut resident) = (engine(vec![emulation], 2, Some(1.0), None), ones(true));
            let doubled = double(&engine, &mut resident);
            let _kept = (!drops_the_engine_first).then_some(engine);
            match (resident.fetch(resident.block()), doubled) {
                (Ok(()), doubled) => {
                    let expected = if doubled.is_ok() { 2.0 } else { 1.0 };
                    assert_eq!(resident.block().view::<f64>(), Array2::from_elem(SHAPE, expected));
                    if losses_after_success > 0 && doubled.is_ok() {
                        break;
                    }
                }
                (Err(Error::Lost(cause)), doubled) => {
                    assert!(cause.contains("injected fault"), "call {call}: {cause}");
                    assert!(matches!(resident.recall(), Err(Error::Lost(_))), "call {call}");
                    assert!(matches!(resident.into_storage(), Err(Error::Lost(_))), "call {call}");
                    losses_after_success += usize::from(doubled.is_ok());
                }
                (Err(error), _) => panic!("call {call}: {error:?}"),
            }
            assert!(call < 1000, "no fault ever met the download");
        }
    }
}

/// Doubles the top six of nine rows in one graph, and adds their first three to the rows in the
/// gaps in another. Returns the bytes uploaded.
fn use_borrowed_rows(engine: &Engine, transposed: bool) -> u64 {
    let mut all = Array2::from_shape_fn((9, 4).f(), |(i, j)| (i + 10 * j) as f64);
    let mut expected = all.clone();
    expected.slice_mut(s![..6, ..]).mapv_inplace(|entry| 2.0 * entry);
    expected.slice_mut(s![6.., ..]).scaled_add(2.0, &all.slice(s![..3, ..]));

    let (top, gaps) = Block::of_mut(&mut all).split_rows(6);
    // SAFETY: the array outlives it, and its rows are written only by the graphs below.
    let resident = unsafe { Resident::borrowing(if transposed { top.t() } else { top }) }.unwrap();
    let mut uploaded = 0;
    for intent in [Intent::WriteThrough, Intent::Read] {
        let request = Request { residents: &[(&resident, intent)], ..Request::default() };
        let usage = engine.run(request, |graph| {
            let [top, gaps] = [top, gaps].map(|block| graph.tile(block, [3, 2]));
            let cost = Cost::parallel(1e6);
            if intent == Intent::WriteThrough {
                for tile in [top.row(0), top.row(1)].concat() {
                    graph.submit(Task::new(cost, [tile.update()], |kernels, [a]| {
                        kernels.scale(2.0.into(), a)
                    }));
                }
                return;
            }
            for (x, y) in top.row(0).into_iter().zip(gaps.row(0)) {
                graph.submit(Task::new(cost, [x.read(), y.update()], |kernels, [x, y]| {
                    kernels.combine(Coefficient::ONE, x, Coefficient::ONE, y)
                }));
            }
        });
        uploaded += usage.unwrap().devices.iter().map(|(_, tally)| tally.bytes_up).sum::<u64>();
    }
    drop(resident);
    assert_eq!(all, expected);
    uploaded
}

#[test]
fn borrowed_memory_is_uploaded_once_and_its_gaps_belong_to_others() {
    let engine = engine(emulations(1, 1), 2, Some(1.0), None);
    for transposed in [false, true] {
        assert_eq!(use_borrowed_rows(&engine, transposed), 9 * 4 * 8);
        let device = engine.acquire_device(1.0, &[]).unwrap().unwrap();
        assert_eq!(device.room(), device.cap());
    }
}

#[test]
fn borrowed_memory_outlives_any_failure_of_its_device() {
    for fault in Fault::ALL {
        let strikes = |&call: &usize| {
            let (emulations, monitors) = monitored(1, call as u64);
            let engine = engine(emulations, 2, Some(1.0), None);
            engine.start().unwrap();
            monitors[0].plant(fault, call);
            use_borrowed_rows(&engine, call % 2 == 1);
            monitors[0].defuse()
        };
        assert!((0..).take_while(strikes).count() > 10);
    }
}

#[test]
fn only_compact_lines_are_borrowed_and_only_their_rectangles_are_mirrored() {
    let all = Array2::<f64>::zeros((8, 8).f());
    // SAFETY: the array outlives them, and is not written.
    let borrow = |block| unsafe { Resident::borrowing(block) };
    let [empty, sparse, stepped, skewed] =
        [s![..0, ..], s![..3, ..], s![..;2, ..], s![..2, ..;2]].map(|part| all.slice(part));
    assert!([&empty, &sparse, &stepped].iter().all(|&view| borrow(Block::of(view)).is_none()));

    let (block, engine) = (Block::of(&all), engine(emulations(1, 1), 2, Some(1.0), None));
    let resident = borrow(block.part(..6, ..6)).unwrap();
    let request = Request { residents: &[(&resident, Intent::Read)], ..Request::default() };
    let usage = engine.run(request, |graph| {
        let inside = [block.part(1..6, 2..6), block.part(2..3, ..6).t(), block.part(..6, 5..6)];
        let outside = [
            block.part(6.., ..2),
            block.part(4..7, ..2),
            block.part(..2, 5..7),
            Block::of(&skewed),
        ];
        assert!(inside.iter().all(|part| graph.is_mirrored(part)));
        assert!(!outside.iter().any(|part| graph.is_mirrored(part)));
    });
    usage.unwrap();
}
