//! LU and Cholesky in place. The caller looks at the diagonal to learn whether they broke down.

use hybla_runtime::Steps;
use hybla_tile::{Block, Structure, Triangle};

use super::Job;
use crate::Result;
use crate::invocation::Invocation;
use crate::operand::Source;

impl Job<'_> {
    /// PA = LU. Row `i` is exchanged with row `i + distances[i]`, of which there are min(m, n).
    #[inline]
    pub fn lu_factor(&mut self, a: Block, distances: &mut [u64]) -> Result<()> {
        let steps = distances.len();
        let pivots = Block::of_columns_mut(distances, [steps, 1]);
        let multiply_adds = hybla_dense::lu_multiply_adds(a.rows(), a.cols());
        if steps == a.cols() && self.is_immediate(a.element(), multiply_adds) {
            return self
                .run_immediately(a.element(), multiply_adds, |kernels| kernels.lu_leaf(a, pivots));
        }
        let operands = [Source::plain(a)];
        let step = Invocation::new("lu_factor", &[], multiply_adds, &operands);
        self.run(&Invocation { steps: Steps::Searched(steps), ..step }, |graph| {
            hybla_dense::lu_factor(graph, a.into(), pivots)
        })
    }

    /// A = LLᴴ or A = UᴴU. The first pivot that is not positive stays on the diagonal.
    #[inline]
    pub fn cholesky(&mut self, a: Block, triangle: Triangle) -> Result<()> {
        let multiply_adds = hybla_dense::cholesky_multiply_adds(a.rows());
        let stored = a.with(Structure::Hermitian(triangle));
        if self.is_immediate(a.element(), multiply_adds) {
            let lower = if triangle == Triangle::Lower { stored } else { stored.t() };
            return self.run_immediately(a.element(), multiply_adds, |kernels| {
                kernels.cholesky_leaf(lower)
            });
        }
        let operands = [Source::plain(a)];
        let step = Invocation::new("cholesky", &[], multiply_adds, &operands);
        self.run(&Invocation { steps: Steps::Plain(a.rows()), ..step }, |graph| {
            hybla_dense::cholesky(graph, stored.into())
        })
    }
}
