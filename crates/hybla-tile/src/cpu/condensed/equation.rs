//! The secular equation 1 + Σ wᵢ / (pᵢ − λ) = 0, and the sums that make vectors of its roots.
//!
//! For singular values, p and λ are squares. Poles and origins are still kept as their roots, and a
//! difference of squares is taken as a product, so that it keeps its digits.

use std::iter::{StepBy, repeat_n};
use std::ops::Range;

use crate::cpu::scratch::vector_for;
use crate::cpu::simd::Vector;

/// Two of the widest vectors.
const PADDING: usize = 16;
/// Three are usual. After these, every other step bisects.
const TRUSTED_STEPS: usize = 12;
/// Deflation leaves no root nearer to a pole.
const LEAST_OFFSET: f64 = 1e-110;

pub(super) trait Doubles: Vector<Entry = f64> {}
impl<V: Vector<Entry = f64>> Doubles for V {}

/// Numbers between others that change no sum, so that loops need no ragged ends.
pub(super) struct Padded(Vec<f64>);

impl Padded {
    pub(super) fn new(numbers: impl ExactSizeIterator<Item = f64>, padding: f64) -> Self {
        let mut all = vector_for(numbers.len() + 2 * PADDING);
        all.extend(repeat_n(padding, PADDING).chain(numbers).chain(repeat_n(padding, PADDING)));
        Self(all)
    }

    pub(super) fn numbers(&self) -> &[f64] {
        &self.0[PADDING..self.0.len() - PADDING]
    }

    /// Two vectors from a place that counts the padding.
    #[inline(always)]
    fn pair<V: Doubles>(&self, place: usize) -> [V; 2] {
        let entries = self.0[place..place + 2 * V::LANES].as_ptr();
        // SAFETY: the slice holds both.
        unsafe { [V::load(entries), V::load(entries.add(V::LANES))] }
    }
}

/// The places of the pairs of vectors that cover the indices before `end`.
#[inline(always)]
fn before<V: Vector>(end: usize) -> StepBy<Range<usize>> {
    (PADDING + end - end.next_multiple_of(2 * V::LANES)..PADDING + end).step_by(2 * V::LANES)
}

/// Those for some indices that go on to the last.
#[inline(always)]
fn onwards<V: Vector>(indices: Range<usize>) -> StepBy<Range<usize>> {
    (PADDING + indices.start..PADDING + indices.end).step_by(2 * V::LANES)
}

/// A root, as an offset from the nearer pole. Its distance from every pole then has all its digits.
#[derive(Clone, Copy, Default)]
pub(super) struct Root {
    pub(super) origin: f64,
    pub(super) offset: f64,
}

pub(super) struct Equation {
    pub(super) is_squared: bool,
    /// Strictly ascending, of size one at most or so, and padded with a far pole.
    pub(super) poles: Padded,
    /// Positive, and padded with zeros.
    pub(super) weights: Padded,
}

/// Σ w/δ, Σ w/δ² and Σ w/δ³ over some poles at distances δ, and Σ |w/δ|.
type Sums = [f64; 4];

impl Equation {
    #[inline(always)]
    fn gap(&self, pole: f64, origin: f64) -> f64 {
        if self.is_squared { (pole - origin) * (pole + origin) } else { pole - origin }
    }

    #[inline(always)]
    fn gaps<V: Doubles>(&self, poles: V, origins: V) -> V {
        let gaps = poles.minus(origins);
        if self.is_squared { gaps.times(poles.minus(V::zero().minus(origins))) } else { gaps }
    }

    /// 1/δ for two vectors of poles. Division is the slowest step, so they share one.
    #[inline(always)]
    fn reciprocals<V: Doubles>(&self, place: usize, root: Root) -> [V; 2] {
        let ([x, y], origin) = (self.poles.pair::<V>(place), V::splat(root.origin));
        let x = self.gaps(x, origin).minus(V::splat(root.offset));
        let y = self.gaps(y, origin).minus(V::splat(root.offset));
        let both = V::splat(1.0).over(x.times(y));
        [both.times(y), both.times(x)]
    }

    #[inline(always)]
    fn add_terms<V: Doubles>(&self, place: usize, at: Root, sums: &mut [V; 3]) {
        let ([x, y], [v, w]) = (self.reciprocals::<V>(place, at), self.weights.pair::<V>(place));
        let (v, w) = (v.times(x), w.times(y));
        let (slope_x, slope_y) = (v.times(x), w.times(y));
        sums[0] = sums[0].minus(V::zero().minus(v).minus(w));
        sums[1] = sums[1].minus(V::zero().minus(slope_x).minus(slope_y));
        sums[2] = sums[2].plus_product(slope_x, x).plus_product(slope_y, y);
    }

    /// Over all poles but `pair` and the next. The far ones come first, as their terms are small.
    #[inline(always)]
    fn sums_around<V: Doubles>(&self, pair: usize, at: Root) -> Sums {
        let mut sums = [V::zero(); 3];
        for place in before::<V>(pair) {
            self.add_terms(place, at, &mut sums);
        }
        let below = std::mem::replace(&mut sums[0], V::zero());
        for place in onwards::<V>(pair + 2..self.poles.numbers().len()).rev() {
            self.add_terms(place, at, &mut sums);
        }
        let (below, above) = (below.sum(), sums[0].sum());
        [below + above, sums[1].sum(), sums[2].sum(), above - below]
    }

    /// The root above pole `index`, as exact as if each term had an error of `epsilon` or so.
    #[inline(always)]
    pub(super) fn root<V: Doubles>(&self, index: usize, epsilon: f64) -> Root {
        let (poles, weights) = (self.poles.numbers(), self.weights.numbers());
        if poles.len() == 1 {
            return Root { origin: poles[0], offset: weights[0] };
        }
        let pair = index.min(poles.len() - 2);
        let (mut near, mut other) = (index, 2 * pair + 1 - index);
        let mut distance = match index == pair {
            true => self.gap(poles[other], poles[near]) / 2.0,
            false => weights.iter().sum(),
        };
        let mut sums = self.sums_around::<V>(pair, Root { origin: poles[near], offset: distance });
        let mut side = 1.0;
        if index == pair && (1.0 + sums[0]) * distance < weights[near] - weights[other] {
            (near, other, side) = (other, near, -1.0);
        }
        let (origin, weight) = (poles[near], weights[near]);
        let to_other = self.gap(poles[other], origin);
        let to_beyond = self.gap(self.poles.0[PADDING + 2 * near - other], origin);
        let mut bracket = [LEAST_OFFSET, if index == pair { distance } else { 2.0 * distance }];
        for step in 0.. {
            // From here on the axis points from the origin to the root, and the sums lack only the origin.
            let offset = side * distance;
            let reciprocal = 1.0 / (to_other - offset);
            let term = weights[other] * reciprocal;
            let rest = side * (1.0 + sums[0] + term);
            let slope = sums[1] + term * reciprocal;
            let bend = side * (sums[2] + term * reciprocal * reciprocal) / slope;
            let noise = epsilon * (1.0 + sums[3] + term.abs());

            let next = root_of_model(weight, distance, [rest, slope, bend]);
            // Within a quarter of the way to another pole, the model's error is under twice this bound.
            let reach = (to_other - offset).abs().min((to_beyond - offset).abs());
            let stride = (next - distance).abs();
            if next > 0.0
                && 4.0 * stride <= reach
                && 4.0 * slope * stride * stride * stride <= noise * reach * reach
            {
                return Root { origin, offset: side * next };
            }
            let excess = rest * distance - weight;
            bracket[usize::from(excess > 0.0)] = distance;
            let [low, high] = bracket.map(f64::to_bits);
            if excess.abs() <= 2.0 * noise * distance || high <= low + 1 {
                break;
            }
            let is_trusted = step < TRUSTED_STEPS || step % 2 == 0;
            distance = match is_trusted && bracket[0] < next && next < bracket[1] {
                true => next,
                // Halving the floating-point numbers between them ends within 64 times.
                false => f64::from_bits(low.midpoint(high)),
            };
            sums = self.sums_around::<V>(pair, Root { origin, offset: side * distance });
        }
        Root { origin, offset: side * distance }
    }

    /// The weight of pole `index` for which the computed roots are exact, by Löwner's formula.
    /// Vectors from any other weights would not be orthogonal. The roots are padded like the poles.
    #[inline(always)]
    pub(super) fn exact_weight<V: Doubles>(&self, index: usize, roots: [&Padded; 2]) -> f64 {
        let ([origins, offsets], poles) = (roots, self.poles.numbers());
        let (pole, mut product) = (V::splat(poles[index]), V::splat(1.0));
        for places in [before::<V>(index), onwards::<V>(index + 1..poles.len())] {
            for place in places {
                let ([p, q], [x, y]) = (self.poles.pair::<V>(place), origins.pair::<V>(place));
                let [s, t] = offsets.pair::<V>(place);
                let to_roots = self.gaps(pole, x).minus(s).times(self.gaps(pole, y).minus(t));
                let to_poles = self.gaps(pole, p).times(self.gaps(pole, q));
                product = product.times(to_roots.over(to_poles));
            }
        }
        let mut lanes = [1.0; PADDING / 2];
        // SAFETY: the slice has room for them.
        unsafe { product.store(lanes[..V::LANES].as_mut_ptr()) };
        let own = offsets.numbers()[index] - self.gap(poles[index], origins.numbers()[index]);
        own * lanes[..V::LANES].iter().product::<f64>()
    }

    /// For the vector v of entries z/δ: Σ v², Σ (p·v)² if it is squared, and v's products with `ends`.
    #[inline(always)]
    pub(super) fn measure<V: Doubles>(
        &self,
        root: Root,
        z: &Padded,
        ends: &[Padded; 2],
    ) -> [f64; 4] {
        let mut sums = [V::zero(); 4];
        for place in onwards::<V>(0..self.poles.numbers().len()) {
            let (reciprocals, z) = (self.reciprocals::<V>(place, root), z.pair::<V>(place));
            let (first, last) = (ends[0].pair::<V>(place), ends[1].pair::<V>(place));
            for half in 0..2 {
                let entries = z[half].times(reciprocals[half]);
                sums[0] = sums[0].plus_product(entries, entries);
                if self.is_squared {
                    let left = entries.times(self.poles.pair::<V>(place)[half]);
                    sums[1] = sums[1].plus_product(left, left);
                }
                sums[2] = sums[2].plus_product(entries, first[half]);
                sums[3] = sums[3].plus_product(entries, last[half]);
            }
        }
        [sums[0].sum(), sums[1].sum(), sums[2].sum(), sums[3].sum()]
    }
}

/// The positive x where weight/x = rest + slope·η/(1 − bend·η) for η = x − `at`, or else zero.
///
/// The origin's term is exact, and the right side matches the others to second order. So it
/// converges cubically, however small the weight is.
#[inline(always)]
fn root_of_model(weight: f64, at: f64, [rest, slope, bend]: [f64; 3]) -> f64 {
    let denominator_at_zero = (1.0 + bend * at).max(f64::EPSILON);
    let (a, c) = (slope - rest * bend, weight * denominator_at_zero);
    let b = rest * denominator_at_zero + weight * bend - slope * at;
    let root = (b * b + 4.0 * a * c).abs().sqrt();
    let (numerator, denominator) = if b > 0.0 { (2.0 * c, b + root) } else { (root - b, 2.0 * a) };
    if denominator > 0.0 { numerator / denominator } else { 0.0 }
}
