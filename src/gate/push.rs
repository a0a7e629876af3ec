//! Which commits a push sends.

use super::shipment::Shipment;
use crate::check::Base;
use crate::git::{Git, GitError};
use crate::guard::GitCall;
use crate::shell::effects;
use crate::workspace::{JobError, Workspace};

/// A push to one remote.
pub struct Push<'a> {
    git: Git<'a>,
    remote: String,
    settings: Vec<(String, String)>,
}

impl<'a> Push<'a> {
    /// Without a name, it goes where `git push` would.
    pub fn to(git: Git<'a>, remote: Option<&str>) -> Result<Self, GitError> {
        let settings = git.settings(&[], r"^(branch|remote|push)\.")?;
        let branch = git.current_branch()?.unwrap_or_default();
        let mut push = Self { git, remote: String::new(), settings };
        let keys = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".to_owned(),
            format!("branch.{branch}.remote"),
        ];
        let configured = keys.iter().find_map(|key| push.values(key).last());
        push.remote = remote.or(configured).unwrap_or("origin").to_owned();
        Ok(push)
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.settings.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The local side of each refspec. A deletion has none.
    pub(super) fn sources(&self, call: &GitCall) -> Result<Vec<String>, GitError> {
        let key = format!("remote.{}.push", self.remote);
        let mut specs: Vec<&str> = call.operands.iter().skip(1).map(String::as_str).collect();
        specs.extend(call.has("--all --branches --mirror").then_some("refs/heads/*"));
        specs.extend(call.has("--tags --mirror").then_some("refs/tags/*"));
        if specs.is_empty() {
            specs.extend(self.values(&key));
        }
        if specs.is_empty() {
            specs.push(if self.values("push.default").last() == Some("matching") {
                ":"
            } else {
                "HEAD"
            });
        }
        let mut sources = Vec::new();
        for spec in specs.into_iter().map(|spec| spec.trim_start_matches('+')) {
            let source = spec.split(':').next().unwrap_or_default();
            let branches = |pattern: &str| self.git.branches(&[&pattern.replace('*', "**")]);
            if spec == ":" {
                let remote = branches(&format!("refs/remotes/{}/*", self.remote))?;
                let is_there =
                    |name: &str| remote.iter().any(|it| it.name.ends_with(&format!("/{name}")));
                let local = branches("refs/heads/*")?.into_iter();
                sources.extend(local.filter(|it| is_there(it.short_name())).map(|it| it.name));
            } else if source.contains('*') {
                sources.extend(branches(source)?.into_iter().map(|branch| branch.name));
            } else if !source.is_empty() && !source.starts_with('^') && source != "tag" {
                sources.push(if effects::is_known(source) { source } else { "HEAD" }.to_owned());
            }
        }
        sources.dedup();
        Ok(sources)
    }

    pub fn base(&self, workspace: &Workspace, tip: &str) -> Result<Base, GitError> {
        Base::of_push(self.git, workspace.config.base.as_deref(), &self.remote, tip)
    }

    /// `None` if the remote has that commit.
    pub fn of(&self, workspace: &Workspace, tip: &str) -> Result<Option<Shipment>, JobError> {
        let is_url = self.remote.contains(['/', ':']);
        if !self.git.is_unpushed(tip, (!is_url).then_some(&self.remote))? {
            return Ok(None);
        }
        Shipment::commits(workspace, tip, self.base(workspace, tip)?).map(Some)
    }
}
