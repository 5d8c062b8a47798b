//! The launch of a panel of LDLᵀ.

use hybla_kernels::{Kernel, LDL_THREADS, OFFER_BYTES, WIDEST_LDL_PANEL};
use hybla_tile::Block;
use hybla_tile::indefinite::{Mirror, check_panel, lower_view, runs_backwards};

use super::CudaKernels;
use super::launch::{Grid, launch, writable_matrix};
use crate::Result;
use crate::cuda::status::narrow;

impl CudaKernels<'_> {
    pub(super) fn launch_ldl_panel(&self, a: Block, pivots: Block, workspace: Block) -> Result {
        check_panel(&a, &pivots, &workspace);
        assert!(pivots.rows() <= WIDEST_LDL_PANEL);
        // The count of arrivals takes the place of one offer, and each block makes two.
        let most_blocks = self.resident_blocks.min((self.offers.bytes() / OFFER_BYTES - 1) / 2);
        let blocks = a.rows().div_ceil(LDL_THREADS).min(most_blocks).max(1);
        let (arrivals, offers) = (self.offers.address(), self.offers.address() + OFFER_BYTES);
        self.fill(&self.offers, OFFER_BYTES, 0)?;

        let (element, is_upper) = (a.element(), runs_backwards(&a));
        let (hermitian, backwards) = (i32::from(Mirror::of(&a).conjugates()), i32::from(is_upper));
        let workspace =
            writable_matrix(if is_upper { workspace.upside_down() } else { workspace })?;
        let (a, width, records) =
            (writable_matrix(lower_view(a))?, narrow(pivots.rows())?, pivots.start());
        let grid = Grid::new([blocks, 1], LDL_THREADS);
        // SAFETY: these are the kernel's arguments, and `offers` has room for this grid.
        unsafe {
            launch!(self, Kernel::LdlPanel, element, grid;
                a, workspace, records, width, hermitian, backwards, arrivals, offers)
        }
    }
}
