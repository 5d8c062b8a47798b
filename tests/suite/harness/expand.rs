//! The macros that turn one test body into a named test for each backend.

/// Makes a test `case::backend` for each function of [`backend`](super::backend) that is named.
/// Those after the semicolon need a GPU.
///
/// `case<T>` is a `fn case<T: Number>(&Rig)`, which runs for all four scalars.
/// A plain `case` is a `fn case(Backend)`.
macro_rules! on_backends {
    ($case:ident<T>: $($backends:tt)*) => {
        on_backends!(@module $case, |backend: $crate::harness::Backend| {
            use hybla::num_complex::{Complex32, Complex64};
            use $crate::harness::Rig;
            super::$case::<f32>(&Rig::new::<f32>(&backend));
            super::$case::<f64>(&Rig::new::<f64>(&backend));
            super::$case::<Complex32>(&Rig::new::<Complex32>(&backend));
            super::$case::<Complex64>(&Rig::new::<Complex64>(&backend));
        }, $($backends)*);
    };
    ($case:ident: $($backends:tt)*) => {
        on_backends!(@module $case, super::$case, $($backends)*);
    };
    (@module $case:ident, $run:expr, $($anywhere:ident),*; $($gpu:ident),*) => {
        mod $case {
            const RUN: fn($crate::harness::Backend) = $run;
            $(
                #[test]
                fn $anywhere() {
                    RUN($crate::harness::backend::$anywhere());
                }
            )*
            $(
                #[test]
                #[cfg_attr(not(gpu_tests), ignore = "needs a GPU: set HYBLA_DEVICES=cuda")]
                fn $gpu() {
                    RUN($crate::harness::backend::$gpu());
                }
            )*
        }
    };
}

/// Runs each `fn case<T: Number>(&Rig)` for all four scalars on every backend with small tiles.
macro_rules! on_every_backend {
    ($($case:ident),+ $(,)?) => {$(
        on_backends!($case<T>:
            inline, scheduled, emulated, emulated_split, emulated_automatic, emulated_tight,
            emulated_below_a_tile;
            gpu, gpu_split, gpu_tight
        );
    )+};
}
