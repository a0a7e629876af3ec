//! The patterns for the files that a check is about.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::FILE_NAME;
use super::candidate::Candidate;
use crate::config::{AGENT_FOLDERS, RelativePath};
use crate::project::globs::{are_patterns, bare, with_braces};
use crate::project::stack::Sign;
use crate::project::tools::{Aspect, Tool};
use crate::project::{Part, Repository};
use crate::text::has_any;

pub fn configuration(repository: &Repository, candidate: &Candidate, tool: &Tool) -> Vec<String> {
    let manifest = (tool.family == "python").then(|| "pyproject.toml".to_owned());
    let is_there = |it: &String| repository.shows(&Sign::file(it), &candidate.command.dir);
    tool.config.iter().cloned().chain(manifest).filter(is_there).collect()
}

/// For a command that looks at everything. `tool` is given if that is all it runs.
pub fn files(repository: &Repository, candidate: &Candidate, tool: Option<&Tool>) -> Vec<String> {
    let dir = &candidate.command.dir;
    let own = &candidate.command.files;
    let members = repository.members(dir);
    // A workspace's own runner reaches only its members.
    let is_of_members = !members.is_empty()
        && candidate.part(repository).is_some_and(|it| it.stack.run_script.is_some())
        && candidate.kind >= Aspect::Types;
    let is_outsider = |part: &Part| {
        is_of_members
            && members.iter().all(|it| !it.holds(&part.folder))
            && !part.stack.lock_files.is_empty()
            && part.stack.family != "rust"
            && candidate.calls.iter().all(|it| !part.folder.holds(&it.dir))
    };
    let is_bounded = |it: &&Tool| it.kind >= Aspect::Types || it.family == "go";
    let family = tool.filter(is_bounded).map(|it| &it.family);
    let is_apart = |it: &Part| it.is_side || is_outsider(it) || family == Some(&it.stack.family);
    let others = repository.parts().iter().filter(|it| it.folder != *dir && is_apart(it));
    let inner = others.filter_map(|it| dir.strip(it.folder.as_str().as_bytes()));
    let inner: BTreeSet<_> =
        inner.map(|name| format!("!/{}/", String::from_utf8_lossy(name))).collect();
    let mut patterns = match tool.filter(|it| it.kind != Aspect::Test && !it.endings.is_empty()) {
        _ if !own.is_empty()
            && (dir.is_root() || own[0].starts_with('*'))
            && candidate.kind != Aspect::Test
            && are_patterns(own)
            && own[0] != "*" =>
        {
            return own.clone();
        }
        Some(tool) => {
            [vec![tool.any_ending()], configuration(repository, candidate, tool)].concat()
        }
        None if candidate.kind < Aspect::Types => return Vec::new(),
        None => [vec!["*".to_owned()], untested(repository, dir)].concat(),
    };
    patterns.extend(inner.into_iter().filter(|pattern| !pattern.contains(['[', '{', '\\'])));
    patterns
}

/// The files that a tool's operands stand for. `None` if one of them is no file or folder of ours.
pub fn of_operands(
    repository: &Repository,
    candidate: &Candidate,
    tool: &Tool,
    operands: &[&str],
) -> Option<Vec<String>> {
    let (any, dir) = (tool.any_ending(), &candidate.command.dir);
    let pattern = |operand: &&str| {
        let (negation, path) = operand.strip_prefix('!').map_or(("", *operand), |path| ("!", path));
        let path = &*with_braces(bare(path));
        Some(match path {
            "" | "." => any.clone(),
            _ if path.contains(['*', '{']) || repository.text(dir, path).is_some() => {
                format!("{negation}/{path}")
            }
            _ => repository
                .has_folder(&dir.join(path))
                .then(|| format!("{negation}/{path}/**/{any}"))?,
        })
    };
    let mut patterns: Vec<String> = operands.iter().map(pattern).collect::<Option<_>>()?;
    patterns.extend(operands.is_empty().then(|| any.clone()));
    patterns.extend(tool.walks_past.iter().map(|folder| format!("!{folder}/")));
    Some(patterns)
}

/// `!` patterns for the files below `folder` that its tests do not depend on.
pub fn untested(repository: &Repository, folder: &RelativePath) -> Vec<String> {
    let is_setting = |path: &str| !path.contains('/') && path.ends_with(".toml");
    let may_read =
        |it: &str| has_any(it, &["test", "spec"]) || it.ends_with(".rs") || is_setting(it);
    let is_code = |path: &&str| !path.ends_with(".md") && may_read(path);
    let sources = repository.files_in(folder).filter(is_code).take(3000);
    let sources = sources.filter_map(|it| repository.text(folder, it)).collect_vec();
    let is_unread = |ending: &&str| {
        let quoted = [format!(".{ending}\""), format!(".{ending}'")];
        let reads = |line: &str| {
            quoted.iter().any(|end| line.contains(end))
                && !line.starts_with(['#', '/'])
                && !line.to_lowercase().starts_with("readme =")
                && (line.contains('(') || line.contains("doctest"))
        };
        let mut documents =
            repository.files_in(folder).filter(|it| it.ends_with(&format!(".{ending}"))).peekable();
        (documents.peek().is_some() || *ending == "md")
            && !documents.any(|path| path.contains("test") || path.contains("fixture"))
            && !sources.iter().any(|text| text.lines().any(|line| reads(line.trim_start())))
    };
    let ours = [format!("!/.{{{}}}/", AGENT_FOLDERS.replace(' ', ",")), format!("!/{FILE_NAME}")];
    let places =
        if repository.has_folder(&folder.join("docs")) { &["", "docs/**/"][..] } else { &[""] };
    let unread = ["md", "rst"].into_iter().filter(is_unread);
    let prose = unread.flat_map(|ending| places.iter().map(move |it| format!("!/{it}*.{ending}")));
    prose.chain(ours.into_iter().filter(|_| folder.is_root())).collect()
}
