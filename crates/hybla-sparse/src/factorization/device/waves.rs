//! The order in which a device takes the fronts, and the memory that this needs.
//!
//! A *wave* is fronts of one depth, which do not depend on each other and share every launch. If
//! memory allows, a wave is a whole level of the tree. Otherwise the postorder is cut into
//! *segments*, each of which is taken level by level.

use hybla_runtime::DeviceHandle;
use hybla_tile::fronts::{Child, Front, Verdict, WINDOW};

use super::arena::Cursor;
use crate::analysis::Method;
use crate::factorization::front::Problem;

/// Of a short memory, this part is for contributions. The rest keeps factors.
const WORK_SHARE: f64 = 0.6;
/// A segment's contributions leave the rest of their arena to those that wait for later segments,
/// and a wave's factors leave the rest of theirs to those that are on their way home.
const PARTS_OF_AN_ARENA: usize = 3;
/// An arena is this part larger than planned, for a few delayed pivots.
const SLACK_DIVISOR: usize = 32;
const BYTES_PER_FRONT: usize =
    size_of::<Front>() + size_of::<Child>() + size_of::<Verdict>() + 2 * WINDOW;

#[derive(Clone, Default)]
pub(super) struct Wave {
    pub(super) fronts: Vec<u32>,
    /// Contributions to fronts from here on outlast the segment.
    pub(super) segment_end: usize,
    /// If no pivot is delayed.
    pub(super) factor_bytes: usize,
    work_bytes: usize,
}

pub(super) struct WaveSchedule {
    pub(super) waves: Vec<Wave>,
    /// How many more they are than the levels.
    pub(super) extra_waves: usize,
    /// The sizes of the two arenas.
    pub(super) factor_bytes: usize,
    pub(super) work_bytes: usize,
}

impl WaveSchedule {
    /// `fronts` are ascending.
    pub(super) fn new(
        problem: &Problem,
        fronts: impl Iterator<Item = usize> + Clone,
        depths: &[u32],
        room: usize,
    ) -> Self {
        let waves = cut(problem, fronts.clone(), depths, [usize::MAX; 2]);
        let with_slack = |bytes: usize| bytes + bytes / SLACK_DIVISOR + 1024;
        let factors = with_slack(waves.iter().map(|wave| wave.factor_bytes).sum());
        let work_at = |wave: usize| waves.get(wave).map_or(0, |wave| wave.work_bytes);
        let work = (0..waves.len()).map(|wave| work_at(wave) + work_at(wave + 1)).max();
        let work = with_slack(work.unwrap_or(0));
        let [factors, work] = [factors, work].map(DeviceHandle::lease_size);
        if factors.saturating_add(work) <= room {
            return Self { waves, extra_waves: 0, factor_bytes: factors, work_bytes: work };
        }

        let for_work = ((room as f64 * WORK_SHARE) as usize).max(room.saturating_sub(factors));
        let work_bytes = work.min(DeviceHandle::largest_lease_within(for_work));
        let factor_bytes = factors.min(DeviceHandle::largest_lease_within(room - work_bytes));
        let limit =
            |bytes, needed| if bytes < needed { bytes / PARTS_OF_AN_ARENA } else { usize::MAX };
        let limits = [limit(factor_bytes, factors), limit(work_bytes, work)];
        let (levels, waves) = (waves.len(), cut(problem, fronts, depths, limits));
        Self { extra_waves: waves.len() - levels, waves, factor_bytes, work_bytes }
    }
}

/// The limits are on one wave's factors, and on the work of two that follow each other.
fn cut(
    problem: &Problem,
    fronts: impl Iterator<Item = usize>,
    depths: &[u32],
    [factor_limit, work_limit]: [usize; 2],
) -> Vec<Wave> {
    let deepest = depths.iter().max().map_or(0, |&depth| depth as usize);
    // There is an empty level at each end, so that every other has two neighbours.
    let (mut levels, mut used, mut waves) =
        (vec![Wave::default(); deepest + 3], Vec::new(), Vec::new());
    let mut end_segment = |levels: &mut [Wave], used: &mut Vec<usize>, segment_end| {
        used.sort_unstable();
        let wave = |level| Wave { segment_end, ..std::mem::take(&mut levels[level]) };
        waves.extend(used.drain(..).rev().map(wave));
    };
    for front in fronts {
        let ([factor_bytes, work_bytes], level) =
            (bytes_of(problem, front), depths[front] as usize + 1);
        let beside = levels[level - 1].work_bytes.max(levels[level + 1].work_bytes);
        if levels[level].factor_bytes + factor_bytes > factor_limit
            || levels[level].work_bytes + work_bytes + beside > work_limit
        {
            end_segment(&mut levels, &mut used, front);
        }
        let wave = &mut levels[level];
        used.extend(wave.fronts.is_empty().then_some(level));
        wave.fronts.push(front as u32);
        wave.factor_bytes += factor_bytes;
        wave.work_bytes += work_bytes;
    }
    end_segment(&mut levels, &mut used, usize::MAX);
    waves
}

fn bytes_of(problem: &Problem, front: usize) -> [usize; 2] {
    let layout = problem.layout(front, 0);
    let upper = if layout.method == Method::Ldlt { layout.summed * layout.border } else { 0 };
    let records = BYTES_PER_FRONT + 2 * layout.summed * size_of::<u32>() + 2 * Cursor::ALIGNMENT;
    [
        (layout.len() * problem.element.bytes()).next_multiple_of(Cursor::ALIGNMENT),
        (layout.border.pow(2) + upper) * problem.element.bytes() + records,
    ]
}
