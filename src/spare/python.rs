//! A Python environment of the copy's own, for steps that install into whichever Python is on `PATH`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use crate::process::{Log, Script, Timer, Tools};
use crate::setup;
use crate::text::has_any;
use crate::workspace::Workspace;

const INSTALLERS: [&str; 5] = ["pip", "poetry", "setup.py", "flit", "maturin"];
const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "requirements.txt"];

/// If this fails, `PIP_REQUIRE_VIRTUALENV` and Landlock are what is left.
pub fn provide(copy: &Workspace, folder: &Path) {
    let mut steps = copy.config.setup.iter().filter(|step| setup::installs(step));
    let may_install = steps.any(|step| {
        has_any(&step.run.0, &INSTALLERS)
            || PROJECT_FILES.iter().any(|name| step.dir.under(copy.root()).join(name).is_file())
    });
    let Some(outer) = ["python3", "python"].iter().find_map(|name| which::which(name).ok()) else {
        return;
    };
    let isolation = copy.isolation().expect("this is the spare copy");
    // One that lies in the checkout is left behind, so the next on `PATH` serves.
    let search = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let search = search.into_iter().filter(|folder| isolation.in_copy(folder).is_none());
    let search = env::join_paths(search).unwrap_or_default().to_string_lossy().into_owned();
    let (stamp, origin) = (folder.join("made-from"), outer.to_string_lossy());
    if !cfg!(unix) || !may_install || fs::read_to_string(&stamp).is_ok_and(|it| it == origin) {
        return;
    }
    let text = r#""$(command -v python3 || command -v python)" -E -c "$@""#;
    let (env, tools) = (BTreeMap::from([("PATH".to_owned(), search)]), Tools::default());
    let dir = folder.parent().unwrap_or(folder);
    let script = Script { isolation: None, ..copy.script(text, dir, &env, &tools) };
    let args = [OsString::from(include_str!("python/environment.py")), folder.into()];
    let timer = Timer::start(Duration::from_secs(60));
    if script.run(&args, timer, &mut Log::default()).is_success() {
        let _ = fs::write(stamp, origin.as_bytes());
    }
}
