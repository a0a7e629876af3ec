//! The JSON that people save is looser than the JSON that agents read.

use std::fmt;

use jsonc_parser::cst::CstRootNode;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{ParseOptions, parse_to_value};

pub const BOM: &str = "\u{feff}";

/// What we can read and keep, but what makes some agents skip a whole settings file.
#[derive(Clone, Copy, PartialEq)]
pub enum Extension {
    Bom,
    Comment,
    TrailingComma,
}

impl Extension {
    pub const ALL: &[Self] = &[Self::Bom, Self::Comment, Self::TrailingComma];

    /// `text` is known to parse.
    pub fn is_in(self, text: &str) -> bool {
        match self {
            Self::Bom => text.starts_with(BOM),
            _ => parse_to_value(text.trim_start_matches(BOM), &options(Some(self))).is_err(),
        }
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Bom => "a byte order mark",
            Self::Comment => "a comment",
            Self::TrailingComma => "a trailing comma",
        })
    }
}

pub fn parse(text: &str) -> Result<CstRootNode, ParseError> {
    CstRootNode::parse(text.trim_start_matches(BOM), &options(None))
}

fn options(refused: Option<Extension>) -> ParseOptions {
    ParseOptions {
        allow_comments: refused != Some(Extension::Comment),
        allow_trailing_commas: refused != Some(Extension::TrailingComma),
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}
