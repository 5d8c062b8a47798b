//! How a call finishes after a device has failed, with no copy kept of its operands.
//!
//! A task is *durable* once its results are home: at once on the CPU, and after a *commit* on a
//! device. The *journal* keeps the others. After a failure they run again, in order, from the host's
//! values. Three rules make sure that those are just as the durable tasks left them.
//!
//! 1. A commit covers every earlier task on that device that its own tasks depend on, unless an
//!    earlier commit does, which it then follows. It brings home all that those tasks wrote.
//! 2. A commit that overwrites a value that its tasks have read is atomic. Its tiles are first
//!    *deposited* in *escrow*, and then copied home, which no device can interrupt.
//! 3. A task starts only when those that it depends on in other places are durable.
//!
//! Say a device runs `T1: A = factor(A)` and then `T2: B = update(A, B)`, and the CPU is to run a T3
//! that reads B. T3 waits for T2's commit (rule 3), which follows T1's (rule 1). If the device fails
//! while B is crossing the link, the half that arrived is in escrow (rule 2). The host has the new A
//! and the old B, and T2 and T3 run from there. Had B come home before A, T1 would run again
//! instead, might round differently and choose other pivots, and B would not belong to that A.

mod commits;
mod escrow;
mod journal;
mod rollback;

pub(crate) use commits::Recovery;
pub(crate) use journal::Record;
