//! Which parts of a resident matrix are valid where, whatever tilings have been used on it.

use std::ops::Range;

/// A rectangle, as its rows and its columns.
pub(crate) type Area = [Range<usize>; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Copies {
    Host,
    Device,
    Both,
}

/// A grid that is cut wherever an area has ever had an edge.
pub(super) struct Coverage {
    /// By axis, from 0 to the extent.
    cuts: [Vec<usize>; 2],
    /// By row and column of the grid.
    cells: Vec<Vec<Copies>>,
}

impl Coverage {
    pub(super) fn uniform(shape: [usize; 2], copies: Copies) -> Self {
        Self { cuts: shape.map(|len| vec![0, len]), cells: vec![vec![copies]] }
    }

    /// The pieces of `area` that have exactly these copies.
    pub(super) fn find(&self, area: &Area, copies: Copies) -> impl Iterator<Item = Area> {
        let clip = move |axis: usize, index: usize| {
            self.cuts[axis][index].max(area[axis].start)
                ..self.cuts[axis][index + 1].min(area[axis].end)
        };
        let cells =
            self.overlapping(0, area).flat_map(|i| self.overlapping(1, area).map(move |j| (i, j)));
        cells
            .filter(move |&(i, j)| self.cells[i][j] == copies)
            .map(move |(i, j)| [clip(0, i), clip(1, j)])
    }

    pub(super) fn update(&mut self, area: &Area, change: impl Fn(Copies) -> Copies) {
        for (axis, range) in area.iter().enumerate() {
            self.cut(axis, range.start);
            self.cut(axis, range.end);
        }
        for i in self.overlapping(0, area) {
            for j in self.overlapping(1, area) {
                self.cells[i][j] = change(self.cells[i][j]);
            }
        }
    }

    /// Removes the cuts that no longer separate anything.
    pub(super) fn simplify(&mut self) {
        for i in (1..self.cells.len()).rev() {
            if self.cells[i] == self.cells[i - 1] {
                self.cells.remove(i);
                self.cuts[0].remove(i);
            }
        }
        for j in (1..self.cells[0].len()).rev() {
            if self.cells.iter().all(|row| row[j] == row[j - 1]) {
                self.cells.iter_mut().for_each(|row| _ = row.remove(j));
                self.cuts[1].remove(j);
            }
        }
    }

    fn overlapping(&self, axis: usize, area: &Area) -> Range<usize> {
        if area[axis].is_empty() {
            return 0..0;
        }
        let cuts = &self.cuts[axis];
        cuts.partition_point(|&cut| cut <= area[axis].start) - 1
            ..cuts.partition_point(|&cut| cut < area[axis].end)
    }

    fn cut(&mut self, axis: usize, at: usize) {
        let Err(index) = self.cuts[axis].binary_search(&at) else { return };
        self.cuts[axis].insert(index, at);
        if axis == 0 {
            self.cells.insert(index, self.cells[index - 1].clone());
        } else {
            self.cells.iter_mut().for_each(|row| row.insert(index, row[index - 1]));
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const KINDS: [Copies; 3] = [Copies::Host, Copies::Device, Copies::Both];

    #[test]
    fn it_agrees_with_a_record_of_every_entry() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let (mut coverage, mut plain) =
            (Coverage::uniform([9, 7], Copies::Host), [[Copies::Host; 7]; 9]);
        let entries =
            |[rows, cols]: Area| rows.flat_map(move |i| cols.clone().map(move |j| (i, j)));
        for round in 0..500 {
            let [changed, asked]: [Area; 2] = [(); 2].map(|()| {
                [9, 7].map(|len| {
                    let start = random.random_range(0..=len);
                    start..random.random_range(start..=len)
                })
            });
            coverage.update(&changed, |_| KINDS[round % 3]);
            entries(changed).for_each(|(i, j)| plain[i][j] = KINDS[round % 3]);
            if round % 4 == 0 {
                coverage.simplify();
            }
            for copies in KINDS {
                let mut found: Vec<_> = coverage.find(&asked, copies).flat_map(entries).collect();
                found.sort_unstable();
                assert_eq!(
                    found,
                    entries(asked.clone())
                        .filter(|&(i, j)| plain[i][j] == copies)
                        .collect::<Vec<_>>()
                );
            }
        }
        coverage.update(&[0..9, 0..7], |_| Copies::Both);
        coverage.simplify();
        assert_eq!(coverage.cells, [[Copies::Both]]);
    }
}
