//! Picks the scripts of a `package.json` that make good checks.

use serde_json::Value;

/// What each kind of check may be called, the best name first.
pub const KINDS: [(&str, &[&str]); 4] = [
    ("check", &["check"]),
    ("lint", &["lint"]),
    ("typecheck", &["typecheck", "type-check", "check-types", "check:types", "types"]),
    ("test", &["test:quick", "test:fast", "test:unit", "test:run", "test", "test:ci"]),
];

pub struct Script {
    pub name: &'static str,
    /// Its own words, and those of the scripts that it calls.
    pub words: Vec<String>,
}

impl Script {
    /// The first of `names` that the package has and that runs to an end.
    pub fn pick(manifest: &Value, names: &[&'static str]) -> Option<Self> {
        names.iter().filter_map(|name| Self::named(manifest, name)).find(Self::is_usable)
    }

    pub fn named(manifest: &Value, name: &'static str) -> Option<Self> {
        let scripts = manifest["scripts"].as_object()?;
        let mut words = Vec::new();
        let mut reached = vec![name];
        let mut next = 0;
        while let Some(current) = reached.get(next) {
            let text = scripts.get(*current)?.as_str()?;
            for command in text.split(['&', '|', ';']) {
                let own: Vec<&str> =
                    command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
                let called = scripts
                    .keys()
                    .filter(|other| calls(&own, other) && !reached.contains(&other.as_str()));
                reached.extend(called.map(String::as_str).collect::<Vec<_>>());
                words.extend(own.iter().map(|word| (*word).to_owned()).chain([";".to_owned()]));
            }
            next += 1;
        }
        Some(Self { name, words })
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub fn rewrites_files(&self) -> bool {
        self.has("--fix") || self.has("--write") || (self.has("prettier") && self.has("-w"))
    }

    pub fn is_usable(&self) -> bool {
        let is_placeholder = self.words.join(" ").contains("no test specified")
            || self.words.iter().all(|word| word == ";");
        !is_placeholder && !self.words.split(|word| word == ";").any(watches)
    }
}

/// Whether this command runs the script `name`, by its name or as `lint:*`.
fn calls(command: &[&str], name: &str) -> bool {
    const RUNNERS: [&str; 9] =
        ["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently", "--run"];
    let mut arguments = command.iter().skip_while(|word| !RUNNERS.contains(word)).skip(1);
    arguments
        .any(|word| word.strip_suffix('*').map_or(*word == name, |prefix| name.starts_with(prefix)))
}

fn watches(command: &[String]) -> bool {
    let has = |words: &[&str]| command.iter().any(|word| words.contains(&word.as_str()));
    let is_turned_off =
        has(&["--watch=false", "--watchAll=false", "--no-watch", "--run", "CI=true"]);
    let asks_for_it = has(&["--watch", "--watchAll", "--watch=true", "--ui", "watch", "nodemon"])
        || (has(&["-w"]) && has(&["tsc", "vitest", "mocha", "ava"]));
    let does_by_default =
        (has(&["vitest"]) && !has(&["run"])) || (has(&["react-scripts", "ng"]) && has(&["test"]));
    asks_for_it || (does_by_default && !is_turned_off)
}
