//! Composes quoting, nesting and launchers at random, and compares the guard with real bash.

use fastrand::Rng;

use super::guarded;
use crate::support::seeds;

/// Each wraps the script `@`; `§` keeps names unique. In those that run it every branch is taken, since the guard judges all.
const AROUND_SCRIPT: [&str; 33] = [
    "true && @",
    "false || @",
    "cd .;@",
    "echo npm | { @\n}",
    "( @\n)",
    "{ @\n} 2>&1",
    "{ @\n} & wait",
    "! { @\n}",
    ":; time { @\n}",
    "if true; then @\nfi",
    "if false; then :; else @\nfi",
    "for i in 1; do @\ndone",
    "while { @\n}; false; do :; done",
    "case npm in yarn) ;; npm) @\n;; esac",
    "f§() { @\n}; f§",
    "function f§ { @\n}\nf§ npm",
    ": $( @\n)",
    ": \"a $( @\n) b\"",
    "v=$( @\n)",
    ": ${unset:-$( @\n)}",
    ": $(( 1 + $( { @\n} >/dev/null; echo 1) ))",
    "[[ -n $( @\n) ]]",
    "cat <( @\n)",
    ": <<E§\n$( @\n)\nE§\n:",
    "bash <<'E§'\n@\nE§\n:",
    "cat <<\\E§ | bash\n@\nE§\n:",
    "# npm i\n@",
    "echo \\; npm i \\\n npm; @",
    // These only mention it.
    ": <<'E§'\n@\nE§\n:",
    "cat <<\"E§\" >/dev/null\n$( @\n)\nE§\n:",
    "unused§() { @\n}",
    "bash -n <<'E§'\n@\nE§\n:",
    ": \"$(cat <<'E§'\n@\nE§\n)\"",
];

/// Each takes a script as one quoted word.
const AROUND_TEXT: [&str; 14] = [
    "bash -c @",
    "bash --norc -o pipefail -c @ name",
    "env A=1 bash -c -- @",
    "eval @",
    "bash <<< @",
    "echo @ | bash",
    "printf '%s\\n' @ | bash -s",
    "(trap @ EXIT)",
    "s§=@; eval \"$s§\"",
    "bash -c 'eval \"$1\"' _ @",
    // These only mention it.
    "echo @ >/dev/null",
    "s§=@",
    "grep -c -e @ a.txt",
    "bash -c : @",
];

/// Each takes a program and its arguments.
const LAUNCHERS: [&str; 13] = [
    "env @",
    "env -u npm A=yarn @",
    "nice -n 1 @",
    "nohup @",
    "xargs -a a.txt @",
    "xargs -a a.txt -n 1 -I npx @",
    "find a.txt -exec @ \\;",
    "find . -name a.txt -execdir @ {} +",
    "bash -c '\"$@\"' _ @",
    "bash -c 'exec \"$0\" \"$@\"' @",
    // These only mention it.
    "echo @",
    "true @",
    "grep -c -e @ a.txt",
];

fn pick<'a>(rng: &mut Rng, items: &[&'a str]) -> &'a str {
    items[rng.usize(..items.len())]
}

fn quote(rng: &mut Rng, text: &str) -> String {
    let escaping = |special: &str| -> String {
        let escaped = |c| special.contains(c).then_some('\\').into_iter().chain([c]);
        text.chars().flat_map(escaped).collect()
    };
    match rng.u8(..3) {
        0 => format!("'{}'", text.replace('\'', r"'\''")),
        1 => format!("\"{}\"", escaping("\\\"$`")),
        _ => format!("$'{}'", escaping("\\'").replace('\n', "\\n")),
    }
}

fn simple_command(rng: &mut Rng) -> String {
    let name = pick(rng, &["npm", "yarn", "jest", "npm", "pnpm", "npm-run-all"]);
    let (start, end) = name.split_at(rng.usize(1..name.len()));
    let (before, program) = match rng.u8(..8) {
        0 => (String::new(), quote(rng, start) + end),
        1 => (String::new(), format!("{start}\\{end}")),
        2 => (String::new(), format!("../bin/{name}")),
        3 => (format!("p={}; ", quote(rng, name)), pick(rng, &["$p", "\"${p}\""]).to_owned()),
        4 => (format!("p={start}; "), format!("${{p}}{end}")),
        5 => (String::new(), format!("$(echo {name})")),
        _ => (String::new(), name.to_owned()),
    };
    let mut command = format!("{program} {}", pick(rng, &["install", "add npm", "'a; yarn'"]));
    for _ in 0..rng.u8(..3) {
        let launcher = pick(rng, &LAUNCHERS);
        // These take words of their own from the command, or add some, so they do not nest.
        let is_greedy = |text: &str| text.contains("find") || text.contains("xargs");
        if !is_greedy(launcher) || !is_greedy(&command) {
            command = launcher.replace(" @", &format!(" {command}"));
        }
    }
    format!("{before}{}{command}", pick(rng, &["", "", "A=1 ", "command ", "2>/dev/null "]))
}

fn compose(rng: &mut Rng) -> String {
    (0..rng.u8(..5)).fold(simple_command(rng), |script, level| {
        let (form, inner) = match rng.u8(..10) {
            0 => ("x=`@`", script.replace('\\', r"\\").replace('`', r"\`").replace('$', r"\$")),
            1..4 => (pick(rng, &AROUND_TEXT), quote(rng, &script)),
            _ => (pick(rng, &AROUND_SCRIPT), script),
        };
        form.replace('§', &level.to_string()).replace('@', &inner)
    })
}

#[test]
fn the_guard_denies_exactly_what_bash_would_start() {
    let repo = guarded();
    for name in ["npm", "yarn", "jest"] {
        repo.program(name, "record started");
    }
    repo.program("pnpm", "").program("npm-run-all", "");
    let mut verdicts = [0, 0];
    for seed in seeds(400) {
        let command = compose(&mut Rng::with_seed(seed));
        let run = repo.run("bash", &["-c", &command]);
        let has_started = !repo.records().is_empty();
        let is_denied = repo.bash(&command).is_denial();
        assert_eq!(is_denied, has_started, "seed {seed}:\n{command}\n{run}");
        verdicts[usize::from(is_denied)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count >= 80), "one-sided sample: {verdicts:?}");
}
