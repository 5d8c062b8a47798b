//! What each worker and operation is doing or waiting for, so that a stall can be diagnosed.
//!
//! Work goes on meanwhile, so the lines are not all of one moment.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use hybla_device::Direction;

use crate::executors::{DeviceState, Queues};
use crate::graph::{CallLog, Operation, Work};
use crate::observe::Activity;

/// The earliest are listed, since the rest wait for them.
const MOST_BLOCKED_OPERATIONS: usize = 32;

pub(super) fn describe_status(workers: &Queues) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (index, activity) in workers.activities().enumerate() {
        let activity = match activity {
            Activity::LOOKING => "looks for work".into(),
            Activity::ASLEEP => "sleeps until there is work".into(),
            Activity::HELPING => "helps with another thread's task".into(),
            Activity::COPYING => "copies tiles to or from a device".into(),
            Activity(sequence) => format!("runs #{sequence}"),
        };
        lines.push(format!("worker {index} {activity}"));
    }

    let calls: Vec<_> =
        workers.calls.logs().into_iter().map(|log| (log.unfinished(), log)).collect();
    // By label: the device, and how many operations its worker has launched.
    let mut devices: BTreeMap<&str, (&DeviceState, usize)> = BTreeMap::new();
    for operation in calls.iter().flat_map(|(operations, _)| operations) {
        let Some(device) = device_of(operation) else { continue };
        let is_launched =
            operation.has_begun() && matches!(operation.work, Work::Task(_) | Work::Deposit(_));
        devices.entry(device.label()).or_insert((device, 0)).1 += usize::from(is_launched);
    }
    for (label, (device, launched)) in devices {
        let (waiting, in_flight) = device.link.load();
        let fault = device.context.fault().map(|fault| format!("; it has failed: {fault}"));
        let worker = format!("{label}'s worker waits for {launched} launched operation(s)");
        let link = format!("its link has {in_flight} chunk(s) in flight and {waiting} waiting");
        lines.push(format!("{worker}; {link}{}", fault.unwrap_or_default()));
    }
    calls.iter().for_each(|(operations, log)| describe_call(log, operations, &mut lines));
    lines.into_iter().map(|line| line + "\n").collect()
}

fn describe_call(log: &CallLog, operations: &[Arc<Operation>], lines: &mut Vec<String>) {
    let CallLog { call, routine, caller: thread, .. } = log;
    let thread = thread.name().map_or_else(|| format!("{:?}", thread.id()), Into::into);
    let caller = match call.awaited_limit() {
        Some(0) => "waits for all of them".into(),
        Some(limit) => format!("waits until at most {limit} are left"),
        None => "is submitting, placing or running tasks".into(),
    };
    let halt =
        call.outcome().err().map_or_else(String::new, |error| format!("; it is halted: {error}"));
    let left = format!("{} unfinished operation(s)", operations.len());
    lines.push(format!("{routine} on thread {thread} has {left}, and its caller {caller}{halt}"));

    let mut awaited: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for operation in operations {
        for follower in operation.followers() {
            awaited.entry(follower.sequence).or_default().push(format!("#{}", operation.sequence));
        }
    }
    let mut blocked = 0;
    for operation in operations {
        let state = match awaited.get_mut(&operation.sequence) {
            Some(earlier) => {
                earlier.dedup();
                format!("waits for {}", earlier.join(", "))
            }
            None if operation.has_begun() => "is running".into(),
            None => "waits for its executor".into(),
        };
        blocked += usize::from(!operation.has_begun());
        if operation.has_begun() || blocked <= MOST_BLOCKED_OPERATIONS {
            lines.push(format!("  #{} {} {state}", operation.sequence, name_of(operation)));
        }
    }
    if blocked > MOST_BLOCKED_OPERATIONS {
        lines.push(format!("  and {} more wait", blocked - MOST_BLOCKED_OPERATIONS));
    }
}

fn name_of(operation: &Operation) -> String {
    let place = device_of(operation).map_or("the CPU", DeviceState::label);
    match (&operation.work, operation.work.traffic()) {
        (Work::Task(task), _) => format!("{} task on {place}", task.name),
        (Work::External(_), _) => "exchange with other processes".into(),
        (Work::Commit(_), _) => format!("commit of results from {place}"),
        (_, (bytes, Direction::Up)) => format!("upload of {bytes} bytes to {place}"),
        (_, (bytes, Direction::Down)) => format!("download of {bytes} bytes from {place}"),
    }
}

fn device_of(operation: &Operation) -> Option<&DeviceState> {
    (&*operation.executor as &dyn Any).downcast_ref()
}
