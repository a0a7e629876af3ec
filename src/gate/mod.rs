//! The one gate, from a moment to a verdict. The agent's hook, `checkrein check`, a git hook and CI
//! all ask here.
//!
//! | Moment | Judges | Old means failing in |
//! |---|---|---|
//! | edit, stop | the work tree | the starting tree, with what others brought in since |
//! | commit | what would be committed | `HEAD` |
//! | push | the commits that are sent | the remote's base branch |
//! | CI | `HEAD` | the base |

pub mod background;
pub mod ci;
pub mod command;
mod elsewhere;
mod push;
mod shipment;

use anyhow::Result;
use bstr::BString;

use crate::check::{
    Aim, Driver, Forced, Judgement, Outcome, Request, Scope, Selection, Skip, Snapshot, Status,
    Summary, Verdict,
};
use crate::config::{Check, Moment};
use crate::git::Paths;
use crate::process::Halt;
use crate::report::Failure;
use crate::session::{self, Change, Memory, Session};
use crate::store::{Lock, Tree};
use crate::workspace::{CHECK, Progress, SETUP, Workspace};
pub use push::{Push, Update};
pub use shipment::Shipment;

#[derive(Clone)]
pub struct Gate<'a, 'p> {
    pub workspace: &'a Workspace,
    /// What it says of the subject is filled in later.
    pub request: Request<'a>,
    /// Nobody will look at the files again, so a fixer's rewrite is a failure.
    pub is_final: bool,
    pub progress: &'p dyn Progress,
}

/// What is judged.
pub enum Subject<'s> {
    WorkTree(Work<'s>),
    Edit(Work<'s>, Paths),
    Shipment(Shipment),
}

impl Subject<'_> {
    pub fn snapshot(&self) -> &Snapshot {
        match self {
            Self::WorkTree(work) | Self::Edit(work, _) => &work.snapshot,
            Self::Shipment(shipment) => &shipment.snapshot,
        }
    }
}

pub struct Work<'s> {
    pub snapshot: Snapshot,
    /// Without a session, the base is what failures are compared with.
    pub session: Option<(&'s Memory, &'s Session)>,
}

/// A subject, as the driver needs it.
struct Case<'a> {
    request: Request<'a>,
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
        let aim = if moment == Moment::Edit { Aim::Edit } else { Aim::Verdict };
        let (checks, leaves_nothing_out) = (checks.collect(), moment == Moment::Push);
        let request =
            Request { checks, aim, leaves_nothing_out, is_hook: true, ..Request::default() };
        let is_final = matches!(moment, Moment::Commit | Moment::Push);
        Self { workspace, request, is_final, progress: &() }
    }

    /// Nothing runs, and the summary says what would.
    pub fn preview(&self, subject: Subject<'a>) -> Result<Summary<'a>> {
        let (case, snapshot) = self.case(subject)?;
        Ok(Driver::new(self.workspace, case.request, snapshot, &())?.preview())
    }

    pub fn judge(&self, subject: Subject<'a>) -> Result<Summary<'a>> {
        let (workspace, Request { checks, force, is_hook, aim, .. }) =
            (self.workspace, &self.request);
        let session = if let Subject::WorkTree(work) = &subject { work.session } else { None };
        let (mut case, mut snapshot) = self.case(subject)?;
        if *force {
            checks.iter().for_each(|check| Forced::of(workspace, check).forget());
        }
        // Each check runs in the checkout if it can, and else in the spare copy.
        let mut away = Vec::new();
        let must_spare = || case.confines_fixers || case.has_others_files(&snapshot);
        if !case.differing.is_empty() || (checks.iter().any(|it| it.fix) && must_spare()) {
            let preview = Driver::new(workspace, case.request.clone(), snapshot, &())?.preview();
            snapshot = preview.snapshot;
            let unfit = preview.outcomes.iter().filter(|it| case.needs_copy(it, &snapshot));
            away.extend(unfit.map(|it| it.check));
        }
        let mut found = elsewhere::run(self, &case, &snapshot, &away)?;
        if found.has_rewritten {
            snapshot = snapshot.again(workspace)?;
        }
        case.request
            .checks
            .retain(|check| found.outcomes.iter().all(|it| it.check.name() != check.name()));
        let baseline = case.request.baseline.clone();
        let mut summary =
            Driver::new(workspace, case.request.clone(), snapshot, self.progress)?.run()?;
        let strayed = elsewhere::strayed(workspace, &summary);
        let mut again = elsewhere::run(self, &case, &summary.snapshot, &strayed)?.outcomes;
        summary.outcomes.retain(|it| again.iter().all(|own| own.check.name() != it.check.name()));
        summary.outcomes.append(&mut again);
        summary.notes.append(&mut found.notes);
        summary.outcomes.append(&mut found.outcomes);
        let place = |check: &Check| checks.iter().position(|it| it.name() == check.name());
        summary.outcomes.sort_by_key(|outcome| (!outcome.check.fix, place(outcome.check)));
        if self.is_final {
            summary.outcomes.iter_mut().for_each(fail_for_rewriting);
        }
        // Only a stop's word moves what failures are compared with. What a blind check lets through stays due.
        if let Some((memory, _)) = session.filter(|_| *is_hook && *aim == Aim::Verdict) {
            let let_through = summary.names(|it| it.check.is_only_new() && it.is_accepted());
            let accepted = baseline.to_accept(workspace, &summary.snapshot, let_through);
            if !accepted.is_empty() && memory.apply([Change::Accepted(accepted)]).is_ok() {
                Memory::prune_trees(&workspace.checkout);
            }
        }
        Ok(summary)
    }

    fn case(&self, subject: Subject<'a>) -> Result<(Case<'a>, Snapshot)> {
        let (workspace, mut request) = (self.workspace, self.request.clone());
        let Work { snapshot, session } = match subject {
            Subject::WorkTree(work) => work,
            Subject::Edit(work, files) => {
                request.selection = Selection::Edited(files);
                work
            }
            Subject::Shipment(shipment) => {
                let Shipment { tree, paths, differing, snapshot, before, confines_fixers } =
                    shipment;
                let (snapshot, tree) = (snapshot.including(&paths), Some(tree));
                (request.selection, request.baseline.commit) =
                    (Selection::Shipped(paths), Some(before));
                return Ok((Case { request, tree, differing, confines_fixers }, snapshot));
            }
        };
        if let Some((memory, session)) = session.filter(|_| !snapshot.all) {
            request.baseline = session::current_baseline(workspace, memory, session, &snapshot)?;
            request.session = Some(memory.id());
            if !request.is_strict && workspace.has_only_new() {
                request.start = request.baseline.start(workspace, &snapshot);
                request.own =
                    Some(request.baseline.own_files(workspace, request.start.as_ref(), &snapshot));
            }
        }
        let snapshot = snapshot.including(request.own.iter().flatten());
        Ok((Case { request, tree: None, differing: Vec::new(), confines_fixers: false }, snapshot))
    }
}

impl Case<'_> {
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
        let mut covers = |path: &BString| scope.covers_either(path);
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

fn fail_for_rewriting(outcome: &mut Outcome) {
    if outcome.check.fix && !outcome.written.is_empty() && outcome.failure().is_none() {
        let command =
            outcome.planned.as_ref().map_or(&outcome.check.run.text, |planned| &planned.run.text);
        let files = outcome.written.iter().map(|file| format!("{file}\n"));
        let subject = format!("Check `{}`", outcome.check.name());
        let failure = Failure::for_rewriting(subject, command, files.collect());
        outcome.status = Status::Judged(Judgement::of(Verdict::New, Some(failure)).into());
    }
}
