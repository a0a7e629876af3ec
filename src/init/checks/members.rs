//! Checks from a script that the packages of a JavaScript workspace have.

use super::Chooser;
use crate::init::narrow::{Site, are_patterns, join};
use crate::init::proposal::Check;
use crate::project::calls::{Call, Program};
use crate::project::is_side_folder;
use crate::project::tools::{self, Kind, Tool};

impl Chooser<'_> {
    /// What the script comes down to, in all packages that have it.
    pub(super) fn in_members(&self, script: &str) -> Vec<(Option<&'static Tool>, Program)> {
        let (repository, folder) = (self.site.repository, self.site.folder);
        let mut found = Vec::new();
        for member in repository.folders() {
            if member == *folder || !folder.holds(&member) || is_side_folder(&member) {
                continue;
            }
            let manifest = repository.value(&member, "package.json");
            let text = manifest["scripts"][script].as_str().unwrap_or_default();
            let calls = self.tasks.within(&member).calls(text);
            found.extend(calls.iter().flat_map(Call::programs).map(|program| {
                let tool = self.tool(program).or_else(|| tools::find(program, repository, &member));
                (tool, program.clone())
            }));
        }
        found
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
        let is_unfit = programs.iter().any(|(tool, program)| {
            program.watches() || tool.is_some_and(|tool| tool.is_no_check(program))
        });
        if (programs.is_empty() && !is_nx_target) || is_unfit {
            return;
        }
        if let Some(check) = self.site.members(script, kind) {
            let tools = programs.iter().filter_map(|(tool, _)| Some((*tool)?.name.clone()));
            self.covered.extend(tools);
            let fix = programs.iter().any(|(_, program)| program.rewrites_files());
            self.add(Check { fix, ..check });
        }
    }
}

impl Site<'_> {
    /// A script of each changed package of a workspace, and of the packages that depend on one.
    fn members(&self, script: &str, kind: Kind) -> Option<Check> {
        let has = |file| self.repository.text(self.folder, file).is_some();
        let name = join(&[script]);
        let (changed, all) = if has("turbo.json") || has("turbo.jsonc") {
            let all = self.launched(&format!("turbo run {name} --continue"));
            (Some(format!("{all} --filter=\"...[$CHECKREIN_BASE]\"")), all)
        } else if has("nx.json") {
            let nx =
                |command| self.launched(&format!("nx {command} -t {name} --output-style=static"));
            (Some(nx("affected") + " --base=\"$CHECKREIN_BASE\""), nx("run-many"))
        } else {
            let all = format!("{} {name}", self.part.stack.run_members_script.as_ref()?);
            let changed =
                all.replacen("--recursive", "--filter \"...[$CHECKREIN_BASE]\" --filter '!{.}'", 1);
            ((changed != all).then_some(changed), all)
        };
        let mut check = self.check(script, kind, changed.clone().unwrap_or(all.clone()));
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
            let path = pattern.trim_start_matches("./").trim_end_matches('/');
            (!matches!(path, "" | ".")).then(|| format!("/{path}/**"))
        });
        let patterns: Vec<String> = inside.chain([Some("/*.*".into())]).collect::<Option<_>>()?;
        are_patterns(&patterns).then_some(patterns)
    }
}
