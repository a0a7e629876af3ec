//! The failure that the agent was last sent back for. It stays the work's own until it is fixed,
//! and once the agent has declined it, it blocks no more.

use std::collections::BTreeSet;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::judgement::Judgement;
use super::notes::Notes;
use super::rule::{Repeat, Verdict};
use crate::check::Outcome;
use crate::check::baseline::Delta;
use crate::check::plan::PlannedRun;
use crate::check::record::Record;
use crate::check::scene::Scene;
use crate::check::snapshot::Snapshot;
use crate::compare::{self, Finding, Noises, Run};
use crate::config::Check;
use crate::store::{self, Tree, Trees};
use crate::suites::TestId;
use crate::workspace::Workspace;

#[derive(Deserialize, Serialize)]
pub struct Raised {
    session: String,
    verdict: Verdict,
    /// The keys of the findings that the agent was shown, and of those that it has declined.
    shown: BTreeSet<String>,
    declined: BTreeSet<String>,
    /// The failing tests that are known to pass alone on the earlier code.
    suspects: Vec<TestId>,
    files: Vec<BString>,
    tree: Tree,
    run: Run,
}

fn name(check: &Check) -> String {
    format!("notes/{}.raised.json", store::file_name(check.name()))
}

/// Notes that the agent is being sent back with this.
pub fn raise(workspace: &Workspace, session: &str, snapshot: &Snapshot, outcome: &Outcome) {
    let only_new = outcome.planned.as_ref().filter(|it| it.check.is_only_new());
    let Some((planned, judgement)) = only_new.zip(outcome.judgement()) else { return };
    let mut entries = Record::of(workspace).here(planned.check);
    entries.retain(|entry| entry.key == planned.key && !entry.has_passed);
    let Some(mut run) =
        entries.iter().min_by_key(|entry| entry.is_partial).and_then(|entry| entry.run())
    else {
        return;
    };
    run.evidence.suites.iter_mut().for_each(|suite| suite.tests.retain(|test| test.has_failed()));
    let tree = snapshot.tree();
    let _ = Trees::of(&workspace.checkout).save(&tree);
    let suspects = judgement.failing_tests.iter().filter(|_| judgement.passed_alone_earlier);
    let raised = Raised {
        session: session.to_owned(),
        verdict: judgement.verdict,
        shown: judgement.keys.iter().chain(&judgement.repeated_keys).cloned().collect(),
        declined: judgement.repeated_keys.clone(),
        suspects: Vec::from_iter(suspects.cloned()),
        files: planned.selected_by().to_vec(),
        tree,
        run,
    };
    let _ = workspace.state.write(&name(planned.check), &raised);
}

/// The turn ends although the agent was sent back.
pub fn decline(workspace: &Workspace, check: &Check) {
    let Some(mut raised) = Raised::read(workspace, check) else { return };
    raised.declined.clone_from(&raised.shown);
    let _ = workspace.state.write(&name(check), &raised);
    let mut notes = Notes::read(workspace, check);
    let is_answered = |it: &Judgement| it.counts() && it.keys.is_subset(&raised.shown);
    if let Some(last) = notes.last.as_mut().filter(|last| is_answered(&last.judgement)) {
        (last.judgement.verdict, last.judgement.is_repeat) = (Verdict::Declined, true);
        notes.write(workspace, check);
    }
}

impl Raised {
    pub fn read(workspace: &Workspace, check: &Check) -> Option<Self> {
        workspace.original_state().read(&name(check))
    }

    /// After a run that shows none of the work's own failures.
    pub fn forget(&self, workspace: &Workspace, planned: &PlannedRun) {
        let (seen, is_there) =
            (planned.selected_by(), |file: &&BString| workspace.checkout.file(file).exists());
        if seen.is_empty() || self.files.iter().filter(is_there).all(|file| seen.contains(file)) {
            workspace.original_state().remove(&name(planned.check));
        }
    }

    /// The findings that block no more, and the verdict that they get.
    fn settled(&self, session: &str) -> (&BTreeSet<String>, Verdict) {
        match self.verdict {
            _ if self.session != session || self.declined == self.shown => {
                (&self.shown, Verdict::Declined)
            }
            Verdict::Unclear => (&self.shown, Verdict::Unclear),
            _ => (&self.declined, Verdict::Declined),
        }
    }

    pub fn suspects(&self, session: &str) -> &[TestId] {
        if self.settled(session).0.is_empty() { &self.suspects } else { &[] }
    }

    /// How much of `now` is a repeat, and which findings those are.
    pub fn repeat_in(&self, scene: &Scene, now: &Run, noises: &Noises) -> (Repeat, Vec<Finding>) {
        let Scene { workspace, request, snapshot, .. } = scene;
        let (settled, verdict) = self.settled(request.session.unwrap_or_default());
        if settled.is_empty() {
            return (Repeat::None, Vec::new());
        }
        let change = Delta::since(workspace, &self.tree, snapshot, now).unwrap_or_default();
        let found = compare::runs(&self.run, now, &change.diff, noises);
        let others: BTreeSet<_> =
            found.new.iter().chain(&found.changed).map(Finding::key).collect();
        let is_owed = |finding: &Finding| {
            self.shown.contains(&finding.key()) && !settled.contains(&finding.key())
        };
        let is_all = others.is_empty()
            && !found.old.iter().any(is_owed)
            && (found.doubt.is_none() || compare::is_alike(&self.run, now));
        let mut repeated = found.old;
        repeated
            .retain(|finding| settled.contains(&finding.key()) && !others.contains(&finding.key()));
        match (is_all, repeated.is_empty()) {
            (true, is_empty) if !is_empty || settled.contains("") => {
                (Repeat::All(verdict), repeated)
            }
            (_, false) => (Repeat::Part(verdict), repeated),
            _ => (Repeat::None, repeated),
        }
    }
}
