//! Checks from a repository's scripts, targets and workflows.

use std::cmp::Reverse;

use super::Chooser;
use super::names::{is_no_check, kind_of, sounds_like_tests};
use crate::init::proposal::Check;
use crate::project::calls::{Call, Program, Runner, Task};
use crate::project::tools::{Kind, Tool};
use crate::shell::options::listed;

impl Chooser<'_> {
    pub(super) fn named(&mut self, name: &str, kind: Kind) -> bool {
        let before = self.chosen.len();
        match self.tasks.named(name) {
            Some(task) => self.task(&task, Some(kind)),
            None => self.members(name, Some(kind)),
        }
        self.chosen.len() > before
    }

    /// `kind` is that of the task which makes the call, if its name says that it is a check.
    pub(super) fn call(&mut self, call: &Call, kind: Option<Kind>) {
        match call {
            Call::Task(task) if is_no_check(&task.name) => {}
            Call::Task(task) => self.task(task, kind_of(&task.name)),
            Call::Members(name) if is_no_check(name) => {}
            Call::Members(name) => {
                let tools = self.in_members(name).into_iter().filter_map(|(tool, _)| tool);
                self.members(name, kind_of(name).or(tools.map(|tool| tool.kind).max()));
            }
            Call::Program(program) => match (self.tool(program), kind) {
                (Some(tool), _) if program.is_plain => self.direct(tool, program),
                (None, Some(kind))
                    if program.is_plain
                        && !program.is_chore()
                        && !program.watches()
                        && !self.is_the_gate(program) =>
                {
                    let run = self.site.as_written(program);
                    let is_script = listed("node tsx bun sh bash", &program.words[0]);
                    let name = program
                        .words
                        .get(usize::from(is_script))
                        .and_then(|word| word.rsplit('/').next()?.split('.').next());
                    let check = self.site.check(
                        name.filter(|name| !name.is_empty()).unwrap_or("script"),
                        kind,
                        run,
                    );
                    self.add(Check {
                        variables: program.variables.clone(),
                        fix: program.rewrites_files(),
                        ..check
                    });
                }
                _ => {}
            },
        }
    }

    /// Pre-commit has a check of its own.
    fn is_the_gate(&self, program: &Program) -> bool {
        program.is_pre_commit() && !self.site.hooks.is_empty()
    }

    /// Only one call becomes the test suite, so the one that is known to run the most goes first.
    fn call_each(&mut self, calls: &[Call], kind: Option<Kind>) {
        let rank = |tool: Option<&Tool>, program: &Program| {
            let suite = tool.filter(|tool| tool.kind == Kind::Test)?;
            Some(suite.operands_and_options(&suite.arguments(program)).0.is_empty())
        };
        let unknown_suite = if kind == Some(Kind::Test) { self.unknown_suite(calls) } else { None };
        let mut calls: Vec<&Call> = calls.iter().collect();
        calls.sort_by_cached_key(|call| {
            Reverse(
                match call {
                    Call::Members(script) => {
                        self.in_members(script).iter().map(|(tool, own)| rank(*tool, own)).max()
                    }
                    _ => call.programs().into_iter().map(|own| rank(self.tool(own), own)).max(),
                }
                .flatten(),
            )
        });
        for call in calls {
            match call {
                Call::Task(task) if unknown_suite == Some(&task.name) => self.task(task, kind),
                _ => self.call(call, kind),
            }
        }
    }

    /// Among the calls of a test script that show no test tool, the task that most likely runs the tests.
    fn unknown_suite<'c>(&self, calls: &'c [Call]) -> Option<&'c String> {
        if self.known(calls).iter().any(|(tool, _)| tool.kind == Kind::Test) {
            return None;
        }
        let tasks = calls.iter().filter_map(Call::task);
        let names = tasks.filter(|task| self.known(&task.calls).is_empty()).map(|task| &task.name);
        let unexplained = names.filter(|name| kind_of(name).is_none() && !is_no_check(name));
        let has_usual_tool = self.configured_tools().iter().any(|tool| tool.kind == Kind::Test);
        unexplained
            .filter(|name| !name.starts_with("pre") && (sounds_like_tests(name) || !has_usual_tool))
            .min_by_key(|name| !sounds_like_tests(name))
    }

    pub(super) fn task(&mut self, task: &Task, kind: Option<Kind>) {
        let programs = task.programs();
        if self.covered.overlaps(&task.command, &[])
            || task.calls.is_empty()
            || programs.iter().any(|program| program.watches())
        {
            return;
        }
        self.covered.add(&task.command, Vec::new());
        let unknown_kind = kind.filter(|_| task.runner == Runner::Package);
        if let Some((together, others)) = self.behind_build(task) {
            self.whole(&together, None);
            self.call_each(&others, unknown_kind);
        } else if self.is_better_split(task) {
            self.call_each(&task.calls, unknown_kind);
        } else if self.known(&task.calls).iter().all(|(tool, program)| {
            self.is_wanted(tool, &self.site.scope(tool, program)) && !tool.is_no_check(program)
        }) {
            self.whole(task, kind);
        }
    }

    fn whole(&mut self, task: &Task, kind: Option<Kind>) {
        let (programs, known) = (task.programs(), self.known(&task.calls));
        let is_all_known = known.len() == programs.iter().filter(|own| !own.is_chore()).count();
        let needs_tools =
            self.site.part.stack.family == "python" && !task.command.starts_with("tox");
        let command = match task.command.strip_prefix("make ") {
            Some(target) => format!("make --keep-going {target}"),
            None => task.command.clone(),
        };
        let command = if needs_tools { self.site.launched(&command) } else { command };
        let mut check = match (known.as_slice(), kind) {
            ([], Some(kind)) if kind != Kind::Test || !self.has(Kind::Test) => {
                self.site.check(&task.name, kind, command)
            }
            ([], _) => return,
            ([(tool, program)], _)
                if is_all_known || Some(tool.kind) >= kind.max(Some(Kind::Types)) =>
            {
                self.site.whole(tool, program, command)
            }
            (_, _) => {
                let kinds =
                    known.iter().map(|(tool, _)| tool.kind).chain(kind.filter(|_| !is_all_known));
                self.site.check(&task.name, kinds.max().unwrap_or_default(), command)
            }
        };
        check.fix |= programs.iter().any(|program| program.rewrites_files());
        if task.runner == Runner::Environment {
            check.package = task.command.starts_with("tox").then(|| "tox".to_owned());
            if check.package.is_some() && self.site.repository.declares(self.site.part, "tox") {
                check.run = self.site.launched(&check.run);
            }
        }
        task.inner_tasks().iter().for_each(|inner| self.covered.add(&inner.command, Vec::new()));
        for (tool, program) in &known {
            self.covered.add(&tool.name, self.site.scope(tool, program));
        }
        let builds = task.calls.iter().any(Call::builds);
        if known.is_empty() && !builds && check.kind == Kind::Test {
            self.opaque_suite = Some(check.run.clone());
        }
        let able_alone = known.iter().filter(|(tool, _)| !(builds && tool.may_read_build()));
        self.inside_tasks.extend(
            able_alone.map(|(tool, program)| (*tool, (*program).clone(), check.run.clone())),
        );
        self.add(check);
    }

    /// Whether the task's commands make better checks one by one: each tool then has a verdict of its
    /// own, and can be narrowed down to the changes.
    fn is_better_split(&self, task: &Task) -> bool {
        let known = self.known(&task.calls);
        let is_all_known = known.len() == task.programs().len();
        let inner_tasks = task.inner_tasks();
        let is_unwanted = |program: &&Program| program.installs() || self.is_the_gate(program);
        if task.calls.iter().any(Call::reaches_members) || task.programs().iter().any(is_unwanted) {
            return true;
        }
        let is_list_of_tasks =
            task.calls.len() > 1 && known.is_empty() && inner_tasks.len() == task.calls.len();
        let has_several = known.len() > 1
            || is_list_of_tasks
            || inner_tasks.iter().filter(|inner| kind_of(&inner.name).is_some()).count() > 1;
        let (part, repository) = (self.site.part, self.site.repository);
        let runs_alone = |(tool, program): &(&Tool, &Program)| {
            program.is_plain
                && (task.runner != Runner::Environment
                    || (part.stack.name != "hatch" && repository.declares(part, tool.package())))
        };
        let gains = |(tool, program): &(&Tool, &Program)| {
            tool.on_files.is_some()
                || tool.arguments(program) != program.words[tool.command.split(' ').count()..]
        };
        match task.runner {
            Runner::Package if has_several => true,
            // Whole, it would be dropped for that tool, and the rest with it.
            Runner::Package if known.iter().any(|(tool, _)| !self.is_wanted(tool, &[])) => true,
            Runner::File => !known.is_empty(),
            runner => {
                is_all_known
                    && known.iter().all(runs_alone)
                    && !known.is_empty()
                    && (known.len() > 1 || runner == Runner::Environment || known.iter().any(gains))
            }
        }
    }
}
