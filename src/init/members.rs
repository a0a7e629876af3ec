//! A script that runs in each package of a JavaScript workspace.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use crate::config::RelativePath;
use crate::project::command::Command;
use crate::project::{Part, Repository, is_sample, is_side_folder, launched, tasks};
use crate::shell;
use crate::shell::options::listed;

pub struct Commands {
    /// For the changed packages and their dependents.
    pub changed: String,
    pub all: String,
}

pub fn commands(repository: &Repository, part: Option<&Part>, own: &Command) -> Option<Commands> {
    let Command { dir, text, .. } = own;
    let names = tasks::only_scripts_called(repository, dir, text);
    let script = names.and_then(|it| tasks::script(repository, dir, it.first()?));
    let text = launched(&part?.stack.exec, script.as_ref().unwrap_or(text));
    let has = |words: &str| text.split([' ', '=']).any(|word| listed(words, word));
    let missing = |options: &str| -> String {
        options.split(' ').filter(|it| !has(it)).map(|it| format!(" {it}")).collect()
    };
    let filters = filters_against_samples(repository, dir);
    if has("--filter -F --projects -p && || ; |") {
        None
    } else if has("turbo") {
        let all = format!("{text}{}{filters}", missing("--continue"));
        Some(Commands { changed: format!("{all} --filter=\"...[$CHECKREIN_BASE]\""), all })
    } else if has("run-many") {
        let changed = text.replace("run-many", "affected") + " --base=\"$CHECKREIN_BASE\"";
        Some(Commands { changed, all: text.clone() })
    } else {
        let words = text.strip_prefix("pnpm ").filter(|_| has("-r --recursive"))?.split(' ');
        let words: Vec<_> = words.filter(|it| !listed("-r --recursive", it)).collect();
        let rest = format!("{} {}", missing("--no-bail --no-sort"), words.join(" "));
        let (changed, present) = ("--filter \"...[$CHECKREIN_BASE]\"", missing("--if-present"));
        let changed = format!("pnpm {changed} --filter '!{{.}}'{filters}{present}{rest}");
        Some(Commands { changed, all: format!("pnpm --recursive{filters}{rest}") })
    }
}

fn filters_against_samples(repository: &Repository, dir: &RelativePath) -> String {
    let aside = repository.members(dir).into_iter().filter_map(|member| {
        let path = String::from_utf8_lossy(dir.strip(member.as_str().as_bytes())?).into_owned();
        let top = path.split('/').next()?;
        // A package of tests is never aside: it may hold the only ones.
        let is_aside = (is_sample(top) || is_side_folder(&member)) && !path.contains("test");
        is_aside
            .then(|| if is_sample(top) && top != path { format!("{top}/**") } else { path.clone() })
    });
    let filter = |it: &String| format!(" --filter={}", shell::quote(&format!("!./{it}")));
    BTreeSet::from_iter(aside).iter().map(filter).collect()
}

/// Two such runs side by side would write the same outputs.
pub fn build_each_other(repository: &Repository, candidate: &Candidate) -> bool {
    let runners = candidate.programs.iter().filter(|it| listed("turbo nx", it));
    let mut settings =
        runners.filter_map(|it| repository.text(&candidate.command.dir, &format!("{it}.json")));
    settings.any(|text| text.contains("build\""))
}
