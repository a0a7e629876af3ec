//! What `path-from` and `env-from` commands found, for those who come after setup.

use super::attempt::Attempt;
use super::is_on;
use super::stamps::Stamps;
use crate::config::RelativePath;
use crate::process::Tools;
use crate::workspace::{SETUP, ToolPath, Workspace};

/// The tool folders for checks. Where a step was never set up, as in CI, its `path-from` is asked.
pub fn tool_path(workspace: &Workspace) -> ToolPath {
    collect_tool_path(workspace, |attempt| {
        let is_active = is_on(workspace, attempt.step) && !workspace.is_inside(SETUP);
        is_active.then(|| attempt.find_tools().ok()).flatten().unwrap_or_default()
    })
}

/// The tool folders that setup has found so far. Runs nothing.
pub fn stamped_tool_path(workspace: &Workspace) -> ToolPath {
    collect_tool_path(workspace, |_| Tools::default())
}

fn collect_tool_path(workspace: &Workspace, unstamped: impl Fn(&Attempt) -> Tools) -> ToolPath {
    let stamps = Stamps::read(&workspace.state);
    let mut tools = ToolPath::default();
    for step in workspace
        .config
        .setup
        .iter()
        .filter(|step| step.path_from.is_some() || step.env_from.is_some())
    {
        if stamps.get(step, &step.dir).is_none() {
            let printed = unstamped(&Attempt {
                workspace,
                step,
                folder: &step.dir,
                tools: &tools.in_dir(&step.dir),
            });
            tools.add(RelativePath::default(), printed);
        }
        for (folder, stamp) in stamps.of_step(step) {
            let scope = if *folder == step.dir { RelativePath::default() } else { folder.clone() };
            tools.add(scope, stamp.tools.clone());
        }
    }
    tools
}
