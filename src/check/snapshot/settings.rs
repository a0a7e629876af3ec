//! The small ignored files, such as `.env`. Git does not see them change, but a check does.

use std::collections::BTreeSet;

use anyhow::Result;

use super::BTreeMap;
use crate::checkout::Checkout;
use crate::config::Config;
use crate::digest;
use crate::spare::carry;
use crate::store::State;

const OUTPUTS: &str = "outputs.json";
const MOST_OUTPUTS: usize = 1000;
/// What tools and editors leave behind.
const LITTER: &str = "**/{*.log,*.py[co],*.[oa],*.class,*.tmp,*.sw?,*~,*.pid,*.bak,*.orig,*.tsbuildinfo,*cache,.coverage*,.DS_Store,.claude/**}";

/// The digest of each.
pub type Settings = BTreeMap<String, String>;

fn outputs(checkout: &Checkout) -> BTreeSet<String> {
    State::in_git_dir(&checkout.git_dir).read(OUTPUTS).unwrap_or_default()
}

pub fn read(checkout: &Checkout, config: &Config) -> Result<Settings> {
    let mut paths =
        if config.check.is_empty() { Vec::new() } else { carry::small_files(checkout, config)? };
    paths.retain(|path| !fast_glob::glob_match(LITTER, path));
    let outputs = if paths.is_empty() { BTreeSet::new() } else { outputs(checkout) };
    let names = paths.iter().map(ToString::to_string).filter(|name| !outputs.contains(name));
    Ok(names
        .filter_map(|name| Some((name.clone(), digest::of_file(&checkout.root.join(name)).ok()?)))
        .collect())
}

pub fn differing<'a>(one: &'a Settings, other: &'a Settings) -> impl Iterator<Item = &'a String> {
    one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name))
}

/// What changed while a check ran is its output, and no setting from now on. Nothing writes `.env` but people.
pub fn drop_outputs(checkout: &Checkout, before: &Settings, after: &mut Settings) {
    let written: Vec<_> =
        differing(before, after).filter(|name| !name.contains(".env")).cloned().collect();
    if !written.is_empty() {
        after.retain(|name, _| !written.contains(name));
        let all: Vec<_> = written.into_iter().chain(outputs(checkout)).take(MOST_OUTPUTS).collect();
        let _ = State::in_git_dir(&checkout.git_dir).write(OUTPUTS, &all);
    }
}
