//! Seeded damage to every fixture: the outcome is a sound matrix or an error, never a panic.

mod common;

use std::fs;

use common::{fixture, gzip, mtx, read, tar};
use hybla_io::{MatrixFile, Symmetry};
use num_complex::Complex64;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const ROUNDS: usize = 40_000;
const FRAGMENTS: &[&str] = &[
    "0",
    "1",
    "9",
    "-",
    "+",
    ".",
    ",",
    "e",
    "D",
    " ",
    "\n",
    "\r",
    "%",
    "(",
    ")",
    "'",
    "\\",
    "j",
    "é",
    "\0",
    "nan",
    "e308",
    "2147483647",
    "18446744073709551616",
];

fn samples() -> Vec<Vec<u8>> {
    let mut samples: Vec<Vec<u8>> = ["", "npy", "containers", "tables"]
        .iter()
        .flat_map(|folder| fs::read_dir(fixture(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|name| name != "py" && name != "tsv"))
        .map(|path| fs::read(path).unwrap())
        .collect();
    let array = mtx("array complex hermitian", "2 2\n1 0\n2 3\n4 0\n");
    samples.push(format!("\u{feff}{array}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    samples.push(b"t\n4 1 1 1 1\nCHA 2 2 2\n(3I1) (2(1X,I2)) (1P,4D8.1E2)\nF 1\n133\n 1 2\n1. 0. 2.5+01 -.3D0\n".into());
    samples.push(gzip(&array));
    samples.push(tar(&[("a/a.mtx", &array)]));
    samples.push(array.into());
    samples.push(mtx("array integer general", "2 1\n7\n-9007199254740992\n").into());
    // The order of a folder's listing must not change what a seed means.
    samples.sort();
    samples
}

fn mutate(bytes: &mut Vec<u8>, random: &mut Xoshiro256PlusPlus) {
    let start = random.random_range(0..=bytes.len());
    let end = bytes.len().min(start + random.random_range(0..3));
    let replacement = match random.random_range(0..8) {
        0 => return bytes.truncate(start),
        1 => Vec::new(),
        2 => vec![random.random()],
        3 => bytes[start..].to_vec(),
        _ => FRAGMENTS.choose(random).unwrap().as_bytes().to_vec(),
    };
    bytes.splice(start..end, replacement);
}

fn is_sound(file: MatrixFile) -> bool {
    let (rows, columns) = file.shape();
    let triplets_are_sound =
        file.clone().into_triplets::<Complex64>().unwrap().iter().all(|entry| {
            let in_triangle = file.symmetry() == Symmetry::General || entry.row >= entry.column;
            in_triangle && entry.row < rows && entry.column < columns && entry.value.is_finite()
        });
    triplets_are_sound
        && (rows * columns > 10_000
            || file.into_dense::<Complex64>().is_ok_and(|matrix| matrix.dim() == (rows, columns)))
}

#[test]
fn damaged_files_never_panic() {
    let samples = samples();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut accepted = 0;
    for _ in 0..ROUNDS {
        let mut bytes = samples.choose(&mut random).unwrap().clone();
        for _ in 0..random.random_range(1..4) {
            mutate(&mut bytes, &mut random);
        }
        match read(&bytes) {
            Ok(file) => {
                assert!(is_sound(file), "{}", bytes.escape_ascii());
                accepted += 1;
            }
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
    // Mutations that all died at the first line would prove little.
    assert!(accepted > ROUNDS / 100, "only {accepted} were accepted");
}
