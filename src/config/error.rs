//! What can be wrong with `checkrein.toml`.

use std::io;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::{FILE_NAME, Version};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {FILE_NAME}: {0}")]
    Unreadable(io::Error),
    #[error(
        "{0} needs checkrein {1} or newer, and this is {current}: upgrade checkrein",
        current = Version::current()
    )]
    TooOld(String, Version),
    #[error("{0}")]
    Invalid(String),
}

impl ConfigError {
    /// A mistake, shown with the line that holds it.
    pub(super) fn at(file: &str, text: &str, span: Option<Range<usize>>, message: &str) -> Self {
        let place = AnnotationKind::Primary.span(span.unwrap_or_default());
        let snippet = Snippet::source(text).path(file).annotation(place);
        let report = [Level::ERROR.no_name().primary_title(message).element(snippet)];
        Self::Invalid(Renderer::plain().render(&report))
    }
}
