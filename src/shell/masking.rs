//! Finds the places in a script where `sh -e` goes on after a failure.

use super::{Dialect, Node, parse};

#[derive(Clone, Copy, PartialEq)]
pub enum Masking {
    /// A `! command` that is not the last.
    Negation,
    /// A pipeline whose last command only passes text on.
    Pipeline,
}

/// These exit 0 whatever the command before them did.
const FILTERS: [&str; 10] =
    ["cat", "tee", "tail", "head", "sed", "sort", "uniq", "cut", "tr", "wc"];

pub fn masking_in(script: &str) -> Option<Masking> {
    let tree = parse(script, Dialect::Posix, 0).ok()?;
    find(&tree, true).filter(|found| *found != Masking::Pipeline || !script.contains("pipefail"))
}

fn find(node: &Node, is_last: bool) -> Option<Masking> {
    match node {
        Node::Negated(_) => (!is_last).then_some(Masking::Negation),
        Node::Pipeline(stages) => {
            let last = program(stages.last()?)?;
            FILTERS.contains(&last).then_some(Masking::Pipeline)
        }
        // The parser gives `a && b` and `a || b` as `a` with a branch after it.
        Node::Sequence(nodes) => nodes.iter().enumerate().find_map(|(index, node)| {
            let next = nodes.get(index + 1);
            let is_tested = matches!(next, Some(Node::Choice(_)));
            (!is_tested).then(|| find(node, is_last && next.is_none()))?
        }),
        Node::Choice(branches) => branches.iter().find_map(|branch| match branch {
            Node::Sequence(nodes) => find(nodes.last()?, is_last),
            _ => None,
        }),
        Node::Loop { body, .. } => find(body, false),
        Node::Subshell(body) => find(body, true),
        Node::Redirected(body, _) => find(body, is_last),
        Node::Command(_) | Node::Function { .. } | Node::Words(_) => None,
    }
}

fn program(node: &Node) -> Option<&str> {
    match node {
        Node::Command(command) => command.words.first()?.plain(),
        Node::Redirected(body, _) => program(body),
        _ => None,
    }
}
