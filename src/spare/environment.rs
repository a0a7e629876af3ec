//! Gives the spare copy build folders and environments of its own, and Landlock behind them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use itertools::Itertools;
use serde::Deserialize;
use tempfile::TempDir;

use crate::checkout::Checkout;
use crate::process::{Confinement, Isolation};

const LANDLOCK_SWITCH: &str = "CHECKREIN_LANDLOCK";
/// These could reach past any confinement.
const REFUSED_PROGRAMS: [&str; 2] = ["sudo", "doas"];
const SCRATCH_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev", "/proc"];

/// `stacks.toml` explains the keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Needs {
    programs: Vec<String>,
    set: BTreeMap<String, String>,
    unset: Vec<String>,
    path: Vec<String>,
    caches: Vec<String>,
    pinned_in: Vec<String>,
}

impl Needs {
    fn has_caches(&self, root: &Path) -> bool {
        let is_version = |it: &[u8]| matches!(it, [b'0'..=b'9', b'.' | b'-', b'0'..=b'9']);
        let names_version = |line: &str| {
            line.split('#').next().is_some_and(|it| it.as_bytes().windows(3).any(is_version))
        };
        let mut files = self.pinned_in.iter().flat_map(|it| fs::read_to_string(root.join(it)));
        self.pinned_in.is_empty() || files.any(|text| text.lines().any(names_version))
    }
}

fn stacks() -> BTreeMap<String, Needs> {
    toml::from_str(include_str!("stacks.toml")).expect("the built-in table is valid")
}

/// `home` holds the copy and its own folders. The temporary folder must live as long as commands run.
pub fn isolation(
    source: &Checkout,
    home: &Path,
    copy: &Path,
) -> io::Result<(Isolation, Option<TempDir>)> {
    let stacks = stacks();
    let own = home.join("own");
    let expand = |text: &String| OsString::from(text.replace("{own}", &own.to_string_lossy()));
    let mut checkouts: Vec<_> = source.siblings().into_iter().map(|other| other.root).collect();
    checkouts.push(source.root.clone());
    checkouts.sort_by_key(|root| usize::MAX - root.as_os_str().len());

    let python_modules = own.join("python-modules");
    fs::create_dir_all(&python_modules)?;
    fs::create_dir_all(own.join("lib"))?;
    fs::write(python_modules.join("sitecustomize.py"), include_str!("python/sitecustomize.py"))?;
    let texts: Vec<_> = checkouts.iter().map(|root| root.to_string_lossy()).collect();
    let places = serde_json::to_vec(&(copy.to_string_lossy(), texts))?;
    fs::write(python_modules.join("places.json"), places)?;

    let refused = own.join("refused");
    fs::create_dir_all(&refused)?;
    for program in REFUSED_PROGRAMS.iter().filter(|it| !refused.join(it).exists()) {
        let script = format!("#!/bin/sh\necho '{program} is never run in a copy' >&2\nexit 126\n");
        fs::write(refused.join(program), script)?;
        super::carry::make_executable(&fs::File::open(refused.join(program))?)?;
    }

    let mut variables = BTreeMap::new();
    for needs in stacks.values() {
        variables.extend(needs.unset.iter().map(|name| (name.clone(), None)));
        variables.extend(needs.set.iter().map(|(name, text)| (name.clone(), Some(expand(text)))));
    }
    variables
        .extend(python_of_uv(&source.root).map(|it| ("UV_PYTHON".to_owned(), Some(it.into()))));
    let is_confined =
        cfg!(target_os = "linux") && env::var(LANDLOCK_SWITCH).as_deref() != Ok("off");
    let protected = if is_confined { python_environments() } else { Vec::new() };
    // Nothing new can be made directly in a folder that holds something out of bounds.
    let shared = dunce::canonicalize(env::temp_dir()).unwrap_or_default();
    let is_shut =
        is_confined && checkouts.iter().chain(&protected).any(|it| it.starts_with(&shared));
    let temporary = is_shut.then(|| tempfile::tempdir().or_else(|_| tempfile::tempdir_in(home)));
    let temporary = temporary.transpose()?;
    variables.extend(temporary.iter().map(|own| ("TMPDIR".to_owned(), Some(own.path().into()))));

    let confinement = is_confined.then(|| {
        let writable = writable(home, stacks.values().filter(|it| it.has_caches(&source.root)));
        let readable = vec![source.common_dir.clone()];
        Confinement { hidden: checkouts.clone(), readable, writable, protected }
    });
    let programs = stacks.values().flat_map(|needs| &needs.path).map(|it| expand(it).into());
    let (copy, programs) = (copy.to_owned(), [refused].into_iter().chain(programs).collect());
    Ok((Isolation { checkouts, copy, variables, programs, python_modules, confinement }, temporary))
}

/// Uv keeps the checkout's Python, but would give the copy the newest, on which other tests may fail.
/// It is named by its version, since `uv pip` installs into a Python that is named by its path.
fn python_of_uv(root: &Path) -> Option<String> {
    let is_open = env::var_os("UV_PYTHON").is_none() && !root.join(".python-version").exists();
    let settings = fs::read_to_string(root.join(".venv/pyvenv.cfg")).ok()?;
    let settings: BTreeMap<_, _> = settings.lines().filter_map(|it| it.split_once(" = ")).collect();
    let version = settings.get("version_info").or(settings.get("version"))?;
    let version = version.split('.').take(2).join(".");
    let kind = settings.get("implementation").unwrap_or(&"CPython").to_lowercase();
    (is_open && root.join("uv.lock").exists()).then(|| format!("{kind}@{version}"))
}

/// Those on `PATH`. Some lie in a cache folder, as Poetry's do.
fn python_environments() -> Vec<PathBuf> {
    let folders = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let roots = folders.iter().filter_map(|folder| dunce::canonicalize(folder.parent()?).ok());
    roots.filter(|root| root.join("pyvenv.cfg").is_file()).collect()
}

fn writable<'a>(home: &Path, stacks: impl Iterator<Item = &'a Needs>) -> Vec<PathBuf> {
    let mut folders = vec![home.to_owned(), env::temp_dir()];
    folders.extend(SCRATCH_FOLDERS.map(PathBuf::from));
    folders.extend(env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from));
    let named =
        env::vars_os().filter(|(name, _)| name.to_string_lossy().to_uppercase().contains("CACHE"));
    let named = named.map(|(_, value)| (PathBuf::from(value), true));
    let known = stacks.flat_map(|needs| {
        let is_installed = needs.programs.iter().any(|program| which::which(program).is_ok());
        let caches = needs.caches.iter();
        caches.filter_map(move |text| Some((resolve(text)?, is_installed || text.starts_with('$'))))
    });
    for (folder, is_wanted) in named.chain(known).filter(|(folder, _)| folder.is_absolute()) {
        // A confined command could not create it.
        if is_wanted {
            let _ = fs::create_dir_all(&folder);
        }
        folders.push(folder);
    }
    folders
}

fn resolve(text: &str) -> Option<PathBuf> {
    let (start, rest) = text.split_once('/').unwrap_or((text, ""));
    let start = match start.strip_prefix('$') {
        Some(variable) => env::var_os(variable)?.into(),
        None => env::home_dir()?,
    };
    Some(start.join(rest))
}

#[cfg(test)]
mod tests {
    /// A test through the binary could not show this: its home lies in a temporary folder, where the copy may write anyway.
    #[test]
    fn the_copy_may_download_a_pinned_toolchain_and_update_no_other() {
        let (root, rustup) = (tempfile::tempdir().unwrap(), &super::stacks()["rustup"]);
        assert!(!rustup.has_caches(root.path()));
        for (channel, is_writable) in [("'stable' # was 1.80", false), ("'1.80'", true)] {
            let text = format!("[toolchain]\nchannel = {channel}\n");
            std::fs::write(root.path().join("rust-toolchain.toml"), text).unwrap();
            assert_eq!(rustup.has_caches(root.path()), is_writable, "{channel}");
        }
    }
}
