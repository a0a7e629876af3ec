//! `branches` and `when`: whether a rule that matches also holds. Only these start a process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::branches;
use crate::config::Rule;
use crate::process::{Ending, Log, Script, Timer};
use crate::text::clip;
use crate::workspace::{GUARD, Workspace};
use crate::{report, setup};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_SAID_BYTES: usize = 2000;
/// One command can name any number of files and folders, and each run may take its five seconds.
const MOST_RUNS: usize = 64;

pub struct Conditions<'a> {
    workspace: &'a Workspace,
    /// As the agent sent it.
    payload: &'a [u8],
    command: Option<&'a str>,
    /// By the script, its folder and its file. `None` if it lifted the rule.
    answers: HashMap<(String, PathBuf, Option<String>), Option<String>>,
    /// For the user: the scripts that gave no answer.
    pub problems: Vec<String>,
}

/// Why a rule holds, beyond what it matches.
#[derive(Default)]
pub struct Grounds {
    pub branch: Option<String>,
    /// What `when` printed.
    pub said: String,
}

impl<'a> Conditions<'a> {
    pub fn new(workspace: &'a Workspace, payload: &'a [u8], command: Option<&'a str>) -> Self {
        Self { workspace, payload, command, answers: HashMap::new(), problems: Vec::new() }
    }

    /// `None` if the rule does not hold. `when` runs in `folder`, from which `file` is named.
    pub fn grounds(
        &mut self,
        rule: &Rule,
        (folder, file): (&Path, Option<&str>),
        acted_on: impl FnOnce() -> Vec<String>,
    ) -> Option<Grounds> {
        let mut grounds = Grounds::default();
        if !rule.branches.is_empty() {
            let mut names = acted_on().into_iter();
            grounds.branch = Some(names.find(|name| branches::is_among(&rule.branches, name))?);
        }
        let Some(when) = &rule.when else { return Some(grounds) };
        let key = (when.0.clone(), folder.to_owned(), file.map(str::to_owned));
        if !self.answers.contains_key(&key) {
            let answer = self.ask(&when.0, folder, file);
            self.answers.insert(key.clone(), answer);
        }
        Some(Grounds { said: self.answers[&key].clone()?, ..grounds })
    }

    fn ask(&mut self, text: &str, folder: &Path, file: Option<&str>) -> Option<String> {
        let workspace = self.workspace;
        let subject = format!("`when = \"{}\"`", clip(text.trim(), 100));
        if workspace.is_inside(GUARD) || self.problems.iter().any(|it| it.contains(&subject)) {
            return None;
        }
        let root = workspace.root().to_string_lossy();
        let variables = [("COMMAND", self.command), ("FILE", file), ("ROOT", Some(&*root))];
        let set = variables.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned())));
        let env = set.map(|(name, value)| (format!("CHECKREIN_{name}"), value)).collect();
        // The command itself may be the one that makes its folder.
        let dir = folder.ancestors().find(|it| it.is_dir()).unwrap_or(workspace.root());
        let tools =
            setup::stamped_tool_path(workspace).in_dir(&workspace.checkout.locate(folder).1);
        let nesting = workspace.nesting.entering(workspace.root(), GUARD);
        let script = Script { nesting, ..workspace.script(text, dir, &env, &tools) };
        let mut log = Log::default();
        let ending = match self.answers.len() < MOST_RUNS {
            _ if workspace.is_untrusted => {
                Ending::NotRun("a stranger's commits are checked out".into())
            }
            true => script.run_on(self.payload, Timer::start(TIME_LIMIT), &mut log),
            false => Ending::NotRun(format!("one command gets at most {MOST_RUNS} runs")),
        };
        let said = clip(report::clean::text(&log.finish().0).trim(), MAX_SAID_BYTES).into_owned();
        if !matches!(ending, Ending::Exited(0 | 1)) {
            let problem = format!(
                "a rule was not applied, because its {subject} failed ({ending}). It must exit 0 or 1 within 5 seconds. {}",
                clip(&said, 300)
            );
            self.problems.push(problem.trim_end().to_owned());
        }
        ending.is_success().then_some(said)
    }
}
