//! Turns failed commands into a text that an agent can act on, within a fixed size.

pub mod clean;
mod excerpt;
mod failure_lines;
mod phrases;
pub mod place;

use std::path::PathBuf;

use crate::process::{CANNOT_RUN, Ending, Log, NOT_FOUND};
use crate::text::clip;

pub use phrases::Trouble;

/// Agents pass on about 10,000 characters whole.
pub const MAX_BYTES: usize = 9000;

#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct Failure {
    /// What failed, as the start of a sentence: "Check `lint`".
    pub subject: String,
    pub command: String,
    pub ending: Ending,
    /// Clean text.
    pub output: String,
    /// Nothing of the output was dropped for its length.
    pub is_uncut: bool,
    /// What the comparison with the code before says.
    pub remark: Option<String>,
    /// A command that runs just the failing tests.
    pub rerun: Option<String>,
    pub log: Option<PathBuf>,
    /// It succeeded, but only by rewriting the files that `output` lists.
    pub has_rewritten: bool,
}

impl Failure {
    pub fn new(subject: String, command: &str, ending: Ending, log: Log) -> Self {
        let is_uncut = log.is_uncut();
        let (output, log) = log.finish();
        let (command, output) = (command.trim().to_owned(), clean::text(&output));
        let (remark, rerun, has_rewritten) = Default::default();
        Self { subject, command, ending, output, is_uncut, remark, rerun, log, has_rewritten }
    }

    pub fn for_rewriting(subject: String, command: &str, files: String) -> Self {
        let failure = Self::new(subject, command, Ending::Exited(0), Log::default());
        Self { output: files, has_rewritten: true, ..failure }
    }

    pub fn cause(&self) -> String {
        match &self.ending {
            _ if self.has_rewritten => "it had to rewrite these files".into(),
            Ending::Exited(0) => {
                "exit status 0, but it printed output and has fail-on-output".into()
            }
            ending => ending.to_string(),
        }
    }

    pub fn gist(&self) -> String {
        gist(&self.output)
    }

    /// The line which says that a program or a dependency is missing, or was out of reach.
    pub fn start_up_error(&self) -> Option<&str> {
        let is_missing = matches!(self.ending.code(), Some(CANNOT_RUN | NOT_FOUND));
        let troubles = [Trouble::MissingProgram, Trouble::MissingPackage, Trouble::Refused];
        let mut troubles = troubles.into_iter().chain(is_missing.then_some(Trouble::MissingFile));
        troubles.find_map(|it| it.line_in(&self.output))
    }

    pub fn excerpt(&self, room: usize) -> String {
        excerpt::fit(&self.output, room)
    }

    pub fn shortened(mut self, room: usize) -> Self {
        self.output = self.excerpt(room);
        self
    }

    /// The lines before the output, and those after it.
    fn frame(&self, command_room: usize) -> (String, String) {
        let command = clip(&self.command, command_room);
        let heading = format!("{} failed ({}).\n$ {command}\n", self.subject, self.cause());
        let footing = match &self.log {
            _ if self.output.is_empty() => "It printed nothing.\n".to_owned(),
            Some(log) => format!("Full log: {}\n", log.display()),
            None => String::new(),
        };
        let remark = self.remark.as_ref().map(|remark| format!("{remark}\n"));
        let rerun = self.rerun.as_ref().filter(|command| command.len() <= command_room);
        let rerun = rerun.map(|command| format!("To run just these tests: {command}\n"));
        (heading, rerun.unwrap_or_default() + &remark.unwrap_or_default() + &footing)
    }
}

/// The one line of `output` that says the most.
pub fn gist(output: &str) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let ranked = failure_lines::rank(&lines).concat();
    let ranked: Vec<&str> = ranked.into_iter().map(|index| lines[index].trim()).collect();
    let test = ranked.iter().find(|line| failure_lines::names_failed_test(line));
    // A package may have that word in its name.
    let says_error = |line: &&&str| line.to_lowercase().contains("error") && !names_a_package(line);
    let error = ranked.iter().find(says_error);
    let telling = test.or(error).or(ranked.first()).copied();
    clip(telling.or(lines.last().copied()).unwrap_or("it printed nothing").trim(), 160).into_owned()
}

fn names_a_package(line: &str) -> bool {
    ["Compiling ", "Checking ", "Download"].iter().any(|start| line.starts_with(start))
}

/// The texts one after another, each cut to its share so that none crowds out the others.
pub fn shared_out(texts: &[&str]) -> String {
    let share = ((MAX_BYTES - 1500) / texts.len().max(1)).max(500);
    texts.iter().map(|text| excerpt::fit(text, share)).collect()
}

/// Every failure, then `closing`, in at most `room` bytes. Short outputs leave their share to long ones.
pub fn render(failures: &[&Failure], closing: &str, room: usize) -> String {
    let command_room = (room / 4 / failures.len().max(1)).clamp(60, 1000);
    let frames: Vec<_> = failures.iter().map(|failure| failure.frame(command_room)).collect();
    let framing: usize =
        frames.iter().map(|(heading, footing)| heading.len() + footing.len() + 1).sum();
    let Some(mut left) = room.checked_sub(framing + closing.len()) else {
        let line = |it: &&Failure| format!("{} failed ({}).\n", it.subject, it.cause());
        let lines = failures.iter().map(line);
        return clip(&(lines.collect::<String>() + closing), room).into_owned();
    };

    let mut shortest_first: Vec<usize> = (0..failures.len()).collect();
    shortest_first.sort_by_key(|&index| failures[index].output.len());
    let mut sections = vec![String::new(); failures.len()];
    for (done, index) in shortest_first.into_iter().enumerate() {
        let excerpt = failures[index].excerpt(left / (failures.len() - done));
        left -= excerpt.len();
        let (heading, footing) = &frames[index];
        sections[index] = format!("{heading}{excerpt}{footing}\n");
    }
    (sections.concat() + closing).trim_end().to_owned()
}
