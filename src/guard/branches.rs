//! The branches that a command would act on.

use super::{GitCall, Place};
use crate::checkout::Checkout;
use crate::git::Git;
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;

pub fn is_among(patterns: &[String], branch: &str) -> bool {
    let is_match = |pattern: &String| {
        // With no slash left, `*` matches any text.
        fast_glob::glob_match(pattern.replace('/', "\0"), branch.replace('/', "\0"))
    };
    patterns.iter().any(is_match)
}

/// For a push, the branches that it goes to. Else the branch that is checked out once `before` has run.
pub fn acted_on(place: Place, before: &[Invocation], invocation: &Invocation) -> Vec<String> {
    let checkout_of = |invocation: &Invocation| {
        let found = place.folder_of(invocation).and_then(|folder| Checkout::containing(&folder));
        found.unwrap_or_else(|| place.checkout.clone())
    };
    let checkout = checkout_of(invocation);
    let git = Git(&checkout);
    let mut branch = git.current_branch().ok().flatten();
    let mut previous = None;
    for earlier in before {
        let call = GitCall::of(earlier).filter(|it| listed("switch checkout", &it.subcommand));
        let Some(call) = call.filter(|_| checkout_of(earlier) == checkout) else { continue };
        if let Some(next) = switched_to(git, &call, previous.clone()) {
            previous = std::mem::replace(&mut branch, next);
        }
    }
    match GitCall::of(invocation).filter(|call| call.subcommand == "push") {
        Some(push) => destinations(git, &push, branch),
        None => Vec::from_iter(branch),
    }
}

/// `None` if the call only restores files, and `Some(None)` if it leaves us on no known branch.
fn switched_to(git: Git, call: &GitCall, previous: Option<String>) -> Option<Option<String>> {
    if let Some(name) = call.value("-b -B -c -C --create --force-create --orphan") {
        return Some(Some(name.to_owned()));
    }
    let [name] = &call.operands[..] else { return None };
    let is_branch = || {
        let patterns = [format!("refs/heads/{name}"), format!("refs/remotes/*/{name}")];
        git.branches(&[&patterns[0], &patterns[1]]).is_ok_and(|found| !found.is_empty())
    };
    match name.as_str() {
        _ if call.args.first().is_some_and(|it| it == "--") => None,
        _ if call.has("--detach -d") || !effects::is_known(name) => Some(None),
        "-" => Some(previous.or_else(|| git.line(&["rev-parse", "--abbrev-ref", "@{-1}"]).ok())),
        _ if call.subcommand == "switch" || is_branch() => Some(Some(name.clone())),
        _ => git.commit(name).ok().flatten().map(|_| None),
    }
}

fn destinations(git: Git, push: &GitCall, current: Option<String>) -> Vec<String> {
    let settings = git.settings(&[], r"^(branch|remote|push)\.").unwrap_or_default();
    let value = |key: &str| settings.iter().rfind(|(own, _)| own == key).map(|it| it.1.as_str());
    let mode = value("push.default").unwrap_or("simple");
    let upstream = |branch: &str| value(&format!("branch.{branch}.merge"));
    let remote = push.operands.first().map_or("origin", String::as_str);
    let mut specs: Vec<&str> = push.operands.iter().skip(1).map(String::as_str).collect();
    specs.extend(push.has("--all --branches --mirror").then_some(":"));
    if specs.is_empty() && !push.has("--tags") {
        let by_mode = match mode {
            "matching" => Some(":"),
            "current" => None,
            _ => current.as_deref().and_then(upstream),
        };
        specs.push(value(&format!("remote.{remote}.push")).or(by_mode).unwrap_or("HEAD"));
    }
    let names = specs.into_iter().flat_map(|spec| {
        let target = spec.trim_start_matches('+').rsplit(':').next().unwrap_or_default();
        match target {
            _ if target.is_empty() || target.contains('*') => {
                let all = git.branches(&["refs/heads/**"]).unwrap_or_default();
                all.iter().map(|branch| branch.short_name().to_owned()).collect()
            }
            _ if listed("HEAD @", target) || !effects::is_known(target) => {
                Vec::from_iter(current.clone())
            }
            _ if listed("upstream tracking", mode) && !spec.contains(':') => {
                vec![upstream(target).unwrap_or(target).to_owned()]
            }
            _ => vec![target.to_owned()],
        }
    });
    names.map(|name| name.trim_start_matches("refs/heads/").to_owned()).collect()
}
