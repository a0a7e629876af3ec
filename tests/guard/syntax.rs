//! Where in a command a program starts, and where its name is only text.

use serde_json::json;

use super::{assert_verdicts, guarded, json_lines};

#[test]
fn the_hard_commands_get_the_verdicts_of_bash() {
    let samples = json_lines(include_str!("../data/commands.jsonl"));
    let with_verdict = |verdict: &str| -> Vec<&str> {
        let matching = samples.iter().filter(|sample| sample["verdict"] == verdict);
        matching.map(|sample| sample["command"].as_str().unwrap()).collect()
    };
    let (denied, passing) = (with_verdict("deny"), with_verdict("allow"));
    assert_eq!(denied.len() + passing.len(), samples.len());
    assert_verdicts(&guarded(), &denied, &passing);
}

#[test]
fn every_command_position_is_judged() {
    let denied = [
        "cd web&&npm i",
        "! ! npm test",
        "true |& npm i",
        "if false; then :; elif true; then :; else npm i; fi",
        "case $1 in a|b) :;; (*) npm i;; esac",
        "for ((i = 0; i < 2; i++)); do npm i; done",
        "select x in a; do npm i; done",
        "coproc worker { npm i; }",
        "f() { npm \"$@\"; }; f install",
        "function run { \"$@\"; }; run npm i",
        "echo `echo \\`npm -v\\``",
        "echo ${X:-$(npm -v)} ",
        "echo $(( $(npm -v) + 1 ))",
        "[[ -n $(npm -v) ]]",
        "a[$(npm -v)]=1",
        "declare -a list=(a $(npm ls))",
        "diff <(pnpm ls) <(npm ls)",
        "echo x > $(npm root)/x",
        "cat <<A <<B\none\nA\n$(npm -v)\nB",
        "x=$(cat <<E\ntext\nE); npm i",
        "cat <<E 2>&1 | tail\n`npm -v`\nE",
        ">out 2>&1 npm i",
        "n\\\npm i",
        "$'\\x6epm' i",
        "{npm,i}",
        "npm i\r\n",
    ];
    let passing = [
        "cat <<'E'\n$(npm i)\nE",
        "cat <<E\n\\$(npm i) npm i\nE",
        "git commit -m \"$(cat <<'E'\n1) don't npm i\nE\n)\"",
        "echo '$(npm i)' \"\\`npm i\\`\" # ; npm i",
        "case npm in npm) echo npm;; esac",
        "for npm in npm yarn; do echo $npm; done",
        "[[ $x == npm || $x =~ ^(npm|yarn)$ ]]",
        "tools=(npm yarn); echo ${tools[@]}",
        "npm=1; (( npm + 1 ))",
        "echo a\\\nnpm i",
        "echo x > npm",
        "npm() { pnpm \"$@\"; }; npm i",
    ];
    assert_verdicts(&guarded(), &denied, &passing);
}

#[test]
fn a_program_is_known_by_any_of_its_names() {
    let denied = [
        "/usr/local/bin/npm i",
        "\"$HOME\"/.local/bin/yarn",
        "./node_modules/.bin/jest",
        "npm.cmd i",
        "NPM.EXE i",
        "corepack yarn@4.1.0 install",
        "pnpm dlx jest@29",
        "yarnpkg",
        "node node_modules/jest/bin/jest.js",
        "node /usr/lib/node_modules/npm/bin/npm-cli.js i",
        "$(which npm) i",
    ];
    let passing = ["tools/npm/sync.sh", "npm-run-all a", "pnpm dlx @scope/jest", "node npm.js"];
    assert_verdicts(&guarded(), &denied, &passing);
}

#[test]
fn variables_that_the_command_sets_are_followed() {
    let denied = [
        "pm=npm; $pm i",
        "export pm=npm; bash -c '$pm i'",
        "cmd='npm run build'; $cmd",
        "cmd=(npm i); \"${cmd[@]}\"",
        "for pm in pnpm yarn; do $pm -v; done",
        "pm=pnpm; test -f x && pm=npm; $pm i",
        "${PM:-npm} i",
        "a=n; a+=pm; $a i",
        "set -- npm i; \"$@\"",
        "sh -c '\"$0\" i' npm",
    ];
    let passing = [
        "pm=npm; pm=pnpm; $pm i",
        "pm=npm; echo $pm",
        "(pm=npm); $pm i",
        "pm=npm; bash -c '$pm i'",
        "pm=npm true; $pm i",
        "pm=npm; unset pm; $pm i",
        "pm=pnpm; ${pm:-npm} i",
        "$PM install",
    ];
    assert_verdicts(&guarded(), &denied, &passing);
}

#[test]
fn launchers_are_seen_through() {
    let denied = [
        "sudo -Eu root A=1 npm i",
        "env -i -u A -C web B=2 npm i",
        "env -S 'npm i'",
        "timeout -k 5 --signal=KILL 60 nice -n5 stdbuf -oL npm test",
        "flock -w 5 /tmp/lock npm i",
        "watch -n 1 'npm ls'",
        "ls | xargs -n 1 -P4 npm view",
        "echo npm i | xargs env",
        "ls | xargs -I{} sh -c 'cd {} && npm i'",
        "find . -name package.json -execdir true \\; -exec npm i \\{} +",
        "bash -euo pipefail -lc 'npm i'",
        "bash <<< 'npm i'",
        "printf '%s\\n' 'npm i' | sh",
        "cat <<'E' | bash -s\nnpm i\nE",
        "source <(echo npm i)",
        "eval 'npm' i",
        "trap 'npm i' EXIT",
        "pnpm --filter web exec jest",
        "pnpm -r -c exec 'cd x && jest'",
        "pnpm cross-env CI=1 jest",
        "bunx --bun jest",
        "bun x jest",
        "mise exec node@24 -- npm i",
        "mise x -c 'npm i'",
        "volta run --node 20 npm i",
        "fnm exec --using 20 -- npm i",
        "direnv exec . chronic xvfb-run -a -s '-screen 0 640x480x24' npm test",
        "uv run --with x npm i",
        "poetry -C api run npx tsc",
        "git rebase -x 'npm test' main",
    ];
    let passing = [
        "command -v npm && type npm && which npm yarn && hash npx",
        "sudo -u npm ls",
        "env -u npm ls",
        "timeout 5 echo npm",
        "ls | xargs -I npm echo npm",
        "echo npm | xargs echo",
        "find . -name npm -exec ls {} \\;",
        "bash -n -c 'npm i'",
        "bash scripts/build.sh npm",
        "echo 'npm i' > x.sh",
        "trap - EXIT",
        "pnpm add -D jest && pnpm why npm && pnpm --filter jest test",
        "pnpm run build npm",
        "corepack enable npm",
        "volta install npm; direnv exec npm ls; fnm exec --using npm ls",
        "mise use npm@10 && mise exec yarn@4 -- node -v",
        "ssh host npm i; docker run node npm i; kubectl exec pod -- npm i",
        "node -e 'npm' && python3 -c 'import npm'",
    ];
    assert_verdicts(&guarded(), &denied, &passing);
}

#[test]
fn what_cannot_be_read_is_no_ground_for_a_denial() {
    let denied = ["npm i\nif then fi (", "echo ok; fi; npm i", "for f (*.ts(.)) npm i $f"];
    let passing = [
        "print -l **/*.ts(.om[1,3]) ${(U)name} =(ls)",
        "for f (a b) echo npm",
        "echo 'unclosed npm i",
        "echo \"unclosed; npm i",
        "if [ x; then )) |& {{",
    ];
    assert_verdicts(&guarded(), &denied, &passing);
}

#[test]
fn monitor_and_powershell_are_guarded() {
    let repo = guarded();
    let is_denied = |tool: &str, command: &str| {
        let fields = json!({ "tool_input": { "command": command } });
        repo.hook("claude", &repo.payload(&format!("claude/PreToolUse-{tool}"), fields)).is_denial()
    };
    assert!(is_denied("Monitor", "npm run dev"));
    for command in [
        "npm.cmd install",
        r#"& "C:\Program Files\nodejs\npm.cmd" i"#,
        "cd web; if ($?) { NPM ci }",
        "$out = npx tsc 2>&1",
        "cmd /c yarn",
        "Start-Process npm -ArgumentList install",
        "Write-Host \"$(npm -v)\"",
    ] {
        assert!(is_denied("PowerShell", command), "{command}");
    }
    for command in [
        "Get-Command npm",
        "Write-Host 'it''s; npm i' # npm i",
        "'npm' | Out-File x",
        "git commit -m @'\nnpm i\n'@",
        r"cd C:\npm\; pnpm i",
    ] {
        assert!(!is_denied("PowerShell", command), "{command}");
    }
    let socket = json!({ "tool_input": { "ws": { "url": "ws://localhost" } } });
    repo.hook("claude", &repo.payload("claude/PreToolUse-Monitor", socket)).assert_silent();
}
