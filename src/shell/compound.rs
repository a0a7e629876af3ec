//! Compound commands: groups, conditions, loops and functions.

use std::rc::Rc;

use super::commands::CASE_ENDS;
use super::cursor::is_name_char;
use super::parser::Parser;
use super::words::ends_word;
use super::{Node, Parsed, Part};

impl Parser {
    pub(super) fn compound(&mut self) -> Parsed<Option<Node>> {
        self.skip_blanks();
        Ok(Some(if let Some(arithmetic) = self.arithmetic_command()? {
            arithmetic
        } else if self.cursor.eat("(") {
            Node::Subshell(Box::new(self.list_until(Some(")"))?))
        } else if self.keyword("{") {
            self.list_closed_by("}")?
        } else if self.keyword("if") {
            self.if_clause()?
        } else if self.keyword("while") || self.keyword("until") {
            Node::Sequence(vec![self.condition()?, self.loop_body()?.perhaps()])
        } else if self.keyword("for") || self.keyword("select") {
            self.for_clause()?
        } else if self.keyword("case") {
            self.case_clause()?
        } else if self.keyword("[[") {
            Node::Words(self.words_until("]]")?)
        } else if self.keyword("function") {
            self.skip_blanks();
            let name = self.cursor.take_while(|c| !ends_word(c)).to_owned();
            self.empty_parentheses();
            self.function(name)?
        } else if self.keyword("coproc") {
            self.coprocess()?
        } else {
            return Ok(None);
        }))
    }

    fn arithmetic_command(&mut self) -> Parsed<Option<Node>> {
        let start = self.cursor.at;
        let parts = self.arithmetic()?;
        Ok(parts.map(|parts| Node::Words(vec![self.cursor.word(start, parts)])))
    }

    fn list_closed_by(&mut self, closer: &str) -> Parsed<Node> {
        let list = self.list()?;
        self.keyword(closer);
        Ok(list)
    }

    fn condition(&mut self) -> Parsed<Node> {
        let start = self.cursor.at;
        let list = self.list_closed_by("then")?;
        if let Some(outline) = &mut self.outline {
            outline.negations.retain(|span| span.start < start);
        }
        Ok(list)
    }

    fn if_clause(&mut self) -> Parsed<Node> {
        let condition = self.condition()?;
        let mut branches = vec![self.list()?];
        while self.keyword("elif") {
            branches.push(Node::Sequence(vec![self.condition()?, self.list()?]));
        }
        branches.push(if self.keyword("else") { self.list()? } else { Node::NOTHING });
        self.keyword("fi");
        Ok(Node::Sequence(vec![condition, Node::Choice(branches)]))
    }

    fn for_clause(&mut self) -> Parsed<Node> {
        self.skip_blanks();
        if let Some(header) = self.arithmetic_command()? {
            return Ok(Node::Sequence(vec![header, self.loop_body()?.perhaps()]));
        }
        let variable = self.cursor.take_while(is_name_char).to_owned();
        self.skip_lines()?;
        let mut words = Vec::new();
        if self.keyword("in") {
            while let Some(word) = self.argument()? {
                words.push(word);
            }
        } else if self.cursor.eat("(") {
            words = self.words_until(")")?;
        } else {
            let arguments = Part::Variable { name: "@".into(), index: None, quoted: true };
            words.push(self.cursor.word(self.cursor.at, vec![arguments]));
        }
        Ok(Node::Loop { variable, words, body: Box::new(self.loop_body()?) })
    }

    fn loop_body(&mut self) -> Parsed<Node> {
        self.skip_blanks();
        self.cursor.eat(";");
        self.skip_lines()?;
        if self.keyword("do") { self.list_closed_by("done") } else { self.command() }
    }

    fn case_clause(&mut self) -> Parsed<Node> {
        let mut words = Vec::from_iter(self.argument()?);
        self.skip_lines()?;
        self.keyword("in");
        let mut branches = vec![Node::NOTHING];
        loop {
            self.skip_lines()?;
            if self.keyword("esac") {
                break;
            }
            self.cursor.eat("(");
            words.append(&mut self.words_until(")")?);
            branches.push(self.list()?);
            if self.cursor.eat_any(&CASE_ENDS).is_none() {
                self.keyword("esac");
                break;
            }
        }
        Ok(Node::Sequence(vec![Node::Words(words), Node::Choice(branches)]))
    }

    fn coprocess(&mut self) -> Parsed<Node> {
        self.skip_blanks();
        // The first word is a name only before a compound command.
        let start = self.cursor.at;
        self.cursor.take_while(is_name_char);
        self.skip_blanks();
        if !self.sees_keyword("{") && !self.cursor.sees("(") {
            self.cursor.at = start;
        }
        Ok(Node::Subshell(Box::new(self.command()?)))
    }

    pub(super) fn empty_parentheses(&mut self) -> bool {
        self.skip_blanks();
        let inside = self.cursor.rest().strip_prefix('(');
        let found = inside.is_some_and(|rest| rest.trim_start_matches(' ').starts_with(')'));
        if found {
            self.cursor.take_until(")");
        }
        found
    }

    pub(super) fn function(&mut self, name: String) -> Parsed<Node> {
        self.skip_lines()?;
        Ok(Node::Function { name, body: Rc::new(self.command()?) })
    }
}
