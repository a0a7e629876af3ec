//! A finished command.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use regex_lite::Regex;
use serde_json::Value;

pub struct Run {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    top: PathBuf,
}

impl Run {
    pub fn start(command: &mut Command, input: &[u8]) -> Child {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        // It may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input);
        child
    }

    pub fn finish(child: Child, top: &Path) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            top: top.to_owned(),
        }
    }

    pub fn of(command: &mut Command, input: &[u8], top: &Path) -> Self {
        Self::finish(Self::start(command, input), top)
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, 0, "{self}");
        self.stdout
    }

    /// All that it printed, given that it ended with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32) -> String {
        assert_eq!(self.code, code, "{self}");
        self.scrub(&format!("{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{self}"))
    }

    /// Replaces what differs from run to run.
    pub fn scrub(&self, text: &str) -> String {
        let top = self.top.to_str().unwrap();
        let text = text.replace(&format!("{top}/my project"), "/project").replace(top, "/scratch");
        let varying = [
            (r"\d{4}-\d\d-\d\dT[\d:]+Z", "[time]"),
            (r"\b([0-9a-f]{12}|[0-9a-f]{40})\b", "[commit]"),
            (r"\((\d+ ms|\d+\.\d s)\)", "([took])"),
            (r" +(\d+ ms|\d+\.\d s)  ", " [took]  "),
            (r#""duration_ms": \d+"#, r#""duration_ms": 0"#),
        ];
        varying.iter().fold(text, |text, (pattern, fixed)| {
            Regex::new(pattern).unwrap().replace_all(&text, *fixed).into()
        })
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("exit status {}\n{}{}", self.code, self.stdout, self.stderr);
        formatter.write_str(&self.scrub(&text))
    }
}
