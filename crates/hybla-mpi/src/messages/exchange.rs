//! What an exchange sends and receives.

use hybla_tile::Block;

/// Another rank, and the tag of a message to or from it.
pub(super) type Peer = (usize, i32);
pub(super) type Parts<'m> = Vec<Block<'m>>;
pub(super) type LateParts<'m> = Box<dyn FnOnce() -> Parts<'m> + Send + 'm>;

/// Blocks that travel end to end, each by columns. Both sides name blocks of the same shapes.
pub(super) struct Message<'m> {
    /// `None` if it starts here.
    pub(super) from: Option<Peer>,
    /// If it comes from elsewhere, it is passed on to these as it arrives.
    pub(super) to: Vec<Peer>,
    /// It is asked when the task is due, so it may depend on pivots.
    pub(super) parts: LateParts<'m>,
    /// The same on both sides, and known beforehand. It decides how the message is split.
    pub(super) most_bytes: usize,
}

/// Messages that are posted together. All blocks are read before any is written.
#[derive(Default)]
pub(crate) struct Exchange<'m> {
    pub(super) messages: Vec<Message<'m>>,
}

impl<'m> Exchange<'m> {
    /// A rank may send to itself, if it receives in the same exchange.
    pub(crate) fn send(&mut self, ranks: impl IntoIterator<Item = usize>, parts: Parts<'m>) {
        self.add(None, ranks, bytes_of(&parts), Box::new(|| parts));
    }

    pub(crate) fn receive(&mut self, rank: usize, parts: Parts<'m>) {
        self.add(Some(rank), None, bytes_of(&parts), Box::new(|| parts));
    }

    /// This rank's part in a broadcast from the first of `chain`, in which each hands it to the next.
    /// So no link carries it twice, however many ranks there are.
    pub(crate) fn relay(&mut self, chain: &[usize], own: usize, parts: Parts<'m>) {
        if let Some(place) = chain.iter().position(|&rank| rank == own) {
            let (from, to) = (chain[..place].last().copied(), chain.get(place + 1).copied());
            self.add(from, to, bytes_of(&parts), Box::new(|| parts));
        }
    }

    /// Sends and receives blocks that are known only when the task is due.
    pub(crate) fn send_receive(
        &mut self,
        rank: usize,
        most_bytes: usize,
        [given, taken]: [LateParts<'m>; 2],
    ) {
        self.add(None, Some(rank), most_bytes, given);
        self.add(Some(rank), None, most_bytes, taken);
    }

    fn add(
        &mut self,
        from: Option<usize>,
        to: impl IntoIterator<Item = usize>,
        most_bytes: usize,
        parts: LateParts<'m>,
    ) {
        let untagged = |rank| (rank, 0);
        let (from, to) = (from.map(untagged), Vec::from_iter(to.into_iter().map(untagged)));
        if most_bytes > 0 && (from.is_some() || !to.is_empty()) {
            self.messages.push(Message { from, to, parts, most_bytes });
        }
    }

    /// # Safety
    ///
    /// Its parts must not be asked for, or used, after `'m`. Their closures must own what they drop.
    pub(super) unsafe fn detached(self) -> Exchange<'static> {
        // SAFETY: only the lifetime changes.
        unsafe { std::mem::transmute::<Self, Exchange<'static>>(self) }
    }
}

pub(super) fn bytes_of(parts: &[Block]) -> usize {
    parts.iter().map(Block::bytes).sum()
}

/// Numbers the messages between each two ranks in the order of the loop, so that they may be posted in any.
pub(super) struct Tags {
    /// By rank: the next for a message to it, and for one from it.
    next: Vec<[i32; 2]>,
    largest: i32,
}

impl Tags {
    pub(super) fn new(ranks: usize) -> Self {
        Self { next: vec![[0; 2]; ranks], largest: largest_tag() }
    }

    pub(super) fn assign(&mut self, exchange: &mut Exchange) {
        for Message { from, to, .. } in &mut exchange.messages {
            for (way, peers) in [&mut to[..], from.as_mut_slice()].into_iter().enumerate() {
                for (rank, tag) in peers {
                    let next = &mut self.next[*rank][way];
                    *tag =
                        std::mem::replace(next, if *next < self.largest { *next + 1 } else { 0 });
                }
            }
        }
    }
}

/// Millions in today's libraries, which is far more than can be under way at once.
fn largest_tag() -> i32 {
    let (mut value, mut is_set) = (std::ptr::null::<i32>(), 0);
    // SAFETY: for this key, MPI stores the address of an `int` that lasts as long as it does.
    unsafe {
        let (world, key) = (mpi::ffi::RSMPI_COMM_WORLD, mpi::ffi::MPI_TAG_UB as i32);
        mpi::ffi::MPI_Comm_get_attr(world, key, (&raw mut value).cast(), &mut is_set);
        *value.as_ref().expect("every MPI library gives its largest tag")
    }
}

#[cfg(test)]
mod tests {
    use hybla::ndarray::Array2;

    use super::*;

    #[test]
    fn each_rank_of_a_chain_hands_a_message_to_the_next() {
        let entries = Array2::<f64>::zeros((2, 2));
        let part_of = |own| {
            let mut exchange = Exchange::default();
            exchange.relay(&[2, 3, 0], own, vec![Block::of(&entries)]);
            exchange.messages.pop().map(|message| (message.from, message.to))
        };
        assert_eq!(part_of(2), Some((None, vec![(3, 0)])));
        assert_eq!(part_of(3), Some((Some((2, 0)), vec![(0, 0)])));
        assert_eq!(part_of(0), Some((Some((3, 0)), vec![])));
        assert_eq!(part_of(1), None);
    }
}
