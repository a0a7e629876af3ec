//! How many checks run at once, and in which order.

use super::{check, ran_at_stop};
use crate::support::Repo;

/// Fails if more than `slots` of its kind run at once.
fn crowded(slots: usize) -> String {
    let take: Vec<_> =
        (0..2 * slots).map(|slot| format!("{{ s=~/{}; mkdir $s; }}", slot % slots)).collect();
    format!("{}; sleep 0.05; rm -r $s", take.join(" || ") + " || exit 1")
}

#[test]
fn at_most_jobs_checks_run_at_once() {
    let checks: String = (0..24)
        .map(|number| check(&format!("c{number}"), &format!("record c; {}", crowded(2)), ""))
        .collect();
    let repo = Repo::new(&(checks + "[stop]\njobs = 2"));
    assert_eq!(ran_at_stop(repo.write("a.txt", "edited")).len(), 24);
}

#[test]
fn jobs_holds_across_worktrees() {
    let repo = Repo::new(&(check("test", &crowded(1), "") + "[stop]\njobs = 1"));
    let places = [repo.worktree("w").in_session("w"), repo.worktree("x").in_session("x"), repo];
    let stops = places.each_ref().map(|place| place.write("a.txt", "edited").begin("Stop"));
    places.iter().zip(stops).for_each(|(place, stop)| place.finish(stop).assert_silent());
}

#[test]
fn checks_with_one_lock_take_turns_across_worktrees() {
    let [one, two] = ["one", "two"].map(|name| check(name, &crowded(1), "lock = 'the database'"));
    let repo = Repo::new(&(one + &two));
    let places = [repo.worktree("w").in_session("w"), repo.worktree("x").in_session("x"), repo];
    let stops = places.each_ref().map(|place| place.write("a.txt", "edited").begin("Stop"));
    places.iter().zip(stops).for_each(|(place, stop)| place.finish(stop).assert_silent());
}

#[test]
fn waiting_for_a_lock_is_no_part_of_the_timeout() {
    let holder = check(
        "holder",
        "echo $$ > ~/pid; until test -e ~/go; do sleep 0.01; done",
        "lock = 'db'\nfiles = ['a.txt']",
    );
    let repo = Repo::new(
        &(holder + &check("waiter", "true", "lock = 'db'\nfiles = ['b.txt']\ntimeout = '2s'")),
    );
    let worktree = repo.worktree("w").in_session("w");
    let holding = repo.write("a.txt", "edited").begin("Stop");
    repo.wait_for_pid("pid");
    let mut waiting = worktree.write("b.txt", "edited").spawn_until_line(&["check"], "waiting");
    // This is no bet on speed: the waiter's whole timeout must pass while it waits.
    std::thread::sleep(std::time::Duration::from_secs(2));
    repo.home().write("go", "");
    assert!(waiting.wait().unwrap().success());
    repo.finish(holding).assert_silent();
}

#[test]
fn the_longest_known_check_starts_first() {
    let repo = Repo::new(
        &(check("short", "record short", "")
            + &check("long", "record long; sleep 1", "")
            + "[stop]\njobs = 1"),
    );
    assert_eq!(ran_at_stop(repo.write("a.txt", "1")), ["short", "long"]);
    assert_eq!(ran_at_stop(repo.write("a.txt", "2")), ["long", "short"]);
}
