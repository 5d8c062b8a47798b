//! What the parts of the tree cost, and how it is cut into pieces for the cores.
//!
//! Fronts are in postorder, so a subtree is a range of them.

use std::ops::Range;

use super::Method;
use super::statistics::Outline;
use super::symbolic::{NO_PARENT, Tree};
use crate::support::memory;

/// Allocating and assembling a front take as long as these many multiply-adds, and so much for each
/// entry.
const FRONT_OVERHEAD: [f64; 2] = [2e4, 20.0];

/// A cost for each front.
pub(crate) struct Work {
    /// For each front, the cost of all before it.
    before: Vec<f64>,
    first_below: Vec<u32>,
}

/// Some fronts, in ascending order.
pub(crate) struct Pieces {
    /// Runs of whole subtrees, which do not depend on each other.
    pub(crate) subtrees: Vec<Range<usize>>,
    /// The rest.
    pub(crate) above: Vec<usize>,
}

impl Work {
    pub(crate) fn new(tree: &Tree, cost: impl Fn(usize) -> f64) -> Self {
        // With room for the lists of fronts that are made from it.
        memory::require(48 * tree.fronts());
        let (mut before, mut first_below) = (Vec::with_capacity(tree.fronts() + 1), Vec::new());
        before.push(0.0);
        first_below.extend(0..tree.fronts() as u32);
        for (front, &parent) in tree.parents.iter().enumerate() {
            before.push(before[front] + cost(front));
            if parent != NO_PARENT {
                first_below[parent as usize] = first_below[parent as usize].min(first_below[front]);
            }
        }
        Self { before, first_below }
    }

    /// In multiply-adds on one core, if no pivot is delayed.
    pub(crate) fn of_factoring(tree: &Tree, method: Method) -> Self {
        Self::new(tree, |front| {
            let outline = Outline::planned(tree, front);
            let entries = ((outline.eliminated + outline.border) as f64).powi(2);
            outline.multiply_adds(method != Method::Lu)
                + FRONT_OVERHEAD[0]
                + FRONT_OVERHEAD[1] * entries
        })
    }

    pub(crate) fn of(&self, fronts: &Range<usize>) -> f64 {
        self.before[fronts.end] - self.before[fronts.start]
    }

    pub(crate) fn total(&self) -> f64 {
        self.of(&(0..self.first_below.len()))
    }

    /// A front and all below it.
    pub(crate) fn subtree(&self, front: usize) -> Range<usize> {
        self.first_below[front] as usize..front + 1
    }

    /// Cuts ascending runs of whole subtrees into runs that cost at most `limit`.
    pub(crate) fn cut(&self, ranges: &[Range<usize>], limit: f64) -> Pieces {
        let (mut subtrees, mut above) = (Vec::<Range<usize>>::new(), Vec::new());
        for range in ranges.iter().rev() {
            let mut end = range.end;
            while end > range.start {
                let subtree = self.subtree(end - 1);
                if self.of(&subtree) > limit {
                    end -= 1;
                    above.push(end);
                    continue;
                }
                end = subtree.start;
                match subtrees.last_mut() {
                    Some(next)
                        if next.start == subtree.end && self.of(&(end..next.end)) <= limit =>
                    {
                        next.start = end
                    }
                    _ => subtrees.push(subtree),
                }
            }
        }
        subtrees.reverse();
        above.reverse();
        Pieces { subtrees, above }
    }
}
