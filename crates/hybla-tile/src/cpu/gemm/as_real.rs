//! A small complex product as a real one, since faer's loops for those stop at AVX2.
//!
//! In memory, B and C are real matrices with twice the rows. Each column a of A becomes the two
//! real columns a and ia, which the two parts of an entry of B then multiply.

use std::arch::x86_64::{__m512, __m512d};

use num_complex::Complex;
use num_traits::Float;

use super::Product;
use crate::cpu::Alone;
use crate::cpu::combine::combine;
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::Vector;
use crate::cpu::simd::x86::has_avx512;
use crate::{Block, Coefficient, Element, Scalar};

/// With fewer columns in C, writing A out costs more than the wider vectors save.
const FEWEST_COLUMNS: usize = 8;

impl Product<'_> {
    /// Returns whether it suited. C must be general.
    pub(super) fn try_as_real(&self) -> bool {
        let suits = (self.b.row_stride(), self.c.row_stride()) == (1, 1)
            && self.c.cols() >= FEWEST_COLUMNS
            && has_avx512();
        match self.c.element() {
            Element::C32 if suits => self.multiply_as_real::<__m512>(),
            Element::C64 if suits => self.multiply_as_real::<__m512d>(),
            _ => return false,
        }
        true
    }

    /// `V` holds the parts of its entries.
    fn multiply_as_real<V: Vector<Entry: Float>>(&self)
    where
        Complex<V::Entry>: Scalar,
    {
        let (Self { alpha, a, b, mut beta, c }, [m, _, k]) = (*self, self.shape());
        if beta.im != 0.0 {
            combine::<Complex<V::Entry>>(&Alone, Coefficient::ZERO, c, beta, c);
            beta = Coefficient::ONE;
        }
        let scratch = Scratch::new::<Complex<V::Entry>>(2 * m * k);
        let pairs = scratch.block(c.element(), [m, 2 * k], m);
        let (from, to) = (a.entries::<Complex<V::Entry>>(), scratch.start::<Complex<V::Entry>>());
        let factor = (alpha.im != 0.0).then(|| Complex::from_coefficient(alpha));
        let one: V::Entry = num_traits::one();
        let [a_sign, b_sign] = [&a, &b].map(|block| if block.is_conjugated() { -one } else { one });
        V::enabled(
            #[inline(always)]
            move || {
                for col in 0..k {
                    for row in 0..m {
                        // SAFETY: the entry is inside A, and its two places are inside the scratch.
                        unsafe {
                            let x = from.at(row, col).read();
                            let x = Complex::new(x.re, a_sign * x.im);
                            let x = factor.map_or(x, |factor| factor * x);
                            let turned = Complex::new(-b_sign * x.im, b_sign * x.re);
                            to.add(2 * col * m + row).write(x);
                            to.add((2 * col + 1) * m + row).write(turned);
                        }
                    }
                }
            },
        );
        let alpha = if factor.is_some() { Coefficient::ONE } else { alpha };
        let [a, b, c] = [pairs, b, c].map(parts_of::<V::Entry>);
        Product { alpha, a, b, beta, c }.multiply_in_blocks::<V>();
    }
}

/// The real and imaginary parts in turn, as they lie in memory.
fn parts_of<R: Scalar>(block: Block) -> Block {
    assert!(block.row_stride() == 1 && block.element().bytes() == 2 * size_of::<R>());
    // The stride of a lone column can be any number.
    let (shape, strides) =
        ([2 * block.rows(), block.cols()], [1, block.col_stride().wrapping_mul(2)]);
    // SAFETY: these are the same bytes, and stay read-only if they were.
    let parts = unsafe { Block::from_raw(block.start(), R::ELEMENT, shape, strides) };
    if block.is_writable() { parts } else { parts.read_only() }
}
