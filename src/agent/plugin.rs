//! A plugin file, for an agent that has no hook commands. It speaks the generic protocol.

use super::entry::{Call, Lookup};
use super::hook_file::{HookFile, HookFileError};
use crate::hook::Purpose;

const SHARED: &str = include_str!("plugins/call.js");
/// Each plugin imports the shared part, so that it can be type-checked. The written file holds both.
const IMPORT: &str = "import { ask } from './call.js'\n";
const MARK: &str = "// Written by `checkrein init`";

pub struct Plugin {
    pub file: &'static str,
    pub agent: &'static str,
    pub source: &'static str,
    pub original: Option<String>,
    pub text: String,
}

impl HookFile for Plugin {
    fn original(&self) -> Option<&str> {
        self.original.as_deref()
    }

    fn text(&self) -> String {
        self.text.clone()
    }

    fn is_in_use(&self) -> bool {
        self.text.contains(MARK)
    }

    fn missing_events(&self, _: Purpose) -> Vec<&'static str> {
        let is_intact = self.text.contains("hook --agent") && self.text.contains("export ");
        Vec::from_iter((!is_intact).then_some("any event"))
    }

    fn register(&mut self, lookup: Lookup) -> Result<(), HookFileError> {
        if !self.is_in_use() && !self.is_bare() {
            let cause = "checkrein did not write it. Rename it, and run this again".to_owned();
            return Err(HookFileError { file: self.file, cause });
        }
        let command = |notice_key| Call::new(self.agent, notice_key).for_posix(lookup);
        let (start, other) = (("'{start}'", command(Some("user"))), ("'{other}'", command(None)));
        let values = [start, other, ("'{agent}'", self.agent.to_owned())];
        let shared =
            values.into_iter().fold(SHARED.replace("export ", ""), |text, (place, value)| {
                text.replace(place, &serde_json::Value::from(value).to_string())
            });
        self.text = shared + &self.source.replace(IMPORT, "");
        Ok(())
    }

    fn unregister(&mut self) -> bool {
        self.is_in_use() && !std::mem::take(&mut self.text).is_empty()
    }

    fn is_bare(&self) -> bool {
        self.text.trim().is_empty()
    }
}
