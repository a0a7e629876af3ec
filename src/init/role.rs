//! What a command is, judged by all that it would start: a check, something else, or unsafe.

use super::job::Call;
use crate::config::CheckRun;
use crate::project::command::{Command, Rank};
use crate::project::tasks::{self, Started};
use crate::project::tools::{Aspect, TOOLS, Tool};
use crate::project::words::{Refusal, WORDS, is_call, word_in};
use crate::project::{Repository, is_sample, is_side_folder};
use crate::shell::effects;
use crate::shell::options::listed;
use crate::text::has_any;

const GLUE: [&str; 6] = ["$(", "|", ">", " -c ", " -Ic ", " -e "];

#[derive(Clone, PartialEq)]
pub enum Role {
    Check,
    /// Later commands of its source may need what it makes.
    Build,
    Install,
    /// It only prints, or moves files about.
    Chore,
    /// It is never run, for this reason.
    Refused(String),
}

pub struct Reading<'a> {
    command: &'a Command,
    /// The programs that its own text starts, and those together with the ones behind its tasks.
    written: Vec<Vec<String>>,
    pub started: Vec<Started>,
    pub calls: Vec<Call>,
}

impl<'a> Reading<'a> {
    pub fn of(repository: &Repository, command: &'a Command) -> Self {
        let text = WORDS.for_any_machine(&command.text.replace("{files}", ""));
        let started = tasks::started_by(repository, &command.dir, &text);
        let calls = |is_last| {
            let own = started.iter().filter(move |it| it.is_last == is_last);
            own.map(|it| Call::of(repository, it))
        };
        // Some runners are tools themselves.
        let runners = calls(false).filter(|it| it.tool.is_some());
        let calls = calls(true).filter(|it| !it.is_chore()).chain(runners).collect();
        Self { command, written: effects::commands_in(&command.text), started, calls }
    }

    fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        self.calls.iter().filter_map(|call| call.tool)
    }

    fn has_tool(&self) -> bool {
        self.tools().next().is_some()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        // The `bundle` of `bundle exec` builds nothing.
        let start = |words: &[String]| usize::from(words.get(1).is_some_and(|it| it == "exec"));
        let words = self.written.iter().flat_map(move |words| &words[start(words)..]);
        let operands = words.filter(|it| !it.starts_with('-') && !it.contains([' ', '\n']));
        operands.filter_map(|it| it.rsplit('/').next())
    }

    fn kind_by_name(&self) -> Option<Aspect> {
        let is_suite =
            self.written.last().is_some_and(|words| WORDS.suites.contains(&words.join(" ")));
        self.names().filter_map(|name| WORDS.kind(name)).min().or(is_suite.then_some(Aspect::Test))
    }

    /// `None` if neither its tools nor its name tell.
    pub fn kind(&self) -> Option<Aspect> {
        let has_unknown = self.calls.is_empty() || self.calls.iter().any(|it| it.tool.is_none());
        self.tools().map(|tool| tool.kind).chain(self.kind_by_name().filter(|_| has_unknown)).max()
    }

    pub fn role(&self, repository: &Repository) -> Role {
        let Self { command, started, calls, .. } = self;
        let installs = started.iter().any(|it| is_install(&it.words));
        let ends_in_install = self.written.last().is_some_and(|it| is_install(it));
        let reformats =
            |it: &Call| it.tool.is_some_and(|it| it.kind == Aspect::Format) && it.rewrites();
        let refused = |why: &str| Role::Refused(why.to_owned());
        match command.refusal.clone().or_else(|| refusal(started)) {
            Some(reason) => Role::Refused(reason),
            None if installs && (self.kind().is_none() || ends_in_install) => Role::Install,
            // What an unknown command does with a secret, nobody can tell.
            None if command.has_secret && self.kind().is_none() && !self.is_build() => {
                refused("it needs a secret")
            }
            None if calls.is_empty()
                && !command.text.contains("test -z")
                && !(self.is_build() && started.len() > 1) =>
            {
                Role::Chore
            }
            None if self.is_glue() => refused("it is a script for the workflow's own use"),
            None if let Some(why) = self.obstacle(repository) => Role::Refused(why),
            None if let Some(file) = started.iter().flat_map(|it| &it.writes).next() => {
                Role::Refused(format!("it changes {file}"))
            }
            None if self.is_build() => Role::Build,
            None if command.rank == Rank::Task
                && calls.iter().any(reformats)
                && (calls.len() > 1 || self.kind_by_name() != Some(Aspect::Format)) =>
            {
                refused("it reformats every file")
            }
            // Its variables would lead the tests to whatever the user has running at that address.
            None if !command.services.is_empty()
                && self.kind().is_none_or(|it| it == Aspect::Test) =>
            {
                refused(&format!("it needs {}which the workflow starts", command.services))
            }
            None if installs && !self.has_own_packages() && command.rank != Rank::Workflow => {
                refused("it installs packages each time")
            }
            None => Role::Check,
        }
    }

    fn has_own_packages(&self) -> bool {
        self.started.iter().any(|it| listed(&WORDS.installing_runners, &it.words[0]))
    }

    /// In glue, a later word is a file or a pattern, and says nothing of its purpose.
    fn is_glue(&self) -> bool {
        let mut leading_words = self.written.iter().flat_map(|words| words.iter().take(2));
        (self.command.is_script || has_any(&self.command.text, &GLUE))
            && !self.has_tool()
            && leading_words.all(|it| WORDS.kind(it).is_none())
    }

    fn is_build(&self) -> bool {
        let is_named_so = self.names().any(|name| WORDS.is_build(name))
            && self.kind_by_name() != Some(Aspect::Test)
            && !self.has_own_packages();
        let only_builds = self.has_tool() && self.tools().all(|tool| tool.only_builds);
        let only_compiles =
            only_builds && self.command.is_doubtful && self.kind_by_name().is_none();
        let is_one_tool = self.started.len() == 1 && self.has_tool();
        (is_named_so || only_compiles) && !is_one_tool
    }

    /// Why the command cannot be a check in any checkout.
    fn obstacle(&self, repository: &Repository) -> Option<String> {
        let Command { text, dir, .. } = self.command;
        let part = repository.part_at(dir, self.tools().next().map_or("", |it| &it.family));
        let is_aside = (is_side_folder(dir) || dir.as_str().split('/').any(is_sample))
            && !part.is_some_and(|it| !it.is_side && it.folder == *dir);
        let cannot_fail =
            text.contains(" || true") || text.contains(" || echo") && !text.contains("exit 1");
        let entered =
            self.calls.iter().map(|it| &it.dir).filter(|_| self.command.rank == Rank::Workflow);
        let missing = [dir].into_iter().chain(entered).find(|it| !repository.has_folder(it));
        match unset_variable(self.command) {
            Some(name) => Some(format!("only the workflow sets `{name}`")),
            None if let Some(dir) = missing => Some(format!("the repository has no folder {dir}")),
            None if is_aside => Some(format!("it is for the side folder {dir}")),
            None if cannot_fail => Some("it cannot fail".to_owned()),
            None => CheckRun::try_from(text.clone()).err(),
        }
    }
}

fn unset_variable(Command { text, env, .. }: &Command) -> Option<&str> {
    let mut names = text.split('$').skip(1).filter_map(|rest| {
        rest.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next()
    });
    let is_assigned =
        |name| ["=", " in ", ":-"].iter().any(|it| text.contains(&format!("{name}{it}")));
    let is_set = |it| listed("HOME PWD PATH", it) || env.contains_key(it) || is_assigned(it);
    names.find(|name| name.starts_with(|c: char| !c.is_numeric()) && !is_set(*name))
}

pub fn is_install(words: &[String]) -> bool {
    WORDS.installs.iter().any(|call| is_call(call, &words[..words.len().min(4)]))
        || words == ["yarn"]
        || (words.get(1).is_some_and(|it| it == "install") && !is_tool(words))
}

/// Why a command that starts these programs is never run.
pub fn refusal(started: &[Started]) -> Option<String> {
    let is_check = started.iter().any(|it| is_tool(&it.words))
        || (started.len() > 1 && started[0].words.iter().any(|it| WORDS.kind(it).is_some()));
    let found = WORDS.refusal.iter().find(|refusal| {
        let looked_at = if refusal.is_harmless && is_check { &started[..1] } else { started };
        looked_at.iter().any(|it| applies(refusal, &it.words))
    });
    found.map(|refusal| refusal.reason.clone())
}

fn is_tool(words: &[String]) -> bool {
    TOOLS.iter().any(|tool| is_call(&tool.command, words))
}

fn applies(refusal: &Refusal, words: &[String]) -> bool {
    // The operands of a chore, a test runner or a linter are only files.
    let telling = match words {
        _ if listed(&WORDS.chores, &words[0]) => 0,
        _ if is_tool(words) => 1,
        _ => 3,
    };
    let names = words.iter().filter(|it| !it.starts_with('-')).take(telling);
    let is_data = |name: &str| {
        name.rsplit_once('.').is_some_and(|(_, ending)| listed(&WORDS.data_endings, ending))
    };
    let mut names =
        names.filter(|it| !it.contains(' ') && !is_data(it)).filter_map(|it| it.rsplit('/').next());
    // With no operand, `build` is a task's name and not Python's packager.
    refusal.calls.iter().any(|call| is_call(call, words) && words != ["build"])
        || words.iter().any(|word| listed(&refusal.options, word))
        || names.any(|it| word_in(it, &refusal.names).is_some())
}
