//! Whatever happens in a session, a stop's verdict is that of a fresh run, and no process is left.
#![cfg(target_os = "linux")]

use std::time::Duration;
use std::{fs, thread};

use super::ahead::wait_until_idle;
use super::check;
use crate::support::{Repo, seeds, wait_until};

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

#[test]
fn every_stop_agrees_with_a_fresh_run() {
    const SIDE_BY_SIDE: usize = 4;
    thread::scope(|scope| {
        for first in 0..SIDE_BY_SIDE {
            scope.spawn(move || seeds(8).skip(first).step_by(SIDE_BY_SIDE).for_each(play));
        }
    });
}
