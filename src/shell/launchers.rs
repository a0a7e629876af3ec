//! The table of programs that start other programs.
//!
//! It is a constant rather than a file to parse, because it is read before every shell command.
//! Option lists are separated by spaces, and a subcommand also takes its program's `values`.

/// What a launcher makes of its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Starts {
    Nothing,
    /// They are a program and its arguments.
    Command,
    /// Only those after `--` are; options may come anywhere before it.
    AfterDashes,
    /// Joined by spaces, they are shell text.
    Text,
    /// Each one is shell text.
    EachText,
    /// The first is shell text, if a signal follows.
    Trap,
    /// `-c TEXT`, a script file, or text on standard input.
    Shell,
    /// A script file that the current shell reads.
    Sourced,
    PowerShell,
    /// `cmd /c TEXT`.
    Cmd,
    /// `Start-Process PROGRAM`.
    Process,
    /// The first names a script of the package, which is taken to run its namesake.
    Script,
    /// The first names a script, or else a program that a package installed.
    ScriptOrProgram,
    /// The first is a JavaScript file.
    NodeFile,
    /// They are arguments for the same program again.
    Again,
    Xargs,
    Find,
    /// A command, perhaps after a version.
    Versioned,
    /// GNU parallel: shell text, then `:::` and its inputs.
    Parallel,
}

pub struct Launcher {
    /// Separated by commas: a program, or a program and its subcommand.
    names: &'static str,
    pub starts: Starts,
    /// Options that take a value.
    pub values: &'static str,
    /// Options with which it starts nothing, besides `--help` and `--version`.
    pub inert: &'static str,
    /// Options whose value is shell text.
    pub text: &'static str,
    /// Options whose value is a program, with the remaining words as its arguments.
    pub program: &'static str,
    /// Options that turn the operands into shell text.
    pub shell_mode: &'static str,
    /// How many operands come before the command.
    pub skips: usize,
    /// `NAME=value` words may come before the command.
    pub assigns: bool,
    /// A package installs it, so that `pnpm NAME` means this launcher and not some script.
    pub packaged: bool,
}

const fn launcher(names: &'static str, starts: Starts, values: &'static str) -> Launcher {
    Launcher {
        names,
        starts,
        values,
        inert: "",
        text: "",
        program: "",
        shell_mode: "",
        skips: 0,
        assigns: false,
        packaged: false,
    }
}

pub fn find(name: &str) -> Option<&'static Launcher> {
    let has_name =
        |names: &str| names.contains(name) && names.split(", ").any(|known| known == name);
    TABLE.iter().find(|launcher| has_name(launcher.names))
}

use Starts::{
    AfterDashes, Again, Cmd, Command, EachText, Find, NodeFile, Nothing, Parallel, PowerShell,
    Process, Script, ScriptOrProgram, Shell, Sourced, Text, Trap, Versioned, Xargs,
};

#[rustfmt::skip]
static TABLE: &[Launcher] = &[
    // The shell's own.
    launcher("builtin, noglob, nocorrect, nohup, setsid, busybox", Command, ""),
    Launcher { inert: "-v -V", ..launcher("command", Command, "") },
    launcher("exec", Command, "-a"),
    Launcher { skips: 1, ..launcher("repeat", Command, "") },
    launcher("eval", Text, ""),
    Launcher { inert: "-l -p", ..launcher("trap", Trap, "") },
    launcher("source, .", Sourced, ""),
    Launcher { inert: "-n", ..launcher("sh, bash, dash, ash, zsh, ksh", Shell, "-o +o -O +O --rcfile --init-file") },
    launcher("pwsh, powershell, invoke-expression, iex", PowerShell, ""),
    launcher("start-process, saps", Process, ""),
    launcher("cmd", Cmd, ""),

    // Unix wrappers.
    Launcher { assigns: true, text: "-S --split-string", ..launcher("env", Command, "-u --unset -C --chdir -a --argv0 -P") },
    Launcher { assigns: true, inert: "-e --edit -l --list -v --validate -K -V", ..launcher("sudo", Command,
        "-u --user -g --group -C --close-from -D --chdir -h --host -p --prompt -R --chroot -r --role -t --type \
         -T --command-timeout -U --other-user") },
    Launcher { inert: "-C -L", ..launcher("doas", Command, "-u -C") },
    Launcher { text: "-c --command --session-command", ..launcher("su, runuser", AfterDashes,
        "-u --user -g --group -G --supp-group -s --shell -w --whitelist-environment") },
    Launcher { text: "-c --command", ..launcher("script", AfterDashes,
        "-I --log-in -O --log-out -B --log-io -T --log-timing -m --logging-format -E --echo -o --output-limit") },
    Launcher { skips: 1, ..launcher("timeout, gtimeout", Command, "-s --signal -k --kill-after") },
    launcher("time", Command, "-f --format -o --output"),
    launcher("nice", Command, "-n --adjustment"),
    Launcher { inert: "-p --pid -P --pgid -u --uid", ..launcher("ionice", Command, "-c --class -n --classdata") },
    launcher("stdbuf", Command, "-i --input -o --output -e --error"),
    Launcher { skips: 1, inert: "-p --pid", ..launcher("taskset", Command, "") },
    Launcher { skips: 1, inert: "-p --pid -m --max", ..launcher("chrt", Command,
        "-T --sched-runtime -P --sched-period -D --sched-deadline") },
    Launcher { skips: 1, text: "-c --command", ..launcher("flock", Command, "-w --wait --timeout -E --conflict-exit-code") },
    launcher("unshare", Command, "-R --root -w --wd -S --setuid -G --setgid --map-user --map-group --map-users \
        --map-groups --propagation --setgroups --monotonic --boottime"),
    launcher("strace", Command, "-a -b -e -E -I -o -O -p -P -s -S -u -U -X"),
    launcher("chronic", Command, ""),
    Launcher { inert: "-h", ..launcher("xvfb-run", Command,
        "-e --error-file -f --auth-file -n --server-num -p --xauth-protocol -s --server-args -w --wait") },
    launcher("watch", Text, "-n --interval -q --equexit"),
    launcher("xargs", Xargs, "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars \
        --process-slot-var"),
    launcher("find", Find, ""),
    launcher("parallel", Parallel,
        "-j --jobs -P --max-procs -n --max-args -N -a --arg-file -d --delimiter -I --halt --joblog --timeout --delay \
         --retries --colsep -S --sshlogin --results --workdir"),
    launcher("git", Nothing, "-C -c --git-dir --work-tree --namespace --config-env"),
    launcher("git bisect, git submodule", Nothing, ""),
    launcher("git bisect run", Command, ""),
    launcher("git submodule foreach", Text, ""),
    Launcher { text: "-x --exec", ..launcher("git rebase", AfterDashes, "") },

    // JavaScript.
    Launcher { packaged: true, inert: "-e --eval -p --print -c --check -v -h", program: "--run", ..launcher("node", NodeFile,
        "-r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists \
         --title --watch-path --disable-warning --input-type --inspect-port --unhandled-rejections \
         --dns-result-order --diagnostic-dir --redirect-warnings --report-dir --icu-data-dir --openssl-config \
         --test-reporter --test-reporter-destination --test-name-pattern --cpu-prof-dir --heap-prof-dir") },
    Launcher { inert: "-v -h", shell_mode: "-c --shell-mode", ..launcher("pnpm, pn", ScriptOrProgram,
        "-C --dir -F --filter --filter-prod --env-file --store-dir --state-dir --npmrc-auth-file --userconfig \
         --workspace-packages --registry --https-proxy --http-proxy --no-proxy --reporter --loglevel \
         --test-pattern --changed-files-ignore-pattern --workspace-concurrency --resume-from --package") },
    Launcher { inert: "-h", shell_mode: "-c --shell-mode", ..launcher("pnpm exec, pnpm dlx, pn exec, pn dlx, pnpx, pnx", Command,
        "--package --allow-build --cpu --os --libc") },
    launcher("pnpm recursive, pnpm multi, pnpm m", Again, ""),
    launcher("pnpm run, pnpm run-script, pn run, npm run, npm run-script", Script, ""),
    launcher("npm", Nothing, "-C --prefix -w --workspace --registry --loglevel --cache --userconfig --omit --include \
         --globalconfig --script-shell --node-options --install-strategy --tag --before --otp --location --proxy"),
    Launcher { inert: "-v -h", text: "-c --call", ..launcher("npx, npm exec, npm x", Command,
        "-p --package -w --workspace --prefix --registry --loglevel --cache --userconfig --allow-scripts") },
    Launcher { inert: "-v -h", ..launcher("yarn", ScriptOrProgram, "--cwd --registry --cache-folder --modules-folder --mutex --network-timeout \
         --network-concurrency --global-folder --link-folder --preferred-cache-folder --proxy --https-proxy --otp") },
    launcher("yarn run, bun run", ScriptOrProgram, ""),
    launcher("yarn exec, yarn dlx", Command, "-p --package"),
    Launcher { skips: 1, ..launcher("yarn workspace", Again, "") },
    launcher("yarn workspaces", Again, ""),
    launcher("yarn workspaces foreach", Again, "--from --include --exclude -j --jobs"),
    launcher("yarn npm", Nothing, ""),
    Launcher { inert: "-e --eval -p --print -v -h", ..launcher("bun", ScriptOrProgram,
        "--cwd -F --filter -r --preload --require --import --env-file --shell --elide-lines --conditions -d --define \
         --port --install --tsconfig-override --main-fields --extension-order -l --loader --title") },
    launcher("bunx, bun x", Command, "-p --package --cwd --env-file --minimum-release-age --registry --ca --cafile"),
    launcher("bun exec", Text, ""),
    launcher("corepack", Command, ""),
    launcher("corepack enable, corepack disable, corepack install, corepack use, corepack up, corepack pack, \
        corepack prepare, corepack cache", Nothing, ""),
    Launcher { packaged: true, assigns: true, ..launcher("cross-env", Command, "") },
    Launcher { packaged: true, ..launcher("cross-env-shell", Text, "") },
    Launcher { packaged: true, ..launcher("dotenv", AfterDashes, "") },
    Launcher { packaged: true, ..launcher("concurrently", EachText,
        "-n --names -c --prefix-colors -p --prefix -s --success -m --max-processes --hide") },

    Launcher { packaged: true, ..launcher("nyc, c8", Command,
        "-r --reporter -x --exclude -n --include -e --extension -i --require -t --temp-dir --temp-directory -o \
         --reports-dir --report-dir --cwd --nycrc-path -c --config --lines --branches --functions --statements") },

    // Tool managers.
    launcher("asdf, pyenv, rbenv, nodenv, nvm, bundle", Nothing, ""),
    launcher("asdf exec, pyenv exec, rbenv exec, nodenv exec, bundle exec", Command, ""),
    launcher("nvm exec", Versioned, ""),
    launcher("mise", Nothing, "-C --cd -E --env -j --jobs"),
    Launcher { text: "-c --command", ..launcher("mise exec, mise x", AfterDashes,
        "--allow-env --allow-net --allow-read --allow-write") },
    launcher("direnv, volta", Nothing, ""),
    Launcher { skips: 1, ..launcher("direnv exec", Command, "") },
    Launcher { inert: "-h", ..launcher("volta run", Command, "--node --npm --pnpm --yarn --env") },
    launcher("fnm", Nothing, "--arch --fnm-dir --log-level --node-dist-mirror --version-file-strategy"),
    Launcher { inert: "-h", ..launcher("fnm exec", Command, "--using") },

    // Python.
    Launcher { inert: "-c -V -h", program: "-m", ..launcher("python, pypy, py", Nothing, "-W -X --check-hash-based-pycs") },
    launcher("pip", Nothing, "--python --log --keyring-provider --proxy --retries --timeout --exists-action \
        --trusted-host --cert --client-cert --cache-dir --use-feature --use-deprecated"),
    launcher("uv", Nothing, "--cache-dir --color --allow-insecure-host --directory --project --config-file"),
    launcher("uv tool", Nothing, ""),
    Launcher { inert: "-h -V", ..launcher("uv run, uv tool run, uvx", Command,
        "--extra --no-extra --group --no-group --only-group --no-editable-package --env-file -w --with \
         --with-editable --with-requirements --package --python-platform --index --default-index -i --index-url \
         --extra-index-url -f --find-links --index-strategy --keyring-provider -P --upgrade-package \
         --upgrade-group --resolution --prerelease --prerelease-package --fork-strategy --exclude-newer \
         --exclude-newer-package --no-sources-package --reinstall-package --link-mode -C --config-setting \
         --config-settings-package --no-build-isolation-package --no-build-package --no-binary-package \
         --refresh-package -p --python --from -c --constraints -b --build-constraints --overrides --torch-backend \
         --cache-dir --color --allow-insecure-host --directory --project --config-file") },
    launcher("poetry", Nothing, "-C --directory -P --project"),
    launcher("pipx, pipenv, coverage", Nothing, ""),
    launcher("pdm, hatch", Nothing, "-p --project -c --config --venv -k --skip -e --env"),
    launcher("poetry run, pipenv run, pdm run, hatch run", Command, ""),
    launcher("pipx run", Command, "--spec --python --python-args --with -i --index-url --pip-args --cooldown"),
    Launcher { program: "-m --module", ..launcher("coverage run", Nothing, "--source --include --omit --rcfile --data-file --debug --context --concurrency") },
];
