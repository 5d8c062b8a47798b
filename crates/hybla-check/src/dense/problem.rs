//! A routine with the random operands that it needs.

use hybla::ndarray::{Array2, ArrayView2};
use hybla::{Report, Runtime, Scalar};

use super::shape::Shape;
use crate::failure::{Failure, Result};

/// Calls a routine on its first and last input and its output. Gives the scaled residual too.
type Call<T> =
    for<'a> fn(&Runtime, [ArrayView2<'a, T>; 2], &mut Array2<T>) -> hybla::Result<(Report, f64)>;

pub struct Workload<T> {
    inputs: usize,
    /// Whether the output starts as a copy of the last input.
    is_in_place: bool,
    /// Whether the first input is made well conditioned, with a real and positive diagonal.
    has_strong_diagonal: bool,
    /// The textbook count, divided by n³.
    multiply_adds: f64,
    /// The largest scaled residual of a right result.
    pub bound: f64,
    call: Call<T>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Order {
    Row,
    Column,
}

impl<T: Scalar> Workload<T> {
    pub fn product(inputs: usize, multiply_adds: f64, call: Call<T>) -> Self {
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

    pub fn bytes(&self, shape: Shape) -> f64 {
        let matrices = shape.inputs().into_iter().take(self.inputs).chain([(shape.m, shape.n)]);
        matrices.map(|(rows, cols)| rows as f64 * cols as f64 * size_of::<T>() as f64).sum()
    }

    pub fn flops(&self, shape: Shape) -> f64 {
        self.multiply_adds * shape.cube() * T::ELEMENT.flops_per_multiply_add()
    }

    pub fn generate(&self, shape: Shape, order: Order) -> Result<Problem<'_, T>> {
        let random = |(shape @ (rows, cols), seed)| {
            hybla_check::random_matrix(shape, order == Order::Column, seed).ok_or_else(|| {
                Failure::BadInput(format!(
                    "the system refused the memory for a {rows}x{cols} matrix"
                ))
            })
        };
        let inputs = shape.inputs().into_iter().take(self.inputs).zip(1..).map(random);
        let mut inputs = inputs.collect::<Result<Vec<Array2<T>>>>()?;
        if self.has_strong_diagonal {
            hybla_check::strengthen_diagonal(&mut inputs[0]);
        }
        Ok(Problem { workload: self, inputs, output: random(((shape.m, shape.n), 0))? })
    }
}

/// A workload's matrices, which serve every run at every share.
pub struct Problem<'w, T> {
    workload: &'w Workload<T>,
    inputs: Vec<Array2<T>>,
    output: Array2<T>,
}

impl<T: Scalar> Problem<'_, T> {
    /// Gives the call's report and its scaled residual.
    pub fn run(&mut self, runtime: &Runtime) -> hybla::Result<(Report, f64)> {
        let (first, last) = (&self.inputs[0], &self.inputs[self.inputs.len() - 1]);
        if self.workload.is_in_place {
            hybla_check::copy_entries(last, &mut self.output);
        } else {
            hybla_check::poison(&mut self.output);
        }
        (self.workload.call)(runtime, [first.view(), last.view()], &mut self.output)
    }
}
