//! The picture of a sweep: throughput against the share reached, a panel for each problem.

use hybla_check::Figures;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::sweep::Sweep;
use crate::failure::{Failure, Result};

const PANEL: (usize, usize) = (400, 300);
const HEADER_HEIGHT: usize = 84;
/// The header's text needs this much.
const LEAST_WIDTH: usize = 720;
const MOST_COLUMNS: usize = 4;
const FONT: &str = "sans-serif";
const FORCED: RGBColor = RGBColor(0, 114, 178);
const AUTOMATIC: RGBColor = RGBColor(213, 94, 0);
const SUM: RGBColor = RGBColor(90, 90, 90);

type Area<'s> = DrawingArea<SVGBackend<'s>, Shift>;
type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// `conditions` says what was run on what, and `warning` why the figures cannot be trusted.
pub fn draw(all: &[Sweep], conditions: &str, warning: Option<&str>) -> Result<String> {
    let rows = all.len().div_ceil(MOST_COLUMNS);
    let columns = all.len().div_ceil(rows);
    let size =
        ((columns * PANEL.0).max(LEAST_WIDTH) as u32, (HEADER_HEIGHT + rows * PANEL.1) as u32);
    let draw_on = |page: Area| {
        page.fill(&WHITE)?;
        let (header, body) = page.split_vertically(HEADER_HEIGHT as u32);
        draw_header(&header, conditions, warning)?;
        draw_legend(&header, all.iter().any(|sweep| sweep.sum_of_rates().is_some()))?;
        for (area, sweep) in body.split_evenly((rows, columns)).iter().zip(all) {
            draw_panel(area, sweep)?;
        }
        page.present()
    };
    let mut svg = String::new();
    draw_on(SVGBackend::with_string(&mut svg, size).into_drawing_area())
        .map_err(|cause| Failure::BadInput(format!("cannot draw the plot: {cause}")))?;
    Ok(svg)
}

fn draw_header(area: &Area, conditions: &str, warning: Option<&str>) -> Drawn {
    area.draw(&Text::new("Throughput against GPU share", (16, 12), (FONT, 22)))?;
    area.draw(&Text::new(conditions, (16, 38), (FONT, 15)))?;
    let style = (FONT, 15).into_font().color(&RED);
    warning.map_or(Ok(()), |warning| area.draw(&Text::new(warning, (310, 16), style)))
}

/// One legend serves all panels, so that it covers no curve.
fn draw_legend(area: &Area, has_sum: bool) -> Drawn {
    const Y: i32 = 68;
    let label = |text, x| area.draw(&Text::new(text, (x, Y - 5), (FONT, 15)));
    area.draw(&PathElement::new([(16, Y), (44, Y)], FORCED.stroke_width(2)))?;
    area.draw(&Circle::new((30, Y), 3, FORCED.filled()))?;
    label("forced share", 52)?;
    area.draw(&Circle::new((170, Y), 7, AUTOMATIC.stroke_width(3)))?;
    label("automatic", 186)?;
    if has_sum {
        area.draw(&DashedPathElement::new([(280, Y), (308, Y)], 6, 4, SUM.stroke_width(2)))?;
        label("CPU-only + GPU-only", 316)?;
    }
    Ok(())
}

fn draw_panel(area: &Area, sweep: &Sweep) -> Drawn {
    // A call with no report does not tell the share that it reached.
    let point = |figures: &Figures| {
        let reached = Some(figures.median.gpu_share).filter(|share| !share.is_nan());
        Some((reached.or(figures.forced_share)?, figures.gflops()))
    };
    let mut curve: Vec<_> = sweep.forced().filter_map(point).collect();
    curve.sort_by(|a, b| a.0.total_cmp(&b.0));
    let rates = sweep.0.iter().map(Figures::gflops).chain(sweep.sum_of_rates());
    let highest = rates.filter(|rate| rate.is_finite()).fold(1e-9, f64::max);

    let mut chart = ChartBuilder::on(area)
        .caption(sweep.title(), (FONT, 18))
        .margin(12)
        .x_label_area_size(38)
        .y_label_area_size(62)
        .build_cartesian_2d(-0.04..1.04, 0.0..1.1 * highest)?;
    chart
        .configure_mesh()
        .x_desc("GPU share reached")
        .y_desc("Gflop/s")
        .x_labels(6)
        .y_labels(7)
        .x_label_formatter(&|share: &f64| format!("{:.1}", share.abs()))
        .y_label_formatter(&|rate| ((rate * 1e9).round() / 1e9).to_string())
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 14))
        .draw()?;
    if let Some(sum) = sweep.sum_of_rates() {
        let ends = [(0.0, sum), (1.0, sum)];
        chart.draw_series(DashedLineSeries::new(ends, 6, 4, SUM.stroke_width(2)))?;
    }
    chart.draw_series(LineSeries::new(curve, FORCED.filled().stroke_width(2)).point_size(3))?;
    // A ring leaves the forced point that it lands on visible.
    let ring = |point| Circle::new(point, 7, AUTOMATIC.stroke_width(3));
    chart.draw_series(sweep.at(None).and_then(point).map(ring)).map(drop)
}
