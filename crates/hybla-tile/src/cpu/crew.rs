//! Threads of a team that stay together for many short steps.
//!
//! Inviting a pool's workers takes tens of microseconds, and a panel has a step for each column.
//! So the first thread to arrive leads a *crew*, and the others watch one word for its *rounds*.
//! A round has a seat for each piece. Members claim their own seats, which keeps each piece's data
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

/// An announcement is the round's number, followed by this many bits for its count of seats.
const SEAT_BITS: u32 = 16;
const MOST_SEATS: usize = (1 << SEAT_BITS) - 1;
const DISBANDED: u64 = u64::MAX;
/// The leader looks this often, a few microseconds, before it takes a member's seat. The member is
/// usually on its way, and has that piece's data in its cache.
const LOOKS_BEFORE_TAKING_OVER: usize = 100;

/// Runs `work` with up to `size` threads of the team.
pub(super) fn with_crew(team: &dyn Team, size: usize, work: Work) {
    let size = size.min(team.size());
    if size <= 1 {
        return work(&Alone);
    }
    if size == team.size() && team.is_gathered() {
        return work(team);
    }
    let crew = Crew::new(size, size, work);
    team.for_each(size, &|_| crew.join());
}

/// Runs `urgent` on `size` threads and `bulk` on the rest. Those that finish help the others.
pub(super) fn side_by_side(team: &dyn Team, size: usize, urgent: Work, bulk: Work) {
    let all = team.size();
    let (urgent, bulk) = (Crew::new(size, all, urgent), Crew::new(all, all, bulk));
    team.for_each(all, &|arrival| {
        let in_turn = if arrival < size { [&urgent, &bulk] } else { [&bulk, &urgent] };
        in_turn.into_iter().for_each(Crew::join);
    });
}

struct Crew<'w> {
    work: Work<'w>,
    /// The number of threads that the work is cut for.
    size: usize,
    arrivals: AtomicUsize,
    board: Board,
    seats: Vec<Seat>,
    has_panicked: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Board {
    announcement: AtomicU64,
    /// The leader writes it between rounds, and it may be used only while holding a seat.
    piece: UnsafeCell<Option<Piece<'static>>>,
}

// SAFETY: the announcements and seats order all uses of `piece`.
unsafe impl Sync for Board {}

/// The last rounds in which it was claimed and finished. The leader watches only the second, so
/// the first stays in its member's cache.
#[derive(Default)]
struct Seat {
    claimed: RoundNumber,
    finished: RoundNumber,
}

#[derive(Default)]
#[repr(align(128))]
struct RoundNumber(AtomicU64);

impl<'w> Crew<'w> {
    fn new(size: usize, most_members: usize, work: Work<'w>) -> Self {
        Self {
            work,
            size,
            arrivals: AtomicUsize::new(0),
            board: Board::default(),
            seats: (0..most_members.min(MOST_SEATS)).map(|_| Seat::default()).collect(),
            has_panicked: AtomicBool::new(false),
            panic: Mutex::new(None),
        }
    }

    /// Returns when the work is done.
    fn join(&self) {
        match self.arrivals.fetch_add(1, Relaxed) {
            0 => (self.work)(&Leader { crew: self, round: Cell::new(0) }),
            member => self.serve(member),
        }
    }

    fn serve(&self, member: usize) {
        let mut seen = 0;
        loop {
            let previous = seen;
            wait_until(|| {
                seen = self.board.announcement.load(Acquire);
                seen != previous
            });
            if seen == DISBANDED {
                return;
            }
            self.take_own_seats(member, seen >> SEAT_BITS, seen as usize & MOST_SEATS);
        }
    }

    /// The members share the seats of those who have not come.
    fn take_own_seats(&self, member: usize, round: u64, seats: usize) {
        let present = self.arrivals.load(Relaxed);
        (member..seats).step_by(present).for_each(|seat| self.take(seat, round));
    }

    fn take(&self, index: usize, round: u64) {
        let seat = &self.seats[index];
        if seat.claimed.0.fetch_max(round, Relaxed) >= round {
            return;
        }
        // SAFETY: the seat was free, so the leader stays in this round until it is finished.
        let piece = unsafe { *self.board.piece.get() }.expect("a round has a piece");
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| piece(index))) {
            self.panic.lock().expect("nothing panics under the lock").get_or_insert(payload);
            self.has_panicked.store(true, Relaxed);
        }
        seat.finished.0.store(round, Release);
    }
}

struct Leader<'c, 'w> {
    crew: &'c Crew<'w>,
    round: Cell<u64>,
}

impl Leader<'_, '_> {
    fn hold_round(&self, seats: usize, piece: Piece) {
        let (crew, round) = (self.crew, self.round.get() + 1);
        self.round.set(round);
        // SAFETY: nobody holds a seat now, and nobody will once this round is over.
        unsafe {
            *crew.board.piece.get() = Some(std::mem::transmute::<Piece, Piece<'static>>(piece))
        };
        crew.board.announcement.store(round << SEAT_BITS | seats as u64, Release);
        crew.take_own_seats(0, round, seats);

        let is_finished = |seat: &Seat| seat.finished.0.load(Acquire) == round;
        // Counting asks for all seats at once, where stopping at the first would fetch them in turn.
        let are_finished =
            || crew.seats[..seats].iter().filter(|seat| is_finished(seat)).count() == seats;
        let mut looks = 0;
        wait_until(|| {
            looks += 1;
            if looks == LOOKS_BEFORE_TAKING_OVER {
                let open = (0..seats).filter(|&seat| !is_finished(&crew.seats[seat]));
                open.for_each(|seat| crew.take(seat, round));
            }
            are_finished()
        });
        if crew.has_panicked.load(Relaxed) {
            let panic = crew.panic.lock().expect("nothing panics under the lock").take();
            if let Some(payload) = panic {
                resume_unwind(payload);
            }
        }
    }
}

impl Team for Leader<'_, '_> {
    fn size(&self) -> usize {
        self.crew.size
    }

    fn for_each(&self, count: usize, piece: Piece) {
        if count <= 1 {
            return (0..count).for_each(piece);
        }
        let next = AtomicUsize::new(0);
        self.hold_round(count.min(self.crew.seats.len()), &|_| {
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&index| index < count)
                .for_each(piece);
        });
    }

    fn for_each_share(&self, count: usize, piece: Piece) {
        if (2..=self.crew.seats.len()).contains(&count) {
            self.hold_round(count, piece);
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
        self.crew.board.announcement.store(DISBANDED, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::testing::{DESERTED, FULL, Threads};

    /// Each piece checks that the round before has finished, and that it runs only once.
    fn count_in_rounds(crew: &dyn Team, counts: &[AtomicUsize]) {
        for round in 0..300 {
            let piece = |index: usize| assert_eq!(counts[index].fetch_add(1, Relaxed), round);
            match round % 2 {
                0 => crew.for_each(counts.len(), &piece),
                _ => crew.for_each_share(counts.len(), &piece),
            }
        }
    }

    #[test]
    fn every_piece_runs_once_whoever_turns_up() {
        for team in [FULL, DESERTED, Threads { size: 24, present: 13 }] {
            let counts =
                [3, 4, 37].map(|len| Vec::from_iter((0..len).map(|_| AtomicUsize::new(0))));
            with_crew(&team, 4, &|crew| count_in_rounds(crew, &counts[0]));
            side_by_side(&team, 2, &|crew| count_in_rounds(crew, &counts[1]), &|crew| {
                with_crew(crew, 3, &|inner| count_in_rounds(inner, &counts[2]));
            });
            assert!(counts.iter().flatten().all(|count| count.load(Relaxed) == 300));
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_and_frees_the_members() {
        let outcome = catch_unwind(|| {
            with_crew(&FULL, 5, &|crew| {
                crew.for_each_share(5, &|index| assert!(index != 3, "three"))
            });
        });
        assert_eq!(outcome.unwrap_err().downcast_ref::<&str>(), Some(&"three"));
    }
}
