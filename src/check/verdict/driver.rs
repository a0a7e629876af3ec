//! The one driver of checks, in a checkout or in the spare copy. It plans, makes the runs that the
//! rule asks for and takes the snapshot again, until each check has a verdict on the tree as it stands.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use bstr::BString;

use super::inquiry::{Inquiry, Scene};
use super::notes::{Notes, Standing};
use super::outcome::Summary;
use super::pending::Pending;
use super::rule::{Code, RunSpec, Step, Verdict};
use crate::check::ahead::Ahead;
use crate::check::execute::{self, Context};
use crate::check::forced::Forced;
use crate::check::install::{self, Install};
use crate::check::passes::Passes;
use crate::check::plan::{self, Plan, PlannedRun, Tests};
use crate::check::record::Record;
use crate::check::request::{Aim, Request};
use crate::check::snapshot::Snapshot;
use crate::check::unformatted::Originals;
use crate::config::Check;
use crate::process::{self, Halt};
use crate::store::Cache;
use crate::workspace::{CHECK, JobError, Progress, ToolPath, Workspace};
use crate::{report, setup, trace};

/// A run that the rule has asked for, with the index of its check.
type Due<'a> = (usize, Tests, PlannedRun<'a>);

pub struct Driver<'a, 'w> {
    workspace: &'w Workspace,
    request: Request<'a>,
    progress: &'w dyn Progress,
    cache: Cache<'w>,
    passes: Passes,
    snapshot: Snapshot,
    /// Fixers first.
    pending: Vec<Pending<'a>>,
    install: Install,
}

impl<'a, 'w> Driver<'a, 'w> {
    pub fn new(
        workspace: &'w Workspace,
        request: Request<'a>,
        snapshot: Snapshot,
        progress: &'w dyn Progress,
    ) -> Result<Self, JobError> {
        // A pass is for one content, wherever that was checked.
        let cache = Cache::open(workspace.original(), &workspace.config.cache_dir)?;
        let mut pending: Vec<_> = request.checks.iter().copied().map(Pending::new).collect();
        pending.sort_by_key(|it| !it.check.fix);
        let passes = Passes::read(&cache);
        let mut driver = Self {
            workspace,
            request,
            progress,
            cache,
            passes,
            snapshot,
            pending,
            install: Install::default(),
        };
        driver.plan()?;
        Ok(driver)
    }

    fn plan(&mut self) -> Result<(), JobError> {
        let request = &self.request;
        for pending in &mut self.pending {
            let is_at_hand = |key: &str| {
                pending.inquiry.as_ref().is_some_and(|it| it.planned.key == key && it.has_run())
            };
            let has_passed =
                |key: &str| !request.force && !is_at_hand(key) && self.passes.contains(key);
            // A pass that was made for this very stop has more to tell than a remembered one.
            let fresh = request.fresh_since.filter(|_| pending.starts == 0).and_then(|since| {
                Notes::read(self.workspace, pending.check).last.filter(|last| last.time >= since)
            });
            let has_passed =
                |key: &str| has_passed(key) && fresh.as_ref().is_none_or(|last| last.key != key);
            pending.plan =
                plan::plan(self.workspace, pending.check, &self.snapshot, request, has_passed)?;
            let planned = match &pending.plan {
                Plan::Run(planned) => planned,
                Plan::Skip(skip) => {
                    trace::line(format_args!(
                        "plan for {}: {}",
                        pending.check.name(),
                        skip.reason()
                    ));
                    continue;
                }
            };
            trace::line(format_args!("plan for {}: {}", pending.check.name(), planned.reason));
            let notes =
                pending.notes.get_or_insert_with(|| Notes::read(self.workspace, pending.check));
            if let Some(last) = notes.last.as_ref().filter(|last| {
                last.key == planned.key
                    && pending.starts == 0
                    && stands(last, request, pending.check)
            }) {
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

    pub fn run(mut self) -> Result<Summary<'a>, JobError> {
        if self.due_checks().next().is_none() {
            return Ok(self.preview());
        }
        self.cache.claim()?;
        if self.request.aim.installs() && self.workspace.copy_of.is_none() {
            let folders: BTreeSet<_> = self.due_checks().map(|check| &check.dir).collect();
            self.install = install::refresh(
                self.workspace,
                &self.request,
                &self.snapshot,
                folders,
                self.progress,
            )?;
            if self.install.has_run {
                self.snapshot = self.snapshot.again(self.workspace)?;
                self.plan()?;
            }
        }
        let tools = setup::tool_path(self.workspace);
        loop {
            let mut due = self.advance()?;
            if due.is_empty() {
                break;
            }
            if self.meet_ahead(&mut due)? {
                let has_changed = self.execute(due, &tools)?;
                // What has changed under a run ahead may be half made.
                if has_changed && self.request.aim == Aim::Ahead {
                    break;
                }
            }
        }
        self.passes.write(&self.cache);
        self.pending
            .iter()
            .for_each(|it| it.notes.iter().for_each(|notes| notes.write(self.workspace, it.check)));
        Ok(self.preview())
    }

    /// Where each check stands, with nothing more run.
    pub fn preview(self) -> Summary<'a> {
        let outcomes = self.pending.into_iter().map(Pending::outcome).collect();
        Summary {
            outcomes,
            snapshot: self.snapshot,
            notes: self.install.notes,
            broken_setup: self.install.broken,
        }
    }

    /// Follows the rule up to the next runs on the code as it is: one fixer's alone, or those of all other checks.
    fn advance(&mut self) -> Result<Vec<Due<'a>>, JobError> {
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
        due.sort_by_key(|(index, ..)| {
            Reverse(self.pending[*index].notes.as_ref().and_then(|notes| notes.took))
        });
        Ok(due)
    }

    fn follow_rule(&mut self, index: usize) -> Result<Option<(Tests, PlannedRun<'a>)>, JobError> {
        let (workspace, request, pending) =
            (self.workspace, &self.request, &mut self.pending[index]);
        let scene = Scene {
            workspace,
            request,
            snapshot: &self.snapshot,
            progress: self.progress,
            lacking_install: self.install.lacking.as_ref(),
        };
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
        if verdict == Verdict::Passed && pending.check.cache {
            self.passes.add(key.clone(), pending.check.name());
            Forced::of(workspace, pending.check).forget();
        } else {
            // A forced run can contradict an earlier pass.
            self.passes.remove(&key);
        }
        if request.aim != Aim::Edit && workspace.copy_of.is_none() {
            let mut kept = judgement.clone();
            kept.failure = kept.failure.map(|failure| failure.shortened(report::MAX_BYTES));
            let (session, time) = (request.session.map(str::to_owned), SystemTime::now());
            notes.last = Some(Standing {
                key: key.clone(),
                session,
                time,
                judgement: kept,
                took: pending.took,
                written: pending.written.clone(),
            });
        }
        pending.judged = Some((key, judgement));
        Ok(None)
    }

    /// Leaves to a run ahead what that is doing already, and ends one that is of no use. Returns
    /// `false` if it has waited for one, so that `due` is out of date.
    fn meet_ahead(&mut self, due: &mut Vec<Due<'a>>) -> Result<bool, JobError> {
        let state = self.workspace.original_state();
        let ahead = Ahead(&state);
        if self.request.aim.is_in_background() {
            ahead.set_running(
                &due.iter().map(|(.., it)| (it.key.clone(), it.check.name().to_owned())).collect(),
            );
        }
        if self.request.aim != Aim::Verdict || due[0].2.check.fix || self.workspace.is_inside(CHECK)
        {
            return Ok(true);
        }
        let running = if self.request.force || self.workspace.copy_of.is_some() {
            BTreeMap::new()
        } else {
            ahead.running()
        };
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
        self.passes.reread(&self.cache);
        self.plan().map(|()| false)
    }

    /// Returns whether the files of a check were written meanwhile.
    fn execute(&mut self, due: Vec<Due<'a>>, tools: &ToolPath) -> Result<bool, JobError> {
        let (workspace, aim) = (self.workspace, self.request.aim);
        self.snapshot.pin();
        let context = Context {
            workspace,
            tools,
            base: &self.snapshot.base.commit,
            cache: &self.cache,
            needs_graceful_cancel: aim.is_in_background(),
            progress: self.progress,
        };
        let is_formatter = |it: &&PlannedRun| {
            it.check.fix
                && (it.check.is_only_new() || aim == Aim::Edit)
                && !it.may_rewrite_anything()
        };
        let formatter = Some(&due[0].2).filter(is_formatter).zip(self.request.start.as_ref());
        let originals =
            formatter.map(|(planned, _)| Originals::read(workspace.root(), &planned.files));
        let runs = execute::side_by_side(
            context,
            &due.iter().map(|(.., planned)| planned).collect::<Vec<_>>(),
        );
        let kept = formatter.zip(originals).map(|((planned, start), originals)| {
            let context = Context { progress: &(), ..context };
            originals.keep_old_layout(workspace, start, |files| {
                _ = execute::execute(
                    context,
                    &PlannedRun { files, is_aside: true, ..planned.clone() },
                )
            })
        });
        if process::interrupted() {
            return Err(Halt::Interrupted.into());
        }
        let writes = self
            .snapshot
            .refresh(workspace)?
            .among(|path| kept.iter().flatten().all(|it| it != path));
        // A check may have called checkrein, which adds passes of its own.
        self.passes.reread(&self.cache);
        let mut has_changed = false;
        for ((index, tests, planned), run) in due.into_iter().zip(runs) {
            let pending = &mut self.pending[index];
            pending.starts += usize::from(!pending.inquiry.as_ref().is_some_and(Inquiry::has_run));
            pending.took += run.took;
            if planned.check.fix {
                pending.written.extend(writes.altered.iter().cloned());
                self.request.own.iter_mut().for_each(|own| {
                    own.extend(
                        writes
                            .altered
                            .iter()
                            .filter(|it| self.snapshot.get(it).is_some_and(|it| it.is_untracked()))
                            .cloned(),
                    )
                });
            } else if aim == Aim::Ahead {
                pending.written.extend(writes.names().into_iter().map(BString::from));
            }
            let is_undisturbed = pending.note_writes(&writes, run.failure.is_none());
            has_changed |= !is_undisturbed;
            let is_last_word = run.failure.as_ref().is_some_and(|it| {
                it.ending.code().is_none()
                    || pending.is_spent()
                    || pending.inquiry.as_ref().is_some_and(Inquiry::has_run)
            });
            let notes = pending.notes.get_or_insert_default();
            if !run.evidence.has_left_out_tests() {
                // A failure may end a run early, as an import error does.
                notes.took = Some(run.took).max(notes.took.filter(|_| run.failure.is_some()));
            }
            if is_undisturbed && run.has_result() {
                Record::of(workspace).add_now(&planned, &self.snapshot, &run);
            }
            if is_undisturbed || is_last_word {
                let scene = Scene {
                    workspace,
                    request: &self.request,
                    snapshot: &self.snapshot,
                    progress: self.progress,
                    lacking_install: self.install.lacking.as_ref(),
                };
                pending
                    .inquiry
                    .as_mut()
                    .expect("it asked for this run")
                    .add_run(scene, tests, run, notes);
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
    let may_reuse = check.cache
        && check.is_only_new()
        && !request.force
        && !request.is_strict
        && request.session.is_some();
    request.fresh_since.is_some_and(|since| last.time >= since)
        || (is_excused && may_reuse && last.session.as_deref() == request.session)
}
