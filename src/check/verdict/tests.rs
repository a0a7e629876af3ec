//! Plays the rule against random worlds, and holds it to a table that knows nothing of runs.

use fastrand::Rng;

use super::rule::{Attempt, Code, Failing, Policy, Repeat, RunSpec, Seen, Step, Verdict, next};
use crate::check::plan::Tests;
use crate::suites::TestId;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Now {
    Passes,
    HasNoTest,
    Fails,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Before {
    Passed,
    FailedAlike,
    FailedAlikeButForChance,
    FailedOtherwise,
    CannotRun,
}

/// What is true of the code, whichever runs are made.
#[derive(Debug)]
struct World {
    now: Now,
    before: Before,
    failing: Failing,
    /// The test fails when it runs without its suite, on any code.
    needs_suite: bool,
    /// It fails only after other tests, so it passes alone on any code.
    needs_neighbours_to_fail: bool,
    related_finds_no_test: bool,
}

fn expected(policy: &Policy, world: &World) -> Verdict {
    let was_alike = matches!(world.before, Before::FailedAlike | Before::FailedAlikeButForChance);
    match (world.now, world.failing.repeat) {
        (Now::Passes, _) => Verdict::Passed,
        (Now::HasNoTest, _) => Verdict::Blind,
        _ if !policy.only_new => Verdict::New,
        (_, Repeat::All(verdict)) => verdict,
        _ if policy.lacks_install => Verdict::Blind,
        _ if world.before == Before::Passed => Verdict::New,
        (_, Repeat::Part(verdict)) if was_alike => verdict,
        _ if !was_alike || policy.is_copy_doubted => Verdict::Unclear,
        _ if world.failing.is_blind => Verdict::Blind,
        _ => Verdict::Old,
    }
}

fn observe(world: &World, spec: &RunSpec, earlier_runs: usize) -> Seen {
    let is_alone = spec.tests.is_partial();
    match (spec.tree, world.now, world.before) {
        (Code::Earlier, _, Before::CannotRun) => Seen::NoResult,
        _ if is_alone && world.needs_neighbours_to_fail => Seen::Pass,
        (Code::Now, ..) if is_alone && world.needs_suite && world.now == Now::Passes => Seen::Pass,
        (Code::Now, ..) if spec.tests == Tests::Related && world.related_finds_no_test => {
            Seen::NoTest
        }
        (Code::Now, Now::Passes, _) => Seen::Pass,
        (Code::Now, Now::HasNoTest, _) => Seen::NoTest,
        (Code::Now, Now::Fails, _) => Seen::Failure(world.failing.clone()),
        _ if is_alone && world.needs_suite => Seen::OtherFailure,
        (_, _, Before::Passed) => Seen::Pass,
        (_, _, Before::FailedAlike) => Seen::SameFailure,
        (_, _, Before::FailedAlikeButForChance) if earlier_runs > 1 => Seen::SameFailure,
        (_, _, Before::FailedAlikeButForChance) => Seen::VaryingFailure,
        (_, _, Before::FailedOtherwise) => Seen::OtherFailure,
    }
}

fn random(rng: &mut Rng) -> (Policy, World) {
    let test = TestId { name: "b".into(), ..TestId::default() };
    let (only_new, retries) = (rng.u8(..5) > 0, rng.usize(..6).saturating_sub(3));
    let befores = [
        Before::Passed,
        Before::FailedAlike,
        Before::FailedAlikeButForChance,
        Before::FailedOtherwise,
        Before::CannotRun,
    ];
    let repeats = [
        Repeat::None,
        Repeat::None,
        Repeat::Part(Verdict::Declined),
        Repeat::All(Verdict::Declined),
        Repeat::All(Verdict::Unclear),
    ];
    let (before, needs_suite) = (befores[rng.usize(..5)], rng.u8(..4) == 0);
    let repeat = if only_new { repeats[rng.usize(..5)] } else { Repeat::None };
    let tests = Vec::from_iter(rng.bool().then(|| test.clone()));
    let world = World {
        now: [Now::Passes, Now::HasNoTest, Now::Fails, Now::Fails, Now::Fails][rng.usize(..5)],
        before,
        failing: Failing { tests, has_ended: rng.u8(..8) > 0, is_blind: rng.u8(..4) == 0, repeat },
        needs_suite,
        needs_neighbours_to_fail: !needs_suite && rng.u8(..4) == 0,
        related_finds_no_test: rng.u8(..4) == 0,
    };
    let lacks_install = repeat == Repeat::None
        && matches!(before, Before::Passed | Before::CannotRun)
        && rng.u8(..6) == 0;
    let is_plainly_new = before == Before::Passed && !lacks_install && repeat == Repeat::None;
    let has_suspects = is_plainly_new && !needs_suite && rng.bool();
    let policy = Policy {
        only_new,
        tests: if rng.bool() { Tests::All } else { Tests::Related },
        suspects: Vec::from_iter(has_suspects.then_some(test)),
        retries,
        is_slow: rng.bool(),
        is_copy_doubted: rng.u8(..4) == 0,
        lacks_install,
    };
    (policy, world)
}

#[test]
fn the_rule_ends_with_the_tables_verdict_and_asks_for_nothing_that_it_knows() {
    let mut verdicts = Vec::new();
    for seed in 0..std::env::var("SEEDS").map_or(20_000, |count| count.parse().unwrap()) {
        let mut rng = Rng::with_seed(seed);
        let (policy, world) = random(&mut rng);
        let mut known: Vec<Attempt> = Vec::new();
        for tree in [Code::Now, Code::Earlier].into_iter().filter(|_| rng.u8(..3) == 0) {
            let spec = RunSpec { tree, tests: policy.tests.clone() };
            known.push(Attempt { seen: observe(&world, &spec, 1), spec, is_stored: true });
        }
        let verdict = loop {
            let at = format!("seed {seed}: {policy:?} {world:?} {known:?}");
            assert!(known.len() <= 8 + 2 * policy.retries, "it does not end at {at}");
            let spec = match next(&policy, &known) {
                Step::Done(verdict) => break verdict,
                Step::Run(spec) => spec,
            };
            // A run is repeated only to confirm a block, or to learn what varies by chance.
            let same: Vec<_> = known.iter().filter(|it| it.spec == spec).collect();
            let may_repeat = match spec.tree {
                Code::Now => {
                    matches!(expected(&policy, &world), Verdict::New | Verdict::Unclear)
                        && same.iter().filter(|it| !it.is_stored).count() <= policy.retries
                }
                Code::Earlier => matches!(same[..], [Attempt { seen: Seen::VaryingFailure, .. }]),
            };
            let is_after_whole = spec.tests.is_partial()
                && spec.tree == Code::Now
                && !matches!(known.last(), Some(it) if it.spec == spec);
            let may_confirm = is_after_whole && same.len() <= policy.retries + 1;
            assert!(same.is_empty() || may_repeat || may_confirm, "{spec:?} again at {at}");
            let is_whole_before = |it: &RunSpec| it.tree == Code::Earlier && !it.tests.is_partial();
            let earlier_runs = known.iter().filter(|it| is_whole_before(&it.spec)).count() + 1;
            let seen = observe(&world, &spec, earlier_runs);
            if is_whole_before(&spec) {
                let wholes = known.iter_mut().filter(|it| is_whole_before(&it.spec));
                wholes.for_each(|it| it.seen = seen.clone());
            }
            known.push(Attempt { spec, is_stored: false, seen });
        };
        let at = format!("seed {seed}: {policy:?} {world:?} {known:?}");
        assert_eq!(verdict, expected(&policy, &world), "{at}");
        let now = || known.iter().filter(|it| it.spec.tree == Code::Now);
        if verdict == Verdict::Passed {
            let mut wholes = now().filter(|it| !it.spec.tests.is_partial());
            assert!(wholes.any(|it| matches!(it.seen, Seen::Pass)), "{at}");
        } else if verdict == Verdict::New {
            assert!(now().any(|it| !it.is_stored && matches!(it.seen, Seen::Failure(_))), "{at}");
        }
        if !verdicts.contains(&verdict) {
            verdicts.push(verdict);
        }
    }
    assert_eq!(verdicts.len(), 6, "one-sided sample: {verdicts:?}");
}
