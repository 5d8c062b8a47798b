//! The status in words. Work goes on meanwhile, so the lines are not all of one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use hybla_device::Direction;

use super::Activity;
use crate::call::Call;
use crate::cpu::Queues;
use crate::gpu::Link;
use crate::operation::Operation;
use crate::work::Work;

/// The earliest are listed, since the rest wait for them.
const MOST_BLOCKED_OPERATIONS: usize = 32;

pub(crate) fn describe(workers: &Queues) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (index, doing) in workers.doings().iter().enumerate() {
        let activity = match doing.get() {
            Activity::Looking => "looks for work".into(),
            Activity::Asleep => "sleeps until there is work".into(),
            Activity::Helping => "helps with another thread's task".into(),
            Activity::Carrying => "carries tiles to or from a device".into(),
            Activity::Running(sequence) => format!("runs #{sequence}"),
        };
        lines.push(format!("worker {index} {activity}"));
    }

    let calls: Vec<_> =
        workers.calls.calls().into_iter().map(|call| (call.roll.unfinished(), call)).collect();
    let operations = || calls.iter().flat_map(|(operations, _)| operations);
    let links: BTreeMap<_, _> = operations()
        .filter_map(|operation| link_of(operation))
        .map(|link| (Arc::as_ptr(link), link))
        .collect();
    for link in links.into_values() {
        let is_launched = |operation: &&Arc<Operation>| {
            let is_ours = link_of(operation).is_some_and(|other| Arc::ptr_eq(other, link));
            is_ours
                && operation.has_begun()
                && matches!(operation.work, Work::Device(..) | Work::Deposit(..))
        };
        let (launched, (waiting, in_flight)) =
            (operations().filter(is_launched).count(), link.load());
        let fault = link
            .context
            .fault()
            .map_or_else(String::new, |fault| format!("; it has failed: {fault}"));
        lines.push(format!(
            "{}'s worker waits for {launched} launched operation(s); its link has {in_flight} chunk(s) in flight and {waiting} waiting{fault}",
            link.context.info().label
        ));
    }
    calls.iter().for_each(|(operations, call)| describe_call(call, operations, &mut lines));
    lines.into_iter().map(|line| line + "\n").collect()
}

fn describe_call(call: &Call, operations: &[Arc<Operation>], lines: &mut Vec<String>) {
    let Some((_, routine, thread)) = call.roll.origin.get() else { return };
    let thread = thread.name().map_or_else(|| format!("{:?}", thread.id()), Into::into);
    let caller = match call.awaited_limit() {
        Some(0) => "waits for all of them".into(),
        Some(limit) => format!("waits until at most {limit} are left"),
        None => "is submitting, placing or running tasks".into(),
    };
    let halt =
        call.outcome().err().map_or_else(String::new, |error| format!("; it is halted: {error}"));
    lines.push(format!("{routine} on thread {thread} has {} unfinished operation(s), and its caller {caller}{halt}", operations.len()));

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
    let place = link_of(operation).map_or("the CPU", |link| &link.context.info().label);
    match &operation.work {
        Work::Cpu(_, task) | Work::Device(_, task) => format!("{} task on {place}", task.name),
        Work::Transfer(_, transfer) | Work::Deposit(_, transfer) => match transfer.direction {
            Direction::Up => format!("upload of {} bytes to {place}", transfer.host.bytes()),
            Direction::Down => format!("download of {} bytes from {place}", transfer.host.bytes()),
        },
        Work::Commit(..) => format!("commit of results from {place}"),
        Work::External(..) => "exchange with other processes".into(),
    }
}

fn link_of(operation: &Operation) -> Option<&Arc<Link>> {
    match &operation.work {
        Work::Cpu(..) | Work::External(..) => None,
        Work::Device(inbox, _) | Work::Deposit(inbox, _) => Some(&inbox.link),
        Work::Transfer(link, _) | Work::Commit(link, _) => Some(link),
    }
}
