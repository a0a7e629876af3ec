//! From the way a program is written to its name.

use crate::shell::Dialect;

const WINDOWS_ENDINGS: [&str; 4] = ["cmd", "exe", "bat", "ps1"];

/// `/usr/bin/npm`, `npm.cmd` and `npm@10` all name `npm`.
pub fn name(written: &str, dialect: Dialect) -> String {
    // `@scope/jest` is a package of its own.
    if let Some(scoped) = written.strip_prefix('@') {
        return format!("@{}", without_version(scoped));
    }
    let is_known = |ending: &str| WINDOWS_ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it));
    let stem = written.rsplit_once('.').filter(|(_, ending)| is_known(ending)).map(|it| it.0);
    if stem.is_some() || dialect == Dialect::PowerShell {
        let file = stem.unwrap_or(written).rsplit(['/', '\\']).next().unwrap_or_default();
        return without_version(file).to_lowercase();
    }
    without_version(written.rsplit('/').next().unwrap_or_default()).replace("py.test", "pytest")
}

fn without_version(name: &str) -> &str {
    name.split('@').next().unwrap_or_default()
}

/// The tool that `name` is another name for: `pip3.12` is `pip`.
pub fn tool(name: &str) -> &str {
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        tool @ ("pip" | "python" | "pypy") => tool,
        "yarnpkg" => "yarn",
        "nodejs" => "node",
        _ => name,
    }
}

/// The program that `node FILE` amounts to, if the file is a package's entry point.
pub fn behind_node_file(file: &str) -> Option<&str> {
    let mut names = file.rsplit(['/', '\\']);
    let (name, folder) = (names.next()?, names.next()?);
    let stem = [".js", ".cjs", ".mjs"].iter().find_map(|ending| name.strip_suffix(ending));
    let stem = stem.unwrap_or(name);
    match (folder, names.next()) {
        ("bin" | ".bin", _) => Some(stem.strip_suffix("-cli").unwrap_or(stem)),
        ("releases", Some(".yarn")) => Some("yarn"),
        (package, Some("node_modules")) if package == stem => Some(stem),
        _ => None,
    }
}
