//! The events that call for setup, and who hears of a failure.

use std::path::Path;

use anyhow::Result;

use super::handler::Handler;
use super::{Reply, shell_file, wake};
use crate::config::Moment;
use crate::process::Tools;
use crate::session::terms::{self, Boundary};
use crate::session::{Arrival, Change, Memory, Session};
use crate::setup::{self, Occasion, Outcome, Summary};
use crate::workspace::{SETUP, SLOT};
use crate::{git, shell, spare};

/// An entry sets this to the binary's folder, if that is not on `PATH`.
const FOUND_IN: &str = "CHECKREIN_FOLDER";
const HOW_TO_VERIFY: &str = "`checkrein check` is the cheapest way to verify your work: it runs only what your changes need, and nothing runs again when you stop.";
pub(super) const WAIVER: &str = "[skip setup]";

pub fn session_start(hook: &Handler, is_compaction: bool, is_awaited: bool) -> Reply {
    let occasion = if is_compaction { Occasion::Compaction } else { Occasion::Start };
    let summary = match begin_and_set_up(hook, occasion, is_awaited, None) {
        Ok(summary) => summary,
        Err(error) => return could_not_run(hook, &error),
    };
    let is_failed = blocking_failure(&summary).is_some();
    // A compaction repeats no warning, but the agent may have forgotten a failure that stands.
    let mut reply = report(hook, &summary, |outcome| !is_compaction || outcome.has_run());
    if is_failed && hook.caller.abilities.blocks_prompts && !hook.session().is_setup_waived {
        let way_out = format!("Put {WAIVER} in a prompt to go on without it.");
        reply.tell_user(format!("Prompts are blocked until it succeeds. {way_out}"));
    }
    share_tools(hook, hook.caller.shell_file.as_deref(), &summary, &mut reply);
    let folders = with_own_folder(&summary).folders;
    if hook.caller.shell_file.is_none()
        && !hook.caller.abilities.blocks_prompts
        && !folders.is_empty()
    {
        let folders = Vec::from_iter(folders.iter().map(|it| it.to_string_lossy())).join(", ");
        let advice = "this repository's tools are in these folders, so put them first on PATH";
        reply.tell_agent(format!("{advice}: {folders}"));
    }
    let told = summary.outcomes.iter().filter(|outcome| !outcome.told.is_empty());
    told.for_each(|outcome| reply.tell_agent(&outcome.told));
    // Without `only-new`, as in the `renovate` preset, the start says what the plain hooks said.
    if hook.workspace.has_only_new() && hook.gates(Moment::Stop) {
        reply.tell_agent(HOW_TO_VERIFY);
    }
    if !is_compaction {
        wake::tell_of_late_checks(hook, &mut reply);
    }
    let shell_file = hook.caller.shell_file.clone();
    hook.remember([set_up_by(hook, &summary), Change::SetupAtStart { is_failed, shell_file }]);
    if !is_compaction && let Err(error) = hook.memory.verify_writable() {
        reply.tell_user(format!("this session cannot be remembered, so setup repeats and a repair is not checked: {error}."));
    }
    reply
}

pub fn folder_changed(hook: &Handler) -> Reply {
    hook.open_turn();
    let summary = match set_up(hook, Occasion::Entry) {
        Ok(summary) => summary,
        Err(error) => return could_not_run(hook, &error),
    };
    let mut reply =
        Reply { for_agent: None, ..report(hook, &summary, |outcome| outcome.has_run()) };
    share_tools(hook, hook.caller.shell_file.as_deref(), &summary, &mut reply);
    // The agent cannot hear this event. Leaving the folder new lets its next command tell it.
    let told = hook.session().told;
    let mut fatal = summary.outcomes.iter().filter(|outcome| outcome.is_fatal());
    hook.remember([match fatal.any(|outcome| !told.contains(&outcome.attempted)) {
        true => Change::SetupUnheard(hook.folder.clone()),
        false => set_up_by(hook, &summary),
    }]);
    reply
}

/// The agent has entered a worktree, or a subagent has started.
pub fn checkout_entered(hook: &Handler, subagent: Option<&String>, may_own_it: bool) -> Reply {
    let owner = subagent.filter(|_| may_own_it).cloned();
    let summary = begin_and_set_up(hook, Occasion::Entry, true, owner);
    hook.open_turn();
    report_entry(hook, summary, subagent.is_some())
}

/// A command comes from a folder that setup has not seen to.
pub fn set_up_folder(hook: &Handler) -> Reply {
    report_entry(hook, set_up(hook, Occasion::Entry), false)
}

fn report_entry(hook: &Handler, result: Result<Summary>, is_subagent: bool) -> Reply {
    let summary = match result {
        Ok(summary) => summary,
        Err(error) => {
            hook.remember([set_up_by(hook, &Summary::default())]);
            return could_not_run(hook, &error);
        }
    };
    let told = hook.session().told;
    let mut reply = report(hook, &summary, |outcome| !told.contains(&outcome.attempted));
    if is_subagent {
        // It has heard nothing of what its parent was told.
        reply.for_agent = report(hook, &summary, |_| true).for_agent;
    }
    hook.remember([set_up_by(hook, &summary)]);
    reply
}

/// Runs setup, and if the checkout is new to the session, records how the session found it.
fn begin_and_set_up<'h>(
    hook: &'h Handler,
    occasion: Occasion,
    is_awaited: bool,
    owner: Option<String>,
) -> Result<Summary<'h>> {
    // At a compaction, or in the main checkout later on, the agent may already have made changes.
    let is_untouched = occasion == Occasion::Start
        || (occasion == Occasion::Entry && hook.workspace.checkout.is_linked());
    if hook.memory.recall().is_some() || !is_untouched {
        hook.session();
        return set_up(hook, occasion);
    }
    hook.carry_into_worktree();
    let begin = || {
        let mut session = Session::begin(&hook.workspace, Arrival::BeforeAnyWork);
        session.owner = owner;
        hook.memory.begin(session)
    };
    let (_, summary) = git::both(begin, || {
        spare::prune();
        Memory::prune_trees(&hook.workspace.checkout);
        set_up(hook, occasion)
    });
    summary.iter().for_each(|summary| note_steps_done(hook, summary));
    // What an install writes is not the agent's work, provided that the agent was waiting.
    if is_awaited && summary.as_ref().is_ok_and(Summary::has_run) {
        let found = hook.session().starting_tree(&hook.workspace, Arrival::BeforeAnyWork);
        hook.remember(found.ok().flatten());
    }
    summary
}

pub fn set_up<'h>(hook: &'h Handler, occasion: Occasion) -> Result<Summary<'h>> {
    let has_once = hook.workspace.config.setup.iter().any(|step| step.once);
    let done = has_once.then(|| hook.memory.recall()).flatten().unwrap_or_default().steps_done;
    let summary = setup::run(&hook.workspace, &hook.folder, occasion, &(), &Vec::from_iter(done))?;
    // At a first start there is no session yet, and `begin_and_set_up` notes them.
    note_steps_done(hook, &summary);
    if occasion != Occasion::Entry || summary.has_run() {
        summary.record(&hook.journal());
    }
    Ok(summary)
}

/// A required step that failed may be retried, or it would hold the session up for good.
fn note_steps_done(hook: &Handler, summary: &Summary) {
    let done = summary.outcomes.iter().filter(|it| it.step.once && it.has_run() && !it.is_fatal());
    let labels: Vec<_> = done.map(|outcome| outcome.label.clone()).collect();
    if !labels.is_empty() {
        hook.remember([Change::StepsDone(labels)]);
    }
}

/// Setup may have installed a file of `extends`, whose steps are then due too.
pub fn follow_extends(hook: &Handler, reply: &mut Reply, is_untouched: bool) {
    let Some(workspace) = hook.workspace.reopened() else {
        return hook.tell_once(reply, hook.workspace.config.missing_notice());
    };
    let hook = &Handler::new(workspace, hook.caller, hook.session_id)
        .in_folder(hook.folder.clone(), &hook.cwd);
    let _ = terms::open_at(&hook.workspace.checkout, hook.session_id, Some(Boundary::SessionStart));
    match set_up(hook, Occasion::Entry) {
        Ok(summary) => {
            reply.add(report(hook, &summary, |outcome| outcome.has_run()));
            let told = summary.outcomes.iter().filter(|it| it.has_run() && !it.told.is_empty());
            told.for_each(|outcome| reply.tell_agent(&outcome.told));
            share_tools(hook, hook.caller.shell_file.as_deref(), &summary, reply);
        }
        Err(error) => reply.add(could_not_run(hook, &error)),
    }
    if is_untouched {
        let found = hook.session().starting_tree(&hook.workspace, Arrival::BeforeAnyWork);
        hook.remember(found.ok().flatten());
    }
    hook.tell_once(reply, hook.workspace.config.missing_notice());
}

pub fn could_not_run(hook: &Handler, error: &anyhow::Error) -> Reply {
    hook.record(SETUP, "error", &error.to_string());
    Reply::notice(format!("setup could not run: {error}\nRetry with `checkrein setup`."))
}

/// Tells the user of each problem that `is_news` picks, and the agent of the fatal ones.
pub fn report(hook: &Handler, summary: &Summary, is_news: impl Fn(&Outcome) -> bool) -> Reply {
    let mut reply = Reply::default();
    summary.notes().for_each(|note| reply.tell_user(note));
    for outcome in summary.outcomes.iter().filter(|outcome| is_news(outcome)) {
        let Some(problem) = outcome.problem() else { continue };
        let folder = shell::quote(&hook.folder.under(hook.workspace.root()).to_string_lossy());
        let option = if outcome.in_subfolder { format!("-C {folder} ") } else { String::new() };
        let text = format!("{}\nRetry with `checkrein {option}setup`.", problem.report);
        if outcome.is_fatal() {
            reply.tell_agent(&text);
        }
        reply.tell_user(text);
    }
    reply
}

pub fn set_up_by(hook: &Handler, summary: &Summary) -> Change {
    let troubled = summary.outcomes.iter().filter(|outcome| outcome.problem().is_some());
    Change::SetUp(hook.folder.clone(), troubled.map(|outcome| outcome.attempted).collect())
}

pub fn share_tools(hook: &Handler, file: Option<&Path>, summary: &Summary, reply: &mut Reply) {
    let (mut tools, slot) = (with_own_folder(summary), hook.workspace.slot());
    tools.variables.extend((slot > 0).then(|| (SLOT.to_owned(), slot.to_string())));
    let is_watched = hook.caller.abilities.can_be_watched
        && hook.workspace.config.check.iter().any(|check| !check.fix);
    let functions =
        is_watched.then(|| crate::watch::shell_function::file(&hook.workspace, hook.session_id));
    if let Some(file) = file
        && let Err(error) = shell_file::share(file, &tools, functions.as_deref())
    {
        let file = file.display();
        reply.tell_user(format!("the agent's shell lacks the tools: cannot write {file}: {error}"));
    }
}

/// A failure in a subfolder never blocks a prompt.
pub(super) fn blocking_failure<'a>(summary: &'a Summary) -> Option<&'a setup::Problem> {
    summary.outcomes.iter().find(|it| it.is_fatal() && !it.in_subfolder)?.failure.as_ref()
}

/// Our messages tell the agent to run checkrein, so its shell must find that too.
fn with_own_folder(summary: &Summary) -> Tools {
    let mut tools = summary.tools.clone();
    tools.folders.extend(std::env::var_os(FOUND_IN).and_then(|it| dunce::canonicalize(it).ok()));
    tools
}
