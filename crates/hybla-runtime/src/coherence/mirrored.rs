//! What a call knows about a tile that lies in a resident matrix's mirror.

use hybla_tile::Block;

use super::resident::{Area, Attachment, Copies};

pub(crate) struct Mirrored<'e> {
    pub(crate) attachment: &'e Attachment,
    pub(crate) area: Area,
    pub(crate) device: usize,
    /// Whether the copy at home counts as valid, but has yet to get what an earlier call computed.
    pub(crate) home_is_behind: bool,
    /// How often this call has written it since the matrix was last told.
    pub(crate) writes: usize,
    /// Whether the matrix was last told that the device has it.
    was_on_device: bool,
}

impl<'e> Mirrored<'e> {
    /// With the block's copy in the mirror. `None` if no attachment has a mirror of it.
    pub(super) fn find(
        attachments: &'e [Attachment],
        block: &Block,
    ) -> Option<(Self, Block<'static>)> {
        attachments.iter().find_map(|attachment| {
            let (area, device, copy) = attachment.locate(block)?;
            let home_is_behind = attachment.has_any(&area, Copies::Device);
            Some((
                Self { attachment, area, device, home_is_behind, writes: 0, was_on_device: false },
                copy,
            ))
        })
    }

    /// Whether some of the tile had exactly these copies when the matrix was last told.
    pub(crate) fn has_any(&self, copies: Copies) -> bool {
        self.attachment.has_any(&self.area, copies)
    }

    /// Tells the matrix where finished operations have left the tile valid.
    pub(super) fn record(&mut self, at_home: bool, on_device: bool) {
        let was_written = std::mem::take(&mut self.writes) > 0;
        self.home_is_behind |= was_written && !at_home;
        // Old news must not be repeated, since a later tile may have written the same area.
        let has_arrived = !std::mem::replace(&mut self.was_on_device, on_device) && on_device;
        if was_written || has_arrived {
            self.attachment.record(&self.area, |before| match (was_written, at_home, on_device) {
                (true, true, false) => Copies::Host,
                (true, false, _) => Copies::Device,
                (false, ..) if before == Copies::Device => before,
                _ => Copies::Both,
            });
        }
    }
}
