//! A routine with the random operands that it needs.

use hybla::ndarray::{Array2, ArrayView2};
use hybla::{Report, Scalar};

use super::timing::{Measurement, Target, measure};
use crate::failure::{Failure, Result};

/// Calls a routine on its first and last input and its output. Gives the scaled residual too.
type Call<T> = for<'a> fn([ArrayView2<'a, T>; 2], &mut Array2<T>) -> hybla::Result<(Report, f64)>;

pub struct Workload<T> {
    inputs: u64,
    /// Whether the output starts as a copy of the last input.
    is_in_place: bool,
    /// Whether the first input is made well conditioned, with a real and positive diagonal.
    has_strong_diagonal: bool,
    /// The textbook count, divided by n³.
    multiply_adds: f64,
    /// The largest scaled residual of a right result.
    bound: f64,
    call: Call<T>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Order {
    Row,
    Column,
}

impl<T: Scalar> Workload<T> {
    pub fn product(inputs: u64, multiply_adds: f64, call: Call<T>) -> Self {
        let bound = hybla_check::PRODUCT_BOUND;
        Self { inputs, is_in_place: false, has_strong_diagonal: false, multiply_adds, bound, call }
    }

    pub fn triangular(call: Call<T>) -> Self {
        Self { is_in_place: true, ..Self::product(2, 0.5, call) }.with_strong_diagonal()
    }

    pub fn factorization(multiply_adds: f64, call: Call<T>) -> Self {
        let bound = hybla_check::FACTOR_BOUND;
        Self { is_in_place: true, bound, ..Self::product(1, multiply_adds, call) }
    }

    pub fn with_strong_diagonal(self) -> Self {
        Self { has_strong_diagonal: true, ..self }
    }

    pub fn bytes(&self, n: usize) -> f64 {
        (self.inputs + 1) as f64 * (n as f64).powi(2) * size_of::<T>() as f64
    }

    /// `name` is for messages.
    pub fn measure(
        &self,
        name: &str,
        n: usize,
        order: Order,
        repeats: usize,
    ) -> Result<Measurement> {
        let random = |seed| {
            hybla_check::random_matrix((n, n), order == Order::Column, seed).ok_or_else(|| {
                Failure::BadInput(format!("the system refused the memory for a {n}x{n} matrix"))
            })
        };
        let mut inputs = (1..=self.inputs).map(random).collect::<Result<Vec<Array2<T>>>>()?;
        if self.has_strong_diagonal {
            hybla_check::strengthen_diagonal(&mut inputs[0]);
        }
        let (first, last, mut output) = (&inputs[0], &inputs[inputs.len() - 1], random(0)?);

        let flops = self.multiply_adds * (n as f64).powi(3) * T::ELEMENT.flops_per_multiply_add();
        measure(Target { name, flops, bound: self.bound }, repeats, || {
            if self.is_in_place {
                output.assign(last);
            } else {
                // Otherwise a tile that was never written would pass with the last run's result.
                output.fill(T::from_coefficient(f64::NAN.into()));
            }
            (self.call)([first.view(), last.view()], &mut output)
        })
    }
}
