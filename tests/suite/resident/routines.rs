//! Every routine gives for resident operands what it gives for arrays.

use hybla::Diagonal::{NonUnit, Unit};
use hybla::Side::{Left, Right};
use hybla::Triangle::{Lower, Upper};
use hybla::num_complex::Complex64;
use hybla::{Operand, OperandMut, Result, Runtime, adjoint, conj, transpose};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{N, ONE, ZERO, assert_close, computed, near_identity, resident, rig};
use crate::harness::{Backend, Matrix, backend, complex, random, s};

on_backends!(all_resident:
    inline, scheduled, emulated, emulated_split, emulated_automatic, emulated_tight,
    emulated_below_a_tile;
    gpu, gpu_split, gpu_tight
);
on_backends!(mixed_with_arrays: inline, emulated, emulated_split, emulated_tight; gpu, gpu_split);
on_backends!(a_random_sequence:
    scheduled, emulated, emulated_split, emulated_automatic, emulated_tight;
    gpu, gpu_split, gpu_tight
);

#[rustfmt::skip]
const ROUTINES: [&str; 22] = [
    "gemm", "gemm of views", "gemm over C", "matmul", "symm", "hemm", "syrk", "herk", "syr2k",
    "her2k", "trmm", "trsm", "solve", "lstsq", "lu", "cholesky", "qr", "apply_q", "solve in place",
    "lu in place", "cholesky in place", "qr in place",
];

/// Leaves in C a result that is linear in B and C. A must be [`near_identity`].
fn call(
    runtime: &Runtime,
    routine: &str,
    a: &impl Operand<Elem = Complex64>,
    b: &impl Operand<Elem = Complex64>,
    c: &mut impl OperandMut<Elem = Complex64>,
) -> Result<()> {
    let (alpha, beta, identity) = (complex(0.5, -0.25), complex(0.25, 0.5), Matrix::eye(N));
    if routine.ends_with("in place") && routine != "solve in place" {
        runtime.gemm(ONE, &identity, a, ZERO, c)?;
    }
    let x = match routine {
        "matmul" => runtime.matmul(a, b)?,
        "solve" => runtime.solve(&transpose(a), b)?,
        "lstsq" => runtime.lstsq(a, b)?,
        "lu" => runtime.lu_factor(a)?.solve_adjoint(b)?,
        "cholesky" => runtime.cholesky(&adjoint(a), Upper)?.solve(b)?,
        "qr" => runtime.qr(a)?.solve_transposed(b)?,
        "lu in place" => return runtime.lu_factor_in_place(c).map(drop),
        "cholesky in place" => return runtime.cholesky_in_place(c, Lower).map(drop),
        "qr in place" => return runtime.qr_in_place(c).map(drop),
        _ => {
            let report = match routine {
                "gemm" => runtime.gemm(alpha, a, b, beta, c),
                "gemm of views" => runtime.gemm(alpha, &adjoint(a), &transpose(b), beta, c),
                "gemm over C" => runtime.gemm(ONE, &conj(b), a, ZERO, c),
                "symm" => runtime.symm(Left, Upper, alpha, a, b, beta, c),
                "hemm" => runtime.hemm(Right, Lower, alpha, a, &adjoint(b), beta, c),
                "syrk" => runtime.syrk(Lower, alpha, &transpose(a), ZERO, c),
                "herk" => runtime.herk(Upper, 0.5, a, 0.75, c),
                "syr2k" => runtime.syr2k(Upper, alpha, a, b, beta, c),
                "her2k" => runtime.her2k(Lower, alpha, &adjoint(a), &adjoint(b), 0.5, c),
                "trmm" => runtime.trmm(Right, Upper, Unit, ONE, a, c),
                "trsm" => runtime.trsm(Left, Lower, NonUnit, ONE, &adjoint(a), c),
                "apply_q" => runtime.qr(a)?.apply_q(Right, c),
                "solve in place" => runtime.lu_factor(a)?.solve_in_place(c),
                _ => unreachable!("{routine}"),
            };
            return report.map(drop);
        }
    };
    runtime.gemm(ONE, &identity, &x, ZERO, c).map(drop)
}

/// A, B and C, and what each routine makes of that C when they are arrays on the CPU.
fn expectations() -> ([Matrix; 3], [(&'static str, Matrix); ROUTINES.len()]) {
    let (cpu, operands) =
        (rig(&backend::inline()), [near_identity(1), random((N, N), 2), random((N, N), 3)]);
    let results = ROUTINES.map(|routine| {
        let mut c = operands[2].clone();
        call(&cpu, routine, &operands[0], &operands[1], &mut c).unwrap();
        (routine, c)
    });
    (operands, results)
}

fn all_resident(backend: Backend) {
    let (rig, ([a, b, c], results)) = (rig(&backend), expectations());
    for (orders, start_on_device) in [
        ([false, false, false], true),
        ([true, true, true], true),
        ([false, true, true], false),
        ([true, true, false], false),
    ] {
        let make = |values, column_major| match start_on_device {
            true => computed(&rig, values, column_major),
            false => resident(values, column_major),
        };
        for (routine, expected) in &results {
            let (a, b, mut c) = (make(&a, orders[0]), make(&b, orders[1]), make(&c, orders[2]));
            call(&rig, routine, &a, &b, &mut c).unwrap();
            assert_close(&c.view().unwrap(), expected, &format!("{routine}, {orders:?}"));
        }
    }
}

fn mixed_with_arrays(backend: Backend) {
    let (rig, ([a, b, c], results)) = (rig(&backend), expectations());
    let (resident_a, resident_b) = (computed(&rig, &a, true), computed(&rig, &b, false));
    for (routine, expected) in &results {
        let mut plain_c = c.clone();
        call(&rig, routine, &resident_a, &resident_b, &mut plain_c).unwrap();
        assert_close(&plain_c, expected, &format!("{routine} into an array"));

        let mut resident_c = computed(&rig, &c, true);
        call(&rig, routine, &a, &b, &mut resident_c).unwrap();
        assert_close(&resident_c.into_array().unwrap(), expected, &format!("{routine} of arrays"));
    }
    assert_eq!(resident_a.view().unwrap(), a);
    assert_eq!(resident_b.view().unwrap(), b);
}

/// Now and then a call goes to a runtime with other tiles, so that the matrices move.
fn a_random_sequence(backend: Backend) {
    let other = rig(&Backend { tile: Some(11), ..backend::emulated() });
    let (cpu, rig) = (rig(&backend::inline()), rig(&backend));
    for seed in 0..3 {
        let mut draws = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut draw = |below: usize| draws.random_range(0..below);
        let (a, resident_a) = (near_identity(seed), resident(&near_identity(seed), seed == 1));
        let mut pairs = [0, 1, 2].map(|index| {
            let values = random((N, N), 10 * seed + index);
            (resident(&values, index == 1), values)
        });
        for step in 0..80 {
            let what = format!("seed {seed}, step {step}");
            let target = draw(3);
            let [(b, plain_b), (c, plain_c)] =
                pairs.get_disjoint_mut([(target + 1 + draw(2)) % 3, target]).unwrap();
            let [rows, cols] = [draw(N), draw(N)].map(|start| start..start + 1 + draw(N - start));
            let part = s![rows.clone(), cols.clone()];
            match draw(8) {
                0 => {
                    let found = c.read(rows, cols).unwrap();
                    let mut whole = plain_c.clone();
                    whole.slice_mut(part).assign(&found);
                    assert_close(&whole, plain_c, &what);
                }
                1 => {
                    let values = random((rows.len(), cols.len()), step);
                    c.view_mut().unwrap().slice_mut(part).assign(&values);
                    plain_c.slice_mut(part).assign(&values);
                }
                kind => {
                    let routine = ROUTINES[draw(ROUTINES.len())];
                    call(if kind == 2 { &other } else { &rig }, routine, &resident_a, b, c)
                        .unwrap();
                    call(&cpu, routine, &a, plain_b, plain_c).unwrap();
                }
            }
        }
        for (matrix, plain) in &pairs {
            assert_close(&matrix.view().unwrap(), plain, &format!("seed {seed}, at the end"));
        }
    }
}
