//! From a candidate to a check: as written, and in narrower forms where it is one plain call of a known tool.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::proposal::ProposedCheck;
use super::scope;
use super::steps::{LINTERS, in_cache, is_installed_apart, is_python_tool};
use crate::check::selector;
use crate::project::command::{Command, Rank};
use crate::project::globs::are_patterns;
use crate::project::stack::Sign;
use crate::project::tools::{self, Kind, Tool};
use crate::project::{Part, Repository, is_sample, is_side_folder, launched, tox};
use crate::shell::options::listed;
use crate::shell::{self, Dialect, effects};

pub struct Forms<'a> {
    pub repository: &'a Repository<'a>,
    pub parts: &'a [Part],
    pub candidate: &'a Candidate,
}

/// One call of a known tool.
struct Plain {
    tool: &'static Tool,
    command: Command,
    /// All that stands before the tool's own name.
    launcher: String,
    /// As they were typed, the tool's name first.
    words: Vec<String>,
}

impl Forms<'_> {
    fn part(&self) -> Option<&Part> {
        self.candidate.part(self.parts)
    }

    /// A workflow has its Python environment on `PATH`, and picks a version that this machine need not have.
    fn started(&self, text: &str) -> String {
        let mut words: Vec<String> = text.split(' ').map(str::to_owned).collect();
        words.retain(|word| {
            !(word.starts_with("--python=")
                || word.starts_with("+py")
                || word.starts_with('+') && text.starts_with("cargo +"))
        });
        while let Some(at) =
            words.iter().position(|it| it == "--python").filter(|at| at + 1 < words.len())
        {
            words.drain(at..at + 2);
        }
        if let Some(at) =
            words.iter().position(|it| it.contains("py$(")).filter(|_| text.contains("tox"))
        {
            let end = words.iter().rposition(|it| it.ends_with(')')).unwrap_or(at).max(at);
            let name = words[at].split('$').next().unwrap_or_default().to_owned();
            words.splice(at..=end, [name]);
        }
        if let Some(at) = words
            .iter()
            .position(|it| it == "-e")
            .filter(|at| text.contains("tox") && at + 1 < words.len())
        {
            words[at + 1] = tox::for_any_python(&words[at + 1]);
        }
        let (text, Some(part)) =
            (words.join(" "), self.part().filter(|it| it.stack.family == "python"))
        else {
            return self.with_launcher(words.join(" "));
        };
        let package = effects::commands_in(&text)
            .concat()
            .into_iter()
            .find(|it| is_python_tool(it))
            .filter(|it| !self.repository.declares(part, it));
        match package {
            Some(package) if text.starts_with(&package) && is_installed_apart(part, &package) => {
                format!("{}/bin/{text}", in_cache(&self.candidate.command.dir, LINTERS))
            }
            Some(package) if part.stack.name == "uv" => launched(
                &format!("{} --with {}", part.stack.exec, self.repository.requirement(&package)),
                &text,
            ),
            _ => launched(&part.stack.exec, &text),
        }
    }

    /// An action may have put a tool on `PATH` that the project also has among its packages.
    fn with_launcher(&self, text: String) -> String {
        let program = text.split(' ').next().unwrap_or_default();
        let is_packaged = |part: &&Part| {
            let manifest = self.repository.text(&part.folder, "package.json").unwrap_or_default();
            self.candidate.tools().any(|it| it.family == "javascript" && it.package() == program)
                && manifest.contains(&format!("{program}\":"))
        };
        self.part().filter(is_packaged).map_or(text.clone(), |it| launched(&it.stack.exec, &text))
    }

    /// The command, or the one command of the package script that it runs.
    fn plain(&self, command: &Command) -> Option<Plain> {
        if let Some([name]) =
            self.repository.only_scripts_called(&command.dir, &command.text).as_deref()
        {
            let [inner] =
                &command.with_text(&self.repository.script(&command.dir, name)?).pieces()[..]
            else {
                return None;
            };
            let text = launched(&self.part()?.stack.exec, &inner.text);
            return self
                .repository
                .only_scripts_called(&inner.dir, &text)
                .is_none()
                .then(|| self.plain(&inner.with_text(&text)))?;
        }
        let started = effects::programs_started(&command.text, Dialect::Posix).ok()?;
        let is_chain = started.iter().skip(1).enumerate().all(|(at, it)| it.parent == Some(at));
        let (call, tool) = started
            .iter()
            .find_map(|it| Some((it, tools::find(&it.words(), self.repository, &command.dir)?)))?;
        let typed: Vec<String> = call.args.iter().map(effects::Arg::typed).collect();
        let start = typed.iter().rev().try_fold(command.text.as_str(), |rest, word| {
            rest.trim_end().strip_suffix(word.as_str())
        })?;
        let launcher = start
            .trim_end()
            .strip_suffix(tool.package())
            .filter(|_| is_chain && !command.text.contains(['|', '$', '`']))?;
        let words = [vec![tool.package().to_owned()], typed].concat();
        Some(Plain { tool, command: command.clone(), launcher: launcher.to_owned(), words })
    }

    fn check(&self, command: &Command, run: &str, tool: Option<&Tool>) -> ProposedCheck {
        let Candidate { kind, calls, .. } = self.candidate;
        let rewrites = |words: &Vec<String>| {
            words.iter().any(|it| listed("--fix --write --apply --autocorrect", it))
        };
        let mut env = command.env.clone();
        let skips_branch_rule = self.candidate.is_pre_commit()
            && self.repository.pre_commit_hooks().iter().any(|it| it.id == "no-commit-to-branch");
        env.extend(
            skips_branch_rule.then(|| ("SKIP".to_owned(), "no-commit-to-branch".to_owned())),
        );
        ProposedCheck {
            name: self.name(),
            dir: command.dir.clone(),
            kind: *kind,
            run: self.started(run),
            env,
            files: scope::files(self.repository, self.parts, self.candidate, tool),
            fix: calls.iter().any(|it| {
                rewrites(&it.words) || it.tool.is_some_and(|tool| tool.rewrites_files(&it.words))
            }),
            fail_on_output: tool.is_some_and(|tool| tool.fail_on_output),
            lock: self.builds_other_packages().then_some("packages"),
            ahead: *kind >= Kind::Types
                || tool.is_some_and(|tool| tool.family == "rust" && tool.kind == Kind::Lint),
            ..ProposedCheck::default()
        }
    }

    /// Two such runs side by side would write the same outputs.
    fn builds_other_packages(&self) -> bool {
        let Command { dir, text, .. } = &self.candidate.command;
        let builds = |runner: &str| {
            self.repository
                .text(dir, &format!("{runner}.json"))
                .is_some_and(|it| it.contains("build\""))
        };
        self.repository
            .started_by(dir, text)
            .iter()
            .any(|it| listed("turbo nx", &it.words[0]) && builds(&it.words[0]))
    }

    fn name(&self) -> String {
        let names: BTreeSet<_> = self.candidate.tools().map(|tool| &tool.name).collect();
        let words = effects::commands_in(&self.candidate.command.text).pop().unwrap_or_default();
        let operands = words
            .iter()
            .take_while(|it| !it.starts_with("--manifest"))
            .filter(|it| !it.starts_with('-'))
            .filter_map(|it| it.rsplit('/').next()?.split('.').next());
        let named = operands
            .take(3)
            .filter(|it| {
                it.starts_with(char::is_alphanumeric)
                    && !listed("run bash sh make just node tsx python exec", it)
            })
            .collect::<Vec<_>>()
            .join("-");
        let is_task = named.contains(':') || self.candidate.calls.len() > 1 || names.is_empty();
        names
            .first()
            .filter(|_| !is_task || self.candidate.is_pre_commit())
            .map_or(if named.is_empty() { "script".to_owned() } else { named }, |it| (*it).clone())
    }

    /// The command as written, but for the options that keep its tool going.
    pub fn whole(&self) -> ProposedCheck {
        let command = &self.candidate.command;
        let Some(plain) = self.plain(command) else {
            let keeps_going = command
                .text
                .strip_prefix("make ")
                .filter(|it| !it.contains("-k"))
                .map(|it| format!("make --keep-going {it}"));
            let members = self.for_members().map(|(_, all)| all);
            return self.check(
                command,
                keeps_going.or(members).as_deref().unwrap_or(&command.text),
                None,
            );
        };
        let text = match plain.tool.name.as_str() {
            "pre-commit" => plain.command.text.clone(),
            _ => plain.written(&plain.tool.command, true, ""),
        };
        let (command, text) = if text == plain.command.text {
            (command, &command.text)
        } else {
            (&plain.command, &text)
        };
        self.check(command, text, Some(plain.tool))
    }

    /// The check with the builds that its source runs before it.
    pub fn with_builds(&self, check: &ProposedCheck) -> Option<ProposedCheck> {
        let builds =
            self.candidate.builds.iter().filter(|build| build.dir.holds(&check.dir)).map(|build| {
                let settings = build.env.iter().filter(|it| check.env.get(it.0) != Some(it.1));
                let text: String = settings
                    .map(|(name, value)| format!("{name}={} ", shell::quote(value)))
                    .chain([self.started(&build.text)])
                    .collect();
                let up = String::from_utf8_lossy(
                    &check.dir.reach(build.dir.join(".").as_str().as_bytes()),
                )
                .into_owned();
                if build.dir == check.dir {
                    text
                } else {
                    format!("(cd {} && {text})", shell::quote(&up))
                }
            });
        let builds = builds.reduce(|all, next| format!("{all} && {next}"))?;
        Some(ProposedCheck {
            run: format!("{builds} && {}", check.run),
            lock: Some("build"),
            ..check.clone()
        })
    }

    /// Without a trial, a build is kept before any suite that is not known to read the sources.
    pub fn may_need_builds(&self) -> bool {
        let reads_sources = |tool: &Tool| {
            tool.on_files.is_some() || tool.family != "javascript" || tool.name == "typecheck"
        };
        self.candidate.kind >= Kind::Types
            && self.candidate.builds.iter().all(|build| build.rank != Rank::Default)
            && !self.candidate.calls.iter().all(|it| it.tool.is_some_and(reads_sources))
    }

    /// A linter on the changed files.
    pub fn on_files(&self) -> Option<ProposedCheck> {
        let plain = self
            .plain(&self.candidate.command)
            .filter(|it| it.tool.kind != Kind::Test && !it.words.contains(&"{files}".into()))?;
        let (tool, words) = (plain.tool, shlex::split(&plain.words.join(" "))?);
        let is_pre_commit = tool.name == "pre-commit";
        let run = match is_pre_commit {
            true => plain.written(&tool.command, true, "--files {files}"),
            false => plain.written(tool.on_files.as_ref()?, false, "{files}"),
        };
        let mut check = self.check(&plain.command, &run, Some(tool));
        let operands = tool.arguments(&words).operands;
        check.files = scope::of_operands(
            self.repository,
            self.candidate,
            tool,
            if is_pre_commit { &[] } else { &operands },
        )
        .filter(|it| are_patterns(it))?;
        check
            .files
            .extend(self.candidate.command.files.iter().filter(|it| it.starts_with('!')).cloned());
        check.files.extend(scope::excludes(self.repository, &check.dir, tool, &words)?);
        check.files.retain(|_| !is_pre_commit);
        check.inputs = if check.fix {
            Vec::new()
        } else {
            scope::configuration(self.repository, self.candidate, tool)
        };
        Some(check)
    }

    /// The formatter that follows each edit, on the files that `check` is about.
    pub fn after_edit(&self, check: &ProposedCheck) -> Option<ProposedCheck> {
        let plain = self.plain(&self.candidate.command)?;
        let manifests = self
            .repository
            .files_in(&check.dir)
            .filter(|it| it.ends_with("Cargo.toml") && !it.split('/').any(is_sample));
        let editions = manifests.map(|it| self.repository.value(&check.dir, it)).flat_map(|it| {
            [it["package"]["edition"].clone(), it["workspace"]["package"]["edition"].clone()]
        });
        let editions: BTreeSet<String> =
            editions.filter_map(|it| Some(it.as_str()?.to_owned())).collect();
        let run = plain.tool.on_edit.as_ref()?;
        let (run, launcher) = match run.contains("{edition}") {
            // Rustfmt must be told the edition, and there may be several.
            true => (
                run.replace(
                    "{edition}",
                    &shell::quote(editions.first().filter(|_| editions.len() == 1)?),
                ),
                "",
            ),
            false => (check.run.contains("{files}").then(|| run.clone())?, plain.launcher.as_str()),
        };
        let has_settings = plain.words.iter().any(|it| {
            ["--config", "--ignore-path", "--parser", "--exclude"]
                .iter()
                .any(|own| it.starts_with(own))
        });
        let files = if launcher.is_empty() && !check.run.contains("{files}") {
            vec![plain.tool.any_ending()]
        } else {
            check.files.clone()
        };
        let (name, run) =
            (format!("{}-on-edit", plain.tool.name), self.started(&format!("{launcher}{run}")));
        (!has_settings).then(|| ProposedCheck {
            name,
            dir: check.dir.clone(),
            kind: Kind::Format,
            run,
            files,
            fix: true,
            on: Some("edit"),
            ..ProposedCheck::default()
        })
    }

    /// The check on only the tests or packages that a change can reach.
    pub fn selecting(&self, whole: &ProposedCheck, is_pytest: bool) -> Option<ProposedCheck> {
        let others = |pattern: String| {
            [vec![pattern], whole.files.iter().filter(|it| it.starts_with('!')).cloned().collect()]
                .concat()
        };
        let with_selector = |name: &str| {
            let mut check = whole.clone();
            check.env.insert(selector::VARIABLE.to_owned(), name.to_owned());
            Some(check)
        };
        if whole.lock == Some("build") {
            return None;
        } else if let Some((changed, _)) = self.for_members() {
            return Some(ProposedCheck {
                run: changed?,
                run_all: Some(whole.run.clone()),
                inputs: others("/*.*".to_owned()),
                ..whole.clone()
            });
        } else if is_pytest {
            let mut check = with_selector("testmon")?;
            if self.measures_coverage(whole) {
                let options = check.env.entry("PYTEST_ADDOPTS".to_owned()).or_default();
                *options = format!("{options} --no-cov").trim().to_owned();
            }
            return Some(check);
        }
        let plain = self.plain(&self.candidate.command).filter(|it| it.tool.kind == Kind::Test)?;
        if plain.tool.selector.as_deref() == Some("cargo") {
            let manifests =
                self.repository.files_in(&whole.dir).filter(|it| it.ends_with("/Cargo.toml"));
            return with_selector("cargo")
                .filter(|_| whole.run.contains("--workspace") && manifests.count() > 1);
        }
        // Jest's option takes every word after it, so it must come last.
        let (start, last) = plain
            .tool
            .on_files
            .as_ref()?
            .split_once(" --findRelated")
            .map_or((plain.tool.on_files.as_deref()?, String::new()), |(start, end)| {
                (start, format!("--findRelated{end} "))
            });
        let ending = plain.tool.any_ending();
        plain.tool.arguments(&plain.words).operands.is_empty().then(|| ProposedCheck {
            run: plain.written(start, false, &format!("{last}{{files}}")),
            run_all: Some(whole.run.clone()),
            env: plain.command.env.clone(),
            // The tool follows imports, so any other file may be a fixture that a test reads.
            inputs: [
                vec!["*".to_owned()],
                others(format!("!{ending}")),
                scope::configuration(self.repository, self.candidate, plain.tool),
            ]
            .concat(),
            files: others(ending),
            ..whole.clone()
        })
    }

    /// Some of the tests could never reach the thresholds, and testmon needs coverage for itself.
    fn measures_coverage(&self, check: &ProposedCheck) -> bool {
        let file = "{pyproject.toml,pytest.ini,setup.cfg,tox.ini}";
        let setting = Sign { has: Some("--cov".to_owned()), ..Sign::file(file) };
        let started = self.repository.started_by(&check.dir, &check.run);
        self.repository.shows(&setting, &check.dir)
            || started.iter().flat_map(|it| &it.words).any(|it| it.starts_with("--cov"))
    }

    /// For a script of every package of a workspace: the command for the changed ones, and that for all.
    fn for_members(&self) -> Option<(Option<String>, String)> {
        let Command { dir, text, .. } = &self.candidate.command;
        let script = self
            .repository
            .only_scripts_called(dir, text)
            .and_then(|it| self.repository.script(dir, it.first()?));
        let text = launched(&self.part()?.stack.exec, script.as_ref().unwrap_or(text));
        let has = |words: &str| text.split([' ', '=']).any(|word| listed(words, word));
        (!has("--filter -F --projects -p && || ; |")).then_some(())?;
        let aside = self.repository.members(dir).into_iter().filter_map(|member| {
            let path = String::from_utf8_lossy(dir.strip(member.as_str().as_bytes())?).into_owned();
            let top = path.split('/').next()?;
            // A package of tests is never aside: it may hold the only ones.
            let is_aside = (is_sample(top) || is_side_folder(&member)) && !path.contains("test");
            is_aside.then(|| {
                if is_sample(top) && top != path { format!("{top}/**") } else { path.clone() }
            })
        });
        let aside: BTreeSet<_> = aside.collect();
        let filters: String = aside
            .iter()
            .map(|it| format!(" --filter={}", shell::quote(&format!("!./{it}"))))
            .collect();
        let missing = |options: &str| {
            options.split(' ').filter(|it| !has(it)).map(|it| format!(" {it}")).collect::<String>()
        };
        if has("turbo") {
            let all = format!("{text}{}{filters}", missing("--continue"));
            Some((Some(format!("{all} --filter=\"...[$CHECKREIN_BASE]\"")), all))
        } else if has("run-many") {
            Some((
                Some(text.replace("run-many", "affected") + " --base=\"$CHECKREIN_BASE\""),
                text.clone(),
            ))
        } else {
            let rest = text
                .strip_prefix("pnpm ")
                .filter(|_| has("-r --recursive"))?
                .split(' ')
                .filter(|it| !listed("-r --recursive", it));
            let rest = format!(
                "{} {}",
                missing("--no-bail --no-sort"),
                rest.collect::<Vec<_>>().join(" ")
            );
            let changed = format!(
                "pnpm --filter \"...[$CHECKREIN_BASE]\" --filter '!{{.}}'{filters}{}{rest}",
                missing("--if-present")
            );
            Some((Some(changed), format!("pnpm --recursive{filters}{rest}")))
        }
    }

    /// A tox environment's one command, in the project's own environment.
    pub fn outside_tox(&self) -> Option<Command> {
        let (command, calls) = (&self.candidate.command, &self.candidate.calls);
        let call = calls.iter().find(|it| it.tool.is_some_and(|tool| tool.kind >= Kind::Types))?;
        let is_alone =
            self.candidate.tools().count() == 1 && command.text.split(' ').any(|it| it == "tox");
        let words = call
            .words
            .iter()
            .filter(|it| effects::is_known(it))
            .map(|it| if it.contains(' ') { shell::quote(it) } else { it.clone() });
        (is_alone && command.rank != Rank::Default)
            .then(|| command.with_text(&words.collect::<Vec<_>>().join(" ")))
    }
}

impl Plain {
    /// The call with `start` for the tool's own command, and with the options that keep it going.
    fn written(&self, start: &str, keeps_operands: bool, end: &str) -> String {
        let (tool, arguments) = (self.tool, self.tool.arguments(&self.words));
        let is_given = |option: &str| {
            self.words.iter().any(|it| it.split('=').next() == option.split('=').next())
        };
        let adds: Vec<_> = tool.adds.split_whitespace().filter(|it| !is_given(it)).collect();
        if keeps_operands
            && adds.is_empty()
            && end.is_empty()
            && !arguments.options.iter().any(|it| tool.is_dropped(it.0))
        {
            return self.command.text.clone();
        }
        let options =
            arguments.options.iter().filter(|it| !tool.is_dropped(it.0) && !start.contains(it.0));
        let options = options.flat_map(|(option, value)| [Some(*option), *value]).flatten();
        // A word after an option that we do not know may be its value, so their order must stay.
        let kept: BTreeSet<_> = options
            .chain(arguments.operands.iter().copied().filter(|_| keeps_operands))
            .chain(arguments.rest)
            .map(str::as_ptr)
            .collect();
        let own =
            self.words.iter().map(String::as_str).filter(|word| kept.contains(&word.as_ptr()));
        let words =
            [start].into_iter().chain(adds).chain(own).chain([end]).filter(|it| !it.is_empty());
        format!("{}{}", self.launcher, words.collect::<Vec<_>>().join(" "))
    }
}
