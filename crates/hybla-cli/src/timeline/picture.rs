//! The chart as SVG. A lane takes one path for each ink, a tenth the size of as many rectangles.

use std::collections::BTreeMap;

use super::call::{Call, Lane};
use super::palette::Palette;
use super::raster::{Ink, Row, Span};

const LEFT: usize = 130;
const WIDTH: usize = 1000;
const PAGE_WIDTH: usize = LEFT + WIDTH + 70;
const TOP: usize = 44;
const LANE_PITCH: usize = 18;
const BAR_HEIGHT: usize = 14;
const AXIS_HEIGHT: usize = 58;
/// A generous one, since the viewer picks the font.
const LETTER_WIDTH: usize = 7;
const MOST_TICKS: f64 = 12.0;

pub fn draw(call: &Call) -> String {
    let (palette, bottom) = (Palette::of(call), TOP + call.lanes.len() * LANE_PITCH);
    let mut body = text((LEFT, 26), r#"font-size="16""#, &call.title());
    body += &text((PAGE_WIDTH - 16, TOP - 6), r#"text-anchor="end""#, "busy");
    body += &axis(call, bottom);
    for (index, lane) in call.lanes.iter().enumerate() {
        body += &row(call, lane, &palette, TOP + index * LANE_PITCH + LANE_PITCH / 2);
    }
    let (legend, height) = legend(&palette, bottom + AXIS_HEIGHT);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{PAGE_WIDTH}" height="{height}" viewBox="0 0 {PAGE_WIDTH} {height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{body}{legend}</svg>
"#
    )
}

fn row(call: &Call, lane: &Lane, palette: &Palette, middle: usize) -> String {
    let pixel = |time| (time - call.start) / call.duration * WIDTH as f64;
    let spans = lane.events.iter().map(|event| Span {
        start: pixel(event.start),
        end: pixel(event.end),
        colour: palette.index(&event.name),
    });
    let Row { pixels, busy } = Row::of(spans.collect(), WIDTH, palette.0.len());

    // For each ink, its strokes so far and where its pen is.
    let (mut paths, mut x) = (BTreeMap::<Ink, (String, usize)>::new(), 0);
    for run in pixels.chunk_by(PartialEq::eq) {
        if let Some(ink) = run[0] {
            let (strokes, pen) = paths.entry(ink).or_default();
            *strokes += &format!("m{} 0h{}", x - *pen, run.len());
            *pen = x + run.len();
        }
        x += run.len();
    }
    let mut svg = text((LEFT - 8, middle + 4), r#"text-anchor="end""#, &lane.name);
    for (ink, (strokes, _)) in paths {
        let (colour, opacity) = (palette.0[ink.colour].1, if ink.is_faint { 0.45 } else { 1.0 });
        svg += &format!(
            r#"<path stroke="{colour}" stroke-opacity="{opacity}" stroke-width="{BAR_HEIGHT}" fill="none" d="M{LEFT} {middle}{strokes}"/>"#
        );
        svg.push('\n');
    }
    let percent = format!("{:.0}%", 100.0 * busy);
    svg + &text((PAGE_WIDTH - 16, middle + 4), r#"text-anchor="end""#, &percent)
}

fn axis(call: &Call, bottom: usize) -> String {
    let (symbol, length) = call.unit();
    let duration = call.duration / length;
    let power = 10f64.powf((duration / MOST_TICKS).log10().floor());
    let is_sparse = |step: &f64| duration / step <= MOST_TICKS;
    let step =
        [power, 2.0 * power, 5.0 * power].into_iter().find(is_sparse).unwrap_or(10.0 * power);
    let decimals = (-step.log10().floor()).max(0.0) as usize;

    let (mut lines, mut labels) = (format!("M{LEFT} {bottom}h{WIDTH}"), String::new());
    for time in (0..=(duration / step) as usize).map(|tick| tick as f64 * step) {
        let x = LEFT + (time / duration * WIDTH as f64).round() as usize;
        lines += &format!("M{x} {TOP}V{}", bottom + 4);
        labels += &text((x, bottom + 17), r#"text-anchor="middle""#, &format!("{time:.decimals$}"));
    }
    let caption = format!("time ({symbol})");
    labels += &text((LEFT + WIDTH / 2, bottom + 34), r#"text-anchor="middle""#, &caption);
    format!("<path stroke=\"#d0d0d0\" fill=\"none\" d=\"{lines}\"/>\n{labels}")
}

/// Also gives the height of the page that ends with it.
fn legend(palette: &Palette, top: usize) -> (String, usize) {
    let (mut svg, mut x, mut y) = (String::new(), LEFT, top);
    for (name, colour) in &palette.0 {
        let width = 36 + LETTER_WIDTH * name.chars().count();
        if x > LEFT && x + width > PAGE_WIDTH {
            (x, y) = (LEFT, y + LANE_PITCH);
        }
        svg += &format!(r#"<rect x="{x}" y="{}" width="12" height="12" fill="{colour}"/>"#, y - 10);
        svg += &text((x + 17, y), "", name);
        x += width;
    }
    (svg, y + LANE_PITCH)
}

fn text((x, y): (usize, usize), attributes: &str, content: &str) -> String {
    let is_not_xml =
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    let content = content.replace(is_not_xml, " ");
    let content = content.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x}\" y=\"{y}\" {attributes}>{content}</text>\n")
}
