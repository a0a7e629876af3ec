//! The hooks of pre-commit or prek.

use super::calls::Call;
use super::formats::{items, strings};
use super::tasks::Tasks;
use super::tools::Tool;
use super::{Part, Repository};
use crate::config::RelativePath;

const FILES: [&str; 3] = [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];

/// Those that run before a commit.
#[derive(Default)]
pub struct Hooks(Vec<Hook>);

struct Hook {
    id: String,
    /// Its own command, and those that this comes down to.
    commands: Vec<String>,
    /// Of the repository that it comes from, which is that of its tool.
    version: Option<String>,
}

impl Hooks {
    /// A hook's command may call the tasks of any of `parts`.
    pub fn of(repository: &Repository, parts: &[Part]) -> Self {
        let root = RelativePath::default();
        let config = repository.first_object(&root, &FILES);
        let text = FILES.iter().find_map(|file| repository.text(&root, file)).unwrap_or_default();
        let hooks = items(&config["repos"])
            .flat_map(|source| items(&source["hooks"]).map(move |hook| (source, hook)));
        let on_commit = hooks.filter(|(_, hook)| {
            hook["stages"].is_null()
                || strings(&hook["stages"]).iter().any(|stage| stage.ends_with("commit"))
        });
        let hooks = on_commit.map(|(source, hook)| {
            let entry = hook["entry"].as_str().unwrap_or_default();
            let at_root = parts.iter().filter(|part| part.folder.is_root());
            let calls: Vec<Call> =
                at_root.flat_map(|part| Tasks::of(repository, part).calls(entry)).collect();
            let programs = calls.iter().flat_map(Call::programs);
            Hook {
                id: hook["id"].as_str().unwrap_or_default().to_owned(),
                commands: programs.map(|own| own.words.join(" ")).chain([entry.into()]).collect(),
                version: source["rev"].as_str().and_then(|revision| version(revision, &text)),
            }
        });
        Self(hooks.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a hook has this name, or runs a task or a program that has it.
    pub fn has(&self, name: &str) -> bool {
        self.texts().any(|text| text.split(' ').any(|word| word == name))
    }

    pub fn runs(&self, tool: &Tool) -> bool {
        let command = tool.command.replace(' ', "-");
        self.has(&tool.name) || self.texts().any(|text| text.replace(' ', "-").contains(&command))
    }

    /// The Python requirement for `package`, at the version that its hook uses. Another version might
    /// format the same code in another way.
    pub fn requirement(&self, package: &str) -> String {
        let is_own =
            |hook: &&Hook| matches!(hook.id.strip_prefix(package), Some("" | "-check" | "-format"));
        let version = self.0.iter().filter(is_own).find_map(|hook| hook.version.as_ref());
        version.map_or(package.to_owned(), |version| format!("{package}=={version}"))
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|hook| hook.commands.iter().chain([&hook.id]))
    }
}

/// A revision that is frozen to a commit has its version in a comment on the same line.
fn version(revision: &str, config: &str) -> Option<String> {
    let line = config.lines().find(|line| line.contains(revision))?;
    let versions = [revision, line.rsplit(' ').next()?].map(|word| word.trim_start_matches('v'));
    let is_version = |word: &&str| {
        word.contains('.') && word.split('.').all(|number| number.parse::<u32>().is_ok())
    };
    versions.into_iter().find(is_version).map(str::to_owned)
}
