//! Sequential MUMPS, whose only threads are those of its BLAS.

use hybla::Scalar;
use hybla_check::clocked;
use hybla_check::sparse::{DIFFUSION, System};
use libloading::Library;

use super::metis::{self, Graph};
use super::mumps_abi::{Driver, Instance, VERSION_PREFIX};
use super::{Factored, Matching, Method, Package, Settings, Solver, blas_of};
use crate::Outcome;
use crate::library::open;

#[derive(Clone, Copy, Debug)]
enum Job {
    Finish = -2,
    Start = -1,
    Analyze = 1,
    Factor = 2,
    Solve = 3,
}

/// The entries of ICNTL, numbered as in the manual.
enum Control {
    ErrorStream = 1,
    DiagnosticStream = 2,
    InformationStream = 3,
    ColumnPermutation = 6,
    Ordering = 7,
    SymmetricStrategy = 12,
    SpareWorkspacePercent = 14,
}

const ANY_ORDERING: i32 = 7;
const COMM_WORLD: i32 = -987654;
const WORKSPACE_TOO_SMALL: [i32; 4] = [-8, -9, -17, -20];
const MOST_SPARE_PERCENT: i32 = 100_000;

pub fn describe() -> Outcome<String> {
    let settings = Settings::defaults(Package::Mumps, Method::Lu, 1);
    let mumps = Mumps::new(&DIFFUSION.system::<f64>(1), settings)?;
    let metis = match metis::load() {
        Ok(_) => "and may be given METIS's ordering".into(),
        Err(cause) => format!("without METIS, since {cause} (apt install libmetis5)"),
    };
    Ok(format!("{}, on {}, {metis}", mumps.version(), blas_of(mumps.library)))
}

pub struct Mumps<T> {
    library: &'static Library,
    driver: Driver,
    instance: Box<Instance>,
    settings: Settings,
    order: usize,
    /// Counted from 1. A symmetric matrix has only its lower triangle.
    rows: Vec<i32>,
    columns: Vec<i32>,
    values: Vec<T>,
    graph: Option<Graph>,
    positions: Vec<i32>,
}

impl<T: Scalar> Mumps<T> {
    pub fn new(system: &System<T>, settings: Settings) -> Outcome<Self> {
        let name = if T::ELEMENT.is_complex() { "zmumps" } else { "dmumps" };
        let library = open(&[&format!("lib{name}_seq-5.5.so"), &format!("lib{name}_seq.so")])?;
        let is_metis = matches!(settings.ordering(), Some(("metis", _)));
        let is_whole = settings.method == Method::Lu;
        let stored = || system.entries.iter().filter(|(row, col, _)| is_whole || row >= col);
        let mut this = Self {
            library,
            // SAFETY: the signature of every version's driver.
            driver: unsafe { *library.get(&*format!("{name}_c"))? },
            // SAFETY: it is all numbers and raw pointers.
            instance: Box::new(unsafe { std::mem::zeroed() }),
            settings,
            order: system.order,
            rows: stored().map(|entry| entry.0 as i32 + 1).collect(),
            columns: stored().map(|entry| entry.1 as i32 + 1).collect(),
            values: stored().map(|entry| entry.2).collect(),
            graph: is_metis.then(|| Graph::new(system)).transpose()?,
            positions: Vec::new(),
        };
        this.start()?;
        Ok(this)
    }

    fn start(&mut self) -> Outcome {
        self.instance.sym = match self.settings.method {
            Method::Cholesky => 1,
            Method::Ldlt => 2,
            Method::Lu => 0,
        };
        (self.instance.par, self.instance.comm_fortran) = (1, COMM_WORLD);
        let started = self.call(Job::Start);
        // Under another layout the version is not where it is looked for, and nor is the status.
        if !self.version().starts_with(VERSION_PREFIX) {
            return Err(format!("the installed MUMPS is not version {VERSION_PREFIX}x").into());
        }
        started?;

        for stream in [Control::ErrorStream, Control::DiagnosticStream, Control::InformationStream]
        {
            *self.control(stream) = 0;
        }
        *self.control(Control::Ordering) = self.settings.ordering().map_or(ANY_ORDERING, |it| it.1);
        let (permutation, strategy) = match self.settings.matching {
            Matching::Default => return Ok(()),
            Matching::On => (5, 2),
            Matching::Off => (0, 1),
        };
        *self.control(Control::ColumnPermutation) = permutation;
        *self.control(Control::SymmetricStrategy) = strategy;
        Ok(())
    }

    fn version(&self) -> String {
        String::from_utf8_lossy(&self.instance.version_number).trim_matches(['\0', ' ']).into()
    }

    fn control(&mut self, control: Control) -> &mut i32 {
        &mut self.instance.icntl[control as usize - 1]
    }

    fn call(&mut self, job: Job) -> Outcome {
        self.instance.job = job as i32;
        // SAFETY: starting reads only the first four fields, which every version shares. Other jobs
        // follow the check of the version, and the arrays they read are alive and of the stated size.
        unsafe { (self.driver)(&mut *self.instance) };
        match self.instance.infog[0] {
            0.. => Ok(()),
            status => Err(format!("{job:?} failed with INFOG(1) = {status}").into()),
        }
    }
}

impl<T: Scalar> Solver<T> for Mumps<T> {
    fn reset(&mut self) -> Outcome {
        let sufficient = *self.control(Control::SpareWorkspacePercent);
        self.call(Job::Finish)?;
        self.start()?;
        *self.control(Control::SpareWorkspacePercent) = sufficient;
        Ok(())
    }

    fn analyze(&mut self) -> Outcome<f64> {
        if let Some(graph) = &mut self.graph {
            self.positions = graph.positions()?;
            self.instance.perm_in = self.positions.as_mut_ptr();
        }
        let instance = &mut *self.instance;
        (instance.n, instance.nnz) = (self.order as i32, self.values.len() as i64);
        (instance.irn, instance.jcn) = (self.rows.as_mut_ptr(), self.columns.as_mut_ptr());
        instance.a = self.values.as_mut_ptr().cast();
        self.call(Job::Analyze)?;
        Ok(self.instance.rinfog[0])
    }

    /// Attempts that run out of workspace are not timed: a user would learn the setting once.
    fn factor(&mut self) -> Outcome<Factored> {
        let seconds = loop {
            let error = match clocked(|| self.call(Job::Factor)) {
                Ok(((), seconds)) => break seconds,
                Err(error) => error,
            };
            let needs_more = WORKSPACE_TOO_SMALL.contains(&self.instance.infog[0]);
            let spare = self.control(Control::SpareWorkspacePercent);
            if !needs_more || *spare > MOST_SPARE_PERCENT {
                return Err(error);
            }
            *spare = 2 * *spare + 20;
        };
        // INFOG(29), which counts millions when it is negative.
        let count = f64::from(self.instance.infog[28]);
        let entries = if count < 0.0 { -count * 1e6 } else { count };
        Ok(Factored { method: self.settings.method, seconds, entries })
    }

    fn solve(&mut self, rhs: &[T]) -> Outcome<Vec<T>> {
        assert_eq!(rhs.len(), self.order);
        let mut x = rhs.to_vec();
        self.instance.rhs = x.as_mut_ptr().cast();
        (self.instance.nrhs, self.instance.lrhs) = (1, self.order as i32);
        let solved = self.call(Job::Solve);
        self.instance.rhs = std::ptr::null_mut();
        solved.map(|()| x)
    }
}
