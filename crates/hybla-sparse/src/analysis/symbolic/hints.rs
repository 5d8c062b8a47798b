//! What an ordering must respect so that a symmetric matrix's pivots are likely to pass.

use super::forest::{Buckets, NO_PARENT, positions};
use super::graph::Groups;
use crate::support::memory;

/// A constraint on the order of two indices that an entry joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    /// A likely 2×2 pivot, whose indices end up adjacent in one front and are in no other hint.
    Pair([u32; 2]),
    /// A weak diagonal that eliminating a strong one fills in. The follower comes after one of its
    /// leaders. Its first hint names the leader to fall back on, which should be its own alone.
    Support {
        /// The index with the strong diagonal.
        leader: u32,
        /// The index with the weak one.
        follower: u32,
    },
}

/// The pairs and the supports among the indices that are eliminated.
pub(super) fn sorted(hints: &[Hint], is_kept: &[bool]) -> (Vec<[u32; 2]>, Supports) {
    let (mut pairs, mut supports) = (Vec::new(), Supports::default());
    for &hint in hints {
        let (Hint::Pair([a, b]) | Hint::Support { leader: a, follower: b }) = hint;
        match hint {
            _ if is_kept[a as usize] || is_kept[b as usize] => {}
            Hint::Pair(pair) => pairs.push(pair),
            Hint::Support { leader, follower } => {
                supports.leaders.push(leader);
                supports.followers.push(follower);
            }
        }
    }
    (pairs, supports)
}

/// The two ends of each [`Hint::Support`].
#[derive(Default)]
pub(super) struct Supports {
    leaders: Vec<u32>,
    followers: Vec<u32>,
}

impl Supports {
    /// The same in the graph whose vertices are `groups`.
    pub(super) fn contract(mut self, groups: &Groups) -> Self {
        let ends = self.leaders.iter_mut().chain(&mut self.followers);
        ends.for_each(|vertex| *vertex = groups.group_of(*vertex));
        self
    }

    /// Moves each follower that would find its diagonal empty to just after a leader.
    pub(super) fn postpone_followers(&self, vertices: usize, order: &mut [u32]) {
        if self.leaders.is_empty() {
            return;
        }
        memory::require(24 * vertices + 4 * self.leaders.len());
        let positions = positions(vertices, order);
        let leaders = self.earliest_leaders(order, &positions);
        order.sort_by_key(|&vertex| {
            let own = (positions[vertex as usize], false);
            match leaders[vertex as usize] {
                NO_PARENT => own,
                leader => own.max((positions[leader as usize], true)),
            }
        });
    }

    /// Gives each leader in turn to the earliest follower that still waits for one.
    ///
    /// An elimination adds rank one, so it serves one follower. If the leader has just two, the
    /// served one's other leaders pass to the second, as in Gaussian elimination on an incidence
    /// matrix. A leader whose two followers have become one serves nobody: where the constraints
    /// are conservation laws its entries cancel, as a closed region leaves its pressure free.
    fn earliest_leaders(&self, order: &[u32], positions: &[u32]) -> Vec<u32> {
        let supports = Buckets::new(positions.len(), &self.leaders);
        let mut chosen = vec![NO_PARENT; positions.len()];
        for (&leader, &follower) in self.leaders.iter().zip(&self.followers).rev() {
            chosen[follower as usize] = leader;
        }
        let mut heirs = Vec::from_iter(0..positions.len() as u32);
        let mut waiting = Vec::new();
        for &leader in order {
            let own = supports.get(leader as usize);
            let followers = own.iter().map(|&support| self.followers[support as usize]);
            waiting.clear();
            waiting.extend(followers.filter_map(|follower| waiting_heir(&mut heirs, follower)));
            waiting.sort_unstable_by_key(|&follower| positions[follower as usize]);
            let (served, heir) = match waiting[..] {
                [] => continue,
                [first, second] if own.len() == 2 && first == second => continue,
                [first, second] if own.len() == 2 => (first, second),
                [first, ..] => (first, NO_PARENT),
            };
            (chosen[served as usize], heirs[served as usize]) = (leader, heir);
        }
        chosen
    }
}

/// A waiting follower is its own heir, and a served one may have none.
fn waiting_heir(heirs: &mut [u32], mut follower: u32) -> Option<u32> {
    loop {
        let heir = *heirs.get(follower as usize)?;
        if heir == follower {
            return Some(follower);
        }
        heirs[follower as usize] = heirs.get(heir as usize).copied().unwrap_or(NO_PARENT);
        follower = heirs[follower as usize];
    }
}
