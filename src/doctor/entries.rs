//! Whether each agent has the entries that the configuration needs.

use crate::agent;
use crate::checkout::Checkout;
use crate::config::{Check, Config, Moment};
use crate::diagnosis::Diagnosis;
use crate::git::Git;
use crate::hook::Purpose;
use crate::init::personal::is_hidden;

/// The entries beyond the core that this configuration needs, each with what asks for it.
fn needs(config: &Config) -> Vec<(Purpose, &'static str)> {
    let has_check = |is_it: &dyn Fn(&Check) -> bool| config.check.iter().any(is_it);
    let needs = [
        (config.stop.skip_idle, Purpose::Prompt, "`skip-idle`"),
        (config.deny.iter().any(|rule| !rule.edits.is_empty()), Purpose::BeforeEdit, "`edits`"),
        (has_check(&|it| it.on.contains(&Moment::Edit)), Purpose::AfterTool, "`on = [\"edit\"]`"),
        (config.deny.iter().any(|rule| !rule.reads.is_empty()), Purpose::BeforeRead, "`reads`"),
        (has_check(&|it| it.ahead), Purpose::AfterTool, "`ahead`"),
        (has_check(&|it| it.ahead), Purpose::End, "`ahead`"),
        (!config.check.is_empty(), Purpose::Finish, "a turn that ends with a tool"),
        (has_check(&|it| it.timeout.0 > config.stop.wait.0), Purpose::Wake, "`wait`"),
    ];
    let used = needs.into_iter().filter(|(is_used, ..)| *is_used);
    used.map(|(_, purpose, it)| (purpose, it)).collect()
}

pub fn examine(checkout: &Checkout, config: Option<&Config>) -> Vec<Diagnosis> {
    let (mut found, mut is_any_in_use) = (Vec::new(), false);
    for (agent, registration) in agent::places() {
        let (topic, file) = (agent.name, registration.file);
        let error = |problem: String, remedy: &str| Diagnosis::error(topic, problem, remedy);
        let settings = match registration.read(&checkout.root) {
            Ok(settings) if settings.is_in_use() => settings,
            Ok(_) => continue,
            Err(it) => {
                let remedy = "Fix the file; the agent cannot read it either.";
                found.push(error(format!("{file}: {}", it.cause), remedy));
                continue;
            }
        };
        is_any_in_use = true;
        let is_personal = agent.personal_file == Some(file) || is_hidden(checkout, file);
        let option = if is_personal { " --local" } else { "" };
        let remedy = &format!("Run `checkrein init{option} --agent {topic}`.");
        found.push(match settings.missing_events(Purpose::Core).join(", ").as_str() {
            "" => Diagnosis::ok(topic, format!("the hooks are registered in {file}")),
            missing => error(format!("{file} lacks a working entry for {missing}"), remedy),
        });
        for (purpose, subject) in config.map(needs).unwrap_or_default() {
            let missing = settings.missing_events(purpose).join(", ");
            if !missing.is_empty() {
                // Without these, `skip-idle` only checks more than it need, and most turns are still checked.
                let is_minor = matches!(purpose, Purpose::Prompt | Purpose::Finish | Purpose::Wake);
                let problem = format!("{subject} needs an entry for {missing}, which {file} lacks");
                found.push(Diagnosis::warning(topic, problem, remedy).error_if(!is_minor));
            }
        }
        found.extend(settings.obstacle().map(|it| error(it, "Save it as plain JSON.")));
        if !is_personal && Git(checkout).ignores(file).unwrap_or(false) {
            let problem = format!("{file} is git-ignored, so worktrees and teammates lack it");
            let remedy = format!("Stop ignoring it, or commit it with `git add -f {file}`.");
            found.push(error(problem, &remedy));
        }
        found.extend((agent.switched_off)(checkout).map(|it| error(it, "Remove that key.")));
        found.extend((agent.diagnose)(checkout));
    }
    if !is_any_in_use {
        let remedy = "Run `checkrein init`, with `--agent NAME` if it is not Claude Code.";
        found.push(Diagnosis::error("hooks", "the hooks are registered with no agent", remedy));
    }
    found
}
