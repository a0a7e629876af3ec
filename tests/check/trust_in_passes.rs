//! Applies random edits, commits and stops, and holds every skip against a model of what has passed.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use super::check;
use crate::support::{Repo, seeds};

const NAMES: [&str; 4] = ["a.txt", "b.txt", "c.txt", "d/e.txt"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Plain,
    Executable,
    Link,
}

/// The work tree, as the test has made it.
type Tree = BTreeMap<&'static str, (Kind, &'static str)>;

fn edit(repo: &Repo, tree: &mut Tree, rng: &mut Rng) {
    let name = NAMES[rng.usize(..NAMES.len())];
    let known = tree.remove(name);
    let _ = std::fs::remove_file(repo.path(name));
    // Few contents, of few sizes, so that states recur and git cannot tell them apart by size.
    let content = ["a\n", "b\n", "a\n", "b\n", "a\n", "!\n"][rng.usize(..6)];
    let (kind, content) = match (rng.u8(..8), known) {
        (0 | 1, _) => return,
        (2, Some((Kind::Plain, same))) => (Kind::Executable, same),
        (2 | 3, Some((Kind::Executable, same))) => (Kind::Plain, same),
        (3, Some((_, same))) => (Kind::Link, same),
        _ => (Kind::Plain, content),
    };
    repo.write(name, content);
    match kind {
        Kind::Plain => {}
        Kind::Executable => drop(repo.sh(&format!("chmod +x {name}"))),
        Kind::Link => drop(repo.sh(&format!("ln -sf '{content}' {name}"))),
    }
    tree.insert(name, (kind, content));
}

#[test]
fn no_stop_is_skipped_on_content_that_has_not_passed() {
    let run = r#"record ran; test -z "$(find . -name '*.txt' -type f -exec grep ! {} +)""#;
    let (mut skips, mut blocks) = (0, 0);
    for seed in seeds(6) {
        let mut rng = Rng::with_seed(seed);
        let repo = Repo::new(&check("whole", run, ""));
        let mut tree =
            Tree::from([("a.txt", (Kind::Plain, "a\n")), ("b.txt", (Kind::Plain, "b\n"))]);
        let (mut base, mut passed) = (tree.clone(), HashMap::new());
        for step in 0..60 {
            match rng.u8(..20) {
                0..9 => edit(&repo, &mut tree, &mut rng),
                9..12 => drop(repo.sh("git add -A")),
                12..15 => drop(repo.commit()),
                15..17 => drop(repo.sh("git reset -q origin/main")),
                17 => drop(repo.sh("git rm -rqf --cached --ignore-unmatch c.txt d")),
                18 => {
                    repo.write("base", step.to_string()).land();
                    (base, passed) = (tree.clone(), HashMap::new());
                }
                _ => {}
            }
            if rng.u8(..3) == 0 {
                continue;
            }
            let is_blocked = repo.stop().is_block();
            let has_run = !repo.records().is_empty();
            let is_broken = tree.values().any(|&(kind, text)| kind != Kind::Link && text == "!\n");
            let at = format!("seed {seed}, step {step}");
            if has_run {
                assert_eq!(is_blocked, is_broken, "{at}");
                // An untracked file is a change even where the base has the same content.
                let is_plain =
                    repo.sh("git ls-files --others").lines().all(|name| !base.contains_key(name));
                assert!(!is_plain || passed.get(&tree) != Some(&true), "a wasted run at {at}");
                if !is_blocked {
                    *passed.entry(tree.clone()).or_default() |= is_plain;
                }
            } else {
                assert!(tree == base || passed.contains_key(&tree), "an unchecked skip at {at}");
            }
            skips += u32::from(!has_run && tree != base);
            blocks += u32::from(is_blocked);
        }
    }
    assert!(skips >= 20 && blocks >= 10, "one-sided sample: {skips} skips, {blocks} blocks");
}
