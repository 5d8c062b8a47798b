//! METIS's nested dissection, for MUMPS: Debian builds it without, and it is often its best.

use std::ptr::null;

use hybla_check::sparse::System;
use libloading::Library;

use super::line_starts;
use crate::Outcome;
use crate::library::open;

const OPTION_COUNT: usize = 40;
const OK: i32 = 1;

pub fn load() -> Outcome<&'static Library> {
    let library = open(&["libmetis.so.5"])?;
    // METIS cannot be asked for the width of its integers, but it sets every option to -1.
    let mut options = [0; 2 * OPTION_COUNT];
    // SAFETY: METIS 5's signature, with room for options of either width.
    unsafe { call!(library, "METIS_SetDefaultOptions"(options.as_mut_ptr() => *mut i32) -> i32) }?;
    if options[OPTION_COUNT] == 0 { Ok(library) } else { Err("METIS has 64-bit indices".into()) }
}

/// The graph of A + Aᵀ, without loops.
pub struct Graph {
    library: &'static Library,
    starts: Vec<i32>,
    neighbours: Vec<i32>,
}

impl Graph {
    pub fn new<T>(system: &System<T>) -> Outcome<Self> {
        let off_diagonal = system.entries.iter().filter(|(row, col, _)| row != col);
        let mut edges: Vec<_> =
            off_diagonal.flat_map(|&(row, col, _)| [(row, col), (col, row)]).collect();
        edges.sort_unstable();
        edges.dedup();
        i32::try_from(edges.len())?;
        let starts = line_starts(system.order, edges.iter().map(|edge| edge.0));
        Ok(Self {
            library: load()?,
            starts,
            neighbours: edges.iter().map(|edge| edge.1 as i32).collect(),
        })
    }

    /// The step at which each vertex is eliminated, counted from 1.
    pub fn positions(&mut self) -> Outcome<Vec<i32>> {
        let n = self.starts.len() - 1;
        let (mut order, mut positions) = (vec![0; n], vec![0; n]);
        // SAFETY: METIS 5's signature with the 32-bit integers that `load` found, a valid graph, and
        // two outputs with room for each vertex. The nulls are the default weights and options.
        let status = unsafe {
            call!(self.library, "METIS_NodeND"(
                &(n as i32) => &i32, self.starts.as_mut_ptr() => *mut i32, self.neighbours.as_mut_ptr() => *mut i32,
                null() => *const i32, null() => *const i32, order.as_mut_ptr() => *mut i32, positions.as_mut_ptr() => *mut i32,
            ) -> i32)
        }?;
        if status != OK {
            return Err(format!("METIS failed with status {status}").into());
        }
        positions.iter_mut().for_each(|position| *position += 1);
        Ok(positions)
    }
}
