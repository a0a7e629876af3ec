//! The one driver of checks, in a checkout or in the spare copy. It plans, makes the runs that the
//! rule asks for and takes the snapshot again, until each check has a verdict on the tree as it stands.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;

use super::inquiry::Inquiry;
use super::notes::{Notes, Standing};
use super::outcome::Summary;
use super::pending::Pending;
use super::rule::{Code, RunSpec, Step, Verdict};
use crate::check::ahead::Ahead;
use crate::check::execute::{self, Context};
use crate::check::forced::Forced;
use crate::check::install;
use crate::check::passes;
use crate::check::plan::{self, Plan, PlannedRun, Tests};
use crate::check::record::Record;
use crate::check::request::{Aim, Request};
use crate::check::scene::{Install, Scene};
use crate::check::snapshot::Snapshot;
use crate::check::unformatted::Originals;
use crate::config::Check;
use crate::process::{self, Halt};
use crate::store::Cache;
use crate::trace::trace;
use crate::workspace::{CHECK, Progress, ToolPath, Workspace};
use crate::{report, setup};

/// A run that the rule has asked for, with the index of its check.
type Due<'a> = (usize, Tests, PlannedRun<'a>);

pub struct Driver<'a, 'w> {
    scene: Scene<'w>,
    cache: Cache<'w>,
    /// Fixers first.
    pending: Vec<Pending<'a>>,
}

impl<'a: 'w, 'w> Driver<'a, 'w> {
    pub fn new(
        workspace: &'w Workspace,
        request: Request<'a>,
        snapshot: Snapshot,
        progress: &'w dyn Progress,
    ) -> Result<Self> {
        // A pass is for one content, wherever that was checked.
        let cache = Cache::open(workspace.original(), &workspace.config.cache_dir)?;
        let mut pending: Vec<_> = request.checks.iter().copied().map(Pending::new).collect();
        pending.sort_by_key(|it| !it.check.fix);
        let scene = Scene { workspace, request, progress, snapshot, install: Install::default() };
        let mut driver = Self { scene, cache, pending };
        driver.plan()?;
        Ok(driver)
    }

    fn plan(&mut self) -> Result<()> {
        let Scene { workspace, request, snapshot, .. } = &self.scene;
        let passes = self.cache.read_passes();
        for pending in &mut self.pending {
            let (check, inquiry) = (pending.check, pending.inquiry.as_ref());
            let is_at_hand =
                |key: &str| inquiry.is_some_and(|it| it.planned.key == key && it.has_run());
            // A pass that was made for this very stop has more to tell than a remembered one.
            let since = request.fresh_since.filter(|_| pending.starts == 0);
            let fresh = since.and_then(|since| Notes::read(workspace, check).last_since(since));
            let is_fresh = |key: &str| fresh.as_ref().is_some_and(|last| last.key == key);
            let has_passed = |key: &str| {
                !request.force && !is_at_hand(key) && !is_fresh(key) && passes::hold(&passes, key)
            };
            pending.plan = plan::plan(workspace, check, snapshot, request, has_passed)?;
            let planned = match &pending.plan {
                Plan::Run(planned) => planned,
                Plan::Skip(skip) => {
                    trace!("plan for {}: {}", check.name(), skip.reason());
                    continue;
                }
            };
            trace!("plan for {}: {}", check.name(), planned.reason);
            let notes = pending.notes.get_or_insert_with(|| Notes::read(workspace, check));
            let last =
                notes.last.as_ref().filter(|it| it.key == planned.key && pending.starts == 0);
            if let Some(last) = last.filter(|last| stands(last, request, check)) {
                pending.judged = Some((last.key.clone(), last.judgement.clone()));
                if fresh.is_some() {
                    (pending.took, pending.written) = (last.took, last.written.clone());
                }
            }
        }
        Ok(())
    }

    /// The checks that lack a verdict.
    pub fn due_checks(&self) -> impl Iterator<Item = &'a Check> {
        self.pending.iter().filter(|it| it.is_open()).map(|it| it.check)
    }

    pub fn run(mut self) -> Result<Summary<'a>> {
        if self.due_checks().next().is_none() {
            return Ok(self.preview());
        }
        self.cache.claim()?;
        let (workspace, aim) = (self.scene.workspace, self.scene.request.aim);
        if aim.installs() && workspace.copy_of.is_none() {
            let folders: BTreeSet<_> = self.due_checks().map(|check| &check.dir).collect();
            self.scene.install = install::refresh(&self.scene, folders)?;
            if self.scene.install.has_run {
                self.scene.snapshot = self.scene.snapshot.again(workspace)?;
                self.plan()?;
            }
        }
        let tools = setup::tool_path(workspace);
        loop {
            let mut due = self.advance()?;
            if due.is_empty() {
                break;
            }
            if self.meet_ahead(&mut due)? {
                let has_changed = self.execute(due, &tools)?;
                // What has changed under a run ahead may be half made.
                if has_changed && aim == Aim::Ahead {
                    break;
                }
            }
        }
        for Pending { notes, check, .. } in &self.pending {
            notes.iter().for_each(|notes| notes.write(workspace, check));
        }
        Ok(self.preview())
    }

    /// Where each check stands, with nothing more run.
    pub fn preview(self) -> Summary<'a> {
        let outcomes = self.pending.into_iter().map(Pending::outcome).collect();
        let Scene { snapshot, install, .. } = self.scene;
        Summary { outcomes, snapshot, notes: install.notes, broken_setup: install.broken }
    }

    /// Follows the rule up to the next runs on the code as it is: one fixer's alone, or those of all other checks.
    fn advance(&mut self) -> Result<Vec<Due<'a>>> {
        let mut order: Vec<_> = (0..self.pending.len()).collect();
        order.sort_by_key(|&index| (!self.pending[index].check.fix, self.pending[index].starts));
        let mut due = Vec::new();
        for index in order {
            if let Some((tests, planned)) = self.follow_rule(index)? {
                due.push((index, tests, planned));
                if self.pending[index].check.fix {
                    break;
                }
            }
        }
        // The longest goes first, so that it does not end up running alone.
        due.sort_by_key(|(at, ..)| Reverse(self.pending[*at].notes.as_ref().map(|it| it.took)));
        Ok(due)
    }

    fn follow_rule(&mut self, index: usize) -> Result<Option<(Tests, PlannedRun<'a>)>> {
        let (scene, pending) = (&self.scene, &mut self.pending[index]);
        let Scene { workspace, request, .. } = scene;
        let (true, is_spent, Plan::Run(planned)) =
            (pending.is_open(), pending.is_spent(), &pending.plan)
        else {
            return Ok(None);
        };
        let notes = pending.notes.get_or_insert_default();
        if pending.inquiry.take_if(|it| it.planned.key != planned.key && !is_spent).is_some() {
            pending.judged = None;
        }
        let inquiry =
            pending.inquiry.get_or_insert_with(|| Inquiry::open(scene, planned.clone(), notes));
        let verdict = loop {
            match inquiry.next() {
                Step::Run(RunSpec { tree: Code::Now, tests }) => {
                    return Ok(Some((tests.clone(), inquiry.plan_for(&tests))));
                }
                Step::Run(RunSpec { tests, .. }) => inquiry.run_earlier(scene, tests, notes),
                Step::Done(verdict) => break verdict,
            }
            if process::interrupted() {
                return Err(Halt::Interrupted.into());
            }
        };
        let (key, judgement) = (inquiry.planned.key.clone(), inquiry.conclude(scene, verdict));
        let has_passed = verdict == Verdict::Passed && pending.check.cache;
        passes::note(&self.cache, &key, pending.check.name(), has_passed);
        if has_passed {
            Forced::of(workspace, pending.check).forget();
        }
        if request.aim != Aim::Edit && workspace.copy_of.is_none() {
            let mut kept = judgement.clone();
            kept.failure = kept.failure.map(|failure| failure.shortened(report::MAX_BYTES));
            let (session, time) = (request.session.map(str::to_owned), SystemTime::now());
            let (key, took, written) = (key.clone(), pending.took, pending.written.clone());
            notes.last = Some(Standing { key, session, time, judgement: kept, took, written });
        }
        pending.judged = Some((key, judgement));
        Ok(None)
    }

    /// Leaves to a run ahead what that is doing already, and ends one that is of no use. Returns
    /// `false` if it has waited for one, so that `due` is out of date.
    fn meet_ahead(&mut self, due: &mut Vec<Due<'a>>) -> Result<bool> {
        let Scene { workspace, request, .. } = &self.scene;
        let state = workspace.original_state();
        let ahead = Ahead(&state);
        if request.aim.is_in_background() {
            let names = due.iter().map(|(.., it)| (it.key.clone(), it.check.name().to_owned()));
            ahead.set_running(&names.collect());
        }
        if request.aim != Aim::Verdict || due[0].2.check.fix || workspace.is_inside(CHECK) {
            return Ok(true);
        }
        let may_share = !request.force && workspace.copy_of.is_none();
        let running = if may_share { ahead.running() } else { BTreeMap::new() };
        let (shared, own): (Vec<_>, Vec<_>) =
            due.drain(..).partition(|(.., it)| running.contains_key(&it.key));
        *due = own;
        if shared.is_empty() {
            ahead.cancel();
        }
        if !due.is_empty() {
            return Ok(true);
        }
        ahead.join(None)?;
        for (index, ..) in shared {
            (self.pending[index].inquiry, self.pending[index].notes) = (None, None);
        }
        self.plan().map(|()| false)
    }

    /// Returns whether the files of a check were written meanwhile.
    fn execute(&mut self, due: Vec<Due<'a>>, tools: &ToolPath) -> Result<bool> {
        let (workspace, aim) = (self.scene.workspace, self.scene.request.aim);
        self.scene.snapshot.pin();
        let (base, cache, progress) =
            (&self.scene.snapshot.base.commit, &self.cache, self.scene.progress);
        let needs_graceful_cancel = aim.is_in_background();
        let context = Context { workspace, tools, base, cache, needs_graceful_cancel, progress };
        let first = &due[0].2;
        let keeps_layout = first.check.fix
            && (first.check.is_only_new() || aim == Aim::Edit)
            && !first.may_rewrite_anything();
        let start = self.scene.request.start.as_ref().filter(|_| keeps_layout);
        let originals = start.map(|start| Originals::read(workspace, &first.files, start));
        let runs = execute::side_by_side(context, &due.iter().map(|it| &it.2).collect_vec());
        let kept = originals.map_or(Vec::new(), |it| it.keep_old_layout(context, first));
        if process::interrupted() {
            return Err(Halt::Interrupted.into());
        }
        let writes = self.scene.snapshot.refresh(workspace)?.among(|path| !kept.contains(path));
        let mut has_changed = false;
        for ((index, tests, planned), run) in due.into_iter().zip(runs) {
            let pending = &mut self.pending[index];
            let has_run = pending.inquiry.as_ref().is_some_and(Inquiry::has_run);
            pending.starts += usize::from(!has_run);
            pending.took += run.took;
            if planned.check.fix {
                pending.written.extend(writes.altered.iter().cloned());
                let Scene { request, snapshot, .. } = &mut self.scene;
                let is_new =
                    |path: &&BString| snapshot.get(path).is_some_and(|it| it.is_untracked());
                let created = || writes.altered.iter().filter(is_new).cloned();
                request.own.iter_mut().for_each(|own| own.extend(created()));
            } else if aim == Aim::Ahead {
                pending.written.extend(writes.names().into_iter().map(BString::from));
            }
            let is_undisturbed = pending.note_writes(&writes, run.failure.is_none());
            has_changed |= !is_undisturbed;
            let is_last_word =
                run.failure.is_some() && (run.exit_code() < 0 || pending.is_spent() || has_run);
            let notes = pending.notes.get_or_insert_default();
            if !run.evidence.has_left_out_tests() {
                // A failure may end a run early, as an import error does.
                notes.took = Some(run.took).max(notes.took.filter(|_| run.failure.is_some()));
            }
            if is_undisturbed && run.has_result() {
                Record::of(workspace).add_now(&planned, &self.scene.snapshot, &run);
            }
            if is_undisturbed || is_last_word {
                let inquiry = pending.inquiry.as_mut().expect("it asked for this run");
                inquiry.add_run(&self.scene, tests, run, notes);
            } else {
                pending.inquiry = None;
            }
        }
        self.plan()?;
        Ok(has_changed)
    }
}

/// A verdict that let the agent go stands until the content changes. Any verdict does that was made for this very stop.
fn stands(last: &Standing, request: &Request, check: &Check) -> bool {
    let is_excused = match last.judgement.verdict {
        Verdict::Old => true,
        // Whoever asks by hand may just have repaired something outside the code.
        Verdict::Blind | Verdict::Declined => request.is_hook,
        _ => false,
    };
    let is_lenient = check.is_only_new() && !request.force && !request.is_strict;
    let may_reuse = is_lenient && check.cache && request.session.is_some();
    request.fresh_since.is_some_and(|since| last.time >= since)
        || (is_excused && may_reuse && last.session.as_deref() == request.session)
}
