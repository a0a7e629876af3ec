//! The entries and the guard's reading, held against the real PowerShell.

use serde_json::{Value, json};

use super::{tools, with_tools};
use crate::support::{Reply, Repo, Run, assert_has};

fn project(config: &str) -> Repo {
    let repo =
        with_tools(&Repo::new(config)).with_env("DOTNET_ROOT", tools().join("conda/lib/dotnet"));
    let repo = repo
        .with_env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .with_env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    repo.with_env("POWERSHELL_UPDATECHECK", "Off")
}

fn pwsh(repo: &Repo, command: &str, input: &str) -> Run {
    Run::of(
        repo.command("pwsh").args(["-NoProfile", "-NonInteractive", "-Command", command]),
        input.as_bytes(),
        &repo.top,
    )
}

/// Each different text that the agent would hand to PowerShell, with whether it is for the start.
fn commands(repo: &Repo, file: &str) -> Vec<(bool, String)> {
    let settings: Value = serde_json::from_str(&repo.read(file)).unwrap();
    let mut commands = Vec::new();
    for (event, groups) in settings["hooks"].as_object().unwrap() {
        for handler in groups
            .as_array()
            .unwrap()
            .iter()
            .map(|group| group.pointer("/hooks/0").unwrap_or(group))
        {
            let command = ["powershell", "commandWindows", "command"]
                .iter()
                .find_map(|key| handler[key].as_str());
            commands
                .push((event.eq_ignore_ascii_case("SessionStart"), command.unwrap().to_owned()));
        }
    }
    commands.sort();
    commands.dedup();
    commands
}

#[test]
fn every_entry_runs_with_and_without_the_binary() {
    for (agent, file) in crate::agents::FILES {
        let repo = project("[[deny]]\ncommands = ['npm']");
        repo.checkrein(&["init", "--agent", agent]).success();
        let recording = match agent {
            "gemini" => "gemini/BeforeTool",
            _ => "claude/PreToolUse-Bash",
        };
        let mut fields = json!({ "tool_input": { "command": "npm i" } });
        if agent == "cursor" {
            (fields["cursor_version"], fields["tool_name"]) = ("3".into(), "Shell".into());
        }
        let payload = repo.payload(recording, fields).to_string();
        for (_, command) in
            commands(&repo, file).into_iter().filter(|(_, it)| !it.contains("-wake"))
        {
            assert_has(
                Reply::of(pwsh(&repo, &command, &payload)).json.to_string(),
                &["does not allow `npm`"],
            );
        }
        if agent == "cursor" {
            let piped = format!("$input | {}", commands(&repo, file)[0].1);
            assert_has(
                Reply::of(pwsh(&repo, &piped, &payload)).json.to_string(),
                &["does not allow `npm`"],
            );
        }
        repo.sh("rm ../bin/checkrein");
        for (is_start, command) in commands(&repo, file) {
            Reply::of(pwsh(&repo, &command, r#"{"source":"compact"}"#)).assert_silent();
            if is_start {
                assert_has(
                    Reply::of(pwsh(&repo, &command, &payload)).json.to_string(),
                    &["not installed"],
                );
            }
        }
    }
}

#[test]
fn the_guard_denies_what_powershell_would_run_or_write() {
    let repo = project("[[deny]]\ncommands = ['banned', 'A=1 other']\nedits = ['gen/']");
    repo.program("banned", "record banned").program("other", r#"test "$A" != 1 || record other"#);
    for command in [
        "banned x",
        "echo a; banned",
        "& 'banned' x",
        "$tool = 'banned'; & $tool",
        "echo \"$(banned)\"",
        "if ($true) { banned }",
        "1..2 | ForEach-Object { banned }",
        "$x = banned",
        "true && banned",
        "Invoke-Expression 'banned x'",
        "echo banned",
        "'banned'",
        "echo 'a; banned'",
        "# banned",
        "<# banned #> echo a",
        "echo @'\nbanned\n'@",
        "echo \"`$(banned)\"",
        "Get-Command banned",
        "@{ banned = 1 }",
        "$env:A = '1'; other",
        "$A = '1'; other",
        "'x' > gen/a",
        "echo x >gen/a",
        "Set-Content -Path gen/a -Value x",
        "'x' | Out-File gen/a",
        "Set-Content a.txt -Value gen/a",
        "Copy-Item a.txt gen",
        "echo gen/a 2>&1",
    ] {
        repo.sh("rm -rf gen; mkdir gen");
        pwsh(&repo, command, "");
        let has_offended = !repo.records().is_empty() || !repo.sh("ls gen").is_empty();
        assert_eq!(
            repo.checkrein(&["explain", "--powershell", command]).code,
            i32::from(has_offended),
            "{command}"
        );
    }
}
