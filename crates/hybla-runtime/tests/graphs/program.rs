//! A random sequence of tasks on square tiles of integers, and the result of running it in order.

use hybla_runtime::{Cost, Engine, Error, Graph, Task, Tile, Tiling, Usage};
use hybla_tile::{Block, Coefficient};
use ndarray::{Array2, ArrayView2, s};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The tiles lie side by side: three that are only read, the variables, and the ledger.
const CONSTANTS: usize = 3;
const LEDGER: usize = 12;
pub const TILES: usize = LEDGER + 1;
/// A variable beyond this is added into the ledger and reset. So all arithmetic stays exact, and
/// yet a wrong value leaves a trace.
const LARGEST_VARIABLE: f64 = 4096.0;

#[derive(Clone, Copy)]
enum Step {
    /// C ← AB + βC. A and B may be the same tile.
    Multiply {
        a: usize,
        b: usize,
        beta: f64,
        c: usize,
    },
    SwapRows {
        target: usize,
    },
    CopyOnHost {
        source: usize,
        target: usize,
    },
    /// (X, Y) ← (Y, X + Y), so that each tile needs the other's old value.
    Mix {
        x: usize,
        y: usize,
    },
}

pub struct Program {
    order: usize,
    /// Each with the cost that it claims, which steers placement, and whether it is urgent.
    steps: Vec<(Step, Cost, bool)>,
    pivots: Array2<u64>,
    input: Array2<f64>,
    expected: Array2<f64>,
}

impl Program {
    /// At least `len` tasks, on tiles of `order` × `order`.
    pub fn random(len: usize, order: usize, seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let input = Array2::from_shape_simple_fn((order, order * TILES), || {
            f64::from(random.random_range(-2..=2))
        });
        let pivots = Array2::from_shape_fn((order, 1), |(row, _)| {
            random.random_range(0..order - row) as u64
        });
        let mut program = Self { order, steps: Vec::new(), pivots, expected: input.clone(), input };
        while program.steps.len() < len {
            let target = random.random_range(CONSTANTS..LEDGER);
            let mut other = || (target + random.random_range(1..LEDGER)) % LEDGER;
            let (a, b) = (other(), other());
            let partner = CONSTANTS
                + (target - CONSTANTS + 1 + a % (LEDGER - CONSTANTS - 1)) % (LEDGER - CONSTANTS);
            let step = match random.random_range(0..11) {
                10 => Step::Mix { x: partner, y: target },
                0 => Step::CopyOnHost { source: a, target },
                1 | 2 => Step::SwapRows { target },
                3 => Step::Multiply { a, b, beta: 0.0, c: target },
                _ => Step::Multiply { a, b, beta: -1.0, c: target },
            };
            program.push(step, &mut random);
            if program.tile(target).iter().any(|entry| entry.abs() > LARGEST_VARIABLE) {
                program.push(Step::Multiply { a: target, b: 0, beta: 1.0, c: LEDGER }, &mut random);
                let (a, b) = (a % CONSTANTS, b % CONSTANTS);
                program.push(Step::Multiply { a, b, beta: 0.0, c: target }, &mut random);
            }
        }
        program
    }

    pub fn tile_bytes(&self) -> usize {
        self.order * self.order * size_of::<f64>()
    }

    /// Panics if the engine reports success with a wrong result.
    pub fn run(&self, engine: &Engine) -> Result<Usage, Error> {
        self.run_with(engine, &|_, _, _| {})
    }

    /// As [`run`](Self::run), calling `before` with the number of each task that comes next.
    pub fn run_with(
        &self,
        engine: &Engine,
        before: &dyn Fn(&mut Graph, &Tiling, usize),
    ) -> Result<Usage, Error> {
        let mut matrix = self.input.clone();
        let usage = self.submit(engine, &mut matrix, before)?;
        assert_eq!(matrix, self.expected, "{:?}", engine.settings());
        Ok(usage)
    }

    /// For an engine in virtual time, which computes nothing.
    pub fn place(&self, engine: &Engine) -> Usage {
        self.submit(engine, &mut self.input.clone(), &|_, _, _| {}).unwrap()
    }

    fn submit(
        &self,
        engine: &Engine,
        matrix: &mut Array2<f64>,
        before: &dyn Fn(&mut Graph, &Tiling, usize),
    ) -> Result<Usage, Error> {
        let block = Block::of_mut(matrix);
        let usage = engine.run(Default::default(), |graph| {
            let tiles = graph.tile(block, [self.order; 2]);
            let pivots = graph.whole(Block::of(&self.pivots));
            for (index, &(step, cost, urgent)) in self.steps.iter().enumerate() {
                before(graph, &tiles, index);
                graph.submit(task(step, cost, &tiles, pivots).urgent_if(urgent));
            }
        })?;
        let on_devices: u64 = usage.devices.iter().map(|(_, tally)| tally.tasks).sum();
        assert_eq!(usage.cpu.tasks + on_devices, self.steps.len() as u64);
        Ok(usage)
    }

    fn tile(&self, index: usize) -> ArrayView2<'_, f64> {
        self.expected.slice(s![.., index * self.order..(index + 1) * self.order])
    }

    /// Adds a step, and applies it to the expected result with ndarray's own arithmetic.
    fn push(&mut self, step: Step, random: &mut Xoshiro256PlusPlus) {
        let (target, value) = match step {
            Step::Multiply { a, b, beta, c } => {
                (c, self.tile(a).dot(&self.tile(b)) + &self.tile(c) * beta)
            }
            Step::CopyOnHost { source, target } => (target, self.tile(source).to_owned()),
            Step::Mix { x, y } => {
                let (old, sum) = (self.tile(y).to_owned(), &self.tile(x) + &self.tile(y));
                self.expected.slice_mut(s![.., x * self.order..(x + 1) * self.order]).assign(&old);
                (y, sum)
            }
            Step::SwapRows { target } => {
                let mut value = self.tile(target).to_owned();
                for (row, &distance) in self.pivots.iter().enumerate() {
                    let other = row + distance as usize;
                    (0..self.order).for_each(|col| value.swap([row, col], [other, col]));
                }
                (target, value)
            }
        };
        let columns = target * self.order..(target + 1) * self.order;
        self.expected.slice_mut(s![.., columns]).assign(&value);
        let cost = Cost::parallel(10f64.powf(random.random_range(3.0..8.0)));
        self.steps.push((step, cost, random.random_bool(0.2)));
    }
}

fn task(step: Step, cost: Cost, tiles: &Tiling, pivots: Tile) -> Task {
    let tile = |index| tiles.at(0, index);
    match step {
        Step::Multiply { a, b, beta, c } => {
            let output = if beta == 0.0 { tile(c).overwrite() } else { tile(c).update() };
            Task::new(cost, [tile(a).read(), tile(b).read(), output], move |kernels, [a, b, c]| {
                kernels.gemm(Coefficient::ONE, a, b, beta.into(), c)
            })
        }
        Step::SwapRows { target } => {
            Task::new(cost, [tile(target).update(), pivots.read()], |kernels, [a, pivots]| {
                kernels.swap_rows(a, pivots)
            })
        }
        Step::Mix { x, y } => {
            Task::new(cost, [tile(x).update(), tile(y).update()], |kernels, [x, y]| {
                kernels.combine(Coefficient::ONE, x, Coefficient::ONE, y)?;
                kernels.combine(Coefficient::ONE, y, -Coefficient::ONE, x)
            })
        }
        Step::CopyOnHost { source, target } => {
            let accesses = [tile(source).read(), tile(target).overwrite()];
            Task::new(Cost::memory_bound(), accesses, |cpu, [from, to]| cpu.copy(from, to))
                .on_host_if(true)
        }
    }
}
