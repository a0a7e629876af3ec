//! Patterns pick the files that git's own matching picks.

use super::{check, ran_at_stop};
use crate::support::{Repo, seeds};

const FOLDERS: [&str; 4] = ["", "a/", "ab/", "b.x/"];
const FILES: [&str; 6] = ["b", "a.x", "é.x", ".aba", "!a", "[a]"];
const NAMES: [&str; 18] = [
    "a", "ab", "b", "b.x", "*", "*", "**", "**", "*.x", "a*", "*a*", "*b*a", "?", "a?x", "[a-b]*",
    "[!a]*", r"\[a\]", r"\!a",
];

fn random_pattern(random: &mut fastrand::Rng) -> String {
    let names: Vec<_> = (0..random.usize(1..5)).map(|_| random.choice(NAMES).unwrap()).collect();
    let [start, end] = [(); 2].map(|()| random.choice(["", "", "/"]).unwrap());
    format!("{start}{}{end}", names.join("/"))
}

#[test]
fn any_pattern_picks_what_git_would_ignore() {
    let repo = Repo::new("");
    for outer in FOLDERS {
        for inner in FOLDERS.iter().flat_map(|middle| FOLDERS.map(|last| [middle, last].concat())) {
            for file in FILES {
                repo.write(format!("{outer}{inner}{file}"), "");
            }
        }
    }
    let patterns: Vec<_> =
        seeds(200).map(|seed| random_pattern(&mut fastrand::Rng::with_seed(seed))).collect();
    let checks = patterns.iter().enumerate();
    let checks =
        checks.map(|(seed, text)| check(&seed.to_string(), "x", &format!("files = ['{text}']")));
    repo.write("checkrein.toml", checks.collect::<String>()).commit();
    let plan = repo.checkrein(&["check", "--all", "--dry-run", "--json"]).json();
    for (seed, pattern) in patterns.iter().enumerate() {
        let listed = repo.run("git", &["ls-files", "-zci", "--exclude", pattern]).success();
        let expected: Vec<_> = listed.split_terminator('\0').collect();
        assert_eq!(plan["checks"][seed]["files"], serde_json::json!(expected), "{pattern}");
    }
}

#[test]
fn braces_list_alternatives() {
    let repo = Repo::new(&check("a", "record {files}", "files = ['*.{ts,tsx}']"));
    repo.write("src/a.ts", "").write("b.tsx", "").write("c.js", "");
    assert_eq!(ran_at_stop(&repo), ["b.tsx src/a.ts"]);
}
