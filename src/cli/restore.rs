//! `checkrein restore`.

use std::fs::{self, File};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};

use super::output::{self, BAD, GOOD, QUIET, WARY, status};
use super::{Checkout, PathBuf};
use crate::config::ROOT;
use crate::session::Memory;
use crate::spare::carry;
use crate::store::{Content, Draft, FileMap, State, TreeId, Trees};

/// List or bring back your uncommitted work that was lost in a session
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  checkrein restore            List what was lost\n  checkrein restore src/a.ts   Bring back a file, or all in a folder"
)]
pub struct Args {
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, _) = super::here()?;
    let (lost, others) = copies(&checkout)?;
    if args.paths.is_empty() {
        lost.keys().for_each(|path| status!(WARY, "lost", "{path}"));
        output::line(match lost.is_empty() {
            true => "No uncommitted work of yours was lost in a recent session.",
            false => "\nTo bring a file back: checkrein restore PATH",
        });
        return Ok(true);
    }
    let mut is_ok = true;
    for path in &args.paths {
        let located =
            checkout.locate_file(&std::path::absolute(path)?).filter(|(own, _)| *own == checkout);
        let (_, name) =
            located.with_context(|| format!("{} is not in this checkout", path.display()))?;
        let place = ROOT.join(&name);
        let mut wanted: Vec<_> =
            lost.iter().filter(|(file, _)| **file == name || place.strip(file).is_some()).collect();
        if wanted.is_empty() {
            wanted.extend(others.get_key_value(name.as_bytes().as_bstr()));
        }
        if wanted.is_empty() {
            status!(BAD, "no copy", "{place}: no recent session found uncommitted work there");
            is_ok = false;
        }
        for (file, content) in wanted {
            is_ok &= bring_back(&checkout, file, content)
                .with_context(|| format!("cannot restore {file}"))?;
        }
    }
    Ok(is_ok)
}

/// What recent sessions have lost, and what else they kept. The latest version of a file counts.
fn copies(checkout: &Checkout) -> Result<(FileMap, FileMap)> {
    let trees = Trees::of(checkout);
    let files = |id: &Option<TreeId>| trees.load_any(id).into_iter().flat_map(|tree| tree.files);
    let (mut lost, mut others) = (FileMap::new(), FileMap::new());
    for session in Memory::all(checkout).into_iter().rev() {
        // In a turn that no stop has ended, nobody has looked yet.
        let work = if session.is_at_work() {
            session.users_work.reviewed(checkout)?.0
        } else {
            session.users_work
        };
        lost.extend(files(&work.lost));
        others.extend(files(&work.kept).chain(files(&session.baseline.ignored)));
    }
    let restored =
        lost.extract_if(.., |path, content| Content::at(&checkout.file(path)) == *content);
    others.extend(restored);
    Ok((lost, others))
}

fn bring_back(checkout: &Checkout, name: &BString, content: &Content) -> Result<bool> {
    let file = checkout.file(name);
    if Content::at(&file) == *content {
        status!(QUIET, "unchanged", "{name} is as you left it");
        return Ok(true);
    }
    let copy = match content {
        Content::File { digest, is_executable } => {
            Trees::of(checkout).file_with(name, digest).map(|copy| (copy, *is_executable))
        }
        _ => None,
    };
    let Some((copy, is_executable)) = copy else {
        status!(BAD, "no copy", "{name}: it was too large, too old or no regular file");
        return Ok(false);
    };
    if fs::symlink_metadata(&file).is_ok() {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
        let kept =
            State::in_git_dir(&checkout.git_dir).prepare(&format!("replaced/{now}/{name}"))?;
        fs::copy(&file, &kept)?;
        status!(QUIET, "kept", "what {name} held, as {}", kept.display());
    }
    Draft::new(&file, fs::read(copy)?)?.put_in_place()?;
    if is_executable {
        carry::make_executable(&File::open(&file)?)?;
    }
    status!(GOOD, "restored", "{name}");
    Ok(true)
}
