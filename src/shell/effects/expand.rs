//! Expands words into arguments. A variable with several possible values gives several readings.

use std::collections::HashMap;
use std::rc::Rc;

use super::variables::{ARGUMENTS, MAX_READINGS, Value};
use super::{Arg, Interpreter, Limited, UNKNOWN, joined};
use crate::shell::{Assignment, Part, Word};

/// What it costs to handle a word, however short, against the expansion limit.
pub const WORD_COST: usize = 12;

/// What each further argument costs that one word expands into. This is near its size in memory.
pub const EXTRA_WORD_COST: usize = 256;

/// A part of a word once its substitutions have been traced.
enum Piece<'a> {
    /// Text that is never split into words.
    Fixed(&'a str),
    Result {
        text: String,
        quoted: bool,
    },
    Variable {
        values: Rc<[Value]>,
        stride: usize,
        index: Option<usize>,
        quoted: bool,
    },
    File(Rc<str>),
}

/// Numbers the combinations of values, like the digits of an odometer.
struct Readings<'a> {
    strides: HashMap<&'a str, usize>,
    count: usize,
}

impl<'a> Readings<'a> {
    fn new() -> Self {
        Self { strides: HashMap::new(), count: 1 }
    }

    fn piece(
        &mut self,
        name: &'a str,
        values: Rc<[Value]>,
        index: Option<usize>,
        quoted: bool,
    ) -> Piece<'a> {
        let stride = *self.strides.entry(name).or_insert_with(|| {
            let stride = self.count;
            self.count = (stride * values.len()).min(MAX_READINGS);
            stride
        });
        Piece::Variable { values, stride, index, quoted }
    }
}

impl Interpreter {
    /// Each list of arguments that `words` may become.
    pub(super) fn expand(&mut self, words: &[Word]) -> Limited<Vec<Vec<Arg>>> {
        let mut readings = Readings::new();
        let resolved = words.iter().map(|word| self.resolve(&word.parts, &mut readings));
        let resolved = resolved.collect::<Result<Vec<_>, _>>()?;
        let mut lists = Vec::with_capacity(readings.count);
        for reading in 0..readings.count {
            let mut args = Vec::with_capacity(words.len());
            for (word, pieces) in words.iter().zip(&resolved) {
                let first = args.len();
                match word.plain().and_then(braces) {
                    Some(texts) => args.extend(texts.into_iter().map(Arg::new)),
                    None => self.fields(pieces, reading, true, &mut args)?,
                }
                if let [only] = &mut args[first..] {
                    only.source = Some(word.source.clone());
                }
            }
            lists.push(args);
        }
        Ok(lists)
    }

    /// Each text that `parts` may become where the shell splits nothing, as in an assignment.
    pub(super) fn expand_unsplit(&mut self, parts: &[Part]) -> Limited<Vec<String>> {
        let mut readings = Readings::new();
        let pieces = self.resolve(parts, &mut readings)?;
        let texts = (0..readings.count).map(|reading| {
            let mut args = Vec::new();
            self.fields(&pieces, reading, false, &mut args)?;
            Ok(joined(&args))
        });
        texts.collect()
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, export: bool) -> Limited<()> {
        let Assignment { name, append, is_array, words } = assignment;
        let mut values: Vec<Vec<String>> = if *is_array {
            let lists = self.expand(words)?.into_iter();
            lists.map(|args| args.into_iter().map(|arg| arg.text).collect()).collect()
        } else {
            self.expand_unsplit(&words[0].parts)?.into_iter().map(|text| vec![text]).collect()
        };
        if let Some(earlier) =
            self.variables.get(name).and_then(|values| values.first()).filter(|_| *append)
        {
            for value in &mut values {
                value.splice(..0, earlier.iter().map(ToString::to_string));
                if !is_array {
                    *value = vec![value.concat()];
                }
            }
        }
        self.variables.set_any_of(name, values);
        if export {
            self.variables.export(name);
        }
        Ok(())
    }

    fn resolve<'a>(
        &mut self,
        parts: &'a [Part],
        readings: &mut Readings<'a>,
    ) -> Limited<Vec<Piece<'a>>> {
        let mut pieces = Vec::with_capacity(parts.len());
        for part in parts {
            pieces.push(match part {
                Part::Text { text, .. } => Piece::Fixed(text),
                Part::Variable { name, index, quoted } => {
                    let (name, index) = locate(name, *index);
                    match self.variables.get(name).filter(|values| !values.is_empty()) {
                        Some(values) => readings.piece(name, Rc::clone(values), index, *quoted),
                        None if name == "PWD" => {
                            Piece::Result { text: self.working_folder(), quoted: true }
                        }
                        None => Piece::Fixed(UNKNOWN),
                    }
                }
                Part::Defaulted { name, fallback, assigns, quoted } => {
                    let values = self.defaulted(name, fallback)?;
                    if *assigns {
                        self.variables
                            .set_any_of(name, values.iter().map(|text| vec![text.to_string()]));
                    }
                    let values = values.into_iter().map(|text| Value::from([text])).collect();
                    readings.piece(name, values, Some(0), *quoted)
                }
                Part::Output { body, quoted } => {
                    let mut text = self.subshell(body)?;
                    text.truncate(text.trim_end_matches('\n').len());
                    Piece::Result { text, quoted: *quoted }
                }
                Part::Process(body) => Piece::File(self.subshell(body)?.into()),
                Part::Opaque(inner) => {
                    self.expand_unsplit(inner)?;
                    Piece::Fixed(UNKNOWN)
                }
            });
        }
        Ok(pieces)
    }

    /// The values of `${name:-fallback}`. What this command line did not set is taken for unset.
    fn defaulted(&mut self, name: &str, fallback: &[Part]) -> Limited<Vec<Rc<str>>> {
        let fallback: Rc<str> = self.expand_unsplit(fallback)?.swap_remove(0).into();
        let (name, index) = locate(name, Some(0));
        let Some(values) = self.variables.get(name).filter(|values| !values.is_empty()) else {
            return Ok(vec![fallback]);
        };
        let own = values.iter().map(|value| value.get(index?).filter(|text| !text.is_empty()));
        Ok(own.map(|own| Rc::clone(own.unwrap_or(&fallback))).collect())
    }

    fn fields(
        &mut self,
        pieces: &[Piece],
        reading: usize,
        splits: bool,
        args: &mut Vec<Arg>,
    ) -> Limited<()> {
        let mut fields = Fields { args, open: None, bytes: WORD_COST };
        for piece in pieces {
            let before = fields.args.len();
            match piece {
                Piece::Fixed(text) => fields.add(text, false),
                Piece::Result { text, quoted } => fields.add(text, splits && !quoted),
                Piece::File(content) => {
                    fields.add(UNKNOWN, false);
                    fields.open.iter_mut().for_each(|arg| arg.content = Some(Rc::clone(content)));
                }
                Piece::Variable { values, stride, index, quoted } => {
                    let value = &values[reading / stride % values.len()];
                    if let Some(index) = index {
                        fields.add(value.get(*index).map_or("", |text| text), splits && !quoted);
                    } else {
                        for (position, element) in value.iter().enumerate() {
                            if position > 0 {
                                fields.close();
                            }
                            fields.add(element, splits && !quoted);
                        }
                    }
                }
            }
            let extra_words = fields.args.len() - before;
            self.charge(std::mem::take(&mut fields.bytes) + extra_words * EXTRA_WORD_COST)?;
        }
        fields.close();
        Ok(())
    }
}

/// `$2` is the second element of the positional parameters.
fn locate(name: &str, index: Option<usize>) -> (&str, Option<usize>) {
    match name.parse::<usize>() {
        Ok(position @ 1..) => (ARGUMENTS, Some(position - 1)),
        _ if name == "*" => (ARGUMENTS, None),
        _ => (name, index),
    }
}

/// Expands one short `{a,b}`, which is enough to tell which program a word names.
fn braces(word: &str) -> Option<Vec<String>> {
    let (before, rest) = word.split_once('{').filter(|_| word.len() < 200)?;
    let (list, after) = rest.split_once('}').filter(|(list, _)| list.contains(','))?;
    let words = list.split(',').map(|item| [before, item, after].concat());
    Some(words.filter(|text| !text.is_empty()).collect())
}

/// Gathers the arguments that one word splits into.
struct Fields<'a> {
    args: &'a mut Vec<Arg>,
    open: Option<Arg>,
    bytes: usize,
}

impl Fields<'_> {
    fn add(&mut self, text: &str, splits: bool) {
        self.bytes += text.len();
        if !splits {
            self.open.get_or_insert_with(|| Arg::new("")).text.push_str(text);
            return;
        }
        for (position, chunk) in text.split([' ', '\t', '\n']).enumerate() {
            if position > 0 {
                self.close();
            }
            if !chunk.is_empty() {
                self.add(chunk, false);
            }
        }
    }

    fn close(&mut self) {
        self.bytes += WORD_COST;
        self.args.extend(self.open.take());
    }
}
