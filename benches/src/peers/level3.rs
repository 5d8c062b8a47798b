//! The level-3 routines, and how NVIDIA's libraries are called for them.

use hybla_check::dense::{Raw, Routine};
use libloading::Library;

use super::{coefficients, letter};
use crate::Outcome;
use crate::library::Handle;

const NO_TRANSPOSE: i32 = 0;
const LOWER: i32 = 0;
const LEFT: i32 = 0;
const NON_UNIT: i32 = 0;

const NAMES: [&str; 9] = ["gemm", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm"];

/// The BLAS's name, without its letter.
#[derive(Clone, Copy)]
pub struct Level3(&'static str);

impl Level3 {
    pub fn of(routine: Routine) -> Option<Self> {
        NAMES.contains(&routine.name).then_some(Self(routine.name))
    }

    pub fn is_in_place(self) -> bool {
        matches!(self.0, "trmm" | "trsm")
    }

    /// cuBLAS and cuBLAS-XT differ only in the ends of their names, and in the type `S` of their sizes.
    ///
    /// # Safety
    ///
    /// The addresses must be of matrices like those of `raw`, where the library expects them.
    pub unsafe fn call<S: Copy + TryFrom<i32>>(
        self,
        (library, handle, [prefix, suffix]): (&Library, Handle, [&str; 2]),
        raw: &Raw,
        [a, b, c]: [Handle; 3],
    ) -> Outcome {
        let name =
            &*format!("{prefix}{}{}{suffix}", letter(raw.precision).to_ascii_uppercase(), self.0);
        let [m, n, k] = [raw.c.shape[0], raw.c.shape[1], raw.a.shape[1]]
            .map(|size| S::try_from(size).ok().expect("no size is negative"));
        let [one, zero] = &coefficients(raw.precision);
        // SAFETY: the libraries' signatures.
        unsafe {
            match self.0 {
                "gemm" => checked!(library, name(
                    handle => Handle, NO_TRANSPOSE => i32, NO_TRANSPOSE => i32, m => S, n => S, k => S,
                    one => &u128, a => Handle, m => S, b => Handle, k => S, zero => &u128, c => Handle, m => S,
                )),
                "symm" | "hemm" => checked!(library, name(
                    handle => Handle, LEFT => i32, LOWER => i32, m => S, n => S,
                    one => &u128, a => Handle, m => S, b => Handle, m => S, zero => &u128, c => Handle, m => S,
                )),
                "syrk" | "herk" => checked!(library, name(
                    handle => Handle, LOWER => i32, NO_TRANSPOSE => i32, n => S, k => S,
                    one => &u128, a => Handle, n => S, zero => &u128, c => Handle, n => S,
                )),
                "syr2k" | "her2k" => checked!(library, name(
                    handle => Handle, LOWER => i32, NO_TRANSPOSE => i32, n => S, k => S,
                    one => &u128, a => Handle, n => S, b => Handle, n => S, zero => &u128, c => Handle, n => S,
                )),
                "trmm" => checked!(library, name(
                    handle => Handle, LEFT => i32, LOWER => i32, NO_TRANSPOSE => i32, NON_UNIT => i32, m => S, n => S,
                    one => &u128, a => Handle, m => S, c => Handle, m => S, c => Handle, m => S,
                )),
                "trsm" => checked!(library, name(
                    handle => Handle, LEFT => i32, LOWER => i32, NO_TRANSPOSE => i32, NON_UNIT => i32, m => S, n => S,
                    one => &u128, a => Handle, m => S, c => Handle, m => S,
                )),
                other => unreachable!("{other} is not among the names"),
            }
        }
    }
}
