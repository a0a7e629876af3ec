//! What there is to judge in CI, where green must mean that something was checked.

use std::{env, fs};

use anyhow::{Result, bail};
use serde_json::Value;

use super::shipment::Shipment;
use crate::check::{Base, Source};
use crate::git::Git;
use crate::workspace::Workspace;

/// These services do not set `CI`: Azure, Jenkins, TeamCity, CodeBuild and Bamboo.
const OWN_VARIABLES: [&str; 5] =
    ["TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID", "bamboo_buildKey"];
/// The branch that a pull request is for, on GitHub, Azure, Bitbucket, Buildkite and Jenkins.
const TARGET_BRANCHES: [&str; 5] = [
    "GITHUB_BASE_REF",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",
];

pub fn is_set() -> bool {
    // People set `JENKINS_URL` on their own machines too.
    let has = |name| env::var_os(name).is_some();
    let is_in_job =
        |name: &&'static str| has(*name) && (*name != "JENKINS_URL" || has("BUILD_NUMBER"));
    let is_true = |value: String| !["", "0", "false"].contains(&value.to_lowercase().as_str());
    env::var("CI").map_or_else(|_| OWN_VARIABLES.iter().any(is_in_job), is_true)
}

pub fn is_github() -> bool {
    env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true")
}

/// The commits that the CI system names.
struct CiCommits {
    /// What a pull request would be merged into, the best first.
    targets: Vec<String>,
    /// The branch before a push.
    before: Option<String>,
    /// A pull request's last commit, where the job does not check that out by itself.
    proposed: Option<String>,
}

impl CiCommits {
    fn read(git: Git) -> Result<Self> {
        let file = env::var_os("GITHUB_EVENT_PATH").and_then(|path| fs::read(path).ok());
        let event: Value = file.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let field = |pointer| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        // GitHub checks out a merge with the target's latest commit, which the event may lag behind.
        let head = field("/pull_request/head/sha");
        let is_merge = head.is_some() && git.commit("HEAD^2")? == head;
        let targets = [
            is_merge.then(|| "HEAD^1".to_owned()),
            field("/pull_request/base/sha"),
            field("/merge_group/base_sha"),
            // GitLab sets this one only for a merged result.
            variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"),
            variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
            TARGET_BRANCHES
                .into_iter()
                .find_map(variable)
                .map(|branch| format!("origin/{}", branch.trim_start_matches("refs/heads/"))),
        ];
        let proposed = head.filter(|_| {
            variable("GITHUB_EVENT_NAME").is_some_and(|it| it == "pull_request_target")
        });
        let before = field("/before").or(variable("CI_COMMIT_BEFORE_SHA"));
        let before = before.filter(|commit| commit.bytes().any(|digit| digit != b'0'));
        Ok(Self { targets: targets.into_iter().flatten().collect(), before, proposed })
    }
}

fn named_by_event(git: Git, revisions: &[String]) -> Result<Option<Base>> {
    for revision in revisions {
        if let Some(base) = Base::with(git, revision)? {
            return Ok(Some(Base { source: Source::Event, ..base }));
        }
    }
    Ok(None)
}

/// `HEAD` against its base. With no commit to judge it is `None`, and the base is for the work tree.
pub fn shipment(workspace: &Workspace, given: Option<Base>) -> Result<(Option<Shipment>, Base)> {
    let git = workspace.git();
    let (event, head) = (CiCommits::read(git)?, Base::head(git)?.commit);
    if let Some(proposed) = &event.proposed
        && Base::with(git, proposed)?.is_none_or(|base| base.commit != *proposed)
    {
        bail!(
            "under `pull_request_target` the checkout lacks the pull request, so nothing would be checked: use `pull_request`"
        );
    }
    let mut base =
        match given.map_or_else(|| named_by_event(git, &event.targets), |it| Ok(Some(it)))? {
            Some(base) => base,
            None => Base::find(git, workspace.config.base.as_deref(), None)?,
        };
    if base.commit == head {
        base = named_by_event(git, event.before.as_slice())?.unwrap_or(base);
    }
    if base.source == Source::Head {
        bail!(
            "only HEAD is left as a base, so in CI nothing would be checked: fetch the base branch with its history, or pass --base REV or --all"
        );
    }
    let shipment = Shipment::commits(workspace, &head, base.clone())?;
    if shipment.is_empty() && base.source != Source::Event {
        if shipment.snapshot.changes().next().is_none() {
            bail!(
                "nothing differs from the base ({base}), so in CI nothing would be checked: pass --base with the commit before the push, fetched with its history, or pass --all"
            );
        }
        return Ok((None, base));
    }
    Ok((Some(shipment.for_ci()), base))
}
