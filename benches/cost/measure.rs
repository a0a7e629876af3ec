//! Times two commands against each other, and finds a command's peak memory.

use std::env;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};

/// Makes this program the parent of one command, since the system reports only on all children.
pub const AS_PARENT: &str = "--peak-memory-of";

pub struct Call {
    pub command: Command,
    /// The file for its standard input.
    pub input: PathBuf,
}

impl Call {
    pub fn output(&mut self) -> String {
        let output =
            self.command.stdin(File::open(&self.input).unwrap()).stdout(Stdio::piped()).output();
        let output = output.unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn time(&mut self) -> Duration {
        self.command.stdin(File::open(&self.input).unwrap()).stdout(Stdio::null());
        let started = Instant::now();
        assert!(self.command.status().unwrap().success());
        started.elapsed()
    }

    /// Of the largest single process among the command and all that it starts.
    pub fn peak_memory(&self) -> String {
        self.output_and_peak_memory().1
    }

    pub fn output_and_peak_memory(&self) -> (String, String) {
        let mut parent = Command::new(env::current_exe().unwrap());
        parent.arg(AS_PARENT).arg(self.command.get_program()).args(self.command.get_args());
        parent.env_clear().envs(self.command.get_envs().map(|(key, value)| (key, value.unwrap())));
        parent.current_dir(self.command.get_current_dir().unwrap());
        let output = Call { command: parent, input: self.input.clone() }.output();
        let (own, peak) = output.rsplit_once('\n').unwrap();
        (own.to_owned(), peak.to_owned())
    }
}

pub fn print_peak_of(command: &[String]) {
    let status = Command::new(&command[0]).args(&command[1..]).stderr(Stdio::null()).status();
    // With 1, a command says that it has found something.
    assert!(matches!(status.unwrap().code(), Some(0 | 1)));
    let units_per_mib = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss();
    print!("\n{:.1} MiB", peak as f64 / f64::from(units_per_mib));
}

/// Prints a row with the medians of `rounds` turns. `before` runs ahead of each turn, untimed.
pub fn compare(
    case: &str,
    [mut call, mut baseline]: [Call; 2],
    rounds: usize,
    bound: Option<f64>,
    before: impl Fn(),
) {
    before();
    let reply = call.output();
    assert!(reply.is_empty() || reply.contains("already failing"), "{case}: {reply}");
    baseline.output();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        before();
        times[0].push(call.time());
        times[1].push(baseline.time());
    }
    before();
    print_row(case, times, bound, &call.peak_memory());
}

/// `times` holds those of the case, then those of its baseline.
pub fn print_row(case: &str, times: [Vec<Duration>; 2], bound: Option<f64>, memory: &str) {
    let [time, base] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    });
    let ratio = time / base;
    let bound = bound.map_or_else(String::new, |bound| {
        format!("{bound:?}{}", if ratio > bound { ", missed" } else { "" })
    });
    println!("| {case} | {time:.2} ms | {base:.2} ms | {ratio:.2} | {bound} | {memory} |");
}
