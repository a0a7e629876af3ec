//! Chooses one part's checks: the repository's own gate first, and each tool only once.

mod builds;
mod coverage;
mod defaults;
mod members;
mod names;
mod staged;
mod tasks;

use std::collections::BTreeSet;

use self::coverage::Coverage;
use self::names::{NAMES, UMBRELLAS};
use super::narrow::Site;
use super::proposal::{Check, Use};
use crate::config::CheckRun;
use crate::project::calls::{Call, Program};
use crate::project::tasks::Tasks;
use crate::project::tools::{self, Kind, Tool};

pub struct Chooser<'a> {
    site: Site<'a>,
    tasks: Tasks<'a>,
    covered: Coverage,
    chosen: Vec<Check>,
    /// The names of the checks that come from a git hook, which may see fewer files than CI does.
    staged: BTreeSet<String>,
    /// Each tool that runs only inside a larger task, with its call there and that check's command.
    inside_tasks: Vec<(&'static Tool, Program, String)>,
    /// The command of the test check, if it shows no tool and has no stand-in yet.
    opaque_suite: Option<String>,
    /// The formatter for edits, and the kind of its tool. A pure formatter is preferred.
    on_edit: Option<(Kind, Check)>,
}

impl<'a> Chooser<'a> {
    /// `covered` names the tools that a check of a folder above already runs here.
    pub fn new(site: Site<'a>, covered: Vec<String>) -> Self {
        Self {
            tasks: Tasks::of(site.repository, site.part).within(site.folder),
            site,
            staged: BTreeSet::new(),
            covered: covered.into_iter().collect(),
            chosen: Vec::new(),
            inside_tasks: Vec::new(),
            opaque_suite: None,
            on_edit: None,
        }
    }

    pub fn choose(mut self) -> Vec<Check> {
        let (repository, folder) = (self.site.repository, self.site.folder);
        repository.staged_commands(folder).into_iter().for_each(|command| self.staged(command));
        for (kind, names) in NAMES {
            // A Makefile beside CMake's files is a second, lesser build.
            if kind == Kind::Test && self.site.part.stack.name == "cmake" {
                continue;
            }
            // The first name whose task gives a check.
            names.split(' ').any(|name| self.named(name, kind));
        }
        for script in repository.pull_request_scripts(folder) {
            self.tasks.calls(&script).iter().for_each(|call| self.call(call, None));
        }
        // Where a quicker script gave the suite, this one may still run other tools.
        self.tasks.named("test").inspect(|task| self.task(task, None));
        for name in UMBRELLAS.split(' ') {
            let is_needed = !(self.has(Kind::Lint) && self.has(Kind::Test));
            self.tasks.named(name).inspect(|task| self.task(task, is_needed.then_some(Kind::Lint)));
        }
        if !self.site.part.is_side {
            self.defaults();
            self.reserves();
        }
        self.chosen.extend(self.on_edit.map(|(_, check)| check));
        self.chosen.sort_by_key(|check| (check.on.is_none(), check.kind));
        self.chosen
    }

    fn has(&self, kind: Kind) -> bool {
        self.chosen.iter().any(|check| check.kind == kind && check.on.is_none())
    }

    fn tool(&self, program: &Program) -> Option<&'static Tool> {
        tools::find(program, self.site.repository, self.site.folder)
    }

    /// The tools that `calls` come down to, each with its own call.
    fn known<'c>(&self, calls: &'c [Call]) -> Vec<(&'static Tool, &'c Program)> {
        let programs = calls.iter().flat_map(Call::programs);
        programs.filter_map(|program| Some((self.tool(program)?, program))).collect()
    }

    /// A tool may run a second time on other `paths`. With none given, it must not run anywhere yet.
    fn is_wanted(&self, tool: &Tool, paths: &[String]) -> bool {
        let is_covered = |name: &str| self.covered.overlaps(name, paths);
        let is_part_of_biome = tool.name.starts_with("biome-") && is_covered("biome");
        let is_ours = tool.family == self.site.part.stack.family
            || tool.family.is_empty()
            || self.site.part.stack.family.is_empty();
        let is_second_suite = tool.kind == Kind::Test && self.has(Kind::Test);
        is_ours && !(is_covered(&tool.name) || is_part_of_biome || is_second_suite)
    }

    fn direct(&mut self, tool: &Tool, program: &Program) {
        let hooks = self.site.hooks;
        // Beside pre-commit, a tool that is not installed can only stand in for its own hook.
        let is_foreign = !hooks.is_empty()
            && self.site.lacks(tool.package())
            && !(hooks.runs(tool) && tool.kind < Kind::Types);
        if tool.is_no_check(program) || program.watches() || is_foreign {
            return;
        }
        let check = self.site.direct(tool, program);
        let paths = self.site.scope(tool, program);
        if self.is_wanted(tool, &paths) {
            self.add_with_formatter(tool, paths, check);
        } else {
            self.widen_staged(check);
        }
    }

    /// A tool that pre-commit runs too is kept in reserve.
    fn add_with_formatter(&mut self, tool: &Tool, paths: Vec<String>, mut check: Check) {
        self.covered.add(&tool.name, paths);
        if self.site.hooks.runs(tool) {
            check.usage = Use::Reserve;
        }
        // A teammate without uv would hear of a missing formatter after every edit.
        let is_at_hand = || !self.site.lacks(tool.package()) || self.site.part.stack.name == "uv";
        if let Some(formatter) = self.site.after_edit(tool, &check).filter(|_| is_at_hand()) {
            match &mut self.on_edit {
                Some((_, same)) if same.name == formatter.name => same.widen(formatter.files),
                Some((kind, _)) if *kind <= tool.kind => {}
                _ => self.on_edit = Some((tool.kind, formatter)),
            }
        }
        self.add(check);
    }

    fn add(&mut self, mut check: Check) {
        if self.site.hooks.has(&check.name) {
            check.usage = Use::Reserve;
        }
        let is_same = |known: &&mut Check| {
            (&known.dir, &known.run, known.on) == (&check.dir, &check.run, check.on)
        };
        match self.chosen.iter_mut().find(is_same) {
            Some(same) => same.widen(check.files),
            None if CheckRun::try_from(check.run.clone()).is_ok() => self.chosen.push(check),
            None => {}
        }
    }
}
