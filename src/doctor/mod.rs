//! Is everything wired up, and how to mend what is not.

mod checks;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::agent::{self, Settings};
use crate::check::{Base, Source};
use crate::checkout::Checkout;
use crate::config::{self, FILE_NAME, RelativePath};
use crate::diagnosis::Diagnosis;
use crate::git::Git;
use crate::process::{Log, Script, Timer};
use crate::shell::effects;
use crate::text::count;
use crate::workspace::{self, JobError, ToolPath, Workspace};
use crate::{setup, spare};

/// Runs none of the configuration's commands.
pub fn examine(checkout: &Checkout, folder: &RelativePath) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let workspace = Workspace::open(checkout);
    diagnoses.push(match &workspace {
        Ok(Some(Workspace { config, .. })) => {
            let parts = [
                count(config.setup.len(), "setup step"),
                count(config.deny.len(), "rule"),
                count(config.check.len(), "check"),
            ];
            Diagnosis::ok("config", format!("{FILE_NAME} is valid: {}", parts.join(", ")))
        }
        Ok(None) => Diagnosis::error(
            "config",
            config::misplaced(&checkout.root, folder)
                .unwrap_or(format!("there is no {FILE_NAME}, so the hooks do nothing")),
            "Run `checkrein init`.",
        ),
        Err(error) => Diagnosis::error(
            "config",
            error.to_string(),
            format!("Mend {FILE_NAME}; until then the hooks are off."),
        ),
    });
    diagnoses.push(match which::which("checkrein") {
        Ok(path) => Diagnosis::ok("binary", format!("agents will run {}", path.display())),
        Err(_) => Diagnosis::error(
            "binary",
            "checkrein is not on PATH, so agents cannot run it",
            "Install it, or add its folder to PATH.",
        ),
    });
    diagnoses.extend(registrations(checkout));
    if let Ok(Some(workspace)) = &workspace
        && let Err(error) = examine_jobs(workspace, &mut diagnoses)
    {
        diagnoses.push(Diagnosis::error(
            "git",
            error.to_string(),
            "Fix this first: no change can be checked until then.",
        ));
    }
    diagnoses.extend(spare::size(checkout).map(|(folder, bytes)| {
        Diagnosis::ok(
            "spare",
            format!(
                "the spare copy takes {:.1} MB in {}, and is safe to delete",
                bytes as f64 / 1e6,
                folder.display()
            ),
        )
    }));
    let skipped = workspace::skip_list();
    if !skipped.is_empty() {
        let problem = format!("CHECKREIN_SKIP turns off {}", skipped.join(", "));
        diagnoses.push(Diagnosis::warning("skip", problem, "Unset it, unless you mean it."));
    }
    diagnoses
}

fn registrations(checkout: &Checkout) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let mut is_any_in_use = false;
    for agent in agent::ALL {
        let (topic, file) = (agent.name(), agent.registration().file);
        let settings = match Settings::read(&checkout.root, agent.registration()) {
            Ok(settings) if settings.is_in_use() => settings,
            Ok(_) => continue,
            Err(error) => {
                diagnoses.push(Diagnosis::error(
                    topic,
                    format!("{file}: {}", error.cause),
                    "Mend the file; the agent cannot read it either.",
                ));
                continue;
            }
        };
        is_any_in_use = true;
        diagnoses.push(match settings.missing_events(crate::hook::Purpose::Core).as_slice() {
            [] => Diagnosis::ok(topic, format!("the hooks are registered in {file}")),
            missing => Diagnosis::error(
                topic,
                format!("{file} lacks a working entry for {}", missing.join(", ")),
                format!("Run `checkrein init --agent {topic}`."),
            ),
        });
        diagnoses.extend(
            settings
                .obstacle()
                .map(|obstacle| Diagnosis::error(topic, obstacle, "Save it as plain JSON.")),
        );
        if Git(checkout).ignores(file).unwrap_or(false) {
            let remedy = format!("Stop ignoring it, or commit it with `git add -f {file}`.");
            diagnoses.push(Diagnosis::error(
                topic,
                format!("{file} is git-ignored, so worktrees and teammates lack it"),
                remedy,
            ));
        }
        diagnoses.extend(agent.diagnose(checkout));
    }
    if !is_any_in_use {
        diagnoses.push(Diagnosis::error(
            "hooks",
            "the hooks are registered with no agent",
            "Run `checkrein init`, with `--agent NAME` if it is not Claude Code.",
        ));
    }
    diagnoses
}

fn examine_jobs(workspace: &Workspace, diagnoses: &mut Vec<Diagnosis>) -> Result<(), JobError> {
    workspace.git().verify_version()?;
    if let Err(error) = workspace.state.write_bytes("probe", b"") {
        diagnoses.push(Diagnosis::error(
            "state",
            error.to_string(),
            "Free some space, or give that folder back to your user (after a run with sudo).",
        ));
    }
    workspace.state.remove("probe");
    if let Err(error) = workspace.cache().and_then(|cache| cache.verify()) {
        diagnoses.push(Diagnosis::error(
            "cache",
            error.to_string(),
            "Remove `cache-dir` to use the default.",
        ));
    }
    diagnoses.push(base(workspace)?);
    diagnoses.extend(checks::examine(workspace)?);

    let steps = setup::staleness(workspace)?;
    // Until setup has run, a program may be missing only because setup is what brings it.
    let is_pending = |program: &str| {
        steps.iter().any(|(step, stale)| {
            stale.is_some() && (step.path_from.is_some() || program.contains('/'))
        })
    };
    let tools = setup::stamped_tool_path(workspace);
    let config = &workspace.config;
    let step_commands = config
        .setup
        .iter()
        .map(|step| ("step", step.name(), &step.run.0, &step.dir, &step.env, step.optional));
    let check_commands = config
        .check
        .iter()
        .map(|check| ("check", check.name(), &check.run.script, &check.dir, &check.env, false));
    let before = diagnoses.len();
    for (kind, name, script, dir, env, is_optional) in step_commands.chain(check_commands) {
        if !dir.under(workspace.root()).is_dir() {
            diagnoses.push(Diagnosis::error(
                "programs",
                format!("{kind} `{name}` runs in {dir}, which does not exist"),
                "Mend its `dir`.",
            ));
        } else if let Some(program) = effects::programs_needed(script)
            .into_iter()
            .find(|program| !is_found(workspace, program, dir, env, &tools))
        {
            let problem = format!("{kind} `{name}` needs `{program}`, which is not found");
            diagnoses.push(match (is_optional, is_pending(&program)) {
                (true, _) => Diagnosis::warning(
                    "programs",
                    problem,
                    format!("Install {program}; setup goes on without it."),
                ),
                (_, true) => Diagnosis::warning(
                    "programs",
                    problem,
                    format!("Run `checkrein setup`. If that does not bring it, install {program}."),
                ),
                _ => Diagnosis::error(
                    "programs",
                    problem,
                    format!("Install {program}, or mend the command in {FILE_NAME}."),
                ),
            });
        }
    }
    if diagnoses.len() == before {
        diagnoses.push(Diagnosis::ok("programs", "every step and check finds its programs"));
    }

    diagnoses.extend(steps.iter().map(|(step, stale)| match stale {
        None => Diagnosis::ok("setup", format!("`{}` is up to date", step.name())),
        Some(why) => {
            let diagnosis = if *why == setup::Staleness::Failed && !step.optional {
                Diagnosis::error
            } else {
                Diagnosis::warning
            };
            diagnosis(
                "setup",
                format!("`{}` is not up to date: {}", step.name(), why.reason()),
                "Run `checkrein setup`.",
            )
        }
    }));
    Ok(())
}

fn base(workspace: &Workspace) -> Result<Diagnosis, JobError> {
    if let Some(configured) = &workspace.config.base
        && Base::configured(workspace.git(), configured, None)?.is_none()
    {
        let problem =
            format!("the base `{configured}` does not resolve, or shares no history with HEAD");
        return Ok(Diagnosis::error(
            "base",
            problem,
            format!(
                "Fetch it (`git fetch --unshallow` in a shallow clone), or mend `base` in {FILE_NAME}."
            ),
        ));
    }
    let base = Base::find(workspace.git(), workspace.config.base.as_deref(), None)?;
    Ok(match base.source {
        Source::MergeBase(_) => Diagnosis::ok("base", format!("changes are measured from {base}")),
        _ => Diagnosis::warning(
            "base",
            "there is no base branch here, so changes count from each session's start",
            format!("If work merges into some branch, name it as `base` in {FILE_NAME}."),
        ),
    })
}

/// The shell is asked, since it also knows its builtins.
fn is_found(
    workspace: &Workspace,
    program: &str,
    dir: &RelativePath,
    env: &BTreeMap<String, String>,
    tools: &ToolPath,
) -> bool {
    let script = Script {
        text: r#"command -v -- "$1""#,
        dir: &dir.under(workspace.root()),
        env,
        tools: &tools.in_dir(dir),
        nesting: workspace.nesting.clone(),
        overrides: &workspace.overrides,
    };
    script
        .run(&[program.into()], Timer::start(Duration::from_secs(30)), &mut Log::default())
        .is_success()
}
