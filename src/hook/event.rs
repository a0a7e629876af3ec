//! What happened and what we answer, in terms that no single agent owns.

use std::path::PathBuf;

use super::{Checkout, RefUnwindSafe};
use crate::report;
use crate::session::Exchange;
use crate::shell::Dialect;
use crate::text::clip;

/// What an agent can do with our replies.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub blocks_prompts: bool,
    /// It can leave a command or an edit to its user.
    pub asks: bool,
    /// What we say before a tool runs reaches its model, also without a denial.
    pub hears_before_tools: bool,
    /// Its shell reads a file of ours before each command.
    pub can_be_watched: bool,
    /// Its transcript has each command's exit status.
    pub records_status: bool,
    /// It would wait for a run ahead, which on Windows inherits the hook's output.
    pub waits_for_children: bool,
}

impl Abilities {
    pub const NONE: Self = Self {
        blocks_prompts: false,
        asks: false,
        hears_before_tools: false,
        can_be_watched: false,
        records_status: false,
        waits_for_children: false,
    };
}

pub struct Event {
    pub session: String,
    /// The agent's folder.
    pub cwd: Option<PathBuf>,
    pub kind: Kind,
}

pub enum Kind {
    SessionStart {
        is_compaction: bool,
        /// The agent does nothing until we have answered.
        is_awaited: bool,
    },
    /// A prompt from the user.
    Prompt(String),
    /// Not awaited, and our answer reaches only the user.
    FolderChanged,
    WorktreeEntered,
    SubagentStart(String),
    Command(String, Dialect),
    /// An edit tool is about to write these files, named from the agent's folder.
    BeforeEdit(Vec<PathBuf>),
    /// The same for a tool that reads or searches. A name may be a glob.
    BeforeRead(Vec<PathBuf>),
    AfterEdit(Vec<PathBuf>),
    AfterCommand {
        text: String,
        dialect: Dialect,
        /// `false` also where the agent does not say.
        has_failed: bool,
    },
    Stop(Stop),
    SessionEnd,
}

/// What an agent's entry is there for. Every configuration needs only the first.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Core,
    Prompt,
    BeforeEdit,
    BeforeRead,
    AfterTool,
    /// A tool that ends the turn.
    Finish,
    End,
    /// A verdict that comes after the stop.
    Wake,
}

impl Kind {
    pub fn purpose(&self) -> Purpose {
        match self {
            Self::Prompt(_) => Purpose::Prompt,
            Self::BeforeEdit(_) => Purpose::BeforeEdit,
            Self::BeforeRead(_) => Purpose::BeforeRead,
            Self::AfterEdit(_) | Self::AfterCommand { .. } => Purpose::AfterTool,
            Self::SessionEnd => Purpose::End,
            Self::Stop(Stop { form: StopForm::Tool, .. }) => Purpose::Finish,
            _ => Purpose::Core,
        }
    }
}

#[derive(Default)]
pub struct Stop {
    /// The subagent that stops, if it is not the main agent.
    pub subagent: Option<String>,
    pub in_plan_mode: bool,
    pub has_running_subagents: bool,
    /// The agent says that a hook has already kept this turn going.
    pub is_continuing: bool,
    /// It has gone through, and now its checks have ended.
    pub is_late: bool,
    pub form: StopForm,
    /// From an agent whose own word on that cannot be relied on.
    pub exchange: Option<Exchange>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum StopForm {
    #[default]
    Hook,
    /// The agent cannot say whether its turn was blocked before, so we count from the last prompt.
    Uncounted,
    /// A tool that ends the turn. It is uncounted too, and a block is that tool's denial.
    Tool,
    /// The agent ends whatever we answer.
    Final,
}

/// There is no way to say "allow": that would skip the user's own permission rules.
#[derive(Default)]
pub struct Reply {
    /// Refuses the command, prompt or stop, for this reason.
    pub refusal: Option<String>,
    /// Unless there is a refusal, the user decides whether the command or edit goes ahead.
    pub question: Option<String>,
    pub for_user: Option<String>,
    pub for_agent: Option<String>,
}

impl Reply {
    pub fn refuse(reason: String) -> Self {
        Self { refusal: Some(reason), ..Self::default() }
    }

    pub fn notice(text: impl AsRef<str>) -> Self {
        let mut reply = Self::default();
        reply.tell_user(text);
        reply
    }

    /// Takes over what `other` has to tell.
    pub fn add(&mut self, other: Self) {
        for (own, more) in
            [(&mut self.for_user, other.for_user), (&mut self.for_agent, other.for_agent)]
        {
            more.iter().for_each(|text| append(own, text));
        }
    }

    /// As it is sent: each message says whose it is, and has a size that agents pass on.
    pub fn signed(self) -> Self {
        let sign =
            |text: String| clip(&format!("checkrein: {text}"), report::MAX_BYTES).into_owned();
        Self { for_user: self.for_user.map(sign), for_agent: self.for_agent.map(sign), ..self }
    }

    pub fn tell_user(&mut self, text: impl AsRef<str>) {
        append(&mut self.for_user, text.as_ref());
    }

    pub fn tell_agent(&mut self, text: impl AsRef<str>) {
        append(&mut self.for_agent, text.as_ref());
    }
}

fn append(message: &mut Option<String>, text: &str) {
    *message = Some(message.take().map(|before| before + "\n").unwrap_or_default() + text);
}

/// What the calling agent tells us outside the payload.
pub struct Caller {
    pub agent: &'static str,
    /// Where the agent was started.
    pub project: PathBuf,
    /// A file of shell code that the agent runs before each of its commands.
    pub shell_file: Option<PathBuf>,
    pub abilities: Abilities,
    /// As it was sent, for a rule's `when`.
    pub payload: Vec<u8>,
    pub ask: Box<dyn AskAgent>,
}

/// What costs a look at the agent's own files, and so is asked only when it matters.
pub trait AskAgent: Sync + RefUnwindSafe {
    fn switched_off(&self, checkout: &Checkout) -> Option<String>;
    fn can_be_woken(&self, checkout: &Checkout) -> bool;
    fn has_only_read(&self) -> bool;
    fn has_succeeded(&self) -> bool;
}
