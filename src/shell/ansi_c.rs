//! The backslash escapes of `$'…'`, `echo -e` and `printf`.

pub fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        plain.push_str(before);
        let (meaning, length) = decode(escape).unwrap_or(('\\', 0));
        plain.push(meaning);
        rest = &escape[length..];
    }
    plain + rest
}

/// The character that the start of `escape` stands for, and how many bytes spell it.
fn decode(escape: &str) -> Option<(char, usize)> {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = escape[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&escape[skip..skip + digits], radix).ok()?;
        Some((char::from_u32(code)?, skip + digits))
    };
    let meaning = match escape.chars().next()? {
        'x' => return number(1, 16, 2),
        'u' => return number(1, 16, 4),
        'U' => return number(1, 16, 8),
        '0'..='7' => return number(0, 8, 3),
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        itself @ ('\\' | '\'' | '"' | '?') => itself,
        _ => return None,
    };
    Some((meaning, 1))
}
