//! The files that a command writes, where its words tell. A device is no file.

use std::path::{Path, PathBuf};

use super::{Arg, Interpreter, Invocation, Limited, UNKNOWN, from_start, is_known};
use crate::shell::options::{Options, listed};
use crate::shell::{Word, files_in_patch};

pub struct Write {
    /// From the folder in which the command began. It may hold a glob.
    pub path: PathBuf,
    /// If `path` is a folder, the write goes to the file of this name in it.
    pub name_inside: Option<String>,
    /// A folder here goes with all that is in it.
    pub removes: bool,
    /// The index of the invocation that writes, or whose output is redirected.
    pub by: usize,
}

/// The operands of a program that takes options anywhere.
fn split<'a>(args: &'a [Arg], values: &str) -> (Options, Vec<&'a str>) {
    let (mut options, mut operands, mut at) = (Options::default(), Vec::new(), 0);
    while at < args.len() {
        at = options.read(args, at, |option| listed(values, option));
        let rest = &args[at..];
        let taken = if options.ended { rest.len() } else { rest.len().min(1) };
        operands.extend(rest[..taken].iter().map(|arg| arg.text.as_str()));
        at += taken;
    }
    (options, operands)
}

/// Stands for a file that `find` finds with these arguments.
pub(super) fn found_by(args: &[Arg]) -> String {
    let start =
        args.first().filter(|arg| !arg.text.starts_with(['-', '(', '!']) && arg.text != ".");
    start.map_or(UNKNOWN.to_owned(), |arg| format!("{}/{UNKNOWN}", arg.text))
}

/// The operands of a PowerShell cmdlet. The values of `-Value` and its like are none.
fn cmdlet_operands(args: &[Arg]) -> Vec<&str> {
    let valued = "-value -encoding -itemtype -inputobject -erroraction";
    let is_value = |at: usize| at > 0 && listed(valued, &args[at - 1].text.to_lowercase());
    let words = (0..args.len()).filter(|&at| !is_value(at)).map(|at| args[at].text.as_str());
    words.filter(|word| !word.starts_with('-')).collect()
}

impl Interpreter {
    fn write(&mut self, path: &str, name_inside: Option<&str>, removes: bool, by: usize) {
        let joined = Path::new(self.folder().as_deref().unwrap_or_default()).join(path);
        let joined = joined.to_string_lossy();
        let whole = Path::new(from_start(&joined).unwrap_or(&joined));
        // Of `gen/$name` we know only that something in `gen` is written.
        let known: PathBuf =
            whole.iter().take_while(|it| is_known(&it.to_string_lossy())).collect();
        let is_exact = known == whole;
        let names_a_folder =
            is_known(&path[..path.ceil_char_boundary(1)]) && known.file_name().is_some();
        if !path.is_empty() && (is_exact || names_a_folder) && !known.starts_with("/dev") {
            let source = name_inside.filter(|_| is_exact).map(Path::new);
            let name_inside = source.and_then(|it| it.file_name()?.to_str()).map(str::to_owned);
            self.writes.push(Write { path: known, name_inside, removes: removes && is_exact, by });
        }
    }

    pub(super) fn redirect_to(&mut self, file: &Word) -> Limited<()> {
        for path in self.expand_unsplit(&file.parts)? {
            self.write(&path, None, false, self.started.len());
        }
        Ok(())
    }

    pub(super) fn note_writes(&mut self, invocation: &Invocation) {
        let (args, by) = (&invocation.args, self.started.len() - 1);
        let patch =
            self.input.clone().filter(|_| invocation.program == "apply_patch").unwrap_or_default();
        let (written, removed): (Vec<&str>, Vec<&str>) = match invocation.program.as_str() {
            "tee" => (split(args, "").1, Vec::new()),
            "truncate" => (split(args, "-s --size -r --reference").1, Vec::new()),
            "dd" => {
                (args.iter().filter_map(|arg| arg.text.strip_prefix("of=")).collect(), Vec::new())
            }
            "apply_patch" => {
                (files_in_patch(args.first().map_or(&patch, |arg| &arg.text)).collect(), Vec::new())
            }
            "rm" | "unlink" => (Vec::new(), split(args, "").1),
            "find" if invocation.has_any("-delete") => {
                return self.write(&found_by(args), None, false, by);
            }
            "git" => {
                let (options, operands) = split(args, "-C -c --pathspec-from-file");
                let Some((&("rm" | "mv"), paths)) = operands.split_first() else { return };
                let folders = options.among("-C").filter_map(|option| option.value.as_deref());
                let folder: PathBuf = folders.collect();
                for (at, path) in paths.iter().enumerate() {
                    let is_target = operands[0] == "mv" && at + 1 == paths.len();
                    if !options.has("--cached -n --dry-run") {
                        let name = is_target.then_some(paths[0]);
                        self.write(&folder.join(path).to_string_lossy(), name, !is_target, by);
                    }
                }
                return;
            }
            "remove-item" | "del" => (Vec::new(), cmdlet_operands(args)),
            "set-content" | "add-content" | "out-file" | "tee-object" => {
                (cmdlet_operands(args).into_iter().take(1).collect(), Vec::new())
            }
            "sed" | "gsed" | "perl" => {
                const SCRIPTS: &str = "-e --expression -f --file";
                let (options, mut operands) = split(args, SCRIPTS);
                // The `sed` of macOS takes an empty ending after `-i`.
                operands.retain(|operand| !operand.is_empty());
                let files = operands.into_iter().skip(usize::from(!options.has(SCRIPTS)));
                (files.filter(|_| options.has("-i --in-place")).collect(), Vec::new())
            }
            program @ ("cp" | "mv" | "install" | "ln" | "copy-item" | "move-item") => {
                let (options, mut sources) =
                    split(args, "-t --target-directory -S --suffix -m --mode -o -g");
                if program.ends_with("-item") {
                    sources = cmdlet_operands(args);
                }
                let folder =
                    options.among("-t --target-directory").find_map(|it| it.value.as_deref());
                let folder = folder.filter(|_| !program.ends_with("-item"));
                if let Some(target) = folder.or_else(|| sources.pop()) {
                    sources.iter().for_each(|source| self.write(target, Some(source), false, by));
                }
                (Vec::new(), if listed("mv move-item", program) { sources } else { Vec::new() })
            }
            _ => return,
        };
        written.into_iter().for_each(|path| self.write(path, None, false, by));
        removed.into_iter().for_each(|path| self.write(path, None, true, by));
    }
}
