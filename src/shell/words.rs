//! POSIX words: quotes, escapes and expansions.

use super::cursor::is_name_char;
use super::parser::Parser;
use super::tree::push_text;
use super::{Node, Parsed, Part, Word, unescape};

pub fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}

fn is_quote_or_expansion(c: char) -> bool {
    matches!(c, '\\' | '\'' | '"' | '$' | '`')
}

impl Parser {
    /// The next word on this line, if one comes before an operator.
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        let word = self.word_here()?;
        Ok((!word.source.span.is_empty()).then_some(word))
    }

    /// The word that starts exactly here, which may be empty.
    pub(super) fn word_here(&mut self) -> Parsed<Word> {
        let start = self.cursor.at;
        let mut parts = Vec::with_capacity(1);
        while let Some(next) = self.cursor.peek() {
            if self.cursor.eat_any(&["<(", ">("]).is_some() {
                parts.push(Part::Process(self.substitution()?));
            } else if self.sees_pattern_group(&parts) {
                self.cursor.eat("(");
                parts.push(Part::Opaque(self.enclosed(Some('('), ')', false)?));
            } else if ends_word(next) {
                break;
            } else if is_quote_or_expansion(next) {
                self.quote_or_expansion(&mut parts)?;
            } else {
                let text = self.cursor.take_while(|c| !ends_word(c) && !is_quote_or_expansion(c));
                push_text(&mut parts, text, false);
            }
        }
        Ok(self.cursor.word(start, parts))
    }

    /// An extended glob such as `@(a|b)`, or zsh's `*.ts(.)`; but not the `()` of a function.
    fn sees_pattern_group(&self, before: &[Part]) -> bool {
        let inside = self.cursor.rest().strip_prefix('(').filter(|_| !before.is_empty());
        inside.is_some_and(|inside| !inside.trim_start_matches(' ').starts_with(')'))
    }

    fn quote_or_expansion(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        match self.cursor.eat_any(&["\\\n", "\\", "'", "$'", "\"", "$\""]) {
            Some("\\\n") => {}
            Some("\\") => push_text(parts, self.cursor.take_char(), true),
            Some("'") => push_text(parts, self.cursor.take_until("'"), true),
            Some("$'") => push_text(parts, &unescape(&self.escaped_until('\'')), true),
            Some(_) => {
                // `""` is a word, though an empty one.
                if self.cursor.sees("\"") {
                    push_text(parts, "", true);
                }
                self.expanding_text(parts, Some('"'))?;
            }
            None => self.expansion(parts, false)?,
        }
        Ok(())
    }

    /// The inside of double quotes, or with no `end`, of a heredoc.
    pub(super) fn expanding_text(
        &mut self,
        parts: &mut Vec<Part>,
        end: Option<char>,
    ) -> Parsed<()> {
        while let Some(next) = self.cursor.peek() {
            if Some(next) == end {
                self.cursor.take_char();
                break;
            } else if self.cursor.eat("\\") {
                match self.cursor.peek() {
                    Some('\n') => drop(self.cursor.take_char()),
                    Some('$' | '`' | '\\') => push_text(parts, self.cursor.take_char(), true),
                    Some('"') if end.is_some() => push_text(parts, self.cursor.take_char(), true),
                    _ => push_text(parts, "\\", true),
                }
            } else if matches!(next, '$' | '`') {
                self.expansion(parts, true)?;
            } else {
                let plain = |c| !matches!(c, '\\' | '$' | '`') && Some(c) != end;
                push_text(parts, self.cursor.take_while(plain), true);
            }
        }
        Ok(())
    }

    /// Whatever starts with the `$` or backtick that is next.
    fn expansion(&mut self, parts: &mut Vec<Part>, quoted: bool) -> Parsed<()> {
        if self.cursor.eat("`") {
            parts.push(Part::Output { body: self.backticks(quoted)?, quoted });
            return Ok(());
        }
        self.cursor.eat("$");
        let part = if let Some(inner) = self.arithmetic()? {
            Part::Opaque(inner)
        } else if self.cursor.eat("(") {
            Part::Output { body: self.substitution()?, quoted }
        } else if self.cursor.eat("{") {
            self.parameter(quoted)?
        } else if let Some(name) = self.variable_name(false) {
            let index = (name != "@" && name != "*").then_some(0);
            Part::Variable { name, index, quoted }
        } else {
            push_text(parts, "$", quoted);
            return Ok(());
        };
        parts.push(part);
        Ok(())
    }

    fn variable_name(&mut self, braced: bool) -> Option<String> {
        let name = match self.cursor.peek()? {
            '0'..='9' if !braced => self.cursor.take_char(),
            '@' | '*' | '#' | '?' | '$' | '!' | '-' => self.cursor.take_char(),
            _ => self.cursor.take_while(is_name_char),
        };
        (!name.is_empty()).then(|| name.to_owned())
    }

    /// The inside of `${…}`.
    fn parameter(&mut self, quoted: bool) -> Parsed<Part> {
        // In `${$(…)}`, which zsh allows, the `$` names no variable.
        let name = if self.cursor.sees("$(") { None } else { self.variable_name(true) };
        if let Some(name) = name {
            if let Some(end) = self.cursor.eat_any(&["}", "[0]}", "[@]}", "[*]}"]) {
                let whole = end.contains(['@', '*']) || name == "@" || name == "*";
                return Ok(Part::Variable { name, index: (!whole).then_some(0), quoted });
            }
            if let Some(operator) = self.cursor.eat_any(&[":-", "-", ":=", "="]) {
                let fallback = self.enclosed(None, '}', quoted)?;
                let assigns = operator.ends_with('=');
                return Ok(Part::Defaulted { name, fallback, assigns, quoted });
            }
            let start = self.cursor.at;
            if self.cursor.eat("[")
                && let Ok(index) = self.cursor.take_while(|c| c.is_ascii_digit()).parse()
                && self.cursor.eat("]}")
            {
                return Ok(Part::Variable { name, index: Some(index), quoted });
            }
            self.cursor.at = start;
        }
        Ok(Part::Opaque(self.enclosed(None, '}', false)?))
    }

    /// Reads through `close`, counting the pairs that `open` starts on the way.
    fn enclosed(&mut self, open: Option<char>, close: char, quoted: bool) -> Parsed<Vec<Part>> {
        self.cursor.descend()?;
        let mut parts = Vec::new();
        let mut unclosed = 1_usize;
        while let Some(next) = self.cursor.peek() {
            if quoted && next == '\'' {
                // Inside double quotes, single ones hide a brace but expand all the same.
                self.cursor.take_char();
                push_text(&mut parts, "'", true);
                self.expanding_text(&mut parts, Some('\''))?;
                push_text(&mut parts, "'", true);
            } else if is_quote_or_expansion(next) {
                self.quote_or_expansion(&mut parts)?;
            } else {
                unclosed = unclosed + usize::from(Some(next) == open) - usize::from(next == close);
                let text = self.cursor.take_char();
                if unclosed == 0 {
                    break;
                }
                push_text(&mut parts, text, quoted);
            }
        }
        self.cursor.ascend();
        Ok(parts)
    }

    /// The `[…]` of `name[…]=value`, if that is next.
    pub(super) fn subscript(&mut self) -> Parsed<Option<Vec<Part>>> {
        let Some(inside) = self.cursor.rest().strip_prefix('[') else { return Ok(None) };
        let end = inside.find([']', '[', '\n', ';']).map_or("", |end| &inside[end..]);
        if !end.starts_with("]=") && !end.starts_with("]+=") {
            return Ok(None);
        }
        let text = self.cursor.take(self.cursor.rest().len() - end.len() + 1).to_owned();
        let mut parts = Vec::new();
        Parser::new(self.cursor.over(&text)).expanding_text(&mut parts, None)?;
        Ok(Some(parts))
    }

    /// The inside of `((…))`, if that is next. As in bash, `((a); b)` is two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Vec<Part>>> {
        if !self.cursor.rest().strip_prefix("((").is_some_and(closes_twice) {
            return Ok(None);
        }
        self.cursor.eat("(");
        self.enclosed(Some('('), ')', true).map(Some)
    }

    /// The inside of `$(…)`, which has heredocs of its own.
    fn substitution(&mut self) -> Parsed<Box<Node>> {
        let outer_heredocs = std::mem::take(&mut self.heredocs);
        let was_inside = std::mem::replace(&mut self.in_substitution, true);
        let body = self.list_until(Some(")"))?;
        self.in_substitution = was_inside;
        let unread = std::mem::replace(&mut self.heredocs, outer_heredocs);
        self.heredocs.extend(unread);
        Ok(Box::new(body))
    }

    fn backticks(&mut self, quoted: bool) -> Parsed<Box<Node>> {
        let start = self.cursor.at;
        let typed = self.escaped_until('`');
        let mut text = String::with_capacity(typed.len());
        let mut chars = typed.chars().peekable();
        while let Some(c) = chars.next() {
            let loses_backslash = |&next: &char| "$`\\".contains(next) || (quoted && next == '"');
            text.push(if c == '\\' { chars.next_if(loses_backslash).unwrap_or(c) } else { c });
        }
        let mut inner = Parser::new(self.cursor.over(&text));
        inner.outline = self.outline.is_some().then(Default::default);
        let body = inner.script()?;
        if let (Some(outline), Some(inner), true) =
            (&mut self.outline, inner.outline, text == typed)
        {
            let shifted = inner.words.iter().map(|word| start + word.start..start + word.end);
            outline.words.extend(shifted);
        }
        Ok(Box::new(body))
    }

    /// The text, escapes and all, up to an `end` that has no backslash before it.
    fn escaped_until(&mut self, end: char) -> String {
        let mut text = String::new();
        loop {
            text.push_str(self.cursor.take_while(|c| c != end && c != '\\'));
            if self.cursor.take_char() != "\\" {
                return text;
            }
            text.push('\\');
            text.push_str(self.cursor.take_char());
        }
    }
}

/// Whether the parenthesis that is open before `text` closes as `))`, or never.
fn closes_twice(text: &str) -> bool {
    let mut unclosed = 1_usize;
    let mut quote = None;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', None | Some(b'"')) => drop(bytes.next()),
            (_, Some(open)) if byte == open => quote = None,
            (b'\'' | b'"', None) => quote = Some(byte),
            (b'(', None) => unclosed += 1,
            (b')', None) if unclosed == 1 => return bytes.next() == Some(b')'),
            (b')', None) => unclosed -= 1,
            _ => {}
        }
    }
    true
}
