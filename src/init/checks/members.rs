//! Checks from a script that the packages of a JavaScript workspace have.

use std::collections::BTreeSet;

use super::Chooser;
use crate::config::RelativePath;
use crate::init::globs::{are_patterns, bare};
use crate::init::narrow::{Site, join};
use crate::init::proposal::Check;
use crate::project::calls::{Call, Program};
use crate::project::tools::{self, Kind, Tool};
use crate::project::{is_sample, is_side_folder};

impl Chooser<'_> {
    /// What the script comes down to, in all packages that have it.
    pub(super) fn in_members(&self, script: &str) -> Vec<(Option<&'static Tool>, Program)> {
        let (repository, folder) = (self.site.repository, self.site.folder);
        let mut found = Vec::new();
        for member in repository.folders() {
            if member == *folder || !folder.holds(&member) || is_side_folder(&member) {
                continue;
            }
            found.extend(self.in_member(&member, script));
        }
        found
    }

    fn in_member(
        &self,
        member: &RelativePath,
        script: &str,
    ) -> Vec<(Option<&'static Tool>, Program)> {
        let repository = self.site.repository;
        let manifest = repository.value(member, "package.json");
        let text = manifest["scripts"][script].as_str().unwrap_or_default();
        let calls = self.tasks.within(member).calls(text);
        let with_tool = |program: &Program| {
            (
                self.tool(program).or_else(|| tools::find(program, repository, member)),
                program.clone(),
            )
        };
        calls.iter().flat_map(Call::programs).map(with_tool).collect()
    }

    pub(super) fn members(&mut self, script: &str, kind: Option<Kind>) {
        let (repository, folder) = (self.site.repository, self.site.folder);
        let is_workspace = self.site.part.stack.run_script.is_some()
            && (!repository.member_patterns(folder).is_empty()
                || repository.text(folder, "nx.json").is_some());
        let Some(kind) =
            kind.filter(|kind| is_workspace && !(*kind == Kind::Test && self.has(Kind::Test)))
        else {
            return;
        };
        let programs = self.in_members(script);
        let nx_projects =
            repository.files_in(folder).filter(|path| path.ends_with("/project.json"));
        let is_nx_target = nx_projects.chain(["nx.json"]).any(|path| {
            repository
                .text(folder, path)
                .is_some_and(|text| text.contains(&format!("\"{script}\"")))
        });
        if (programs.is_empty() && !is_nx_target) || is_unfit(&programs) {
            return;
        }
        let aside = self.site.members_aside(script);
        let Some(check) = self.site.members(script, kind, &aside) else { return };
        for tool in programs.iter().filter_map(|(tool, _)| *tool) {
            self.covered.add(&tool.name, Vec::new());
        }
        let leaves_aside = check.run_all.is_some();
        self.add(Check { fix: rewrites_files(&programs), ..check });
        for side in aside.iter().filter(|pattern| leaves_aside && !is_examples(pattern)) {
            self.side_member(&folder.join(side), script, kind);
        }
    }

    /// It is checked for its own changes, not for those of the packages that it uses.
    fn side_member(&mut self, member: &RelativePath, script: &str, kind: Kind) {
        let programs = self.in_member(member, script);
        if let Some(runner) =
            self.site.part.stack.run_script.as_ref().filter(|_| !is_unfit(&programs))
        {
            let check = self.site.check(script, kind, format!("{runner} {}", join(&[script])));
            self.add(Check {
                dir: member.clone(),
                files: Vec::new(),
                fix: rewrites_files(&programs),
                ..check
            });
        }
    }
}

fn is_unfit(programs: &[(Option<&Tool>, Program)]) -> bool {
    programs.iter().any(|(tool, program)| {
        program.watches() || tool.is_some_and(|tool| tool.is_no_check(program))
    })
}

fn rewrites_files(programs: &[(Option<&Tool>, Program)]) -> bool {
    programs.iter().any(|(_, program)| program.rewrites_files())
}

fn is_examples(pattern: &str) -> bool {
    pattern.split('/').any(is_sample)
}

impl Site<'_> {
    /// The workspace's patterns for examples and for single side packages, where one of them has the script.
    /// A package of tests is never aside: it may hold the only ones.
    fn members_aside(&self, script: &str) -> Vec<String> {
        let has_script = |pattern: &str| {
            let files = self.repository.files_in(self.folder);
            let packages = files.filter_map(|path| path.strip_suffix("/package.json"));
            packages.filter(|package| fast_glob::glob_match(pattern, package)).any(|package| {
                self.repository.value(&self.folder.join(package), "package.json")["scripts"][script]
                    .is_string()
            })
        };
        let is_aside = |pattern: &&str| {
            let is_side = !pattern.contains(['*', '{'])
                && is_side_folder(&RelativePath::default().join(pattern));
            (is_side || is_examples(pattern))
                && !pattern.starts_with('!')
                && !pattern.contains("test")
                && has_script(pattern)
        };
        let patterns = self.repository.member_patterns(self.folder);
        let paths = patterns.iter().map(|pattern| bare(pattern));
        let shortened = |path: &str| match path.split_once('/') {
            Some((top, _)) if is_sample(top) => format!("{top}/**"),
            _ => path.to_owned(),
        };
        Vec::from_iter(paths.filter(is_aside).map(shortened).collect::<BTreeSet<_>>())
    }

    /// A script of each changed package of a workspace, and of the packages that depend on one.
    fn members(&self, script: &str, kind: Kind, aside: &[String]) -> Option<Check> {
        let filters: String = aside
            .iter()
            .map(|path| format!(" --filter={}", join(&[format!("!./{path}")])))
            .collect();
        let has = |file| self.repository.text(self.folder, file).is_some();
        let name = join(&[script]);
        let (changed, all) = if has("turbo.json") || has("turbo.jsonc") {
            let all = self.launched(&format!("turbo run {name} --continue{filters}"));
            (Some(format!("{all} --filter=\"...[$CHECKREIN_BASE]\"")), all)
        } else if has("nx.json") {
            let excluded =
                (!aside.is_empty()).then(|| format!(" --exclude={}", join(&[aside.join(",")])));
            let options =
                format!("-t {name} --output-style=static{}", excluded.unwrap_or_default());
            let nx = |command| self.launched(&format!("nx {command} {options}"));
            (Some(nx("affected") + " --base=\"$CHECKREIN_BASE\""), nx("run-many"))
        } else {
            let all = format!("{} {name}", self.part.stack.run_members_script.as_ref()?);
            let all = all.replacen("--recursive", &format!("--recursive{filters}"), 1);
            let changed =
                all.replacen("--recursive", "--filter \"...[$CHECKREIN_BASE]\" --filter '!{.}'", 1);
            ((changed != all).then_some(changed), all)
        };
        let mut check = self.check(script, kind, changed.clone().unwrap_or(all.clone()));
        // Two runs at once would build the same dependencies into the same folders.
        let builds_dependencies =
            |file| self.repository.text(self.folder, file).is_some_and(|text| text.contains("\"^"));
        check.lock = ["turbo.json", "turbo.jsonc", "nx.json"]
            .into_iter()
            .any(builds_dependencies)
            .then_some("packages");
        if changed.is_some() {
            check.inputs =
                ["/*.*".to_owned()].into_iter().chain(self.untested.iter().cloned()).collect();
            check.run_all = Some(all);
        } else if kind < Kind::Types {
            check.files = self.members_and_top().unwrap_or_default();
        }
        Some(check)
    }

    /// Patterns for a workspace's packages and the files at its top, unless the top is a package too.
    fn members_and_top(&self) -> Option<Vec<String>> {
        let members = self.repository.member_patterns(self.folder);
        let inside = members.iter().filter(|pattern| !pattern.starts_with('!')).map(|pattern| {
            let path = bare(pattern);
            (!matches!(path, "" | ".")).then(|| format!("/{path}/**"))
        });
        let patterns: Vec<String> = inside.chain([Some("/*.*".into())]).collect::<Option<_>>()?;
        are_patterns(&patterns).then_some(patterns)
    }
}
