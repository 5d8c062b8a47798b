//! A 2D block-cyclic matrix.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hybla::Scalar;
use hybla::ndarray::{Array2, ArrayRef2, ArrayView2, ArrayViewMut2, ShapeBuilder};
use hybla_tile::{Block, Order};

use crate::algorithms::redistribute::{self, Way};
use crate::axis::Axis;
use crate::collective::{Checked, Trouble};
use crate::view::{Spread, View};
use crate::{Grid, Result};

/// What a ScaLAPACK descriptor says about the whole matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Layout {
    shape: (usize, usize),
    block: (usize, usize),
    origin: (usize, usize),
}

impl Layout {
    /// M×N entries in blocks of MB×NB, the first of them on the grid's first row and column.
    pub fn new(shape: (usize, usize), block: (usize, usize)) -> Self {
        Self { shape, block, origin: (0, 0) }
    }

    /// Puts the first block on this row and column of the grid: RSRC and CSRC.
    pub fn origin(self, origin: (usize, usize)) -> Self {
        Self { origin, ..self }
    }

    fn axes(self, grid: &Grid) -> Checked<[Axis; 2]> {
        let Self { shape, block, origin } = self;
        Trouble::unless(block.0 > 0 && block.1 > 0, || {
            format!("blocks of {block:?} have no entries")
        })?;
        Trouble::unless(origin.0 < grid.shape().0 && origin.1 < grid.shape().1, || {
            format!("the origin {origin:?} is outside a grid of {:?}", grid.shape())
        })?;
        Trouble::unless(shape.0.max(shape.1) <= isize::MAX as usize, || {
            format!("{shape:?} is too large")
        })?;
        let [down, along] = grid.lines;
        Ok([
            Axis { len: shape.0, block: block.0, first: origin.0, line: down },
            Axis { len: shape.1, block: block.1, first: origin.1, line: along },
        ])
    }
}

/// A matrix whose blocks are dealt out to a [`Grid`]'s ranks. Each keeps its own in one column-major array.
pub struct Matrix<'a, T> {
    grid: &'a Grid,
    axes: [Axis; 2],
    entries: Entries<'a, T>,
}

enum Entries<'a, T> {
    Owned(Array2<T>),
    Borrowed(ArrayViewMut2<'a, T>),
}

impl<'a, T: Scalar> Matrix<'a, T> {
    /// A matrix of zeros.
    pub fn zeros(grid: &'a Grid, layout: Layout) -> Result<Self> {
        Self::new(grid, layout, |axes| Ok(Entries::Owned(zeros(axes.map(Axis::local_len))?)))
    }

    /// A matrix whose entry (i, j) is `entry(i, j)`. Each rank computes only its own.
    pub fn from_fn(
        grid: &'a Grid,
        layout: Layout,
        mut entry: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::new(grid, layout, |[rows, cols]| {
            let mut local = zeros([rows, cols].map(Axis::local_len))?;
            let filled = catch_unwind(AssertUnwindSafe(|| {
                let rows = Vec::from_iter(rows.indices().take_while(|_| cols.local_len() > 0));
                for (mut column, j) in local.columns_mut().into_iter().zip(cols.indices()) {
                    column.iter_mut().zip(&rows).for_each(|(target, &i)| *target = entry(i, j));
                }
            }));
            filled.map_err(|_| Trouble::Failed("the function for the entries panicked".into()))?;
            Ok(Entries::Owned(local))
        })
    }

    /// Uses a ScaLAPACK local array where it lies. Its columns start `leading_dimension` entries apart.
    ///
    /// # Errors
    ///
    /// [`InvalidArguments`](crate::Error::InvalidArguments) if a rank's array cannot hold its part.
    pub fn wrap(
        grid: &'a Grid,
        layout: Layout,
        local: &'a mut [T],
        leading_dimension: usize,
    ) -> Result<Self> {
        Self::new(grid, layout, |axes| {
            let ([rows, cols], len) = (axes.map(Axis::local_len), local.len());
            let strides = if rows == 0 || cols == 0 { (0, 0) } else { (1, leading_dimension) };
            let view = ArrayViewMut2::from_shape((rows, cols).strides(strides), local);
            view.ok().filter(|_| leading_dimension >= rows).map(Entries::Borrowed).ok_or_else(|| {
                Trouble::Invalid(format!("{len} entries in columns of {leading_dimension} cannot hold a local part of {rows}×{cols}"))
            })
        })
    }

    /// Deals out the matrix that rank `root` gives. What the other ranks give is ignored.
    pub fn scatter(
        grid: &'a Grid,
        layout: Layout,
        root: usize,
        whole: Option<&ArrayRef2<T>>,
    ) -> Result<Self> {
        let whole = whole.filter(|_| grid.rank() == root);
        let is_given = Trouble::unless(
            grid.rank() != root || whole.is_some_and(|whole| whole.dim() == layout.shape),
            || {
                format!(
                    "the root must give a matrix of {:?}, not {:?}",
                    layout.shape,
                    whole.map(|whole| whole.dim())
                )
            },
        );
        grid.world
            .begin(&format!("a scatter from rank {root}"), is_rank(grid, root).and(is_given))?;
        let mut matrix = Self::zeros(grid, layout)?;
        redistribute::run(grid, Way::Scatter, matrix.spread_mut(), root, whole.map(Block::of))?;
        Ok(matrix)
    }

    /// The whole matrix on rank `root`, and `None` on the others.
    pub fn gather(&self, root: usize) -> Result<Option<Array2<T>>> {
        let (grid, shape) = (self.grid, self.axes.map(|axis| axis.len));
        let whole = is_rank(grid, root)
            .and_then(|()| (grid.rank() == root).then(|| zeros(shape)).transpose());
        let mut whole =
            grid.world.begin(&format!("a gather of {} on rank {root}", self.spread()), whole)?;
        redistribute::run(
            grid,
            Way::Gather,
            self.spread(),
            root,
            whole.as_mut().map(|whole| Block::of_mut(whole)),
        )?;
        Ok(whole)
    }

    /// The rows and columns of the whole matrix.
    pub fn dim(&self) -> (usize, usize) {
        self.axes.map(|axis| axis.len).into()
    }

    /// The grid that it lies on.
    pub fn grid(&self) -> &'a Grid {
        self.grid
    }

    /// This rank's entries.
    pub fn local(&self) -> ArrayView2<'_, T> {
        match &self.entries {
            Entries::Owned(entries) => entries.view(),
            Entries::Borrowed(entries) => entries.view(),
        }
    }

    /// This rank's entries, for changing them.
    pub fn local_mut(&mut self) -> ArrayViewMut2<'_, T> {
        match &mut self.entries {
            Entries::Owned(entries) => entries.view_mut(),
            Entries::Borrowed(entries) => entries.view_mut(),
        }
    }

    /// For each row of [`local`](Self::local), its index in the whole matrix.
    pub fn global_rows(&self) -> impl Iterator<Item = usize> + Clone + use<T> {
        self.axes[0].indices()
    }

    /// The same for its columns.
    pub fn global_cols(&self) -> impl Iterator<Item = usize> + Clone + use<T> {
        self.axes[1].indices()
    }

    /// Its transpose.
    pub fn t(&self) -> View<'_, T> {
        View::new(self.grid, self.spread().t())
    }

    /// Its conjugate transpose.
    pub fn adjoint(&self) -> View<'_, T> {
        View::new(self.grid, self.spread().h())
    }

    pub(crate) fn spread(&self) -> Spread<'_> {
        let local = match &self.entries {
            Entries::Owned(entries) => Block::of(entries),
            Entries::Borrowed(entries) => Block::of(entries),
        };
        Spread { rows: self.axes[0], cols: self.axes[1], local, is_transposed: false }
    }

    pub(crate) fn spread_mut(&mut self) -> Spread<'_> {
        let local = match &mut self.entries {
            Entries::Owned(entries) => Block::of_mut(entries),
            Entries::Borrowed(entries) => Block::of_mut(entries),
        };
        Spread { rows: self.axes[0], cols: self.axes[1], local, is_transposed: false }
    }

    fn new(
        grid: &'a Grid,
        layout: Layout,
        entries: impl FnOnce([Axis; 2]) -> Checked<Entries<'a, T>>,
    ) -> Result<Self> {
        let matrix =
            layout.axes(grid).and_then(|axes| Ok(Self { grid, axes, entries: entries(axes)? }));
        grid.world.begin(&format!("a matrix of {} with {layout:?}", T::ELEMENT.name()), matrix)
    }
}

impl<T: Scalar> fmt::Debug for Matrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Matrix{}", self.spread())
    }
}

fn is_rank(grid: &Grid, root: usize) -> Checked<()> {
    Trouble::unless(root < grid.world.size(), || {
        format!("the root {root} is not one of {} ranks", grid.world.size())
    })
}

pub(crate) fn zeros<T: hybla_tile::Stored>(shape: [usize; 2]) -> Checked<Array2<T>> {
    hybla_dense::allocate::zeros(shape, Order::ColumnMajor).map_err(|_| Trouble::no_memory(shape))
}
