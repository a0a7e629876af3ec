//! The stops that we have blocked in a row.

use serde::{Deserialize, Serialize};

use crate::digest;

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Blocked {
    pub times: u32,
    /// The digest of the work tree at the last one.
    pub state: String,
    pub exchange: Option<ExchangeMark>,
    /// A prompt from the user has come since.
    pub is_past: bool,
    /// The agent took it for a denied tool, and will not say that a hook kept its turn going.
    pub is_denial: bool,
}

/// What has been said in a turn. It tells turns apart where the agent's own word on that is unreliable.
pub struct Exchange {
    pub prompt: String,
    /// All that the agent has said since the prompt.
    pub response: String,
}

/// Recognises an exchange without keeping what was said in it.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct ExchangeMark {
    prompt: String,
    response: String,
    response_length: usize,
}

impl ExchangeMark {
    pub fn of(exchange: &Exchange) -> Self {
        let [prompt, response] = [&exchange.prompt, &exchange.response].map(digest::of_text);
        Self { prompt, response, response_length: exchange.response.len() }
    }
}

impl Blocked {
    /// Whether `exchange` belongs to the turn that was blocked.
    pub fn is_continued_by(&self, exchange: &Exchange) -> bool {
        self.exchange.as_ref().is_some_and(|mark| {
            let start = exchange.response.get(..mark.response_length);
            mark.prompt == digest::of_text(&exchange.prompt)
                && start.is_some_and(|start| digest::of_text(start) == mark.response)
        })
    }
}
