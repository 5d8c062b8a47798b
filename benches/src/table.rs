//! The times of one problem, gathered over the rounds and printed during the last.

/// A table whose first time is below this is in microseconds.
const SHORTEST_IN_SECONDS: f64 = 5e-3;

#[derive(Default)]
pub struct Table {
    pub title: String,
    pub is_last_round: bool,
    rows: Vec<Row>,
}

struct Row {
    name: String,
    /// In order.
    seconds: Vec<f64>,
    residual: f64,
}

impl Row {
    fn median(&self) -> f64 {
        self.seconds[self.seconds.len() / 2]
    }
}

impl Table {
    /// Adds a contender's turn. The first contender is the one that the others are compared with.
    pub fn add(&mut self, name: &str, seconds: &[f64], residual: f64, flops: f64, remark: &str) {
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row { name: name.into(), seconds: Vec::new(), residual });
            self.rows.len() - 1
        });
        let row = &mut self.rows[index];
        row.seconds.extend(seconds);
        row.seconds.sort_by(f64::total_cmp);
        row.residual = row.residual.max(residual);
        if self.is_last_round {
            self.print(index, flops, remark);
        }
    }

    fn print(&self, index: usize, flops: f64, remark: &str) {
        let (row, reference) = (&self.rows[index], self.rows[0].median());
        let (unit, scale, digits) =
            if reference < SHORTEST_IN_SECONDS { ("µs", 1e6, 2) } else { ("s", 1.0, 5) };
        if index == 0 {
            let [median, best] = ["median", "best"].map(|time| format!("{time} {unit}"));
            println!(
                "\n{:<38} {median:>9} {best:>9} {:>9} {:>8} {:>9}",
                self.title, "Gflop/s", "÷ Hybla", "residual"
            );
        }
        let [median, best] = [row.median(), row.seconds[0]].map(|seconds| seconds * scale);
        println!(
            "{:<38} {median:>9.digits$} {best:>9.digits$} {:>9.1} {:>8.2} {:>9.3}{remark}",
            row.name,
            flops / row.median() * 1e-9,
            row.median() / reference,
            row.residual
        );
    }
}
