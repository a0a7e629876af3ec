//! A generated repository with the `renovate` preset, and stand-ins for mise and pnpm.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::measure::Call;

pub const BINARY: &str = env!("CARGO_BIN_EXE_checkrein");

pub struct Project {
    home: TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn with_files(count: usize, binary: &Path) -> Self {
        let home = tempfile::tempdir().unwrap();
        let project = Self { root: home.path().join("project"), home };
        project.write(
            "../.gitconfig",
            "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0",
        );
        project.program("mise", "");
        project.program("pnpm", "mkdir -p node_modules");
        fs::copy(binary, project.root.join("../bin/checkrein")).unwrap();
        project.edit(count, "original");
        project.write(".gitignore", "node_modules/\n");
        project.write(
            "pnpm-lock.yaml",
            &"a line of a lock file, 500 kB in all, as is usual\n".repeat(10_000),
        );
        project.sh(
            "git init -q -b work; touch mise.toml package.json; checkrein init --preset renovate",
        );
        // Files as new as the index would be read again by every git command.
        project.sh("sleep 1; git add -A; git commit -qm start; git update-ref refs/remotes/origin/main HEAD");
        project.sh("git repack -qad");
        assert_eq!(project.start("bench").output(), "");
        project
    }

    /// Rewrites the first `count` files. There are 20 to a folder.
    pub fn edit(&self, count: usize, word: &str) {
        for number in 0..count {
            let name = format!("lib/area{}/module{}/file{number}.ts", number / 1000, number / 20);
            self.write(&name, &format!("export const {word} = {number};\n").repeat(40));
        }
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn program(&self, name: &str, body: &str) {
        let name = format!("../bin/{name}");
        self.write(&name, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn sh(&self, script: &str) {
        self.call("sh", &["-ec", script]).output();
    }

    pub fn call(&self, program: &str, args: &[&str]) -> Call {
        let inherited = env::var_os("PATH").unwrap();
        let folders =
            [self.home.path().join("bin")].into_iter().chain(env::split_paths(&inherited));
        let path = env::join_paths(folders).unwrap();
        // With its full path, a program is started in the quickest way and nothing is searched.
        let mut command = Command::new(which::which_in(program, Some(&path), &self.root).unwrap());
        command.args(args).current_dir(&self.root).env_clear().env("PATH", path);
        command.env("HOME", self.home.path()).env("CLAUDE_PROJECT_DIR", &self.root);
        command.env("CLAUDE_ENV_FILE", self.home.path().join("env"));
        Call { command, input: "/dev/null".into() }
    }

    pub fn hook(&self, session: &str, mut payload: Value) -> Call {
        payload["session_id"] = session.into();
        payload["cwd"] = self.root.to_str().into();
        let (_, input) = tempfile::NamedTempFile::new_in(self.home.path()).unwrap().keep().unwrap();
        fs::write(&input, payload.to_string()).unwrap();
        Call { input, ..self.call("checkrein", &["hook", "--agent", "claude"]) }
    }

    pub fn start(&self, session: &str) -> Call {
        self.hook(session, json!({ "hook_event_name": "SessionStart", "source": "startup" }))
    }

    pub fn prompt(&self) -> Call {
        self.hook("bench", json!({ "hook_event_name": "UserPromptSubmit", "prompt": "go on" }))
    }

    pub fn after_tests(&self) -> Call {
        let input = json!({ "command": "pytest one" });
        self.hook(
            "bench",
            json!({ "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": input }),
        )
    }

    pub fn guard(&self, command: &str) -> Call {
        let input = json!({ "command": command });
        self.hook(
            "bench",
            json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input }),
        )
    }

    pub fn around_edit(&self, event: &str) -> Call {
        let input = json!({ "file_path": self.root.join("lib/area0/module0/file0.ts") });
        self.hook(
            "bench",
            json!({ "hook_event_name": event, "tool_name": "Edit", "tool_input": input }),
        )
    }

    pub fn after_edit(&self) -> Call {
        self.around_edit("PostToolUse")
    }

    pub fn stop(&self) -> Call {
        self.hook("bench", json!({ "hook_event_name": "Stop" }))
    }

    /// The same call as an agent makes it: through `sh` and the command that `init` registered.
    pub fn as_registered(&self, call: Call) -> Call {
        let settings = fs::read(self.root.join(".claude/settings.json")).unwrap();
        let settings: Value = serde_json::from_slice(&settings).unwrap();
        let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        Call { input: call.input, ..self.call("/bin/sh", &["-c", command]) }
    }
}
