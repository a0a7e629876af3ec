//! Tox's environments, and their commands.

use serde_json::Value;

use super::Repository;
use super::command::Command;
use super::formats::{entries, items, strings};
use crate::config::RelativePath;
use crate::shell::effects;

impl Repository<'_> {
    fn tox_settings(&self, dir: &RelativePath) -> (Value, [Value; 2]) {
        let of_project = self.value(dir, "pyproject.toml")["tool"]["tox"].take();
        (self.value(dir, "tox.ini"), [self.value(dir, "tox.toml"), of_project])
    }

    /// Those that a plain `tox` runs, once for all versions of Python.
    pub fn tox_environments(&self, dir: &RelativePath) -> Vec<String> {
        let (ini, tables) = self.tox_settings(dir);
        let lists =
            tables.iter().chain([&ini["tox"]]).flat_map(|it| [&it["env_list"], &it["envlist"]]);
        let list = lists.flat_map(strings).collect::<Vec<_>>().join(",").replace(' ', "");
        // The shell expands braces as tox does.
        let mut depth = 0;
        let words = list.chars().map(|letter| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            if depth == 0 && !letter.is_alphanumeric() && !"{}-_.".contains(letter) {
                ' '
            } else {
                letter
            }
        });
        let words = effects::commands_in(&format!("tox {}", String::from_iter(words))).concat();
        let mut names = Vec::new();
        for name in words.iter().skip(1).map(|it| for_any_python(it)) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }

    /// The names of the packages that every environment gets.
    pub fn tox_packages(&self, dir: &RelativePath) -> Vec<String> {
        let (ini, tables) = self.tox_settings(dir);
        let lists = tables.iter().map(|it| &it["env_run_base"]).chain([&ini["testenv"]]);
        let lines = lists.flat_map(|it| strings(&it["deps"])).flat_map(str::lines).map(str::trim);
        let plain = lines
            .filter(|it| it.starts_with(char::is_alphabetic) && !it.contains([':', '{', ';', '/']));
        plain
            .filter_map(|it| Some(it.split([' ', '<', '>', '=', '~', '!']).next()?.to_owned()))
            .collect()
    }

    /// The commands of the tox environments with these names or factors.
    pub fn tox_commands(&self, dir: &RelativePath, names: &str) -> Vec<String> {
        let (ini, tables) = self.tox_settings(dir);
        let of_ini = |name: &str| {
            let own = entries(&ini).filter(|(section, _)| {
                section
                    .strip_prefix("testenv:")
                    .is_some_and(|it| it == name || it.starts_with(&format!("{name}-")))
            });
            let text = own
                .map(|(_, it)| it)
                .chain([&ini["testenv"]])
                .find_map(|it| it["commands"].as_str())?
                .replace("\\\n", " ");
            // A line may be meant only for environments with some factor.
            let lines = text.lines().filter_map(|line| {
                match line.split_once(": ").filter(|it| !it.0.contains(' ')) {
                    Some((factors, command)) => (!name.starts_with("py")
                        || factors
                            .split([',', '-'])
                            .any(|it| name.split('-').any(|own| own == it)))
                    .then_some(command),
                    None => Some(line),
                }
            });
            Some(without_templates(&lines.collect::<Vec<_>>().join("\n")))
        };
        let of_toml = |name: &str| {
            let commands = tables.iter().find_map(|tox| {
                tox["env"][name].get("commands").or(tox["env_run_base"].get("commands"))
            })?;
            let words = |command| {
                strings(command)
                    .into_iter()
                    .map(|word| without_templates(word).replace(' ', "\\ "))
                    .collect::<Vec<_>>()
            };
            Some(
                items(commands)
                    .map(|command| words(command).join(" "))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        };
        names
            .split(',')
            .filter_map(|name| of_ini(name).or_else(|| of_toml(name)))
            .filter(|it| !it.trim().is_empty())
            .collect()
    }
}

/// Writes the environment that a variable picks into the call.
pub fn with_environment_named(mut command: Command) -> Command {
    let picked = [command.env.remove("TOX_ENV"), command.env.remove("TOXENV")];
    let text = &mut command.text;
    if let Some(name) =
        picked.iter().flatten().find(|_| text.contains("tox") && !text.contains(" -e"))
    {
        text.insert_str(text.find(" -- ").unwrap_or(text.len()), &format!(" -e {name}"));
    }
    command
}

/// The command, with no version of Python in the name of its tox environment.
pub fn on_any_python(text: &str) -> String {
    if !text.contains("tox") {
        return text.to_owned();
    }
    let mut words: Vec<String> = text.split(' ').map(str::to_owned).collect();
    // A workflow may have the shell work the version out.
    if let Some(at) = words.iter().position(|it| it.contains("py$(")) {
        let end = words.iter().rposition(|it| it.ends_with(')')).unwrap_or(at).max(at);
        let name = words[at].split('$').next().unwrap_or_default().to_owned();
        words.splice(at..=end, [name]);
    }
    if let Some(name) = words.iter_mut().skip_while(|it| *it != "-e").nth(1) {
        *name = for_any_python(name);
    }
    words.join(" ")
}

/// The name of an environment, with `py` for its version of Python.
fn for_any_python(name: &str) -> String {
    let is_version =
        |it: &str| it.trim_start_matches("py").starts_with(|c: char| c.is_numeric() || c == '{');
    let mut factors: Vec<_> =
        name.split('-').map(|it| if is_version(it) || it == "pypy" { "py" } else { it }).collect();
    factors.dedup();
    factors.join("-")
}

/// Tox and hatch write `{posargs:tests}` for arguments with a default. Other braces become unknown.
pub fn without_templates(text: &str) -> String {
    let mut parts = text.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |filled, part| {
        let (inside, rest) = part.split_once('}').unwrap_or((part, ""));
        let value = match inside.split_once(':').unwrap_or((inside, "")) {
            ("posargs" | "args", default) => default,
            ("envpython" | "env_python", _) => "python",
            _ => "${UNKNOWN}",
        };
        filled + value + rest
    })
}
