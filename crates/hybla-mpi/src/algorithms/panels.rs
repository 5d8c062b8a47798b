//! Brings a block column to all ranks that need a part of it.

use std::collections::BTreeMap;
use std::ops::Range;

use hybla_runtime::Tile;
use hybla_tile::{Block, Structure};

use crate::axis::{Axis, Line};
use crate::messages::{Exchange, Job};
use crate::view::Spread;

/// One panel is in use, the next is ready, and a third is on its way. That is the look-ahead.
const SLOTS: usize = 3;

/// Buffers that are used in turn. An exchange that names one waits until it is free.
pub(super) struct Ring<'m> {
    slots: Vec<(Tile, Block<'m>)>,
    turn: usize,
}

impl<'m> Ring<'m> {
    /// The buffer for slots of this shape.
    pub(super) fn shape([rows, cols]: [usize; 2]) -> [usize; 2] {
        [rows.max(1), cols.max(1).saturating_mul(SLOTS)]
    }

    pub(super) fn new(job: &mut Job<'_, '_, 'm>, buffer: Block<'m>, is_transposed: bool) -> Self {
        let slots = hybla_tile::spans(buffer.cols(), buffer.cols() / SLOTS).map(|cols| {
            let slot =
                if is_transposed { buffer.part(.., cols).t() } else { buffer.part(.., cols) };
            (job.graph.whole(slot), slot)
        });
        Self { slots: slots.collect(), turn: 0 }
    }

    pub(super) fn next(&mut self) -> (Tile, Block<'m>) {
        self.turn += 1;
        self.slots[self.turn % SLOTS]
    }
}

/// Where a rank finds its part of a block column.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    pub(super) tile: Tile,
    /// The local index of the tile's first row.
    pub(super) first_row: usize,
    pub(super) width: usize,
    /// Whether its entries have yet to be conjugated.
    needs_conjugating: bool,
}

impl Panel {
    pub(super) fn in_place(tile: Tile, first_row: usize, width: usize) -> Self {
        Self { tile, first_row, width, needs_conjugating: false }
    }

    /// Some rows, by their local indices, of the block that a task got for the tile.
    pub(super) fn rows<'b>(&self, tile: Block<'b>, rows: Range<usize>) -> Block<'b> {
        let part = tile.part(rows.start - self.first_row..rows.end - self.first_row, ..self.width);
        if self.needs_conjugating { part.conj() } else { part }
    }
}

/// Spreads the block columns of one matrix: block i of each goes to the ranks that have block i of `target`.
pub(super) struct Panels<'m> {
    source: Spread<'m>,
    target: Axis,
    /// The grid's other dimension.
    across: Line,
    ring: Ring<'m>,
    /// That of each block that is sent.
    structure: Structure,
    /// Whether the ranks in the sender's own row of the grid have its blocks already.
    skips_own_row: bool,
}

impl<'m> Panels<'m> {
    pub(super) fn shape(source: Spread, target: Axis) -> [usize; 2] {
        let [rows, cols] = [target.local_len(), source.cols.widest()];
        Ring::shape(if source.is_transposed { [cols, rows] } else { [rows, cols] })
    }

    pub(super) fn new(
        job: &mut Job<'_, '_, 'm>,
        source: Spread<'m>,
        target: Axis,
        across: Line,
        buffer: Block<'m>,
    ) -> Self {
        let ring = Ring::new(job, buffer, source.is_transposed);
        Self { source, target, across, ring, structure: Structure::General, skips_own_row: false }
    }

    /// For blocks on the diagonal, whose other triangle is not to be read.
    pub(super) fn of_triangles(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    pub(super) fn for_other_rows(self) -> Self {
        Self { skips_own_row: true, ..self }
    }

    /// Sends these blocks of column `k`. `own` is this rank's tile of that column, if tasks write it.
    /// It gives `None` if this rank needs none of the blocks.
    pub(super) fn spread(
        &mut self,
        job: &mut Job<'_, '_, 'm>,
        k: usize,
        blocks: Range<usize>,
        own: Option<Panel>,
    ) -> Option<Panel> {
        let Self { source, target, across, structure, .. } = *self;
        let ((slot, memory), width) = (self.ring.next(), source.cols.span(k).len());
        let is_aligned = source.rows == target;
        let travelling = |block: Block<'m>| source.by_lines(block.with(structure));

        // By sender and target process, so that all ranks go through the messages in one order.
        let mut messages = BTreeMap::<_, Vec<usize>>::new();
        for i in blocks.clone().filter(|&i| source.owner(i, k) == job.rank || target.owns(i)) {
            messages.entry((source.owner(i, k), target.owner(i))).or_default().push(i);
        }
        let mut exchange = Exchange::default();
        for ((sender, process), blocks) in messages {
            let sent = || blocks.iter().map(|&i| travelling(source.block(i, k))).collect();
            let received = || {
                let place = |&i: &usize| travelling(memory.part(target.local_span(i), ..width));
                blocks.iter().map(place).collect()
            };
            let mut chain = Vec::from_iter(
                (across.around_from(across.of_rank(sender)))
                    .map(|other| target.line.rank(process, across, other))
                    .filter(|&rank| self.travels(sender, rank)),
            );
            if chain.first() != Some(&sender) {
                chain.insert(0, sender);
            } else if sender == job.rank {
                exchange.send([sender], sent());
                exchange.receive(sender, received());
            }
            exchange.relay(&chain, job.rank, if sender == job.rank { sent() } else { received() });
        }
        // A sender takes a slot too, which keeps it from packing far ahead of its receivers.
        let accesses =
            Vec::from_iter(own.map(|own| own.tile.read()).into_iter().chain([slot.overwrite()]));
        job.exchange(&accesses, exchange);

        let rows = Some(target.local(blocks)).filter(|rows| !rows.is_empty())?;
        if !(is_aligned && source.cols.owns(k)) {
            return Some(Panel {
                tile: slot,
                first_row: 0,
                width,
                needs_conjugating: source.local.is_conjugated(),
            });
        }
        let part = source.column(k).part(rows.clone(), ..).with(structure);
        Some(own.unwrap_or_else(|| Panel::in_place(job.graph.whole(part), rows.start, width)))
    }

    fn travels(&self, sender: usize, receiver: usize) -> bool {
        let row_of = |rank| self.source.rows.line.of_rank(rank);
        let stays = sender == receiver && self.source.rows == self.target;
        !(stays || self.skips_own_row && row_of(sender) == row_of(receiver))
    }
}
