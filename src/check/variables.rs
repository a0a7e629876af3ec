//! The environment as a part of what a run was made on.

use std::collections::BTreeMap;
use std::env;
use std::sync::LazyLock;

use crate::config::Check;
use crate::digest::Digest;
use crate::setup;
use crate::workspace::Workspace;

pub const SELECT_VARIABLE: &str = "CHECKREIN_SELECT";
/// Variables that tell of the terminal, the shell or the agent, and so differ between a hook and a
/// command of the same session. A `*` stands for any text. With any other difference, one's run
/// does not count for the other.
const INCIDENTAL: &str = "_ PWD OLDPWD SHLVL SHELL PATH PS? COLUMNS LINES TERM* COLORTERM *_COLOR CLICOLOR* LS_COLORS *PAGER \
    EDITOR VISUAL LESS* HIST* TMUX* STY WINDOW* KITTY_* ITERM_* WEZTERM_* ALACRITTY_* GHOSTTY_* WT_* SSH_* GPG_* DBUS_* \
    XDG_SESSION_* DESKTOP_* GNOME_* SECURITYSESSIONID XPC_* __CF* __MISE_* DIRENV_* ZSH* BASH_* GIT_* OTEL_* AI_AGENT AGENT \
    CHECKREIN_* CLAUDE* ANTHROPIC_* CODEX_* GEMINI_* COPILOT_* CURSOR_* VSCODE_* FACTORY_* DROID_* QWEN_* OPENCODE* PI_* \
    COREPACK_ENABLE_AUTO_PIN NoDefaultCurrentDirectoryInExePath TMPPREFIX";

/// Covers all other variables that the check would get from this process.
pub fn digest(workspace: &Workspace, check: &Check) -> String {
    static INHERITED: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
        let all = env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
        all.filter(|(name, _)| {
            !INCIDENTAL.split(' ').any(|pattern| fast_glob::glob_match(pattern, name))
        })
        .collect()
    });
    let mut variables = INHERITED.clone();
    if workspace.config.setup.iter().any(|step| step.env_from.is_some()) {
        variables.extend(setup::stamped_tool_path(workspace).in_dir(&check.dir).variables);
    }
    variables.extend(check.env.clone());
    variables.remove(SELECT_VARIABLE);
    Digest::default().add_definition(&variables).finish()
}
