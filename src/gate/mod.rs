//! The one gate, from a moment to a verdict. The agent's hook, `checkrein check`, a git hook and CI
//! all ask here.
//!
//! | Moment | Judges | Old means failing in |
//! |---|---|---|
//! | edit, stop | the work tree | the starting tree, with what others brought in since |
//! | commit | what would be committed | `HEAD` |
//! | push | the commits that are sent | the remote's base branch |
//! | CI | `HEAD` | the base |

pub mod ahead;
pub mod ci;
pub mod command;
mod elsewhere;
mod push;
mod shipment;

use std::collections::BTreeSet;

use bstr::BString;

pub use push::Push;
pub use shipment::Shipment;

use crate::check::earlier::{Inquiry, Terms};
use crate::check::{
    Aim, Baseline, Outcome, PastRuns, Request, Runner, Scope, Selection, Skip, Snapshot, Status,
    Summary, Suspect,
};
use crate::config::{Check, Moment};
use crate::process::{self, Halt};
use crate::report::Failure;
use crate::session::{self, Change, Memory, Session};
use crate::store::{Lock, Tree};
use crate::workspace::{CHECK, JobError, Progress, SETUP, Workspace};

const MOST_SUSPECTS: usize = 50;

pub struct Gate<'a, 'p> {
    pub workspace: &'a Workspace,
    pub checks: Vec<&'a Check>,
    /// Run even what has passed before.
    pub force: bool,
    /// Every failure counts, also one that was there before.
    pub is_strict: bool,
    /// Nothing runs, and the verdict says what would.
    pub is_dry: bool,
    /// Nobody will look at the files again, so a fixer's rewrite is a failure.
    pub is_final: bool,
    pub progress: &'p dyn Progress,
}

/// What is judged.
pub enum Subject<'s> {
    WorkTree(Work<'s>),
    Edit(Work<'s>, BTreeSet<BString>),
    /// The work tree, while the agent is still at work.
    Ahead(Work<'s>),
    Shipment(Shipment),
}

impl Subject<'_> {
    pub fn snapshot(&self) -> &Snapshot {
        match self {
            Self::WorkTree(work) | Self::Edit(work, _) | Self::Ahead(work) => &work.snapshot,
            Self::Shipment(shipment) => &shipment.snapshot,
        }
    }
}

pub struct Work<'s> {
    pub snapshot: Snapshot,
    /// Without a session, the base is what failures are compared with.
    pub session: Option<(&'s Memory, &'s Session)>,
}

/// A subject, as the runner needs it.
struct Case<'a> {
    request: Request<'a>,
    /// A runner has it while it is at work.
    snapshot: Option<Snapshot>,
    baseline: Baseline,
    /// What is judged, if that is not the work tree.
    tree: Option<Tree>,
    /// The paths at which it differs from the work tree.
    differing: Vec<BString>,
    /// A fixer may touch only the selected files.
    confines_fixers: bool,
}

/// Waits for setup, then for any other run in this checkout. Look at the files only after this.
pub fn lock(workspace: &Workspace, progress: &dyn Progress) -> Result<Option<Lock>, Halt> {
    if workspace.is_inside(SETUP) || workspace.is_inside(CHECK) {
        return Ok(None);
    }
    workspace.wait_for_setup(progress)?;
    workspace.state.lock(CHECK, || progress.waiting(CHECK)).map(Some)
}

impl<'a> Gate<'a, '_> {
    pub fn at(workspace: &'a Workspace, moment: Moment) -> Self {
        let checks = workspace.config.check.iter().filter(|check| check.on.contains(&moment));
        Self {
            workspace,
            checks: checks.collect(),
            force: false,
            is_strict: false,
            is_dry: false,
            is_final: matches!(moment, Moment::Commit | Moment::Push),
            progress: &(),
        }
    }

    pub fn judge(&self, subject: Subject) -> Result<Summary<'a>, JobError> {
        let remembered = match &subject {
            Subject::WorkTree(work) if !work.snapshot.all && !self.is_dry => work.session,
            _ => None,
        };
        let mut case = self.case(subject)?;
        if self.is_dry {
            let snapshot = case.take_snapshot();
            return Ok(Runner::new(self.workspace, &case.request, snapshot)?.preview());
        }
        let (workspace, baseline) = (self.workspace, case.baseline.clone());
        let mut summary = self.settle(case)?;
        summary.outcomes.iter_mut().filter(|_| self.is_final).for_each(fail_for_rewriting);
        if let Some((memory, _)) = remembered {
            let accepted = baseline.to_accept(workspace, &summary);
            if !accepted.is_empty() && memory.apply([Change::Accepted(accepted)]).is_ok() {
                Memory::prune_trees(&workspace.checkout);
            }
        }
        Ok(summary)
    }

    /// Runs and compares. A check runs again for a retry, or if a run of some of its tests has not
    /// led to a block.
    fn settle(&self, mut case: Case<'a>) -> Result<Summary<'a>, JobError> {
        let (workspace, aim) = (self.workspace, case.request.aim);
        let terms = Terms {
            workspace,
            force: self.force,
            may_wait: aim != Aim::Edit,
            progress: self.progress,
        };
        let (mut settled, mut notes) = (Vec::<Outcome>::new(), Vec::new());
        for round in 0.. {
            let (mut summary, inquiries) = self.run(&mut case)?;
            for (name, inquiry) in inquiries {
                let outcome = summary.outcomes.iter_mut().find(|it| it.check.name() == name);
                inquiry.conclude(terms, outcome.expect("an inquiry is about an outcome"));
            }
            if process::interrupted() {
                return Err(Halt::Interrupted.into());
            }
            summary.outcomes.iter_mut().for_each(|it| it.show_failing_tests(workspace.root()));
            if aim == Aim::Verdict {
                remember_suspects(workspace, &summary.outcomes);
            }
            let is_due = |outcome: &&Outcome| match outcome.status.failure() {
                Some(_) if outcome.is_unconfirmed => true,
                Some(failure) => {
                    let is_ours = case.request.defers_retries && outcome.check.is_only_new();
                    is_ours && round < outcome.check.retries && failure.ending.code().is_some()
                }
                None => outcome.evidence.is_partial,
            };
            let again: Vec<_> = summary.outcomes.iter().filter(is_due).map(|it| it.check).collect();
            for mut outcome in summary.outcomes {
                if let Some(at) =
                    settled.iter().position(|it| it.check.name() == outcome.check.name())
                {
                    let last = settled.remove(at);
                    outcome.is_flaky = last.status.failure().is_some()
                        && !last.is_unconfirmed
                        && outcome.status.failure().is_none();
                    let flaky = last.failing_tests.iter().filter(|_| outcome.is_flaky).take(20);
                    outcome.flaky_tests = flaky.map(|test| test.title().to_owned()).collect();
                    outcome.took += last.took;
                    outcome.written.extend(last.written);
                }
                settled.push(outcome);
            }
            notes.append(&mut summary.notes);
            case.snapshot = Some(summary.snapshot);
            (case.request.checks, case.request.is_whole) = (again, true);
            if case.request.checks.is_empty() {
                break;
            }
        }
        let place = |check: &Check| self.checks.iter().position(|it| it.name() == check.name());
        settled.sort_by_key(|outcome| (!outcome.check.fix, place(outcome.check)));
        Ok(Summary { outcomes: settled, snapshot: case.take_snapshot(), notes })
    }

    fn case(&self, subject: Subject) -> Result<Case<'a>, JobError> {
        let request = |aim, selection| Request {
            checks: self.checks.clone(),
            selection,
            own: None,
            start: None,
            force: self.force,
            aim,
            is_whole: self.force,
            defers_retries: !self.is_strict && aim != Aim::Ahead,
        };
        let (Work { snapshot, session }, aim, selection) = match subject {
            Subject::WorkTree(work) => (work, Aim::Verdict, Selection::Changes),
            Subject::Edit(work, files) => (work, Aim::Edit, Selection::Edited(files)),
            Subject::Ahead(work) => (work, Aim::Ahead, Selection::Changes),
            Subject::Shipment(shipment) => {
                let Shipment { tree, paths, differing, snapshot, before, confines_fixers } =
                    shipment;
                return Ok(Case {
                    snapshot: Some(snapshot.including(&paths)),
                    request: request(Aim::Verdict, Selection::Shipped(paths)),
                    baseline: Baseline { commit: Some(before), ..Baseline::default() },
                    tree: Some(tree),
                    differing,
                    confines_fixers,
                });
            }
        };
        let baseline = match session.filter(|_| !snapshot.all) {
            Some((memory, session)) => {
                session::current_baseline(self.workspace, memory, session, &snapshot)?
            }
            None => Baseline::default(),
        };
        let mut request = request(aim, selection);
        if session.is_some() && !snapshot.all && !self.is_strict && self.workspace.has_only_new() {
            request.start = baseline.start(self.workspace, &snapshot);
            request.own =
                Some(baseline.own_files(self.workspace, request.start.as_ref(), &snapshot));
        }
        Ok(Case {
            snapshot: Some(snapshot.including(request.own.iter().flatten())),
            request,
            baseline,
            tree: None,
            differing: Vec::new(),
            confines_fixers: false,
        })
    }

    /// Each check runs in the checkout if it can, and else in the spare copy.
    fn run(&self, case: &mut Case<'a>) -> Result<(Summary<'a>, Inquiries<'a>), JobError> {
        let (workspace, mut away, mut snapshot) =
            (self.workspace, Vec::new(), case.take_snapshot());
        if !case.differing.is_empty() || case.confines_fixers || case.has_others_files(&snapshot) {
            let preview = Runner::new(workspace, &case.request, snapshot)?.preview();
            snapshot = preview.snapshot;
            let outcomes =
                preview.outcomes.iter().filter(|outcome| case.needs_copy(outcome, &snapshot));
            away = outcomes.map(|outcome| outcome.check).collect();
        }
        let mut found = elsewhere::run(self, case, &snapshot, &away)?;
        if found.has_rewritten {
            snapshot = snapshot.again(workspace)?;
        }
        let is_done =
            |check: &Check| found.outcomes.iter().any(|it| it.check.name() == check.name());
        case.request.checks.retain(|check| !is_done(check));
        let mut summary = Runner::new(workspace, &case.request, snapshot)?.run(self.progress)?;
        found.inquiries.extend(self.inquiries(&case.baseline, &summary));
        summary.notes.append(&mut found.notes);
        summary.outcomes.append(&mut found.outcomes);
        Ok((summary, found.inquiries))
    }

    fn inquiries(&self, baseline: &Baseline, summary: &Summary<'a>) -> Inquiries<'a> {
        let outcomes = summary.outcomes.iter().filter(|_| !self.is_strict);
        let opened = outcomes.filter_map(|outcome| {
            let inquiry = Inquiry::open(self.workspace, baseline, &summary.snapshot, outcome)?;
            Some((outcome.check.name(), inquiry))
        });
        opened.collect()
    }
}

/// Each with its check's name.
type Inquiries<'a> = Vec<(&'a str, Inquiry<'a>)>;

impl Case<'_> {
    fn take_snapshot(&mut self) -> Snapshot {
        self.snapshot.take().expect("no runner is at work")
    }

    fn is_others(&self, path: &BString) -> bool {
        self.request.own.as_ref().is_some_and(|own| !own.contains(path))
    }

    fn has_others_files(&self, snapshot: &Snapshot) -> bool {
        snapshot.changes().any(|(path, _)| self.is_others(path))
    }

    /// `preview` is what the check would do in the checkout.
    fn needs_copy(&self, preview: &Outcome, snapshot: &Snapshot) -> bool {
        let (check, mut scope) = (preview.check, Scope::of(preview.check));
        if matches!(preview.status, Status::Skipped(Skip::TurnedOff | Skip::Nested)) {
            return false;
        }
        let mut covers = |path: &BString| scope.covers(path, false) || scope.covers(path, true);
        if let Selection::Shipped(paths) = &self.request.selection
            && paths.iter().any(&mut covers)
            && self.differing.iter().any(&mut covers)
        {
            return true;
        }
        let must_spare = check.is_only_new()
            && snapshot.changes().any(|(path, _)| self.is_others(path) && covers(path));
        preview.planned.as_ref().is_some_and(|planned| planned.may_rewrite_anything())
            && (self.confines_fixers || must_spare)
    }
}

/// Notes which tests should run first the next time.
fn remember_suspects(workspace: &Workspace, outcomes: &[Outcome]) {
    let mut ran = outcomes.iter().filter(|outcome| !outcome.took.is_zero()).peekable();
    if ran.peek().is_none() {
        return;
    }
    let mut past_runs = PastRuns::read(&workspace.state);
    for outcome in ran {
        let failures =
            outcome.evidence.failures().filter(|(id, _)| outcome.failing_tests.contains(id));
        // One that needs its suite would fail alone for ever, so the next run must be whole.
        let were_alone = outcome.evidence.is_partial;
        let failures = failures.filter(|_| outcome.do_pass_alone || !were_alone);
        let suspects = failures.take(MOST_SUSPECTS).map(|(test, failure)| Suspect {
            test,
            cause: (!outcome.do_pass_alone).then(|| failure.cause.clone()),
        });
        let past_run = past_runs.of(outcome.check);
        (past_run.suspects, past_run.blindness) = (suspects.collect(), outcome.blindness.clone());
    }
    past_runs.write(&workspace.state);
}

fn fail_for_rewriting(outcome: &mut Outcome) {
    if outcome.check.fix && !outcome.written.is_empty() && outcome.status.failure().is_none() {
        let command =
            outcome.planned.as_ref().map_or(&outcome.check.run.text, |planned| &planned.run.text);
        let files = outcome.written.iter().map(|file| format!("{file}\n"));
        let subject = format!("Check `{}`", outcome.check.name());
        outcome.status = Status::Failed(Failure::for_rewriting(subject, command, files.collect()));
    }
}
