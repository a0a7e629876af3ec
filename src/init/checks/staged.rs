//! Checks from the commands of lefthook and lint-staged.

use super::Chooser;
use crate::init::narrow::are_patterns;
use crate::init::proposal::Check;
use crate::project::calls::Call;
use crate::project::gates::StagedCommand;
use crate::project::tools::Kind;

impl Chooser<'_> {
    pub(super) fn staged(&mut self, command: StagedCommand) {
        let calls = self.tasks.calls(&command.run.replace("{files}", ""));
        let program = calls
            .iter()
            .find_map(|call| if let Call::Program(program) = call { Some(program) } else { None });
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
        if let Some(same) =
            self.chosen.iter_mut().find(|check| check.run == run && check.on.is_none())
        {
            if let Some((_, formatter)) = self
                .on_edit
                .as_mut()
                .filter(|(_, formatter)| formatter.name.starts_with(&same.name))
            {
                formatter.files.extend(command.globs.clone());
            }
            return same.files.extend(command.globs);
        }
        let name = tool
            .map(|tool| tool.name.as_str())
            .or(program.map(|program| program.words[0].as_str()))
            .unwrap_or("hook");
        let fix = program.is_some_and(|program| {
            program.rewrites_files() || tool.is_some_and(|tool| tool.rewrites_files(program))
        });
        let check = Check {
            files: command.globs,
            fix,
            ..self.site.check(name, tool.map_or(Kind::Lint, |tool| tool.kind), run)
        };
        match tool {
            Some(tool) => {
                self.staged.push(check.name.clone());
                self.add_with_formatter(tool, check);
            }
            None => self.add(check),
        }
    }

    /// A git hook's check also gets the files on which a task or a workflow runs the same tool.
    pub(super) fn widen_staged(&mut self, wider: Check) {
        let Some(at) = self.staged.iter().position(|name| *name == wider.name) else { return };
        self.staged.remove(at);
        let mut own = self.chosen.iter_mut().filter(|check| check.name == wider.name);
        // With several, each has options of its own for its files.
        if let (Some(check), None) = (own.next(), own.next())
            && wider.run.contains("{files}")
        {
            check.files = match wider.files.is_empty() || check.files.is_empty() {
                true => Vec::new(),
                false => {
                    check.files.retain(|glob| !wider.files.contains(glob));
                    [wider.files, std::mem::take(&mut check.files)].concat()
                }
            };
        }
    }
}
