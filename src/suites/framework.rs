//! The test runners whose reports we read, and how each is started.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::TestId;
use crate::config::RelativePath;
use crate::shell::options::listed;
use crate::shell::{self, effects};

/// More tests than this are not named in one command.
const MOST_NAMED: usize = 12;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    Pytest,
    Unittest,
    Vitest,
    Jest,
    Node,
    Mocha,
    Go,
    Cargo,
    Tap,
    /// Known only by its JUnit XML.
    #[default]
    Other,
}

/// Each with its program, an argument that it must have, and how a rerun starts.
const CALLS: [(Framework, &str, &str, &str); 8] = [
    (Framework::Mocha, "mocha", "", "mocha"),
    (Framework::Pytest, "pytest", "", "pytest"),
    (Framework::Unittest, "unittest", "", "unittest"),
    (Framework::Vitest, "vitest", "", "vitest run"),
    (Framework::Jest, "jest", "", "jest"),
    (Framework::Node, "node", "--test", "node --test"),
    (Framework::Go, "go", "test", "go test"),
    (Framework::Cargo, "cargo", "test", "cargo test"),
];
/// With one of these, a runner is not meant to run a test.
const DRY_OPTIONS: &str = "--collect-only --co --listTests list --no-run -c --version -list";
/// How each package manager starts a program that a script of the project's has started.
const LAUNCHERS: [(&str, &str); 7] = [
    ("npm", "npm exec -- "),
    ("pnpm", "pnpm exec "),
    ("yarn", "yarn "),
    ("bun", "bun x "),
    ("uv", "uv run "),
    ("poetry", "poetry run "),
    ("pdm", "pdm run "),
];

impl Framework {
    /// The first test runner that the script is seen to start.
    pub fn started_by(script: &str) -> Option<Self> {
        effects::commands_in(script).iter().find_map(|words| Self::of(words))
    }

    fn of(words: &[String]) -> Option<Self> {
        let has = |wanted: &str| wanted.is_empty() || words.iter().any(|word| word == wanted);
        let (found, ..) = CALLS.iter().find(|(_, name, arg, _)| words[0] == *name && has(arg))?;
        let is_dry = |option| has(option) && (option != "-c" || *found == Self::Go);
        (!DRY_OPTIONS.split(' ').any(is_dry)).then_some(*found)
    }

    pub(super) fn separator(self) -> &'static str {
        match self {
            Self::Pytest => "::",
            Self::Unittest | Self::Other => ".",
            Self::Vitest | Self::Jest | Self::Node | Self::Mocha | Self::Tap => " > ",
            Self::Go | Self::Cargo => " ",
        }
    }

    /// The arguments that pick these tests, or at least their files.
    fn arguments(self, tests: &[&TestId]) -> Vec<String> {
        let distinct = |of: fn(&TestId) -> String| {
            let all: BTreeSet<_> = tests.iter().map(|test| of(test)).collect();
            all.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>()
        };
        let groups = distinct(|test| test.group.clone());
        let are_named = tests.len() <= MOST_NAMED && tests.iter().all(|it| !it.name.is_empty());
        match self {
            Self::Pytest | Self::Unittest if are_named => distinct(TestId::full_name),
            Self::Go if are_named => [groups, self.filter(tests)].concat(),
            Self::Cargo if are_named => self.filter(tests),
            Self::Cargo | Self::Tap | Self::Other => Vec::new(),
            _ => groups,
        }
    }

    /// The options with which a runner that has no plugin of ours runs only these tests.
    pub fn filter(self, tests: &[&TestId]) -> Vec<String> {
        let names = tests.iter().map(|test| test.name.as_str());
        let options = match self {
            Self::Cargo => {
                ["--", "--exact"].into_iter().chain(BTreeSet::from_iter(names)).collect()
            }
            Self::Unittest => names.flat_map(|name| ["-k", name]).collect(),
            Self::Go => {
                let tops = BTreeSet::from_iter(names.filter_map(|name| name.split('/').next()));
                return vec!["-run".to_owned(), format!("^({})$", Vec::from_iter(tops).join("|"))];
            }
            _ => Vec::new(),
        };
        options.into_iter().map(str::to_owned).collect()
    }
}

/// Whether a run of `script` can be limited to these tests.
pub fn can_run_alone(tests: &[TestId], script: &str) -> bool {
    let Some(first) = tests.first() else { return false };
    let script = script.trim();
    let takes_options = || {
        let has_end =
            effects::commands_in(script).last().is_none_or(|it| it.contains(&"--".into()));
        !has_end
            && !script.contains(['\n', ';', '&', '|', '#', '>', '('])
            && !script.contains("\"$@\"")
    };
    tests.iter().all(|test| match test.framework {
        _ if test.framework != first.framework || test.folder != first.folder => false,
        Framework::Pytest | Framework::Vitest | Framework::Jest | Framework::Node => true,
        Framework::Go => !test.name.is_empty() && !script.contains("-run"),
        // The name of a documentation test holds spaces.
        Framework::Cargo | Framework::Unittest
            if test.name.is_empty() || test.name.contains(' ') =>
        {
            false
        }
        Framework::Cargo | Framework::Unittest => {
            Framework::started_by(script) == Some(test.framework) && takes_options()
        }
        Framework::Mocha | Framework::Tap | Framework::Other => false,
    })
}

/// A command for the agent that runs just these tests. `script` is the check's, which runs in `dir`.
pub fn rerun_command(tests: &[TestId], script: &str, dir: &str) -> Option<String> {
    let mut runs: BTreeMap<_, Vec<&TestId>> = BTreeMap::new();
    tests.iter().for_each(|it| runs.entry((it.framework, &it.folder)).or_default().push(it));
    let commands = runs.iter().filter_map(|((framework, folder), tests)| {
        let (_, program, _, start) = CALLS.iter().find(|(own, ..)| own == framework)?;
        let arguments = framework.arguments(tests);
        let arguments = arguments.iter().take(2 * MOST_NAMED).map(|word| shell::quote(word));
        let arguments = arguments.reduce(|all, next| format!("{all} {next}"))?;
        let command = format!("{}{start} {arguments}", launcher(*framework, program, script));
        let folders: Vec<_> = [dir, folder].into_iter().filter(|it| !it.is_empty()).collect();
        Some(match folders.is_empty() {
            true => command,
            false => format!("(cd {} && {command})", shell::quote(&folders.join("/"))),
        })
    });
    commands.take(3).reduce(|all, next| format!("{all}; {next}"))
}

/// What stands before the program in the script, or else how the script's first program would start it.
fn launcher(framework: Framework, program: &str, script: &str) -> String {
    let mut commands = script.split(['\n', ';', '&', '|', '(']).map(str::trim);
    let written = commands.find_map(|command| {
        let word = command.split(' ').position(|word| word.rsplit('/').next() == Some(program))?;
        let end = command.split(' ').take(word + 1).map(|word| word.len() + 1).sum::<usize>() - 1;
        Some(&command[..end - program.len()])
    });
    let first = script.split_whitespace().find(|word| !word.contains('='));
    let known = LAUNCHERS.iter().find(|(name, _)| Some(*name) == first).map(|(_, start)| *start);
    match (written, framework) {
        (Some(written), _) => written.to_owned(),
        (None, Framework::Unittest) => format!("{}python -m ", known.unwrap_or_default()),
        (None, Framework::Node | Framework::Go | Framework::Cargo) => String::new(),
        (None, _) => known.unwrap_or_default().to_owned(),
    }
}

/// Files that hold tests, or what they expect.
const TEST_FILES: &str = "{**/{test,tests,testing,__tests__,spec,specs,testdata,fixtures,__snapshots__,__mocks__,*.Tests}/**,\
    **/{test_*,*_test.*,*.test.*,*.test-d.*,*.spec.*,*_spec.*,*Test.*,*Tests.*,test.*,tests.*,conftest.py,*.snap}}";

pub fn is_about_tests(path: &[u8]) -> bool {
    fast_glob::glob_match(TEST_FILES, path)
}

/// Whether the file may tell a test runner what to run, or what to require.
pub fn is_test_setting(path: &[u8]) -> bool {
    let names = "**/{pytest.*,tox.ini,setup.cfg,pyproject.toml,.coveragerc,package.json,{jest,vitest,vite}.*,.mocharc*,phpunit.xml*}";
    fast_glob::glob_match(names, path)
}

/// Files that set up every test, by their names in lower case.
const SHARED_FIXTURES: &str = "**/{conftest.py,.env,.env.*,*global{-,_,.,}{setup,teardown}.*,{jest,vitest,mocha,test,tests}{-,_,.}setup.*,\
    setup{-,_,}tests.*,{test,tests,__tests__,spec}/setup.*,{spec,test,rails}_helper.{rb,exs},main_test.go,tests/bootstrap.php}";

/// Whether the tests of a check in `dir` all load this file.
pub fn is_loaded_by_every_test(path: &[u8], dir: &RelativePath) -> bool {
    let name = path.to_ascii_lowercase();
    let is_shared = !name.ends_with(b".example") && fast_glob::glob_match(SHARED_FIXTURES, name);
    is_shared && dir.is_near(path)
}

/// Programs that run tests whatever their arguments, and those that do if one is `test`.
const TEST_RUNNERS: &str = "ava tap karma tox nox rspec phpunit ctest prove bats";
const TASK_RUNNERS: &str = "npm pnpm yarn bun deno make just task rake mix mvn mvnw gradle gradlew dotnet turbo nx hatch \
    pdm composer playwright cargo manage.py swift";

/// Whether a program with these words runs tests, as far as they tell.
pub fn runs_tests(words: &[String]) -> bool {
    let is_test = |word: &String| word.split(':').any(|part| listed("test tests nextest", part));
    Framework::of(words).is_some()
        || listed(TEST_RUNNERS, &words[0])
        || (listed(TASK_RUNNERS, &words[0]) && words.iter().any(is_test))
}
