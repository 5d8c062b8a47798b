//! The 7-point operator on a cubic grid.

use super::stencil::Stencil;

const DIAGONAL: f64 = 6.0;

pub struct Grid {
    side: usize,
    below: f64,
    above: f64,
}

impl Grid {
    pub fn diffusion(side: usize) -> Self {
        Self { side, below: -1.0, above: -1.0 }
    }

    pub fn convection_diffusion(side: usize) -> Self {
        Self { side, below: -1.3, above: -0.7 }
    }
}

impl Stencil for Grid {
    fn unknowns(&self) -> usize {
        self.side.pow(3)
    }

    fn row(&self, row: usize) -> Vec<(usize, f64)> {
        let Self { side, below, above } = *self;
        let neighbours = [1, side, side * side].into_iter().flat_map(move |stride| {
            let position = row / stride % side;
            [
                (position > 0).then(|| (row - stride, below)),
                (position + 1 < side).then(|| (row + stride, above)),
            ]
        });
        neighbours.flatten().chain([(row, DIAGONAL)]).collect()
    }

    fn inertia(&self) -> Option<[usize; 3]> {
        (self.below == self.above).then_some([self.unknowns(), 0, 0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_coupled_to_its_neighbours_inside_the_grid() {
        let row = |row| Grid::convection_diffusion(3).row(row);
        assert_eq!(row(2), [(1, -1.3), (5, -0.7), (11, -0.7), (2, 6.0)]);
        assert_eq!(row(13).len(), 7);
    }
}
