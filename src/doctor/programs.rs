//! Whether the steps and checks find their programs, also behind a launcher.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::config::{FILE_NAME, RelativePath, Step};
use crate::diagnosis::Diagnosis;
use crate::process::{Log, Timer};
use crate::project::formats;
use crate::setup::{self, Staleness};
use crate::shell::Dialect;
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;
use crate::workspace::{ToolPath, Workspace};

/// One step's or check's command.
struct Probe<'a> {
    workspace: &'a Workspace,
    tools: &'a ToolPath,
    script: &'a str,
    dir: &'a RelativePath,
    env: &'a BTreeMap<String, String>,
}

pub fn examine(workspace: &Workspace, steps: &[(&Step, Option<Staleness>)]) -> Vec<Diagnosis> {
    let (tools, config) = (&setup::stamped_tool_path(workspace), &workspace.config);
    let command = |script, dir, env| Probe { workspace, tools, script, dir, env };
    let of_steps = config.setup.iter().map(|step| {
        ("step", step.name(), command(&step.run.0, &step.dir, &step.env), step.optional)
    });
    let runs = config.check.iter().flat_map(|check| check.commands().map(move |run| (check, run)));
    let of_checks =
        runs.map(|(it, run)| ("check", it.name(), command(&run.script, &it.dir, &it.env), false));
    let (mut diagnoses, mut unverified) = (Vec::new(), Vec::new());
    for (kind, name, command, is_optional) in of_steps.chain(of_checks) {
        if !command.dir.under(workspace.root()).is_dir() {
            let problem = format!("{kind} `{name}` runs in {}, which does not exist", command.dir);
            diagnoses.push(Diagnosis::error("programs", problem, "Fix its `dir`."));
            continue;
        }
        let needed = effects::programs_needed(command.script);
        let own = needed.into_iter().find(|program| !command.finds(program));
        let Some(program) =
            own.clone().or_else(|| command.missing_behind_launcher(&mut unverified))
        else {
            continue;
        };
        // Until setup has run, a program may be missing only because setup is what brings it.
        let may_bring =
            |step: &Step| step.path_from.is_some() || program.contains('/') || own.is_none();
        let is_pending = steps.iter().any(|(step, stale)| stale.is_some() && may_bring(step));
        let problem = format!("{kind} `{name}` needs `{program}`, which is not found");
        let remedy = match (is_optional, is_pending) {
            (true, _) => format!("Install {program}; setup goes on without it."),
            (_, true) => {
                format!("Run `checkrein setup`. If that does not bring it, install {program}.")
            }
            _ => format!("Install {program}, or fix the command in {FILE_NAME}."),
        };
        let is_error = !is_optional && !is_pending;
        diagnoses.push(Diagnosis::warning("programs", problem, remedy).error_if(is_error));
    }
    unverified.sort();
    unverified.dedup();
    diagnoses.dedup_by(|one, other| one.message == other.message);
    if diagnoses.is_empty() {
        diagnoses.push(Diagnosis::ok("programs", match unverified.is_empty() {
            true => "every step and check finds its programs".to_owned(),
            false => format!("the launchers are found, but only `checkrein doctor --try` can tell whether they find {}", unverified.join(", ")),
        }));
    }
    diagnoses
}

impl Probe<'_> {
    /// The shell is asked, since it also knows its builtins.
    fn finds(&self, program: &str) -> bool {
        let (dir, tools) = (self.dir.under(self.workspace.root()), self.tools.in_dir(self.dir));
        let script = self.workspace.script(r#"command -v -- "$1""#, &dir, self.env, &tools);
        let timer = Timer::start(Duration::from_secs(30));
        script.run(&[program.into()], timer, &mut Log::default()).is_success()
    }

    /// Adds to `unverified` what only a run could find.
    fn missing_behind_launcher(&self, unverified: &mut Vec<String>) -> Option<String> {
        let started = effects::programs_started(self.script, Dialect::Posix).ok()?;
        let known = started.iter().filter(|inner| effects::is_known(&inner.written));
        let launched = known.filter_map(|inner| Some((&started[inner.parent?], inner)));
        for (launcher, inner) in launched {
            match self.launcher_finds(launcher, &inner.written).filter(|_| inner.folder.is_none()) {
                Some(true) => {
                    let script = self.package_script(&inner.written).unwrap_or_default();
                    let mut needed = effects::programs_needed(&script).into_iter();
                    if let Some(missing) = needed.find(|program| {
                        !self.has_package_program(program)
                            && !self.finds(program)
                            && !self.has(".pnp.cjs")
                    }) {
                        return Some(missing);
                    }
                }
                Some(false) => return Some(inner.written.clone()),
                None => unverified.push(format!("`{}`", inner.written)),
            }
        }
        let names = "make just tox pre-commit prek composer turbo nx";
        let runners = started.iter().filter(|own| listed(names, &own.program));
        unverified.extend(runners.map(|runner| format!("what `{}` runs", runner.program)));
        let subcommands =
            started.iter().filter(|it| it.program == "cargo").flat_map(|it| it.args.first());
        let mut added =
            subcommands.map(|it| &it.text).filter(|it| listed("clippy fmt nextest", it));
        added.find(|name| !self.finds(&format!("cargo-{name}"))).map(|it| format!("cargo {it}"))
    }

    /// Whether the path exists in the command's folder, or in one above it.
    fn has(&self, path: &str) -> bool {
        self.dir.ancestors().any(|dir| dir.under(self.workspace.root()).join(path).exists())
    }

    fn has_package_program(&self, program: &str) -> bool {
        self.has(&format!("node_modules/.bin/{program}"))
    }

    fn package_script(&self, name: &str) -> Option<String> {
        let file = self.dir.under(self.workspace.root()).join("package.json");
        let manifest = std::fs::read_to_string(file).ok()?;
        let manifest =
            formats::parse("package.json", manifest.trim_start_matches('\u{feff}')).ok()?;
        Some(manifest["scripts"][name].as_str()?.to_owned())
    }

    fn launcher_finds(&self, launcher: &Invocation, program: &str) -> Option<bool> {
        let root = self.workspace.root();
        let has = |path: &str| self.has(path);
        let is_subcommand = |names| launcher.subcommands.iter().any(|word| listed(names, word));
        match launcher.program.as_str() {
            "uv" if !is_subcommand("tool")
                && !launcher.has_any("--with --group --extra --package --project --directory") =>
            {
                let is_own = has(&format!(".venv/bin/{program}"))
                    || has(&format!(".venv/Scripts/{program}.exe"));
                Some(is_own || self.dir.under(root).join(program).is_file() || self.finds(program))
            }
            "npm" | "pnpm" | "yarn" | "bun" | "npx"
                if !is_subcommand("dlx")
                    && !launcher.has_any(
                        "-r --recursive --filter -F --workspaces -C --dir --prefix --cwd",
                    ) =>
            {
                let is_found =
                    self.package_script(program).is_some() || self.has_package_program(program);
                // A bare word may be one of the manager's own commands, and Yarn may install no folder.
                let can_tell =
                    (is_subcommand("run exec x") || launcher.program == "npx") && !has(".pnp.cjs");
                let is_own_command = launcher.subcommands.is_empty() && launcher.program != "npx";
                if is_found || is_own_command || self.finds(program) {
                    Some(true)
                } else {
                    can_tell.then_some(false)
                }
            }
            "env" | "timeout" | "nice" | "xargs" | "sh" | "bash" | "nohup" | "time" | "exec"
            | "command" => Some(self.finds(program)),
            _ => None,
        }
    }
}
