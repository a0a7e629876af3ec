//! Finds the names of tests in source code, line by line.

/// Whether a file of this name may define tests.
pub fn may_be_in(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    lower.contains("test") || lower.contains("spec") || lower.ends_with(".rs")
}

fn identifier(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn is_attribute(line: &str) -> bool {
    line.starts_with("#[") || line.starts_with('@')
}

/// The test that the last of these lines defines.
fn defined(lines: &[impl AsRef<str>]) -> Option<String> {
    let (line, above) = lines.split_last()?;
    let line = line.as_ref().trim().trim_start_matches("pub ").trim_start_matches("async ");
    let mut attributes =
        above.iter().rev().map(|it| it.as_ref().trim()).take_while(|it| is_attribute(it));
    let function = |start, prefix| {
        line.strip_prefix(start).map(identifier).filter(|it| it.starts_with(prefix))
    };
    let is_marked = attributes.any(|it| {
        it.contains("test]") || it.contains("test(") && !it.contains("cfg") || it == "@Test"
    });
    let marked = line.split_once("fn ").or(line.split_once("void ")).filter(|_| is_marked);
    let call = || {
        let (callee, rest) = line.trim_start_matches("await ").split_once(['(', ' '])?;
        let is_test = ["it", "test", "xit", "xtest"].contains(&callee.split('.').next()?);
        let quote = rest.chars().next().filter(|c| is_test && "'\"`".contains(*c))?;
        rest[1..].split(quote).next()
    };
    let name = function("def ", "test")
        .or(function("func ", "Test"))
        .or(marked.map(|it| identifier(it.1)));
    name.or_else(call).filter(|name| !name.is_empty()).map(str::to_owned)
}

pub fn among(lines: &[String]) -> Vec<String> {
    (1..=lines.len()).filter_map(|end| defined(&lines[end.saturating_sub(8)..end])).collect()
}

/// The test that `line` belongs to, or is an attribute of. Lines count from 1.
pub fn around(lines: &[&str], line: usize) -> Option<String> {
    let at = |end: usize| defined(&lines[end.saturating_sub(8)..end]);
    let own = *lines.get(line.checked_sub(1)?)?;
    if is_attribute(own.trim()) {
        return (line..=lines.len()).take(8).find_map(at);
    }
    let indent = |text: &str| text.len() - text.trim_start().len();
    let mut limit = indent(own) + 1;
    for end in (1..=line).rev().filter(|end| !lines[end - 1].trim().is_empty()) {
        if indent(lines[end - 1]) < limit {
            limit = indent(lines[end - 1]);
            if let Some(name) = at(end) {
                return Some(name);
            }
        }
    }
    None
}
