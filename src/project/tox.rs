//! Tox as a source of commands. They run in the project's own environment, since tox would build
//! another one each time and hide the tests from us.

use itertools::Itertools;
use serde_json::Value;

use super::Repository;
use super::command::{Command, assignment};
use super::formats::{entries, items, strings};
use crate::config::RelativePath;
use crate::shell::options::listed;
use crate::shell::{self, effects};

/// `tox.ini`, and the two tables that may stand in for it.
fn settings(repository: &Repository, dir: &RelativePath) -> (Value, [Value; 2]) {
    let of_project = repository.value(dir, "pyproject.toml")["tool"]["tox"].take();
    (repository.value(dir, "tox.ini"), [repository.value(dir, "tox.toml"), of_project])
}

/// The environments that `command` has tox run, once for all versions of Python.
pub fn environments(repository: &Repository, command: &Command) -> Option<Vec<String>> {
    let words = effects::commands_in(&command.text).pop().filter(|words| words[0] == "tox")?;
    let given = words.windows(2).find(|pair| listed("-e -f -m --env", &pair[0]));
    let given = given.map(|pair| &pair[1]).or(command.env.get("TOXENV"));
    let (ini, tables) = settings(repository, &command.dir);
    let lists = tables.iter().chain([&ini["tox"]]).flat_map(|it| [&it["env_list"], &it["envlist"]]);
    let usual = || lists.flat_map(strings).join(",");
    let list = given.or(command.env.get("TOX_ENV")).cloned().unwrap_or_else(usual);
    let mut names = Vec::new();
    for name in expanded(&list).iter().map(|it| for_any_python(it)) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    Some(if names.is_empty() { vec!["py".to_owned()] } else { names })
}

/// The names in a list such as `lint, py{39,310}`. The shell expands braces as tox does.
fn expanded(list: &str) -> Vec<String> {
    let mut depth = 0;
    let letters = list.chars().filter(|letter| *letter != ' ').map(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        if depth > 0 || letter.is_alphanumeric() || "}-_.".contains(letter) { letter } else { ' ' }
    });
    let words = effects::commands_in(&format!("tox {}", String::from_iter(letters))).concat();
    words.into_iter().skip(1).collect()
}

/// The name of an environment, with `py` for its version of Python.
fn for_any_python(name: &str) -> String {
    let is_version = |it: &str| !it.trim_start_matches("py").starts_with(char::is_alphabetic);
    let mut factors: Vec<_> =
        name.split('-').map(|it| if is_version(it) { "py" } else { it }).collect();
    factors.dedup();
    factors.join("-")
}

/// One of an environment's settings, a line for each entry.
fn setting(repository: &Repository, dir: &RelativePath, name: &str, key: &str) -> Vec<String> {
    let (ini, tables) = settings(repository, dir);
    let of_table =
        tables.iter().find_map(|it| it["env"][name].get(key).or(it["env_run_base"].get(key)));
    if let Some(list) = of_table {
        let line =
            |entry| strings(entry).iter().map(|it| it.replace(' ', "\\ ")).collect::<Vec<_>>();
        return items(list).map(|entry| without_templates(&line(entry).join(" "))).collect();
    }
    let is_own = |title: &str| {
        let names = title.strip_prefix("testenv:").map(expanded).unwrap_or_default();
        names.iter().any(|it| {
            it == name || (!name.starts_with("py") && it.starts_with(&format!("{name}-")))
        })
    };
    let own = entries(&ini).filter(|(title, _)| is_own(title)).map(|(_, section)| section);
    let text = own.chain([&ini["testenv"]]).find_map(|it| it[key].as_str()).unwrap_or_default();
    // A line may be meant only for environments with some factor.
    let applies = |factors: &str| factors.split(',').any(|it| listed(&name.replace('-', " "), it));
    let text = text.replace("\\\n", " ");
    let lines = text.lines().filter_map(|line| match line.split_once(": ") {
        Some((factors, rest)) if !factors.contains(' ') => applies(factors).then_some(rest),
        _ => Some(line),
    });
    lines.map(without_templates).filter(|line| !line.is_empty()).collect()
}

/// What `call` comes to in one environment.
pub fn commands(repository: &Repository, call: &Command, name: &str) -> Vec<Command> {
    let setting = |key| setting(repository, &call.dir, name, key);
    let mut own = Command { is_doubtful: true, ..call.clone() };
    own.env.retain(|name, _| !name.starts_with("TOX"));
    let variables = [setting("setenv"), setting("set_env")].concat();
    own.env.extend(variables.iter().filter_map(|line| assignment(&line.replacen(" = ", "=", 1))));
    let packages = setting("deps").into_iter().map(|line| match line.strip_prefix("-r") {
        Some(file) => format!("-r {}", shell::quote(file.trim_start_matches([' ', '\\']))),
        None => shell::quote(&line.replace('\\', "")),
    });
    let named = [setting("extras"), setting("dependency_groups")].concat();
    let mut wanted = packages.chain(named.iter().map(|it| format!("--group {}", shell::quote(it))));
    own.install = format!("pip install {}", wanted.join(" "));
    // Tox ignores the failure of a line that starts with a dash.
    let lines = setting("commands").into_iter().filter(|line| !line.starts_with('-'));
    lines.map(|line| own.with_text(&line)).collect()
}

/// Tox and hatch write `{posargs:tests}` for arguments with a default. A word with other braces goes.
pub fn without_templates(text: &str) -> String {
    let mut parts = text.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    let filled = parts.fold(start, |filled, part| {
        let (inside, rest) = part.split_once('}').unwrap_or((part, ""));
        let value = match inside.split_once(':').unwrap_or((inside, "")) {
            ("posargs" | "args", default) => default,
            ("envpython" | "env_python", _) => "python",
            ("toxinidir" | "tox_root", _) => ".",
            _ => "{",
        };
        filled + value + rest
    });
    filled.split_whitespace().filter(|word| !word.contains('{')).join(" ")
}
