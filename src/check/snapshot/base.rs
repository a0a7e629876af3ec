//! The commit that changes are measured from. Nothing is ever fetched to find it.

use std::fmt;

use anyhow::Result;

use super::candidates::{self, Start};
use crate::git::{Branch, Git};

#[derive(Clone)]
pub struct Base {
    pub commit: String,
    pub source: Source,
    /// Other people's work that is in the tree but not in `commit`.
    pub other_sides: Vec<OtherSide>,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    MergeBase(String),
    SessionStart,
    Event,
    Parent,
    Head,
    EmptyTree,
}

/// What changed from `fork` to `tip`. A file that is still as in `tip` is no change of ours.
#[derive(Clone)]
pub struct OtherSide {
    pub fork: String,
    pub tip: String,
}

/// A commit that holds none of the work to be checked.
type Anchor = (String, Source);

impl Base {
    pub fn at(commit: String, source: Source) -> Self {
        Self { commit, source, other_sides: Vec::new() }
    }

    /// `HEAD`, or the empty tree before the first commit.
    pub fn head(git: Git) -> Result<Self> {
        Ok(match git.commit("HEAD")? {
            Some(commit) => Self::at(commit, Source::Head),
            None => Self::at(git.empty_tree()?, Source::EmptyTree),
        })
    }

    /// The merge base of `HEAD` with `revision`, if they have one.
    pub fn with(git: Git, revision: &str) -> Result<Option<Self>> {
        let name = revision.trim_start_matches("refs/remotes/").trim_start_matches("refs/heads/");
        let anchor = git.commit(revision)?.map(|commit| (commit, Source::MergeBase(name.into())));
        Self::nearest(git, anchor.into_iter().collect())
    }

    /// Where `tip` left the base branch of `remote`, or of any remote. With no such branch, all of
    /// its history counts, less what a local base branch holds.
    pub fn of_push(git: Git, configured: Option<&str>, remote: &str, tip: &str) -> Result<Self> {
        let mut branches =
            configured.map_or(Ok(Vec::new()), |name| candidates::named(git, name))?;
        branches.extend(candidates::usual(git)?);
        let own = format!("refs/remotes/{remote}/");
        let is_configured =
            |branch: &Branch| configured.is_some_and(|name| branch.name.ends_with(name));
        branches.sort_by_key(|it| (it.is_local(), !is_configured(it), !it.name.starts_with(&own)));
        for branch in branches {
            let fork = git.merge_bases(&branch.commit, &[tip])?.into_iter().next();
            if let Some(fork) = fork.filter(|fork| fork != tip || !branch.is_local()) {
                return Ok(Self::at(fork, Source::MergeBase(branch.short_name().to_owned())));
            }
        }
        Ok(Self::at(git.empty_tree()?, Source::EmptyTree))
    }

    /// The base that `name` gives, be it a local branch, one on a remote, or any other revision.
    pub fn configured(git: Git, name: &str, start: Option<&Start>) -> Result<Option<Self>> {
        let branches = candidates::named(git, name)?;
        match (Self::among(git, &branches, start)?, start) {
            (Some(base), _) => Ok(Some(base)),
            (None, Some(start)) if branches.iter().any(Branch::is_local) => {
                Self::at_start(git, start)
            }
            (None, _) => Self::with(git, name),
        }
    }

    /// The best base there is.
    pub fn find(git: Git, configured: Option<&str>, start: Option<&Start>) -> Result<Self> {
        let mut found = configured.map_or(Ok(None), |name| Self::configured(git, name, start))?;
        if found.is_none() {
            found = Self::among(git, &candidates::usual(git)?, start)?;
        }
        if let (None, Some(start)) = (&found, start) {
            found = Self::at_start(git, start)?;
        }
        let mut base = found.map_or_else(|| Self::head(git), Ok)?;
        for tip in git.merge_heads() {
            base.add_other_side(git, "HEAD", tip)?;
        }
        if let Some((original, onto)) = git.rebase() {
            base.add_other_side(git, &original, onto)?;
        }
        Ok(base)
    }

    fn among(git: Git, branches: &[Branch], start: Option<&Start>) -> Result<Option<Self>> {
        let (mut anchors, mut stand_ins) = (Vec::new(), Vec::new());
        for branch in branches {
            let source = Source::MergeBase(branch.short_name().to_owned());
            let replacement = start.map_or(Ok(None), |start| start.replace(git, branch))?;
            match start.zip(replacement) {
                None if branch.is_current => {}
                None => anchors.push((branch.commit.clone(), source)),
                // A session that we met late may already have committed on this branch.
                Some((start, _)) if branch.is_current && !start.is_witnessed => {}
                Some((start, replacement)) => {
                    let head = start.head.clone().filter(|_| start.is_witnessed);
                    stand_ins.extend(head.map(|head| (head, Source::SessionStart)));
                    stand_ins.extend(replacement.earlier_tip.map(|tip| (tip, source)));
                }
            }
        }
        let mut base = Self::nearest(git, [anchors, stand_ins.clone()].concat())?;
        // After an amend or a rebase, the commits from before the session are in HEAD under new names.
        if let Some(base) = &mut base
            && let Some((head, _)) =
                stand_ins.into_iter().find(|(_, source)| *source == Source::SessionStart)
        {
            base.add_other_side(git, &base.commit.clone(), head)?;
        }
        Ok(base)
    }

    fn at_start(git: Git, start: &Start) -> Result<Option<Self>> {
        let Some(head) = &start.head else {
            return Ok(Some(Self::at(git.empty_tree()?, Source::EmptyTree)));
        };
        let Some(mut base) = Self::nearest(git, vec![(head.clone(), Source::SessionStart)])? else {
            return Ok(git.commit(head)?.map(|commit| Self::at(commit, Source::SessionStart)));
        };
        base.add_other_side(git, &base.commit.clone(), head.clone())?;
        Ok(Some(base))
    }

    /// The nearest merge base with any of `anchors`. A merge in progress counts as done.
    fn nearest(git: Git, anchors: Vec<Anchor>) -> Result<Option<Self>> {
        let merging = git.merge_heads();
        let heads: Vec<&str> =
            ["HEAD"].into_iter().chain(merging.iter().map(String::as_str)).collect();
        let mut found: Vec<Anchor> = Vec::new();
        for (index, (anchor, source)) in anchors.iter().enumerate() {
            if anchors[..index].iter().chain(&found).all(|(known, _)| known != anchor) {
                let mut commits = git.merge_bases(anchor, &heads)?;
                commits.retain(|commit| found.iter().all(|(known, _)| known != commit));
                found.extend(commits.into_iter().map(|commit| (commit, source.clone())));
            }
        }
        if found.len() > 1 {
            let commits: Vec<&str> = found.iter().map(|(commit, _)| commit.as_str()).collect();
            let nearest = git.independent(&commits)?;
            found.retain(|(commit, _)| nearest.contains(commit));
        }
        let mut found = found.into_iter();
        let Some((commit, source)) = found.next() else { return Ok(None) };
        let mut base = Self::at(commit.clone(), source);
        for (tip, _) in found {
            base.add_other_side(git, &commit, tip)?;
        }
        Ok(Some(base))
    }

    fn add_other_side(&mut self, git: Git, ours: &str, tip: String) -> Result<()> {
        if tip != self.commit
            && self.other_sides.iter().all(|side| side.tip != tip)
            && let Some(fork) = git.merge_bases(&tip, &[ours])?.pop().filter(|fork| *fork != tip)
        {
            self.other_sides.push(OtherSide { fork, tip });
        }
        Ok(())
    }
}

impl fmt::Display for Base {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commit = &self.commit[..self.commit.len().min(12)];
        match &self.source {
            Source::MergeBase(branch) => {
                write!(formatter, "{commit}, the merge base with {branch}")
            }
            Source::SessionStart => write!(formatter, "{commit}, HEAD at the session's start"),
            Source::Event => write!(formatter, "{commit}, which the CI event names"),
            Source::Parent => write!(formatter, "{commit}, HEAD before the command"),
            Source::Head => write!(formatter, "{commit}, HEAD"),
            Source::EmptyTree => write!(formatter, "{commit}, the empty tree"),
        }
    }
}
