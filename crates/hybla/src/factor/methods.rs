//! The methods that every factor object has.

/// For an `impl` whose type has `factored`, `to_factors()` and `determinant()`. They are inherent
/// methods, and not a trait's, so that callers need import nothing.
macro_rules! factor_methods {
    () => {
        /// The report of the factorization.
        pub fn report(&self) -> &crate::Report {
            &self.factored.report
        }

        /// Solves AX = B for a vector or a matrix B, on the runtime that factored A.
        ///
        /// # Errors
        ///
        /// [`Error::ShapeMismatch`](crate::Error::ShapeMismatch) unless A is square and fits B,
        /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or a failure of the runtime.
        pub fn solve<B: crate::Operand<Elem = T> + ?Sized>(
            &self,
            b: &B,
        ) -> crate::Result<B::Owned> {
            self.factored.solve(&self.to_factors()?, hybla_dense::Form::Plain, b)
        }

        /// As [`solve`](Self::solve), but overwrites B with X.
        pub fn solve_in_place(
            &self,
            b: &mut (impl crate::OperandMut<Elem = T> + ?Sized),
        ) -> crate::Result<crate::Report> {
            let a = self.to_factors()?;
            self.factored.require_sides(&b.lengths()?)?;
            self.factored.solve_in_place("solve", &a, hybla_dense::Form::Plain, b.target()?)
        }

        /// Solves AᵀX = B.
        pub fn solve_transposed<B: crate::Operand<Elem = T> + ?Sized>(
            &self,
            b: &B,
        ) -> crate::Result<B::Owned> {
            self.factored.solve(&self.to_factors()?, hybla_dense::Form::Transposed, b)
        }

        /// Solves AᴴX = B.
        pub fn solve_adjoint<B: crate::Operand<Elem = T> + ?Sized>(
            &self,
            b: &B,
        ) -> crate::Result<B::Owned> {
            self.factored.solve(&self.to_factors()?, hybla_dense::Form::Adjoint, b)
        }

        /// A⁻¹. To apply it, [`solve`](Self::solve) is faster and more accurate.
        pub fn inverse(&self) -> crate::Result<ndarray::Array2<T>> {
            let order = self.factored.order("inverse")?;
            self.factored.inverse(&self.to_factors()?, order)
        }

        /// The determinant of a square A. It overflows or underflows only if its true value does.
        pub fn det(&self) -> crate::Result<T> {
            self.determinant().map(|determinant| determinant.value())
        }

        /// The determinant's sign, which has modulus 1 or is zero, and the logarithm of its modulus.
        pub fn slogdet(&self) -> crate::Result<(T, T::Real)> {
            self.determinant().map(|determinant| determinant.sign_and_log())
        }

        /// An estimate of 1 / (‖A‖₁‖A⁻¹‖₁), from a few solves and products with single vectors.
        ///
        /// It is never below the true value, rounding aside, and seldom ten times above it. A
        /// solution loses about −log₁₀ of it in digits, so near the precision's ε none can be
        /// trusted. A must be square, except that the QR of a tall A gives the estimate for R.
        pub fn rcond(&self) -> crate::Result<T::Real> {
            match self.to_factors() {
                Err(crate::Error::RankDeficient { .. } | crate::Error::Singular { .. }) => {
                    Ok(T::zero().re())
                }
                a => self.factored.rcond(a?),
            }
        }
    };
}

/// `Debug` without the entries, which may be many.
macro_rules! debug_by_shape {
    ($name:ident) => {
        impl<T: crate::Scalar> std::fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("shape", &self.factored.matrix().shape())
                    .finish_non_exhaustive()
            }
        }
    };
}
