//! Turns a lane's events into a row of pixels, so that a picture's size does not depend on theirs.

/// The end of an event this many pixels wide is marked, to part it from the next.
const WIDE: f64 = 6.0;

/// A stretch of a lane, in pixels from its left end.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: f64,
    pub end: f64,
    pub colour: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ink {
    pub colour: usize,
    /// For a pixel that is mostly idle, or ends a wide event.
    pub is_faint: bool,
}

pub struct Row {
    pub pixels: Vec<Option<Ink>>,
    /// The fraction of the time in which some event was running.
    pub busy: f64,
}

impl Row {
    pub fn of(mut spans: Vec<Span>, width: usize, colours: usize) -> Self {
        spans.sort_by(|a, b| a.start.total_cmp(&b.start).then(b.end.total_cmp(&a.end)));
        let mut coverage = vec![vec![0.0; colours]; width];
        for Span { start, end, colour } in innermost(&spans) {
            let touched = coverage.iter_mut().enumerate().take(end.ceil() as usize);
            for (x, parts) in touched.skip(start as usize) {
                parts[colour] += end.min(x as f64 + 1.0) - start.max(x as f64);
            }
        }
        let mut owed = vec![0.0; colours];
        let mut pixels: Vec<_> = coverage.iter().map(|parts| dither(parts, &mut owed)).collect();
        for span in spans.iter().filter(|span| span.end - span.start >= WIDE) {
            if let Some(Some(ink)) = pixels.get_mut(span.end as usize - 1) {
                ink.is_faint = true;
            }
        }
        Self { pixels, busy: coverage.iter().flatten().sum::<f64>() / width as f64 }
    }
}

/// Disjoint pieces of sorted spans. Where they overlap, the one that started last shows, as when a
/// worker packs a chunk in the middle of a task.
fn innermost(spans: &[Span]) -> Vec<Span> {
    let (mut pieces, mut open, mut now) = (Vec::new(), Vec::<Span>::new(), 0.0);
    for next in spans.iter().map(Some).chain([None]) {
        let until = next.map_or(f64::INFINITY, |next| next.start);
        while let Some(&top) = open.last() {
            let end = top.end.min(until);
            if end > now {
                pieces.push(Span { start: now, end, ..top });
                now = end;
            }
            if top.end > until {
                break;
            }
            open.pop();
        }
        open.extend(next);
        now = until;
    }
    pieces
}

/// Picks one of a pixel's colours. Carrying what the others are `owed` keeps their proportions
/// along the row, where the largest part alone would hide all the rest.
fn dither(parts: &[f64], owed: &mut [f64]) -> Option<Ink> {
    owed.iter_mut().zip(parts).for_each(|(owed, part)| *owed += part);
    let present = (0..parts.len()).filter(|&colour| parts[colour] > 0.0);
    let colour = present.max_by(|&a, &b| owed[a].total_cmp(&owed[b]))?;
    let covered: f64 = parts.iter().sum();
    owed[colour] -= covered;
    Some(Ink { colour, is_faint: covered < 0.5 })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each pixel, a small one if it is faint.
    fn row(spans: impl IntoIterator<Item = (f64, f64, usize)>, width: usize) -> (String, f64) {
        let spans = spans.into_iter().map(|(start, end, colour)| Span { start, end, colour });
        let row = Row::of(spans.collect(), width, 2);
        let letter = |ink: Ink| [['A', 'a'], ['B', 'b']][ink.colour][usize::from(ink.is_faint)];
        (row.pixels.iter().map(|pixel| pixel.map_or('.', letter)).collect(), row.busy)
    }

    #[test]
    fn an_event_inside_another_shows_and_counts_once() {
        let spans = [(2.0, 4.0, 1), (0.0, 8.0, 0), (12.0, 12.25, 1), (14.0, 14.0, 0)];
        assert_eq!(row(spans, 16), ("AABBAAAa....b...".into(), 8.25 / 16.0));
    }

    #[test]
    fn events_narrower_than_a_pixel_keep_their_proportions() {
        let spans =
            (0..100).map(f64::from).flat_map(|x| [(x, x + 0.75, 0), (x + 0.75, x + 1.0, 1)]);
        let (letters, busy) = row(spans, 100);
        assert_eq!((letters.matches('B').count(), busy), (25, 1.0));
    }
}
