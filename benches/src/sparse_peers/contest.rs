//! All the solvers on one problem.

use crate::child::{self, Budget};
use crate::problem::Source;
use crate::record::Record;
use crate::settings::{Method, Package, Settings};
use crate::solvers::SINGULAR;
use crate::table::{Row, Table};
use crate::{Outcome, tuning};

const REPEAT_SECONDS: f64 = 0.15;

pub struct Contest {
    /// Those that are installed.
    pub peers: Vec<Package>,
    pub threads: usize,
    pub rounds: u32,
    pub verbose: bool,
}

struct Contender {
    name: String,
    /// Its settings and its turns so far, or why it dropped out.
    turns: Result<(Settings, Vec<Record>), String>,
}

impl Contest {
    /// Fails only if Hybla does. A peer's failure is a row of the table.
    pub fn run(&self, source: &Source, table: &mut Table) -> Outcome {
        let measure =
            |settings| child::measure(source, settings, Budget::unlimited(REPEAT_SECONDS));
        let method = match source {
            Source::Laplacian(_) => Method::Cholesky,
            Source::Convection(_) => Method::Lu,
            Source::File(_) => Method::Auto,
        };
        let settings = Settings::defaults(Package::Hybla, method, self.threads);
        let mut hybla_turns = match measure(settings) {
            Err(cause) if cause.starts_with(SINGULAR) => {
                println!("\n{source}: skipped as {cause}");
                return Ok(());
            }
            first => vec![first?],
        };

        // The peers' turns are all new: the time that won the tuning was partly luck.
        let mut peers = self.tuned_peers(source, &hybla_turns[0]);
        for round in 0..self.rounds {
            if round > 0 {
                hybla_turns.push(measure(settings)?);
            }
            for peer in &mut peers {
                if let Ok((settings, turns)) = &mut peer.turns {
                    match measure(*settings) {
                        Ok(record) => turns.push(record),
                        Err(cause) => peer.turns = Err(cause),
                    }
                }
            }
        }

        let hybla = Record::summary(&hybla_turns);
        table.start(source, Settings { method: hybla.method, ..settings }, hybla);
        for Contender { name, turns } in peers {
            match turns {
                Ok((settings, turns)) => {
                    table.add(settings, Row { name, peer: Record::summary(&turns), hybla });
                }
                Err(cause) => table.add_failure(&name, &cause),
            }
        }
        Ok(())
    }

    /// Hybla's first turn tells the peers whether the matrix is positive definite.
    fn tuned_peers(&self, source: &Source, hybla: &Record) -> Vec<Contender> {
        let is_definite = hybla.method == Method::Cholesky;
        let mut contenders = Vec::new();
        let mut enter = |name, settings: Result<Settings, String>| {
            contenders.push(Contender { name, turns: settings.map(|found| (found, Vec::new())) });
        };
        for &peer in &self.peers {
            // MUMPS has no Hermitian factorization.
            let method = match (peer, is_definite, hybla.is_symmetric) {
                (Package::Cholmod, false, _) => continue,
                (Package::Cholmod, true, _) | (_, true, true) => Method::Cholesky,
                (_, false, true) => Method::Ldlt,
                (_, _, false) => Method::Lu,
            };
            let defaults = Settings::defaults(peer, method, self.threads);
            enter(peer.to_string(), tuning::fastest(source, defaults, self.verbose));
            // The ordering that factors fastest may be slow to find, which flatters Hybla's analysis.
            if peer == Package::Mumps {
                enter(format!("{peer} defaults"), Ok(defaults));
            }
        }
        contenders
    }
}
