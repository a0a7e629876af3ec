//! Makes what lies around the checkout look the same from the copy.

use std::path::Path;
use std::{env, fs};

use super::Checkout;
use super::files::{link, remove};
use crate::disk;
use crate::report::Trouble;

const MOST_LINKS: usize = 1000;

/// Puts a link to each entry of `from` into `to`, in place of any earlier ones.
fn link_entries(from: &Path, to: &Path, is_wanted: impl Fn(&Path) -> bool) {
    let entries = |folder| disk::entries(folder);
    let links = entries(to).map(|entry| entry.path()).filter(|path| path.is_symlink());
    links.for_each(|link| _ = fs::remove_file(link));
    for entry in
        entries(from).filter(|entry| cfg!(unix) && is_wanted(&entry.path())).take(MOST_LINKS)
    {
        let _ = link(&entry.path(), &to.join(entry.file_name()));
    }
}

/// A dependency such as `../util` is found from the copy too, and `../NAME` of the checkout is the copy.
pub fn link_neighbours(checkout: &Checkout, home: &Path, copy: &Path) {
    let (Some(parent), Some(name)) = (checkout.root.parent(), checkout.root.file_name()) else {
        return;
    };
    let others: Vec<_> = checkout.siblings().into_iter().map(|other| other.root).collect();
    let ours = [super::COPY, "own", super::CARRIED, super::copies::USED, ".git"];
    let is_ours = |entry: &Path| ours.iter().any(|name| entry.ends_with(name));
    let is_checkout = |entry: &Path| entry == checkout.root || others.iter().any(|it| it == entry);
    link_entries(parent, home, |it| !is_checkout(it) && !is_ours(it) && !home.starts_with(it));
    if cfg!(unix) && !is_ours(&checkout.root) {
        let _ = link(copy, &home.join(name));
    }
}

/// Fills `shadow` with links to all that is in the user's home, but for the entries that `said` names.
pub fn shadow_home(shadow: &Path, said: &str) -> Option<()> {
    let home = env::home_dir()?;
    let start = format!("{}/", home.display());
    let refusals = said.lines().filter(|line| Trouble::Refused.is_in(line));
    let names = refusals
        .filter_map(|line| line.split_once(&start)?.1.split(['/', '\'', '"', ':', ' ']).next());
    let names: Vec<_> = names.map(|name| home.join(name)).collect();
    names.first()?;
    remove(shadow).and_then(|()| fs::create_dir_all(shadow)).ok()?;
    link_entries(&home, shadow, |entry| names.iter().all(|name| name != entry));
    Some(())
}
