//! Version 5's unit of data: a tag with a type and a length, and then that many bytes.

use std::io::{self, Cursor, Read};

use super::{cut_short, damaged, next_bytes, word};
use crate::ErrorKind;
use crate::binary::{self, Dtype, Layout};

pub(super) const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;

pub(super) struct Tag {
    pub(super) kind: u32,
    pub(super) bytes: u32,
    /// Up to four bytes of data are stored in the tag itself.
    inline: Option<[u8; 4]>,
}

/// A sequence of elements.
pub(super) struct Elements<'a> {
    pub(super) input: &'a mut dyn Read,
    pub(super) big_endian: bool,
}

impl Elements<'_> {
    /// `None` at the end of the sequence.
    pub(super) fn next_tag(&mut self) -> Result<Option<Tag>, ErrorKind> {
        let Some([a, b, c, d, second @ ..]) = next_bytes::<8>(self.input)? else { return Ok(None) };
        let first = word([a, b, c, d], self.big_endian);
        Ok(Some(match first >> 16 {
            0 => Tag { kind: first, bytes: word(second, self.big_endian), inline: None },
            bytes @ 1..=4 => Tag { kind: first & 0xffff, bytes, inline: Some(second) },
            _ => return Err(damaged("an element's tag is malformed")),
        }))
    }

    pub(super) fn tag(&mut self) -> Result<Tag, ErrorKind> {
        self.next_tag()?.ok_or_else(cut_short)
    }

    /// The next element as bytes. `check` vets their number first.
    pub(super) fn bytes(
        &mut self,
        check: impl FnOnce(u64) -> Result<usize, ErrorKind>,
    ) -> Result<Vec<u8>, ErrorKind> {
        let tag = self.tag()?;
        let (length, mut bytes) = (check(tag.bytes.into())?, Vec::new());
        let is_whole =
            self.data(&tag, |data| Ok(binary::append_bytes(data, length, &mut bytes)?))?;
        if is_whole { Ok(bytes) } else { Err(cut_short()) }
    }

    /// The next element as numbers. `layout` is told how many there are, and says how many there
    /// must be. MATLAB stores them in any type that holds them exactly, whatever the array's class.
    pub(super) fn numbers(
        &mut self,
        layout: impl FnOnce(u64) -> Result<Layout, ErrorKind>,
    ) -> Result<Vec<f64>, ErrorKind> {
        const CODES: [&str; 14] =
            ["", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "", "f8", "", "", "i8", "u8"];
        let tag = self.tag()?;
        let dtype = (CODES.get(tag.kind as usize))
            .and_then(|code| Dtype::new(code, self.big_endian))
            .ok_or_else(|| damaged("an element does not hold numbers"))?;
        let found = u64::from(tag.bytes) / dtype.bytes() as u64;
        let layout = layout(found)?;
        let declared = layout.entries() as u64;
        if declared * dtype.bytes() as u64 != tag.bytes.into() {
            return Err(ErrorKind::EntryCount { declared, found });
        }
        self.data(&tag, |data| binary::read_as(data, dtype, layout, None))
    }

    /// Runs `read`, which must take all of the element's data.
    fn data<T>(
        &mut self,
        tag: &Tag,
        read: impl FnOnce(&mut dyn Read) -> Result<T, ErrorKind>,
    ) -> Result<T, ErrorKind> {
        if let Some(bytes) = tag.inline {
            return read(&mut Cursor::new(bytes));
        }
        let value = read(self.input)?;
        self.skip_padding(tag)?;
        Ok(value)
    }

    /// Elements start at multiples of eight bytes.
    pub(super) fn skip_padding(&mut self, tag: &Tag) -> io::Result<()> {
        let padding = tag.bytes.wrapping_neg() % 8;
        binary::append_bytes(self.input, padding as usize, &mut Vec::new()).map(drop)
    }
}
