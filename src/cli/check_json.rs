//! The object that `checkrein check --json` prints.

use serde_json::{Value, json};

use crate::check::{Base, Outcome, Source, Status, Summary};
use crate::report;

pub fn of(summary: &Summary, is_ok: bool) -> Value {
    let check = |outcome: &Outcome| {
        let failure = match &outcome.status {
            Status::Failed(failure) | Status::AlreadyFailing(failure) => Some(failure),
            _ => None,
        };
        json!({
            "name": outcome.check.name(),
            "status": outcome.status.label(),
            "reason": outcome.reason(),
            "comparison": outcome.comparison,
            "selection": outcome.selection(),
            "failing_tests": outcome.failing_tests.iter().map(|test| test.full_name()).collect::<Vec<_>>(),
            "blind": outcome.blindness.is_some(),
            "flaky": outcome.is_flaky,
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
    let changes = summary
        .snapshot
        .changes()
        .map(|(path, change)| json!({ "path": path.to_string(), "deleted": change.is_deleted() }));
    json!({
        "ok": is_ok,
        "base": { "commit": commit, "branch": if let Source::MergeBase(branch) = source { Some(branch) } else { None } },
        "changes": changes.collect::<Vec<_>>(),
        "checks": summary.outcomes.iter().map(check).collect::<Vec<_>>(),
        "notices": summary.caveats(),
        "rewritten": summary.rewritten(),
    })
}
