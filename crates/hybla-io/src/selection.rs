//! Picks one matrix from a file that may hold several, in one pass over it.

use std::path::Path;

use crate::error::excerpt;
use crate::limits::{self, MAX_MEMBERS};
use crate::{Error, ErrorKind, MatrixFile};

/// How many names a message lists.
const LISTED_NAMES: usize = 20;

/// What the caller wants from a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// A variable, an array or a member. A member's folders may be left out.
    pub name: Option<&'a str>,
    /// What the matrix is for.
    pub role: Role,
}

/// What a matrix is for. It picks A or b from the SuiteSparse collection's files, and settles
/// whether a table's `1,5` is one number or two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It is not known.
    #[default]
    Any,
    /// The A of AX = B.
    Coefficients,
    /// The B of AX = B.
    RightHandSide,
}

impl Selection<'_> {
    /// For a file that holds one matrix without a name.
    pub(crate) fn require_no_name(self) -> Result<(), ErrorKind> {
        self.name.map_or(Ok(()), |name| Err(ErrorKind::NameNotNeeded(excerpt(name))))
    }
}

/// The matrices met so far. The choice is the one that was named; without a name, it is the usual
/// one for the role, or else the only one.
pub(crate) struct Candidates<'a> {
    selection: Selection<'a>,
    offers: u64,
    names: Vec<String>,
    /// How many were named, or are usual.
    preferred: usize,
    /// An error is kept too, since it matters only if nothing better follows.
    best: Option<Result<MatrixFile, Error>>,
}

impl<'a> Candidates<'a> {
    pub(crate) fn new(selection: Selection<'a>) -> Self {
        Self { selection, offers: 0, names: Vec::new(), preferred: 0, best: None }
    }

    /// Calls `read` only if this could be the choice. `usual_role` is what the SuiteSparse
    /// collection means by such a name.
    pub(crate) fn offer(
        &mut self,
        name: &str,
        usual_role: Option<Role>,
        read: impl FnOnce() -> Result<MatrixFile, Error>,
    ) -> Result<(), ErrorKind> {
        self.offers += 1;
        limits::check("the number of members or variables", self.offers, MAX_MEMBERS)?;
        let is_preferred = match self.selection {
            Selection { name: Some(wanted), .. } => Path::new(name).ends_with(wanted),
            Selection { role: Role::Any, .. } => usual_role == Some(Role::Coefficients),
            Selection { role, .. } => usual_role == Some(role),
        };
        // The second is read as well, because it may turn out to be a note and no rival.
        let could_matter = match is_preferred {
            true => self.preferred < 2,
            false => self.selection.name.is_none() && self.preferred == 0 && self.names.len() < 2,
        };
        if could_matter {
            match read() {
                Err(error) if holds_no_matrix(&error) || !is_preferred && is_note(&error) => {
                    return Ok(());
                }
                outcome => self.best = Some(outcome.map_err(|error| error.within(name))),
            }
        }
        self.preferred += usize::from(is_preferred);
        self.names.push(excerpt(name));
        Ok(())
    }

    pub(crate) fn choose(self) -> Result<MatrixFile, Error> {
        let (count, names) = (self.names.len(), self.listing());
        let kind = match (self.best, self.selection.name) {
            (Some(best), _) if self.preferred == 1 || count == 1 => return best,
            _ if count == 0 => ErrorKind::NoMatrix,
            (None, Some(name)) => ErrorKind::NameNotFound { name: excerpt(name), names },
            _ => ErrorKind::SeveralMatrices { names },
        };
        Err(kind.into())
    }

    fn listing(&self) -> String {
        let (listed, others) = self.names.split_at(self.names.len().min(LISTED_NAMES));
        match others.len() {
            0 => listed.join(", "),
            more => format!("{} and {more} more", listed.join(", ")),
        }
    }
}

fn holds_no_matrix(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Empty | ErrorKind::UnrecognisedFormat)
}

/// A scalar, a string or an object, as people save beside a matrix.
fn is_note(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::NpyElementType(descriptor) => descriptor.contains(['U', 'S', 'O']),
        kind => matches!(kind, ErrorKind::Rank(0)),
    }
}
