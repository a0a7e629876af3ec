//! The rule: which run comes next, or what the verdict is. It touches nothing.

use serde::{Deserialize, Serialize};

use crate::check::plan::Tests;
use crate::suites::TestId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    New,
    Old,
    #[default]
    Unclear,
    Declined,
    Blind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    Now,
    Earlier,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunSpec {
    pub tree: Code,
    pub tests: Tests,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Run(RunSpec),
    Done(Verdict),
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub spec: RunSpec,
    /// It comes from the record, and was not made for this verdict.
    pub is_stored: bool,
    pub seen: Seen,
}

/// What a run has shown. That of earlier code is told by how it stands to the failure of now.
#[derive(Clone, Debug)]
pub enum Seen {
    /// On earlier code: something that fails now passed there, or did not exist.
    Pass,
    NoTest,
    Failure(Failing),
    SameFailure,
    /// It differs in a way that may be chance, which a second run would show.
    VaryingFailure,
    OtherFailure,
    NoResult,
}

#[derive(Clone, Debug, Default)]
pub struct Failing {
    /// The failing tests, if they can be run alone.
    pub tests: Vec<TestId>,
    /// It ended by itself, so that another try might pass.
    pub has_ended: bool,
    /// It keeps the run from seeing some of the work.
    pub is_blind: bool,
    pub repeat: Repeat,
}

/// How much of a failure the agent was sent back for already, and may leave.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Repeat {
    #[default]
    None,
    Part(Verdict),
    All(Verdict),
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub only_new: bool,
    /// `All` or `Related`.
    pub tests: Tests,
    /// They have just blocked, and are known to pass alone on the earlier code.
    pub suspects: Vec<TestId>,
    pub retries: usize,
    /// Running only the failing tests saves time.
    pub is_slow: bool,
    /// A test that fails in the spare copy has lately passed in this checkout.
    pub is_copy_doubted: bool,
    /// The install fails, and does so on the earlier code too.
    pub lacks_install: bool,
}

fn run(tree: Code, tests: &Tests) -> Step {
    Step::Run(RunSpec { tree, tests: tests.clone() })
}

/// The attempts on one tree: the whole ones, and a partial one that came after them.
fn on(tree: Code, known: &[Attempt]) -> (Vec<&Attempt>, Option<&Attempt>) {
    let all = || known.iter().filter(move |it| it.spec.tree == tree);
    let is_partial = |it: &&Attempt| it.spec.tests.is_partial();
    (all().filter(|it| !is_partial(it)).collect(), all().next_back().filter(is_partial))
}

fn has_failed(attempt: &Attempt) -> bool {
    matches!(attempt.seen, Seen::Failure(_))
}

pub fn next(policy: &Policy, known: &[Attempt]) -> Step {
    let (wholes, alone) = on(Code::Now, known);
    let Some(whole) = wholes.last() else {
        return match alone {
            None if !policy.suspects.is_empty() => {
                run(Code::Now, &Tests::Only(policy.suspects.clone()))
            }
            Some(suspects) if has_failed(suspects) => Step::Done(Verdict::New),
            _ => run(Code::Now, &policy.tests),
        };
    };
    let failing = match &whole.seen {
        Seen::NoTest if whole.spec.tests == Tests::Related => return run(Code::Now, &Tests::All),
        Seen::NoTest => return Step::Done(Verdict::Blind),
        Seen::Failure(Failing { repeat: Repeat::All(verdict), .. }) => return Step::Done(*verdict),
        Seen::Failure(failing) => failing,
        _ => return Step::Done(Verdict::Passed),
    };
    let step = if policy.only_new {
        against_earlier(policy, known, whole, failing)
    } else {
        Step::Done(Verdict::New)
    };
    if !matches!(step, Step::Done(Verdict::New | Verdict::Unclear)) {
        return step;
    }
    // Only a failure that was seen just now, and on every try, sends the agent back.
    let tries = wholes.iter().filter(|it| !it.is_stored && it.spec == whole.spec).count();
    let may_confirm_alone = tries == 0 && policy.retries == 0 && !failing.tests.is_empty();
    match alone {
        None if may_confirm_alone => run(Code::Now, &Tests::Only(failing.tests.clone())),
        Some(alone) if may_confirm_alone && has_failed(alone) => step,
        _ if tries == 0 || (failing.has_ended && tries <= policy.retries) => {
            run(Code::Now, &whole.spec.tests)
        }
        _ => step,
    }
}

fn against_earlier(policy: &Policy, known: &[Attempt], now: &Attempt, failing: &Failing) -> Step {
    let (wholes, alone_before) = on(Code::Earlier, known);
    let (whole_run, only) =
        (run(Code::Earlier, &now.spec.tests), Tests::Only(failing.tests.clone()));
    let Some(before) = wholes.first() else {
        // A test may need its suite, so running it alone proves only that it is new, and only if it also fails alone.
        return match (alone_before.map(|it| &it.seen), on(Code::Now, known).1) {
            _ if policy.lacks_install => Step::Done(Verdict::Blind),
            (None, _) if policy.is_slow && !failing.tests.is_empty() => run(Code::Earlier, &only),
            (Some(Seen::Pass), None) if !failing.tests.is_empty() => run(Code::Now, &only),
            (Some(Seen::Pass), Some(alone)) if has_failed(alone) => Step::Done(Verdict::New),
            _ => whole_run,
        };
    };
    Step::Done(match (&before.seen, failing.repeat) {
        (Seen::SameFailure, Repeat::Part(verdict)) => verdict,
        (Seen::SameFailure, _) if policy.is_copy_doubted => Verdict::Unclear,
        (Seen::SameFailure, _) if !failing.is_blind => Verdict::Old,
        (Seen::SameFailure, _) => Verdict::Blind,
        _ if policy.lacks_install => Verdict::Blind,
        (Seen::Pass, _) => Verdict::New,
        (Seen::VaryingFailure, _) if wholes.len() == 1 => return whole_run,
        _ => Verdict::Unclear,
    })
}
