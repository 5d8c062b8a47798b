//! Matrix files. Internal to Hybla.
