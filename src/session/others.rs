//! Tells other people's work from the agent's: the user's between turns, a branch that was checked
//! out, and another session's. It all becomes part of the baseline.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Change, Memory, Session, save_ignored};
use crate::check::{Baseline, Snapshot};
use crate::git::{Git, Move};
use crate::store::{Stat, Tree, Trees};
use crate::workspace::Workspace;

/// How far `HEAD`'s reflog has been read.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Reflog {
    /// Its latest entry when the session began, and when we last looked.
    first: Option<Mark>,
    seen: Option<Mark>,
    /// While this stays the same, git need not be asked.
    file: Option<Stat>,
}

/// An entry, and how many just like it came before it in the same second.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Mark(String, usize);

/// The moves that came after `mark`.
fn since<'a>(moves: &'a [Move], mark: &Option<Mark>) -> &'a [Move] {
    let at = mark.as_ref().and_then(|Mark(entry, twins)| {
        (0..moves.len()).rev().filter(|&at| moves[at].entry == *entry).nth(*twins)
    });
    &moves[..at.unwrap_or(moves.len())]
}

impl Reflog {
    pub fn now(git: Git) -> Result<Self> {
        let (file, moves) = (Stat::at(&git.reflog_file()), git.head_moves(50)?);
        let seen = moves.split_first().map(|(last, earlier)| {
            Mark(last.entry.clone(), earlier.iter().filter(|it| it.entry == last.entry).count())
        });
        Ok(Self { first: seen.clone(), seen, file })
    }

    fn read_to_its_end(&self, git: Git) -> Result<Self> {
        match self.file == Stat::at(&git.reflog_file()) {
            true => Ok(self.clone()),
            false => Ok(Self { first: self.first.clone(), ..Self::now(git)? }),
        }
    }
}

/// What the user has changed since the last turn ended.
pub fn between_turns(
    workspace: &Workspace,
    session: &Session,
    now: &Snapshot,
) -> Result<Option<Change>> {
    let trees = Trees::of(&workspace.checkout);
    let Some(left) = trees.load_any(&session.tree_left) else {
        return Ok(None);
    };
    let (mut baseline, tree) = (session.baseline.clone(), now.tree());
    if tree.id() != left.id() {
        trees.save(&tree)?;
        baseline = baseline.after(workspace, [&left, &tree], now)?;
    }
    // While a failure stands, its cause may be what the agent did to one of them.
    if session.failing.is_empty() {
        (baseline.ignored, baseline.settings) =
            (save_ignored(workspace), Some(now.settings.clone()));
    }
    let reflog = session.reflog.as_ref().map(|it| it.read_to_its_end(workspace.git()));
    Ok(Some(Change::Rebased(baseline.into(), reflog.transpose()?)))
}

/// The session's baseline, with what others have brought in during this turn.
pub fn current_baseline(
    workspace: &Workspace,
    memory: &Memory,
    session: &Session,
    now: &Snapshot,
) -> Result<Baseline> {
    let (git, mut baseline) = (workspace.git(), session.baseline.clone());
    if let Some(known) =
        session.reflog.as_ref().filter(|it| it.file != Stat::at(&git.reflog_file()))
    {
        let reflog = known.read_to_its_end(git)?;
        if let Some(commits) = switch(git, session, known)? {
            baseline = baseline.after(workspace, commits.map(Tree::of_commit).each_ref(), now)?;
        }
        let _ = memory.apply([Change::Rebased(baseline.clone().into(), Some(reflog))]);
    }
    let began = session.began.filter(|_| workspace.has_only_new());
    for other in began.into_iter().flat_map(|time| memory.others_since(&workspace.checkout, time)) {
        let edits = other.edits.into_iter().filter(|(file, _)| !session.written.contains(file));
        baseline.others.extend(edits.map(|(file, content)| (file.into(), content)));
    }
    Ok(baseline)
}

/// The commit that the checkout has left, and the newest one of other people's that it went to.
fn switch(git: Git, session: &Session, known: &Reflog) -> Result<Option<[String; 2]>> {
    let moves = git.head_moves(2000)?;
    let unseen = since(&moves, &known.seen);
    let first = unseen.iter().rposition(Move::brings_a_branch);
    let last = unseen.iter().find(|step| step.brings_a_branch());
    let Some((from, to)) = first.and_then(|first| moves.get(first + 1)).zip(last) else {
        return Ok(None);
    };
    // A subagent's commits in another worktree show only in the reflog of their branch.
    let elsewhere = git.moves("--branches")?;
    let elsewhere =
        elsewhere.iter().filter(|step| session.began.is_some_and(|it| step.is_after(it)));
    let own = since(&moves, &known.first).iter().chain(elsewhere);
    let own: HashSet<_> = own.filter(|step| step.made_the_commit()).map(|step| &step.to).collect();
    let before_own_work = |tip: &str| -> Result<Option<String>> {
        let line = git.first_parents(tip)?;
        let start = line.iter().rposition(|commit| own.contains(commit)).map_or(0, |at| at + 1);
        Ok(line.get(start).cloned())
    };
    let (left, reached) = (before_own_work(&from.to)?, before_own_work(&to.to)?);
    Ok(reached.filter(|it| Some(it) != left.as_ref()).map(|reached| [from.to.clone(), reached]))
}
