//! Whether each agent has the entries that the configuration needs.

use crate::agent;
use crate::checkout::Checkout;
use crate::config::{Config, Moment};
use crate::diagnosis::Diagnosis;
use crate::git::Git;
use crate::hook::Purpose;

/// The entries beyond the core that this configuration needs, each with the key that asks for it.
fn needs(config: &Config) -> Vec<(Purpose, &'static str)> {
    let is_ahead = config.check.iter().any(|check| check.ahead);
    let needs = [
        (config.stop.skip_idle, Purpose::Prompt, "skip-idle"),
        (config.deny.iter().any(|rule| !rule.edits.is_empty()), Purpose::BeforeEdit, "edits"),
        (
            config.check.iter().any(|check| check.on.contains(&Moment::Edit)),
            Purpose::AfterTool,
            "on = [\"edit\"]",
        ),
        (config.deny.iter().any(|rule| !rule.reads.is_empty()), Purpose::BeforeRead, "reads"),
        (is_ahead, Purpose::AfterTool, "ahead"),
        (is_ahead, Purpose::End, "ahead"),
        (!config.check.is_empty(), Purpose::Finish, "a turn that ends with a tool"),
        (
            config.check.iter().any(|check| check.timeout.0 > config.stop.wait.0),
            Purpose::Wake,
            "wait",
        ),
    ];
    needs
        .into_iter()
        .filter(|(is_used, ..)| *is_used)
        .map(|(_, purpose, key)| (purpose, key))
        .collect()
}

pub fn examine(checkout: &Checkout, config: Option<&Config>) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let mut is_any_in_use = false;
    for (agent, registration) in agent::places() {
        let (topic, file) = (agent.name, registration.file);
        let settings = match registration.read(&checkout.root) {
            Ok(settings) if settings.is_in_use() => settings,
            Ok(_) => continue,
            Err(error) => {
                diagnoses.push(Diagnosis::error(
                    topic,
                    format!("{file}: {}", error.cause),
                    "Fix the file; the agent cannot read it either.",
                ));
                continue;
            }
        };
        is_any_in_use = true;
        let is_personal =
            agent.personal_file == Some(file) || crate::init::personal::is_hidden(checkout, file);
        let remedy = format!(
            "Run `checkrein init{} --agent {topic}`.",
            if is_personal { " --local" } else { "" }
        );
        diagnoses.push(match settings.missing_events(Purpose::Core).as_slice() {
            [] => Diagnosis::ok(topic, format!("the hooks are registered in {file}")),
            missing => Diagnosis::error(
                topic,
                format!("{file} lacks a working entry for {}", missing.join(", ")),
                remedy.clone(),
            ),
        });
        for (purpose, key) in config.map(needs).unwrap_or_default() {
            let missing = settings.missing_events(purpose);
            if !missing.is_empty() {
                // Without these, `skip-idle` only checks more than it need, and most turns are still checked.
                let is_minor = matches!(purpose, Purpose::Prompt | Purpose::Finish | Purpose::Wake);
                let diagnosis = if is_minor { Diagnosis::warning } else { Diagnosis::error };
                let subject =
                    if purpose == Purpose::Finish { key.to_owned() } else { format!("`{key}`") };
                let problem = format!(
                    "{subject} needs an entry for {}, which {file} lacks",
                    missing.join(", ")
                );
                diagnoses.push(diagnosis(topic, problem, remedy.clone()));
            }
        }
        diagnoses.extend(
            settings
                .obstacle()
                .map(|obstacle| Diagnosis::error(topic, obstacle, "Save it as plain JSON.")),
        );
        if !is_personal && Git(checkout).ignores(file).unwrap_or(false) {
            let remedy = format!("Stop ignoring it, or commit it with `git add -f {file}`.");
            diagnoses.push(Diagnosis::error(
                topic,
                format!("{file} is git-ignored, so worktrees and teammates lack it"),
                remedy,
            ));
        }
        diagnoses.extend(
            (agent.switched_off)(checkout)
                .map(|it| Diagnosis::error(topic, it, "Remove that key.")),
        );
        diagnoses.extend((agent.diagnose)(checkout));
    }
    if !is_any_in_use {
        diagnoses.push(Diagnosis::error(
            "hooks",
            "the hooks are registered with no agent",
            "Run `checkrein init`, with `--agent NAME` if it is not Claude Code.",
        ));
    }
    diagnoses
}
