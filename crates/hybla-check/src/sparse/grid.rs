//! Operators on a cubic grid of cells. Each function gives the columns and values of one row.

const DIAGONAL: f64 = 6.0;

/// The 7-point operator, with these values below and above the diagonal.
pub fn seven_point(side: usize, row: usize, [below, above]: [f64; 2]) -> Vec<(usize, f64)> {
    let neighbours = [1, side, side * side].into_iter().flat_map(move |stride| {
        let position = row / stride % side;
        [
            (position > 0).then(|| (row - stride, below)),
            (position + 1 < side).then(|| (row + stride, above)),
        ]
    });
    neighbours.flatten().chain([(row, DIAGONAL)]).collect()
}

/// Stokes flow on a staggered grid: the saddle-point matrix [K Bᵀ; B 0]. The three components of
/// the velocity come one after another, and then the pressures.
///
/// Each cell has a pressure, and a velocity on each of its three upper faces. The cube's lower faces
/// are walls. Beyond its upper ones the pressure is fixed at zero, which gives B full rank.
pub fn stokes(side: usize, row: usize) -> Vec<(usize, f64)> {
    let cells = side.pow(3);
    let (field, cell, strides) = (row / cells, row % cells, [1, side, side * side]);
    let mut entries = Vec::new();
    if let Some(&stride) = strides.get(field) {
        let viscous = seven_point(side, cell, [-1.0; 2]).into_iter();
        entries.extend(viscous.map(|(other, value)| (field * cells + other, value)));
        entries.push((3 * cells + cell, -1.0));
        entries.extend((cell / stride % side + 1 < side).then(|| (3 * cells + cell + stride, 1.0)));
    } else {
        for (axis, stride) in strides.into_iter().enumerate() {
            let face = axis * cells + cell;
            entries.push((face, -1.0));
            entries.extend((cell / stride % side > 0).then(|| (face - stride, 1.0)));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_coupled_to_its_neighbours_inside_the_grid() {
        let row = |row| seven_point(3, row, [-1.3, -0.7]);
        assert_eq!(row(2), [(1, -1.3), (5, -0.7), (11, -0.7), (2, 6.0)]);
        assert_eq!(row(13).len(), 7);
    }

    #[test]
    fn stokes_flow_is_symmetric_and_no_pressure_meets_another() {
        for row in 0..4 * 27 {
            for (col, value) in stokes(3, row) {
                assert!(stokes(3, col).contains(&(row, value)) && row.min(col) < 3 * 27);
            }
        }
        assert_eq!([13, 3 * 27 + 13].map(|row| stokes(3, row).len()), [9, 6]);
    }
}
