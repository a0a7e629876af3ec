//! What kind of work a command is, for the checks that run beside the agent's commands.

use super::words;
use crate::config::Moment;
use crate::shell::effects::{Effects, Invocation};
use crate::shell::options::listed;

const READERS: &str = "ls cat head tail wc grep egrep fgrep rg fd tree stat file du df pwd cd pushd popd echo printf true false : \
    test [ which type command basename dirname realpath readlink cut tr nl diff cmp jq date sleep uname whoami sed find sort \
    uniq xargs sh bash env timeout get-content get-childitem select-string";
const GIT_READERS: &str = "status diff log show blame grep ls-files ls-tree rev-parse rev-list merge-base describe shortlog cat-file";

/// Whether the command is known to write nothing and to run none of the project's code.
pub fn only_reads(effects: &Effects) -> bool {
    let reads = |(at, invocation): (usize, &Invocation)| {
        let is_seen_through =
            effects.started.get(at + 1).is_some_and(|next| next.parent == Some(at));
        match invocation.program.as_str() {
            "git" => words::subcommand(invocation, |_, option| option == "--output")
                .is_some_and(|name| listed(GIT_READERS, name)),
            "sh" | "bash" | "xargs" => is_seen_through,
            "sed" => !invocation
                .args
                .iter()
                .any(|arg| arg.text.starts_with("-i") || arg.text.starts_with("--in-place")),
            "find" => !invocation.has_any("-delete -fprint -fprintf"),
            "fd" => !invocation.has_any("-x -X --exec --exec-batch"),
            "sort" => !invocation.has_any("-o --output"),
            program => listed(READERS, program),
        }
    };
    effects.writes.is_empty() && effects.started.iter().enumerate().all(reads)
}

/// Whether this is a `git commit` or a `git push` that would take effect.
pub fn moment_of(invocation: &Invocation) -> Option<Moment> {
    let is_inert = |name: &str, option: &str| {
        listed("--dry-run --help -h", option)
            || (name == "push" && listed("-n -d --delete", option))
    };
    match words::subcommand(Some(invocation).filter(|git| git.program == "git")?, is_inert)? {
        "commit" => Some(Moment::Commit),
        "push" => Some(Moment::Push),
        _ => None,
    }
}

/// Whether this brings the index up to date with the work tree, as `git add` and `git commit -a` do.
pub fn stages(invocation: &Invocation) -> bool {
    let forms = ["git add", "git stage", "git commit -a", "git commit --all"];
    forms.iter().any(|form| {
        super::rules::matches(&form.split(' ').map(str::to_owned).collect::<Vec<_>>(), invocation)
    })
}
