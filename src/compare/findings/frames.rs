//! Code frames: the source lines that a tool shows around a failure, behind a gutter of numbers.

/// One line of a frame.
#[derive(Default)]
struct FrameLine<'a> {
    has_number: bool,
    /// It has an arrow before its number.
    is_marked: bool,
    /// After a bar, or with the `+` or `-` of a suggested change.
    text: &'a str,
    is_change: bool,
    has_bar: bool,
}

fn row(line: &str) -> Option<FrameLine<'_>> {
    if ["`--", "╰─"].iter().any(|foot| line.trim_start().starts_with(foot)) {
        return Some(FrameLine { has_bar: true, ..FrameLine::default() });
    }
    let unmarked = line.trim_start().trim_start_matches('>');
    let rest = unmarked.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    let has_number = unmarked.trim_start().len() != rest.len();
    let after_bar =
        rest.strip_prefix(['|', '│', '·', ':']).filter(|_| !rest.starts_with(':') || !has_number);
    let text = after_bar.unwrap_or(rest).trim();
    let is_change = text.starts_with("+ ") || text.starts_with("- ") || text.starts_with("~ ");
    let is_pointer = !has_number && text.starts_with('^');
    let (is_marked, has_bar) = (line.trim_start().starts_with('>'), after_bar.is_some());
    let row = FrameLine { has_number, is_marked, text, is_change, has_bar };
    (has_bar || is_change || is_pointer).then_some(row)
}

/// If a frame starts at the first line: for each of its lines, the part that tells of the failure.
/// The source around the failing line tells nothing, so those parts are empty.
///
/// The error is the number of lines that only look like a frame, as a table does.
pub fn read<'a>(lines: &[&'a str]) -> Result<Vec<&'a str>, usize> {
    let rows: Vec<FrameLine> = lines.iter().map_while(|line| row(line)).collect();
    let points = |row: &FrameLine| {
        !row.has_number && row.text.starts_with(['^', '~', '─', '▲', '-', '+']) && !row.is_change
    };
    let is_gutter = |row: &FrameLine| !row.has_number && row.has_bar && row.text.is_empty();
    let is_sign = |it: &FrameLine| {
        it.is_marked || points(it) || is_gutter(it) || (it.has_bar && it.is_change)
    };
    let is_frame = rows.iter().any(|row| row.has_number) && rows.iter().any(is_sign);
    if !is_frame {
        return Err(rows.len());
    }
    let telling = rows.iter().enumerate().map(|(at, row)| {
        let is_pointed_at = row.is_marked || rows.get(at + 1).is_some_and(points);
        match row.has_number {
            // Past its sign, a suggested change is indented as the source is.
            _ if row.is_change => row.text[1..].trim_start(),
            true if is_pointed_at => row.text,
            true => "",
            false => row.text.trim_start_matches(['^', '~', '─', '-', '|', '_', ' ']),
        }
    });
    Ok(telling.collect())
}
