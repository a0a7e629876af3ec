//! Which commits a push sends.

use anyhow::Result;

use super::shipment::Shipment;
use crate::check::{Base, Source};
use crate::git::Git;
use crate::guard::GitCall;
use crate::shell::effects;
use crate::workspace::Workspace;

/// A push to one remote.
pub struct Push<'a> {
    git: Git<'a>,
    remote: String,
    settings: Vec<(String, String)>,
}

/// One ref that a push moves.
pub struct Update {
    pub tip: String,
    /// The ref's name on the remote and its commit there, if git has said.
    pub target: Option<(String, String)>,
}

impl Update {
    pub fn of(tip: &str) -> Self {
        Self { tip: tip.to_owned(), target: None }
    }
}

impl<'a> Push<'a> {
    /// Without a name, it goes where `git push` would.
    pub fn to(git: Git<'a>, remote: Option<&str>) -> Result<Self> {
        let settings = git.settings(&[], r"^(branch|remote|push)\.")?;
        let branch = git.current_branch()?.unwrap_or_default();
        let mut push = Self { git, remote: String::new(), settings };
        let own = |key| format!("branch.{branch}.{key}");
        let keys = [own("pushremote"), "remote.pushdefault".to_owned(), own("remote")];
        let configured = keys.iter().find_map(|key| push.values(key).last());
        push.remote = remote.or(configured).unwrap_or("origin").to_owned();
        Ok(push)
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.settings.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The local side of each refspec. A deletion has none.
    pub(super) fn sources(&self, call: &GitCall) -> Result<Vec<String>> {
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

    pub fn base(&self, workspace: &Workspace, tip: &str) -> Result<Base> {
        Base::of_push(self.git, workspace.config.base.as_deref(), &self.remote, tip)
    }

    /// Git's own word on what the remote holds comes before what was last fetched, and from whichever remote.
    pub fn of_update(&self, workspace: &Workspace, update: &Update) -> Result<Option<Shipment>> {
        let Update { tip, target } = update;
        let Some((name, before)) = target else { return self.of(workspace, tip) };
        let mut base = self.base(workspace, tip)?;
        if let Some(before) = self.git.commit(before)? {
            let is_main_line = ["/main", "/master"].iter().any(|it| name.ends_with(it));
            if is_main_line || base.commit == *tip {
                base = Base::at(before, Source::Parent);
            }
        } else {
            let keys = self.settings.iter().filter_map(|(key, _)| key.strip_prefix("remote."));
            let remotes = keys.filter_map(|key| key.strip_suffix(".url"));
            let lacks = |remote| self.git.is_unpushed(tip, Some(remote)).unwrap_or(true);
            if !remotes.chain([self.remote.as_str()]).any(lacks) {
                return Ok(None);
            }
        }
        Shipment::commits(workspace, tip, base).map(Some)
    }

    /// `None` if the remote has that commit.
    pub fn of(&self, workspace: &Workspace, tip: &str) -> Result<Option<Shipment>> {
        let is_url = self.remote.contains(['/', ':']);
        if !self.git.is_unpushed(tip, (!is_url).then_some(&self.remote))? {
            return Ok(None);
        }
        Shipment::commits(workspace, tip, self.base(workspace, tip)?).map(Some)
    }
}
