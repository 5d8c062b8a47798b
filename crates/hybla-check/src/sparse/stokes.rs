//! Stokes flow on a staggered grid: the saddle-point matrix [K Bᵀ; B 0].
//!
//! Each cell has a pressure, and a velocity on each of its three upper faces. The cube's lower faces
//! are walls. Beyond its upper ones the pressure is fixed at zero, which gives B full rank.

use super::grid::Grid;
use super::stencil::Stencil;

/// The three components of the velocity one after another, and then the pressures.
pub struct Stokes {
    /// The cells along an edge.
    pub side: usize,
}

impl Stencil for Stokes {
    fn unknowns(&self) -> usize {
        4 * self.side.pow(3)
    }

    fn row(&self, row: usize) -> Vec<(usize, f64)> {
        let (side, cells) = (self.side, self.side.pow(3));
        let (field, cell, strides) = (row / cells, row % cells, [1, side, side * side]);
        let mut entries = Vec::new();
        if let Some(&stride) = strides.get(field) {
            let viscous = Grid::diffusion(side).row(cell).into_iter();
            entries.extend(viscous.map(|(other, value)| (field * cells + other, value)));
            entries.push((3 * cells + cell, -1.0));
            entries.extend(
                (cell / stride % side + 1 < side).then(|| (3 * cells + cell + stride, 1.0)),
            );
        } else {
            for (axis, stride) in strides.into_iter().enumerate() {
                let face = axis * cells + cell;
                entries.push((face, -1.0));
                entries.extend((cell / stride % side > 0).then(|| (face - stride, 1.0)));
            }
        }
        entries
    }

    fn inertia(&self) -> Option<[usize; 3]> {
        let cells = self.side.pow(3);
        Some([3 * cells, cells, 0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_symmetric_and_no_pressure_meets_another() {
        let stokes = Stokes { side: 3 };
        for row in 0..stokes.unknowns() {
            for (col, value) in stokes.row(row) {
                assert!(stokes.row(col).contains(&(row, value)) && row.min(col) < 3 * 27);
            }
        }
        assert_eq!([13, 3 * 27 + 13].map(|row| stokes.row(row).len()), [9, 6]);
    }
}
