//! Before and after one watched run.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::SUBCOMMAND;
use super::likeness::{Place, Work, words_of};
use crate::check::plan::{self, Plan, PlannedRun, Tests};
use crate::check::record::Record;
use crate::check::{Notes, Request, SELECT_VARIABLE, Scope, Snapshot};
use crate::checkout::Checkout;
use crate::compare::{Finding, Run};
use crate::config::Check;
use crate::process::{Ending, Log};
use crate::report::Failure;
use crate::session::{Memory, terms};
use crate::shell::quote;
use crate::suites::{self, DIED, Evidence, Plugins};
use crate::text::has_any;
use crate::workspace::Workspace;
use crate::{disk, setup, store};

/// With a coverage threshold, a run may fail for more than its report shows.
const THRESHOLDS: [&str; 5] =
    ["fail_under", "fail-under", "coverageThreshold", "thresholds", "check-coverage"];

/// What `begin` hands to `end`.
#[derive(Deserialize, Serialize)]
struct Begun {
    time: SystemTime,
    plugins: Option<[PathBuf; 2]>,
    is_runner: bool,
    checks: Vec<Watched>,
}

#[derive(Deserialize, Serialize)]
struct Watched {
    name: String,
    key: String,
    /// Otherwise the command runs some of the check's tests.
    is_whole: bool,
}

fn snapshot(workspace: &Workspace, session: &str) -> Option<Snapshot> {
    Memory::of(&workspace.checkout, session).recall()?.snapshot(workspace).ok()
}

/// The run of all that `check` is about.
fn planned<'a>(workspace: &Workspace, check: &'a Check, now: &Snapshot) -> Option<PlannedRun<'a>> {
    match plan::plan(workspace, check, now, &Request::default(), |_| false).ok()? {
        Plan::Run(planned) => Some(planned.with(&Tests::All)),
        Plan::Skip(_) => None,
    }
}

/// The checks that a run of `words` in `folder` would count for, and whether it runs tests.
fn start(
    workspace: &Workspace,
    session: &str,
    folder: &Path,
    hooks_path: &OsStr,
    words: &[String],
) -> Option<(Begun, bool)> {
    let (root, folder, path) =
        (workspace.root(), dunce::canonicalize(folder).ok()?, env::var_os("PATH")?);
    let work = Work::of(words, Place { root, folder: &folder, path: &path })?;
    let tools = setup::stamped_tool_path(workspace);
    let is_whole = |check: &Check| {
        let mut tools = tools.in_dir(&check.dir);
        tools.variables.extend(check.env.clone());
        tools.variables.remove(SELECT_VARIABLE);
        let has_variables =
            tools.variables.iter().all(|(name, value)| env::var(name).as_ref() == Ok(value));
        let path =
            env::join_paths(tools.folders.into_iter().chain(env::split_paths(hooks_path))).ok()?;
        let script = &check.run_on_all().script;
        let own = Work::of(&words_of(script)?, Place { root, folder: &folder, path: &path })?;
        let is_whole = own == work && has_variables && check.cache;
        (is_whole || (work.framework().is_some() && own.framework() == work.framework()))
            .then_some(is_whole)
    };
    let is_plain = |it: &&Check| !it.fix && !it.fail_on_output && it.dir.under(root) == folder;
    let checks = workspace.config.check.iter().filter(is_plain);
    let checks: Vec<_> = checks.filter_map(|check| Some((check, is_whole(check)?))).collect();
    if checks.is_empty() || setup::is_outdated(workspace).ok()? {
        return None;
    }
    let snapshot = snapshot(workspace, session)?;
    let watched = |(check, is_whole): (&Check, bool)| {
        let key = planned(workspace, check, &snapshot)?.key;
        Some(Watched { name: check.name().to_owned(), key, is_whole })
    };
    let checks = checks.into_iter().filter_map(watched).collect_vec();
    let (time, is_runner) = (SystemTime::now(), work.framework().is_some());
    let begun = Begun { time, plugins: None, is_runner, checks };
    (!begun.checks.is_empty()).then(|| (begun, work.runs_tests()))
}

fn expected_name(session: &str) -> String {
    format!("watch/{}.json", store::file_name(session))
}

/// Before a command whose status the agent will record. Only a plain command has its program's status.
pub fn expect(workspace: &Workspace, session: &str, folder: &Path, text: &str) {
    let begun = words_of(text)
        .and_then(|words| start(workspace, session, folder, &env::var_os("PATH")?, &words));
    let begun = begun.and_then(|(begun, _)| serde_json::to_string(&begun).ok());
    let _ = workspace.state.write(&expected_name(session), &(text, begun));
}

pub fn conclude(workspace: &Workspace, session: &str, text: &str, is_ok: impl FnOnce() -> bool) {
    let expected: Option<(String, String)> = workspace.state.read(&expected_name(session));
    if let Some((_, begun)) = expected.filter(|(own, _)| own == text) {
        workspace.state.remove(&expected_name(session));
        if is_ok() {
            end(&workspace.checkout, session, &begun, 0);
        }
    }
}

/// Returns the shell code that runs `words` and then calls [`end`], if that run may count.
pub fn begin(checkout: &Checkout, session: &str, path: &str, words: &[String]) -> Option<String> {
    let workspace = terms::open(checkout, session).ok()??;
    let (begun, runs_tests) = start(&workspace, session, Path::new("."), path.as_ref(), words)?;
    let plugins = runs_tests.then(|| Plugins::provide(&workspace.state, &[])).transpose().ok()?;
    let assignments = plugins.iter().flat_map(Plugins::variables).map(|(name, ours, separator)| {
        format!("{name}={}\"${{{name}:+{separator}${name}}}\" ", quote(&ours))
    });
    let assignments: String = assignments.collect();
    let begun = Begun { plugins: plugins.map(Plugins::keep), ..begun };
    let (binary, begun) = (env::current_exe().ok()?, serde_json::to_string(&begun).ok()?);
    let [program, binary, session, begun] =
        [&words[0], binary.to_str()?, session, &begun].map(quote);
    Some(format!(
        "{assignments}command {program} \"$@\" || checkrein_status=$?\n\
         {binary} {SUBCOMMAND} {session} end {begun} $checkrein_status </dev/null >/dev/null 2>&1 || :\n\
         return $checkrein_status"
    ))
}

/// Puts the run on record for each check whose content has stayed the same.
pub fn end(checkout: &Checkout, session: &str, begun: &str, status: i32) -> Option<()> {
    let begun: Begun = serde_json::from_str(begun).ok()?;
    let (took, plugins) = (begun.time.elapsed().ok()?, begun.plugins.map(Plugins::kept));
    let workspace = terms::open(checkout, session).ok()??;
    let snapshot = snapshot(&workspace, session)?;
    let (root, written) = (workspace.root(), snapshot.written_since(&workspace, begun.time).ok()?);
    let cache = workspace.cache().ok()?;
    for Watched { name, key, is_whole } in begun.checks {
        let check = workspace.config.check.iter().find(|check| check.name() == name)?;
        let (mut scope, dir) = (Scope::of(check), check.dir.under(root));
        let planned = planned(&workspace, check, &snapshot).filter(|it| it.key == key);
        let Some(planned) =
            planned.filter(|_| !written.iter().any(|path| scope.covers_either(path)))
        else {
            continue;
        };
        let suites =
            plugins.as_ref().map_or(Ok(Vec::new()), |plugins| plugins.read(root, &dir)).ok()?;
        let mut evidence = Evidence { suites, is_unheard: true, ..Evidence::default() };
        evidence.mask(&setup::stamped_tool_path(&workspace).in_dir(&check.dir).secrets());
        // Only the report tells what has failed, so a failure that it does not explain is of no use.
        let has_died = evidence.failures().any(|(_, test)| test.cause.contains(DIED));
        let is_explained = status == 1 && evidence.has_failures() && !has_died;
        if !is_explained && (status != 0 || !is_whole) {
            continue;
        }
        let is_cut = !begun.is_runner || evidence.suites.iter().any(|it| it.stopped.is_some());
        let may_hide_more = is_cut || has_threshold(&dir, &planned.run.script);
        evidence.is_partial = !is_whole || (is_explained && may_hide_more);
        let failure = is_explained.then(|| {
            let (subject, ending) = (format!("Check `{name}`"), Ending::Exited(status));
            let output =
                evidence.failures().map(|(id, test)| Finding::of_test(id, test).text).collect();
            Failure { output, ..Failure::new(subject, &planned.run.text, ending, Log::default()) }
        });
        let run = Run { failure, evidence, took, root: root.display().to_string() };
        Record::of(&workspace).add_now(&planned, &snapshot, &run);
        if is_whole && !run.is_empty_pass() {
            cache.claim().ok()?;
            crate::check::passes::note(&cache, &key, &name, status == 0);
            let mut notes = Notes::read(&workspace, check);
            notes.took = notes.took.or(Some(took).filter(|_| !run.evidence.is_partial));
            notes.write(&workspace, check);
        }
    }
    Some(())
}

fn has_threshold(dir: &Path, script: &str) -> bool {
    let files = disk::entries(dir);
    let files = files.filter(|file| suites::is_test_setting(file.file_name().as_encoded_bytes()));
    let mut texts =
        files.flat_map(|file| fs::read_to_string(file.path())).chain([script.to_owned()]);
    texts.any(|text| has_any(&text, &THRESHOLDS))
}
