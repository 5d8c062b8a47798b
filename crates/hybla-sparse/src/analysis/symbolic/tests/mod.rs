mod fixtures;
mod followers;
mod steps;

use super::forest::invert;
use super::graph::Graph;
use super::ordering::looks_like_a_solid_mesh;
use super::{Hint, NO_PARENT, Ordering, Tree, analyse, borders};
use fixtures::{chain, check, grid, naive_factor, pattern, random, shuffled, stored_entries};

const COMPUTED: [Ordering; 3] = [Ordering::Auto, Ordering::NestedDissection, Ordering::MinimumFill];

fn paired(pairs: &[[u32; 2]]) -> Vec<Hint> {
    pairs.iter().copied().map(Hint::Pair).collect()
}

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

fn given_order(order: &[u32]) -> Ordering {
    Ordering::Given(order.iter().map(|&index| index as usize).collect())
}

#[test]
fn trees_match_a_naive_elimination() {
    for seed in 0..40 {
        let order = 1 + seed * seed / 3;
        let matrix = random(order, order * (1 + seed % 5) / 2, seed.into());
        for ordering in COMPUTED {
            check(&matrix, &analyse(&matrix, &[], &[], &ordering));
        }
    }
}

#[test]
fn empty_diagonal_and_full_matrices_work() {
    for order in [0, 1, 2, 150] {
        let diagonal = pattern(order, (0..order).map(|i| (i, i)));
        let full = pattern(order, (0..order * order).map(|i| (i / order, i % order)));
        for ordering in COMPUTED {
            for (matrix, fronts) in
                [(&pattern(order, []), order), (&diagonal, order), (&full, order.min(1))]
            {
                let tree = analyse(matrix, &[], &[], &ordering);
                check(matrix, &tree);
                assert_eq!(tree.fronts(), fronts as usize);
            }
        }
    }
}

#[test]
fn a_given_order_keeps_its_factor() {
    for seed in 0..20 {
        let matrix = random(120, 60 + 10 * seed as u32, seed);
        let given = shuffled(120, seed);
        let factor_in_old_numbering = |order: &[u32]| {
            let mut entries = Vec::new();
            for (&col, rows) in order.iter().zip(naive_factor(&matrix, order)) {
                entries.extend(rows.into_iter().map(|row| (order[row as usize], col)));
            }
            pattern(120, entries)
        };
        let tree = analyse(&matrix, &[Hint::Pair([0, 1])], &[], &given_order(&given));
        check(&matrix, &tree);
        assert_eq!(tree.ordering, "given");
        assert_eq!(factor_in_old_numbering(&tree.order), factor_in_old_numbering(&given));
    }
}

#[test]
fn pairs_are_adjacent_in_one_front() {
    for seed in 0..8 {
        let matrix = random(500, 100 + 150 * seed as u32, seed);
        let indices = shuffled(500, seed);
        let pairs = &indices.as_chunks().0[..40 + 30 * seed as usize];
        for ordering in COMPUTED {
            let tree = analyse(&matrix, &paired(pairs), &[], &ordering);
            check(&matrix, &tree);
            let positions = invert(&tree.order);
            for pair in pairs {
                let [a, b] = pair.map(|index| positions[index as usize]);
                assert_eq!(a.abs_diff(b), 1);
                assert!(!tree.first_columns.contains(&a.max(b)));
            }
        }
    }
}

#[test]
fn kept_unknowns_are_the_border_of_a_last_front() {
    for seed in 0..24 {
        let matrix = random(400, 100 + 50 * seed as u32, seed);
        let (indices, given) = (shuffled(400, seed), shuffled(400, seed + 100));
        let kept = &indices[..[1, 7, 60, 399, 400][seed as usize % 5]];
        let pairs = &given.as_chunks().0[..50 * (seed as usize % 3)];
        for ordering in COMPUTED.into_iter().chain([given_order(&given)]) {
            let tree = analyse(&matrix, &paired(pairs), kept, &ordering);
            check(&matrix, &tree);
            assert_eq!(&tree.order[tree.kept()], kept);
        }
    }
}

#[test]
fn keeping_a_face_of_a_grid_costs_little_fill() {
    let matrix = pattern(16 * 16 * 16, grid(16));
    let entries = |kept: &[u32]| stored_entries(&analyse(&matrix, &[], kept, &Ordering::Auto));
    assert!(entries(&Vec::from_iter(0..16 * 16)) < entries(&[]) * 3 / 2);
}

#[test]
fn the_tree_is_the_same_on_any_number_of_threads() {
    // The larger grid is enough for every step to be shared, and has only one triangle.
    let (small, large) = (pattern(20 * 20 * 20, grid(20)), pattern(60 * 60 * 60, grid(60)));
    let cases = COMPUTED.map(|ordering| (&small, &[][..], ordering));
    for (matrix, kept, ordering) in
        cases.into_iter().chain([(&large, &[7, 3][..], Ordering::NestedDissection)])
    {
        let on = |threads| -> Tree {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| analyse(matrix, &[], kept, &ordering))
        };
        let (alone, together) = rayon::join(|| on(1), || on(4));
        assert!(alone == together);
        assert!(kept.is_empty() || alone.borders.len() >= borders::FEWEST_SHARED_ROWS);
    }
}

#[test]
fn auto_pays_only_for_what_the_matrix_needs() {
    let chosen = |matrix| analyse(&matrix, &[], &[], &Ordering::Auto).ordering;
    assert_eq!(chosen(pattern(1000, chain(1000))), "natural");
    assert_eq!(chosen(pattern(1000, chain(1000).chain([(999, 0)]))), "minimum fill");
    assert_eq!(chosen(pattern(32 * 32 * 32, grid(32))), "nested dissection");
}

#[test]
fn merging_adds_few_zeros_to_a_grid() {
    let matrix = pattern(14 * 14 * 14, grid(14));
    let tree = analyse(&matrix, &[], &[], &Ordering::NestedDissection);
    check(&matrix, &tree);
    let needed: usize = naive_factor(&matrix, &tree.order).iter().map(|rows| 1 + rows.len()).sum();
    assert!(stored_entries(&tree) < needed * 13 / 10);
    assert!(tree.fronts() < matrix.order() / 2);
}

#[test]
fn dissection_beats_minimum_fill_on_a_grid_in_any_numbering() {
    let order = 24 * 24 * 24;
    for names in [Vec::from_iter(0..order), shuffled(order, 1)] {
        let matrix = pattern(order, grid(24).map(|(i, j)| (names[i as usize], names[j as usize])));
        let entries = |ordering| stored_entries(&analyse(&matrix, &[], &[], &ordering));
        assert!(entries(Ordering::NestedDissection) < entries(Ordering::MinimumFill) * 9 / 10);
    }
}

#[test]
fn the_unknowns_of_a_mesh_node_stay_together() {
    let couplings = grid(8).chain((0..512).map(|node| (node, node)));
    let blocks = couplings.flat_map(|(i, j)| (0..9).map(move |k| (3 * i + k / 3, 3 * j + k % 3)));
    let matrix = pattern(3 * 512, blocks);
    let tree = analyse(&matrix, &[], &[], &Ordering::NestedDissection);
    check(&matrix, &tree);
    assert!(tree.order.chunks(3).all(|node| node.iter().all(|index| index / 3 == node[0] / 3)));
}

#[test]
fn components_get_a_root_each() {
    let rings = (0..40_000).map(|i| (i, i / 4 * 4 + (i + 1) % 4));
    let matrix = pattern(40_512, rings.chain(grid(8).map(|(i, j)| (40_000 + i, 40_000 + j))));
    for ordering in COMPUTED {
        let tree = analyse(&matrix, &[], &[], &ordering);
        check(&matrix, &tree);
        assert_eq!(tree.parents.iter().filter(|&&parent| parent == NO_PARENT).count(), 10_001);
    }
}

#[test]
fn only_a_solid_looks_like_one() {
    let solid = |matrix| looks_like_a_solid_mesh(&Graph::of_symmetrized(&matrix));
    assert!(solid(pattern(27_000, grid(30))));
    assert!(!solid(pattern(27_000, chain(27_000))));
    assert!(!solid(random(27_000, 81_000, 1)));
}

#[test]
fn the_child_with_the_higher_peak_goes_first() {
    // Two cliques hang from one vertex of a third, and the smaller is numbered first.
    let clique = |start, end| (start..end).flat_map(move |i| (start..i).map(move |j| (i, j)));
    let cliques = clique(0, 40).chain(clique(40, 140)).chain(clique(140, 200));
    let matrix = pattern(200, cliques.chain([(140, 39), (140, 139), (141, 39), (141, 139)]));
    let tree = analyse(&matrix, &[], &[], &Ordering::Given(Vec::from_iter(0..200)));
    check(&matrix, &tree);
    assert!((40..140).contains(&tree.order[0]));
}

#[test]
fn deep_chains_need_no_stack_and_form_wide_fronts() {
    const ORDER: u32 = 60_000;
    on_a_small_stack(|| {
        for ordering in COMPUTED {
            let tree = analyse(&pattern(ORDER, chain(ORDER)), &[], &[], &ordering);
            assert!(tree.fronts() < ORDER as usize / 5);
            assert!(stored_entries(&tree) < 8 * ORDER as usize);
        }
    });
}

#[test]
fn a_dense_row_goes_last() {
    const ORDER: u32 = 20_000;
    for hub in [0, ORDER / 2, ORDER - 1] {
        let matrix = pattern(ORDER, chain(ORDER).chain((0..ORDER).map(|col| (hub, col))));
        for ordering in COMPUTED {
            let tree = analyse(&matrix, &[], &[], &ordering);
            assert_eq!(tree.order.last(), Some(&hub));
            assert!(stored_entries(&tree) < 9 * ORDER as usize);
        }
    }
}
