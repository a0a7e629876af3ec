//! What a linked worktree needs of the main checkout, beyond what git gives it.

use std::fs;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::carry;
use crate::checkout::Checkout;
use crate::config::{Config, FILE_NAME, LOCAL_FILE_NAME};
use crate::git::Git;

pub fn furnish(worktree: &Checkout, config: &Config) -> Result<()> {
    let Some(main) = worktree.main_root().and_then(Checkout::at) else { return Ok(()) };
    let mut files = carry::small_files(&main, config)?;
    // The configuration is read from the main checkout, where a copy would go stale.
    files.retain(|it| it != FILE_NAME && it != LOCAL_FILE_NAME && main.file(it).is_file());
    // Where git does not ignore a file, a secret could be committed.
    let (args, names) = (["check-ignore", "--stdin", "-z"], bstr::join("\0", &files));
    let ignored = Git(worktree).output_for(&args, &names).unwrap_or_default();
    for path in ignored.split_str("\0").filter(|path| !path.is_empty()).map(BString::from) {
        carry::copy_privately(&main.file(&path), &worktree.root, &path)?;
    }
    clone_submodules(&main, worktree)
}

/// Those that `main` has, and from there, so that nothing is fetched.
fn clone_submodules(main: &Checkout, worktree: &Checkout) -> Result<()> {
    if !worktree.root.join(".gitmodules").is_file() {
        return Ok(());
    }
    for (key, path) in
        Git(worktree).settings(&["--file", ".gitmodules"], r"^submodule\..*\.path$")?
    {
        let is_empty =
            fs::read_dir(worktree.root.join(&path)).is_ok_and(|mut it| it.next().is_none());
        let Some(source) = Checkout::at(&main.root.join(&path)).filter(|_| is_empty) else {
            continue;
        };
        let url = format!("{}.url={}", key.trim_end_matches(".path"), source.root.display());
        let args = ["-c", &url, "submodule", "update", "--init", "--checkout", "--", &path];
        Git(worktree).clone_locally(&args)?;
        let Some(own) = Checkout::at(&worktree.root.join(&path)) else { continue };
        for (_, url) in Git(&source).settings(&[], r"^remote\.origin\.url$")? {
            Git(&own).write(&["config", "--", "remote.origin.url", &url])?;
        }
        clone_submodules(&source, &own)?;
    }
    Ok(())
}
