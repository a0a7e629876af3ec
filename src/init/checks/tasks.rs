//! Checks from a repository's scripts, targets and workflows.

use super::{Chooser, NO_CHECKS, kind_of};
use crate::init::narrow::join;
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
            Call::Task(task)
                if task.name.split([':', '-']).any(|word| listed(NO_CHECKS, word))
                    && kind_of(&task.name).is_none()
                    && task.name != "pretest" => {}
            Call::Task(task) => self.task(task, kind_of(&task.name)),
            Call::Members(name) => self.members(name, kind_of(name)),
            Call::Program(program) => match (self.tool(program), kind) {
                (Some(tool), _) if program.is_plain => self.direct(tool, program),
                (None, Some(kind))
                    if program.is_plain && !program.installs() && !program.watches() =>
                {
                    let run = self.site.launched(&join(&program.words));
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

    pub(super) fn task(&mut self, task: &Task, kind: Option<Kind>) {
        let programs = task.programs();
        if self.covered.contains(&task.command)
            || task.calls.is_empty()
            || programs.iter().any(|program| program.watches())
        {
            return;
        }
        if !self.hooks.is_empty()
            && programs.iter().any(|program| listed("pre-commit prek", &program.words[0]))
            && task.runner != Runner::Package
        {
            return;
        }
        self.covered.push(task.command.clone());
        let known: Vec<_> =
            programs.iter().filter_map(|program| Some((self.tool(program)?, *program))).collect();
        let is_all_known = known.len() == programs.len();
        if self.is_better_split(task, &known, is_all_known) {
            let unknown_kind = kind.filter(|_| task.runner == Runner::Package);
            return task.calls.iter().for_each(|call| self.call(call, unknown_kind));
        }
        let needs_tools =
            self.site.part.stack.family == "python" && !task.command.starts_with("tox");
        let command = if needs_tools {
            self.site.launched(&task.command)
        } else {
            task.command.replacen("make ", "make --keep-going ", 1)
        };
        let mut check = match (known.as_slice(), kind) {
            ([], Some(kind)) if kind != Kind::Test || !self.has(Kind::Test) => {
                self.site.check(&task.name, kind, command)
            }
            ([], _) => return,
            _ if known
                .iter()
                .any(|(tool, program)| !self.is_wanted(tool) || tool.is_no_check(program)) =>
            {
                return;
            }
            ([(tool, program)], _) if is_all_known || tool.kind >= Kind::Types => {
                self.site.whole(tool, program, command)
            }
            (_, _) => self.site.check(
                &task.name,
                known.iter().map(|(tool, _)| tool.kind).max().unwrap_or_default(),
                command,
            ),
        };
        check.fix |= programs.iter().any(|program| program.rewrites_files());
        if task.runner == Runner::Environment {
            check.package = task.command.starts_with("tox").then(|| "tox".to_owned());
            if check.package.is_some() && self.site.repository.declares(self.site.part, "tox") {
                check.run = self.site.launched(&check.run);
            }
        }
        self.covered.extend(known.iter().map(|(tool, _)| tool.name.clone()));
        self.inside_tasks.extend(
            known.iter().map(|(tool, program)| (*tool, (*program).clone(), check.run.clone())),
        );
        self.add(check);
    }

    /// Whether the task's commands make better checks one by one: each tool then has a verdict of its
    /// own, and can be narrowed down to the changes.
    fn is_better_split(
        &self,
        task: &Task,
        known: &[(&Tool, &Program)],
        is_all_known: bool,
    ) -> bool {
        let inner_tasks = || {
            task.calls
                .iter()
                .filter_map(|call| if let Call::Task(inner) = call { Some(inner) } else { None })
        };
        let has_members = task.calls.iter().any(|call| matches!(call, Call::Members(_)));
        if has_members || task.programs().iter().any(|program| program.installs()) {
            return true;
        }
        let is_list_of_tasks =
            task.calls.len() > 1 && known.is_empty() && inner_tasks().count() == task.calls.len();
        let has_several = known.len() > 1
            || is_list_of_tasks
            || inner_tasks().filter(|inner| kind_of(&inner.name).is_some()).count() > 1;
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
            Runner::File => !known.is_empty(),
            runner => {
                is_all_known
                    && known.iter().all(runs_alone)
                    && !known.is_empty()
                    && (known.len() > 1 || runner == Runner::Environment || known.iter().any(gains))
            }
        }
    }

    fn members(&mut self, script: &str, kind: Option<Kind>) {
        let (repository, folder) = (self.site.repository, self.site.folder);
        let is_workspace = !repository.value(folder, "package.json")["workspaces"].is_null()
            || !repository.value(folder, "pnpm-workspace.yaml")["packages"].is_null()
            || repository.text(folder, "nx.json").is_some();
        let Some(kind) =
            kind.filter(|kind| is_workspace && !(*kind == Kind::Test && self.has(Kind::Test)))
        else {
            return;
        };
        let folders = repository.folders().into_iter().filter(|member| {
            member != folder && folder.holds(member) && !crate::project::is_side_folder(member)
        });
        let texts = folders.filter_map(|member| {
            Some(repository.value(&member, "package.json")["scripts"][script].as_str()?.to_owned())
        });
        let calls: Vec<Call> = texts.flat_map(|text| self.tasks.calls(&text)).collect();
        let programs = || {
            calls.iter().filter_map(|call| {
                if let Call::Program(program) = call { Some(program) } else { None }
            })
        };
        let nx_projects =
            repository.files_in(folder).filter(|path| path.ends_with("/project.json"));
        let is_nx_target = nx_projects.chain(["nx.json"]).any(|path| {
            repository
                .text(folder, path)
                .is_some_and(|text| text.contains(&format!("\"{script}\"")))
        });
        let is_unfit = |program: &Program| {
            program.watches() || self.tool(program).is_some_and(|tool| tool.is_no_check(program))
        };
        if (calls.is_empty() && !is_nx_target) || programs().any(is_unfit) {
            return;
        }
        if let Some(check) = self.site.members(script, kind) {
            self.covered.extend(
                programs()
                    .filter_map(|program| self.tool(program))
                    .map(|tool| tool.name.clone())
                    .collect::<Vec<_>>(),
            );
            self.add(Check { fix: programs().any(Program::rewrites_files), ..check });
        }
    }
}
