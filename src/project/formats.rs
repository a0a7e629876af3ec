//! A repository's own files, read into one kind of value.

use serde_json::Value;

/// The error is the parser's.
pub fn parse(name: &str, text: &str) -> Result<Value, String> {
    match name.rsplit('.').next().unwrap_or_default() {
        "json" | "jsonc" => {
            let root = jsonc_parser::cst::CstRootNode::parse(text, &Default::default());
            Ok(root.map_err(|error| error.to_string())?.to_serde_value().unwrap_or_default())
        }
        "toml" => toml::from_str(text).map_err(|error| error.message().to_owned()),
        "ini" => Ok(ini(text)),
        _ => {
            // For GitHub, `on` and `no` are words.
            let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
            serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
        }
    }
}

/// An indented line continues the value above it.
fn ini(text: &str) -> Value {
    let (mut sections, mut section, mut key) = (Value::Null, "", "");
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        if let Some(name) =
            line.trim_end().strip_prefix('[').and_then(|line| line.strip_suffix(']'))
        {
            (section, key) = (name, "");
        } else if line.starts_with(char::is_whitespace)
            && let Value::String(value) = &mut sections[section][key]
        {
            value.extend(["\n", line.trim()]);
        } else if let Some((name, value)) = line.split_once('=') {
            key = name.trim();
            sections[section][key] = value.trim().into();
        }
    }
    sections
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or each string of a list.
pub fn strings(value: &Value) -> Vec<&str> {
    value.as_str().into_iter().chain(items(value).filter_map(Value::as_str)).collect()
}
