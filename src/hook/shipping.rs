//! The checks that stand before `git commit` and `git push`, and those after a command whose
//! commit could not be foreseen.

use anyhow::Result;
use std::path::PathBuf;

use super::Reply;
use super::handler::Handler;
use crate::check::{Base, Source, Summary};
use crate::config::Moment;
use crate::gate::command::{self, Rehearsal};
use crate::gate::{self, Gate, Push, Shipment, Subject};
use crate::guard::{self, GitCall};
use crate::journal::Fact;
use crate::report;
use crate::session::Change;
use crate::shell::effects::Effects;
use crate::text::some_of;

/// A call of git in a command.
struct GitCommand {
    git: GitCall,
    folder: PathBuf,
    /// Something before it in the command may change what it ships.
    is_uncertain: bool,
}

fn ships(call: &GitCommand) -> bool {
    call.git.commits() || call.git.pushes()
}

fn moment_of(call: &GitCall) -> Moment {
    if call.commits() { Moment::Commit } else { Moment::Push }
}

/// Calls `act` in each checkout that the command commits in or pushes from, with its calls there.
fn where_it_ships(hook: &Handler, effects: &Effects, mut act: impl FnMut(&Handler, &[GitCommand])) {
    let is_gated = hook.gates(Moment::Commit) || hook.gates(Moment::Push);
    let (mut calls, mut is_uncertain) = (Vec::new(), !effects.writes.is_empty());
    for (at, invocation) in effects.started.iter().enumerate() {
        let Some(git) = GitCall::of(invocation) else {
            is_uncertain |= !guard::reads(effects, at);
            continue;
        };
        // Where the text does not tell the folder, the agent's own is the best guess.
        let folder = hook.guard().place().folder_of(invocation).unwrap_or(hook.cwd.clone());
        for git in if is_gated { command::expand(hook.workspace.git(), git) } else { vec![git] } {
            let is_foreseen = command::is_foreseen(&git) || guard::reads(effects, at);
            calls.push(GitCommand { git, folder: folder.clone(), is_uncertain });
            is_uncertain |= !is_foreseen;
        }
    }
    let checkout_of =
        |call: &GitCommand| hook.workspace.checkout.locate_file(&call.folder.join("any"));
    while let Some(first) = calls.iter().find(|call| ships(call)) {
        let (folder, checkout) = (first.folder.clone(), checkout_of(first).map(|it| it.0));
        let own: Vec<_> =
            calls.extract_if(.., |call| checkout_of(call).map(|it| it.0) == checkout).collect();
        hook.in_checkouts_of(&[folder.join("any")], |hook, _| {
            if own.iter().any(|call| ships(call) && hook.gates(moment_of(&call.git))) {
                act(hook, &own);
            }
        });
    }
}

pub fn gate_git(hook: &Handler, effects: &Effects, reply: &mut Reply) {
    where_it_ships(hook, effects, |hook, calls| {
        if reply.refusal.is_none()
            && let Err(error) = check_beforehand(hook, calls, reply)
        {
            let what = if calls.iter().any(|call| call.git.commits()) { "commit" } else { "push" };
            reply.tell_user(format!("the {what} was not checked: {error}"));
        }
    });
}

fn check_beforehand(hook: &Handler, calls: &[GitCommand], reply: &mut Reply) -> Result<()> {
    let _lock = gate::lock(&hook.workspace, &())?;
    let mut rehearsal = Rehearsal::begin(&hook.workspace)?;
    for call in calls {
        for shipment in rehearsal.play(&call.git, call.folder.clone())? {
            let (moment, differing) = (moment_of(&call.git), shipment.differing().to_vec());
            let summary = judge(hook, moment, shipment, reply)?;
            if !summary.failures().is_empty() {
                let differing: Vec<_> = differing.iter().map(ToString::to_string).collect();
                reply.refusal = Some(refusal(hook, call, &summary, &differing));
                return Ok(());
            }
        }
    }
    if calls.iter().any(|call| call.is_uncertain && ships(call)) {
        hook.session();
        hook.remember([Change::Committing(Some(Base::head(hook.workspace.git())?.commit))]);
    }
    Ok(())
}

fn judge<'h>(
    hook: &'h Handler,
    moment: Moment,
    shipment: Shipment,
    reply: &mut Reply,
) -> Result<Summary<'h>> {
    let summary = Gate::at(&hook.workspace, moment).judge(Subject::Shipment(shipment))?;
    summary.record(&hook.journal(), &[]);
    hook.note_wait();
    hook.caveats(&summary).iter().for_each(|caveat| reply.tell_user(caveat));
    Ok(summary)
}

fn refusal(hook: &Handler, call: &GitCommand, summary: &Summary, differing: &[String]) -> String {
    let (moment, rewritten) = (moment_of(&call.git), summary.rewritten());
    let (name, keep) = (moment.name(), if moment == Moment::Push { "Commit" } else { "Stage" });
    let mut closing = format!("The {name} was refused, and no part of this command was run. ");
    let (files, differences) = (some_of(&rewritten), some_of(differing));
    if !rewritten.is_empty() {
        closing += &format!("A fixing check rewrote {files}. {keep} that, then {name} again.\n");
    }
    if summary.failures().iter().any(|failure| !failure.has_rewritten) {
        closing += &format!(
            "Fix this, then {name} again; `checkrein check --on {name}` runs the checks. "
        );
        closing += "If your work is not the cause, tell the user.\n";
    }
    if !differing.is_empty() {
        closing += &format!(
            "What the {name} would hold was checked. The work tree differs from that in {differences}.\n"
        );
    }
    if call.is_uncertain {
        closing += "If an earlier part of the command is the fix, run that part by itself first.";
    }
    let checks = summary.names(|outcome| outcome.failure().is_some());
    let fact = Fact::Block { moment: name.to_owned(), checks };
    hook.record_with(name, "denied", &closing, Some(fact));
    report::render(&summary.failures(), &closing, report::MAX_BYTES)
}

pub fn check_afterwards(hook: &Handler, effects: &Effects, reply: &mut Reply) {
    where_it_ships(hook, effects, |hook, calls| {
        let before = hook.memory.recall().and_then(|session| session.head_before_command);
        if let Some(before) = before {
            hook.remember([Change::Committing(None)]);
            if let Err(error) = check_since(hook, before, calls, reply) {
                reply.tell_user(format!("what the command committed was not checked: {error}"));
            }
        }
    });
}

fn check_since(hook: &Handler, old: String, calls: &[GitCommand], reply: &mut Reply) -> Result<()> {
    let (workspace, _lock) = (&hook.workspace, gate::lock(&hook.workspace, &())?);
    let head = Base::head(workspace.git())?.commit;
    let mut moments: Vec<_> =
        calls.iter().filter(|it| ships(it)).map(|it| moment_of(&it.git)).collect();
    moments.dedup();
    for moment in moments.into_iter().filter(|moment| head != old && hook.gates(*moment)) {
        let base = match moment {
            Moment::Push => Push::to(workspace.git(), None)?.base(workspace, &head)?,
            _ => Base::at(old.clone(), Source::Parent),
        };
        // A push to the base branch has moved that along.
        let base = if base.commit == head { Base::at(old.clone(), Source::Parent) } else { base };
        let shipment = Shipment::commits(workspace, &head, base)?;
        let summary = judge(hook, moment, shipment, reply)?;
        if !summary.failures().is_empty() {
            let name = moment.name();
            let closing = format!(
                "The command changed files old its {name}, so that could not be checked beforehand. The {name} was made with this failure: fix it in another one."
            );
            hook.record(name, "failed", &closing);
            reply.tell_agent(report::render(&summary.failures(), &closing, report::MAX_BYTES / 2));
            let notice =
                format!("a {name} was made that fails its checks, and the agent was told.");
            reply.tell_user(notice);
        }
    }
    Ok(())
}
