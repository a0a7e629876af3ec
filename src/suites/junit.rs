//! Reads JUnit XML as a stream, in bounded memory.

use std::io::BufRead;

use itertools::Itertools;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::{Framework, MAX_TEXT_BYTES, Room, State, Suite, Test};

/// The most that one tag or one run of text may take.
const MAX_TOKEN_BYTES: u64 = 4 << 20;
const MAX_DEPTH: usize = 64;

/// All the files make one suite. The error says why they cannot be trusted.
pub fn read(files: impl Iterator<Item = Result<impl BufRead, String>>) -> Result<Suite, String> {
    let (mut suite, mut room) = (Suite::of(Framework::Other), Room::default());
    for file in files {
        read_file(file?, &mut |test| {
            suite.tests.push(test.fit(&mut room)?);
            Ok(())
        })?;
    }
    Ok(suite)
}

type Sink<'a> = &'a mut dyn FnMut(Test) -> Result<(), String>;

fn read_file(input: impl BufRead, add: Sink) -> Result<(), String> {
    let (mut reader, mut buffer) = (Reader::from_reader(input.take(0)), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    // The `name` of each element that is open.
    let mut open: Vec<String> = Vec::new();
    let (mut case, mut is_in_failure) = (None::<Test>, false);
    loop {
        buffer.clear();
        reader.get_mut().set_limit(MAX_TOKEN_BYTES);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().limit() == 0 {
            return Err("one of its texts is longer than 4 MiB".to_owned());
        }
        let mut keep = |text: &str| match &mut case {
            Some(test) if is_in_failure && test.output.len() < MAX_TEXT_BYTES => {
                test.output += text
            }
            _ => {}
        };
        match event.map_err(|error| error.to_string())? {
            Event::Text(text) => keep(&text),
            Event::CData(text) => keep(&text),
            Event::GeneralRef(name) => {
                keep(&unescape(&format!("&{};", &*name)).unwrap_or_default())
            }
            Event::DocType(_) => return Err("it has a DTD".to_owned()),
            Event::Eof => return Err("it is cut short".to_owned()),
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err("it is nested too deep".into());
            }
            Event::Start(tag) => {
                let name = attribute(&tag, "name");
                match (tag.local_name().as_ref(), &mut case) {
                    ("testsuites" | "testsuite", _) => {}
                    _ if open.is_empty() => return Err("it is not JUnit XML".to_owned()),
                    ("testcase", _) => {
                        let class = Some(attribute(&tag, "classname")).filter(|it| !it.is_empty());
                        let group = class.or(open.last().cloned()).unwrap_or_default();
                        case = Some(Test::new(&group, &name, State::Passed));
                    }
                    ("failure" | "error", Some(test)) => {
                        (test.state, is_in_failure) = (State::Failed, true);
                        let message = attribute(&tag, "message");
                        if !message.is_empty() && test.cause.len() < MAX_TEXT_BYTES {
                            test.cause += &format!("{}: {message}\n", attribute(&tag, "type"));
                        }
                    }
                    ("skipped", Some(test)) if !test.has_failed() => test.state = State::Skipped,
                    _ => {}
                }
                open.push(name.chars().take(1000).collect());
            }
            Event::End(tag) => {
                is_in_failure = false;
                if let Some(test) = case.take_if(|_| tag.local_name().as_ref() == "testcase") {
                    add(with_whole_cause(test))?;
                }
                open.pop();
                if open.is_empty() {
                    return Ok(());
                }
            }
            _ => {}
        }
    }
}

/// Runners put a mere "Failed" in `message` as often as the whole of it, so the text above the
/// stack trace counts too.
fn with_whole_cause(mut test: Test) -> Test {
    let is_frame = |line: &str| ["at ", "❯ ", "# ./"].iter().any(|start| line.starts_with(start));
    let message = test.cause.lines().next().and_then(|line| line.split_once(": "));
    let message = message.map_or("", |(_, message)| message);
    let text = test.output.trim();
    // A text that begins with the source, as a Python traceback does, changes with every edit.
    let first = text.lines().next().unwrap_or_default();
    if first.contains(message) || !message.contains(' ') {
        let mut lines = text.lines().map(str::trim).take_while(|line| !is_frame(line));
        test.cause += &lines.join("\n");
    }
    test.output = text.to_owned();
    test
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let found = tag.try_get_attribute(name).ok().flatten();
    let text = found.map(|it| unescape(&it.value).map_or(it.value.to_string(), String::from));
    text.unwrap_or_default()
}
