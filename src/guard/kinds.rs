//! What kind of work a command is, for the checks that run beside the agent's commands.

use super::words;
use crate::shell::effects::Effects;
use crate::shell::options::listed;

const READERS: &str = "ls cat head tail wc grep egrep fgrep rg fd tree stat file du df pwd cd pushd popd echo printf true false : \
    test [ which type command basename dirname realpath readlink cut tr nl diff cmp jq date sleep uname whoami sed find sort \
    uniq xargs sh bash env timeout get-content get-childitem select-string";
const GIT_READERS: &str = "status diff log show blame grep ls-files ls-tree rev-parse rev-list merge-base describe shortlog cat-file";

/// Whether the program with this index is known to write nothing but its output, and to run none of the project's code.
pub fn reads(effects: &Effects, at: usize) -> bool {
    let invocation = &effects.started[at];
    let is_seen_through = effects.started.get(at + 1).is_some_and(|next| next.parent == Some(at));
    match invocation.program.as_str() {
        "git" => words::subcommand(invocation, |_, option| option == "--output")
            .is_some_and(|name| listed(GIT_READERS, name)),
        "sh" | "bash" | "xargs" => is_seen_through,
        "sed" => !invocation.texts().any(|it| it.starts_with("-i") || it.starts_with("--in-place")),
        "find" => !invocation.has_any("-delete -fprint -fprintf"),
        "fd" => !invocation.has_any("-x -X --exec --exec-batch"),
        "sort" => !invocation.has_any("-o --output"),
        program => listed(READERS, program),
    }
}
