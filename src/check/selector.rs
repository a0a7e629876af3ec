//! Picks the Cargo packages that a change can reach. A check asks for that with `CHECKREIN_SELECT`
//! in its `env`, so its command stays one that anybody can run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;

use super::plan::PlannedRun;
pub use super::variables::SELECT_VARIABLE as VARIABLE;
use crate::config::Check;
use crate::process::{Log, Timer};
use crate::suites::Selected;
use crate::text::{has_any, some_of};
use crate::workspace::Workspace;
use crate::{setup, shell};

/// Beside its Rust files, these are about one package only.
const PACKAGE_FILES: [&str; 3] = ["Cargo.toml", "README.md", "CHANGELOG.md"];

/// The run's script for the changed packages and those that depend on them.
pub fn for_cargo(workspace: &Workspace, planned: &PlannedRun) -> Option<(String, Selected)> {
    if !planned.picks_packages {
        return None;
    }
    let script = &planned.run.script;
    Some(match packages(workspace, planned) {
        Ok((names, others)) => {
            // To `-p`, a member's name is ambiguous if a dependency has another version of it.
            let options =
                others.iter().map(|name| format!(" --exclude {}", shell::quote(name))).join("");
            let reason = format!("the changed packages and their dependents: {}", some_of(&names));
            let script = script.replacen("--workspace", &format!("--workspace{options}"), 1);
            (script, Selected { is_narrow: true, reason })
        }
        Err(reason) => (script.clone(), Selected { is_narrow: false, reason }),
    })
}

type Names = Vec<String>;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

impl Package {
    fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }
}

/// Cargo refuses a feature that none of the picked packages has.
pub fn can_pick_packages(script: &str) -> bool {
    script.contains("--workspace") && !has_any(script, &["--features", " -F", "--exclude"])
}

/// The packages that are reached, and the others. The error says why every package is tested.
fn packages(workspace: &Workspace, planned: &PlannedRun) -> Result<(Names, Names), String> {
    if !can_pick_packages(&planned.run.script) {
        return Err("it needs `--workspace`, and no `--features` or `--exclude`".into());
    }
    let Metadata { packages: all, workspace_root: top } =
        metadata(workspace, planned.check).ok_or("`cargo metadata` failed")?;
    let mut reached: BTreeSet<&Path> = BTreeSet::new();
    for change in &planned.changes {
        let file = workspace.checkout.file(change);
        let holders = all.iter().map(Package::folder).filter(|folder| file.starts_with(folder));
        // A manifest at the top also speaks for the members.
        let is_seen = |folder: &&Path| {
            change.ends_with(b".rs")
                || (*folder != top && PACKAGE_FILES.iter().any(|name| file == folder.join(name)))
        };
        let holder = holders.max_by_key(|it| it.as_os_str().len()).filter(is_seen);
        reached.insert(holder.ok_or_else(|| format!("any package may read {change}"))?);
    }
    // By name, since a `[patch]` may lead a registry's package to a member.
    while let Some(dependent) = all.iter().find(|package| {
        let is_needed =
            |other: &Package| package.dependencies.iter().any(|it| it.name == other.name);
        let mut others = all.iter().filter(|other| reached.contains(other.folder()));
        !reached.contains(package.folder()) && others.any(is_needed)
    }) {
        reached.insert(dependent.folder());
    }
    if reached.len() == all.len() {
        return Err("the change reaches every package".into());
    }
    let side = |it: &Package| {
        if reached.contains(it.folder()) { Ok(it.name.clone()) } else { Err(it.name.clone()) }
    };
    Ok(all.iter().map(side).partition_result())
}

fn metadata(workspace: &Workspace, check: &Check) -> Option<Metadata> {
    let text = "cargo metadata --no-deps --offline --format-version 1 --quiet";
    let (dir, tools) =
        (check.dir.under(workspace.root()), setup::tool_path(workspace).in_dir(&check.dir));
    let timer = Timer::start(Duration::from_secs(60));
    let env = BTreeMap::new();
    let script = workspace.script(text, &dir, &env, &tools);
    let (_, answer) = script.ask(timer, &mut Log::default(), 64 << 20);
    serde_json::from_slice(&answer).ok()
}
