//! From a repository to its `checkrein.toml`: sources, candidates, the trial, the choice, the file.

use anyhow::Result;
use itertools::Itertools;

use super::account::Listed;
use super::candidate::{self, Candidate};
use super::choice::{Choice, Kept};
use super::job::Job;
use super::proposal::Proposal;
use super::role::Role;
use super::tryout::Tryout;
use super::{rules, steps};
use crate::checkout::Checkout;
use crate::config::Config;
use crate::git::Git;
use crate::project::Repository;
use crate::project::command::{Command, Rank};
use crate::project::tools::Aspect;
use crate::trial::Row;
use crate::workspace::Progress;

#[derive(Default)]
pub struct Detected {
    /// `None` if there is nothing to propose.
    pub text: Option<String>,
    /// Each stack, with its folder.
    pub stacks: Vec<String>,
    pub account: Vec<Listed>,
    pub rows: Vec<Row>,
    pub warnings: Vec<String>,
}

impl Detected {
    /// A required step that failed in the trial, so that no check was tried.
    pub fn failed_step(&self) -> Option<&Row> {
        self.rows.iter().find(|row| row.is_fatal)
    }
}

pub fn detect(checkout: &Checkout, progress: Option<&dyn Progress>) -> Result<Detected> {
    let repository = &Repository::new(&checkout.root, &Git(checkout).files()?);
    let candidates = candidate::all(repository);
    let choice = |steps| Choice::new(repository, Proposal { steps, ..Proposal::default() });

    let mut chosen = choice(Vec::new());
    chosen.choose(&candidates, None)?;
    // Any default may have to stand in for a command that turns out not to work.
    let is_fallback = |it: &&Candidate| {
        progress.is_some() && it.role == Role::Check && it.command.rank == Rank::Default
    };
    let fallbacks = candidates.iter().filter(is_fallback);
    let wanted = chosen.kept.iter().map(|it| it.candidate).chain(fallbacks).collect_vec();
    chosen.proposal.steps = steps::propose(repository, &candidates, &wanted);
    let has_work =
        !chosen.proposal.steps.is_empty() || candidates.iter().any(|it| it.role == Role::Check);
    if let Some(progress) = progress.filter(|_| has_work) {
        let (mut tryout, rows) = Tryout::begin(checkout, &chosen.proposal.steps, progress)?;
        if !rows.iter().any(|row| row.is_fatal) {
            chosen = choice(chosen.proposal.steps);
            chosen.choose(&candidates, Some(&mut tryout))?;
        }
        chosen.rows.splice(..0, rows);
    }
    let Choice { mut proposal, rows, kept, .. } = chosen;
    let mut warnings = repository.unreadable();
    let has_tests = wanted.iter().any(|it| it.has_tool_of(Aspect::Test));
    if has_tests && !kept.iter().any(Kept::is_suite) {
        warnings.push("no test suite works here, so no stop will run a test".to_owned());
    }
    proposal.steps.retain(|step| {
        step.serves.is_empty() || proposal.checks.iter().any(|it| it.run.contains(&step.serves))
    });
    proposal.rules = rules::propose(repository);
    let is_empty = proposal.steps.is_empty() && proposal.checks.is_empty();
    let text = (!is_empty || (has_work && progress.is_some())).then(|| proposal.text());
    let stacks =
        repository.parts().iter().filter(|it| !it.is_side).map(ToString::to_string).collect();
    Ok(Detected { text, stacks, account: proposal.account, rows, warnings })
}

/// The workflows' checks, and the project's suites, whose job no check of `config` has.
pub fn uncovered(checkout: &Checkout, config: &Config) -> Result<Vec<Command>> {
    let repository = &Repository::new(&checkout.root, &Git(checkout).files()?);
    let own = config.check.iter().flat_map(|check| {
        check.commands().map(|run| Command::new(&run.text, &check.dir, Rank::Workflow, ""))
    });
    let own = own.map(|command| Candidate::of(repository, command, None));
    let jobs: Vec<_> = own.flat_map(|it| it.jobs(repository, &it.all_calls(repository))).collect();
    let mut candidates = candidate::all(repository);
    candidates.retain(|it| {
        let is_wanted = it.command.rank == Rank::Workflow
            || (it.kind == Aspect::Test && !it.tools().any(|tool| tool.is_last_resort));
        let is_done = |job: &Job| jobs.iter().any(|own| own.includes(job));
        let is_check = it.role == Role::Check && !it.command.is_doubtful;
        is_check && is_wanted && !it.jobs(repository, &it.calls).iter().all(is_done)
    });
    // One command is enough to name a job.
    let mut named = Vec::new();
    candidates.retain(|it| {
        let own = it.jobs(repository, &it.calls);
        let is_new = own.iter().any(|job| !named.contains(job));
        named.extend(own);
        is_new
    });
    Ok(candidates.into_iter().map(|it| it.command).collect())
}
