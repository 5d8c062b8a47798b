//! Maximum-product matching and scaling.
