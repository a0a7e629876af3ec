//! From a candidate to a check: as written, and in narrower forms where it is one plain call of a known tool.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use itertools::Itertools;

use super::candidate::Candidate;
use super::plain::Plain;
use super::proposal::ProposedCheck;
use super::steps::{self, LINTERS, is_installed_apart, is_python_tool};
use super::{members, scope};
use crate::project::command::{Command, Rank};
use crate::project::globs::are_patterns;
use crate::project::stack::Stack;
use crate::project::tools::{Aspect, Tool};
use crate::project::words::{WORDS, starts_with_any};
use crate::project::{Part, Repository, is_sample, launched, pre_commit, python};
use crate::shell::options::listed;
use crate::shell::{self, effects};

pub struct Forms<'a> {
    pub repository: &'a Repository<'a>,
    pub candidate: &'a Candidate,
}

impl Forms<'_> {
    pub fn part(&self) -> Option<&Part> {
        self.candidate.part(self.repository)
    }

    pub fn plain(&self) -> Option<Plain> {
        Plain::of(self.repository, self.part(), &self.candidate.command)
    }

    /// A workflow has its tools on `PATH`, and picks versions that this machine need not have.
    pub fn started(&self, text: &str) -> String {
        let text = WORDS.for_any_machine(text);
        let Some(part) = self.part() else { return text };
        if part.stack.family == "python" {
            return self.in_python_environment(part, &text);
        }
        let program = text.split(' ').next().unwrap_or_default();
        let manifest = self.repository.text(&part.folder, "package.json").unwrap_or_default();
        let is_it = |tool: &Tool| tool.family == "javascript" && tool.package() == program;
        let is_packaged =
            manifest.contains(&format!("{program}\":")) && self.candidate.tools().any(is_it);
        launched(if is_packaged { &part.stack.exec } else { "" }, &text)
    }

    fn in_python_environment(&self, part: &Part, text: &str) -> String {
        let package = effects::commands_in(text).concat().into_iter().find(|it| is_python_tool(it));
        let Stack { exec, exec_with, .. } = part.stack;
        match (package.filter(|it| !python::declares(self.repository, part, it)), exec_with) {
            (Some(package), _)
                if text.starts_with(&package) && is_installed_apart(part, &package) =>
            {
                let folder = self.candidate.command.dir.reach(LINTERS.as_bytes());
                format!("{}/bin/{text}", folder.as_bstr())
            }
            (Some(package), Some(with)) => launched(
                &format!("{exec} {with} {}", python::requirement(self.repository, &package)),
                text,
            ),
            _ => launched(exec, text),
        }
    }

    fn check(&self, command: &Command, run: &str, tool: Option<&Tool>) -> ProposedCheck {
        let (kind, mut env) = (self.candidate.kind, command.env.clone());
        const BRANCH_RULE: &str = "no-commit-to-branch";
        if self.candidate.runs_hooks()
            && pre_commit::hooks(self.repository).iter().any(|it| it.id == BRANCH_RULE)
        {
            env.insert("SKIP".to_owned(), BRANCH_RULE.to_owned());
        }
        let takes_turns = members::build_each_other(self.repository, self.candidate);
        ProposedCheck {
            name: self.title(),
            dir: command.dir.clone(),
            kind,
            run: self.started(run),
            env,
            files: scope::files(self.repository, self.candidate, tool),
            report: self.candidate.tools().find_map(|it| it.report.clone()),
            fix: self.candidate.rewrites(),
            fail_on_output: tool.is_some_and(|tool| tool.fail_on_output),
            lock: takes_turns.then_some("packages"),
            ahead: kind >= Aspect::Types
                || tool.is_some_and(|it| it.compiles() && it.kind == Aspect::Lint),
            ..ProposedCheck::default()
        }
    }

    /// Its tool or its task, which tells it from another check of its kind.
    pub fn title(&self) -> String {
        let Candidate { calls, command, .. } = self.candidate;
        let words = effects::commands_in(&command.text).pop().unwrap_or_default();
        let operands = words.iter().filter(|it| !it.starts_with('-')).take(3);
        let names = operands.filter_map(|it| it.rsplit('/').next()?.split('.').next());
        let is_plain = |it: &str| listed("run bash sh make just node tsx python exec", it);
        let is_telling = |it: &&str| it.starts_with(char::is_alphanumeric) && !is_plain(it);
        let task = names.filter(is_telling).map(str::to_lowercase).dedup().join("-");
        let tool =
            self.candidate.tools().next().filter(|_| calls.len() == 1 && !task.contains(':'));
        tool.map_or(task, |it| it.name.trim_end_matches("-run").to_owned())
    }

    /// The command as written, but for the options that keep its tool going.
    pub fn as_written(&self) -> ProposedCheck {
        let command = &self.candidate.command;
        let Some(plain) = self.plain() else {
            let goal = command.text.strip_prefix("make ").filter(|it| !it.contains("-k"));
            let of_members = || Some(members::commands(self.repository, self.part(), command)?.all);
            let text = goal.map(|it| format!("make --keep-going {it}")).or_else(of_members);
            return self.check(command, text.as_ref().unwrap_or(&command.text), None);
        };
        let text = match plain.tool.runs_hooks {
            true => plain.command.text.clone(),
            false => plain.written(&plain.tool.command, true, ""),
        };
        let (command, text) = if text == plain.command.text {
            (command, &command.text)
        } else {
            (&plain.command, &text)
        };
        self.check(command, text, Some(plain.tool))
    }

    /// `check`, with the builds that its source runs before it.
    pub fn built(&self, check: ProposedCheck) -> Option<ProposedCheck> {
        let builds = self.candidate.builds.iter().filter(|build| build.dir.holds(&check.dir));
        let builds: Vec<_> = builds
            .map(|build| steps::of_build(self.repository, build, &self.started(&build.text)))
            .collect();
        (!builds.is_empty()).then_some(ProposedCheck { builds, ..check })
    }

    /// Without a trial, a build is kept before any suite that is not known to read the sources.
    pub fn may_need_builds(&self) -> bool {
        let generates = |build: &Command| WORDS.is_generator(&build.text);
        let reads_sources = |tool: &Tool| {
            tool.on_files.is_some() || tool.family != "javascript" || tool.kind == Aspect::Types
        };
        self.candidate.kind >= Aspect::Types
            && self.candidate.builds.iter().all(|build| build.rank != Rank::Default)
            && (self.candidate.builds.iter().any(generates)
                || !self.candidate.calls.iter().all(|it| it.tool.is_some_and(reads_sources)))
    }

    /// A linter on the changed files.
    pub fn on_files(&self) -> Option<ProposedCheck> {
        let Self { repository, candidate, .. } = *self;
        let plain = self
            .plain()
            .filter(|it| it.tool.kind != Aspect::Test && !it.words.contains(&"{files}".into()))?;
        let (tool, words) = (plain.tool, shlex::split(&plain.words.join(" "))?);
        let run = plain.written(tool.on_files.as_ref()?, tool.runs_hooks, &tool.files_operand());
        let mut check =
            ProposedCheck { files: Vec::new(), ..self.check(&plain.command, &run, Some(tool)) };
        if !tool.runs_hooks {
            check.files =
                scope::of_operands(repository, candidate, tool, &tool.arguments(&words).operands)?;
            let excludes = candidate.command.files.iter().filter(|it| it.starts_with('!'));
            check.files.extend(excludes.cloned());
        }
        if !check.fix {
            check.inputs = scope::configuration(repository, candidate, tool);
        }
        (are_patterns(&check.files) && check.lock.is_none()).then_some(check)
    }

    /// The formatter that follows each edit, on the files that `check` is about.
    pub fn after_edit(&self, check: &ProposedCheck) -> Option<ProposedCheck> {
        let plain = self.plain()?;
        let (mut run, mut files) = (plain.tool.on_edit.clone()?, check.files.clone());
        let has_settings =
            |it: &String| starts_with_any(it, "--config --ignore-path --parser --exclude");
        if run.contains("{edition}") {
            (run, files) =
                (run.replace("{edition}", &self.edition()?), vec![plain.tool.any_ending()]);
        } else if check.run.contains("{files}") && !plain.words.iter().any(has_settings) {
            run.insert_str(0, &plain.launcher);
        } else {
            return None;
        }
        let (name, dir, run) = (check.name.clone(), check.dir.clone(), self.started(&run));
        let on = Some("edit");
        let (kind, fix) = (Aspect::Format, true);
        Some(ProposedCheck { name, dir, kind, run, files, fix, on, ..Default::default() })
    }

    /// Rustfmt must be told the edition, so all crates must have the same one.
    fn edition(&self) -> Option<String> {
        let dir = &self.candidate.command.dir;
        let is_crate = |it: &&str| it.ends_with("Cargo.toml") && !it.split('/').any(is_sample);
        let files = self.repository.files_in(dir).filter(is_crate);
        let editions = files.map(|it| self.repository.value(dir, it)).filter_map(|it| {
            let own = it["package"]["edition"].as_str();
            own.or(it["workspace"]["package"]["edition"].as_str()).map(shell::quote)
        });
        let mut editions = BTreeSet::from_iter(editions);
        editions.pop_first().filter(|_| editions.is_empty())
    }
}
