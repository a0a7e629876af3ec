//! Text that differs from run to run though the failure is the same. Only what could hardly be a
//! test's own value is taken out: durations and counts stay.

use std::borrow::Cow;

const RULE_CHARACTERS: &str = "=-_.*━─⎯═";

/// Cuts every long run of a ruling character to three, since its length follows the text beside it.
pub fn shorten_rules(line: &str) -> Cow<'_, str> {
    let mut short = String::with_capacity(line.len());
    let (mut last, mut run) = (' ', 0);
    for next in line.chars() {
        run = if next == last { run + 1 } else { 1 };
        last = next;
        if run <= 3 || !RULE_CHARACTERS.contains(next) {
            short.push(next);
        }
    }
    if short.len() == line.len() { line.into() } else { short.into() }
}

pub fn is_rule(line: &str) -> bool {
    line.len() >= 3 && line.chars().all(|c| c == ' ' || RULE_CHARACTERS.contains(c))
}

/// `line`, with a `?` for each address, temporary name, port, process id and clock time.
pub fn erase(line: &str) -> String {
    let mut stable = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphanumeric()) {
        stable.push_str(&rest[..start]);
        rest = &rest[start..];
        let word = span(rest, u8::is_ascii_alphanumeric);
        let volatile = length_of_volatile(&line[..line.len() - rest.len()], rest, word);
        stable.push_str(if volatile.is_some() { "?" } else { &rest[..word] });
        rest = &rest[volatile.unwrap_or(word)..];
    }
    stable + rest
}

fn span(text: &str, is_part: impl Fn(&u8) -> bool) -> usize {
    text.bytes().take_while(is_part).count()
}

/// In `form`, `9` stands for a digit, `f` for a hexadecimal one, and `a` for a letter.
fn starts_like(text: &str, form: &str) -> bool {
    text.len() >= form.len()
        && text.bytes().zip(form.bytes()).all(|(byte, wanted)| match wanted {
            b'9' => byte.is_ascii_digit(),
            b'f' => byte.is_ascii_hexdigit(),
            b'a' => byte.is_ascii_alphabetic(),
            b'T' => byte == b'T' || byte == b' ',
            b'-' => byte == b'-' || byte == b'/',
            _ => byte == wanted,
        })
}

/// `text` starts with a word of `length` bytes, and follows `before`.
fn length_of_volatile(before: &str, text: &str, length: usize) -> Option<usize> {
    let word = &text[..length];
    let follows = |ends: &[&str]| ends.iter().any(|end| before.ends_with(end));
    let is_hex = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    if follows(&["/tmp/", "/tmp/.", "/T/", "/T/.", "\\Temp\\"]) {
        let name = &text
            [..span(text, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).min(200)];
        let is_mixed = |c: char| c.is_ascii_digit() || c.is_ascii_uppercase();
        let is_random =
            name.starts_with("tmp") || (name.len() >= 6 && name[1..].contains(is_mixed));
        return is_random.then_some(name.len());
    }
    if starts_like(text, "ffffffff-ffff-4fff-ffff-ffffffffffff") {
        return Some(36);
    }
    if before.ends_with('@') && (7..=8).contains(&length) && is_hex(word) {
        return Some(length);
    }
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    if let Some(digits) = word.strip_prefix("0x") {
        let is_address =
            (9..=12).contains(&digits.len()) || (digits.len() == 16 && digits.starts_with("0000"));
        return (is_address && is_hex(digits)).then_some(length);
    }
    if before.ends_with(" - [") {
        let request_times = ["99-aaa-9999T99:99:99", "99-aaa-9999:99:99:99"];
        return request_times.into_iter().find(|form| starts_like(text, form)).map(str::len);
    }
    if let Some(form) =
        ["9999-99-99T99:99:99", "99:99:99"].into_iter().find(|form| starts_like(text, form))
    {
        let fraction = text[form.len()..].strip_prefix(['.', ',']).unwrap_or_default();
        let fraction = &fraction[..span(fraction, u8::is_ascii_digit)];
        // A time that a test has fixed is seldom at the start of a line, or exact to the millisecond.
        let is_clock = before.len() <= 1
            || (fraction.len() >= 3 && !fraction.bytes().all(|digit| digit == b'0'));
        return is_clock.then(|| form.len() + fraction.len() + usize::from(!fraction.is_empty()));
    }
    let host =
        before.strip_suffix("port=").unwrap_or(before).trim_end_matches([':', ',', ' ', '\'']);
    let is_local =
        ["127.0.0.1", "localhost", "[::1]", "0.0.0.0"].iter().any(|it| host.ends_with(it));
    let is_free_port = is_local && word.parse::<u16>().is_ok_and(|port| port >= 32768);
    let is_id = follows(&["pid ", "pid=", "PID ", "(node:", "goroutine ", "/pytest-", "popen-gw"]);
    (is_free_port || is_id).then_some(length)
}
