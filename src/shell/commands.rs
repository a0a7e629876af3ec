//! The POSIX grammar above words: lists, pipelines and simple commands.

use super::cursor::{Cursor, is_name_char};
use super::parser::Parser;
use super::words::ends_word;
use super::{Assignment, Command, Node, Parsed, Part, Word};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const DECLARERS: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];
pub(super) const CASE_ENDS: [&str; 4] = [";;&", ";;", ";&", ";|"];

impl Parser {
    pub fn new(cursor: Cursor) -> Self {
        Self { cursor, heredocs: Vec::new(), in_substitution: false, outline: None }
    }

    pub fn script(&mut self) -> Parsed<Node> {
        self.list_until(None)
    }

    /// Reads through `end`, stepping over closers that close nothing.
    pub(super) fn list_until(&mut self, end: Option<&str>) -> Parsed<Node> {
        let mut lists = vec![self.list()?];
        while self.cursor.peek().is_some() && !end.is_some_and(|end| self.cursor.eat(end)) {
            if !CLOSERS.iter().any(|closer| self.keyword(closer)) {
                self.cursor.take_char();
            }
            lists.push(self.list()?);
        }
        Ok(Node::join(lists, Node::Sequence))
    }

    /// Reads commands up to a closer of any kind, which it leaves to the caller.
    pub(super) fn list(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        loop {
            self.skip_lines()?;
            if self.at_closer() {
                return Ok(Node::join(nodes, Node::Sequence));
            }
            if self.cursor.eat_any(&[";", "|"]).is_some() {
                continue;
            }
            let node = self.and_or()?;
            nodes.push(if self.cursor.eat("&") { Node::Subshell(Box::new(node)) } else { node });
        }
    }

    fn at_closer(&self) -> bool {
        matches!(self.cursor.peek(), None | Some(')'))
            || CASE_ENDS.iter().any(|end| self.cursor.sees(end))
            || CLOSERS.iter().any(|closer| self.sees_keyword(closer))
    }

    fn and_or(&mut self) -> Parsed<Node> {
        let mut nodes = vec![self.outlined_pipeline(false)?];
        // Commands joined by `&&` share a branch: each one sees what those before it set.
        let mut branch = Vec::new();
        while let Some(operator) = self.cursor.eat_any(&["&&", "||"]) {
            if operator == "||" && !branch.is_empty() {
                nodes.push(Node::Sequence(std::mem::take(&mut branch)).perhaps());
            }
            self.skip_lines()?;
            branch.push(self.outlined_pipeline(operator == "||")?);
        }
        if !branch.is_empty() {
            nodes.push(Node::Sequence(branch).perhaps());
        }
        Ok(Node::join(nodes, Node::Sequence))
    }

    fn outlined_pipeline(&mut self, is_fallback: bool) -> Parsed<Node> {
        let start = self.cursor.at;
        let is_negated = self.outline.is_some() && self.sees_keyword("!");
        let node = self.pipeline()?;
        let Some(outline) = &mut self.outline else { return Ok(node) };
        let comment = outline.comments.last().filter(|it| it.end == self.cursor.at);
        let span = start..comment.map_or(self.cursor.at, |comment| comment.start);
        if is_negated {
            outline.negations.push(span.clone());
        }
        if self.cursor.is_at_top() {
            let inner = if let Node::Redirected(inner, _) = &node { inner } else { &node };
            let is_plain = match inner {
                Node::Command(command) => !command.words.is_empty(),
                inner => matches!(inner, Node::Pipeline(_) | Node::Subshell(_)),
            };
            let is_detached = self.cursor.sees("&") && !self.cursor.sees("&&");
            outline.commands.extend((is_plain && !is_detached).then_some((span, is_fallback)));
        }
        Ok(node)
    }

    fn pipeline(&mut self) -> Parsed<Node> {
        while self.keyword("!") || self.time_keyword() {}
        let mut nodes = vec![self.command()?];
        while !self.cursor.sees("||") && self.cursor.eat_any(&["|&", "|"]).is_some() {
            self.skip_lines()?;
            nodes.push(self.command()?);
        }
        Ok(Node::join(nodes, Node::Pipeline))
    }

    /// With options that the keyword lacks, `time` is meant as the program of that name.
    fn time_keyword(&mut self) -> bool {
        let start = self.cursor.at;
        if !self.keyword("time") {
            return false;
        }
        self.keyword("-p");
        self.keyword("--");
        self.skip_blanks();
        if self.cursor.sees("-") {
            self.cursor.at = start;
        }
        self.cursor.at != start
    }

    pub(super) fn command(&mut self) -> Parsed<Node> {
        self.cursor.descend()?;
        let mut redirects = Vec::new();
        let node = match self.compound()? {
            Some(node) => node,
            None => self.simple(&mut redirects)?,
        };
        while self.redirect(&mut redirects)? {}
        self.cursor.ascend();
        Ok(if redirects.is_empty() { node } else { Node::Redirected(Box::new(node), redirects) })
    }

    /// Reads words through `end`, where operators join nothing: patterns, arrays and tests.
    pub(super) fn words_until(&mut self, end: &str) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            let closed = if end == ")" { self.cursor.eat(end) } else { self.keyword(end) };
            if closed || self.cursor.peek().is_none() {
                return Ok(words);
            }
            match self.argument()? {
                Some(word) => words.push(word),
                None => drop(self.cursor.take_char()),
            }
        }
    }

    fn simple(&mut self, redirects: &mut Vec<super::Redirect>) -> Parsed<Node> {
        let mut command = Command::default();
        loop {
            if self.redirect(redirects)? {
                continue;
            }
            let program = command.words.first().map(|word| word.plain().unwrap_or_default());
            let assignments = match program {
                None => Some(&mut command.assignments),
                Some(name) if DECLARERS.contains(&name) => Some(&mut command.declarations),
                Some(_) => None,
            };
            if let Some(assignments) = assignments
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else if let Some(word) = self.argument()? {
                command.words.push(word);
            } else if command.words.len() == 1 && self.empty_parentheses() {
                return self.function(command.words[0].source.as_str().to_owned());
            } else if self.cursor.eat("(") {
                // Bash refuses a parenthesis among arguments, and zsh reads a pattern.
                command.words.append(&mut self.words_until(")")?);
            } else {
                return Ok(Node::Command(command));
            }
        }
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let start = self.cursor.at;
        let name = self.cursor.take_while(is_name_char).to_owned();
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
        let subscript = if is_name { self.subscript()? } else { None };
        let Some(operator) = self.cursor.eat_any(&["=", "+="]).filter(|_| is_name) else {
            self.cursor.at = start;
            return Ok(None);
        };
        if let Some(outline) = &mut self.outline {
            outline.values.push((name.clone(), self.cursor.at));
        }
        let is_array = self.cursor.eat("(");
        let mut words = if is_array { self.words_until(")")? } else { vec![self.word_here()?] };
        if let (Some(mut parts), [word]) = (subscript, words.as_mut_slice()) {
            parts.append(&mut word.parts);
            word.parts = vec![Part::Opaque(parts)];
        }
        Ok(Some(Assignment { name, append: operator == "+=", is_array, words }))
    }

    pub(super) fn argument(&mut self) -> Parsed<Option<Word>> {
        let word = self.word()?;
        if let (Some(outline), Some(word)) = (&mut self.outline, &word) {
            outline.words.push(word.source.span.clone());
        }
        Ok(word)
    }

    pub(super) fn sees_keyword(&self, keyword: &str) -> bool {
        self.cursor.sees(keyword) && {
            let after = &self.cursor.rest()[keyword.len()..];
            after.chars().next().is_none_or(ends_word) || after.starts_with("\\\n")
        }
    }

    pub(super) fn keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.sees_keyword(keyword) && self.cursor.eat(keyword)
    }

    /// Steps over blanks, joined lines and a comment, up to the end of the line.
    pub(super) fn skip_blanks(&mut self) {
        while self.cursor.eat_any(&[" ", "\t", "\r", "\\\n"]).is_some() {}
        if self.cursor.sees("#") {
            let start = self.cursor.at;
            self.cursor.take_while(|c| c != '\n');
            if let Some(outline) = &mut self.outline {
                outline.comments.push(start..self.cursor.at);
            }
        }
    }

    pub(super) fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.cursor.eat("\n") {
            self.read_heredocs()?;
            self.skip_blanks();
        }
        Ok(())
    }
}
