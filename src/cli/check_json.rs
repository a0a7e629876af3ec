//! The object that `checkrein check --json` prints.

use bstr::BString;
use serde_json::{Value, json};

use crate::check::{Base, Change, Outcome, Source, Summary};
use crate::report;
use crate::workspace::Workspace;

pub fn of(workspace: &Workspace, summary: &Summary, is_ok: bool) -> Value {
    let check = |outcome: &Outcome| {
        let judgement = outcome.judgement();
        let failure = judgement.and_then(|it| it.failure.as_ref());
        let failing_tests =
            judgement.filter(|it| it.counts()).into_iter().flat_map(|it| &it.failing_tests);
        json!({
            "name": outcome.check.name(),
            "status": outcome.label(),
            "verdict": outcome.verdict(),
            "reason": outcome.reason(),
            "comparison": judgement.and_then(|it| it.comparison.as_ref()),
            "selection": outcome.selection(workspace),
            "failing_tests": failing_tests.map(|test| test.full_name()).collect::<Vec<_>>(),
            "blind": outcome.blindness().is_some(),
            "flaky": judgement.is_some_and(|it| it.flaky_tests.is_some()),
            "files": outcome.planned.iter().flat_map(|planned| planned.operands()).map(|file| file.to_string()).collect::<Vec<_>>(),
            "duration_ms": outcome.took.as_millis(),
            "failure": failure.map(|failure| json!({
                "cause": failure.cause(),
                "exit_code": failure.ending.code(),
                "output": failure.excerpt(report::MAX_BYTES),
                "log": failure.log.as_ref().map(|log| log.to_string_lossy()),
            })),
        })
    };
    let Base { commit, source, .. } = &summary.snapshot.base;
    let change = |(path, it): (&BString, &Change)| json!({ "path": path.to_string(), "deleted": it.is_deleted() });
    let changes = summary.snapshot.changes().map(change);
    json!({
        "ok": is_ok,
        "base": { "commit": commit, "branch": if let Source::MergeBase(branch) = source { Some(branch) } else { None } },
        "changes": changes.collect::<Vec<_>>(),
        "checks": summary.outcomes.iter().map(check).collect::<Vec<_>>(),
        "notices": summary.caveats().into_iter().map(|it| it.text).collect::<Vec<_>>(),
        "rewritten": summary.rewritten(),
    })
}
