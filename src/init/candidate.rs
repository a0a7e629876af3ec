//! A command that might become a check, with what is known of it before any trial.

use super::job::{Call, Job};
use super::role::{self, Reading, Role};
use super::sources::{self, Written};
use crate::project::command::{Command, Rank};
use crate::project::tools::{Kind, Tool};
use crate::project::words::{WORDS, word_in};
use crate::project::{Part, Repository, part_of, tox};
use crate::shell::options::listed;
use crate::shell::{self, effects};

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
}

pub fn all(repository: &Repository, parts: &[Part]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for Written { command, pieces } in sources::all(repository, parts) {
        let is_split = pieces.len() != 1 || pieces[0].text != command.text;
        let whole = is_split.then(|| command.text.clone());
        // A piece is as unsafe as the name of the script that holds it.
        let refusal = whole.as_ref().and_then(|text| {
            let mut started = repository.started_by(&command.dir, text);
            started.truncate(effects::commands_in(text).len().min(2));
            role::refusal(&started)
        });
        for mut piece in pieces {
            piece.refusal = piece.refusal.or(refusal.clone());
            let earlier = candidates.iter().filter(|it| it.command.source == piece.source);
            let mut builds: Vec<_> =
                earlier.filter(|it| it.is_build(&whole)).map(|it| it.command.clone()).collect();
            let own = Candidate::of(repository, parts, piece, whole.clone());
            if builds.is_empty() && own.command.rank == Rank::Task {
                builds.extend(own.usual_build(repository, parts));
            }
            candidates.push(Candidate { builds, ..own });
        }
    }
    candidates
}

impl Candidate {
    pub fn of(
        repository: &Repository,
        parts: &[Part],
        command: Command,
        whole: Option<String>,
    ) -> Self {
        let mut command = tox::with_environment_named(command);
        command.env.retain(|name, value| !value.is_empty() && !WORDS.is_for_ci(name));
        let reading = Reading::of(repository, &command);
        let (role, kind, calls) = (reading.role(repository, parts), reading.kind(), reading.calls);
        let says_check = |text: &String| word_in(text, "check checks validate").is_some();
        command.is_doubtful &= kind.is_none();
        let kind = kind.or_else(|| WORDS.kind(whole.as_ref()?.rsplit(' ').next()?));
        // A workflow also prepares its machine, in more ways than anyone can list.
        command.is_doubtful |= kind.is_none()
            && command.rank == Rank::Workflow
            && !whole.iter().chain([&command.text]).any(says_check);
        Self { command, whole, role, kind: kind.unwrap_or_default(), calls, builds: Vec::new() }
    }

    /// A task does not say what must be built before it, so the trial may try the project's own build.
    fn usual_build(&self, repository: &Repository, parts: &[Part]) -> Option<Command> {
        let (dir, runner) = (&self.command.dir, self.part(parts)?.stack.run_script.as_ref()?);
        let name =
            ["build", "compile"].into_iter().find(|it| repository.script(dir, it).is_some())?;
        let build = Command::new(&format!("{runner} {name}"), dir, Rank::Default, "");
        let role = Reading::of(repository, &build).role(repository, parts);
        (!matches!(role, Role::Refused(_))).then_some(build)
    }

    /// Within one script, a check such as `tsc` may also write what the next one reads.
    fn is_build(&self, script: &Option<String>) -> bool {
        let compiles = |call: &Call| {
            listed(&WORDS.compilers, &call.words[0])
                && !call.words.iter().any(|it| it == "--noEmit")
        };
        let is_in_script = self.role == Role::Check && script.is_some() && self.whole == *script;
        self.role == Role::Build || (is_in_script && self.calls.iter().all(compiles))
    }

    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        self.calls.iter().filter_map(|call| call.tool)
    }

    pub fn runs_as(&self, other: &Self) -> bool {
        let key = |it: &Command| (it.text.clone(), it.dir.clone(), it.env.clone());
        let all = |it: &Self| it.builds.iter().chain([&it.command]).map(key).collect::<Vec<_>>();
        all(self) == all(other)
    }

    pub fn has_tool_of(&self, kind: Kind) -> bool {
        self.tools().any(|tool| tool.kind == kind)
    }

    pub fn is_pre_commit(&self) -> bool {
        self.tools().any(Tool::runs_hooks)
    }

    /// Its calls, with those of pre-commit's hooks.
    pub fn all_calls(&self, repository: &Repository) -> Vec<Call> {
        let hooks = repository.pre_commit_hooks().into_iter().filter(|_| self.is_pre_commit());
        let started = hooks.flat_map(|it| repository.started_by(&self.command.dir, &it.command));
        let of_hooks = started.filter(|it| it.is_last).map(|it| Call::of(repository, &it));
        self.calls.iter().cloned().chain(of_hooks).collect()
    }

    pub fn jobs(&self, parts: &[Part], calls: &[Call]) -> Vec<Job> {
        let family = self.part(parts).map_or("", |part| &part.stack.family);
        // Around a known tool, a task's other programs mostly prepare for it.
        let only_tools = self.command.standing() > Rank::Workflow && self.tools().next().is_some();
        let suite_of = (self.kind == Kind::Test && !self.has_tool_of(Kind::Test)).then_some(family);
        calls
            .iter()
            .filter(|it| it.tool.is_some() || !(only_tools || role::is_install(&it.words)))
            .map(|call| Job::of(call, suite_of))
            .collect()
    }

    /// A tox environment's one suite or type checker, in the project's own environment.
    pub fn outside_tox(&self) -> Option<Command> {
        let Self { command, calls, .. } = self;
        let call = calls.iter().find(|it| it.tool.is_some_and(|tool| tool.kind >= Kind::Types))?;
        let is_alone = self.tools().count() == 1 && command.text.split(' ').any(|it| it == "tox");
        let words = call.words.iter().filter(|it| effects::is_known(it));
        let words = words.map(|it| if it.contains(' ') { shell::quote(it) } else { it.clone() });
        (is_alone && command.rank != Rank::Default)
            .then(|| command.with_text(&words.collect::<Vec<_>>().join(" ")))
    }

    /// The project whose tools it uses.
    pub fn part<'a>(&self, parts: &'a [Part]) -> Option<&'a Part> {
        let Command { text, dir, .. } = &self.command;
        let program = text.split(' ').next().unwrap_or_default();
        match self.tools().next() {
            _ if listed("npm npx pnpm yarn bun node", program) => part_of(parts, dir, "javascript"),
            Some(tool) => part_of(parts, dir, &tool.family),
            None => part_of(parts, dir, "python").or(parts.iter().rfind(|it| it.folder.holds(dir))),
        }
    }
}
