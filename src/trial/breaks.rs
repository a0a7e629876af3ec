//! Ways to break the code in the spare copy, which a working check must notice.

use std::fs;
use std::io;
use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::check::plan::PlannedRun;
use crate::check::record::is_written_by_init;
use crate::shell::options::listed;
use crate::workspace::Workspace;

const CODE: &str = "c cc cjs cpp cs cts cxx dart ex go h hpp java js jsx kt lua mjs mts php pl py rb rs scala svelte swift ts tsx vue zig";
const TEXT: &str = "bash css html json md mdx proto rst scss sh sql txt xml yaml yml";
/// If one of these broke, a tool would fail without having looked at the code.
const SETTINGS: [&str; 9] = [
    "config",
    "conftest",
    "noxfile",
    "setup.py",
    "package.json",
    "lock",
    "requirements",
    "workspace",
    "CMakeLists",
];
/// No compiler, formatter or spelling checker accepts this. The typo is put together so that ours does not see it.
const NONSENSE: [&str; 2] = ["\n)(] rec", "ieve TODO FIXME: : \t \n"];
const MOST_FILES: usize = 2000;
const TYPICAL_CHANGES: usize = 3;

/// The files that get nonsense at their end.
pub struct Break(Vec<BString>);

impl Break {
    fn of_files<'a>(files: impl Iterator<Item = &'a BString>) -> Self {
        Self(files.take(MOST_FILES).cloned().collect())
    }

    pub fn apply(&self, root: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|file| {
            let path = root.join(file.to_path_lossy());
            fs::write(&path, [fs::read(&path)?, NONSENSE.concat().into_bytes()].concat())
        })
    }

    pub fn touches(&self, path: &BString) -> bool {
        self.0.contains(path)
    }
}

fn has_ending(file: &BString, endings: &str) -> bool {
    file.to_str_lossy().rsplit_once('.').is_some_and(|(_, ending)| listed(endings, ending))
}

fn is_test(file: &BString) -> bool {
    let name = file.to_str_lossy().to_lowercase();
    name.split(['/', '.', '_', '-'])
        .any(|word| listed("test tests testing spec specs testdata fixtures", word))
}

/// The run's files, less those that steer its tool.
fn breakable<'a>(planned: &'a PlannedRun) -> impl Iterator<Item = &'a BString> + Clone {
    planned.files.iter().filter(|file| {
        let path = file.to_str_lossy();
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_named = planned.run.text.split([' ', '/', '\'', '"']).any(|word| word == name)
            && has_ending(file, "sh bash");
        !is_named
            && !name.starts_with('.')
            && !is_written_by_init(&path)
            && !SETTINGS.iter().any(|it| name.contains(it))
    })
}

/// The main code first. A suite must notice that, since it might test a stale build.
pub fn widening(planned: &PlannedRun, is_suite: bool) -> Vec<Break> {
    let is_named = |file: &&BString| planned.run.text.contains(&*file.to_str_lossy());
    let code = breakable(planned).filter(|file| has_ending(file, CODE));
    let main = Break::of_files(code.clone().filter(|file| !is_test(file) && !is_named(file)));
    if is_suite && !main.0.is_empty() {
        return vec![main];
    }
    let is_text =
        |file: &&BString| has_ending(file, CODE) || has_ending(file, TEXT) || is_named(file);
    let is_any = main.0.is_empty() && breakable(planned).all(|file| !is_text(&file));
    let all = Break::of_files(breakable(planned).filter(|file| is_any || is_text(file)));
    let is_wider = all.0.len() > main.0.len();
    [Some(main), is_wider.then_some(all)]
        .into_iter()
        .flatten()
        .filter(|it| !it.0.is_empty())
        .collect()
}

/// One break in each of a few source files: those that were changed last.
pub fn typical(copy: &Workspace, planned: &PlannedRun) -> Vec<(BString, Break)> {
    let log = ["log", "-200", "--format=", "--name-only", "-z", "--no-renames"];
    let history = copy.git().output(&log).unwrap_or_default();
    let recent: Vec<_> = history.split_str("\0").map(<[u8]>::trim_ascii).collect();
    let mut files: Vec<_> =
        breakable(planned).filter(|it| has_ending(it, CODE) && !is_test(it)).collect();
    let is_aside = |file: &BString| {
        ["doc", "example", "bench", "script"].iter().any(|it| file.contains_str(it))
    };
    files.sort_by_cached_key(|file| {
        (is_aside(file), recent.iter().position(|it| it == file).unwrap_or(usize::MAX))
    });
    let breaks = files.into_iter().map(|file| (file.clone(), Break::of_files([file].into_iter())));
    breaks.take(TYPICAL_CHANGES).collect()
}
