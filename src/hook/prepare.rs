//! The events that call for setup, and who hears of a failure.

use super::{Handler, Reply, shell_file};
use crate::config::Moment;
use crate::process::Tools;
use crate::session::terms::{self, Boundary};
use crate::session::{Arrival, Change, Memory, Session};
use crate::setup::{self, Occasion, Outcome, Summary};
use crate::workspace::{JobError, SETUP, SLOT};
use crate::{git, shell, spare};

/// An entry sets this to the binary's folder, if that is not on `PATH`.
const FOUND_IN: &str = "CHECKREIN_FOLDER";
const HOW_TO_VERIFY: &str = "`checkrein check` is the cheapest way to verify your work: it runs only what your changes need, and nothing runs again when you stop.";
pub(super) const WAIVER: &str = "[skip setup]";

impl Handler<'_> {
    pub(super) fn session_start(&self, is_compaction: bool, is_awaited: bool) -> Reply {
        let occasion = if is_compaction { Occasion::Compaction } else { Occasion::Start };
        let summary = match self.begin_and_set_up(occasion, is_awaited, None) {
            Ok(summary) => summary,
            Err(error) => return self.could_not_run(&error),
        };
        let is_failed = blocking_failure(&summary).is_some();
        // A compaction repeats no warning, but the agent may have forgotten a failure that stands.
        let mut reply = self.report(&summary, |outcome| !is_compaction || outcome.has_run());
        if is_failed && self.caller.abilities.blocks_prompts && !self.session().is_setup_waived {
            reply.tell_user(format!("Prompts are blocked until it succeeds. Put {WAIVER} in a prompt to go on without it."));
        }
        self.share_tools(self.caller.shell_file.as_deref(), &summary, &mut reply);
        let folders = with_own_folder(&summary).folders;
        if self.caller.shell_file.is_none()
            && !self.caller.abilities.blocks_prompts
            && !folders.is_empty()
        {
            let folders: Vec<_> =
                folders.iter().map(|folder| folder.display().to_string()).collect();
            reply.tell_agent(format!(
                "this repository's tools are in these folders, so put them first on PATH: {}",
                folders.join(", ")
            ));
        }
        let told = summary.outcomes.iter().filter(|outcome| !outcome.told.is_empty());
        told.for_each(|outcome| reply.tell_agent(&outcome.told));
        // Without `only-new`, as in the `renovate` preset, the start says what the plain hooks said.
        if self.workspace.has_only_new() && self.gates(Moment::Stop) {
            reply.tell_agent(HOW_TO_VERIFY);
        }
        if !is_compaction {
            self.tell_of_late_checks(&mut reply);
        }
        let shell_file = self.caller.shell_file.clone();
        self.remember([self.set_up_by(&summary), Change::SetupAtStart { is_failed, shell_file }]);
        if !is_compaction && let Err(error) = self.memory.verify_writable() {
            reply.tell_user(format!("this session cannot be remembered, so setup repeats and a repair is not checked: {error}."));
        }
        reply
    }

    pub(super) fn folder_changed(&self) -> Reply {
        self.open_turn();
        let summary = match self.set_up(Occasion::Entry) {
            Ok(summary) => summary,
            Err(error) => return self.could_not_run(&error),
        };
        let mut reply =
            Reply { for_agent: None, ..self.report(&summary, |outcome| outcome.has_run()) };
        self.share_tools(self.caller.shell_file.as_deref(), &summary, &mut reply);
        // The agent cannot hear this event. Leaving the folder new lets its next command tell it.
        let told = self.session().told;
        let mut fatal = summary.outcomes.iter().filter(|outcome| outcome.is_fatal());
        self.remember([match fatal.any(|outcome| !told.contains(&outcome.attempted)) {
            true => Change::SetupUnheard(self.folder.clone()),
            false => self.set_up_by(&summary),
        }]);
        reply
    }

    /// The agent has entered a worktree, or a subagent has started.
    pub(super) fn checkout_entered(
        &self,
        subagent: Option<&String>,
        may_own_checkout: bool,
    ) -> Reply {
        let owner = subagent.filter(|_| may_own_checkout).cloned();
        let summary = self.begin_and_set_up(Occasion::Entry, true, owner);
        self.open_turn();
        self.report_entry(summary, subagent.is_some())
    }

    /// A command comes from a folder that setup has not seen to.
    pub(super) fn set_up_folder(&self) -> Reply {
        self.report_entry(self.set_up(Occasion::Entry), false)
    }

    fn report_entry(&self, result: Result<Summary, JobError>, is_subagent: bool) -> Reply {
        let summary = match result {
            Ok(summary) => summary,
            Err(error) => {
                self.remember([self.set_up_by(&Summary::default())]);
                return self.could_not_run(&error);
            }
        };
        let told = self.session().told;
        let mut reply = self.report(&summary, |outcome| !told.contains(&outcome.attempted));
        if is_subagent {
            // It has heard nothing of what its parent was told.
            reply.for_agent = self.report(&summary, |_| true).for_agent;
        }
        self.remember([self.set_up_by(&summary)]);
        reply
    }

    /// The agent is at work in this checkout, so its next stop must look here.
    pub(super) fn open_turn(&self) {
        if !self.session().is_at_work() {
            self.remember([Change::TurnOpened]);
        }
    }

    /// Runs setup, and if the checkout is new to the session, records how the session found it.
    fn begin_and_set_up(
        &self,
        occasion: Occasion,
        is_awaited: bool,
        owner: Option<String>,
    ) -> Result<Summary<'_>, JobError> {
        // At a compaction, or in the main checkout later on, the agent may already have made changes.
        let is_untouched = occasion == Occasion::Start
            || (occasion == Occasion::Entry && self.workspace.checkout.is_linked());
        if self.memory.recall().is_some() || !is_untouched {
            self.session();
            return self.set_up(occasion);
        }
        self.carry_into_worktree();
        let begin = || {
            let mut session = Session::begin(&self.workspace, Arrival::BeforeAnyWork);
            session.owner = owner;
            self.memory.begin(session)
        };
        let (_, summary) = git::both(begin, || {
            spare::prune();
            Memory::prune_trees(&self.workspace.checkout);
            self.set_up(occasion)
        });
        summary.iter().for_each(|summary| self.note_steps_done(summary));
        // What an install writes is not the agent's work, provided that the agent was waiting.
        if is_awaited && summary.as_ref().is_ok_and(Summary::has_run) {
            let found = self.session().starting_tree(&self.workspace, Arrival::BeforeAnyWork);
            self.remember(found.ok().flatten());
        }
        summary
    }

    /// If that fails, the step or check that needs the file says so.
    pub(super) fn carry_into_worktree(&self) {
        if !self.workspace.is_untrusted
            && let Err(error) =
                spare::worktree::furnish(&self.workspace.checkout, &self.workspace.config)
        {
            self.record(
                SETUP,
                "error",
                &format!("the worktree lacks a file or a submodule: {error}"),
            );
        }
    }

    pub(super) fn set_up(&self, occasion: Occasion) -> Result<Summary<'_>, JobError> {
        let has_once = self.workspace.config.setup.iter().any(|step| step.once);
        let done = has_once.then(|| self.memory.recall()).flatten().unwrap_or_default().steps_done;
        let summary = setup::run_except(&self.workspace, &self.folder, occasion, &(), done)?;
        // At a first start there is no session yet, and `begin_and_set_up` notes them.
        self.note_steps_done(&summary);
        if occasion != Occasion::Entry || summary.has_run() {
            summary.record(&self.journal());
        }
        Ok(summary)
    }

    /// A required step that failed may be retried, or it would hold the session up for good.
    fn note_steps_done(&self, summary: &Summary) {
        let done =
            summary.outcomes.iter().filter(|it| it.step.once && it.has_run() && !it.is_fatal());
        let labels: Vec<_> = done.map(|outcome| outcome.label.clone()).collect();
        if !labels.is_empty() {
            self.remember([Change::StepsDone(labels)]);
        }
    }

    /// Setup may have installed a file of `extends`, whose steps are then due too.
    pub(super) fn follow_extends(&self, reply: &mut Reply, is_untouched: bool) {
        let Some(workspace) = self.workspace.reopened() else {
            let notice = self.workspace.config.missing_notice();
            return self.untold(notice).iter().for_each(|notice| reply.tell_user(notice));
        };
        let hook = Self {
            folder: self.folder.clone(),
            ..Self::new(workspace, self.caller, self.session_id)
        };
        let _ =
            terms::open_at(&hook.workspace.checkout, self.session_id, Some(Boundary::SessionStart));
        match hook.set_up(Occasion::Entry) {
            Ok(summary) => {
                reply.add(hook.report(&summary, |outcome| outcome.has_run()));
                let told = summary.outcomes.iter().filter(|it| it.has_run() && !it.told.is_empty());
                told.for_each(|outcome| reply.tell_agent(&outcome.told));
                hook.share_tools(self.caller.shell_file.as_deref(), &summary, reply);
            }
            Err(error) => reply.add(hook.could_not_run(&error)),
        }
        if is_untouched {
            let found = hook.session().starting_tree(&hook.workspace, Arrival::BeforeAnyWork);
            hook.remember(found.ok().flatten());
        }
        hook.untold(hook.workspace.config.missing_notice())
            .iter()
            .for_each(|it| reply.tell_user(it));
    }

    pub(super) fn could_not_run(&self, error: &JobError) -> Reply {
        self.record(SETUP, "error", &error.to_string());
        Reply::notice(format!("setup could not run: {error}\nRetry with `checkrein setup`."))
    }

    /// Tells the user of each problem that `is_news` picks, and the agent of the fatal ones.
    pub(super) fn report(&self, summary: &Summary, is_news: impl Fn(&Outcome) -> bool) -> Reply {
        let mut reply = Reply::default();
        summary.notes().for_each(|note| reply.tell_user(note));
        for outcome in summary.outcomes.iter().filter(|outcome| is_news(outcome)) {
            let retry = match outcome.in_subfolder {
                true => format!(
                    "checkrein -C {} setup",
                    shell::quote(&self.folder.under(self.workspace.root()).to_string_lossy())
                ),
                false => "checkrein setup".to_owned(),
            };
            let Some(problem) = outcome.problem() else { continue };
            let text = format!("{}\nRetry with `{retry}`.", problem.report);
            if outcome.is_fatal() {
                reply.tell_agent(&text);
            }
            reply.tell_user(text);
        }
        reply
    }

    pub(super) fn set_up_by(&self, summary: &Summary) -> Change {
        let troubled = summary.outcomes.iter().filter(|outcome| outcome.problem().is_some());
        Change::SetUp(self.folder.clone(), troubled.map(|outcome| outcome.attempted).collect())
    }

    pub(super) fn share_tools(
        &self,
        file: Option<&std::path::Path>,
        summary: &Summary,
        reply: &mut Reply,
    ) {
        let (mut tools, slot) = (with_own_folder(summary), self.workspace.slot());
        tools.variables.extend((slot > 0).then(|| (SLOT.to_owned(), slot.to_string())));
        let is_watched = self.caller.abilities.can_be_watched
            && self.workspace.config.check.iter().any(|check| !check.fix);
        let functions = is_watched
            .then(|| crate::watch::shell_function::file(&self.workspace, self.session_id));
        if let Some(file) = file
            && let Err(error) = shell_file::share(file, &tools, functions.as_deref())
        {
            reply.tell_user(format!(
                "the agent's shell lacks the tools, as {} cannot be written: {error}",
                file.display()
            ));
        }
    }
}

/// A failure in a subfolder never blocks a prompt.
pub(super) fn blocking_failure<'a>(summary: &'a Summary) -> Option<&'a setup::Problem> {
    summary
        .outcomes
        .iter()
        .find(|outcome| outcome.is_fatal() && !outcome.in_subfolder)?
        .failure
        .as_ref()
}

/// Our messages tell the agent to run checkrein, so its shell must find that too.
fn with_own_folder(summary: &Summary) -> Tools {
    let mut tools = summary.tools.clone();
    tools.folders.extend(std::env::var_os(FOUND_IN).and_then(|it| dunce::canonicalize(it).ok()));
    tools
}
