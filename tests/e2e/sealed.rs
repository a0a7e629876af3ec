//! Keeps a real agent off the network.

use std::process::Command;
use std::{env, fs, thread};

const MARK: &str = "CHECKREIN_TEST_IS_SEALED";

/// `prepare` runs first, and may download.
pub fn sealed_after(prepare: impl FnOnce(), test: impl FnOnce()) {
    if env::var_os(MARK).is_none() {
        prepare();
    }
    sealed(test);
}

/// Runs the calling test again in a network namespace that holds only loopback.
pub fn sealed(test: impl FnOnce()) {
    if env::var_os(MARK).is_some() {
        let devices = fs::read_to_string("/proc/self/net/dev").unwrap();
        let names: Vec<_> = devices.lines().filter_map(|line| line.split_once(':')).collect();
        assert!(matches!(names[..], [(only, _)] if only.trim() == "lo"), "not sealed:\n{devices}");
        return test();
    }
    let mut command = Command::new("unshare");
    command.arg("--net").args((!nix::unistd::geteuid().is_root()).then_some("--map-root-user"));
    command.args(["sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    command.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    command.env_clear().env(MARK, "1").env("PATH", env::var_os("PATH").unwrap());
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
}
