//! Keeps a build together with the tools that read it. Alone, they would judge an earlier tree's output.

use std::ops::Range;

use super::Chooser;
use super::names::is_no_check;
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
        let name = self.known(&calls).iter().max_by_key(|(tool, _)| tool.kind)?.0.name.clone();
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
        let has_suite =
            self.known(&calls[start..end]).iter().any(|(tool, _)| tool.kind == Kind::Test);
        (!(has_suite && self.has(Kind::Test))).then_some(start..end)
    }

    fn reads_build(&self, call: &Call) -> bool {
        self.known(std::slice::from_ref(call)).into_iter().any(|(tool, program)| {
            tool.may_read_build() && !tool.is_no_check(program) && self.is_wanted(tool, &[])
        })
    }

    fn command(&self, call: &Call) -> Option<String> {
        match call {
            Call::Task(task) => Some(task.command.clone()),
            Call::Program(program) if program.is_plain && program.variables.is_empty() => {
                Some(self.site.as_written(program))
            }
            _ => None,
        }
    }
}
