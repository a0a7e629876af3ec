//! What can be learned from running just the failing tests on the earlier tree.

use std::collections::HashSet;

use super::{Age, Case, Terms, run};
use crate::check::attempt;
use crate::check::execute::MOST_ALONE;
use crate::check::findings::Finding;
use crate::check::judge;
use crate::check::plan::PlannedRun;
use crate::check::results::Record;

impl Case<'_> {
    /// The failing tests that pass alone on the earlier tree, and fail alone now. A test may depend
    /// on its suite, so nothing else can be learned without running all of it.
    pub(super) fn new_when_alone(
        &self,
        terms: Terms,
        stored: Option<&Record>,
    ) -> Option<Vec<Finding>> {
        let (planned, base) = self.narrowable.as_ref()?;
        let mut only: Vec<_> = self.now.evidence.failed_ids().collect();
        if let Some((record, before)) = stored.and_then(|it| Some((it, it.failure.as_ref()?))) {
            only = self.compare(before, record).new.into_iter().filter_map(|it| it.test).collect();
        }
        only.truncate(MOST_ALONE);
        // A renamed file's tests have other names on the earlier tree.
        if !attempt::can_narrow(planned, &only) || self.change.has_renames() {
            return None;
        }
        let mut before = HashSet::new();
        if let Some(earlier) = self.run_earlier(terms, only.clone()).ok()? {
            let is_sound = earlier.evidence.suites.iter().all(|suite| suite.stopped.is_none());
            before.extend(earlier.evidence.failed_ids());
            (is_sound && !earlier.evidence.suites.is_empty()).then_some(())?;
        }
        only.retain(|id| !before.iter().any(|old| old.name.is_empty() || old.name == id.name));
        if only.iter().any(|id| !self.now.evidence.failed_alone.contains(id)) {
            let planned =
                PlannedRun { only: only.clone(), suspects: Vec::new(), ..planned.clone() };
            let alone = run::in_checkout(terms.workspace, planned, base).ok()?;
            only.retain(|id| alone.failures().any(|(own, _)| own.name == id.name));
        }
        let mut findings = judge::all_failures(&self.now);
        findings.retain(|finding| finding.test.as_ref().is_some_and(|id| only.contains(id)));
        (!findings.is_empty()).then_some(findings)
    }

    /// The earlier result, if it shows every failure to be old. A test may fail alone and pass in its
    /// suite, so the last whole run on any earlier tree must have shown the same failures too.
    pub(super) fn old_when_alone(&self, terms: Terms) -> Option<Record> {
        let (planned, _) = self.narrowable.as_ref().filter(|_| !terms.force && !self.has_passed)?;
        let mut last = Record::read(&terms.workspace.shared_state(), &self.last_whole_key)?;
        // Lines may have moved since.
        let suites = last.failure.as_mut()?.evidence.suites.iter_mut();
        suites.flat_map(|suite| &mut suite.tests).for_each(|test| test.place = None);
        let is_old = |record: &Record| matches!(self.judge(record), Age::Old { .. });
        let only: Vec<_> = self.now.evidence.failed_ids().collect();
        let is_known = is_old(&last) && self.lost_tests(&last).is_empty();
        (is_known && only.len() <= MOST_ALONE && attempt::can_narrow(planned, &only))
            .then_some(())?;
        Some(Record { failure: self.run_earlier(terms, only).ok()?, ..last }).filter(is_old)
    }
}
