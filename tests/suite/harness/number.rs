//! The four scalars, and their conversion to and from double-precision complex.

use hybla::ndarray::ArrayRef2;
use hybla::num_complex::{Complex, Complex64};

use super::Matrix;

pub trait Number: hybla::Scalar {
    const EPSILON: f64;
    const SMALLEST_NORMAL: f64;
    const IS_COMPLEX: bool;

    /// Rounds. A real scalar drops the imaginary part.
    fn narrow(value: Complex64) -> Self;

    fn widen(self) -> Complex64;
}

macro_rules! real_and_complex {
    ($real:ty) => {
        impl Number for $real {
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const SMALLEST_NORMAL: f64 = <$real>::MIN_POSITIVE as f64;
            const IS_COMPLEX: bool = false;

            fn narrow(value: Complex64) -> Self {
                value.re as $real
            }

            fn widen(self) -> Complex64 {
                Complex64::new(self.into(), 0.0)
            }
        }

        impl Number for Complex<$real> {
            const EPSILON: f64 = <$real as Number>::EPSILON;
            const SMALLEST_NORMAL: f64 = <$real as Number>::SMALLEST_NORMAL;
            const IS_COMPLEX: bool = true;

            fn narrow(value: Complex64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            fn widen(self) -> Complex64 {
                Complex64::new(self.re.into(), self.im.into())
            }
        }
    };
}

real_and_complex!(f32);
real_and_complex!(f64);

pub fn widen<T: Number>(matrix: &ArrayRef2<T>) -> Matrix {
    Matrix::from_shape_fn(matrix.dim(), |index| matrix[index].widen())
}
