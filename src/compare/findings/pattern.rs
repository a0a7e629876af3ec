//! The patterns of `shapes.toml`. A regex engine that is small enough to link is too slow for
//! megabytes of output.

use std::ops::Range;

/// Longer lines match nothing, which bounds the backtracking.
const MAX_LINE_BYTES: usize = 1000;

enum Token {
    Text(String),
    Space,
    Number,
    Word,
    Anything,
    /// Either end of a part that is left out of the comparison.
    Brace,
}

pub struct Pattern {
    tokens: Vec<Token>,
    /// Its longest plain text, which rules out most lines at once.
    needle: String,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut tokens = Vec::new();
        let mut chars = text.chars();
        while let Some(next) = chars.next() {
            let token = match next {
                ' ' => Token::Space,
                '#' => Token::Number,
                '%' => Token::Word,
                '*' => Token::Anything,
                '{' | '}' => Token::Brace,
                '\\' => Token::Text(chars.next().into_iter().collect()),
                plain => Token::Text(plain.into()),
            };
            match (tokens.last_mut(), token) {
                (Some(Token::Text(text)), Token::Text(more)) => text.push_str(&more),
                (_, token) => tokens.push(token),
            }
        }
        let texts =
            tokens.iter().filter_map(|it| if let Token::Text(it) = it { Some(it) } else { None });
        Self { needle: texts.max_by_key(|text| text.len()).cloned().unwrap_or_default(), tokens }
    }

    pub fn may_start_with(&self, byte: u8) -> bool {
        match self.tokens.iter().find(|token| !matches!(token, Token::Brace)) {
            Some(Token::Text(text)) => text.as_bytes()[0] == byte,
            Some(Token::Number) => byte.is_ascii_digit(),
            _ => true,
        }
    }

    /// If the whole line matches, the parts of it that stood in braces.
    pub fn find(&self, line: &str) -> Option<Vec<Range<usize>>> {
        let ends_well = match self.tokens.last() {
            Some(Token::Text(text)) => line.ends_with(text),
            _ => true,
        };
        let mut braces = Vec::new();
        let may_match = ends_well && line.len() <= MAX_LINE_BYTES && line.contains(&self.needle);
        let is_match = may_match && matches(&self.tokens, line.as_bytes(), 0, &mut braces);
        is_match.then(|| braces.rchunks_exact(2).map(|ends| ends[1]..ends[0]).collect())
    }
}

/// On success, `braces` gains the offset of each brace, the last one first.
fn matches(tokens: &[Token], line: &[u8], at: usize, braces: &mut Vec<usize>) -> bool {
    let Some((token, tokens)) = tokens.split_first() else { return at == line.len() };
    let rest = &line[at..];
    let run = |is_part: fn(&u8) -> bool| rest.iter().take_while(|byte| is_part(byte)).count();
    let (least, most) = match token {
        Token::Text(text) if rest.starts_with(text.as_bytes()) => (text.len(), text.len()),
        Token::Space => (run(u8::is_ascii_whitespace).max(1), run(u8::is_ascii_whitespace)),
        Token::Number if rest.first().is_some_and(u8::is_ascii_digit) => {
            (1, run(|byte| byte.is_ascii_digit() || b".,".contains(byte)))
        }
        Token::Text(_) | Token::Number => return false,
        Token::Word => (1, run(|byte| !byte.is_ascii_whitespace())),
        Token::Anything if tokens.is_empty() => return true,
        Token::Anything => (0, rest.len()),
        Token::Brace => (0, 0),
    };
    let is_match = (least..=most).any(|length| matches(tokens, line, at + length, braces));
    if is_match && matches!(token, Token::Brace) {
        braces.push(at);
    }
    is_match
}
