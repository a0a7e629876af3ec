//! The spare copy's git folder. It has the source's history, tags and branches without holding any of them.

use anyhow::Result;
use std::fs;
use std::path::Path;

use super::files::{link, remove};
use crate::checkout::Checkout;
use crate::git::Git;

/// What `git init` wrote, from which the settings are made anew.
const PRISTINE: &str = "config.pristine";
/// No file monitor stays behind, LFS asks no server, and nothing can be pushed.
const SETTINGS: &str = "[core]\nfsmonitor = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n\
    [submodule]\nrecurse = false\n[commit]\ngpgSign = false\n[user]\nname = checkrein\n\
    email = checkrein@localhost\n[lfs]\nskipDownloadErrors = true\nurl = file:///no-server\n\
    [url \"no-push-from-the-spare-copy::\"]\npushInsteadOf = https:\npushInsteadOf = http:\n\
    pushInsteadOf = ssh:\npushInsteadOf = git@\n";
/// The source's own settings that decide what a checked-out file holds.
const SHARED_SETTINGS: &str =
    r"^(filter\..*|core\.(autocrlf|eol|symlinks|attributesfile|excludesfile|sparsecheckout.*))$";

pub fn prepare(source: &Checkout, root: &Path) -> Result<Checkout> {
    let git_dir = root.join(".git");
    let copy =
        Checkout { root: root.to_owned(), git_dir: git_dir.clone(), common_dir: git_dir.clone() };
    if !git_dir.join(PRISTINE).is_file() {
        create(source, &copy)?;
    }
    configure(source, &copy)?;
    let shared = ["shallow", "info/exclude", "info/attributes"].map(|it| (&source.common_dir, it));
    for (folder, file) in shared.into_iter().chain([(&source.git_dir, "info/sparse-checkout")]) {
        remove(&git_dir.join(file))?;
        if folder.join(file).is_file() {
            fs::copy(folder.join(file), git_dir.join(file))?;
        }
    }
    // Its filter looks for the keys in the git folder.
    if source.common_dir.join("git-crypt").is_dir() && !git_dir.join("git-crypt").exists() {
        link(&source.common_dir.join("git-crypt"), &git_dir.join("git-crypt"))?;
    }
    let format = "--format=%(objectname) %(refname)";
    let listing = ["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"];
    fs::write(git_dir.join("packed-refs"), Git(source).output(&listing)?)?;
    Ok(copy)
}

fn create(source: &Checkout, copy: &Checkout) -> Result<()> {
    remove(&copy.git_dir)?;
    fs::create_dir_all(&copy.root)?;
    let format = Git(source).line(&["rev-parse", "--show-object-format"])?;
    let format = format!("--object-format={format}");
    let init = ["-c", "init.defaultRefFormat=files", "init", "--quiet", "--template=", &format];
    Git(copy).output(&init)?;
    fs::create_dir_all(copy.git_dir.join("info"))?;
    let objects = source.common_dir.join("objects");
    let alternates = copy.git_dir.join("objects/info/alternates");
    fs::write(alternates, objects.as_os_str().as_encoded_bytes())?;
    fs::copy(copy.git_dir.join("config"), copy.git_dir.join(PRISTINE))?;
    Ok(())
}

/// Also takes out the git hooks that an install has put in, so that none runs here.
pub fn configure(source: &Checkout, copy: &Checkout) -> Result<()> {
    let mut settings = Git(source).settings(&[], SHARED_SETTINGS)?;
    let lfs = source.common_dir.join("lfs");
    settings.push(("lfs.storage".to_owned(), lfs.to_string_lossy().into_owned()));
    let mut text = fs::read_to_string(copy.git_dir.join(PRISTINE))? + SETTINGS;
    for (name, value) in &settings {
        let Some((section, key)) = name.rsplit_once('.') else { continue };
        let heading = match section.split_once('.') {
            Some((section, driver)) => format!("{section} {}", quoted(driver)),
            None => section.to_owned(),
        };
        text += &format!("[{heading}]\n{key} = {}\n", quoted(value));
    }
    fs::write(copy.git_dir.join("config"), text)?;
    remove(&copy.git_dir.join("hooks"))?;
    Ok(fs::create_dir(copy.git_dir.join("hooks"))?)
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
