//! A panic fails its own call and nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hybla_runtime::{Cost, Engine, Error, Task};
use hybla_tile::Coefficient;

use crate::program::Program;
use crate::{emulations, engine};

const MESSAGE: &str = "a deliberate panic";

fn engines(program: &Program) -> [Engine; 4] {
    let tight = Some(4 * program.tile_bytes());
    [(0, None, None), (1, Some(1.0), None), (1, Some(1.0), tight), (2, Some(0.5), tight)]
        .map(|(devices, share, cap)| engine(emulations(devices, 1), 3, share, cap))
}

/// Runs the program with one more task, which panics after it has queued a kernel.
fn assert_task_panics(program: &Program, engine: &Engine, position: usize) {
    let outcome = program.run_with(engine, &|graph, tiles, index| {
        if index == position {
            let accesses = [tiles.at(0, 0).read(), tiles.at(0, 5).update()];
            graph.submit(Task::new(Cost::parallel(1e6), accesses, |kernels, [a, c]| {
                kernels.gemm(Coefficient::ONE, a, a, Coefficient::ONE, c)?;
                panic!("{MESSAGE}")
            }));
        }
    });
    let error = outcome.err();
    assert!(matches!(&error, Some(Error::Panic(message)) if message == MESSAGE), "{error:?}");
}

fn assert_fully_works(program: &Program, engine: &Engine) {
    let usage = program.run(engine).unwrap();
    assert_eq!(usage.fallback, None);
    if engine.settings().share == Some(1.0) {
        assert_eq!(usage.cpu.flops, 0.0, "the failed call kept device memory");
    }
}

#[test]
fn the_engine_works_after_a_task_panics() {
    let program = Program::random(100, 8, 1);
    for engine in engines(&program) {
        for position in [0, 1, 17, 50, 99] {
            assert_task_panics(&program, &engine, position);
            assert_fully_works(&program, &engine);
        }
    }
}

#[test]
fn a_call_beside_one_that_panics_is_unharmed() {
    let program = Program::random(100, 8, 2);
    for engine in engines(&program) {
        std::thread::scope(|scope| {
            scope.spawn(|| (0..20).for_each(|i| assert_task_panics(&program, &engine, 5 * i)));
            for _ in 0..10 {
                assert_eq!(program.run(&engine).unwrap().fallback, None);
            }
        });
    }
}

#[test]
fn a_panic_while_submitting_reaches_the_caller() {
    let program = Program::random(100, 8, 3);
    for engine in engines(&program) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            program.run_with(&engine, &|graph, _, index| match index {
                40 => graph.wait_until_home(),
                60 => panic!("{MESSAGE}"),
                _ => {}
            })
        }));
        assert!(outcome.is_err());
        assert_fully_works(&program, &engine);
    }
}
