//! Orderings and the assembly tree.
