//! Ways to break the code in the spare copy, which a working check must notice.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use bstr::{BString, ByteSlice};

use super::RelativePath;
use crate::check::plan::PlannedRun;
use crate::config::{ROOT, is_written_by_init};
use crate::project::{is_sample, is_side_folder};
use crate::shell::options::listed;
use crate::suites;

const CODE: &str = "c cc cjs cpp cs cts cxx dart ex go h hpp java js jsx kt lua mjs mts php pl py rb rs scala svelte swift ts tsx vue zig";
const TEXT: &str = "bash css html json md mdx proto rst scss sh sql txt xml yaml yml";
/// If one of these broke, a tool would fail without having looked at the code.
const SETTINGS: &str =
    "config conftest noxfile setup.py package.json lock requirements workspace CMakeLists";
const MANIFESTS: &str = "package.json Cargo.toml pyproject.toml go.mod pom.xml";
/// No compiler, formatter or spelling checker accepts this. The typo is put together so that ours does not see it.
const NONSENSE: [&str; 2] = ["\n)(] rec", "ieve TODO FIXME: : \t \n"];
const MOST_FILES: usize = 2000;

/// The files that get nonsense at their end.
pub struct Break {
    /// The package that they are the code of.
    pub package: Option<String>,
    pub files: Vec<BString>,
}

impl Break {
    pub fn apply(&self, root: &Path) -> io::Result<()> {
        self.files.iter().take(MOST_FILES).try_for_each(|file| {
            let path = root.join(file.to_path_lossy());
            fs::write(&path, [fs::read(&path)?, NONSENSE.concat().into_bytes()].concat())
        })
    }
}

fn has_ending(file: &BString, endings: &str) -> bool {
    file.to_str_lossy().rsplit_once('.').is_some_and(|(_, ending)| listed(endings, ending))
}

/// The main code, and then whatever else the check is about. A suite must notice the main code,
/// since it might test a stale build, and gets it package by package.
pub fn of(planned: &PlannedRun, root: &Path, is_suite: bool) -> Vec<Break> {
    let is_named = |file: &BString| planned.run.text.contains(&*file.to_str_lossy());
    let steers_tool = |file: &BString| {
        let (path, name) = (file.to_str_lossy(), file.rsplit_str("/").next().unwrap_or_default());
        let is_script =
            planned.run.text.as_bytes().contains_str(name) && has_ending(file, "sh bash");
        let is_setting =
            name.starts_with(b".") || SETTINGS.split(' ').any(|it| name.contains_str(it));
        is_script || is_setting || is_written_by_init(&path)
    };
    let mut all: Vec<_> = planned.files.iter().filter(|it| !steers_tool(it)).cloned().collect();
    let is_main = |file: &&BString| {
        has_ending(file, CODE) && !suites::is_about_tests(file) && !is_named(file)
    };
    let main: Vec<_> = all.iter().filter(is_main).cloned().collect();
    if is_suite && !main.is_empty() {
        return by_package(main, root);
    }
    let is_text =
        |file: &BString| has_ending(file, CODE) || has_ending(file, TEXT) || is_named(file);
    if all.iter().any(is_text) {
        all.retain(is_text);
    }
    let wider = if all.len() > main.len() { all } else { Vec::new() };
    let lists = [main, wider].into_iter().filter(|it| !it.is_empty());
    lists.map(|files| Break { package: None, files }).collect()
}

/// The largest first. Examples and the like count as part of the top package.
fn by_package(files: Vec<BString>, root: &Path) -> Vec<Break> {
    let mut packages: BTreeMap<String, Vec<BString>> = BTreeMap::new();
    for file in files {
        let is_package = |it: &RelativePath| {
            MANIFESTS.split(' ').any(|name| it.under(root).join(name).is_file())
        };
        let is_aside =
            |it: &RelativePath| is_side_folder(it) || it.as_str().split('/').any(is_sample);
        let folders = ROOT.join(&file.to_str_lossy()).ancestors();
        let package =
            folders.skip(1).find(|it| !is_aside(it) && is_package(it)).unwrap_or_default();
        packages.entry(package.to_string()).or_default().push(file);
    }
    // The top folder of a workspace mostly holds only scripts.
    let has_members = packages.len() > 1;
    let named =
        |(name, files)| Break { package: Some(name).filter(|it| has_members && it != "."), files };
    let mut breaks: Vec<_> = packages.into_iter().map(named).collect();
    breaks.sort_by_key(|it| Reverse(it.files.len()));
    breaks
}
