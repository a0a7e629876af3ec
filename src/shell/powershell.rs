//! PowerShell, read just far enough to tell commands from text.

use super::cursor::{Cursor, is_name_char};
use super::tree::push_text;
use super::{Assignment, Command, Node, Parsed, Part, Redirect, Word};

pub fn script(cursor: Cursor) -> Parsed<Node> {
    Parser(cursor).block(None)
}

struct Parser(Cursor);

fn ends_word(c: char) -> bool {
    c.is_whitespace() || ";|&(){}".contains(c)
}

impl Parser {
    /// Statements through `end`. Conditions, script blocks and subexpressions are all blocks.
    fn block(&mut self, end: Option<char>) -> Parsed<Node> {
        self.0.descend()?;
        let mut nodes = Vec::new();
        loop {
            self.skip_blanks();
            match self.0.peek() {
                None => break,
                Some(next @ ('\n' | ';' | '|' | ')' | '}')) => {
                    self.0.take_char();
                    if Some(next) == end {
                        break;
                    }
                }
                Some(_) if self.0.eat("&&") => {}
                Some(_) => nodes.push(self.statement()?),
            }
        }
        self.0.ascend();
        Ok(Node::join(nodes, Node::Sequence))
    }

    fn statement(&mut self) -> Parsed<Node> {
        if let Some(name) = self.assignment_target() {
            self.0.descend()?;
            let start = self.0.at;
            let parts = match self.statement()? {
                Node::Words(mut words) if words.len() == 1 => words.remove(0).parts,
                value => vec![Part::Output { body: Box::new(value), quoted: true }],
            };
            self.0.ascend();
            let words = vec![self.0.word(start, parts)];
            let assignment =
                |name, words| vec![Assignment { name, append: false, is_array: false, words }];
            let assignments = assignment(name.clone(), words);
            let own = Node::Command(Command { assignments, ..Command::default() });
            // `$env:NAME = …` also exports NAME to the programs that follow.
            let Some(exported) = name.strip_prefix("env:").map(str::to_uppercase) else {
                return Ok(own);
            };
            let word = |part| vec![self.0.word(start, vec![part])];
            let value = word(Part::Variable { name, index: Some(0), quoted: true });
            let words = word(Part::Text { text: "export".into(), quoted: false });
            let export =
                Command { words, declarations: assignment(exported, value), assignments: vec![] };
            return Ok(Node::Sequence(vec![own, Node::Command(export)]));
        }
        // A statement that starts with a value is an expression, unless `&` or `.` calls it.
        let called = self.0.eat_any(&["&", ". "]).is_some();
        let is_value = self.0.peek().is_some_and(|next| "'\"$@({[".contains(next));
        let mut redirects = Vec::new();
        let words = self.words(&mut redirects)?;
        let node = if is_value && !called {
            Node::Words(words)
        } else {
            Node::Command(Command { words, ..Command::default() })
        };
        Ok(if redirects.is_empty() { node } else { Node::Redirected(Box::new(node), redirects) })
    }

    /// The name in `$name =`, or nothing in particular for a hash table's `key =`.
    fn assignment_target(&mut self) -> Option<String> {
        let start = self.0.at;
        let is_variable = self.0.eat("$");
        let name = self.0.take_while(|c| is_name_char(c) || ":.".contains(c)).to_lowercase();
        self.skip_blanks();
        if !name.is_empty() && self.0.eat_any(&["=", "+="]).is_some() {
            self.skip_blanks();
            return Some(if is_variable { name } else { String::new() });
        }
        self.0.at = start;
        None
    }

    fn words(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            let start = self.0.at;
            let parts = match self.0.eat_any(&["(", "@(", "{", "@{"]) {
                Some(open) => {
                    let end = if open.ends_with('(') { ')' } else { '}' };
                    vec![Part::Output { body: Box::new(self.block(Some(end))?), quoted: true }]
                }
                None if self.0.peek().is_none_or(ends_word) => return Ok(words),
                None => self.word()?,
            };
            let mut word = self.0.word(start, parts);
            if word.source.as_str().trim_start_matches(['1', '2', '*']).starts_with('>') {
                // A redirection is no argument, and neither is its target.
                if word.source.as_str().ends_with('>') {
                    let is_stream = self.0.eat("&");
                    self.skip_blanks();
                    let (start, parts) = (self.0.at, self.word()?);
                    redirects
                        .extend((!is_stream).then(|| Redirect::Output(self.0.word(start, parts))));
                } else if let Some(Part::Text { text, .. }) = word.parts.first_mut() {
                    *text =
                        text.trim_start_matches(['1', '2', '*']).trim_start_matches('>').to_owned();
                    redirects.push(Redirect::Output(word));
                }
            } else {
                words.push(word);
            }
        }
    }

    fn word(&mut self) -> Parsed<Vec<Part>> {
        let mut parts = Vec::new();
        while self.0.peek().is_some_and(|next| !ends_word(next)) {
            match self.0.eat_any(&["@'", "@\"", "'", "\""]) {
                Some("@'") => push_text(&mut parts, self.0.take_until("\n'@"), true),
                Some("@\"") => self.expanding(&mut parts, "\n\"@")?,
                Some("'") => {
                    push_text(&mut parts, self.0.take_until("'"), true);
                    if self.0.sees("'") {
                        push_text(&mut parts, "'", true);
                    }
                }
                Some(_) => self.expanding(&mut parts, "\"")?,
                None => self.character(&mut parts)?,
            }
        }
        Ok(parts)
    }

    fn expanding(&mut self, parts: &mut Vec<Part>, end: &str) -> Parsed<()> {
        push_text(parts, "", true);
        while self.0.peek().is_some() && !self.0.eat(end) {
            self.character(parts)?;
        }
        Ok(())
    }

    /// One character, escape or expansion. PowerShell never splits a value into words.
    fn character(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let name = match self.0.eat_any(&["`", "$(", "${", "$"]) {
            Some("$(") => {
                parts.push(Part::Output { body: Box::new(self.block(Some(')'))?), quoted: true });
                return Ok(());
            }
            Some("${") => self.0.take_until("}"),
            Some("$") => self.0.take_while(|c| is_name_char(c) || c == ':'),
            _ => {
                push_text(parts, self.0.take_char(), true);
                return Ok(());
            }
        };
        parts.push(Part::Variable { name: name.to_lowercase(), index: Some(0), quoted: true });
        Ok(())
    }

    fn skip_blanks(&mut self) {
        loop {
            self.0.take_while(|c| c.is_whitespace() && c != '\n');
            match self.0.eat_any(&["`\r\n", "`\n", "<#", "#"]) {
                Some("<#") => drop(self.0.take_until("#>")),
                Some("#") => drop(self.0.take_while(|c| c != '\n')),
                Some(_) => {}
                None => return,
            }
        }
    }
}
