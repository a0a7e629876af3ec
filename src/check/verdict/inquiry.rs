//! All that is known of one check on one content, as the rule needs it and as people read it.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;
use std::{env, thread};

use itertools::Itertools;

use super::judgement::Judgement;
use super::notes::Notes;
use super::raised::Raised;
use super::rule::{self, Attempt, Code, Failing, Policy, Repeat, RunSpec, Seen, Step, Verdict};
use crate::check::earlier::{Before, EarlierRun};
use crate::check::plan::{PlannedRun, Tests};
use crate::check::record::Record;
use crate::check::request::Aim;
use crate::check::scene::Scene;
use crate::check::targets;
use crate::compare::{self, Comparison, Finding, Noises, Run};
use crate::git::Diff;
use crate::suites::{self, TestId};
use crate::text::{clip, count};
use crate::{report, spare};

/// One new failure is enough to block, so no more tests than this are run alone.
const MOST_ALONE: usize = 25;
/// How many of this checkout's latest runs can speak against the spare copy.
const MOST_WITNESSES: usize = 4;
const EARLIER_ROOM: usize = 600;

/// A check that is quicker than this gains nothing from running some of its tests alone. A debug
/// build lets a test choose, so that none has to sleep.
fn worth_narrowing() -> Duration {
    let chosen = env::var("CHECKREIN_TEST_SLOW").ok().filter(|_| cfg!(debug_assertions));
    chosen.and_then(|text| humantime::parse_duration(&text).ok()).unwrap_or(Duration::from_secs(2))
}

struct Made {
    tests: Tests,
    run: Run,
    is_stored: bool,
}

pub struct Inquiry<'a> {
    pub planned: PlannedRun<'a>,
    policy: Policy,
    raised: Option<Raised>,
    now: Vec<Made>,
    before: Option<Result<Before<'a>, String>>,
    earlier: Vec<(Tests, Result<EarlierRun, String>)>,
    found: Study,
}

/// What the runs so far say about the latest whole failure.
#[derive(Default)]
struct Study {
    failing: Failing,
    repeated: Vec<Finding>,
    blindness: Option<String>,
    /// With the earlier run that counts, less what is repeated.
    comparison: Option<Comparison>,
}

impl<'a> Inquiry<'a> {
    pub fn open(scene: &Scene, planned: PlannedRun<'a>, notes: &Notes) -> Self {
        let Scene { workspace, request, snapshot, .. } = scene;
        let (check, only_new) =
            (planned.check, planned.check.is_only_new() && !request.is_strict && !snapshot.all);
        let raised =
            request.session.filter(|_| only_new).and_then(|_| Raised::read(workspace, check));
        let is_slow = notes.took.is_none_or(|took| took > worth_narrowing());
        let suspects = raised.iter().zip(request.session).flat_map(|(it, id)| it.suspects(id));
        let suspects: Vec<_> = suspects.take(MOST_ALONE).cloned().collect();
        let may_start_small = is_slow && check.retries == 0 && !request.force;
        let has_suspects = may_start_small && suites::can_run_alone(&suspects, &planned.run.script);
        let policy = Policy {
            only_new,
            tests: planned.tests(),
            suspects: if has_suspects { suspects } else { Vec::new() },
            retries: if request.aim == Aim::Ahead { 0 } else { check.retries.into() },
            is_slow,
            is_copy_doubted: false,
            lacks_install: scene.install.lacking.is_some(),
        };
        let (now, before, earlier, found) = Default::default();
        let mut inquiry = Self { planned, policy, raised, now, before, earlier, found };
        // A pass is looked up in `cache-dir`, which people delete to have it forgotten.
        for tests in [Tests::Related, Tests::All]
            .into_iter()
            .skip(usize::from(inquiry.policy.tests == Tests::All))
        {
            let entry = (only_new && check.cache && !request.force)
                .then(|| Record::of(workspace).now(&inquiry.planned.with(&tests)));
            let Some(run) =
                entry.flatten().filter(|entry| !entry.has_passed).and_then(|entry| entry.run())
            else {
                break;
            };
            let is_final = !run.is_empty_pass();
            inquiry.add(scene, Made { tests, run, is_stored: true }, notes);
            if is_final {
                break;
            }
        }
        inquiry
    }

    pub fn has_run(&self) -> bool {
        self.now.iter().any(|made| !made.is_stored)
    }

    /// Whether a run hung or never started, and would only do so again.
    pub fn is_stuck(&self) -> bool {
        self.now.last().is_some_and(|made| !made.is_stored && made.run.exit_code() < 0)
    }

    fn whole(&self) -> Option<&Made> {
        self.now.iter().rfind(|made| !made.tests.is_partial())
    }

    /// What to execute for these tests.
    pub fn plan_for(&self, tests: &Tests) -> PlannedRun<'a> {
        self.whole()
            .map_or_else(|| self.planned.clone(), |whole| self.planned.with(&whole.tests))
            .with(tests)
    }

    pub fn add_run(&mut self, scene: &Scene, tests: Tests, run: Run, notes: &Notes) {
        self.add(scene, Made { tests, run, is_stored: false }, notes);
    }

    fn add(&mut self, scene: &Scene, made: Made, notes: &Notes) {
        let is_whole = !made.tests.is_partial();
        self.now.push(made);
        if is_whole {
            self.study_failure(scene, notes);
        }
    }

    fn study_failure(&mut self, scene: &Scene, notes: &Notes) {
        let Scene { workspace, request, snapshot, .. } = scene;
        let Made { tests, run, .. } = self.now.last().expect("a run was just added");
        self.found = Study::default();
        let Some(failure) = &run.failure else { return };
        let planned = self.planned.with(tests);
        self.found.failing.has_ended = failure.ending.code().is_some();
        if !self.policy.only_new {
            return;
        }
        if let Some(raised) = &self.raised {
            (self.found.failing.repeat, self.found.repeated) =
                raised.repeat_in(scene, run, &notes.noises);
        }
        let took = run.took.max(notes.took.unwrap_or_default());
        self.policy.is_slow = notes.took.is_none() || took > worth_narrowing();
        if self.before.is_none() {
            let before = Before::open(scene, &planned, run, took);
            let known =
                before.as_ref().ok().and_then(|before| before.known(workspace, !request.force));
            self.earlier.extend(known.map(|known| (tests.clone(), Ok(known))));
            self.before = Some(before.map_err(|error| error.to_string()));
        }
        let change = self.before.iter().flatten().map(|before| &before.change).next();
        self.found.blindness = compare::blindness(run, &planned.run.script)
            .or_else(|| targets::left_out(snapshot.checkout(), planned.check, run));
        self.found.failing.is_blind = self.found.blindness.is_some();
        let is_open = |id: &TestId| {
            self.found.repeated.iter().all(|finding| finding.test.as_ref() != Some(id))
        };
        let alone: Vec<_> = run.evidence.failed_ids().filter(is_open).take(MOST_ALONE).collect();
        // A test that may have been renamed has another name on the earlier tree.
        let may_be_renamed =
            change.is_some_and(|it| it.has_renames() || compare::may_be_renamed(run, &it.diff));
        if self.found.failing.has_ended
            && suites::can_run_alone(&alone, &planned.run.script)
            && !may_be_renamed
        {
            // Alone they could only prove to be new, which is unlikely then.
            self.policy.is_slow &=
                !self.earlier.is_empty() || !Record::of(workspace).have_failed_in_copy(&alone);
            self.found.failing.tests = alone;
        }
        self.compare(scene, notes);
    }

    /// The first whole run, or else the partial one.
    fn reference(&self) -> Option<&(Tests, Result<EarlierRun, String>)> {
        self.earlier.iter().find(|(tests, _)| !tests.is_partial()).or(self.earlier.last())
    }

    fn compare(&mut self, scene: &Scene, notes: &Notes) {
        let (Some(now), Some(Ok(before)), Some((tests, Ok(earlier)))) =
            (self.whole(), &self.before, self.reference())
        else {
            return;
        };
        let mut comparison = match tests {
            Tests::Only(tests) => compare::new_among(tests, &earlier.run, &now.run),
            _ => compare::runs(&earlier.run, &now.run, &before.change.diff, &notes.noises),
        };
        let repeated: BTreeSet<_> = self.found.repeated.iter().map(Finding::key).collect();
        comparison.new.retain(|finding| !repeated.contains(&finding.key()));
        comparison.changed.retain(|finding| !repeated.contains(&finding.key()));
        let is_excuse = earlier.is_from_copy && comparison.is_old() && !scene.request.force;
        let is_doubted = is_excuse && self.has_passed_here(scene, &comparison.old);
        (self.policy.is_copy_doubted, self.found.comparison) = (is_doubted, Some(comparison));
    }

    /// That is how a migrated database or a running server looks, which the copy shares with the work.
    fn has_passed_here(&self, scene: &Scene, findings: &[Finding]) -> bool {
        let tests: HashSet<_> =
            findings.iter().filter_map(|finding| finding.test.as_ref()).collect();
        if tests.is_empty() {
            return false;
        }
        let mut entries = Record::of(scene.workspace).here(self.planned.check);
        entries.retain(|it| it.key != self.planned.key && !it.is_from_copy());
        entries.retain(|it| it.tree.commit == scene.snapshot.base.commit);
        let mut runs = entries.iter().take(MOST_WITNESSES).filter_map(|entry| entry.run());
        runs.any(|run| run.evidence.ids_in(suites::State::Passed).any(|id| tests.contains(&id)))
    }

    fn seen_now(&self, made: &Made) -> Seen {
        match (&made.tests, &made.run.failure) {
            (Tests::Only(_), Some(_)) if !self.failing_alone(&made.run).is_empty() => {
                Seen::Failure(Failing::default())
            }
            (Tests::Only(_), _) => Seen::Pass,
            (_, Some(_)) => Seen::Failure(self.found.failing.clone()),
            (_, None) if made.run.is_empty_pass() => Seen::NoTest,
            (_, None) => Seen::Pass,
        }
    }

    /// The tests of a partial run whose failure counts. One that needs its suite fails alone on any
    /// code, so unless it has passed alone, it must fail as it did in its suite.
    fn failing_alone(&self, alone: &Run) -> Vec<TestId> {
        let Some(whole) = self.whole() else {
            let failed = alone.evidence.failed_ids();
            return failed.filter(|id| self.policy.suspects.contains(id)).collect();
        };
        let confirmed: Vec<_> = match self.reference() {
            Some((Tests::Only(_), _)) => alone.evidence.failed_ids().collect(),
            _ => {
                let found = compare::runs(&whole.run, alone, &Diff::default(), &Noises::new());
                found.old.into_iter().filter_map(|it| it.test).collect()
            }
        };
        let counted = self.found.comparison.iter().flat_map(Comparison::counted).collect_vec();
        let counts = |id: &TestId| {
            counted.is_empty() || counted.iter().any(|it| it.test.as_ref() == Some(id))
        };
        confirmed.into_iter().filter(counts).collect()
    }

    fn seen_earlier(&self, result: &Result<EarlierRun, String>) -> Seen {
        match (result, &self.found.comparison) {
            (Err(_), _) | (_, None) => Seen::NoResult,
            (_, Some(found)) if !found.new.is_empty() && !found.may_be_noise => Seen::Pass,
            (_, Some(found)) if found.is_old() => Seen::SameFailure,
            (_, Some(found))
                if found.may_be_noise
                    && self.earlier.iter().filter(|(it, _)| !it.is_partial()).count() < 2 =>
            {
                Seen::VaryingFailure
            }
            (_, Some(found)) if !found.new.is_empty() => Seen::Pass,
            _ => Seen::OtherFailure,
        }
    }

    pub fn next(&self) -> Step {
        let attempt = |tree, tests: &Tests, is_stored, seen| Attempt {
            spec: RunSpec { tree, tests: tests.clone() },
            is_stored,
            seen,
        };
        let now = self
            .now
            .iter()
            .map(|it| attempt(Code::Now, &it.tests, it.is_stored, self.seen_now(it)));
        let earlier = self
            .earlier
            .iter()
            .map(|(tests, it)| attempt(Code::Earlier, tests, false, self.seen_earlier(it)));
        rule::next(&self.policy, &now.chain(earlier).collect::<Vec<_>>())
    }

    pub fn run_earlier(&mut self, scene: &Scene, tests: Tests, notes: &mut Notes) {
        let Scene { workspace, request, .. } = scene;
        let now = &self.whole().expect("only a failure is compared").run;
        let only = if let Tests::Only(only) = &tests { &only[..] } else { &[] };
        let first = self.reference().filter(|(tests, _)| !tests.is_partial());
        let first = first.and_then(|(_, first)| first.as_ref().ok());
        let result = match self.before.as_ref().expect("a failure has opened it") {
            Err(error) => Err(error.clone()),
            Ok(_) if request.aim == Aim::Edit && !spare::is_at_hand(workspace) => {
                Err("its copy is not ready, and an edit does not wait for it. `checkrein check --on edit` does".to_owned())
            }
            Ok(before) => {
                // A time in whole seconds must get the chance to differ.
                if first.is_some() && self.found.comparison.as_ref().is_some_and(Comparison::may_hold_a_clock) {
                    thread::sleep(Duration::from_secs(1));
                }
                before.run(scene, only, now).map_err(|error| error.to_string())
            }
        };
        if let (Some(first), Ok(second)) = (first, &result) {
            notes.noises.extend(compare::noises(&first.run, &second.run));
        }
        self.earlier.push((tests, result));
        self.compare(scene, notes);
    }

    pub fn conclude(&self, scene: &Scene, verdict: Verdict) -> Judgement {
        let made = self.whole().or(self.now.last()).expect("a verdict rests on a run");
        let (run, planned) = (&made.run, self.plan_for(&made.tests));
        let (unread, selection) = (run.evidence.unread.clone(), planned.selection(&run.evidence));
        let mut judgement =
            Judgement { unread, selection, ..Judgement::of(verdict, run.failure.clone()) };
        let wholes = self.now.iter().filter(|it| !it.is_stored && it.tests == made.tests);
        if let Some(first) = wholes
            .clone()
            .next()
            .filter(|first| first.run.failure.is_some() && run.failure.is_none())
        {
            let failed = first.run.evidence.failed_ids().take(20);
            judgement.flaky_tests = Some(failed.map(|id| id.title().to_owned()).collect());
        }
        if let Some(raised) = self.raised.as_ref().filter(|_| {
            matches!(verdict, Verdict::Passed | Verdict::Old) && scene.request.aim == Aim::Verdict
        }) {
            raised.forget(scene.workspace, &planned);
        }
        if run.failure.is_none() {
            judgement.blindness =
                (verdict == Verdict::Blind).then(|| "it passed without running a test".to_owned());
            return judgement;
        }
        let found = self.found.comparison.as_ref();
        judgement.is_repeat = matches!(self.found.failing.repeat, Repeat::All(_))
            || (!self.found.repeated.is_empty() && found.is_some_and(Comparison::is_old));
        judgement.passed_alone_earlier = verdict == Verdict::New
            && (run.evidence.is_partial || matches!(self.reference(), Some((Tests::Only(_), _))));
        let mut findings = match (verdict, found) {
            _ if judgement.is_repeat => self.found.repeated.clone(),
            (Verdict::New | Verdict::Unclear, Some(found)) if found.counted().next().is_some() => {
                found.counted().cloned().collect()
            }
            (Verdict::Old | Verdict::Blind, Some(found)) => found.old.clone(),
            _ => compare::all_failures(run),
        };
        if judgement.passed_alone_earlier {
            let last = self.now.iter().rfind(|it| it.tests.is_partial());
            let alone = last.map(|it| self.failing_alone(&it.run)).unwrap_or_default();
            findings.retain(|finding| finding.test.as_ref().is_some_and(|id| alone.contains(id)));
        }
        judgement.name(&findings);
        judgement.repeated_keys = self.found.repeated.iter().map(Finding::key).collect();
        judgement.passes = run.evidence.passes();
        let blindness = scene.install.lacking.as_ref().or(self.found.blindness.as_ref());
        judgement.blindness = blindness.filter(|_| verdict == Verdict::Blind).cloned();
        judgement.comparison = self.policy.only_new.then(|| self.explanation(&judgement));
        let counts = judgement.counts();
        if let Some(failure) = judgement.failure.as_mut().filter(|_| counts) {
            let is_all_new = self.reference().is_some_and(|(_, earlier)| {
                earlier.as_ref().is_ok_and(|it| it.run.failure.is_none())
            });
            let texts =
                findings.iter().map(|it| &*it.text).filter(|it| !it.is_empty()).collect_vec();
            if !judgement.failing_tests.is_empty() {
                failure.output = report::shared_out(&texts);
            } else if !texts.is_empty()
                && found.is_some()
                && (!is_all_new || !judgement.repeated_keys.is_empty())
            {
                failure.output = texts.concat();
            }
            if judgement.failing_tests.is_empty() {
                failure.output = compare::findings::without_passes(&failure.output);
            }
            let (script, dir) = (&planned.run.text, planned.check.dir.as_str());
            failure.rerun = suites::rerun_command(&judgement.failing_tests, script, dir);
            failure.remark.clone_from(&judgement.comparison);
        }
        judgement
    }

    fn explanation(&self, judgement: &Judgement) -> String {
        let (earlier, found) =
            (self.reference().map(|(_, result)| result), self.found.comparison.as_ref());
        let old = found.map_or(0, |found| found.old.len());
        let has_failed_before = earlier
            .is_some_and(|it| it.as_ref().is_ok_and(|it| it.run.failure.is_some()))
            && !judgement.passed_alone_earlier;
        let words = match (judgement.verdict, earlier) {
            _ if judgement.is_repeat => return "The agent was sent back for this before.".to_owned(),
            (Verdict::Old, _) => "Every failure was there before.".to_owned(),
            (Verdict::Blind, _) => format!("It is blind, and was so before this work: {}.", judgement.blindness.as_deref().unwrap_or_default()),
            (Verdict::New, _) if !has_failed_before => "It did not fail before your work.".to_owned(),
            (Verdict::New, _) if old == 0 => "It failed before your work too, but not like this.".to_owned(),
            (Verdict::New, _) => format!("Only the new failures are shown. Left out: {} from before your work.", count(old, "failure")),
            (_, Some(Err(why))) => format!("Your work may or may not be the cause. checkrein could not compare it with the code before: {why}."),
            _ if self.policy.is_copy_doubted => "Your work may or may not be the cause. This has lately passed here, but in a copy the code before your work now fails too. A running server or a changed database can do that.".to_owned(),
            _ => {
                let why = found.and_then(|found| found.doubt.as_deref()).unwrap_or("it failed before too, but differently");
                let shown = found.map(|found| found.formerly.as_str()).filter(|text| !text.trim().is_empty());
                let shown = shown.map(|text| format!("\nBefore your work:\n{}", clip(text.trim_end(), EARLIER_ROOM)));
                format!("Your work may or may not be the cause: {why}.{}", shown.unwrap_or_default())
            }
        };
        let log = earlier.into_iter().flatten().find_map(|it| it.log.as_ref());
        let log = log.filter(|_| has_failed_before);
        words
            + &log
                .map(|log| format!("\nOutput before your work: {}", log.display()))
                .unwrap_or_default()
    }
}
