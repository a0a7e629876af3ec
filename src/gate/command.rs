//! Works out what a shell command would commit and push, without running it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::push::Push;
use super::shipment::Shipment;
use crate::check::Base;
use crate::config::Moment;
use crate::git::{Git, Stage};
use crate::guard::GitCall;
use crate::shell::options::listed;
use crate::shell::{Dialect, effects};
use crate::workspace::Workspace;

/// No alias can have one of these names, so git is not asked about them.
const BUILT_IN: &str = "add am apply bisect blame branch cat-file check-ignore checkout cherry-pick clean clone commit \
    config describe diff fetch grep help init log ls-files ls-remote ls-tree merge merge-base mv pull push rebase \
    reflog remote reset restore rev-list rev-parse revert rm shortlog show stage stash status submodule switch \
    tag version worktree";
/// These change neither the index nor a commit, or in a way that is played through here.
const FORESEEN: &str = "add stage commit push fetch branch tag remote config";
const MOST_ALIASES: usize = 8;

/// The calls that `call` stands for: itself, unless it is an alias.
pub fn expand(git: Git, call: GitCall) -> Vec<GitCall> {
    expand_within(git, call, MOST_ALIASES)
}

fn expand_within(git: Git, call: GitCall, depth: usize) -> Vec<GitCall> {
    if depth == 0 || listed(BUILT_IN, &call.subcommand) {
        return vec![call];
    }
    let aliases = git.settings(&[], r"^alias\.").unwrap_or_default();
    let name = format!("alias.{}", call.subcommand.to_lowercase());
    let Some((_, text)) = aliases.into_iter().rfind(|(own, _)| *own == name) else {
        return vec![call];
    };
    let args: Vec<_> = call.args.iter().map(|arg| crate::shell::quote(arg)).collect();
    let script = text.strip_prefix('!').map_or_else(|| format!("git {text}"), str::to_owned);
    let started =
        effects::programs_started(&format!("{script} {}", args.join(" ")), Dialect::Posix);
    let calls = started.iter().flatten().filter_map(GitCall::of);
    calls.flat_map(|call| expand_within(git, call, depth - 1)).collect()
}

/// Whether `Rehearsal` knows all that this call does to what is committed.
pub fn is_foreseen(call: &GitCall) -> bool {
    listed(FORESEEN, &call.subcommand) && call.is_known()
}

/// Plays a command's calls of git through in a private index.
pub struct Rehearsal<'a> {
    workspace: &'a Workspace,
    stage: Stage<'a>,
    /// What `HEAD` stands for, after any `git switch`.
    head: String,
    /// The branches and tags that the command makes, each with where it starts.
    made: HashMap<String, String>,
    /// The command has committed what `stage` holds.
    has_committed: bool,
}

impl<'a> Rehearsal<'a> {
    pub fn begin(workspace: &'a Workspace) -> Result<Self> {
        let stage = Stage::new(workspace.git(), None)?;
        let (head, made) = ("HEAD".to_owned(), HashMap::new());
        Ok(Self { workspace, stage, head, made, has_committed: false })
    }

    /// What the call ships, if a check at that moment could care.
    pub fn play(&mut self, call: &GitCall, folder: PathBuf) -> Result<Vec<Shipment>> {
        let (workspace, git) = (self.workspace, self.workspace.git());
        let is_gated =
            |moment| workspace.config.check.iter().any(|check| check.on.contains(&moment));
        if call.commits() {
            self.stage_for_commit(call, &folder)?;
            self.has_committed = true;
            if is_gated(Moment::Commit) {
                let base = Base::find(git, workspace.config.base.as_deref(), None)?;
                return Ok(vec![Shipment::commit(workspace, &self.stage, base)?]);
            }
        } else if call.pushes() && is_gated(Moment::Push) {
            return self.pushed(call);
        } else if listed("switch checkout", &call.subcommand) {
            let target = call.operands.first().filter(|_| !call.args.contains(&"--".to_owned()));
            let target =
                target.map(|name| self.meaning_of(if name == "-" { "@{-1}" } else { name }));
            if let Some(name) = target.filter(|name| matches!(git.commit(name), Ok(Some(_)))) {
                self.head = name;
            }
            let made = call.value("-b -B -c -C --create");
            self.made.extend(made.map(|name| (name.to_owned(), self.head.clone())));
        } else if let ("branch" | "tag", [name, start @ ..]) =
            (call.subcommand.as_str(), &call.operands[..])
        {
            let start = self.meaning_of(start.first().map_or("HEAD", String::as_str));
            self.made
                .extend((!call.has("-d -D --delete -l --list")).then(|| (name.clone(), start)));
        } else {
            self.stage_as(call, &folder);
        }
        Ok(Vec::new())
    }

    /// What `name` stands for at this point of the command.
    fn meaning_of(&self, name: &str) -> String {
        let short = name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/");
        if name == "HEAD" {
            self.head.clone()
        } else {
            self.made.get(short).map_or(name, String::as_str).to_owned()
        }
    }

    /// A call that fails here would fail for the agent too, and stage nothing.
    fn stage_as(&self, call: &GitCall, folder: &Path) {
        let run = |start: &[&str], rest: &[String]| {
            let args: Vec<_> =
                start.iter().copied().chain(rest.iter().map(String::as_str)).collect();
            self.stage.run(folder, &args).is_ok()
        };
        let is_picked = call.has("-p --patch -i --interactive -e --edit");
        match call.subcommand.as_str() {
            "add" | "stage" if !call.is_known() => _ = run(&["add", "--all"], &[]),
            "add" | "stage" if is_picked => _ = run(&["add", "--update", "--"], &call.operands),
            // One of the files may not exist yet, if the command itself makes it.
            "add" | "stage" if !run(&["add"], &call.args) => {
                call.operands.chunks(1).take(50).for_each(|path| _ = run(&["add", "--"], path));
            }
            "rm" => _ = run(&["rm", "--cached", "--force", "--ignore-unmatch"], &call.args),
            "restore" if call.has("--staged -S") => {
                _ = run(&["restore", "--staged", "--"], &call.operands)
            }
            "reset" if !call.has("--soft --hard --merge --keep") => {
                let paths =
                    call.operands.strip_prefix(&["HEAD".to_owned()]).unwrap_or(&call.operands);
                let all: &[&str] = if paths.is_empty() { &[":/"] } else { &[] };
                run(&[&["restore", "--staged", "--"], all].concat(), paths);
            }
            _ => {}
        }
    }

    fn stage_for_commit(&self, call: &GitCall, folder: &Path) -> Result<()> {
        let paths: Vec<_> = call.operands.iter().map(String::as_str).collect();
        if call.has("-a --all -p --patch --interactive --pathspec-from-file") || !call.is_known() {
            self.stage.run(self.workspace.root(), &["add", "--update"])?;
        } else if call.has("-i --include") {
            let _ = self.stage.run(folder, &[&["add", "--update", "--"], &paths[..]].concat());
        } else if !paths.is_empty() {
            self.stage.keep_only(folder, &paths, &Base::head(self.workspace.git())?.commit)?;
        }
        Ok(())
    }

    fn pushed(&self, call: &GitCall) -> Result<Vec<Shipment>> {
        let (workspace, git) = (self.workspace, self.workspace.git());
        let named = call.operands.first().map(String::as_str).or(call.value("--repo"));
        let push = Push::to(git, named.filter(|name| effects::is_known(name)))?;
        let own = [Some("HEAD".to_owned()), Some("@".to_owned()), git.current_branch()?];
        let mut shipments = Vec::new();
        let takes_all = call.has("--all --branches --tags --mirror --follow-tags");
        let made = if takes_all { self.made.keys().cloned().collect() } else { Vec::new() };
        for source in push.sources(call)?.into_iter().chain(made) {
            let source = &self.meaning_of(&source);
            let name = source.trim_start_matches("refs/heads/");
            // What does not exist yet is made in some other way by this very command.
            let tip = git.commit(source)?;
            let is_head = tip.is_none() || own.iter().flatten().any(|own| own == name);
            let Some(tip) = tip.or(git.commit("HEAD")?) else { continue };
            if is_head && self.has_committed {
                let base = push.base(workspace, &tip)?;
                shipments.push(Shipment::commit_and_push(workspace, &self.stage, base)?);
            } else {
                shipments.extend(push.of(workspace, &tip)?);
            }
        }
        Ok(shipments)
    }
}
