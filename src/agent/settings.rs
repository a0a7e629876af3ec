//! Edits an agent's settings file, keeping everyone else's entries, order, comments and layout.

use itertools::Itertools;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::entry::{self, Entry, Field, Layout, Lookup, Registration};
use super::hook_file::{HookFile, HookFileError};
use super::syntax::{BOM, Extension, parse};
use crate::hook::Purpose;
use crate::shell::effects;

pub struct Settings {
    registration: Registration,
    original: Option<String>,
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
        let wakes = self.fields["asyncRewake"] == true && self.command().contains(entry::WAKE);
        if wakes != (entry.purpose == Purpose::Wake) {
            return false;
        }
        let group = self.group.to_serde_value().unwrap_or_default();
        let matcher = group["matcher"].as_str();
        if !entry::is_ours(self.command()) {
            let calls_hook = |words: &Vec<String>| {
                words.len() > 1 && words[0] == "checkrein" && words[1] == "hook"
            };
            let first_tool = entry.matcher.and_then(|tools| tools.split('|').next());
            let lacks =
                |(own, tool): (&str, &str)| !own.contains(tool) && !["", "*", ".*"].contains(&own);
            let misses_tool = matcher.zip(first_tool).is_some_and(lacks);
            return !misses_tool && effects::commands_in(self.command()).iter().any(calls_hook);
        }

        let has_time = |(key, field): &(&str, Field)| match field {
            Field::Fixed(time @ Value::Number(_)) => self.fields[key] == *time,
            _ => true,
        };
        matcher == entry.matcher && entry.fields.iter().all(has_time)
    }
}

impl HookFile for Settings {
    fn original(&self) -> Option<&str> {
        self.original.as_deref()
    }

    fn text(&self) -> String {
        let has_bom = self.original.as_ref().is_some_and(|text| Extension::Bom.is_in(text));
        format!("{}{}", if has_bom { BOM } else { "" }, self.root)
    }

    fn obstacle(&self) -> Option<String> {
        let (text, file) = (self.text(), self.registration.file);
        let found = self.registration.refuses.iter().filter(|extension| extension.is_in(&text));
        let found: Vec<String> = found.map(ToString::to_string).collect();
        (!found.is_empty()).then(|| {
            format!("{file} has {}, so the agent runs none of its hooks", found.join(" and "))
        })
    }

    fn missing_events(&self, purpose: Purpose) -> Vec<&'static str> {
        let wanted = self.registration.entries.iter().filter(|entry| entry.purpose == purpose);
        wanted.filter(|entry| !self.has(entry)).map(|entry| entry.event).collect()
    }

    fn is_in_use(&self) -> bool {
        self.registration.entries.iter().any(|entry| {
            let calls_us =
                |handler: &Handler| entry::is_ours(handler.command()) || handler.serves(entry);
            self.handlers(entry.event).iter().any(calls_us)
        })
    }

    fn other_commands(&self) -> Vec<String> {
        let events = self.hooks().map(|hooks| hooks.properties()).unwrap_or_default();
        let names = events.into_iter().filter_map(|event| event.name()?.decoded_value().ok());
        let commands =
            names.flat_map(|name| self.handlers(&name)).map(|it| it.command().to_owned());
        commands.filter(|command| !command.is_empty() && !command.contains("checkrein")).collect()
    }

    fn register(&mut self, lookup: Lookup) -> Result<(), HookFileError> {
        let misshapen = |cause: String| HookFileError { file: self.registration.file, cause };
        for entry in &self.registration.entries {
            if self.has(entry) {
                self.pin(entry, lookup);
                continue;
            }
            let top = self.root.object_value_or_create();
            let top = top.ok_or_else(|| misshapen("it is not a JSON object".into()))?;
            if self.registration.layout == Layout::Flat && top.get("version").is_none() {
                top.insert(0, "version", CstInputValue::Number("1".into()));
            }
            let hooks = match self.registration.layout {
                Layout::Unwrapped => Some(top),
                _ => top.object_value_or_create("hooks"),
            };
            let list = hooks
                .ok_or_else(|| misshapen("`hooks` is not an object".into()))?
                .array_value_or_create(entry.event)
                .ok_or_else(|| misshapen(format!("`hooks.{}` is not a list", entry.event)))?;
            let is_broken = |handler: &Handler| {
                let mut entries = self.registration.entries.iter();
                !entries.any(|other| other.event == entry.event && handler.serves(other))
            };
            self.remove_ours(entry.event, is_broken);
            list.append(self.node_for(entry, lookup));
        }
        Ok(())
    }

    /// The containers that only our entries filled go with them.
    fn unregister(&mut self) -> bool {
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
            let key = self.root.object_value().and_then(|top| top.get("hooks"));
            key.into_iter().for_each(|hooks| hooks.remove());
        }
        removed
    }

    fn is_bare(&self) -> bool {
        let text: String = self.root.to_string().split_whitespace().collect();
        text == "{}" || (self.registration.layout == Layout::Flat && text == r#"{"version":1}"#)
    }
}

impl Settings {
    pub fn from_text(
        original: Option<String>,
        registration: Registration,
    ) -> Result<Self, HookFileError> {
        let text = original.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("{}\n");
        let (file, cause) = (registration.file, |error| format!("it is not valid JSON: {error}"));
        let root = parse(text).map_err(|error| HookFileError { file, cause: cause(error) })?;
        Ok(Self { registration, original, root })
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

    /// An entry that works is changed only to pin it, and then keeps its place.
    fn pin(&self, entry: &Entry, lookup: Lookup) {
        let is_due = |handler: &Handler| {
            let command = handler.command();
            handler.serves(entry) && entry::is_ours(command) && !entry::is_pinned(command)
        };
        let field =
            entry.fields.iter().find(|(key, _)| *key == "command" && lookup == Lookup::Pinned);
        for handler in self.handlers(entry.event).into_iter().filter(is_due) {
            if let Some(((_, field), own)) =
                field.zip(handler.node.get("command").or(handler.node.get("bash")))
            {
                own.set_value(input(entry.call.render(field, lookup)));
            }
        }
    }

    fn hooks(&self) -> Option<CstObject> {
        let top = self.root.object_value()?;
        if self.registration.layout == Layout::Unwrapped {
            Some(top)
        } else {
            top.object_value("hooks")
        }
    }

    fn list(&self, event: &str) -> Option<CstArray> {
        self.hooks()?.array_value(event)
    }

    fn has(&self, entry: &Entry) -> bool {
        self.handlers(entry.event).iter().any(|handler| handler.serves(entry))
    }

    fn handlers(&self, event: &str) -> Vec<Handler> {
        let objects =
            |it: CstArray| it.elements().iter().flat_map(CstNode::as_object).collect_vec();
        let mut handlers = Vec::new();
        for (group_at, group) in self.list(event).map(objects).into_iter().flatten().enumerate() {
            let nodes = group.array_value("hooks").map_or_else(|| vec![group.clone()], objects);
            for (at, node) in nodes.into_iter().enumerate() {
                let fields = node.to_serde_value().unwrap_or_default();
                let (group, place) = (group.clone(), (group_at, at));
                handlers.push(Handler { fields, node, group, place });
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

    fn node_for(&self, entry: &Entry, lookup: Lookup) -> CstInputValue {
        let fields = entry.fields.iter();
        let handler =
            fields.map(|(key, it)| ((*key).to_owned(), input(entry.call.render(it, lookup))));
        let matcher = entry.matcher.map(|it| ("matcher".to_owned(), input(it.into()))).into_iter();
        if self.registration.layout == Layout::Flat {
            return CstInputValue::Object(matcher.chain(handler).collect());
        }
        let handlers = CstInputValue::Array(vec![CstInputValue::Object(handler.collect())]);
        CstInputValue::Object(matcher.chain([("hooks".to_owned(), handlers)]).collect())
    }
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::String(text) => CstInputValue::String(text),
        Value::Bool(value) => CstInputValue::Bool(value),
        number => CstInputValue::Number(number.to_string()),
    }
}
