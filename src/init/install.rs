//! `init --install`: the script through which a machine without checkrein gets it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::digest;
use crate::shell::quote;

const TEMPLATE: &str = include_str!("hook.sh");

pub fn script(root: &Path, source: &str) -> Result<String> {
    ensure!(
        !source.starts_with('-') && !source.contains(char::is_control),
        "the source of --install cannot start with `-` or hold a control character"
    );
    let (installer, source) = installer_of(root, source.trim())?;
    // Two repositories may keep different packages under one path.
    let content = fs::read(root.join(&source)).unwrap_or_default();
    let key = digest::of_text([source.as_bytes(), &content].concat());
    let pins = format!("installer={installer} key={} source={}", &key[..16], quote(&source));
    Ok(TEMPLATE.replacen("installer='' key='' source=''", &pins, 1))
}

/// The branch of the script that installs from `source`, and the source as that branch takes it.
fn installer_of(root: &Path, source: &str) -> Result<(&'static str, String)> {
    let name = source.split(['?', '#']).next().unwrap_or_default();
    let is_url = source.contains("://") || source.starts_with("git@");
    let package = [(".tgz", "npm"), (".tar.gz", "npm"), (".whl", "pip")];
    Ok(match package.into_iter().find(|(ending, _)| name.ends_with(ending)) {
        _ if let Some(requirement) = source.strip_prefix("npm:") => ("npm", requirement.to_owned()),
        _ if let Some(requirement) = source.strip_prefix("pypi:") => {
            ("pip", requirement.to_owned())
        }
        Some((_, installer)) if is_url => (installer, source.to_owned()),
        Some((_, installer)) => (installer, local(root, source)?),
        None if is_url => {
            let url = source.trim_start_matches("git+");
            // Cargo does not read the short form of an SSH address.
            let ssh =
                url.starts_with("git@").then(|| format!("ssh://{}", url.replacen(':', "/", 1)));
            ("git", ssh.unwrap_or(url.to_owned()))
        }
        None if Path::new(source).join("Cargo.toml").is_file() => ("cargo", local(root, source)?),
        None if source.contains('@') => ("npm", source.to_owned()),
        None if source.contains(['=', '<', '>']) => ("pip", source.to_owned()),
        None => bail!(
            "cannot tell what kind of source `{source}` is. Write NAME@VERSION for npm, NAME==VERSION for PyPI, a git URL, or the path or URL of a .tgz or .whl"
        ),
    })
}

/// From the checkout's root, if it is inside.
fn local(root: &Path, source: &str) -> Result<String> {
    let path = dunce::canonicalize(source).with_context(|| format!("cannot find {source}"))?;
    let inside = path.strip_prefix(root).map(|it| format!("./{}", it.display()).replace('\\', "/"));
    Ok(inside.unwrap_or_else(|_| path.display().to_string()))
}
