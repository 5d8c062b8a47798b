//! One case at each share, and how the automatic share compares.

use hybla_check::Figures;

pub struct Sweep<'c>(pub Vec<Figures<'c>>);

impl Sweep<'_> {
    pub fn title(&self) -> String {
        format!("{} {}", self.0[0].case.routine.name, self.0[0].case.size)
    }

    pub fn forced(&self) -> impl Iterator<Item = &Figures<'_>> {
        self.0.iter().filter(|figures| figures.forced_share.is_some())
    }

    /// `None` stands for the automatic share.
    pub fn at(&self, share: Option<f64>) -> Option<&Figures<'_>> {
        self.0.iter().find(|figures| figures.forced_share == share)
    }

    /// The rate at share 0 plus the rate at share 1, if both were run.
    pub fn sum_of_rates(&self) -> Option<f64> {
        Some(self.at(Some(0.0))?.gflops() + self.at(Some(1.0))?.gflops())
    }

    /// The automatic share against the best forced one and the sum of rates, if both kinds were run.
    pub fn comparison(&self) -> Option<String> {
        let best = self.forced().max_by(|a, b| a.gflops().total_cmp(&b.gflops()))?;
        let automatic = self.at(None)?;
        let [ours, theirs] = [automatic, best].map(|figures| figures.median.seconds);
        let of_sum = self.sum_of_rates().map(|sum| {
            format!("; rate {:.1}% of CPU-only + GPU-only", 100.0 * automatic.gflops() / sum)
        });
        Some(format!(
            "{} auto: time {:+.1}% ({:+.2} us) against the best forced share, {}{}",
            self.title(),
            100.0 * (ours / theirs - 1.0),
            1e6 * (ours - theirs),
            best.forced_share?,
            of_sum.unwrap_or_default()
        ))
    }
}

#[cfg(test)]
mod tests {
    use hybla_check::dense::{Case, Routine, Size};
    use hybla_check::{Precision, Run, Samples};

    use super::*;

    fn comparison(times: &[(Option<f64>, f64)]) -> Option<String> {
        let case = Case::new(Routine::named("lu"), Size(vec![8]), Precision::F64).unwrap();
        let figures = |&(share, seconds): &(Option<f64>, f64)| {
            let mut samples = Samples::new("lu", 0.0);
            samples.runs.push(Run::lasting(seconds));
            Figures::new(&case, share, &samples)
        };
        Sweep(times.iter().map(figures).collect()).comparison()
    }

    #[test]
    fn the_automatic_share_is_compared_with_what_was_run() {
        let times = [(Some(0.0), 4e-4), (Some(1.0), 1e-4), (Some(0.8), 8e-5), (None, 1e-4)];
        let against_best = "lu 8 auto: time +25.0% (+20.00 us) against the best forced share, 0.8";
        let with_sum = format!("{against_best}; rate 80.0% of CPU-only + GPU-only");
        assert_eq!(comparison(&times), Some(with_sum));
        assert_eq!(comparison(&times[1..]).as_deref(), Some(against_best));
        assert_eq!(comparison(&times[3..]), None);
    }
}
