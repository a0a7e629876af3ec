//! A git repository in a temporary folder, with its own home and `PATH`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock};

use bstr::{BString, ByteSlice};
use tempfile::TempDir;

use super::Run;

/// All that tests find on `PATH`, so that whatever else is installed makes no difference.
static UTILITIES: LazyLock<Vec<(&str, PathBuf)>> = LazyLock::new(|| {
    let names = "git sh bash env cat chmod cp find grep head ln mkdir mkfifo mv nice nohup rm sed \
        sleep touch tr true uname xargs yes basename dirname";
    names.split_whitespace().map(|name| (name, which::which(name).expect(name))).collect()
});

const RECORD: &str = r#"printf '%s\0' "$@" END >> "$HOME/records""#;
const LINT: &str = r#"record lint "$@"; ! grep -H BROKEN "$@""#;

/// A clone is another view of the same repository.
#[derive(Clone)]
pub struct Repo {
    _folder: Arc<TempDir>,
    /// Holds the repository, the home folder and the programs.
    pub top: PathBuf,
    /// Where the agent was started.
    pub root: PathBuf,
    /// Where the agent is now.
    pub cwd: PathBuf,
    pub session: String,
    env: BTreeMap<String, OsString>,
}

impl Repo {
    /// An empty folder that is no repository.
    pub fn folder() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let root = top.join("my project");
        for name in ["my project", "home", "bin", "tmp"] {
            fs::create_dir(top.join(name)).unwrap();
        }
        for (name, path) in UTILITIES.iter() {
            symlink(path, top.join("bin").join(name)).unwrap();
        }
        symlink(env!("CARGO_BIN_EXE_checkrein"), top.join("bin/checkrein")).unwrap();
        let identity = "[user]\nname = test\nemail = test@example.com\n";
        let settings = "[protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";
        fs::write(top.join("home/.gitconfig"), [identity, settings].concat()).unwrap();
        let folders = [("HOME", "home"), ("PATH", "bin"), ("TMPDIR", "tmp")];
        let env = folders.map(|(key, name)| (key.to_owned(), top.join(name).into())).into();
        let repo =
            Self { _folder: folder.into(), top, cwd: root.clone(), root, session: "s".into(), env };
        repo.program("record", RECORD).program("lint", LINT);
        repo.with_env("GIT_CONFIG_NOSYSTEM", "1")
    }

    /// A repository with no commit.
    pub fn unborn() -> Self {
        let repo = Self::folder();
        repo.sh("git init -q -b main");
        repo
    }

    /// One commit on `main`, and no remote. A `[stop]` key that `config` leaves out is as in the
    /// reference, so that a test meets only the rules that it is about.
    pub fn local(config: &str) -> Self {
        let keys = [("max-blocks", "1"), ("skip-idle", "false"), ("only-new", "false")];
        let (before, table) = config.split_once("[stop]\n").unwrap_or((config, ""));
        let own = table.split("[[").next().unwrap_or_default();
        let missing = keys.iter().filter(|(key, _)| !own.contains(key));
        let missing: Vec<_> = missing.map(|(key, value)| format!("{key} = {value}\n")).collect();
        Self::local_as_written(&match (config.contains("[[check]]"), table) {
            (false, _) => config.to_owned(),
            (true, "") => format!("stop.{}{config}", missing.join("stop.")),
            (true, _) => format!("{before}[stop]\n{}{table}", missing.concat()),
        })
    }

    /// With the product's own defaults, on a branch that starts at `origin/main`.
    pub fn with_defaults(config: &str) -> Self {
        let repo = Self::local_as_written(config);
        repo.sh("git update-ref refs/remotes/origin/main HEAD; git checkout -q -b work");
        repo
    }

    fn local_as_written(config: &str) -> Self {
        let repo = Self::unborn();
        repo.write("checkrein.toml", config).write("a.txt", "a\n").write("b.txt", "b\n");
        repo.write(".gitignore", "node_modules/\n*.ignored\n").commit();
        repo
    }

    /// The same as `local`, on a branch that starts at `origin/main`.
    pub fn new(config: &str) -> Self {
        let repo = Self::local(config);
        repo.sh("git update-ref refs/remotes/origin/main HEAD; git checkout -q -b work");
        repo
    }

    /// The agent has moved to `folder`.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self { cwd: self.cwd.join(folder), ..self.clone() }
    }

    /// The agent was started in `folder`.
    pub fn started_at(&self, folder: impl AsRef<Path>) -> Self {
        let root = self.cwd.join(folder).canonicalize().unwrap();
        Self { cwd: root.clone(), root, ..self.clone() }
    }

    pub fn in_session(&self, session: &str) -> Self {
        Self { session: session.to_owned(), ..self.clone() }
    }

    pub fn with_env(&self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let mut repo = self.clone();
        repo.env.insert(key.to_owned(), value.as_ref().to_owned());
        repo
    }

    /// A new worktree where Claude Code puts them, with the agent in it.
    pub fn worktree(&self, name: &str) -> Self {
        let folder = format!(".claude/worktrees/{name}");
        self.run("git", &["worktree", "add", "-q", "-b", name, &folder]).success();
        self.at(folder)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.cwd.join(name)
    }

    pub fn home(&self) -> Self {
        self.at(self.top.join("home"))
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Puts a shell script on `PATH`.
    pub fn program(&self, name: &str, body: &str) -> &Self {
        self.script(self.top.join("bin").join(name), body)
    }

    /// A child writes it: a file that another test's fork holds open for writing cannot be run.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> &Self {
        let write =
            r#"mkdir -p "${1%/*}"; rm -f "$1"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1""#;
        self.run("sh", &["-ec", write, "sh", self.path(path).to_str().unwrap(), body]).success();
        self
    }

    pub fn commit(&self) -> &Self {
        self.sh("git add -A; git commit -q --allow-empty -m commit");
        self
    }

    /// Commits, and makes that commit the base.
    pub fn land(&self) -> &Self {
        self.commit().sh("git update-ref refs/remotes/origin/main HEAD");
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env);
        command.current_dir(if self.cwd.is_dir() { &self.cwd } else { &self.top });
        command
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Run {
        Run::of(self.command(program).args(args), b"", &self.top)
    }

    /// Runs a script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script]).success().trim_end().to_owned()
    }

    pub fn checkrein(&self, args: &[&str]) -> Run {
        self.run("checkrein", args)
    }

    /// Starts checkrein, and returns once it has printed a line that holds `text`.
    pub fn spawn_until_line(&self, args: &[&str], text: &str) -> Child {
        let mut child = Run::start(self.command("checkrein").args(args), b"");
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)), "it never printed {text:?}");
        child
    }

    /// The arguments of each call of `record` since the last look.
    pub fn raw_records(&self) -> Vec<Vec<BString>> {
        let file = self.top.join("home/records");
        let bytes = fs::read(&file).unwrap_or_default();
        fs::write(file, "").unwrap();
        let calls = bytes.split_str("\0END\0").filter(|call| !call.is_empty());
        calls.map(|call| call.split_str("\0").map(BString::from).collect()).collect()
    }

    pub fn records(&self) -> Vec<String> {
        self.raw_records().iter().map(|call| bstr::join(" ", call).to_str_lossy().into()).collect()
    }

    #[track_caller]
    pub fn assert_nothing_ran(&self) {
        assert_eq!(self.records(), [""; 0]);
    }

    /// Waits until a script has written a process id to `$HOME/NAME`.
    pub fn wait_for_pid(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.home().path(name)).unwrap_or_default();
        super::wait_until(name, || read().ends_with('\n'));
        read().trim().to_owned()
    }

    /// Waits until the process has ended. Where nobody reaps orphans, a zombie counts as ended.
    #[track_caller]
    pub fn wait_for_end_of(&self, pid: &str) {
        super::wait_until("the process ends", || {
            let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
            status.contains(") Z ") || self.run("sh", &["-c", r#"kill -0 "$0""#, pid]).code != 0
        });
    }
}
