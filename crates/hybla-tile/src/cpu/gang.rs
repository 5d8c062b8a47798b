//! Threads of a team that stay together for many short steps.
//!
//! Inviting a pool's workers takes tens of microseconds, and a panel has a step for each column.
//! So the first thread to arrive leads a *gang*, and the others watch one word for its *rounds*.
//! A round has a slot for each piece. Members claim their own slots, which keeps each piece's data
//! in one cache, and the leader takes any that is left: it never waits for a member to turn up.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::team::wait_until;
use super::{Alone, Team};

type Piece<'p> = &'p (dyn Fn(usize) + Sync);
type Work<'w> = &'w (dyn Fn(&dyn Team) + Sync);

/// A signal is the round's number, followed by this many bits for its count of slots.
const SLOT_BITS: u32 = 16;
const MOST_SLOTS: usize = (1 << SLOT_BITS) - 1;
const ENDED: u64 = u64::MAX;
/// The leader looks this often, a few microseconds, before it takes a member's slot. The member is
/// usually on its way, and has that piece's data in its cache.
const LOOKS_BEFORE_TAKING_OVER: usize = 100;

/// Runs `work` with up to `size` threads of the team.
pub(super) fn with_gang(team: &dyn Team, size: usize, work: Work) {
    let size = size.min(team.size());
    if size <= 1 {
        return work(&Alone);
    }
    if size == team.size() && team.is_gathered() {
        return work(team);
    }
    let gang = Gang::new(size, size, work);
    team.for_each(size, &|_| gang.join());
}

/// Runs `urgent` on `size` threads and `bulk` on the rest. Those that finish help the others.
pub(super) fn side_by_side(team: &dyn Team, size: usize, urgent: Work, bulk: Work) {
    let all = team.size();
    let (urgent, bulk) = (Gang::new(size, all, urgent), Gang::new(all, all, bulk));
    team.for_each(all, &|arrival| {
        let in_turn = if arrival < size { [&urgent, &bulk] } else { [&bulk, &urgent] };
        in_turn.into_iter().for_each(Gang::join);
    });
}

struct Gang<'w> {
    work: Work<'w>,
    /// The number of threads that the work is cut for.
    size: usize,
    arrivals: AtomicUsize,
    control: Control,
    slots: Vec<Slot>,
    has_panicked: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Control {
    signal: AtomicU64,
    /// The leader writes it between rounds, and it may be used only while holding a slot.
    piece: UnsafeCell<Option<Piece<'static>>>,
}

// SAFETY: the signals and slots order all uses of `piece`.
unsafe impl Sync for Control {}

/// The last rounds in which it was claimed and finished. The leader watches only the second, so
/// the first stays in its member's cache.
#[derive(Default)]
struct Slot {
    claimed: RoundNumber,
    finished: RoundNumber,
}

#[derive(Default)]
#[repr(align(128))]
struct RoundNumber(AtomicU64);

impl<'w> Gang<'w> {
    fn new(size: usize, most_members: usize, work: Work<'w>) -> Self {
        Self {
            work,
            size,
            arrivals: AtomicUsize::new(0),
            control: Control::default(),
            slots: (0..most_members.min(MOST_SLOTS)).map(|_| Slot::default()).collect(),
            has_panicked: AtomicBool::new(false),
            panic: Mutex::new(None),
        }
    }

    /// Returns when the work is done.
    fn join(&self) {
        match self.arrivals.fetch_add(1, Relaxed) {
            0 => (self.work)(&Leader { gang: self, round: Cell::new(0) }),
            member => self.serve(member),
        }
    }

    fn serve(&self, member: usize) {
        let mut seen = 0;
        loop {
            let previous = seen;
            wait_until(|| {
                seen = self.control.signal.load(Acquire);
                seen != previous
            });
            if seen == ENDED {
                return;
            }
            self.take_own_slots(member, seen >> SLOT_BITS, seen as usize & MOST_SLOTS);
        }
    }

    /// The members share the slots of those who have not come.
    fn take_own_slots(&self, member: usize, round: u64, slots: usize) {
        let present = self.arrivals.load(Relaxed);
        (member..slots).step_by(present).for_each(|slot| self.take(slot, round));
    }

    fn take(&self, index: usize, round: u64) {
        let slot = &self.slots[index];
        if slot.claimed.0.fetch_max(round, Relaxed) >= round {
            return;
        }
        // SAFETY: the slot was free, so the leader stays in this round until it is finished.
        let piece = unsafe { *self.control.piece.get() }.expect("a round has a piece");
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| piece(index))) {
            self.panic.lock().expect("nothing panics under the lock").get_or_insert(payload);
            self.has_panicked.store(true, Relaxed);
        }
        slot.finished.0.store(round, Release);
    }
}

struct Leader<'c, 'w> {
    gang: &'c Gang<'w>,
    round: Cell<u64>,
}

impl Leader<'_, '_> {
    fn run_round(&self, slots: usize, piece: Piece) {
        let (gang, round) = (self.gang, self.round.get() + 1);
        self.round.set(round);
        // SAFETY: nobody holds a slot now, and nobody will once this round is over.
        unsafe {
            *gang.control.piece.get() = Some(std::mem::transmute::<Piece, Piece<'static>>(piece))
        };
        gang.control.signal.store(round << SLOT_BITS | slots as u64, Release);
        gang.take_own_slots(0, round, slots);

        let is_finished = |slot: &Slot| slot.finished.0.load(Acquire) == round;
        // Counting asks for all slots at once, where stopping at the first would fetch them in turn.
        let are_finished =
            || gang.slots[..slots].iter().filter(|slot| is_finished(slot)).count() == slots;
        let mut looks = 0;
        wait_until(|| {
            looks += 1;
            if looks == LOOKS_BEFORE_TAKING_OVER {
                let open = (0..slots).filter(|&slot| !is_finished(&gang.slots[slot]));
                open.for_each(|slot| gang.take(slot, round));
            }
            are_finished()
        });
        if gang.has_panicked.load(Relaxed) {
            let panic = gang.panic.lock().expect("nothing panics under the lock").take();
            if let Some(payload) = panic {
                resume_unwind(payload);
            }
        }
    }
}

impl Team for Leader<'_, '_> {
    fn size(&self) -> usize {
        self.gang.size
    }

    fn for_each(&self, count: usize, piece: Piece) {
        if count <= 1 {
            return (0..count).for_each(piece);
        }
        let next = AtomicUsize::new(0);
        self.run_round(count.min(self.gang.slots.len()), &|_| {
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&index| index < count)
                .for_each(piece);
        });
    }

    fn for_each_share(&self, count: usize, piece: Piece) {
        if (2..=self.gang.slots.len()).contains(&count) {
            self.run_round(count, piece);
        } else {
            self.for_each(count, piece);
        }
    }

    fn is_gathered(&self) -> bool {
        true
    }
}

impl Drop for Leader<'_, '_> {
    fn drop(&mut self) {
        self.gang.control.signal.store(ENDED, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::testing::{DESERTED, FULL, Threads};

    /// Each piece checks that the round before has finished, and that it runs only once.
    fn count_in_rounds(gang: &dyn Team, counts: &[AtomicUsize]) {
        for round in 0..300 {
            let piece = |index: usize| assert_eq!(counts[index].fetch_add(1, Relaxed), round);
            match round % 2 {
                0 => gang.for_each(counts.len(), &piece),
                _ => gang.for_each_share(counts.len(), &piece),
            }
        }
    }

    #[test]
    fn every_piece_runs_once_whoever_turns_up() {
        for team in [FULL, DESERTED, Threads { size: 24, present: 13 }] {
            let counts =
                [3, 4, 37].map(|len| Vec::from_iter((0..len).map(|_| AtomicUsize::new(0))));
            with_gang(&team, 4, &|gang| count_in_rounds(gang, &counts[0]));
            side_by_side(&team, 2, &|gang| count_in_rounds(gang, &counts[1]), &|gang| {
                with_gang(gang, 3, &|inner| count_in_rounds(inner, &counts[2]));
            });
            assert!(counts.iter().flatten().all(|count| count.load(Relaxed) == 300));
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_and_frees_the_members() {
        let outcome = catch_unwind(|| {
            with_gang(&FULL, 5, &|gang| {
                gang.for_each_share(5, &|index| assert!(index != 3, "three"))
            });
        });
        assert_eq!(outcome.unwrap_err().downcast_ref::<&str>(), Some(&"three"));
    }
}
