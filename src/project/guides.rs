//! What a repository tells its contributors.

use super::Repository;
use crate::config::ROOT;
use crate::text::has_any;

/// Whatever the README and the guides for contributors say to run.
pub fn documented_commands(repository: &Repository) -> Vec<String> {
    let is_guide = |path: &&String| {
        let name = path.to_lowercase();
        let is_text = [".md", ".rst", ".txt"].iter().any(|ending| name.ends_with(ending));
        is_text
            && name.matches('/').count() <= 2
            && (["readme", "agents.", "claude."].iter().any(|start| name.starts_with(start))
                || has_any(&name, &["contribut", "develop", "hacking"]))
    };
    let mut commands = Vec::new();
    for text in
        repository.files.iter().filter(is_guide).filter_map(|path| repository.text(&ROOT, path))
    {
        for line in text.lines() {
            let spans = line.split('`').skip(1).step_by(2).filter(|span| span.contains(' '));
            let whole = Some(line.trim().trim_start_matches(['$', '>', ' ']))
                .filter(|line| !line.contains('`'));
            commands.extend(spans.chain(whole).map(str::to_owned));
        }
    }
    commands
}

/// The patterns that `.gitattributes` marks as generated.
pub fn generated_patterns(repository: &Repository) -> Vec<String> {
    let text = repository.text(&ROOT, ".gitattributes").unwrap_or_default();
    let lines = text.lines().filter(|line| !line.starts_with(['#', '"']));
    let lines = lines.filter_map(|line| line.trim().split_once([' ', '\t']));
    let patterns = lines.filter_map(|(pattern, attributes)| {
        attributes.split_whitespace().find_map(|attribute| match attribute {
            "linguist-generated" | "linguist-generated=true" => Some(pattern.to_owned()),
            "-linguist-generated" | "linguist-generated=false" => Some(format!("!{pattern}")),
            _ => None,
        })
    });
    patterns.skip_while(|pattern| pattern.starts_with('!')).collect()
}
