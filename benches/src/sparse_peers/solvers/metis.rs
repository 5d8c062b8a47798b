//! METIS's nested dissection, for MUMPS: Debian builds it without, and it is often its best.

use std::ptr::{null, null_mut};

use libloading::Library;

use super::open;
use crate::Outcome;
use crate::problem::{Problem, Value, column_starts};

type SetDefaultOptions = unsafe extern "C" fn(*mut i32) -> i32;
type NodeNd = unsafe extern "C" fn(
    vertices: *const i32,
    starts: *mut i32,
    neighbours: *mut i32,
    weights: *mut i32,
    options: *const i32,
    order: *mut i32,
    positions: *mut i32,
) -> i32;

const OPTION_COUNT: usize = 40;
const OK: i32 = 1;

pub fn load() -> Outcome<&'static Library> {
    let library = open(&["libmetis.so.5"])?;
    // METIS cannot be asked for the width of its integers, but it sets every option to -1.
    let mut options = [0; 2 * OPTION_COUNT];
    // SAFETY: METIS 5's signature, with room for options of either width.
    unsafe { library.get::<SetDefaultOptions>("METIS_SetDefaultOptions")?(options.as_mut_ptr()) };
    if options[OPTION_COUNT] == 0 { Ok(library) } else { Err("METIS has 64-bit indices".into()) }
}

/// The graph of A + Aᵀ, without loops.
pub struct Graph {
    node_nd: NodeNd,
    starts: Vec<i32>,
    neighbours: Vec<i32>,
}

impl Graph {
    pub fn new<T: Value>(problem: &Problem<T>) -> Outcome<Self> {
        // SAFETY: METIS 5's signature, with the 32-bit integers that `load` found.
        let node_nd = unsafe { *load()?.get("METIS_NodeND")? };
        let off_diagonal = problem.entries.iter().filter(|entry| entry.row != entry.column);
        let mut edges: Vec<_> =
            off_diagonal.flat_map(|it| [(it.row, it.column), (it.column, it.row)]).collect();
        edges.sort_unstable();
        edges.dedup();
        i32::try_from(edges.len())?;
        let starts = column_starts(problem.order, edges.iter().map(|edge| edge.0));
        Ok(Self { node_nd, starts, neighbours: edges.iter().map(|edge| edge.1 as i32).collect() })
    }

    /// The step at which each vertex is eliminated, counted from 1.
    pub fn positions(&mut self) -> Outcome<Vec<i32>> {
        let n = self.starts.len() - 1;
        let (mut order, mut positions) = (vec![0; n], vec![0; n]);
        // SAFETY: a valid graph, and two outputs with room for each vertex. The nulls are defaults.
        let status = unsafe {
            (self.node_nd)(
                &(n as i32),
                self.starts.as_mut_ptr(),
                self.neighbours.as_mut_ptr(),
                null_mut(),
                null(),
                order.as_mut_ptr(),
                positions.as_mut_ptr(),
            )
        };
        if status != OK {
            return Err(format!("METIS failed with status {status}").into());
        }
        positions.iter_mut().for_each(|position| *position += 1);
        Ok(positions)
    }
}
