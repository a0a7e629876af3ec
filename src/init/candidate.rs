//! A command that might become a check, with what is known of it before any trial.

use super::job::{Call, Job};
use super::role::{self, Reading, Role};
use super::sources::{self, Written};
use crate::project::command::{Command, Rank};
use crate::project::tools::{Aspect, Tool};
use crate::project::words::{WORDS, word_in};
use crate::project::{Part, Repository, pre_commit, tasks};
use crate::shell::effects;
use crate::shell::options::listed;

#[derive(Clone)]
pub struct Candidate {
    pub command: Command,
    /// The command that it is a piece of.
    pub entry: Option<String>,
    pub role: Role,
    pub kind: Aspect,
    pub calls: Vec<Call>,
    /// Every program that it starts, launchers and tasks included.
    pub programs: Vec<String>,
    /// The builds before it in its source.
    pub builds: Vec<Command>,
    pub standing: Standing,
}

/// Which of two candidates for a job is tried first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// The workflow runs the project's own entry, or just what that runs.
    Confirmed,
    OwnEntry,
    Workflow,
    GitHook,
    /// It does its job among other things, such as rewriting files.
    Roundabout,
    Usual,
    /// It builds an environment of its own, only compiles, or is a suite by its name alone.
    LastResort,
}

/// In the order in which they are tried.
pub fn all(repository: &Repository) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for Written { command, pieces } in sources::all(repository) {
        let entry =
            (pieces.len() != 1 || pieces[0].text != command.text).then(|| command.text.clone());
        // A piece is as unsafe as the name of the script that holds it.
        let mut started = tasks::started_by(repository, &command.dir, &command.text);
        started.truncate(effects::commands_in(&command.text).len().min(2));
        let refusal = entry.as_ref().and_then(|_| role::refusal(&started));
        for mut piece in pieces {
            piece.refusal = piece.refusal.or(refusal.clone());
            let earlier = candidates.iter().filter(|it| it.command.source == piece.source);
            let builds =
                earlier.filter(|it| it.is_build(&entry)).map(|it| it.command.clone()).collect();
            candidates
                .push(Candidate { builds, ..Candidate::of(repository, piece, entry.clone()) });
        }
    }
    let checks: Vec<_> = candidates.iter().filter(|it| it.role == Role::Check).cloned().collect();
    for own in &mut candidates {
        let rivals = |rank| checks.iter().filter(move |it| it.command.rank == rank);
        match own.command.rank {
            Rank::Workflow if rivals(Rank::Task).any(|task| own.confirms(task)) => {
                own.standing = own.standing_as(Standing::Confirmed)
            }
            Rank::Task => own.prepare_like(rivals(Rank::Workflow), repository),
            _ => {}
        }
    }
    // A call on everything goes before one on a few files.
    let is_limited = |it: &Candidate| it.standing == Standing::Workflow && it.is_limited();
    candidates.sort_by_key(|it| {
        (it.role == Role::Build, it.standing, it.role != Role::Check, is_limited(it))
    });
    candidates
}

impl Candidate {
    pub fn of(repository: &Repository, mut command: Command, entry: Option<String>) -> Self {
        command.env.retain(|name, value| !value.is_empty() && !WORDS.is_for_ci(name));
        let reading = Reading::of(repository, &command);
        let (role, kind) = (reading.role(repository), reading.kind());
        let programs = reading.started.into_iter().map(|mut it| it.words.swap_remove(0)).collect();
        let calls = reading.calls;
        command.is_doubtful &= kind.is_none();
        let kind = kind.or_else(|| WORDS.kind(entry.as_ref()?.rsplit(' ').next()?));
        // A workflow also prepares its machine, in more ways than anyone can list.
        let texts = format!("{} {}", entry.as_deref().unwrap_or_default(), command.text);
        let says_check = word_in(&texts, "check checks validate").is_some();
        command.is_doubtful |= kind.is_none() && command.rank == Rank::Workflow && !says_check;
        let (kind, builds, standing) = (kind.unwrap_or_default(), Vec::new(), Standing::Usual);
        let own = Self { command, entry, role, kind, calls, programs, builds, standing };
        let standing = match own.command.rank {
            Rank::Workflow => own.standing_as(Standing::Workflow),
            Rank::GitHook => Standing::GitHook,
            Rank::Task => own.standing_as(Standing::OwnEntry),
            Rank::Default => own.standing_as(Standing::Usual).max(Standing::Usual),
        };
        Self { standing, ..own }
    }

    fn standing_as(&self, usual: Standing) -> Standing {
        let is_unclear = self.command.is_script || !self.has_tool_of(Aspect::Test);
        let is_named_suite = usual == Standing::Workflow && self.kind == Aspect::Test && is_unclear;
        let only_builds = self.calls.iter().all(|call| call.tool.is_some_and(|it| it.only_builds));
        let is_mixed = self.has_tool_of(Aspect::Test)
            && self.tools().any(|it| it.kind != Aspect::Test && !it.only_builds);
        if is_named_suite || only_builds || self.installs_itself() {
            Standing::LastResort
        } else if self.command.is_script
            || is_mixed
            || (usual == Standing::OwnEntry && self.rewrites())
        {
            Standing::Roundabout
        } else {
            usual
        }
    }

    fn confirms(&self, task: &Self) -> bool {
        self.calls == task.calls && self.programs.len() <= task.programs.len()
    }

    pub fn shares_job_with(&self, other: &Self) -> bool {
        let is_shared =
            self.kind == Aspect::Test || self.tools().any(|own| other.tools().any(|it| it == own));
        let is_alike = self.command.dir == other.command.dir && self.kind == other.kind;
        self.role == Role::Check && is_alike && is_shared
    }

    /// A task gets the variables and the builds of the workflow's command for its job, or else may
    /// need the project's own build.
    fn prepare_like<'c>(
        &mut self,
        mut workflow: impl Iterator<Item = &'c Self>,
        repository: &Repository,
    ) {
        let (like, dir) = (workflow.find(|it| it.shares_job_with(self)), &self.command.dir);
        let usual_build = || {
            let runner = self.part(repository)?.stack.run_script.as_ref()?;
            let has_script = |name: &&str| tasks::script(repository, dir, name).is_some();
            let name = ["build", "compile"].into_iter().find(has_script)?;
            let build = Command::new(&format!("{runner} {name}"), dir, Rank::Default, "");
            let role = Reading::of(repository, &build).role(repository);
            (!matches!(role, Role::Refused(_))).then_some(vec![build])
        };
        if self.builds.is_empty() {
            let theirs = like.map(|it| it.builds.clone()).filter(|it| !it.is_empty());
            self.builds = theirs.or_else(usual_build).unwrap_or_default();
        }
        let inherited = like.iter().flat_map(|it| it.command.env.clone());
        self.command.env = inherited.chain(self.command.env.clone()).collect();
    }

    /// Within one script, a check such as `tsc` may also write what the next one reads.
    fn is_build(&self, entry: &Option<String>) -> bool {
        let emits = |call: &Call| !call.words.iter().any(|it| it == "--noEmit");
        let compiles = |call: &Call| listed(&WORDS.compilers, &call.words[0]) && emits(call);
        let is_in_script = self.role == Role::Check && entry.is_some() && self.entry == *entry;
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

    pub fn has_tool_of(&self, kind: Aspect) -> bool {
        self.tools().any(|tool| tool.kind == kind)
    }

    pub fn is_limited(&self) -> bool {
        self.calls.iter().any(Call::is_limited)
    }

    pub fn rewrites(&self) -> bool {
        self.calls.iter().any(Call::rewrites)
    }

    pub fn installs_itself(&self) -> bool {
        self.programs.iter().any(|it| listed(&WORDS.installing_runners, it))
    }

    pub fn runs_hooks(&self) -> bool {
        self.tools().any(|tool| tool.runs_hooks)
    }

    /// Its calls, with those of pre-commit's hooks.
    pub fn all_calls(&self, repository: &Repository) -> Vec<Call> {
        let hooks = if self.runs_hooks() { pre_commit::hooks(repository) } else { Vec::new() };
        let dir = &self.command.dir;
        let started = hooks.iter().flat_map(|it| tasks::started_by(repository, dir, &it.command));
        let of_hooks = started.filter(|it| it.is_last).map(|it| Call::of(repository, &it));
        self.calls.iter().cloned().chain(of_hooks).collect()
    }

    pub fn jobs(&self, repository: &Repository, calls: &[Call]) -> Vec<Job> {
        let family = self.part(repository).map_or("", |part| &part.stack.family);
        let suite_of =
            (self.kind == Aspect::Test && !self.has_tool_of(Aspect::Test)).then_some(family);
        // Around a known tool, a task's other programs mostly prepare for it.
        let only_tools = (self.command.rank != Rank::Workflow || self.command.is_script)
            && self.tools().next().is_some();
        let is_work =
            |it: &&Call| it.tool.is_some() || !(only_tools || role::is_install(&it.words));
        let working = calls.iter().filter(is_work);
        working.map(|call| Job::of(call, suite_of)).collect()
    }

    /// The project whose tools it uses.
    pub fn part<'a>(&self, repository: &'a Repository) -> Option<&'a Part> {
        let Command { text, dir, .. } = &self.command;
        let program = text.split(' ').next().unwrap_or_default();
        match self.tools().next() {
            _ if listed("npm npx pnpm yarn bun node", program) => {
                repository.part_at(dir, "javascript")
            }
            Some(tool) => repository.part_at(dir, &tool.family),
            None => repository
                .part_at(dir, "python")
                .or(repository.parts().iter().rfind(|it| it.folder.holds(dir))),
        }
    }
}
