//! Chooses one part's checks: the repository's own gate first, and each tool only once.

mod defaults;
mod staged;
mod tasks;

use super::narrow::Site;
use super::proposal::{Check, Use};
use crate::config::CheckRun;
use crate::project::calls::Program;
use crate::project::tasks::Tasks;
use crate::project::tools::{self, Kind, Tool};
use crate::shell::options::listed;

/// What a task of each kind may be called, the best name first.
const NAMES: [(Kind, &str); 4] = [
    (
        Kind::Format,
        "format:check format-check fmt:check fmt-check check-format check:format prettier:check",
    ),
    (Kind::Lint, "lint:check lint"),
    (
        Kind::Types,
        "typecheck type-check check-types check:types types type type-tests test:types typing",
    ),
    (Kind::Test, "test:quick test:fast test:unit test-unit test:run test tests test:ci"),
];
/// These tend to call the others.
const UMBRELLAS: &str = "check verify validate";
const NO_CHECKS: &str = "build generate gen create compile clean install prepare pretest release publish deploy e2e \
    docs doc bench coverage cov watch fix update integration browser";

fn kind_of(name: &str) -> Option<Kind> {
    let words = || name.split([':', '-', '_']);
    let has = |list| words().any(|word| listed(list, word));
    let named = NAMES.iter().find(|(_, names)| listed(names, name)).map(|(kind, _)| *kind);
    named.or((!has(NO_CHECKS) && has("lint check checker")).then_some(Kind::Lint))
}

pub struct Chooser<'a> {
    site: Site<'a>,
    tasks: Tasks<'a>,
    /// The hooks of pre-commit. A tool that one of them runs is kept in reserve.
    hooks: &'a [String],
    /// The tools and tasks that a chosen check already runs.
    covered: Vec<String>,
    chosen: Vec<Check>,
    /// Each tool that runs only inside a larger task, with its call there and that check's command.
    inside_tasks: Vec<(&'static Tool, Program, String)>,
    /// The formatter for edits, and the kind of its tool. A pure formatter is preferred.
    on_edit: Option<(Kind, Check)>,
}

impl<'a> Chooser<'a> {
    /// `covered` names the tools that a check of a folder above already runs here.
    pub fn new(site: Site<'a>, hooks: &'a [String], covered: Vec<String>) -> Self {
        Self {
            tasks: Tasks::of(site.repository, site.part),
            site,
            hooks,
            covered,
            chosen: Vec::new(),
            inside_tasks: Vec::new(),
            on_edit: None,
        }
    }

    pub fn choose(mut self) -> Vec<Check> {
        let (repository, folder) = (self.site.repository, self.site.folder);
        if *folder == self.site.part.folder {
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
            for name in UMBRELLAS.split(' ') {
                let is_needed = !(self.has(Kind::Lint) && self.has(Kind::Test));
                self.tasks
                    .named(name)
                    .inspect(|task| self.task(task, is_needed.then_some(Kind::Lint)));
            }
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

    fn is_wanted(&self, tool: &Tool) -> bool {
        let is_covered = |name: &str| self.covered.iter().any(|known| known == name);
        let is_part_of_biome = tool.name.starts_with("biome-") && is_covered("biome");
        let is_ours = tool.family == self.site.part.stack.family
            || tool.family.is_empty()
            || self.site.part.stack.family.is_empty();
        let is_second_suite = tool.kind == Kind::Test && self.has(Kind::Test);
        is_ours && !(is_covered(&tool.name) || is_part_of_biome || is_second_suite)
    }

    fn direct(&mut self, tool: &Tool, program: &Program) {
        // Such a tool comes with pre-commit's own environments.
        let is_foreign = tool.family == "python"
            && tool.name != "unittest"
            && self.site.part.stack.name != "pip"
            && !self.site.repository.declares(self.site.part, tool.package())
            && !self.hooks.is_empty();
        if self.is_wanted(tool) && !tool.is_no_check(program) && !program.watches() && !is_foreign {
            self.add_with_formatter(tool, self.site.direct(tool, program));
        }
    }

    fn add_with_formatter(&mut self, tool: &Tool, mut check: Check) {
        self.covered.push(tool.name.clone());
        let mentions =
            |hook: &String| hook.replace(' ', "-").contains(&tool.command.replace(' ', "-"));
        if self.hooks.iter().any(mentions) {
            check.usage = Use::Reserve;
        }
        if self.on_edit.as_ref().is_none_or(|(kind, _)| tool.kind < *kind)
            && let Some(formatter) = self.site.after_edit(tool, &check)
        {
            self.on_edit = Some((tool.kind, formatter));
        }
        self.add(check);
    }

    fn add(&mut self, mut check: Check) {
        if self.hooks.iter().any(|hook| hook.split(' ').any(|word| word == check.name)) {
            check.usage = Use::Reserve;
        }
        if CheckRun::try_from(check.run.clone()).is_ok()
            && self.chosen.iter().all(|known| known.run != check.run || known.on != check.on)
        {
            self.chosen.push(check);
        }
    }
}
