//! Keeps the values of `env-from` out of all output.

use std::cmp::Reverse;
use std::mem;
use std::path::Path;

use bstr::ByteSlice;

use super::Variables;

const MASK: &str = "***";
/// A shorter value, such as `test` or `8080`, is too common a word to hide, unless its name says that it is secret.
const SHORTEST: usize = 8;
const SHORTEST_IF_NAMED: usize = 4;
const SECRET_NAMES: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "PIN"];

/// The longest first, so that one which holds another is hidden whole.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn among(variables: &Variables) -> Self {
        let mut texts = Vec::new();
        for (name, value) in variables {
            let value = value.trim().trim_matches(['"', '\'']);
            let is_named = SECRET_NAMES.iter().any(|word| name.to_uppercase().contains(word));
            let shortest = if is_named { SHORTEST_IF_NAMED } else { SHORTEST };
            // A folder is no secret, and hiding it would hide where each failure is.
            if value.len() >= shortest && !Path::new(value).is_dir() {
                texts.push(value.to_owned());
            }
            let login = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
            let password = login.and_then(|(login, _)| login.split_once(':')).map(|(_, it)| it);
            texts.extend(password.filter(|it| it.len() >= SHORTEST_IF_NAMED).map(str::to_owned));
        }
        texts.sort_by_key(|text| Reverse(text.len()));
        Self(texts)
    }

    pub fn mask(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
    }

    pub(super) fn masker(&self) -> Masker<'_> {
        Masker { secrets: &self.0, held: Vec::new() }
    }
}

/// Masks a stream, in which a secret may arrive in two pieces.
pub(super) struct Masker<'a> {
    secrets: &'a [String],
    held: Vec<u8>,
}

impl Masker<'_> {
    /// Returns what can be passed on.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        for secret in self.secrets {
            self.held = self.held.replace(secret, MASK);
        }
        let longest = self.secrets.first().map_or(0, String::len);
        let rest = self.held.split_off(self.held.len().saturating_sub(longest));
        mem::replace(&mut self.held, rest)
    }

    pub fn finish(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn a_secret_is_hidden_wherever_the_stream_is_cut() {
        let variables = [("URL", "'db://me:hunter2@host'"), ("PORT", "8080"), ("API_KEY", "abcd")];
        let secrets =
            Secrets::among(&variables.map(|(name, value)| (name.into(), value.into())).into());
        let text = b"db://me:hunter2@host on 8080, as hunter2 with abcd";
        for cut in 0..text.len() {
            let mut masker = secrets.masker();
            let masked =
                [masker.push(&text[..cut]), masker.push(&text[cut..]), masker.finish()].concat();
            let masked = String::from_utf8(masked).unwrap();
            assert!(masked.ends_with(" on 8080, as *** with ***"), "{masked}");
            assert!(!masked.contains("hunter2"), "{masked}");
        }
    }
}
