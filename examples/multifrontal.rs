//! Solves a sparse system with the multifrontal solver, and shows its tree, times and error.
//!
//! `cargo run --release --example multifrontal` assembles a 3D finite-element problem. Add `-- 64`
//! for 64³ elements, or `-- FILE` to solve with a Matrix Market or Harwell-Boeing matrix instead.

use std::f64::consts::PI;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use hybla::Scalar;
use hybla::ndarray::Array1;
use hybla::num_complex::Complex64;
use hybla::sparse::{Analysis, Options, SparseMatrix};
use hybla_io::{Coordinates, Element, MatrixFile};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const DEFAULT_SIDE: usize = 24;
/// The factors of this mesh take some tens of gigabytes.
const LARGEST_SIDE: usize = 128;

fn main() -> ExitCode {
    let outcome = match std::env::args_os().nth(1) {
        None => solve_poisson(DEFAULT_SIDE),
        Some(argument) => match argument.to_str().and_then(|text| text.parse().ok()) {
            Some(side) => solve_poisson(side),
            None => solve_file(argument.as_ref()),
        },
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn solve<T: Scalar>(a: &SparseMatrix<T>, b: &Array1<T>) -> Result<Array1<T>> {
    println!("matrix:  {} unknowns, {} entries", a.order(), a.entries());

    let started = Instant::now();
    let analysis = Analysis::new(a, &Options::default())?;
    println!(
        "analyse: {:.4} s, {} ordering",
        started.elapsed().as_secs_f64(),
        analysis.forecast().ordering
    );

    let factors = analysis.factor(a)?;
    let tree = factors.statistics();
    println!(
        "tree:    {} fronts, {} deep, the largest of order {}",
        tree.fronts, tree.depth, tree.largest_front
    );
    println!(
        "factors: {:?}, {} entries, {} delayed pivots, {:.2e} flops, {:.1} MiB at the peak",
        factors.method(),
        tree.factor_entries,
        tree.delayed_pivots,
        tree.flops,
        tree.peak_bytes as f64 / f64::from(1 << 20)
    );
    println!("factor:  {}", factors.report());
    let on_gpu = 100.0 * factors.report().gpu_share();
    println!("shares:  CPU {:.1}%, GPU {on_gpu:.1}%", 100.0 - on_gpu);

    let started = Instant::now();
    let solution = factors.solve(b)?;
    println!(
        "solve:   {:.4} s, {} refinement(s)",
        started.elapsed().as_secs_f64(),
        solution.refinements
    );
    println!("backward error: {:.1e}", solution.backward_error);
    Ok(solution.x)
}

/// −Δu = 3π²u in the unit cube with u = 0 on its faces, which u = sin πx sin πy sin πz solves.
fn solve_poisson(side: usize) -> Result {
    if !(2..=LARGEST_SIDE).contains(&side) {
        return Err(format!("the mesh's side must be from 2 to {LARGEST_SIDE} elements").into());
    }
    println!("Poisson's equation on {side}³ trilinear elements");
    let mesh = Mesh { side };
    let (stiffness, load) = mesh.assemble()?;
    let u = solve(&stiffness, &load)?;

    let error_at = |node| Some((u[mesh.unknown(node)?] - mesh.exact(node)).abs());
    let error = cube(side).filter_map(error_at).fold(0.0, f64::max);
    println!("largest error against the exact u: {error:.1e}, which falls with h²");
    if error <= mesh.spacing().powi(2) { Ok(()) } else { Err("the solution is wrong".into()) }
}

fn solve_file(path: &Path) -> Result {
    let file = hybla_io::read_matrix(path)?;
    match file.shape() {
        (rows, cols) if rows != cols => {
            Err(format!("the matrix is {rows}x{cols}, not square").into())
        }
        _ if file.is_complex() => solve_for_ones::<Complex64>(file),
        _ => solve_for_ones::<f64>(file),
    }
}

fn solve_for_ones<T: Scalar + Element>(file: MatrixFile) -> Result {
    let n = file.shape().0;
    let Coordinates { rows, columns, values } = file.into_coordinates::<T>()?;
    if values.len() < n {
        return Err("the matrix is singular: it has fewer entries than rows".into());
    }
    let a = SparseMatrix::from_triplets(n, &rows, &columns, &values)?;
    solve(&a, &a.multiply(&Array1::<T>::ones(n))?).map(drop)
}

type Node = [usize; 3];

/// The unit cube, cut into `side`³ equal elements.
struct Mesh {
    side: usize,
}

impl Mesh {
    /// Each element adds its own 8×8 matrix. `from_triplets` sums those that overlap.
    fn assemble(&self) -> Result<(SparseMatrix<f64>, Array1<f64>)> {
        let n = (self.side - 1).pow(3);
        let (mut rows, mut cols, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let mut load = Array1::zeros(n);
        for [x, y, z] in cube(self.side) {
            let corners = || {
                let nodes = cube(2).map(|[dx, dy, dz]| [x + dx, y + dy, z + dz]);
                nodes.filter_map(|node| Some((node, self.unknown(node)?)))
            };
            for (p, row) in corners() {
                for (q, col) in corners() {
                    let (stiffness, mass) = self.integrals(p, q);
                    rows.push(row);
                    cols.push(col);
                    values.push(stiffness);
                    load[row] += mass * 3.0 * PI * PI * self.exact(q);
                }
            }
        }
        Ok((SparseMatrix::from_triplets(n, &rows, &cols, &values)?, load))
    }

    /// ∫∇φp·∇φq and ∫φp φq over one element, as products of integrals along its edges.
    fn integrals(&self, p: Node, q: Node) -> (f64, f64) {
        let h = self.spacing();
        let [(kx, mx), (ky, my), (kz, mz)] = [0, 1, 2]
            .map(|axis| if p[axis] == q[axis] { (1.0 / h, h / 3.0) } else { (-1.0 / h, h / 6.0) });
        (kx * my * mz + mx * ky * mz + mx * my * kz, mx * my * mz)
    }

    /// Nodes on the faces have none.
    fn unknown(&self, node: Node) -> Option<usize> {
        node.iter().try_fold(0, |index, position| {
            (1..self.side).contains(position).then(|| index * (self.side - 1) + position - 1)
        })
    }

    fn exact(&self, node: Node) -> f64 {
        node.iter().map(|&position| (PI * position as f64 * self.spacing()).sin()).product()
    }

    fn spacing(&self) -> f64 {
        1.0 / self.side as f64
    }
}

fn cube(side: usize) -> impl Iterator<Item = Node> {
    (0..side.pow(3)).map(move |index| [index / side / side, index / side % side, index % side])
}
