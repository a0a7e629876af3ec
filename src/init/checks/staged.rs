//! Checks from the commands of lefthook and lint-staged.

use super::Chooser;
use crate::init::globs::{are_patterns, with_braces};
use crate::init::proposal::Check;
use crate::project::calls::Call;
use crate::project::gates::StagedCommand;
use crate::project::tools::Kind;

impl Chooser<'_> {
    pub(super) fn staged(&mut self, mut command: StagedCommand) {
        command.globs.iter_mut().for_each(|glob| *glob = with_braces(glob));
        let calls = self.tasks.calls(&command.run.replace("{files}", ""));
        let programs: Vec<_> = calls.iter().flat_map(Call::programs).collect();
        let task = calls.iter().find_map(Call::task);
        let program = programs.first().copied().filter(|_| task.is_none() || programs.len() == 1);
        let tool = program.and_then(|program| self.tool(program));
        if tool.is_some_and(|tool| tool.kind == Kind::Test)
            || (command.needs_launcher && self.site.part.stack.run_script.is_none())
            || !are_patterns(&command.globs)
        {
            return;
        }
        let narrowed = tool
            .zip(program)
            .filter(|(tool, _)| command.needs_launcher && tool.on_files.is_some())
            .map(|(tool, program)| self.site.direct(tool, program).run);
        let run = narrowed.unwrap_or_else(|| {
            if command.needs_launcher { self.site.launched(&command.run) } else { command.run }
        });
        let name = tool
            .map(|tool| tool.name.as_str())
            .or(task.map(|task| task.name.as_str()))
            .or(program.map(|program| program.words[0].as_str()))
            .unwrap_or("hook");
        let fix = programs.iter().any(|own| {
            self.tool(own).map_or(own.rewrites_files(), |tool| tool.rewrites_files(own))
        });
        let check = Check {
            files: command.globs,
            fix,
            ..self.site.check(name, tool.map_or(Kind::Lint, |tool| tool.kind), run)
        };
        match tool {
            Some(tool) => {
                self.staged.insert(check.name.clone());
                self.add_with_formatter(tool, Vec::new(), check);
            }
            None => self.add(check),
        }
    }

    /// A git hook's check also gets the files on which a task or a workflow runs the same tool.
    pub(super) fn widen_staged(&mut self, wider: Check) {
        if !self.staged.remove(&wider.name) {
            return;
        }
        let mut own = self.chosen.iter_mut().filter(|check| check.name == wider.name);
        // With several, each has options of its own for its files.
        if let (Some(check), None) = (own.next(), own.next())
            && wider.run.contains("{files}")
        {
            check.widen(wider.files);
        }
    }
}
