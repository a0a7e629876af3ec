//! Sums the journal's events up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde::Serialize;

use super::event::{Checked, Event, Fact};
use crate::config::Action;

pub const DAYS: u64 = 30;

pub type Tally = BTreeMap<String, usize>;

#[derive(Default, Serialize)]
pub struct Stats {
    pub sessions: usize,
    /// Stops, commits and pushes that a check refused.
    pub blocks: usize,
    /// Those whose checks all stopped failing later in the session.
    pub fixed: usize,
    pub blocks_by_moment: Tally,
    pub blocks_by_check: Tally,
    pub denials: usize,
    pub denials_by_rule: Tally,
    pub asks: usize,
    pub warnings: usize,
    pub old_checks: Tally,
    pub blind_checks: Tally,
    pub unclear_checks: Tally,
    pub declined_checks: Tally,
    /// Checks that did not run, since their result on that content was known.
    pub spared_runs: usize,
    /// By test, or by check where the test is not known.
    pub flaky: Tally,
    pub waited_ms: u64,
    pub saved_ms: u64,
}

fn add(tally: &mut Tally, name: &str) {
    *tally.entry(name.to_owned()).or_default() += 1;
}

pub fn of(events: impl Iterator<Item = Event>) -> Stats {
    let since = SystemTime::now() - Duration::from_secs(DAYS * 24 * 60 * 60);
    let since = humantime::format_rfc3339_seconds(since).to_string();
    let (mut stats, mut sessions) = (Stats::default(), HashSet::new());
    // For each session, the checks of each block that have not passed since.
    let mut unfixed: HashMap<&str, Vec<Vec<&String>>> = HashMap::new();
    // What each check and each install took when it last ran.
    let (mut checks_took, mut installs_took) = (HashMap::new(), HashMap::new());
    let recent = events.filter(|it| it.time >= since);
    let facts = recent.filter_map(|it| Some((it.session, it.fact?))).collect_vec();
    for (session, fact) in &facts {
        sessions.extend(Some(session).filter(|it| !it.is_empty()));
        match fact {
            Fact::Wait { ms } => stats.waited_ms += ms,
            Fact::Rule { rule, action: Action::Deny } => {
                stats.denials += 1;
                add(&mut stats.denials_by_rule, rule);
            }
            Fact::Rule { action: Action::Ask, .. } => stats.asks += 1,
            Fact::Rule { action: Action::Warn, .. } => stats.warnings += 1,
            Fact::Block { moment, checks } => {
                stats.blocks += 1;
                add(&mut stats.blocks_by_moment, moment);
                checks.iter().for_each(|name| add(&mut stats.blocks_by_check, name));
                let open = unfixed.entry(session).or_default();
                open.extend((!checks.is_empty()).then(|| checks.iter().collect()));
            }
            Fact::Install { name, ms: Some(ms) } => _ = installs_took.insert(name, *ms),
            Fact::Install { name, ms: None } => {
                stats.saved_ms += installs_took.get(name).unwrap_or(&0)
            }
            Fact::Check { name, result, is_blind, flaky_tests, ms } => {
                match result {
                    Checked::Unclear => add(&mut stats.unclear_checks, name),
                    Checked::Declined => add(&mut stats.declined_checks, name),
                    Checked::Flaky if flaky_tests.is_empty() => add(&mut stats.flaky, name),
                    Checked::Flaky => flaky_tests.iter().for_each(|it| add(&mut stats.flaky, it)),
                    Checked::Old if !is_blind => add(&mut stats.old_checks, name),
                    _ => {}
                }
                if *result == Checked::Remembered
                    || (matches!(result, Checked::Old | Checked::Declined) && *ms == 0)
                {
                    stats.spared_runs += 1;
                    stats.saved_ms += checks_took.get(name).unwrap_or(&0);
                } else if *ms > 0 && *result != Checked::Failed {
                    checks_took.insert(name, *ms);
                }
                if *result == Checked::Weakened {
                    unfixed.entry(session).or_default().retain(|checks| !checks.contains(&name));
                } else if *is_blind {
                    add(&mut stats.blind_checks, name);
                } else if let Some(open) = unfixed.get_mut(session.as_str()).filter(|_| {
                    !matches!(result, Checked::Failed | Checked::Unclear | Checked::Declined)
                }) {
                    open.iter_mut().for_each(|checks| checks.retain(|own| *own != name));
                    stats.fixed += open.extract_if(.., |checks| checks.is_empty()).count();
                }
            }
        }
    }
    Stats { sessions: sessions.len(), ..stats }
}
