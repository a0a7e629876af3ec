//! The parts of replies that several agents share.

use serde_json::Value;

use crate::hook::{Kind, Reply, Stop, StopForm};

/// Never "allow", which would skip the user's own permission rules.
pub fn permission(reply: &Reply) -> Option<String> {
    let word = reply.refusal.as_ref().map(|_| "deny").or(reply.question.as_ref().map(|_| "ask"));
    word.map(str::to_owned)
}

/// An object of the fields that have a value. A `null` voids a whole reply in some agents.
pub fn object<const N: usize>(fields: [(&str, Option<String>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

pub fn like_claude(kind: &Kind, reply: Reply) -> Value {
    let event = match kind {
        Kind::SessionStart { .. } => "SessionStart",
        Kind::Prompt(_) => "UserPromptSubmit",
        Kind::FolderChanged => "CwdChanged",
        Kind::AfterCommand { has_failed: true, .. } => "PostToolUseFailure",
        Kind::WorktreeEntered | Kind::AfterEdit(_) | Kind::AfterCommand { .. } => "PostToolUse",
        Kind::SessionEnd => "SessionEnd",
        Kind::SubagentStart(_) => "SubagentStart",
        Kind::Command(..) | Kind::BeforeEdit(_) | Kind::BeforeRead(_) => "PreToolUse",
        Kind::Stop(Stop { form: StopForm::Tool, .. }) => "PreToolUse",
        Kind::Stop(_) => "Stop",
    };
    claude_style(event, reply)
}

/// A refusal goes inside `hookSpecificOutput` only for `PreToolUse`.
pub fn claude_style(event: &str, reply: Reply) -> Value {
    let permission = permission(&reply).filter(|_| event == "PreToolUse");
    let Reply { refusal, question, for_user, for_agent } = reply;
    let (denial, block) =
        if permission.is_some() { (refusal.or(question), None) } else { (None, refusal) };
    let decision = block.as_ref().map(|_| "block".to_owned());
    let mut json = object([("decision", decision), ("reason", block), ("systemMessage", for_user)]);
    if denial.is_some() || for_agent.is_some() {
        json["hookSpecificOutput"] = object([
            ("hookEventName", Some(event.into())),
            ("permissionDecision", permission),
            ("permissionDecisionReason", denial),
            ("additionalContext", for_agent),
        ]);
    }
    json
}

/// For an agent that shows the user nothing at a session's start: the model hears it all.
pub fn context_with_notice(reply: Reply) -> Option<String> {
    let notice =
        reply.for_user.map(|notice| format!("{notice}\nTell the user, who cannot see this."));
    match (reply.for_agent, notice) {
        (Some(context), Some(notice)) if !notice.contains(&context) => {
            Some(context + "\n" + &notice)
        }
        (context, notice) => notice.or(context),
    }
}
