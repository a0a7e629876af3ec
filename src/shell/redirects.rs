//! Redirections, heredocs among them.

use std::cell::OnceCell;
use std::rc::Rc;

use super::cursor::is_name_char;
use super::parser::{Parser, PendingHeredoc};
use super::tree::push_text;
use super::{Parsed, Part, Redirect, Word};

const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];

impl Parser {
    /// Reads a redirection, if one is next.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        self.skip_blanks();
        let start = self.cursor.at;
        let named = self.cursor.eat("{") && {
            self.cursor.take_while(is_name_char);
            self.cursor.eat("}")
        };
        if !named {
            self.cursor.at = start;
        }
        let number = self.cursor.take_while(|c| c.is_ascii_digit()).parse::<u32>().ok();
        let is_process = self.cursor.sees("<(") || self.cursor.sees(">(");
        let Some(operator) = self.cursor.eat_any(&OPERATORS).filter(|_| !is_process) else {
            self.cursor.at = start;
            return Ok(false);
        };
        let Some(target) = self.word()? else { return Ok(true) };

        let is_input = operator.starts_with('<');
        let is_standard = !named && number.is_none_or(|number| number == u32::from(!is_input));
        let text = if is_standard { Redirect::InputText } else { Redirect::Other };
        redirects.push(match operator {
            "<<" | "<<-" => text(self.expect_heredoc(&target, operator == "<<-")),
            "<<<" => text(Rc::new(target.into())),
            ">&" if target.plain().is_some_and(|to| to == "-" || to.parse::<u32>().is_ok())
                && is_standard =>
            {
                Redirect::Output(self.cursor.word(self.cursor.at, Vec::new()))
            }
            ">" | ">>" | ">|" if !is_standard => Redirect::OtherOutput(target),
            _ if !is_standard => Redirect::Other(Rc::new(target.into())),
            _ if is_input => Redirect::InputFile(target),
            _ => Redirect::Output(target),
        });
        Ok(true)
    }

    fn expect_heredoc(&mut self, delimiter: &Word, strips_tabs: bool) -> Rc<OnceCell<Word>> {
        let typed = delimiter.source.as_str();
        let literal = delimiter.parts.iter().map(|part| match part {
            Part::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        let body = Rc::default();
        self.heredocs.push(PendingHeredoc {
            // Nothing expands in a delimiter, so `<<$X` ends at the line `$X`.
            delimiter: literal.collect::<Option<_>>().unwrap_or_else(|| typed.replace('"', "")),
            expands: !typed.contains(['\'', '"', '\\']),
            strips_tabs,
            body: Rc::clone(&body),
        });
        body
    }

    /// Reads the text of each heredoc that the line just ended had opened.
    pub(super) fn read_heredocs(&mut self) -> Parsed<()> {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let start = self.cursor.at;
            let text = self.heredoc_text(&heredoc);
            let mut parts = Vec::new();
            if heredoc.expands {
                Parser::new(self.cursor.over(&text)).expanding_text(&mut parts, None)?;
            } else {
                push_text(&mut parts, &text, true);
            }
            heredoc.body.get_or_init(|| self.cursor.word(start, parts));
        }
        Ok(())
    }

    fn heredoc_text(&mut self, heredoc: &PendingHeredoc) -> String {
        let mut text = String::new();
        let mut continued = false;
        while self.cursor.peek().is_some() {
            if heredoc.strips_tabs && !continued {
                self.cursor.take_while(|c| c == '\t');
            }
            let after = self.cursor.rest().strip_prefix(&heredoc.delimiter).filter(|_| !continued);
            // Bash also lets `EOF)` end both the heredoc and the substitution around it.
            if after.is_some_and(|after| self.in_substitution && after.starts_with(')')) {
                self.cursor.eat(&heredoc.delimiter);
                break;
            }
            let line = self.cursor.take_until("\n");
            if !continued && line.strip_suffix('\r').unwrap_or(line) == heredoc.delimiter {
                break;
            }
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            continued = heredoc.expands && backslashes % 2 == 1;
            text.push_str(line);
            text.push('\n');
        }
        text
    }
}
