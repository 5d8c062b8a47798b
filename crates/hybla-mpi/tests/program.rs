//! The `hybla-mpi` program.

#[path = "../../../tests/mpi/mpirun.rs"]
mod mpirun;

use serde_json::Value;

/// Gives the exit status, and what was printed on both streams.
fn bench(ranks: usize, devices: &str, arguments: &str) -> (i32, String, String) {
    let mut command = mpirun::mpirun(ranks, &[], env!("CARGO_BIN_EXE_hybla-mpi"));
    command
        .arg("bench")
        .args(arguments.split(' '))
        .env("HYBLA_DEVICES", devices)
        .env("HYBLA_GPU_SHARE", "1");
    let job = command.output().expect("Open MPI's mpirun is installed");
    let [output, errors] = [job.stdout, job.stderr].map(|text| String::from_utf8(text).unwrap());
    (job.status.code().unwrap(), output, errors)
}

#[test]
fn rank_0_alone_prints_each_result() {
    for (ranks, devices, precision) in
        [(1, "cpu", "f64"), (3, "emulated", "f32"), (4, "cpu", "c64"), (6, "emulated", "c32")]
    {
        let arguments = format!(
            "gemm lu cholesky --n 1,301 --block 32 --repeats 1 --precision {precision} --json"
        );
        let (status, output, errors) = bench(ranks, devices, &arguments);
        let records: Vec<Value> =
            output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!((status, records.len()), (0, 6), "{errors}");
        assert_eq!(errors.contains("emulated"), devices == "emulated");
        for (record, op) in records.iter().skip(1).step_by(2).zip(["gemm", "lu", "cholesky"]) {
            let figure = |key: &str| record[key].as_f64().unwrap();
            assert!(
                record["op"] == op
                    && record["n"] == 301
                    && figure("seconds") * figure("gflops") > 0.0,
                "{record}"
            );
            assert!(0.0 < figure("residual") && figure("residual") <= 16.0, "{record}");
            assert_eq!(figure("gpu_share") > 0.9, devices == "emulated", "{record}");
        }
    }
}

#[test]
fn the_table_says_what_ran() {
    let (status, output, _) = bench(2, "cpu", "lu --n 100 --grid 2x1");
    let lines = Vec::from_iter(output.lines());
    assert!(
        status == 0 && lines.len() == 3 && lines[0].contains("2x1") && lines[2].starts_with("lu"),
        "{output}"
    );
}

#[test]
fn bad_usage_is_said_once_and_ends_all_ranks() {
    let cases = [
        ("cpu", "qr", "qr"),
        ("cpu", "lu --n 0", "zero"),
        ("cpu", "lu --grid 2x2", "3 ranks"),
        ("cpu", "lu --n 300000000", "no memory"),
        ("nonsense", "lu", "HYBLA_DEVICES"),
    ];
    for (devices, arguments, words) in cases {
        let (status, output, errors) = bench(3, devices, arguments);
        assert!(
            status == 2 && errors.matches("error:").count() == 1 && errors.contains(words),
            "{status}: {output}{errors}"
        );
    }
}
