//! An LU whose factors serve only the next routine, and so never come home from a device.

use hybla_runtime::{Graph, Intent, Steps};

use super::{Lu, tiled};
use crate::{MatrixRef, Routine};

/// Its matrix is resident scratch, with an original. A device's failure fails the routine.
pub(crate) struct TransientLu<'m>(pub(crate) Lu<'m>);

impl<'m> Routine<'m> for TransientLu<'m> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        self.0.operands()
    }

    fn multiply_adds(&self) -> f64 {
        self.0.multiply_adds()
    }

    fn steps(&self) -> Steps {
        self.0.steps()
    }

    fn writing(&self) -> Intent {
        Intent::Write
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        graph.forgo_recovery();
        tiled::factor(graph, self.0.a, self.0.pivots, self.writing());
    }
}
