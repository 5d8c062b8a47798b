//! Tables and files with several matrices, `--out -`, and files that are too large.

use std::fs;

use crate::sandbox::Sandbox;

/// Holds `A`, which is 4×6, `b`, which is (1, 0, 3, 4), and a cube.
const SEVERAL: &[u8] = include_bytes!("../../../hybla-io/tests/fixtures/containers/several.mat");

fn with_files(files: &[(&str, &[u8])]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, content)| fs::write(sandbox.path(name), content).unwrap());
    sandbox
}

#[test]
fn the_solution_alone_goes_to_standard_output() {
    let sandbox =
        with_files(&[("a.csv", b"x,y\n1,1\n0,4\n"), ("b.txt", b"3\n10\n"), ("row.txt", b"3 10")]);
    for (arguments, summary) in [("b.txt", "backward error: "), ("row.txt --json", "{\"n\":2,")] {
        let run = sandbox.run(&format!("solve a.csv --out - --rhs {arguments}"));
        assert_eq!(run.succeeds().stdout, "0.5\n2.5\n");
        assert!(run.stderr.contains(summary), "{run:?}");
    }
    assert!(!sandbox.path("-").exists());
    sandbox.run("solve a.csv --rhs b.txt --out x.csv").succeeds();
    assert_eq!(fs::read_to_string(sandbox.path("x.csv")).unwrap(), "0.5\n2.5\n");
}

#[test]
fn the_message_names_the_option_that_picks_a_matrix() {
    let sandbox = with_files(&[("s.mat", SEVERAL)]);
    sandbox.run("solve s.mat").fails(2, "A, b, cube; choose one with --name");
    sandbox.run("solve s.mat --name A --rhs s.mat").fails(2, "choose one with --rhs-name");
    sandbox.run("solve s.mat --name A --rhs s.mat --rhs-name b").succeeds().prints("n = 6");
    assert_eq!(sandbox.run("convert s.mat - --name b").succeeds().stdout, "1.0\n0.0\n3.0\n4.0\n");
}

#[test]
#[cfg(target_os = "linux")]
fn sizes_beyond_a_memory_cap_are_refused() {
    use std::process::Command;

    use crate::sandbox::Run;

    let sandbox = Sandbox::new();
    for (size, cause) in [
        ("2147483647 0", "a dense solve with this 2147483647x0 matrix needs"),
        ("0 2147483647", "a dense solve with this 0x2147483647 matrix needs"),
        ("20000 20000", "line 2: the matrix needs 2.98 GiB"),
    ] {
        sandbox.write_mtx("a.mtx", &format!("array real general\n{size}"));
        let mut capped = Command::new("sh");
        capped.args(["-c", "ulimit -v 2000000 && exec \"$0\" solve a.mtx"]);
        capped.arg(sandbox.command("").get_program()).current_dir(sandbox.path(""));
        Run::of(capped.envs([("HYBLA_DEVICES", "cpu"), ("HYBLA_THREADS", "2")])).fails(2, cause);
    }
}
