//! Whatever sessions, stages, commits and kills there are, bad content ships through no gate, good
//! content is not refused, and no run of ours changes what the user's own commands report.

use std::thread;
use std::time::Duration;

use serde_json::json;

use super::check;
use super::pushes::with_remote;
use crate::support::{Repo, Run, seeds};

const FILES: [&str; 3] = ["a.txt", "b.txt", "c.txt"];
/// Like Cargo, it builds into the folder that a variable names. The user's is outside the checkout.
const BUILD_AND_TEST: &str = r#"mkdir -p "$CARGO_TARGET_DIR"; cat *.txt > "$CARGO_TARGET_DIR/built"
    sleep 0.02; ! grep -Hn BROKEN *.txt"#;
const USERS_VIEW: &str = "git status --porcelain; git ls-files --stage; git for-each-ref
    git stash list; git count-objects; cat .git/config *.txt";

/// The bad lines that `revision` has and `earlier` lacks.
fn adds_bad_lines(repo: &Repo, earlier: &str, revision: &str) -> bool {
    let diff = repo.sh(&format!("git diff --no-renames {earlier} {revision}"));
    diff.lines().any(|line| line.starts_with("+BROKEN"))
}

/// Asks the hook, perhaps after a first call that is killed, and sees that nothing has changed.
fn ask(repo: &Repo, rng: &mut fastrand::Rng, recording: &str, command: &str) -> bool {
    let fields = json!({ "tool_input": { "command": command } });
    let payload = repo.payload(&format!("claude/{recording}"), fields);
    let before = repo.sh(USERS_VIEW);
    repo.sh("mkdir -p ~/target; cat *.txt > ~/target/built");
    if rng.u8(..3) == 0 {
        let mut hook = Run::start(&mut repo.hook_command("claude"), payload.to_string().as_bytes());
        thread::sleep(Duration::from_millis(rng.u64(..400)));
        hook.kill().unwrap();
        hook.wait().unwrap();
    }
    let reply = repo.hook("claude", &payload);
    assert_eq!(repo.sh(USERS_VIEW), before, "{command}");
    assert_eq!(repo.sh("cat ~/target/built"), repo.sh("cat *.txt"), "{command}");
    reply.is_denial()
}

fn play(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let repo = with_remote(&check("test", BUILD_AND_TEST, "on = ['stop', 'commit', 'push']"));
    repo.write(".git/info/exclude", "target/\n");
    let mut repo = repo.with_env("CARGO_TARGET_DIR", repo.home().path("target"));
    if rng.bool() {
        repo = repo.with_env("CHECKREIN_LANDLOCK", "off");
    }
    for step in 0..20 {
        let file = FILES[rng.usize(..FILES.len())];
        match rng.u8(..12) {
            0..=3 => {
                _ = repo.edit(file, &format!("{} {step}\n", ["fine", "BROKEN"][rng.usize(..2)]))
            }
            4 => _ = repo.run("git", &["add", file]),
            5 => {
                repo = repo.in_session(&format!("session {step}"));
                repo.send("SessionStart-clear");
            }
            6 => _ = ask(&repo, &mut rng, "Stop", ""),
            7 => _ = repo.run("git", &["commit", "-am", "by the user"]),
            8..=9 => {
                let forms = [
                    "git commit -m x",
                    "git commit -am x",
                    "git add -A && git commit -m x",
                    "git add # && git commit -m x",
                    "git commit -m x #",
                ];
                let command = forms[rng.usize(..forms.len())].replace('#', file);
                let is_refused = ask(&repo, &mut rng, "PreToolUse-Bash", &command);
                // Running it anyway shows what it would have shipped.
                if repo.run("sh", &["-c", &command]).code == 0 {
                    assert_eq!(
                        is_refused,
                        adds_bad_lines(&repo, "HEAD^", "HEAD"),
                        "seed {seed}, step {step}"
                    );
                    repo.sh(if is_refused { "git reset -q --soft HEAD^" } else { "" });
                }
            }
            _ => {
                let is_refused =
                    ask(&repo, &mut rng, "PreToolUse-Bash", "git push origin HEAD:main");
                assert_eq!(
                    is_refused,
                    adds_bad_lines(&repo, "origin/main", "HEAD"),
                    "seed {seed}, step {step}"
                );
                repo.sh(if is_refused { "" } else { "git push -q origin HEAD:main" });
            }
        }
    }
}

#[test]
fn bad_content_never_ships_and_the_user_sees_no_trace() {
    thread::scope(|scope| {
        for first in 0..2 {
            scope.spawn(move || seeds(4).skip(first).step_by(2).for_each(play));
        }
    });
}
