//! Copies between a message's blocks and its buffer.

use hybla_tile::{Block, spans};
use rayon::ThreadPool;
use rayon::prelude::*;

use super::exchange::bytes_of;

/// One core copies far more slowly than a network does, so larger messages are cut into such pieces.
const PIECE_BYTES: usize = 2 << 20;

pub(super) fn pack(parts: &[Block], buffer: &mut [u8], helpers: Option<&ThreadPool>) {
    for_each_piece(parts, buffer, helpers, |piece, place| piece.pack(place));
}

pub(super) fn unpack(parts: &[Block], buffer: &mut [u8], helpers: Option<&ThreadPool>) {
    for_each_piece(parts, buffer, helpers, |piece, place| piece.unpack(place));
}

fn for_each_piece(
    parts: &[Block],
    mut buffer: &mut [u8],
    helpers: Option<&ThreadPool>,
    copy: fn(Block, &mut [u8]),
) {
    let pieces = parts.iter().filter(|part| !part.is_empty()).flat_map(|part| {
        let width = (PIECE_BYTES / part.part(.., ..1).bytes()).max(1);
        spans(part.cols(), width).map(|cols| part.part(.., cols))
    });
    let pieces = pieces.map(|piece| {
        (piece, buffer.split_off_mut(..piece.bytes()).expect("the buffer holds the parts"))
    });
    match helpers.filter(|_| bytes_of(parts) > 2 * PIECE_BYTES) {
        Some(helpers) => {
            let pieces = Vec::from_iter(pieces);
            helpers
                .install(|| pieces.into_par_iter().for_each(|(piece, place)| copy(piece, place)));
        }
        None => pieces.for_each(|(piece, place)| copy(piece, place)),
    }
}

#[cfg(test)]
mod tests {
    use hybla::ndarray::{Array2, ShapeBuilder, s};

    use super::*;

    #[test]
    fn helpers_pack_large_messages_as_one_thread_does() {
        let source = Array2::from_shape_fn((1201, 700).f(), |(i, j)| (i * 1000 + j) as f64);
        let mut target = Array2::<f64>::zeros(source.dim().f());
        let helpers = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let (top, bottom) = Block::of(&source).part(1.., ..).split_rows(7);
        let mut buffer = vec![0; bytes_of(&[top, bottom])];
        pack(&[top, bottom], &mut buffer, Some(&helpers));
        let (top, bottom) = Block::of_mut(&mut target).part(1.., ..).split_rows(7);
        unpack(&[top, bottom], &mut buffer, None);
        assert!(
            target.slice(s![1.., ..]) == source.slice(s![1.., ..]) && target.row(0).sum() == 0.0
        );
    }
}
