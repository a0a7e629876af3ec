//! What a command is, judged by all that it would start: a check, something else, or unsafe.

use std::collections::BTreeSet;

use super::sources::{self, Written, part_of};
use crate::config::{CheckRun, RelativePath};
use crate::project::command::{Command, Rank};
use crate::project::tasks::Started;
use crate::project::tools::{self, Kind, Tool};
use crate::project::words::{WORDS, is_call, word_in};
use crate::project::{Part, Repository, is_sample, is_side_folder};
use crate::shell::options::listed;
use crate::shell::{self, effects};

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

/// One program that does a command's work.
#[derive(Clone)]
pub struct Call {
    pub tool: Option<&'static Tool>,
    pub words: Vec<String>,
    pub dir: RelativePath,
}

#[derive(Clone)]
pub struct Candidate {
    pub command: Command,
    /// The command that it is a piece of.
    pub whole: Option<String>,
    pub role: Role,
    pub kind: Kind,
    pub calls: Vec<Call>,
    /// The builds before it in its source.
    pub builds: Vec<Command>,
    /// Nothing but a trial can show that it is a check.
    pub is_doubtful: bool,
    /// Neither its tools nor its name tell its kind.
    is_nameless: bool,
}

pub fn all(repository: &Repository, parts: &[Part]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for Written { command, pieces } in sources::all(repository, parts) {
        let whole =
            (pieces.len() != 1 || pieces[0].text != command.text).then(|| command.text.clone());
        // A piece is as unsafe as the name of the script that holds it.
        let refusal = whole.as_ref().and_then(|_| {
            refusal(
                &repository.started_by(&command.dir, &command.text)
                    [..2.min(effects::commands_in(&command.text).len())],
            )
        });
        for mut piece in pieces {
            piece.refusal = piece.refusal.or(refusal.clone());
            let earlier = candidates
                .iter()
                .filter(|it| it.command.source == piece.source && it.is_build(&whole));
            let builds = earlier.map(|it| it.command.clone()).collect();
            let mut own = Candidate {
                whole: whole.clone(),
                builds,
                ..Candidate::of(repository, parts, piece)
            };
            let of_whole = whole.as_ref().and_then(|it| WORDS.kind(it.rsplit(' ').next()?));
            own.kind = of_whole.filter(|_| own.is_nameless).unwrap_or(own.kind);
            candidates.push(own);
        }
    }
    let stand_ins: Vec<_> = candidates.iter().flat_map(Candidate::stand_ins).collect();
    let at = candidates.partition_point(|it| it.command.rank < Rank::Default);
    candidates.splice(at..at, stand_ins.into_iter().map(|it| Candidate::of(repository, parts, it)));
    // A task does not say what must be built before it, so the trial may try the project's own build.
    for task in
        candidates.iter_mut().filter(|it| it.command.rank == Rank::Task && it.builds.is_empty())
    {
        let (dir, runner) =
            (&task.command.dir, task.part(parts).and_then(|it| it.stack.run_script.as_ref()));
        let name = ["build", "compile"].into_iter().find(|it| repository.script(dir, it).is_some());
        let build = runner.zip(name).map(|(runner, name)| {
            Command::new(&format!("{runner} {name}"), dir, Rank::Default, "")
        });
        task.builds
            .extend(build.filter(|it| refusal(&repository.started_by(dir, &it.text)).is_none()));
    }
    candidates
}

fn refusal(started: &[Started]) -> Option<String> {
    let is_named_check =
        || started.len() > 1 && started[0].words.iter().any(|it| WORDS.kind(it).is_some());
    let found = WORDS.refusal.iter().find(|refusal| {
        let has_tool = || {
            started
                .iter()
                .any(|it| tools::TOOLS.iter().any(|tool| is_call(&tool.command, &it.words)))
        };
        let looked_at = if refusal.is_harmless && (has_tool() || is_named_check()) {
            &started[..1]
        } else {
            started
        };
        looked_at.iter().any(|Started { words, .. }| {
            // The operands of a test runner or a linter are only files.
            let is_tool = tools::TOOLS.iter().any(|tool| is_call(&tool.command, words));
            let names = words.iter().filter(|it| !it.starts_with('-'));
            let names = names.take(if is_tool { 1 } else { 3 }).filter(|it| !it.contains(' '));
            let is_chore = listed(&WORDS.chores, &words[0]);
            refusal
                .calls
                .iter()
                .any(|call| is_call(call, words) && (call != "build" || words.len() > 1))
                || words.iter().any(|word| listed(&refusal.options, word))
                || (!is_chore
                    && names
                        .filter_map(|it| it.rsplit('/').next())
                        .any(|it| word_in(it, &refusal.names).is_some()))
        })
    });
    found.map(|refusal| refusal.reason.clone())
}

pub fn is_install(words: &[String]) -> bool {
    WORDS.installs.iter().any(|call| is_call(call, &words[..words.len().min(4)]))
        || words == ["yarn"]
}

impl Candidate {
    pub fn of(repository: &Repository, parts: &[Part], mut command: Command) -> Self {
        let started = repository.started_by(&command.dir, &command.text.replace("{files}", ""));
        let call = |words: &Vec<String>, dir| Call {
            tool: tools::find(words, repository, dir),
            words: words.clone(),
            dir: dir.clone(),
        };
        let working = started.iter().filter(|it| {
            it.is_last
                && !listed(&WORDS.chores, &it.words[0])
                && !it.words.iter().any(|it| listed("--version -V version --help", it))
                && (it.words[1..] != ["-v"]
                    || tools::find(&it.words, repository, &it.dir).is_some())
        });
        let mut calls: Vec<Call> = working.map(|it| call(&it.words, &it.dir)).collect();
        // Some runners are tools themselves.
        calls.extend(
            started
                .iter()
                .filter(|it| !it.is_last)
                .map(|it| call(&it.words, &it.dir))
                .filter(|it| it.tool.is_some()),
        );
        let known = || calls.iter().filter_map(|call| call.tool);
        let own_calls = effects::commands_in(&command.text);
        let operands = own_calls
            .iter()
            .flatten()
            .filter(|it| !it.starts_with('-') && !it.contains([' ', '\n']));
        let names = || operands.clone().filter_map(|it| it.rsplit('/').next());
        let named = names().filter_map(|name| WORDS.kind(name)).min();
        let is_all_known = known().count() == calls.len();
        let kind = known()
            .map(|tool| tool.kind)
            .chain(named.filter(|_| !is_all_known))
            .max()
            .unwrap_or_default();
        let is_only_build =
            known().next().is_some() && known().all(|tool| tool.command.ends_with(" build"));
        let is_one_tool = started.len() == 1 && known().next().is_some();
        let is_nameless = known().next().is_none() && named.is_none();
        let is_glue = ["bash -eo", "$(", "|", ">", " -c ", " -Ic ", " -e "]
            .iter()
            .any(|it| command.text.contains(it))
            && !command.text.contains("tox");
        // In glue, a later word is a file or a pattern, and says nothing of its purpose.
        let mut leading_words = own_calls.iter().flat_map(|words| words.iter().take(2));
        let is_only_glue =
            is_glue && known().next().is_none() && leading_words.all(|it| WORDS.kind(it).is_none());
        let installs = started.iter().any(|it| is_install(&it.words));
        let is_isolated = started.iter().any(|it| listed("tox nox hatch", &it.words[0]));
        let has_build_name = names().any(|name| WORDS.is_build(name));
        let is_build = (has_build_name && named != Some(Kind::Test) && !is_isolated)
            || (command.is_among_outputs && named.is_none() && is_only_build);

        let own = part_of(
            parts,
            &command.dir,
            calls.iter().find_map(|it| it.tool).map_or("", |it| &it.family),
        );
        let is_aside = (is_side_folder(&command.dir)
            || command.dir.as_str().split('/').any(is_sample))
            && !own.is_some_and(|it| !it.is_side && it.folder == command.dir);
        let role = match command.refusal.clone().or_else(|| refusal(&started)) {
            Some(reason) => Role::Refused(reason),
            None if installs
                && (is_nameless || own_calls.last().is_some_and(|it| is_install(it))) =>
            {
                Role::Install
            }
            None if calls.is_empty() && !command.text.contains("test -z") => Role::Chore,
            None if is_only_glue => {
                Role::Refused("it is a script for the workflow's own use".to_owned())
            }
            None if let Some(why) = obstacle(repository, &command, is_aside) => Role::Refused(why),
            None if is_build && !is_one_tool => Role::Build,
            None if let Some(file) = started.iter().flat_map(|it| &it.writes).next() => {
                Role::Refused(format!("it changes {file}"))
            }
            None if command.rank == Rank::Task
                && calls.len() > 1
                && calls.iter().any(Call::reformats) =>
            {
                Role::Refused("it reformats every file".to_owned())
            }
            None if installs && !is_isolated && command.rank != Rank::Workflow => {
                Role::Refused("it installs packages each time".to_owned())
            }
            None => Role::Check,
        };
        if let Some(name) = command
            .env
            .remove("TOX_ENV")
            .or(command.env.remove("TOXENV"))
            .filter(|_| !command.text.contains(" -e"))
        {
            let at = command.text.find(" -- ").unwrap_or(command.text.len());
            command.text.insert_str(
                at,
                &if command.text.contains("tox") { format!(" -e {name}") } else { String::new() },
            );
            return Self::of(repository, parts, command);
        }
        command.env.retain(|name, value| {
            !value.is_empty()
                && !WORDS.ci_variables.split(' ').any(|it| fast_glob::glob_match(it, name))
        });
        let is_doubtful = is_nameless && command.is_among_outputs;
        Self {
            command,
            whole: None,
            role,
            kind,
            calls,
            builds: Vec::new(),
            is_doubtful,
            is_nameless,
        }
    }

    /// The linters inside a runner that installs for itself, for a machine on which it cannot.
    fn stand_ins(&self) -> impl Iterator<Item = Command> {
        let is_runner = self.role == Role::Check
            && self.command.rank == Rank::Workflow
            && self.command.text.split(' ').any(|it| listed("tox hatch", it));
        let calls = self.calls.iter().filter(move |call| {
            is_runner
                && call.words[0] != "hatch"
                && call.tool.is_some_and(|it| it.kind < Kind::Types)
                && call.words.iter().all(|it| effects::is_known(it))
        });
        calls.map(|call| {
            let words: Vec<_> = call.words.iter().map(|it| shell::quote(it)).collect();
            let source = format!("what `{}` runs", self.command.text);
            Command::new(&words.join(" "), &call.dir, Rank::Default, &source)
        })
    }

    /// Within one script, a check such as `tsc` may also write what the next one reads.
    fn is_build(&self, script: &Option<String>) -> bool {
        let compiles = |call: &Call| {
            listed(&WORDS.compilers, &call.words[0])
                && !call.words.iter().any(|it| it == "--noEmit")
        };
        self.role == Role::Build
            || (self.role == Role::Check
                && script.is_some()
                && self.whole == *script
                && self.calls.iter().all(compiles))
    }

    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        self.calls.iter().filter_map(|call| call.tool)
    }

    /// A `--cfg` for rustc turns on code that a run without it never compiles.
    pub fn builds_all_of(&self, other: &Self) -> bool {
        let settings = |it: &Self| {
            let texts = it.command.env.values().chain([&it.command.text]);
            let rests = texts.flat_map(|text| text.split("--cfg").skip(1));
            let names =
                rests.filter_map(|it| it.split([' ', '=', '\'', '"']).find(|it| !it.is_empty()));
            names.map(str::to_owned).collect::<BTreeSet<_>>()
        };
        settings(other).is_subset(&settings(self))
    }

    pub fn runs_as(&self, other: &Self) -> bool {
        let key = |it: &Command| (it.text.clone(), it.dir.clone(), it.env.clone());
        let all = |it: &Self| it.builds.iter().chain([&it.command]).map(key).collect::<Vec<_>>();
        all(self) == all(other)
    }

    pub fn has_test_runner(&self) -> bool {
        self.tools().any(|tool| tool.kind == Kind::Test)
    }

    pub fn is_pre_commit(&self) -> bool {
        self.tools().any(|tool| tool.name == "pre-commit")
    }

    /// The project whose tools it uses.
    pub fn part<'a>(&self, parts: &'a [Part]) -> Option<&'a Part> {
        let is_node = self
            .command
            .text
            .split(' ')
            .next()
            .is_some_and(|it| listed("npm npx pnpm yarn bun node", it));
        let family = if is_node {
            Some("javascript")
        } else {
            self.tools().map(|tool| tool.family.as_str()).next()
        };
        let of = |family| part_of(parts, &self.command.dir, family);
        family.map_or_else(
            || of("python").or(parts.iter().rfind(|it| it.folder.holds(&self.command.dir))),
            of,
        )
    }
}

fn is_among(pick: &str, starts: &str) -> bool {
    starts.split(' ').any(|it| pick.starts_with(it))
}

/// Why the command cannot be a check in any checkout.
fn obstacle(repository: &Repository, command: &Command, is_aside: bool) -> Option<String> {
    let names = command.text.split('$').skip(1).map(|rest| {
        rest.trim_start_matches('{')
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default()
    });
    let is_set = |name: &str| {
        name.is_empty()
            || listed("HOME PWD PATH", name)
            || command.env.contains_key(name)
            || ["=", " in ", ":-"].iter().any(|it| command.text.contains(&format!("{name}{it}")))
    };
    match names.filter(|name| !name.starts_with(char::is_numeric)).find(|name| !is_set(name)) {
        Some(name) => Some(format!("only the workflow sets `{name}`")),
        None if !repository.has_folder(&command.dir) => {
            Some(format!("the repository has no folder {}", command.dir))
        }
        None if is_aside => Some(format!("it is for the side folder {}", command.dir)),
        None if command.text.contains(" || true")
            || command.text.contains(" || echo") && !command.text.contains("exit 1") =>
        {
            Some("it cannot fail".to_owned())
        }
        None => CheckRun::try_from(command.text.clone()).err(),
    }
}

impl Call {
    fn reformats(&self) -> bool {
        self.tool.is_some_and(|it| it.kind == Kind::Format && it.rewrites_files(&self.words))
    }

    /// Whether it only builds, or is about only some files or tests.
    pub fn is_limited(&self) -> bool {
        self.tool.is_some_and(|tool| {
            listed("cargo-check go-build", &tool.name)
                || tool.arguments(&self.words).operands.iter().any(|it| !it.starts_with('.'))
                || self.scope(tool).0.iter().any(|it| is_among(it, &WORDS.narrowing_options))
        })
    }

    /// The options that change what it checks, and its operands.
    fn scope(&self, tool: &Tool) -> (BTreeSet<String>, Vec<String>) {
        let arguments = tool.arguments(&self.words);
        let picked = arguments.options.iter().map(|(option, value)| {
            format!("{option}{}", value.map(|it| format!("={it}")).unwrap_or_default())
        });
        let picks = picked.filter(|it| {
            tool.picks
                .split(' ')
                .any(|pick| it == pick || (pick.ends_with('=') && it.starts_with(pick)))
        });
        let paths = arguments.operands.iter().map(|it| {
            it.trim_start_matches("./").trim_end_matches("...").trim_end_matches(['/', '.'])
        });
        let mut paths: Vec<_> = paths
            .map(|path| if path.is_empty() { self.dir.clone() } else { self.dir.join(path) })
            .collect();
        paths.extend(paths.is_empty().then(|| self.dir.clone()));
        (picks.collect(), paths.iter().map(|path| path.as_str().to_owned()).collect())
    }

    /// Whether `self` does all that `other` would. With `is_loose`, the same tool in the same project is enough.
    pub fn covers(&self, other: &Self, is_loose: bool) -> bool {
        let (Some(own), Some(theirs)) = (self.tool, other.tool) else {
            return self.words == other.words && self.dir == other.dir;
        };
        let is_suite = own.kind == Kind::Test;
        let is_same_job = (own.name == theirs.name
            && (!is_suite || own.package() == theirs.package()))
            || listed(&theirs.part_of, &own.name)
            || (is_loose && is_suite && theirs.kind == Kind::Test);
        let ((own_picks, own_paths), (picks, paths)) = (self.scope(own), other.scope(theirs));
        let holds = |path: &String| {
            own_paths
                .iter()
                .any(|own| own.is_empty() || path == own || path.starts_with(&format!("{own}/")))
        };
        let narrows = |pick: &String| is_suite && is_among(pick, &WORDS.narrowing_options);
        // More features do not stand for fewer, but they do for one test or a mere build.
        let is_minor = (is_suite && other.is_limited()) || own.name != theirs.name;
        let widens = |pick: &String| {
            is_among(pick, "--workspace --all-targets")
                || *pick == "--all"
                || (is_minor && is_among(pick, "--features --all-features"))
        };
        let is_as_wide =
            own_picks.difference(&picks).all(widens) && picks.difference(&own_picks).all(narrows);
        let is_as_strict = is_suite
            || own.command != theirs.command
            || own.arguments(&self.words).rest.len() >= theirs.arguments(&other.words).rest.len();
        // Only a linter looks into the projects below its own.
        let is_near = self.dir == other.dir || (own.kind < Kind::Types && !own.compiles());
        let reaches = is_near && paths.iter().all(holds);
        // The tests that it leaves out may run in a job that we cannot. Cargo's operands filter by name.
        let operands = own.arguments(&self.words).operands;
        let is_some_tests = is_suite
            && match own.family.as_str() {
                "rust" => {
                    !operands.is_empty()
                        || own_picks.difference(&picks).any(|it| narrows(it) && it != "--tests")
                }
                _ => !operands.is_empty() && operands.iter().all(|it| it.contains(".py")),
            };
        is_same_job
            && own.family == theirs.family
            && if is_loose && !is_some_tests {
                reaches || other.dir.holds(&self.dir)
            } else {
                reaches && is_as_wide && is_as_strict
            }
    }
}
