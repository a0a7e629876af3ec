//! Checks for the tools that a repository configures, but runs through no task that we can use.

use super::Chooser;
use crate::init::narrow::join;
use crate::init::proposal::{Check, Use};
use crate::project::calls::Program;
use crate::project::tools::{Kind, TOOLS, Tool};
use crate::shell::options::listed;

impl Chooser<'_> {
    /// If a task turns out not to run here, its tools may still do so by themselves.
    pub(super) fn reserves(&mut self) {
        for (tool, own, task) in &self.inside_tasks {
            let default =
                tool.default.as_deref().filter(|default| !default.contains('{')).map(Program::of);
            let check = Some(own.clone())
                .filter(|own| own.is_plain)
                .or(default)
                .filter(|program| !tool.is_no_check(program))
                .map(|program| self.site.direct(tool, &program));
            self.chosen.extend(check.map(|check| Check {
                usage: Use::Reserve,
                stands_in_for: Some(task.clone()),
                ..check
            }));
        }
    }

    /// The tools that the folder configures, and that no task of its own has run.
    pub(super) fn defaults(&mut self) {
        for tool in self.configured_tools() {
            let Some(default) = &tool.default else { continue };
            let task = self.task_that_may_run(tool);
            if task.is_none() && !self.is_wanted(tool, &[]) {
                continue;
            }
            let default = default.replace("{packages}", &join(&self.python_packages()));
            let program = Program::of(&default);
            let is_direct = !tool.is_no_check(&program) && self.tool(&program).is_some();
            let check = || match is_direct || tool.on_files.is_some() {
                true => self.site.direct(tool, &program),
                false => self.site.whole(tool, &program, default),
            };
            match task {
                Some(task) => {
                    self.covered.add(&tool.name, Vec::new());
                    self.opaque_suite.take_if(|suite| *suite == task);
                    self.chosen.push(Check {
                        usage: Use::Reserve,
                        stands_in_for: Some(task),
                        ..check()
                    });
                }
                None if is_direct => self.direct(tool, &program),
                None => self.add_with_formatter(tool, Vec::new(), check()),
            }
        }
        if self.site.part.stack.family == "python"
            && !self.has(Kind::Test)
            && let Some(task) = self.tasks.tox("py")
        {
            self.task(&task, Some(Kind::Test));
        }
    }

    pub(super) fn configured_tools(&self) -> Vec<&'static Tool> {
        let (repository, folder) = (self.site.repository, self.site.folder);
        let ours = TOOLS.iter().filter(|tool| tool.family == self.site.part.stack.family);
        ours.filter(|tool| tool.fits(repository, folder) && tool.is_configured(repository, folder))
            .collect()
    }

    /// The command of a check that we cannot see into, and that may well run `tool`.
    fn task_that_may_run(&self, tool: &Tool) -> Option<String> {
        let is_opaque = |check: &&Check| match tool.kind {
            Kind::Format => false,
            Kind::Test => self.opaque_suite.as_ref() == Some(&check.run),
            _ => check.package.is_none() && listed("lint typecheck", &check.name),
        };
        let task = self.chosen.iter().filter(|check| check.kind == tool.kind).find(is_opaque)?;
        (!self.covered.overlaps(&tool.name, &[])).then(|| task.run.clone())
    }

    /// What mypy is to check where its configuration does not say.
    fn python_packages(&self) -> Vec<&str> {
        let files = self.site.repository.files_in(self.site.folder);
        let folders = files.filter_map(|path| path.strip_suffix("/__init__.py"));
        let top = folders.filter_map(|folder| {
            if folder.starts_with("src/") {
                Some("src")
            } else {
                (!folder.contains('/')).then_some(folder)
            }
        });
        let mut packages: Vec<&str> = top
            .filter(|name| !listed("test tests docs examples bench benchmarks scripts", name))
            .collect();
        packages.dedup();
        if packages.is_empty() { vec!["."] } else { packages }
    }
}
