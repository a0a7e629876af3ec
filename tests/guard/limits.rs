//! Huge and deep commands get an answer, and past a limit the denial names it.

use super::guarded;
use crate::support::{Repo, assert_has, seeds};

#[test]
fn a_large_heredoc_is_judged_like_a_small_one() {
    let repo = guarded();
    let body = "npm install $HOME $(date) {{{ 'x\n".repeat(32_000);
    assert!(body.len() > 1_000_000);
    for delimiter in ["'E'", "E"] {
        repo.bash(&format!("cat > notes <<{delimiter}\n{body}E")).assert_silent();
        assert_has(repo.bash(&format!("cat <<{delimiter}\n{body}E\nnpm i")).denial(), &["pnpm"]);
    }
}

#[test]
fn long_lists_and_unclosed_substitutions_pass() {
    let repo = guarded();
    repo.bash(&format!("echo {}", "$(".repeat(40))).assert_silent();
    for link in ["true && ", "true | ", "true; ", "x+=a || "] {
        repo.bash(&format!("{}true", link.repeat(20_000))).assert_silent();
        repo.bash(&format!("{}npm i", link.repeat(20_000))).denial();
    }
}

#[test]
fn nesting_past_the_limit_is_denied_with_that_cause() {
    let repo = guarded();
    for opener in ["$(", "( ", "{ ", "if ", "\"$(", "${x:-", "<(", "env ", "eval ", "f() "] {
        let denial = repo.bash(&format!("{}true", opener.repeat(10_000))).denial();
        assert_has(denial, &["nesting limit of 100"]);
    }
}

#[test]
fn size_past_the_limit_is_denied_with_that_cause() {
    let repo = guarded();
    assert_has(repo.bash(&"a".repeat((4 << 20) + 1)).denial(), &["size limit of 4 MiB"]);

    let levels = (1..40).map(|level| format!("f{level}() {{ f{0} $1; f{0} $1; }}\n", level - 1));
    let doubling = format!("{}f39 {}", levels.collect::<String>(), "x".repeat(4000));
    assert_has(repo.bash(&doubling).denial(), &["size limit of 64 MiB"]);
}

#[test]
fn a_random_soup_of_syntax_is_answered_without_a_crash() {
    let tokens = "$( ) (( )) ${ } ` ' \" $' \\ <<E <<-'E' <<< E \n ; ;; & && | || <( > 2>& [[ ]] [ ] { ( # = += \
        if then fi for in do done case esac function f() coproc time ! a $a $@ ${a[1]} ${a:-  \u{e9} \u{1f600} \
        @' '@ <# -c -- - -I eval bash env xargs find -exec printf %s -v shift set trap pnpm exec node cd";
    let tokens: Vec<&str> = tokens.split(' ').collect();
    let repo = guarded();
    for seed in seeds(100) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut token =
            |_| [tokens[rng.usize(..tokens.len())], ["", " ", " "][rng.usize(..3)]].concat();
        let command: String = (0..60).map(&mut token).collect();
        for dialect in [&[][..], &["--powershell"]] {
            let run = repo.checkrein(&[&["explain"], dialect, &["--", &command]].concat());
            assert!(run.code == 0 && run.stderr.is_empty(), "seed {seed}: {command}\n{run}");
        }
    }
}

#[test]
fn with_no_rule_there_is_no_limit() {
    Repo::new("").bash(&"$(".repeat(10_000)).assert_silent();
}

#[test]
#[cfg(target_os = "linux")]
fn an_array_expanded_over_and_over_is_refused_within_256_mib() {
    let repo = guarded();
    let command = format!("a=({}); echo {}", "x ".repeat(4000), "${a[@]} ".repeat(40_000));
    let payload = repo.payload(
        "claude/PreToolUse-Bash",
        serde_json::json!({ "tool_input": { "command": command } }),
    );
    let mut capped = repo.command("bash");
    capped.args(["-c", "ulimit -v 262144; checkrein hook"]);
    let run = crate::support::Run::of(&mut capped, payload.to_string().as_bytes(), &repo.top);
    assert_has(crate::support::Reply::of(run).denial(), &["size limit"]);
}
