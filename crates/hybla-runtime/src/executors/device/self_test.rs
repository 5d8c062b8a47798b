//! A tiny product that proves the driver, cuBLAS and both copy directions work together.

use hybla_device::{DeviceBuffer, Direction, Guard, PinnedBuffer, Result, Stream};
use hybla_tile::{Block, Coefficient, DeviceError, Element, Kernels};

const MATRIX: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
const SQUARE: [f64; 4] = [7.0, 10.0, 15.0, 22.0];
const BYTES: usize = size_of_val(&MATRIX);

pub(super) fn self_test(guard: &Guard, stream: &Stream, kernels: &mut dyn Kernels) -> Result {
    let mut pinned = PinnedBuffer::new(guard, BYTES)?;
    let (operand, product) = (DeviceBuffer::new(guard, BYTES)?, DeviceBuffer::new(guard, BYTES)?);
    pinned.contents(guard)?.copy_from_slice(MATRIX.map(f64::to_ne_bytes).as_flattened());

    // SAFETY: each buffer holds a 2×2 block, one stream orders all uses, and it is synchronised
    // before the buffers are read or dropped.
    let queued = unsafe {
        let [a, c] = [&operand, &product]
            .map(|buffer| Block::from_raw(buffer.address() as _, Element::F64, [2, 2], [1, 2]));
        (stream.copy(guard, pinned.request(Direction::Up, operand.address(), BYTES)))
            .and_then(|()| kernels.gemm(Coefficient::ONE, a, a, Coefficient::ZERO, c))
            .and_then(|()| {
                stream.copy(guard, pinned.request(Direction::Down, product.address(), BYTES))
            })
    };
    queued.and(stream.synchronize(guard))?;

    if pinned.contents(guard)? != SQUARE.map(f64::to_ne_bytes).as_flattened() {
        return Err(DeviceError::Failed {
            operation: "the self-test",
            cause: "a 2×2 product was wrong".into(),
        });
    }
    Ok(())
}
