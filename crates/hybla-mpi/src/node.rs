//! How the ranks on one machine share out its cores and GPUs.

use hybla::RuntimeBuilder;
use hybla::internal::{NodeShare, gpus_to_share};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::collective::World;
use crate::cores::{Cores, MOST_CORES, usable};
use crate::launcher;

type Uuid = [u8; 16];

/// Collective. Also gives the cores for this rank's threads, if they are more than its own.
pub(crate) fn share(world: &World, runtime: &RuntimeBuilder) -> (NodeShare, Option<Cores>) {
    let communicator = world.communicator();
    let node = communicator.split_shared(communicator.rank());
    let (ranks, own) = (node.size() as usize, node.rank() as usize);
    let gather = |cores: Cores| {
        let mut all = vec![0u8; ranks * MOST_CORES];
        node.all_gather_into(&cores.0[..], &mut all[..]);
        all
    };
    let bound = gather(Cores::of_this_thread());
    let is_idle = |core: usize| bound.chunks(MOST_CORES).all(|cores| cores[core] == 0);
    // Ranks outside the communicator may be on the cores that look idle.
    let is_whole_job = communicator.size() == SimpleCommunicator::world().size();
    let is_unasked = world.least(usize::from(!launcher::sees_a_request())) == 1;
    let wider = Cores::of_launcher().filter(|wider| {
        launcher::binds_by_default()
            && is_unasked
            && is_whole_job
            && (0..MOST_CORES).any(|core| wider.0[core] == 1 && is_idle(core))
    });
    let cores = gather(wider.unwrap_or_else(Cores::of_this_thread));
    let threads = threads_for(
        own,
        &Vec::from_iter(cores.chunks(MOST_CORES)),
        Cores::lend(wider.as_ref(), usable),
    );

    // CUDA's start leaves threads behind, which should have the wider set too.
    let visible = Cores::lend(wider.as_ref(), || gpus_to_share(runtime));
    let (gpus, neighbours) = gpus_for(own, &gather_views(&node, visible));
    (NodeShare { threads, gpus, neighbours }, wider)
}

/// The GPUs that each rank sees. Their numbers would not do: under Slurm each rank's own is its 0.
fn gather_views(node: &SimpleCommunicator, mut visible: Vec<Uuid>) -> Vec<Vec<Uuid>> {
    let mut counts = vec![0u32; node.size() as usize];
    node.all_gather_into(&(visible.len() as u32), &mut counts[..]);
    let most = counts.iter().fold(1, |most, &count| most.max(count as usize));
    visible.resize(most, Uuid::default());
    let mut all = vec![Uuid::default(); counts.len() * most];
    node.all_gather_into(visible.as_flattened(), all.as_flattened_mut());
    all.chunks(most).zip(counts).map(|(view, count)| view[..count as usize].to_vec()).collect()
}

/// The ordinals of a rank's GPUs, and how many other ranks use them.
///
/// Each rank takes the least used GPU that it sees, beginning with the ranks that see the fewest. A
/// GPU that is left over goes to the rank with the fewest among those that see it.
fn gpus_for<Id: PartialEq>(own: usize, views: &[Vec<Id>]) -> (Vec<usize>, usize) {
    let mut taken: Vec<Vec<&Id>> = views.iter().map(|_| Vec::new()).collect();
    let users =
        |taken: &[Vec<&Id>], gpu: &Id| taken.iter().filter(|gpus| gpus.contains(&gpu)).count();
    let mut ranks = Vec::from_iter(0..views.len());
    ranks.sort_by_key(|&rank| views[rank].len());
    for &rank in &ranks {
        let least_used = views[rank].iter().min_by_key(|gpu| users(&taken, gpu));
        taken[rank].extend(least_used);
    }
    for gpu in views.iter().flatten() {
        let seeing = (0..views.len()).filter(|&rank| views[rank].contains(gpu));
        if let (0, Some(rank)) = (users(&taken, gpu), seeing.min_by_key(|&rank| taken[rank].len()))
        {
            taken[rank].push(gpu);
        }
    }
    let ordinals =
        (0..views[own].len()).filter(|&ordinal| taken[own].contains(&&views[own][ordinal]));
    (ordinals.collect(), taken[own].iter().map(|gpu| users(&taken, gpu) - 1).max().unwrap_or(0))
}

/// Each core counts for its ranks in equal parts. `usable` is less than a rank's cores under a quota.
fn threads_for(own: usize, cores: &[&[u8]], usable: usize) -> usize {
    let claims = |core: usize| cores.iter().filter(|allowed| allowed[core] == 1).count() as f64;
    let allowed = Vec::from_iter((0..cores[own].len()).filter(|&core| cores[own][core] == 1));
    let part =
        allowed.iter().map(|&core| 1.0 / claims(core)).sum::<f64>() / allowed.len().max(1) as f64;
    ((part * usable as f64 + 1e-6) as usize).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_dealt_out_or_shared_evenly() {
        let deal = |views: &[&str]| {
            let views = Vec::from_iter(views.iter().map(|view| Vec::from_iter(view.chars())));
            Vec::from_iter((0..views.len()).map(|own| gpus_for(own, &views)))
        };
        assert_eq!(deal(&["ab"]), [(vec![0, 1], 0)]);
        assert_eq!(deal(&["abcde"; 2]), [(vec![0, 2, 4], 0), (vec![1, 3], 0)]);
        assert_eq!(deal(&["ab"; 3]), [(vec![0], 1), (vec![1], 0), (vec![0], 1)]);
        // As under Slurm, where each rank has a card of its own, or shares it with one other.
        assert_eq!(deal(&["a", "b"]), [(vec![0], 0), (vec![0], 0)]);
        assert_eq!(deal(&["a", "a", "b"]), [(vec![0], 1), (vec![0], 1), (vec![0], 0)]);
        assert_eq!(deal(&["ab", "ba"]), [(vec![0], 0), (vec![0], 0)]);
        assert_eq!(deal(&["ab", "a", ""]), [(vec![1], 0), (vec![0], 0), (vec![], 0)]);
    }

    #[test]
    fn cores_go_to_the_ranks_that_may_use_them() {
        let (all, left, right) =
            (&[1u8; 12][..], &[[1u8; 6], [0; 6]].concat()[..], &[[0u8; 6], [1; 6]].concat()[..]);
        assert_eq!(threads_for(0, &[all; 3], 12), 4);
        assert_eq!(threads_for(0, &[all; 3], 6), 2);
        assert_eq!(threads_for(0, &[all; 20], 12), 1);
        assert_eq!([0, 1].map(|own| threads_for(own, &[left, right, left], 6)), [3, 6]);
    }
}
