//! Whatever happens in a session, a stop's verdict is that of a fresh run, and no process is left.
#![cfg(target_os = "linux")]

use std::time::Duration;
use std::{fs, thread};

use super::ahead::wait_until_idle;
use super::check;
use crate::support::{Repo, assert_has, seeds, wait_until};

/// The processes that this session has started: only they have its home folder.
fn processes(repo: &Repo) -> Vec<String> {
    let home = format!("HOME={}\0", repo.top.join("home").display());
    let is_ours = |pid: &String| {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|environment| String::from_utf8_lossy(&environment).contains(&home))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(is_ours)
        .collect()
}

fn kill_ours(repo: &Repo) {
    for pid in processes(repo) {
        if fs::read_to_string(format!("/proc/{pid}/comm"))
            .is_ok_and(|name| name.trim() == "checkrein")
        {
            repo.run("sh", &["-c", r#"kill -s KILL "$0""#, &pid]);
        }
    }
}

fn play(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let early = check(
        "early",
        "! grep BROKEN {files} || exit 1; sleep 0.1",
        "ahead = true\nfiles = ['a.txt']",
    );
    let late = check(
        "late",
        "sleep 0.15; ! grep BROKEN b.txt",
        "ahead = true\nfiles = ['b.txt']\nlock = 'db'",
    );
    let repo = Repo::new(&(early + &late + &check("plain", "! grep WRONG {files}", "")));
    let sessions = [repo.in_session("one"), repo.in_session("two")];
    sessions.iter().for_each(|session| session.start().assert_silent());
    for step in 0..16 {
        let session = &sessions[rng.usize(..2)];
        let (file, text) = (
            ["a.txt", "b.txt"][rng.usize(..2)],
            ["fine", "good", "also fine", "BROKEN", "WRONG"][rng.usize(..5)],
        );
        match if step == 15 { 11 } else { rng.usize(..12) } {
            0..=2 => session.edit(file, text).assert_silent(),
            3 => {
                session.bash("./change; pytest").assert_silent();
                session.write(file, text).after_bash("./change; pytest").assert_silent();
            }
            4 => drop(session.write(file, text)),
            5..=7 => thread::sleep(Duration::from_millis(rng.u64(100..450))),
            8 => kill_ours(&repo),
            9 => {
                let mut stop = session.begin("Stop");
                thread::sleep(Duration::from_millis(rng.u64(..120)));
                stop.kill().unwrap();
                stop.wait().unwrap();
            }
            _ => {
                let is_blocked = session.stop().is_block();
                let fresh = repo.checkrein(&["check", "--force"]);
                assert_eq!(i32::from(is_blocked), fresh.code, "seed {seed}, step {step}: {fresh}");
            }
        }
    }
    wait_until_idle(&repo);
    wait_until("no process is left", || processes(&repo).is_empty());
}

/// With `only-new` and a test report: a stop blocks exactly for what has not been let through or raised.
fn play_with_old_failures(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut failing = [rng.bool(), false, false];
    let cases = |failing: &[bool; 3]| {
        (0..3)
            .map(|at| format!("T{at}{} ", if failing[at] { "=no" } else { "" }))
            .collect::<String>()
    };
    let repo = super::record::begun(&cases(&failing), "");
    // What the last stop let through as old, and what the agent has declined.
    let (mut old, mut declined) = (failing, [false; 3]);
    for step in 0..10 {
        let at = rng.usize(..5);
        failing.get_mut(at).into_iter().for_each(|it| *it = !*it);
        repo.prompt("go on");
        repo.write("cases", cases(&failing)).write("a.go", step.to_string());
        match rng.u8(..5) {
            0 => drop(repo.checkrein(&["check"])),
            1 => drop(repo.sh("rm -rf .git/checkrein/record .cache")),
            2 => drop(repo.commit()),
            _ => {}
        }
        let is_due = (0..3).any(|at| failing[at] && !old[at] && !declined[at]);
        let reply = repo.stop();
        // A declined failure that was mended and came back may be raised again.
        assert!(
            reply.is_block() == is_due || (!is_due && (0..3).any(|at| failing[at] && !old[at])),
            "seed {seed}, step {step}: {}",
            reply.run
        );
        if reply.is_block() {
            assert_has(repo.stop_again().notice(), &["has left it so"]);
            declined = [0, 1, 2].map(|at| failing[at] && !old[at]);
        } else if (0..3).all(|at| !failing[at] || old[at]) {
            (old, declined) = (failing, [false; 3]);
        } else {
            assert_has(reply.notice(), &["has left it so"]);
        }
    }
}

#[test]
fn with_only_new_no_failure_of_the_works_goes_through_untold() {
    seeds(6).for_each(play_with_old_failures);
}

#[test]
fn every_stop_agrees_with_a_fresh_run() {
    const SIDE_BY_SIDE: usize = 4;
    thread::scope(|scope| {
        for first in 0..SIDE_BY_SIDE {
            scope.spawn(move || seeds(8).skip(first).step_by(SIDE_BY_SIDE).for_each(play));
        }
    });
}
