//! The `${{ … }}` expressions of a workflow, as far as they can be known before it runs.

use serde_json::Value;

/// `None` if the value depends on the run.
pub fn evaluate(text: &str, context: &Value) -> Option<Value> {
    let text = text.trim();
    let mut rest = text.strip_prefix("${{").and_then(|it| it.strip_suffix("}}")).unwrap_or(text);
    either(&mut rest, context).filter(|_| rest.trim().is_empty())
}

/// `text` with each expression replaced by its value. The error is one that cannot be known.
pub fn fill(text: &str, context: &Value) -> Result<String, String> {
    let mut parts = text.split("${{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(start, |filled, part| {
        let (expression, rest) = part.split_once("}}").unwrap_or((part, ""));
        let value = evaluate(expression, context).ok_or(expression.trim())?;
        Ok(filled + &as_text(&value) + rest)
    })
}

pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        _ => value.as_str().map_or(value.to_string(), str::to_owned),
    }
}

pub fn is_true(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || *value == 0)
}

fn eat(rest: &mut &str, token: &str) -> bool {
    rest.trim_start().strip_prefix(token).map(|after| *rest = after).is_some()
}

fn either(rest: &mut &str, context: &Value) -> Option<Value> {
    let mut value = both(rest, context);
    while eat(rest, "||") {
        let next = both(rest, context);
        value = match value {
            Some(known) if is_true(&known) => Some(known),
            Some(_) => next,
            None => next.filter(|next| *next == true),
        };
    }
    value
}

fn both(rest: &mut &str, context: &Value) -> Option<Value> {
    let mut value = comparison(rest, context);
    while eat(rest, "&&") {
        let next = comparison(rest, context);
        value = match value {
            Some(known) if !is_true(&known) => Some(known),
            Some(_) => next,
            None => next.filter(|next| *next == false),
        };
    }
    value
}

fn comparison(rest: &mut &str, context: &Value) -> Option<Value> {
    let left = operand(rest, context);
    let Some(operator) = ["==", "!="].into_iter().find(|it| eat(rest, it)) else { return left };
    let (left, right) = left.zip(operand(rest, context))?;
    Some((as_text(&left).eq_ignore_ascii_case(&as_text(&right)) == (operator == "==")).into())
}

fn operand(rest: &mut &str, context: &Value) -> Option<Value> {
    if eat(rest, "!") {
        return operand(rest, context).map(|value| (!is_true(&value)).into());
    } else if eat(rest, "(") {
        let value = either(rest, context);
        return eat(rest, ")").then_some(value)?;
    } else if eat(rest, "'") {
        let (text, after) = rest.split_once('\'')?;
        *rest = after;
        return Some(text.into());
    }
    let text = rest.trim_start();
    let end = text.find(|c: char| !c.is_alphanumeric() && !"._-*".contains(c));
    let (name, after) = text.split_at(end.unwrap_or(text.len()));
    *rest = after;
    if !eat(rest, "(") {
        let mut keys = name.split('.');
        // Of these we know every key, so a missing one is empty.
        let is_complete = ["matrix.", "env.", "inputs."].iter().any(|it| name.starts_with(it));
        let found = keys
            .try_fold(context, |value, key| value.get(key).or(is_complete.then_some(&Value::Null)));
        return serde_json::from_str(name)
            .ok()
            .or(found.filter(|it| !as_text(it).contains("${{")).cloned());
    }
    let mut arguments = Vec::new();
    while !eat(rest, ")") && (arguments.is_empty() || eat(rest, ",")) {
        arguments.push(either(rest, context).map(|value| as_text(&value)));
    }
    match (name.to_lowercase().as_str(), &arguments.into_iter().collect::<Option<Vec<_>>>()?[..]) {
        ("always" | "success", []) => Some(true.into()),
        ("failure" | "cancelled", []) => Some(false.into()),
        ("startswith", [text, part]) => Some(lower(text).starts_with(&lower(part)).into()),
        ("endswith", [text, part]) => Some(lower(text).ends_with(&lower(part)).into()),
        ("contains", [text, part]) => Some(lower(text).contains(&lower(part)).into()),
        ("format", [form, values @ ..]) => {
            let put = |text: String, (at, it): (_, &String)| text.replace(&format!("{{{at}}}"), it);
            Some(values.iter().enumerate().fold(form.clone(), put).into())
        }
        _ => None,
    }
}

fn lower(text: &str) -> String {
    text.to_lowercase()
}
