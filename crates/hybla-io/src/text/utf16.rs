//! UTF-16 text, which Windows PowerShell writes for `>`, presented as UTF-8.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

const CHUNK_BYTES: u64 = 8192;

pub(crate) struct Utf16Reader<R> {
    input: R,
    unit_from_bytes: fn([u8; 2]) -> u16,
    decoded: VecDeque<u8>,
}

impl<R: Read> Utf16Reader<R> {
    pub(crate) fn new(input: R, unit_from_bytes: fn([u8; 2]) -> u16) -> Self {
        Self { input, unit_from_bytes, decoded: VecDeque::new() }
    }

    fn decode_chunk(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        let (units, remainder) = bytes.as_chunks();
        if !remainder.is_empty() {
            return Err(io::Error::other("the UTF-16 text ends in the middle of a character"));
        }
        for &unit in units {
            // Surrogate pairs can only be part of a comment, so they need not be joined.
            let character = char::from_u32((self.unit_from_bytes)(unit).into())
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            self.decoded.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
        Ok(())
    }
}

impl<R: Read> BufRead for Utf16Reader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.decoded.is_empty() {
            self.decode_chunk()?;
        }
        self.decoded.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.decoded.consume(amount);
    }
}

impl<R: Read> Read for Utf16Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.decoded.read(buffer)
    }
}
