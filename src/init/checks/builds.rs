//! Keeps a build together with the tools that read it. Alone, they would judge an earlier tree's output.

use std::ops::Range;

use super::Chooser;
use super::names::is_no_check;
use crate::init::narrow::join_as;
use crate::project::calls::{Call, Runner, Task};
use crate::project::tools::Kind;

impl Chooser<'_> {
    /// The stretch of `task` from its build to the last tool that reads it, and the calls around that.
    pub(super) fn behind_build(&self, task: &Task) -> Option<(Task, Vec<Call>)> {
        let stretch = self.stretch(&task.calls)?;
        let mut others = task.calls.clone();
        let calls: Vec<Call> = others.drain(stretch).collect();
        let commands: Option<Vec<_>> = calls.iter().map(|call| self.command(call)).collect();
        let can_part = task.runner == Runner::Package && !others.is_empty();
        let Some(commands) = commands.filter(|_| can_part) else {
            return Some((task.clone(), Vec::new()));
        };
        let tools = calls.iter().flat_map(Call::programs).filter_map(|program| self.tool(program));
        let name = tools.max_by_key(|tool| tool.kind)?.name.clone();
        Some((Task { name, command: commands.join(" && "), runner: task.runner, calls }, others))
    }

    fn stretch(&self, calls: &[Call]) -> Option<Range<usize>> {
        let build = calls.iter().position(Call::builds)?;
        let needs_it = |call: &Call| self.reads_build(call) && !call.builds();
        let reader = calls.iter().rposition(needs_it).filter(|at| *at > build)?;
        // What follows and is unknown may read the build too.
        let is_unknown =
            |call: &&Call| matches!(call, Call::Program(own) if self.tool(own).is_none());
        let end = reader + 1 + calls[reader + 1..].iter().take_while(is_unknown).count();
        let prepares = |call: &Call| match call {
            Call::Task(task) => is_no_check(&task.name),
            Call::Program(program) => program.is_chore() && !program.installs(),
            Call::Members(_) => false,
        };
        let start = build - calls[..build].iter().rev().take_while(|call| prepares(call)).count();
        let programs = calls[start..end].iter().flat_map(Call::programs);
        let has_suite =
            programs.filter_map(|own| self.tool(own)).any(|tool| tool.kind == Kind::Test);
        (!(has_suite && self.has(Kind::Test))).then_some(start..end)
    }

    fn reads_build(&self, call: &Call) -> bool {
        call.programs().into_iter().any(|program| {
            self.tool(program).is_some_and(|tool| {
                tool.may_read_build() && !tool.is_no_check(program) && self.is_wanted(tool, &[])
            })
        })
    }

    fn command(&self, call: &Call) -> Option<String> {
        match call {
            Call::Task(task) => Some(task.command.clone()),
            Call::Program(program) if program.is_plain && program.variables.is_empty() => {
                Some(self.site.launched_as(program, &join_as(program, &program.words)))
            }
            _ => None,
        }
    }
}
