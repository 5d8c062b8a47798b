//! The header, the exported names and the example.

use std::collections::BTreeSet;
use std::process::Command;

use crate::program::{CPU, EMULATED, command, compile, in_crate, library, succeed};

/// The BLAS and LAPACK routines that the header declares, which must be strictly valid C.
fn declared(width_flag: &str) -> Vec<String> {
    let compiler = |mode| {
        let flags = [mode, width_flag, "-std=c99", "-pedantic-errors", "-xc"];
        succeed(Command::new("cc").args(flags).arg(in_crate("include/hybla_blas.h")))
    };
    compiler("-fsyntax-only");
    let [text, _] = compiler("-E");
    let name = |item: &str| {
        let head = item.split_once('(')?.0;
        let after = |result| Some(head.rsplit_once(result)?.1.to_owned());
        ["void ", "float ", "double "].into_iter().find_map(after)
    };
    text.split(';').filter_map(name).filter(|name| !name.starts_with("hybla_")).collect()
}

#[test]
fn the_library_exports_what_the_header_declares_and_its_aliases() {
    let (narrow, wide) = (declared("-UHYBLA_ILP64"), declared("-DHYBLA_ILP64"));
    let openblas_wide = narrow.iter().map(|name| format!("{name}64_"));
    let in_wheels: Vec<_> = narrow.iter().cloned().chain(openblas_wide).collect();
    let prefixed = in_wheels.iter().map(|name| format!("scipy_{name}"));
    let own = ["hybla_get_num_threads", "hybla_set_num_threads"].map(String::from);
    let expected: BTreeSet<_> = prefixed.chain(in_wheels.clone()).chain(wide).chain(own).collect();

    let [symbols, _] = succeed(Command::new("nm").args(["-D", "--defined-only"]).arg(library()));
    let exported = symbols.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned());
    assert_eq!(exported.collect::<BTreeSet<_>>(), expected);
}

#[test]
#[ignore = "needs a C++ compiler, which plain `cargo test` must not"]
fn a_cpp_program_gets_bad_arguments_in_its_own_handlers() {
    for flag in ["-UHYBLA_ILP64", "-DHYBLA_ILP64"] {
        let program = compile("tests/drop_in/handlers.cpp", "handlers", &[flag.into()]);
        assert_eq!(succeed(&mut command(program, CPU)), ["", ""]);
    }
}

#[test]
fn the_example_solves_its_system() {
    let program = compile("examples/solve.c", "example", &[]);
    for settings in [CPU, EMULATED] {
        let [printed, _] = succeed(&mut command(&program, settings));
        assert!(printed.starts_with("solved 500 equations"), "{printed}");
    }
}
