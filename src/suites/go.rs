//! Reads the output of `go test`: plain, with `-v`, or with `-json`.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use serde::Deserialize;

use super::{Framework, State, Suite, Test, joined};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct JsonLine {
    #[serde(default, alias = "ImportPath")]
    package: String,
    #[serde(default)]
    output: String,
}

pub fn read(lines: &[&str]) -> Vec<Suite> {
    // With `-json`, packages take turns line by line, and each line carries some of the plain text.
    let mut packages: BTreeMap<_, String> = BTreeMap::new();
    for line in lines.iter().filter(|line| line.starts_with('{') && line.contains("\"Action\":")) {
        if let Ok(JsonLine { package, output }) = serde_json::from_str(line) {
            let is_build = line.contains("\"ImportPath\":");
            *packages.entry((!is_build, package)).or_default() += &output;
        }
    }
    let unpacked: Vec<&str> = packages.values().flat_map(|text| text.lines()).collect();
    let lines = if unpacked.is_empty() { lines } else { &unpacked };

    let mut suite = Suite { unnamed_passes: None, ..Suite::of(Framework::Go) };
    let (mut start, mut has_package) = (0, false);
    let mut build_errors: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut building = None;
    for (at, line) in lines.iter().enumerate() {
        let fields: Vec<&str> = line.split('\t').map(str::trim).collect();
        let [verdict @ ("ok" | "FAIL" | "?"), package, ..] = fields[..] else {
            match line.strip_prefix("# ") {
                Some(title) => building = title.trim_start_matches('[').split([' ', ']']).next(),
                None if line.starts_with('\t')
                    || line.contains(".go:") && !line.starts_with(' ') =>
                {
                    building.iter().for_each(|it| build_errors.entry(it).or_default().push(line));
                }
                None => building = None,
            }
            continue;
        };
        let own = &lines[mem::replace(&mut start, at + 1)..at];
        (building, has_package) =
            (None, has_package || fields.len() > 2 || line.ends_with("failed]"));
        if let Some((package, _)) = package.split_once(" [").filter(|_| verdict == "FAIL") {
            let own = [package.to_owned(), format!("{package}_test")];
            let mut errors: Vec<_> = build_errors.iter().collect();
            // Without errors of its own, it is a package that it imports which does not build.
            if own.iter().any(|name| build_errors.contains_key(name.as_str())) {
                errors.retain(|(name, _)| own.iter().any(|own| own == *name));
            }
            errors.sort();
            let errors: Vec<&str> = errors.into_iter().flat_map(|(_, it)| it).copied().collect();
            suite.tests.push(broken(package, joined(&errors), &errors));
        } else if verdict != "?" && !line.ends_with("[no tests to run]") {
            let mut tests = tests_of(package, own);
            tests.retain(|test| verdict == "FAIL" || !test.has_failed());
            let crash = own.iter().position(|line| is_crash(line)).filter(|_| verdict == "FAIL");
            if let Some(crash) = crash {
                tests.push(broken(package, own[crash].to_owned(), &own[crash..]));
            } else if verdict == "FAIL"
                && !(own.contains(&"FAIL") && tests.iter().any(Test::has_failed))
            {
                tests.push(broken(package, joined(own), own));
            } else if tests.is_empty() {
                tests.push(Test::new(package, "", State::Passed));
            }
            suite.tests.append(&mut tests);
        }
    }
    has_package.then_some(suite).into_iter().collect()
}

pub fn is_own(line: &str) -> bool {
    let starts = ["--- ", "=== ", "ok  \t", "?   \t", "FAIL\t", "# ", "{\"", "panic: "];
    line == "FAIL" || starts.iter().any(|start| line.starts_with(start))
}

fn is_crash(line: &str) -> bool {
    line.starts_with("panic: ") || line.starts_with("fatal error: ")
}

fn broken(package: &str, cause: String, output: &[&str]) -> Test {
    Test { cause, output: joined(output), ..Test::new(package, "", State::Broken) }
}

/// A test's messages are indented. They follow its verdict, or with `-v` the line that names it.
fn tests_of(package: &str, lines: &[&str]) -> Vec<Test> {
    let (mut tests, mut current) = (Vec::new(), None);
    let mut messages: HashMap<&str, Vec<&str>> = HashMap::new();
    for line in lines.iter().take_while(|line| !is_crash(line)) {
        // What a test prints may lack its newline.
        let verdicts = [("FAIL", State::Failed), ("PASS", State::Passed), ("SKIP", State::Skipped)];
        let verdict = line.split_once("--- ").and_then(|(_, rest)| {
            let (word, rest) = rest.split_once(": ")?;
            let (_, state) = verdicts.iter().find(|(own, _)| *own == word)?;
            Some((rest.strip_suffix("s)")?.rsplit_once(" (")?.0, *state))
        });
        if let Some((name, state)) = verdict {
            current = Some(name);
            tests.push(Test::new(package, name, state));
        } else if let Some(rest) = line.strip_prefix("=== ") {
            current = rest.split_whitespace().nth(1);
        } else if let Some(name) = current
            && (line.starts_with("    ") || (name.starts_with("Example") && *line != "FAIL"))
        {
            messages.entry(name).or_default().push(line.trim_start_matches(' '));
        }
    }
    for test in tests.iter_mut().filter(|test| test.has_failed()) {
        test.cause = joined(messages.get(test.name.as_str()).map_or(&[], Vec::as_slice));
    }
    // A test with no message of its own has failed only for its subtests.
    let failed = tests.iter().filter(|test| test.has_failed());
    let parents: std::collections::HashSet<String> = failed
        .flat_map(|test| test.name.match_indices('/').map(|(at, _)| test.name[..at].to_owned()))
        .collect();
    tests.retain(|test| !test.cause.is_empty() || !parents.contains(&test.name));
    tests
}
