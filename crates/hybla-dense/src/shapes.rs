//! How each algorithm cuts its matrices.

use hybla_runtime::Machine;
use hybla_tile::{Element, knob};

/// Tile widths are multiples of this where they can be, to fill cuBLAS's own tiles.
const GRANULE: usize = 128;
/// A transfer that is a small part of the whole hides behind the arithmetic on the rest.
const PANELS_PER_OPERAND: usize = 16;
/// Narrower tiles starve a GPU and are gathered in short runs; wider ones gain nothing.
const DEVICE_GEMM_WIDTHS: (usize, usize) = (512, 2048);
const DEVICE_LU_WIDTHS: (usize, usize) = (256, 1024);
const CPU_LU_WIDTHS: (usize, usize) = (64, 256);
const LARGEST_PANEL_BYTES: usize = 512 << 20;
/// A device should hold a task's tiles and the next task's.
const TILES_PER_DEVICE: usize = 8;

/// The extent of one task of a product: C's tiles are `m` × `n`, and A's are `m` × `k`.
pub(crate) struct ProductTile {
    pub(crate) m: usize,
    pub(crate) n: usize,
    pub(crate) k: usize,
}

pub(crate) fn product_tile(
    machine: Machine,
    element: Element,
    [m, n, k]: [usize; 3],
) -> ProductTile {
    let most_entries =
        LARGEST_PANEL_BYTES.min(machine.device_memory / TILES_PER_DEVICE) / element.bytes();
    let (rows, cols) = match machine.forced_tile {
        Some(width) => (width, width),
        // The team cuts a product into pieces by itself.
        None if machine.devices == 0 => return ProductTile { m, n, k },
        None => {
            let side = (m as f64 * n as f64).sqrt() as usize;
            let width =
                width_for(machine, side, DEVICE_GEMM_WIDTHS).min(most_entries.isqrt().max(1));
            // Tiles of a thin C keep their area, as far as that leaves panels to overlap.
            let stretch = |len: usize, other: usize| {
                (width * width / other).min(len / PANELS_PER_OPERAND).max(width)
            };
            (stretch(m, n), stretch(n, m))
        }
    };
    let longest = rows.min(m).max(cols.min(n));
    let least_depth = machine.forced_tile.unwrap_or(1);
    ProductTile { m: rows, n: cols, k: balanced(k, (most_entries / longest).max(least_depth)) }
}

/// The width of the full-height block columns of a factorization, or of its right-hand sides.
pub(crate) fn column_width(machine: Machine, element: Element, rows: usize, cols: usize) -> usize {
    match machine.forced_tile {
        Some(width) => width,
        None if machine.threads == 1 && machine.devices == 0 => cols,
        None if machine.devices == 0 => width_for(machine, cols, CPU_LU_WIDTHS),
        None => {
            let fitting = machine.device_memory / TILES_PER_DEVICE / element.bytes() / rows.max(1);
            width_for(machine, cols / knob("K_LUDIV", 1), DEVICE_LU_WIDTHS)
                .min(fitting.max(CPU_LU_WIDTHS.0))
        }
    }
}

fn width_for(machine: Machine, len: usize, (narrowest, widest): (usize, usize)) -> usize {
    let width = len.div_ceil(PANELS_PER_OPERAND);
    if machine.forced_split && width < narrowest {
        return width.next_multiple_of(16).max(16);
    }
    width.next_multiple_of(GRANULE.min(narrowest)).clamp(narrowest, widest)
}

/// The width of the fewest equal parts of at most about `limit`.
fn balanced(len: usize, limit: usize) -> usize {
    len.div_ceil(len.div_ceil(limit).max(1))
}
