//! Keeps what a step's outputs held while the step runs. Installers such as `npm ci` empty their
//! folder first, and replace the links that `npm link` made.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use crate::store::{self, State};

/// `node_modules/@scope/name` is the deepest place where people link a package.
const LINK_DEPTH: usize = 2;

pub struct Backup {
    folder: PathBuf,
    /// Each output that is a folder, with its copy.
    outputs: Vec<(PathBuf, PathBuf)>,
    /// An earlier run was killed, so the outputs may be half made.
    pub was_interrupted: bool,
}

impl Backup {
    /// The copies are hard links. A copy that a killed run has left is the better one, and stays.
    pub fn make(state: &State, label: &str, dir: &Path, outputs: &[String]) -> Self {
        let name = format!("outputs/{}", store::file_name(label));
        let folder = state.path(&name);
        let was_interrupted = folder.exists();
        let outputs = outputs.iter().filter_map(|output| {
            let (original, copy) = (dir.join(output), folder.join(store::file_name(output)));
            let draft = state.prepare(&format!("{name}/draft")).ok()?;
            if !copy.exists() && fs::symlink_metadata(&original).is_ok_and(|it| it.is_dir()) {
                let _ = fs::remove_dir_all(&draft);
                link_all(&original, &draft).and_then(|()| fs::rename(&draft, &copy)).ok()?;
            }
            copy.exists().then_some((original, copy))
        });
        Self { outputs: outputs.collect(), folder, was_interrupted }
    }

    /// After a failure.
    pub fn put_back(self) {
        for (original, copy) in &self.outputs {
            let _ = fs::remove_dir_all(original);
            if fs::rename(copy, original).is_err() {
                // The next run finds the copy, and can try again.
                return;
            }
        }
        let _ = fs::remove_dir_all(self.folder);
    }

    /// After a success. Returns a sentence for each link that the step had replaced.
    pub fn put_back_links(self, root: &Path) -> Vec<String> {
        let mut notes = Vec::new();
        for (original, copy) in &self.outputs {
            let entries = WalkDir::new(copy).max_depth(LINK_DEPTH).into_iter().flatten();
            for saved in
                entries.filter(|entry| entry.path_is_symlink()).map(walkdir::DirEntry::into_path)
            {
                let link = original.join(saved.strip_prefix(copy).unwrap_or(&saved));
                let Some(target) = target_by_hand(&saved, &link, root, original) else { continue };
                if dunce::canonicalize(&link).is_ok_and(|now| now == target) {
                    continue;
                }
                let _ = fs::remove_dir_all(&link);
                if link.parent().map(fs::create_dir_all).is_some()
                    && fs::rename(&saved, &link).is_ok()
                {
                    let name = link.strip_prefix(root).unwrap_or(&link).display();
                    let remark = "though the install would have replaced it";
                    notes.push(format!("{name} stays a link to {}, {remark}.", target.display()));
                }
            }
        }
        let _ = fs::remove_dir_all(self.folder);
        notes
    }
}

/// Where a link led, if that is a folder of someone's own. An installer's links stay in the
/// checkout, or lead into a store that has folders named like the output.
fn target_by_hand(saved: &Path, link: &Path, root: &Path, output: &Path) -> Option<PathBuf> {
    let written = fs::read_link(saved).ok()?;
    // The link's own folder may be gone, so each `..` is settled without the disk.
    let climbs = written.components().take_while(|part| *part == Component::ParentDir).count();
    let rest: PathBuf = written.components().skip(climbs).collect();
    let target = dunce::canonicalize(link.ancestors().nth(climbs + 1)?.join(rest)).ok()?;
    let is_in_store = target.iter().any(|name| Some(name) == output.file_name());
    (target.is_dir() && !target.starts_with(root) && !is_in_store).then_some(target)
}

fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?
        } else {
            fs::hard_link(entry.path(), copy)?
        }
    }
    Ok(())
}
