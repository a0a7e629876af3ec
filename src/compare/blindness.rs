//! Whether a failing run stopped before it could see the work.

use std::collections::HashSet;

use super::{Run, findings};
use crate::process::NOT_FOUND;
use crate::report::{self, Trouble, place};
use crate::suites::{Evidence, Framework, State, Test};
use crate::text::{clip, has_any, some_of};

/// Words with which a tool says that it gave up, each with what that means.
const STOPS: [(&str, &str); 14] = [
    ("Parsing error: ", "it cannot parse a file"),
    ("invalid-syntax", "it cannot parse a file"),
    ("Failed to parse ", "it cannot parse a file"),
    (". SKIPPED", "Maven skips the modules that need a failed one"),
    ("errors prevented further checking", "mypy checks nothing past this error"),
    ("error[E0", "the code does not compile"),
    ("[build failed]", "the code does not compile"),
    ("vet: ", "the code does not compile"),
    ("Oops! Something went wrong", "ESLint could not start"),
    ("not run due to", "it stops at its first failure. Add `--no-fail-fast` to keep it going"),
    (
        "RECURSIVE_RUN_FIRST_FAIL",
        "pnpm stops at the first package that fails. Add `--no-bail --no-sort` to keep it going",
    ),
    (
        "stopping after ",
        "it stops at its first failures. Remove `-x` or `--maxfail` to keep it going",
    ),
    ("Interrupted: ", "pytest ran no test. Add `--continue-on-collection-errors` to keep it going"),
    ("INTERNALERROR>", "pytest crashed"),
];
/// These keep a tool from starting on the code. They count only near the output's start.
const CANNOT_START: [Trouble; 3] =
    [Trouble::Misuse, Trouble::MissingProgram, Trouble::MissingPackage];
/// Options with which a runner whose report does not tell ends at its first failure.
const FAIL_FAST: [&str; 3] = ["-failfast", "--failfast", "--bail"];

/// The cause, in words for the user. `script` is the check's.
pub fn of_failure(run: &Run, script: &str) -> Option<String> {
    let (evidence, lines) = (&run.evidence, run.output().lines());
    let gist = || report::gist(run.output());
    let quote = |line: &str| clip(line.trim(), 200).into_owned();
    let broken = || evidence.failures().filter(|(_, test)| test.state == State::Broken);
    let why = |Test { cause, .. }: &Test| {
        let error = cause.lines().rfind(|it| it.contains("rror"));
        quote(error.or(cause.lines().next()).unwrap_or_default())
    };

    if let Some(failure) = run.failure.as_ref().filter(|_| run.has_timed_out()) {
        return Some(format!("it never ends ({})", failure.ending));
    }
    if run.exit_code() == NOT_FOUND {
        let last = quote(lines.last().unwrap_or_default());
        return Some(format!("its program is not installed ({last})"));
    }
    if let Some(command) = &evidence.unreached {
        let command = clip(command.trim(), 80);
        return Some(format!(
            "`{command}` never runs, because a command before it fails. Make them two checks"
        ));
    }
    if let Some(stopped) = evidence.suites.iter().find_map(|suite| suite.stopped.as_ref()) {
        let cause = broken().next().map(|(id, test)| format!("{}: {}", id.group, why(test)));
        let cause = cause.or_else(|| (!evidence.has_run_a_test()).then(gist));
        return Some(cause.map_or(stopped.clone(), |cause| format!("{stopped} ({cause})")));
    }
    let mut hidden = broken().map(|(id, test)| format!("{} ({})", id.full_name(), why(test)));
    if let Some(first) = hidden.next() {
        let others = broken().skip(1).map(|(id, _)| id.full_name());
        let all = some_of(Vec::from_iter([first].into_iter().chain(others)));
        return Some(format!("the tests of {all} cannot run"));
    }
    let of_tests: HashSet<_> =
        evidence.failures().flat_map(|(_, test)| test.output.lines().map(str::trim)).collect();
    let mut own_lines = lines.clone().filter(|line| !of_tests.contains(line.trim()));
    let says = |line: &str, sign: &str| {
        let is_inside_word = |at: usize| {
            sign.starts_with(char::is_alphabetic) && line[..at].ends_with(char::is_alphabetic)
        };
        line.match_indices(sign).any(|(at, _)| !is_inside_word(at))
    };
    if let Some((line, meaning)) =
        own_lines.find_map(|line| Some((line, STOPS.iter().find(|(sign, _)| says(line, sign))?.1)))
    {
        let (lints, _) = findings::lints::extract(run.output());
        let lint = lints.iter().find(|it| it.text.contains(line) && place::of(line).is_none());
        let file = lint.map(|it| format!("{}: ", it.file)).unwrap_or_default();
        let file = file.replace(&format!("{}/", run.root), "");
        return Some(format!("{meaning} ({file}{})", quote(line)));
    }
    let echoed: Vec<&str> =
        lines.clone().take(8).map(|line| line.trim_start_matches(['>', '$', ' '])).collect();
    let has_tests = evidence.has_run_a_test();
    let commands = || [script].into_iter().chain(echoed.iter().copied());
    if let Some(cause) = stopped_by_launcher(run, script) {
        return Some(cause);
    }
    if has_tests {
        let words = || commands().flat_map(str::split_whitespace);
        let is_short =
            |word: &str| word == "-f" && evidence.suites[0].framework == Framework::Unittest;
        let option = words().find(|word| FAIL_FAST.contains(word) || is_short(word));
        return option
            .map(|it| format!("it stops at its first failure. Remove `{it}` to keep it going"));
    }
    let is_syntax_code = |it: &str| it.find(':') == Some(4) && it.starts_with(['1', '5']);
    let is_syntax_error =
        |it: &str| it.split_once("error TS").is_some_and(|it| is_syntax_code(it.1));
    if let Some(line) = lines.clone().find(|line| is_syntax_error(line)) {
        return Some(format!("tsc checks no types past this error ({})", quote(line)));
    }
    if findings::shows_tests(run.output()) {
        return None;
    }
    if let Some(line) = Trouble::NoNetwork.line_in(run.output()) {
        return Some(format!("it cannot download what it needs ({})", quote(line)));
    }
    let says_so =
        |line: &&str| place::of(line).is_none() && CANNOT_START.iter().any(|it| it.is_in(line));
    if let Some(line) = lines.take(12).filter(says_so).last() {
        return Some(format!("it cannot start ({})", quote(line)));
    }
    if let Some(error) = crash(run.output()) {
        return Some(format!("it crashes ({})", quote(error)));
    }
    let is_suite =
        !evidence.suites.is_empty() || commands().any(|it| Framework::started_by(it).is_some());
    is_suite.then(|| format!("it ran no test ({})", gist()))
}

/// By a runner's report, or else by its output.
pub fn has_run_a_test(evidence: &Evidence, output: &str) -> bool {
    evidence.has_run_a_test() || findings::shows_tests(output)
}

/// The error with which an installed tool died in its own code, before it had reported anything.
fn crash(output: &str) -> Option<&str> {
    let mut lines = output.lines();
    let starts = ["TypeError: ", "ReferenceError: ", "Traceback (most recent call last)"];
    let start =
        lines.by_ref().take(12).find(|line| starts.iter().any(|it| line.starts_with(it)))?;
    let (error, innermost) = if start.starts_with("Traceback") {
        let frames = lines.clone().take_while(|line| line.starts_with(' '));
        let innermost = frames.filter(|line| line.starts_with("  File ")).last()?;
        (lines.find(|line| !line.starts_with(' '))?, innermost)
    } else {
        (start, lines.find(|line| line.starts_with("    at "))?)
    };
    has_any(innermost, &["node_modules", "site-packages"]).then_some(error)
}

/// A package script or `make` ends at its first failure, and says which command or target that was.
fn stopped_by_launcher(run: &Run, script: &str) -> Option<String> {
    let mut lines = run.output().lines();
    let echoed =
        lines.clone().take(8).filter_map(|it| it.strip_prefix("> ").or(it.strip_prefix("$ ")));
    if let Some((_, last)) = echoed.filter_map(|line| line.rsplit_once(" && ")).next() {
        let has_failing_test = run.evidence.has_failures() || findings::shows_tests(run.output());
        let name = last.split(' ').next_back().unwrap_or_default();
        let mut calls = run.output().lines().filter_map(|it| it.strip_prefix("> "));
        let is_echoed =
            calls.any(|it| it == name || it.ends_with(&format!(" {name}")) && !it.contains("&&"));
        let is_runner = || Framework::started_by(last).is_some() || last.contains("test");
        let has_run = is_echoed || (has_failing_test && is_runner());
        let (last, advice) = (clip(last, 80), "Make it a check of its own");
        return (!has_run)
            .then(|| format!("`{last}` may never run, because it comes after `&&`. {advice}"));
    }
    let failed = lines
        .find_map(|line| line.strip_prefix("make: *** [")?.split_once(']')?.0.rsplit(' ').next())?;
    let words: Vec<_> = script.split_whitespace().collect();
    let keeps_going = words.contains(&"-k") || words.contains(&"--keep-going");
    let goal = words.last().filter(|_| words[0] == "make" && words.len() > 1 && !keeps_going)?;
    (failed != *goal && !run.evidence.has_run_a_test())
        .then(|| format!("make stops at the target `{failed}`. Add `-k` to keep it going"))
}
