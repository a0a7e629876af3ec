//! What `init` would write, and how `uninstall` takes it out again.

pub mod account;
mod candidate;
mod choice;
mod detect;
mod forms;
mod install;
mod job;
mod members;
pub mod personal;
mod plain;
mod proposal;
mod role;
mod rules;
mod schedule;
mod scope;
mod selecting;
mod sources;
mod steps;
mod tryout;
mod uninstall;

use std::fs;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::agent::{self, Agent, INSTALL_SCRIPT, Lookup};
use crate::checkout::Checkout;
use crate::config::{Config, FILE_NAME, LOCAL_FILE_NAME};
use crate::digest;
use crate::git::Git;
use crate::hook::Purpose;
use crate::store::{self, Draft, State};
use crate::text::{count, quoted};
use crate::trial::Trial;
use crate::workspace::Progress;
pub use detect::{Detected, uncovered};
pub use uninstall::uninstall;

/// Starts the last line of a file whose trial did not get past the install.
pub const UNTRIED: &str = "# No check here is proven, because the install failed. `checkrein init --try` replaces this file while it is unedited: ";
pub const PRESETS: [(&str, &str); 1] = [("renovate", include_str!("presets/renovate.toml"))];
pub const GUIDE: &str = include_str!("guide.md");
const TEMPLATE: &str = include_str!("template.toml");

/// Where the configuration comes from.
#[derive(Default)]
pub enum Origin {
    Preset,
    Detected,
    Template,
    /// It is already there.
    #[default]
    Kept,
}

#[derive(Default)]
pub struct Plan {
    pub origin: Origin,
    pub edits: Vec<Edit>,
    /// What would keep the hooks from working, even after the edits.
    pub warnings: Vec<String>,
    pub detected: Detected,
    /// The hooks that the repository already has, in words.
    pub other_hooks: Vec<String>,
}

/// What the user asked for.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    pub preset: Option<&'a str>,
    pub agents: &'a [&'a Agent],
    pub install: Option<&'a str>,
    pub force: bool,
    /// No tracked file changes, and git sees no new one.
    pub is_local: bool,
}

pub struct Edit {
    pub file: &'static str,
    pub summary: String,
    pub before: Option<String>,
    pub after: String,
}

/// A settings file before and after `init`, so that `uninstall` can restore it to the byte.
#[derive(Deserialize, Serialize)]
struct Undo {
    before: Option<String>,
    after: String,
}

fn undo_name(file: &str) -> String {
    format!("undo/{}.json", store::file_name(file))
}

/// Writes nothing, so that a file which cannot be parsed stops `init` before its first edit.
pub fn plan(
    checkout: &Checkout,
    wishes @ Wishes { preset, force, .. }: Wishes,
    trial: Option<&dyn Progress>,
) -> Result<Plan> {
    let path = checkout.root.join(FILE_NAME);
    let mut plan = Plan::default();
    // A trial takes long, so whatever would stop `init` is found before it.
    plan.register(checkout, wishes)?;
    // What plain `init` wrote holds nothing of the user's, so a trial may improve on it.
    let is_untouched = || {
        let own = fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
        match own.rsplit_once(UNTRIED) {
            Some((text, mark)) => digest::of_text(text)[..8] == *mark.trim(),
            None => configuration(checkout, None, None).is_ok_and(|(_, text, _)| own == text),
        }
    };
    if force
        || fs::symlink_metadata(&path).is_err()
        || (trial.is_some() && preset.is_none() && is_untouched())
    {
        let (origin, after, detected) = configuration(checkout, preset, trial)?;
        plan.warnings.splice(..0, detected.warnings.clone());
        plan.detected = detected;
        let config = Config::parse(&after)?;
        let steps = config.setup.iter().map(|step| step.name()).collect::<Vec<_>>();
        let checks = config.check.iter().map(|check| check.name()).collect::<Vec<_>>();
        let listed = |names: Vec<&str>, noun| match names.is_empty() {
            true => format!("no {noun}"),
            false => format!("{} ({})", count(names.len(), noun), names.join(", ")),
        };
        let rules = count(config.deny.len(), "rule");
        let summary =
            format!("{}, {rules}, {}", listed(steps, "setup step"), listed(checks, "check"));
        let before = fs::read(&path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        plan.origin = origin;
        plan.edits.insert(0, Edit { file: FILE_NAME, summary, before, after });
    }
    if let Some(progress) = trial.filter(|_| !matches!(plan.origin, Origin::Detected)) {
        let own =
            plan.edits.iter().find(|it| it.file == FILE_NAME).map(|it| Config::parse(&it.after));
        let config = own.or_else(|| Config::load(&checkout.root).transpose());
        let config = config.context("there is nothing to try")??;
        plan.detected.rows = Trial::begin(checkout, config.into(), progress)?.run_all()?;
    }
    for edit @ Edit { file, .. } in &plan.edits {
        if wishes.is_local {
            let is_tracked = Git(checkout).tracked_in(file)?.paths().next().is_some();
            ensure!(
                !is_tracked || !edit.changes_anything(),
                "--local changes no tracked file, and {file} is one. Put settings of your own into {LOCAL_FILE_NAME}, or leave out --local"
            );
        } else if !personal::is_hidden(checkout, file)
            && Git(checkout).ignores(file).unwrap_or(false)
        {
            plan.warnings
                .push(format!("{file} is git-ignored, so worktrees and teammates will lack it"));
        }
    }
    Ok(plan)
}

fn configuration(
    checkout: &Checkout,
    preset: Option<&str>,
    trial: Option<&dyn Progress>,
) -> Result<(Origin, String, Detected)> {
    if let Some((_, text)) = PRESETS.into_iter().find(|(name, _)| Some(*name) == preset) {
        return Ok((Origin::Preset, text.to_owned(), Detected::default()));
    }
    let mut detected = detect::detect(checkout, trial)?;
    Ok(match detected.text.take() {
        Some(text) if detected.failed_step().is_some() => {
            let mark = &digest::of_text(&text)[..8];
            (Origin::Detected, format!("{text}{UNTRIED}{mark}\n"), detected)
        }
        Some(text) => (Origin::Detected, text, detected),
        None => (Origin::Template, TEMPLATE.to_owned(), detected),
    })
}

impl Edit {
    pub fn changes_anything(&self) -> bool {
        self.before.as_ref() != Some(&self.after)
    }
}

/// Whether the project has checkrein among its own dependencies.
fn is_dependency(checkout: &Checkout) -> bool {
    let names_us = |file| {
        fs::read_to_string(checkout.root.join(file)).is_ok_and(|it| it.contains("\"checkrein"))
    };
    let is_there = |folder| checkout.root.join(folder).join("checkrein").exists();
    ["package.json", "pyproject.toml"].into_iter().any(names_us)
        || ["node_modules/.bin", ".venv/bin"].into_iter().any(is_there)
}

fn git_hooks(checkout: &Checkout) -> Vec<String> {
    let managers =
        [".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"];
    let managers =
        managers.into_iter().filter(|it| checkout.root.join(it).exists()).map(str::to_owned);
    let is_hooked = |name: &&str| checkout.common_dir.join("hooks").join(name).exists();
    let own = ["pre-commit", "pre-push"].into_iter().filter(is_hooked);
    managers.chain(own.map(|name| format!(".git/hooks/{name}"))).collect()
}

impl Plan {
    fn register(&mut self, checkout: &Checkout, wishes: Wishes) -> Result<()> {
        let script = fs::read_to_string(checkout.root.join(INSTALL_SCRIPT)).ok();
        let is_pinned = script.is_some() || wishes.install.is_some();
        if let Some(source) = wishes.install {
            let summary = format!("installs checkrein from {source} where it is missing");
            let after = install::script(&checkout.root, source)?;
            self.edits.push(Edit { file: INSTALL_SCRIPT, summary, before: script, after });
        }
        // Every agent that is already registered gets the binary in the same way.
        let is_registered =
            |agent: &&Agent| agent.hook_file(checkout).is_some_and(|it| it.is_in_use());
        let others =
            agent::ALL.into_iter().filter(|it| wishes.install.is_some() && is_registered(it));
        let agents: Vec<_> = wishes.agents.iter().copied().chain(others).collect();
        let has_reads = |config: Config| config.deny.iter().any(|rule| !rule.reads.is_empty());
        let has_reads = Config::load(&checkout.root).ok().flatten().is_some_and(has_reads);
        for (agent, mut registration) in agent::registrations(&agents) {
            // Each entry for a read tool would cost a process at every read.
            registration.entries.retain(|entry| has_reads || entry.purpose != Purpose::BeforeRead);
            registration.file =
                agent.personal_file.filter(|_| wishes.is_local).unwrap_or(registration.file);
            let (file, mut hooks) = (registration.file, registration.read(&checkout.root)?);
            let was_in_use = hooks.is_in_use();
            hooks.register(match agent.needs_approval && !is_dependency(checkout) {
                _ if is_pinned => Lookup::Pinned,
                true => Lookup::Path,
                false => Lookup::Project,
            })?;
            self.warnings.extend(hooks.obstacle().map(|it| it + ": save it as plain JSON"));
            let (summary, before) =
                (format!("the hooks for {}", agent.title), hooks.original().map(str::to_owned));
            let edit = Edit { file, summary, before, after: hooks.text() };
            if agent.needs_approval && was_in_use && is_pinned && edit.changes_anything() {
                let warning =
                    format!("the entries in {file} change, so each user must approve them again");
                self.warnings.push(warning);
            }
            self.edits.push(edit);
        }
        for (_, registration) in agent::registrations(&agent::ALL) {
            let (file, hooks) = (registration.file, registration.read(&checkout.root));
            let commands = hooks.map(|it| it.other_commands()).unwrap_or_default();
            if !commands.is_empty() {
                self.other_hooks.push(format!("other hooks in {file}: {}", quoted(&commands)));
            }
        }
        let git_hooks =
            git_hooks(checkout).into_iter().reduce(|all, next| format!("{all}, {next}"));
        self.other_hooks.extend(git_hooks.map(|it| format!("the git hooks of {it}")));
        Ok(())
    }

    /// Makes every edit, or none if one of them cannot be written.
    pub fn apply(&self, checkout: &Checkout, is_local: bool) -> Result<()> {
        let files = self.edits.iter().map(|edit| edit.file).chain([FILE_NAME]);
        for file in files.chain(is_local.then_some(LOCAL_FILE_NAME)) {
            let hides = is_local && Git(checkout).tracked_in(file)?.paths().next().is_none();
            personal::set_hidden(checkout, file, hides)
                .context("cannot write .git/info/exclude")?;
        }
        let edits = || self.edits.iter().filter(|edit| edit.changes_anything());
        let cannot_write = |edit: &Edit| format!("cannot write {}", edit.file);
        let draft = |edit: &Edit| Draft::new(&checkout.root.join(edit.file), &edit.after);
        let drafts = edits().map(|edit| draft(edit).with_context(|| cannot_write(edit)));
        for (draft, edit) in drafts.collect::<Result<Vec<_>>>()?.into_iter().zip(edits()) {
            draft.put_in_place().with_context(|| cannot_write(edit))?;
            if edit.file != FILE_NAME {
                // Without this, `uninstall` still removes our entries, if not always to the byte.
                let undo = Undo { before: edit.before.clone(), after: edit.after.clone() };
                let _ = State::in_git_dir(&checkout.git_dir).write(&undo_name(edit.file), &undo);
            }
        }
        Ok(())
    }
}
