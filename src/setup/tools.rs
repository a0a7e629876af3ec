//! What `path-from` and `env-from` commands found, for those who come after setup.

use super::attempt::Attempt;
use super::stamps::Stamps;
use super::{installs, is_on};
use crate::config::{ROOT, Step};
use crate::process::Tools;
use crate::store::State;
use crate::workspace::{SETUP, ToolPath, Workspace};

/// The tool folders for checks. Where a step was never set up, as in CI, its `path-from` is asked.
pub fn tool_path(workspace: &Workspace) -> ToolPath {
    let ask = |attempt: &Attempt| {
        let may_ask = is_on(workspace, attempt.step) && !workspace.is_inside(SETUP);
        let is_active = may_ask && attempt.is_wanted(&mut Vec::new());
        if is_active { attempt.find_tools().unwrap_or_default() } else { Tools::default() }
    };
    collect_tool_path(workspace, |_| true, ask)
}

/// The tool folders that setup has found so far. Runs nothing.
pub fn stamped_tool_path(workspace: &Workspace) -> ToolPath {
    collect_tool_path(workspace, |_| true, |_| Tools::default())
}

/// In the spare copy, what the steps that do not run there have handed on in the checkout.
pub(super) fn inherited(workspace: &Workspace) -> ToolPath {
    match workspace.copy_of {
        Some(_) => collect_tool_path(workspace, |step| !installs(step), |_| Tools::default()),
        None => ToolPath::default(),
    }
}

fn collect_tool_path(
    workspace: &Workspace,
    is_wanted: fn(&Step) -> bool,
    unstamped: impl Fn(&Attempt) -> Tools,
) -> ToolPath {
    let own = Stamps::read(&workspace.state);
    let original = workspace.copy_of.as_ref().map(|original| &original.checkout.git_dir);
    let original = original.map(|git_dir| Stamps::read(&State::in_git_dir(git_dir)));
    let mut tools = ToolPath::default();
    for step in workspace
        .config
        .setup
        .iter()
        .filter(|step| is_wanted(step) && (step.path_from.is_some() || step.env_from.is_some()))
    {
        // A step that does not run in the spare copy hands on there what it did in the checkout.
        let stamps = original.as_ref().filter(|_| !installs(step)).unwrap_or(&own);
        if stamps.get(step, &step.dir).is_none() {
            let given = &tools.in_dir(&step.dir);
            let printed = unstamped(&Attempt { workspace, step, folder: &step.dir, tools: given });
            tools.add(ROOT.clone(), printed);
        }
        for (folder, stamp) in stamps.of_step(step) {
            let scope = if *folder == step.dir { ROOT.clone() } else { folder.clone() };
            tools.add(scope, stamp.tools.clone());
        }
    }
    tools
}
