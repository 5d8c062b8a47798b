//! Keeps a caller's own array on a device between the routines of one driver.

use hybla_runtime::{Machine, Resident};

use crate::tuning::FEWEST_ENTRIES_KEPT;
use crate::{Computation, MatrixRef, Result, Routine};

/// An operand that may be read, or factored in place. The device's copy goes when this is dropped.
pub(super) struct Kept<'m> {
    matrix: MatrixRef<'m>,
    borrowed: Option<Resident>,
}

/// One that is used as it is.
impl<'m> From<MatrixRef<'m>> for Kept<'m> {
    #[inline(always)]
    fn from(matrix: MatrixRef<'m>) -> Self {
        Self { matrix, borrowed: None }
    }
}

impl Kept<'_> {
    #[inline(always)]
    pub(super) fn get(&self) -> MatrixRef<'_> {
        MatrixRef { resident: self.matrix.resident.or(self.borrowed.as_ref()), ..self.matrix }
    }
}

impl Computation<'_> {
    /// Lets A stay on the device that the `first` routine would get, if that is worth it.
    #[inline(always)]
    pub(super) fn keep<'m, 'r>(
        &mut self,
        a: MatrixRef<'m>,
        first: &impl Routine<'r>,
    ) -> Result<Kept<'m>> {
        let is_wanted = a.resident.is_none() && self.device_for(a, first)?.is_some();
        // SAFETY: drivers drop it before they return, and meanwhile reach A only through it.
        let borrowed = if is_wanted { unsafe { Resident::borrowing(a.block) } } else { None };
        Ok(Kept { matrix: a, borrowed })
    }

    /// The machine of a routine, if it has one device, on which a large A would leave ample room.
    #[inline(always)]
    pub(super) fn device_for<'r>(
        &mut self,
        a: MatrixRef,
        routine: &impl Routine<'r>,
    ) -> Result<Option<Machine>> {
        let is_large = a.rows().saturating_mul(a.cols()) >= FEWEST_ENTRIES_KEPT;
        if !is_large && self.required_engine().settings().tile.is_none() {
            return Ok(None);
        }
        let machine = self.machine_for(routine)?;
        Ok((machine.devices == 1 && a.bytes() <= machine.device_memory / 2).then_some(machine))
    }
}
