//! Chooses one part's checks: the repository's own gate first, and each tool only once.

use super::narrow::{Site, are_patterns, join};
use super::proposal::{Check, Use};
use crate::config::CheckRun;
use crate::project::gates::StagedCommand;
use crate::project::tasks::{Call, Program, Runner, Task, Tasks};
use crate::project::tools::{self, Kind, TOOLS, Tool};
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
    /// Each tool that runs only inside a larger task, with that check's command.
    inside_tasks: Vec<(&'static Tool, String)>,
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

    fn named(&mut self, name: &str, kind: Kind) -> bool {
        let before = self.chosen.len();
        match self.tasks.named(name) {
            Some(task) => self.task(&task, Some(kind)),
            None => self.members(name, Some(kind)),
        }
        self.chosen.len() > before
    }

    /// `kind` is that of the task which makes the call, if its name says that it is a check.
    fn call(&mut self, call: &Call, kind: Option<Kind>) {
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

    fn task(&mut self, task: &Task, kind: Option<Kind>) {
        let programs = task.programs();
        if self.covered.contains(&task.command)
            || task.calls.is_empty()
            || programs.iter().any(|program| program.watches())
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
        self.inside_tasks.extend(known.iter().map(|(tool, _)| (*tool, check.run.clone())));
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

    fn staged(&mut self, command: StagedCommand) {
        let calls = self.tasks.calls(&command.run.replace("{files}", ""));
        let program = calls
            .iter()
            .find_map(|call| if let Call::Program(program) = call { Some(program) } else { None });
        let tool = program.and_then(|program| self.tool(program));
        if tool.is_some_and(|tool| tool.kind == Kind::Test)
            || (command.needs_launcher && self.site.part.stack.run_script.is_none())
            || !are_patterns(&command.globs)
        {
            return;
        }
        let narrowed = tool
            .zip(program)
            .filter(|(tool, _)| command.needs_launcher && tool.on_files.is_some())
            .map(|(tool, program)| self.site.direct(tool, program).run);
        let run = narrowed.unwrap_or_else(|| {
            if command.needs_launcher { self.site.launched(&command.run) } else { command.run }
        });
        if let Some(same) =
            self.chosen.iter_mut().find(|check| check.run == run && check.on.is_none())
        {
            if let Some((_, formatter)) = self
                .on_edit
                .as_mut()
                .filter(|(_, formatter)| formatter.name.starts_with(&same.name))
            {
                formatter.files.extend(command.globs.clone());
            }
            return same.files.extend(command.globs);
        }
        let name = tool
            .map(|tool| tool.name.as_str())
            .or(program.map(|program| program.words[0].as_str()))
            .unwrap_or("hook");
        let fix = program.is_some_and(|program| {
            program.rewrites_files() || tool.is_some_and(|tool| tool.rewrites_files(program))
        });
        let check = Check {
            files: command.globs,
            fix,
            ..self.site.check(name, tool.map_or(Kind::Lint, |tool| tool.kind), run)
        };
        match tool {
            Some(tool) => self.add_with_formatter(tool, check),
            None => self.add(check),
        }
    }

    /// If a task turns out not to run here, its tools may still do so by themselves.
    fn reserves(&mut self) {
        for (tool, task) in &self.inside_tasks {
            let program =
                tool.default.as_deref().filter(|default| !default.contains('{')).map(Program::of);
            let check = program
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
    fn defaults(&mut self) {
        let (repository, folder) = (self.site.repository, self.site.folder);
        for tool in TOOLS
            .iter()
            .filter(|tool| {
                tool.fits(repository, folder)
                    && tool.family == self.site.part.stack.family
                    && tool.is_configured(repository, folder)
            })
            .collect::<Vec<_>>()
        {
            let Some(default) = &tool.default else { continue };
            if !self.is_wanted(tool) {
                continue;
            }
            // A task that we cannot see into may well run it.
            if self.chosen.iter().any(|check| {
                check.kind == tool.kind
                    && check.package.is_none()
                    && listed("lint typecheck", &check.name)
            }) && tool.kind != Kind::Format
            {
                continue;
            }
            let default = default.replace("{packages}", &join(&self.python_packages()));
            let program = Program::of(&default);
            match (tool.is_no_check(&program), tool.on_files.is_some()) {
                (false, _) if self.tool(&program).is_some() => self.direct(tool, &program),
                (_, true) => self.add_with_formatter(tool, self.site.direct(tool, &program)),
                _ => self.add_with_formatter(tool, self.site.whole(tool, &program, default)),
            }
        }
        if self.site.part.stack.family == "python"
            && !self.has(Kind::Test)
            && let Some(task) = self.tasks.tox("py")
        {
            self.task(&task, Some(Kind::Test));
        }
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
            .filter(|name| !listed("test tests docs examples benchmarks scripts", name))
            .collect();
        packages.dedup();
        if packages.is_empty() { vec!["."] } else { packages }
    }
}
