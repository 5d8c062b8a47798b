//! Three threads in a pipeline: one fills pinned buffers, one multiplies them by a matrix that
//! stays on the device, and one reads and checks the results while the next rounds are computed.
//!
//! Run it with `cargo run --release --example pipeline`.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use hybla::ndarray::{Array1, Array2, s};
use hybla::{Matrix, PinnedArray, Report};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const N: usize = 1024;
const ROUNDS: usize = 24;
/// One in each of two stages, and one on its way.
const BUFFERS: usize = 3;
const ROWS_PER_READ: usize = 256;

/// A round's input X or its result WX, and what the result times [`probe`] must be.
struct Round<M> {
    matrix: M,
    expected: Array1<f64>,
}

fn main() -> Result {
    let mut rng = SmallRng::seed_from_u64(1);
    let weights = Array2::from_shape_simple_fn((N, N), || small_integer(&mut rng));
    let resident_weights = Matrix::from(weights.clone());

    // Used inputs and results travel back, so nothing is allocated or pinned twice.
    let ((return_input, free_inputs), (return_result, free_results)) = (channel(), channel());
    for _ in 0..BUFFERS {
        return_input.send(hybla::pinned_zeros((N, N))?)?;
        return_result.send(Matrix::zeros(N, N)?)?;
    }
    let ((send_input, inputs), (send_result, results)) = (channel(), channel());

    let (reports, checked) = thread::scope(|scope| {
        scope.spawn(|| fill(&weights, free_inputs, send_input));
        let reader = scope.spawn(|| read(results, return_result));
        let reports = compute(&resident_weights, inputs, return_input, free_results, send_result);
        (reports, reader.join().expect("the reader panicked"))
    });
    let (reports, checked) = (reports?, checked?);
    if checked != ROUNDS {
        return Err(format!("only {checked} of {ROUNDS} rounds arrived").into());
    }
    println!("first round: {}", reports[0]);
    println!("last round: {}", reports[ROUNDS - 1]);
    println!("all {ROUNDS} rounds are right");
    Ok(())
}

fn fill(
    weights: &Array2<f64>,
    free_inputs: Receiver<PinnedArray<f64>>,
    inputs: Sender<Round<PinnedArray<f64>>>,
) {
    let mut rng = SmallRng::seed_from_u64(2);
    for mut matrix in free_inputs.iter().take(ROUNDS) {
        matrix.map_inplace(|entry| *entry = small_integer(&mut rng));
        let expected = weights.dot(&matrix.dot(&probe()));
        if inputs.send(Round { matrix, expected }).is_err() {
            break;
        }
    }
}

fn compute(
    weights: &Matrix<f64>,
    inputs: Receiver<Round<PinnedArray<f64>>>,
    return_input: Sender<PinnedArray<f64>>,
    free_results: Receiver<Matrix<f64>>,
    results: Sender<Round<Matrix<f64>>>,
) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for (input, mut matrix) in inputs.iter().zip(free_results) {
        reports.push(hybla::gemm(1.0, weights, &input.matrix, 0.0, &mut matrix)?);
        // The filler wants no more buffers once it has filled the last round.
        drop(return_input.send(input.matrix));
        if results.send(Round { matrix, expected: input.expected }).is_err() {
            break;
        }
    }
    Ok(reports)
}

/// Returns how many rounds it checked. Each `read` downloads only the rows that it asks for.
fn read(
    results: Receiver<Round<Matrix<f64>>>,
    return_result: Sender<Matrix<f64>>,
) -> Result<usize> {
    let mut checked = 0;
    for Round { matrix, expected } in results {
        for top in (0..N).step_by(ROWS_PER_READ) {
            let rows = top..top + ROWS_PER_READ;
            if matrix.read(rows.clone(), 0..N)?.dot(&probe()) != expected.slice(s![rows.clone()]) {
                return Err(format!("round {checked} is wrong in rows {rows:?}").into());
            }
        }
        checked += 1;
        drop(return_result.send(matrix));
    }
    Ok(checked)
}

fn probe() -> Array1<f64> {
    Array1::range(1.0, N as f64 + 1.0, 1.0)
}

/// Sums of products of these are exact, so results can be compared for equality.
fn small_integer(rng: &mut SmallRng) -> f64 {
    rng.random_range(-8..=8).into()
}
