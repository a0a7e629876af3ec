//! What the checkout's files say about a step: its key, and the subfolder that it also runs in.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use crate::config::{RelativePath, Step};
use crate::digest::Digest;
use crate::git::Files;
use crate::process::Tools;
use crate::store::Content;
use crate::workspace::Workspace;

/// Asks git for the list of files at the first need, and again only after a step has run.
pub struct Inputs<'a> {
    workspace: &'a Workspace,
    files: Option<Files>,
}

impl<'a> Inputs<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, files: None }
    }

    /// Drops the list, because a step has run and may have added files.
    pub fn forget(&mut self) {
        self.files = None;
    }

    fn files(&mut self) -> Result<&Files> {
        let files = match self.files.take() {
            Some(files) => files,
            None => self.workspace.git().files()?,
        };
        Ok(self.files.insert(files))
    }

    pub fn key(&mut self, step: &Step, folder: &RelativePath, tools: &Tools) -> Result<String> {
        let mut digest = Digest::default();
        digest.add_definition(step).add(format!("{:?} {:?}", tools.folders, tools.variables));
        if step.inputs.is_empty() {
            return Ok(digest.finish());
        }
        let root = self.workspace.root();
        let mut inputs = step.inputs.matcher(folder);
        let mut paths: Vec<&[u8]> =
            self.files()?.paths().filter(|path| inputs.matches(path, false)).collect();
        // Staging a file moves it in git's list, and must not move the key.
        paths.sort_unstable();
        paths.dedup();
        for path in paths {
            match Content::at(&root.join(path.to_path_lossy())) {
                Content::Absent => {}
                content => content.add_to(digest.add(path)),
            }
        }
        Ok(digest.finish())
    }

    /// Whether the step has outputs, all made after the last change of its inputs.
    pub fn are_older_than_outputs(&mut self, step: &Step, folder: &RelativePath) -> Result<bool> {
        let root = self.workspace.root();
        let time = |path: PathBuf| fs::metadata(path).and_then(|it| it.modified()).ok();
        let Some(Some(made)) =
            step.outputs.iter().map(|output| time(folder.under(root).join(output))).min()
        else {
            return Ok(false);
        };
        let mut inputs = step.inputs.matcher(folder);
        let mut paths = self.files()?.paths().filter(|path| inputs.matches(path, false));
        Ok(paths.all(|path| time(root.join(path.to_path_lossy())) <= Some(made)))
    }

    /// The nearest subfolder of the step's `dir`, at or above `from`, that tracks one of its `roots`.
    pub fn root_near(&mut self, step: &Step, from: &RelativePath) -> Result<Option<RelativePath>> {
        if step.roots.is_empty() {
            return Ok(None);
        }
        let mut roots = step.roots.matcher(&step.dir);
        for folder in
            from.ancestors().take_while(|folder| *folder != step.dir && step.dir.holds(folder))
        {
            let is_here =
                |path: &&[u8]| folder.strip(path).is_some_and(|name| !name.contains(&b'/'));
            let mut here = self.files()?.tracked.paths().filter(is_here);
            if here.any(|path| roots.matches(path, false)) {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }
}
