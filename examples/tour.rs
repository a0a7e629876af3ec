//! Plays a whole agent session through the real hook code, in a temporary repository.
//!
//! `cargo run --release --example tour`
#![expect(clippy::print_stdout, reason = "the tour is what it prints")]

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const CONFIG: &str = r#"[[setup]]
name = "dependencies"
run = "mkdir -p node_modules"
inputs = ["pnpm-lock.yaml"]
outputs = ["node_modules"]

[[deny]]
commands = ["npm", "npx", "yarn"]
instead = "pnpm"

[[check]]
name = "no-debugger"
run = "! grep -Hn debugger {files}"
files = ["*.js"]

[stop]
max-blocks = 3
only-new = true
"#;

fn main() -> Result<ExitCode> {
    // Given arguments, this program is checkrein itself, so the tour needs nothing installed.
    if env::args_os().len() > 1 {
        return Ok(checkrein::run());
    }
    let scratch = tempfile::tempdir()?;
    let home = dunce::canonicalize(scratch.path())?;
    let tour = Tour { root: home.join("shop"), home };
    fs::create_dir(&tour.root)?;
    tour.play()?;
    Ok(ExitCode::SUCCESS)
}

struct Tour {
    home: PathBuf,
    root: PathBuf,
}

impl Tour {
    fn play(&self) -> Result<()> {
        println!("A repository commits this checkrein.toml:\n\n{}", indented(CONFIG));
        self.write("checkrein.toml", CONFIG)?;
        self.write(".gitignore", "node_modules/\n")?;
        self.write("pnpm-lock.yaml", "")?;
        self.write("legacy.js", "debugger\n")?;
        self.git("init --quiet --initial-branch main")?;
        self.git("add --all")?;
        self.git("-c user.name=tour -c user.email=tour@example.com commit --quiet -m start")?;

        self.event(
            "A session starts, and setup runs.",
            "SessionStart",
            json!({ "source": "startup" }),
        )?;
        ensure!(self.root.join("node_modules").is_dir(), "setup did not run");
        println!("    node_modules is there now.");

        for (story, command) in [
            ("The agent reaches for the wrong package manager.", "npm i -D zod"),
            ("A command that only mentions it passes.", "git log --grep 'npm install'"),
        ] {
            let call = json!({ "tool_name": "Bash", "tool_input": { "command": command } });
            self.event(&format!("{story}\n    $ {command}"), "PreToolUse", call)?;
        }

        self.write("legacy.js", "// Kept for old clients.\ndebugger\n")?;
        self.event(
            "It adds a comment to legacy.js, which was failing before. That does not block.",
            "Stop",
            json!({}),
        )?;
        self.write("cart.js", "export function total(items) {\n  debugger\n}\n")?;
        self.event(
            "It leaves a debugger statement in cart.js. Only that is reported.",
            "Stop",
            json!({}),
        )?;
        self.write("cart.js", "export function total(items) {\n}\n")?;
        self.write("legacy.js", "// Kept for old clients.\n")?;
        let continuing = json!({ "stop_hook_active": true });
        self.event("It fixes both files, and now the check passes.", "Stop", continuing)?;
        self.event("Its next turn changes nothing, so that stop runs nothing.", "Stop", json!({}))?;

        println!("\n`checkrein log` tells the same story:\n");
        println!("{}", indented(&self.run(env::current_exe()?, &["log"], "")?));
        Ok(())
    }

    /// Sends the payload that Claude Code would, and prints the reply.
    fn event(&self, story: &str, name: &str, mut payload: Value) -> Result<()> {
        payload["hook_event_name"] = name.into();
        payload["session_id"] = "tour".into();
        payload["cwd"] = self.root.to_str().into();
        let reply = self.run(env::current_exe()?, &["hook"], &payload.to_string())?;
        println!("\n{story}");
        if reply.is_empty() {
            println!("    {name}: no reply, so the agent goes on.");
        } else {
            let reply: Value = serde_json::from_str(&reply)?;
            println!("{}", indented(&format!("{name}: {reply:#}")));
        }
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.root.join(name), text)?)
    }

    fn git(&self, args: &str) -> Result<String> {
        self.run("git".into(), &args.split(' ').collect::<Vec<_>>(), "")
    }

    fn run(&self, program: PathBuf, args: &[&str], input: &str) -> Result<String> {
        let needed = env::vars_os().filter(|(key, _)| {
            key.eq_ignore_ascii_case("PATH") || key.eq_ignore_ascii_case("SystemRoot")
        });
        let mut command = Command::new(&program);
        command.args(args).current_dir(&self.root).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env_clear().envs(needed).env("HOME", &self.home).env("GIT_CONFIG_NOSYSTEM", "1");
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        child.stdin.take().context("no standard input")?.write_all(input.as_bytes())?;
        let output = child.wait_with_output()?;
        ensure!(output.status.success(), "{} {args:?} failed", program.display());
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn indented(text: &str) -> String {
    let lines = text.lines().map(|line| format!("    {line}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}
