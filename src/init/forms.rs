//! From a candidate to a check: as written, and in narrower forms where it is one plain call of a known tool.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::plain::Plain;
use super::proposal::ProposedCheck;
use super::steps::{self, LINTERS, in_cache, is_installed_apart, is_python_tool};
use super::{members, scope};
use crate::project::command::{Command, Rank};
use crate::project::globs::are_patterns;
use crate::project::stack::Stack;
use crate::project::tools::{Kind, Tool};
use crate::project::words::WORDS;
use crate::project::{Part, Repository, is_sample, launched, tox};
use crate::shell::options::listed;
use crate::shell::{self, effects};

pub struct Forms<'a> {
    pub repository: &'a Repository<'a>,
    pub parts: &'a [Part],
    pub candidate: &'a Candidate,
}

impl Forms<'_> {
    pub fn part(&self) -> Option<&Part> {
        self.candidate.part(self.parts)
    }

    pub fn plain(&self) -> Option<Plain> {
        Plain::of(self.repository, self.part(), &self.candidate.command)
    }

    /// A workflow has its tools on `PATH`, and picks versions that this machine need not have.
    pub fn started(&self, text: &str) -> String {
        let text = tox::on_any_python(&WORDS.for_any_machine(text));
        let Some(part) = self.part() else { return text };
        if part.stack.family == "python" {
            return self.in_python_environment(part, &text);
        }
        let program = text.split(' ').next().unwrap_or_default();
        let manifest = self.repository.text(&part.folder, "package.json").unwrap_or_default();
        let is_packaged = manifest.contains(&format!("{program}\":"))
            && self
                .candidate
                .tools()
                .any(|it| it.family == "javascript" && it.package() == program);
        launched(if is_packaged { &part.stack.exec } else { "" }, &text)
    }

    fn in_python_environment(&self, part: &Part, text: &str) -> String {
        let package = effects::commands_in(text).concat().into_iter().find(|it| is_python_tool(it));
        let Stack { exec, exec_with, .. } = part.stack;
        match (package.filter(|it| !self.repository.declares(part, it)), exec_with) {
            (Some(package), _)
                if text.starts_with(&package) && is_installed_apart(part, &package) =>
            {
                format!("{}/bin/{text}", in_cache(&self.candidate.command.dir, LINTERS))
            }
            (Some(package), Some(with)) => {
                launched(&format!("{exec} {with} {}", self.repository.requirement(&package)), text)
            }
            _ => launched(exec, text),
        }
    }

    fn check(&self, command: &Command, run: &str, tool: Option<&Tool>) -> ProposedCheck {
        let Candidate { kind, calls, .. } = self.candidate;
        let rewrites = |words: &Vec<String>| {
            words.iter().any(|it| listed("--fix --write --apply --autocorrect", it))
        };
        let mut env = command.env.clone();
        let skips_branch_rule = self.candidate.is_pre_commit()
            && self.repository.pre_commit_hooks().iter().any(|it| it.id == "no-commit-to-branch");
        env.extend(
            skips_branch_rule.then(|| ("SKIP".to_owned(), "no-commit-to-branch".to_owned())),
        );
        ProposedCheck {
            name: self.name(),
            dir: command.dir.clone(),
            kind: *kind,
            run: self.started(run),
            env,
            files: scope::files(self.repository, self.parts, self.candidate, tool),
            fix: calls.iter().any(|it| {
                rewrites(&it.words) || it.tool.is_some_and(|tool| tool.rewrites_files(&it.words))
            }),
            fail_on_output: tool.is_some_and(|tool| tool.fail_on_output),
            lock: members::build_each_other(self.repository, &self.candidate.command)
                .then_some("packages"),
            ahead: *kind >= Kind::Types
                || tool.is_some_and(|tool| tool.family == "rust" && tool.kind == Kind::Lint),
            ..ProposedCheck::default()
        }
    }

    fn name(&self) -> String {
        let names: BTreeSet<_> = self.candidate.tools().map(|tool| &tool.name).collect();
        let words = effects::commands_in(&self.candidate.command.text).pop().unwrap_or_default();
        let operands = words
            .iter()
            .take_while(|it| !it.starts_with("--manifest"))
            .filter(|it| !it.starts_with('-'))
            .filter_map(|it| it.rsplit('/').next()?.split('.').next());
        let named = operands
            .take(3)
            .filter(|it| {
                it.starts_with(char::is_alphanumeric)
                    && !listed("run bash sh make just node tsx python exec", it)
            })
            .collect::<Vec<_>>()
            .join("-");
        let is_task = named.contains(':') || self.candidate.calls.len() > 1 || names.is_empty();
        names
            .first()
            .filter(|_| !is_task || self.candidate.is_pre_commit())
            .map_or(if named.is_empty() { "script".to_owned() } else { named }, |it| (*it).clone())
    }

    /// The command as written, but for the options that keep its tool going.
    pub fn whole(&self) -> ProposedCheck {
        let command = &self.candidate.command;
        let Some(plain) = self.plain() else {
            let keeps_going = command
                .text
                .strip_prefix("make ")
                .filter(|it| !it.contains("-k"))
                .map(|it| format!("make --keep-going {it}"));
            let members = members::commands(self.repository, self.part(), command).map(|it| it.all);
            return self.check(
                command,
                keeps_going.or(members).as_deref().unwrap_or(&command.text),
                None,
            );
        };
        let text = match plain.tool.runs_hooks() {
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

    /// The check with the builds that its source runs before it.
    pub fn with_builds(&self, check: &ProposedCheck) -> Option<ProposedCheck> {
        let builds = self.candidate.builds.iter().filter(|build| build.dir.holds(&check.dir));
        let builds: Vec<_> = builds
            .map(|build| steps::of_build(self.repository, build, &self.started(&build.text)))
            .collect();
        (!builds.is_empty()).then(|| ProposedCheck { builds, ..check.clone() })
    }

    /// Without a trial, a build is kept before any suite that is not known to read the sources.
    pub fn may_need_builds(&self) -> bool {
        let generates = |build: &Command| WORDS.is_generator(&build.text);
        let reads_sources = |tool: &Tool| {
            tool.on_files.is_some() || tool.family != "javascript" || tool.name == "typecheck"
        };
        self.candidate.kind >= Kind::Types
            && self.candidate.builds.iter().all(|build| build.rank != Rank::Default)
            && (self.candidate.builds.iter().any(generates)
                || !self.candidate.calls.iter().all(|it| it.tool.is_some_and(reads_sources)))
    }

    /// A linter on the changed files.
    pub fn on_files(&self) -> Option<ProposedCheck> {
        let plain = self
            .plain()
            .filter(|it| it.tool.kind != Kind::Test && !it.words.contains(&"{files}".into()))?;
        let (tool, words) = (plain.tool, shlex::split(&plain.words.join(" "))?);
        // Its operands name hooks.
        let is_pre_commit = tool.runs_hooks();
        let run = plain.written(tool.on_files.as_ref()?, is_pre_commit, &tool.files_operand());
        let mut check = self.check(&plain.command, &run, Some(tool));
        let operands = tool.arguments(&words).operands;
        check.files = scope::of_operands(
            self.repository,
            self.candidate,
            tool,
            if is_pre_commit { &[] } else { &operands },
        )
        .filter(|it| are_patterns(it))?;
        check
            .files
            .extend(self.candidate.command.files.iter().filter(|it| it.starts_with('!')).cloned());
        check.files.extend(scope::excludes(self.repository, &check.dir, tool, &words)?);
        check.files.retain(|_| !is_pre_commit);
        check.inputs = if check.fix {
            Vec::new()
        } else {
            scope::configuration(self.repository, self.candidate, tool)
        };
        Some(check)
    }

    /// The formatter that follows each edit, on the files that `check` is about.
    pub fn after_edit(&self, check: &ProposedCheck) -> Option<ProposedCheck> {
        let plain = self.plain()?;
        let manifests = self
            .repository
            .files_in(&check.dir)
            .filter(|it| it.ends_with("Cargo.toml") && !it.split('/').any(is_sample));
        let editions = manifests.map(|it| self.repository.value(&check.dir, it)).flat_map(|it| {
            [it["package"]["edition"].clone(), it["workspace"]["package"]["edition"].clone()]
        });
        let editions: BTreeSet<String> =
            editions.filter_map(|it| Some(it.as_str()?.to_owned())).collect();
        let run = plain.tool.on_edit.as_ref()?;
        let (run, launcher) = match run.contains("{edition}") {
            // Rustfmt must be told the edition, and there may be several.
            true => (
                run.replace(
                    "{edition}",
                    &shell::quote(editions.first().filter(|_| editions.len() == 1)?),
                ),
                "",
            ),
            false => (check.run.contains("{files}").then(|| run.clone())?, plain.launcher.as_str()),
        };
        let has_settings = plain.words.iter().any(|it| {
            ["--config", "--ignore-path", "--parser", "--exclude"]
                .iter()
                .any(|own| it.starts_with(own))
        });
        let files = if launcher.is_empty() && !check.run.contains("{files}") {
            vec![plain.tool.any_ending()]
        } else {
            check.files.clone()
        };
        let (name, run) =
            (format!("{}-on-edit", plain.tool.name), self.started(&format!("{launcher}{run}")));
        (!has_settings).then(|| ProposedCheck {
            name,
            dir: check.dir.clone(),
            kind: Kind::Format,
            run,
            files,
            fix: true,
            on: Some("edit"),
            ..ProposedCheck::default()
        })
    }
}
