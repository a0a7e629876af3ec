//! Edits an agent's settings file, keeping everyone else's entries, order, comments and layout.

use std::path::Path;
use std::{fs, io};

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::entry::{self, Entry, Registration};
use super::syntax::{BOM, Extension, parse};
use crate::hook::Purpose;
use crate::shell::effects;

#[derive(Debug, thiserror::Error)]
#[error("{file} is left untouched: {cause}")]
pub struct SettingsError {
    file: &'static str,
    pub cause: String,
}

pub struct Settings {
    registration: Registration,
    /// As it was read; `None` if there was no file.
    pub original: Option<String>,
    root: CstRootNode,
}

/// One handler, with the object that holds its matcher.
struct Handler {
    node: CstObject,
    group: CstObject,
    fields: Value,
    /// The position of its group in the event's list, and its own in that group.
    place: (usize, usize),
}

impl Handler {
    fn command(&self) -> &str {
        self.fields["command"].as_str().or(self.fields["bash"].as_str()).unwrap_or_default()
    }

    /// A user's own way of calling us is taken as it is. Ours must have its matcher and its time.
    fn serves(&self, entry: &Entry) -> bool {
        let group = self.group.to_serde_value().unwrap_or_default();
        let matcher = group["matcher"].as_str();
        if !entry::is_ours(self.command()) {
            let calls_hook = |words: &Vec<String>| {
                words.len() > 1 && words[0] == "checkrein" && words[1] == "hook"
            };
            let first_tool = entry.matcher.and_then(|tools| tools.split('|').next());
            let misses_tool = matcher
                .zip(first_tool)
                .is_some_and(|(own, tool)| !own.contains(tool) && !["", "*", ".*"].contains(&own));
            return !misses_tool && effects::commands_in(self.command()).iter().any(calls_hook);
        }

        let mut numbers = entry.fields.iter().filter(|(_, value)| value.is_number());
        matcher == entry.matcher && numbers.all(|(key, value)| self.fields[key] == *value)
    }
}

impl Settings {
    pub fn read(root: &Path, registration: Registration) -> Result<Self, SettingsError> {
        match fs::read_to_string(root.join(registration.file)) {
            Ok(text) => Self::from_text(Some(text), registration),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Self::from_text(None, registration)
            }
            Err(error) => Err(SettingsError { file: registration.file, cause: error.to_string() }),
        }
    }

    pub fn from_text(
        original: Option<String>,
        registration: Registration,
    ) -> Result<Self, SettingsError> {
        let text = original.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("{}\n");
        let root = parse(text).map_err(|error| SettingsError {
            file: registration.file,
            cause: format!("it is not valid JSON: {error}"),
        })?;
        Ok(Self { registration, original, root })
    }

    pub fn file(&self) -> &'static str {
        self.registration.file
    }

    pub fn text(&self) -> String {
        let has_bom = self.original.as_ref().is_some_and(|text| Extension::Bom.is_in(text));
        format!("{}{}", if has_bom { BOM } else { "" }, self.root)
    }

    /// Why the agent would run no hook of this file, though we can read it.
    pub fn obstacle(&self) -> Option<String> {
        let text = self.text();
        let found = self.registration.refuses.iter().filter(|extension| extension.is_in(&text));
        let found: Vec<String> = found.map(ToString::to_string).collect();
        (!found.is_empty()).then(|| {
            format!(
                "{} has {}, so the agent runs none of its hooks",
                self.file(),
                found.join(" and ")
            )
        })
    }

    pub fn missing_events(&self, purpose: Purpose) -> Vec<&'static str> {
        let wanted = self.registration.entries.iter().filter(|entry| entry.purpose == purpose);
        wanted.filter(|entry| !self.has(entry)).map(|entry| entry.event).collect()
    }

    /// The event, group and position of each handler that serves an entry.
    pub fn places(&self) -> Vec<(&'static str, usize, usize)> {
        let places = self.registration.entries.iter().filter_map(|entry| {
            let (group, at) =
                self.handlers(entry.event).iter().find(|handler| handler.serves(entry))?.place;
            Some((entry.event, group, at))
        });
        places.collect()
    }

    /// Whether an entry that version 0.1 wrote has no form that PowerShell can read.
    pub fn has_posix_only_entry(&self) -> bool {
        let mut handlers =
            self.registration.entries.iter().flat_map(|entry| self.handlers(entry.event));
        handlers.any(|handler| {
            entry::is_ours(handler.command()) && !handler.fields.to_string().contains("Get-Command")
        })
    }

    /// Whether any event calls checkrein, even through an entry that no longer works.
    pub fn is_in_use(&self) -> bool {
        self.registration.entries.iter().any(|entry| {
            let calls_us =
                |handler: &Handler| entry::is_ours(handler.command()) || handler.serves(entry);
            self.handlers(entry.event).iter().any(calls_us)
        })
    }

    /// Adds the entries that are missing, and puts right those of ours that no longer work.
    pub fn register(&self) -> Result<(), SettingsError> {
        let misshapen = |what: String| SettingsError { file: self.file(), cause: what };
        for entry in self.registration.entries.iter().filter(|entry| !self.has(entry)) {
            let top = self
                .root
                .object_value_or_create()
                .ok_or_else(|| misshapen("it is not a JSON object".into()))?;
            if self.registration.is_flat && top.get("version").is_none() {
                top.insert(0, "version", CstInputValue::Number("1".into()));
            }
            let hooks = top
                .object_value_or_create("hooks")
                .ok_or_else(|| misshapen("`hooks` is not an object".into()))?;
            let list = hooks
                .array_value_or_create(entry.event)
                .ok_or_else(|| misshapen(format!("`hooks.{}` is not a list", entry.event)))?;
            let is_broken = |handler: &Handler| {
                let mut entries = self.registration.entries.iter();
                !entries.any(|other| other.event == entry.event && handler.serves(other))
            };
            self.remove_ours(entry.event, is_broken);
            list.append(self.node_for(entry));
        }
        Ok(())
    }

    /// Takes out our entries and the containers that only they filled. Returns whether there were any.
    pub fn unregister(&self) -> bool {
        let Some(hooks) = self.hooks() else { return false };
        let mut removed = false;
        for entry in &self.registration.entries {
            if self.remove_ours(entry.event, |_| true) {
                removed = true;
                if self.list(entry.event).is_some_and(|list| list.elements().is_empty()) {
                    hooks.get(entry.event).into_iter().for_each(|event| event.remove());
                }
            }
        }
        if removed && hooks.properties().is_empty() {
            self.root
                .object_value()
                .and_then(|top| top.get("hooks"))
                .into_iter()
                .for_each(|hooks| hooks.remove());
        }
        removed
    }

    /// Whether nothing is left that anyone could miss, not even a comment.
    pub fn is_bare(&self) -> bool {
        let text: String = self.root.to_string().split_whitespace().collect();
        text == "{}" || (self.registration.is_flat && text == r#"{"version":1}"#)
    }

    fn hooks(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value("hooks")
    }

    fn list(&self, event: &str) -> Option<CstArray> {
        self.hooks()?.array_value(event)
    }

    fn has(&self, entry: &Entry) -> bool {
        self.handlers(entry.event).iter().any(|handler| handler.serves(entry))
    }

    fn handlers(&self, event: &str) -> Vec<Handler> {
        let objects = |list: CstArray| {
            list.elements()
                .into_iter()
                .filter_map(|element| element.as_object())
                .collect::<Vec<_>>()
        };
        let mut handlers = Vec::new();
        for (group_at, group) in self.list(event).map(objects).into_iter().flatten().enumerate() {
            let nodes = group.array_value("hooks").map_or_else(|| vec![group.clone()], objects);
            for (at, node) in nodes.into_iter().enumerate() {
                handlers.push(Handler {
                    fields: node.to_serde_value().unwrap_or_default(),
                    node,
                    group: group.clone(),
                    place: (group_at, at),
                });
            }
        }
        handlers
    }

    fn remove_ours(&self, event: &str, is_unwanted: impl Fn(&Handler) -> bool) -> bool {
        let mut removed = false;
        for handler in self
            .handlers(event)
            .into_iter()
            .filter(|handler| entry::is_ours(handler.command()) && is_unwanted(handler))
        {
            let has_neighbours =
                handler.group.array_value("hooks").is_some_and(|list| list.elements().len() > 1);
            if has_neighbours { handler.node } else { handler.group }.remove();
            removed = true;
        }
        removed
    }

    fn node_for(&self, entry: &Entry) -> CstInputValue {
        let field = |key: &str, value: &Value| match value {
            Value::String(text) => (key.to_owned(), CstInputValue::String(text.clone())),
            number => (key.to_owned(), CstInputValue::Number(number.to_string())),
        };
        let handler = entry.fields.iter().map(|(key, value)| field(key, value));
        let matcher = entry.matcher.map(|matcher| field("matcher", &matcher.into())).into_iter();
        if self.registration.is_flat {
            return CstInputValue::Object(matcher.chain(handler).collect());
        }
        let handlers = CstInputValue::Array(vec![CstInputValue::Object(handler.collect())]);
        CstInputValue::Object(matcher.chain([("hooks".to_owned(), handlers)]).collect())
    }
}
