//! For tests of what a whole process does.

use std::process::Command;

const IS_CHILD: &str = "HYBLA_TESTS_CHILD";

/// Runs the calling test again in a process of its own, and there runs `body`.
pub fn in_own_process(body: impl FnOnce()) {
    if std::env::var_os(IS_CHILD).is_some() {
        return body();
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let child = Command::new(std::env::current_exe().unwrap())
        .args([&test, "--exact", "--include-ignored"])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let [output, errors] = [&child.stdout, &child.stderr].map(|text| String::from_utf8_lossy(text));
    let has_passed = child.status.success() && output.contains(" 1 passed");
    assert!(has_passed, "{}\n{output}{errors}", child.status);
}
