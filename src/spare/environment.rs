//! Keeps the agent's code out of the spare copy, where it would make new failures look old.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;

use crate::checkout::Checkout;
use crate::config::Check;
use crate::process::{Log, Overrides, Script, Timer};
use crate::workspace::{ToolPath, Workspace};

/// Each would make an install or a build here share a folder with the checkout's.
const SHARED_FOLDERS: [&str; 7] = [
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "UV_PROJECT_ENVIRONMENT",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "POETRY_ACTIVE",
];

const LIST_EDITABLE_INSTALLS: &str = r#"python3 -c '
import importlib.metadata, json, sys, urllib.parse
print(*sys.path, sep="\n")
for package in importlib.metadata.distributions():
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        print(urllib.parse.unquote(origin["url"][7:]))
'"#;

/// Every path into the checkout becomes the same path into the copy at `root`.
pub fn overrides(source: &Checkout, root: &Path) -> Overrides {
    let projects = || [Some(source.root.as_path()), source.main_root()].into_iter().flatten();
    let moved = |path: &PathBuf| {
        projects().find_map(|project| Some(root.join(path.strip_prefix(project).ok()?)))
    };
    let mut overrides = Overrides::new();
    for (name, value) in env::vars_os() {
        let paths: Vec<PathBuf> = env::split_paths(&value).collect();
        if paths.iter().any(|path| moved(path).is_some()) {
            let paths = paths.into_iter().map(|path| moved(&path).unwrap_or(path));
            overrides.insert(name, env::join_paths(paths).ok());
        }
    }
    overrides.extend(SHARED_FOLDERS.map(|name| (name.into(), None)));
    // An install into a Python outside the copy would point the user's own at it.
    overrides.insert("PIP_REQUIRE_VIRTUALENV".into(), Some(OsString::from("1")));
    overrides
}

/// An environment that is active and lies outside the checkout may serve checks, but no install.
pub fn without_active_environment(overrides: &Overrides) -> Overrides {
    let mut overrides = overrides.clone();
    let path =
        overrides.get(std::ffi::OsStr::new("PATH")).cloned().unwrap_or_else(|| env::var_os("PATH"));
    if let Some((active, path)) =
        env::var_os("VIRTUAL_ENV").filter(|active| !active.is_empty()).zip(path)
    {
        let others = env::split_paths(&path).filter(|folder| !folder.starts_with(&active));
        overrides.insert("PATH".into(), env::join_paths(others).ok());
    }
    overrides
}

/// Whether the Python that `check` would find in the copy imports code from the checkout.
pub fn borrowed_install(
    source: &Checkout,
    spare: &Workspace,
    check: &Check,
    tools: &ToolPath,
) -> bool {
    let has = |names: &[&str]| {
        check
            .dir
            .ancestors()
            .any(|dir| names.iter().any(|name| dir.under(spare.root()).join(name).exists()))
    };
    if !has(&["pyproject.toml", "setup.py"]) || has(&[".venv"]) {
        return false;
    }
    let script = Script {
        text: LIST_EDITABLE_INSTALLS,
        dir: spare.root(),
        env: &check.env,
        tools: &tools.in_dir(&check.dir),
        nesting: spare.nesting.clone(),
        overrides: &spare.overrides,
    };
    let (_, answer) = script.ask(Timer::start(Duration::from_secs(30)), &mut Log::default());
    answer.lines().any(|line| line.to_path_lossy().starts_with(&source.root))
}
