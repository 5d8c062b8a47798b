//! The loop that LU and Cholesky share: a few workers factor the next panel while the others apply
//! the last one to the rest of the matrix.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Team;
use super::gang::{side_by_side, with_gang};
use super::team::worthwhile_pieces;
use crate::spans;

/// Up to this much arithmetic for each thread, a factorization keeps its threads throughout.
const BRIEF_MULTIPLY_ADDS: f64 = 3e7;
/// Its threads wait for each other often, so it needs this many times a product's work for each.
const CAUTION: f64 = 4.0;
/// Narrow panels keep the critical path short, and wide ones make the updates efficient.
const PANEL_WIDTHS: (usize, usize) = (32, 256);
const FEWEST_PANELS: usize = 16;

pub(super) trait Factorization: Sync {
    /// Factors some columns to which all earlier ones have been applied. Returns whether the
    /// factorization can go on.
    fn factor_panel(&self, team: &dyn Team, panel: Range<usize>) -> bool;

    /// Applies a factored panel to later columns.
    fn update(&self, team: &dyn Team, panel: Range<usize>, cols: Range<usize>);

    /// The part of a step's time that goes into updating and factoring the next panel.
    fn urgent_fraction(&self, next: Range<usize>) -> f64;

    /// The most threads that a panel can keep busy.
    fn most_threads(&self, panel: Range<usize>) -> usize;
}

pub(super) fn panels(cols: usize) -> Vec<Range<usize>> {
    let (narrowest, widest) = PANEL_WIDTHS;
    let width = (cols / FEWEST_PANELS).next_multiple_of(narrowest).clamp(narrowest, widest);
    // Nothing hides the first panel, so it is narrower.
    let first = (width / 2).max(narrowest).min(cols);
    let later = spans(cols - first, width).map(|span| first + span.start..first + span.end);
    std::iter::once(0..first).chain(later).collect()
}

pub(super) fn factor(team: &dyn Team, a: &impl Factorization, panels: &[Range<usize>]) {
    let Some(Range { end: cols, .. }) = panels.last().cloned() else { return };
    let goes_on = AtomicBool::new(a.factor_panel(team, panels[0].clone()));
    for [panel, next] in panels.array_windows().take_while(|_| goes_on.load(Relaxed)) {
        let wanted = (a.urgent_fraction(next.clone()) * team.size() as f64).ceil() as usize;
        let threads = wanted.min(a.most_threads(next.clone())).max(1);
        if next.end < cols && threads < team.size() {
            let urgent = |gang: &dyn Team| {
                a.update(gang, panel.clone(), next.clone());
                goes_on.store(a.factor_panel(gang, next.clone()), Relaxed);
            };
            side_by_side(team, threads, &urgent, &|gang| {
                a.update(gang, panel.clone(), next.end..cols)
            });
        } else {
            a.update(team, panel.clone(), next.start..cols);
            goes_on.store(a.factor_panel(team, next.clone()), Relaxed);
        }
    }
}

/// Runs a factorization on as many threads as it is worth. A brief one keeps them gathered, and a
/// long one lets them go between its steps, for the sake of other work.
pub(super) fn with_enough_threads(
    team: &dyn Team,
    multiply_adds: f64,
    work: &(dyn Fn(&dyn Team) + Sync),
) {
    if multiply_adds > BRIEF_MULTIPLY_ADDS * team.size() as f64 {
        work(team);
    } else {
        with_gang(team, worthwhile_pieces(team, multiply_adds / CAUTION), work);
    }
}
