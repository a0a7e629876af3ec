//! The commands of a repository's GitHub workflows.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::command::{Command, Rank, assignment, moved};
use super::expressions::{as_text, evaluate, fill, is_true};
use super::formats::{entries, items, strings};
use super::words::{WORDS, word_in};
use super::{Repository, matrix};
use crate::config::ROOT;
use crate::shell::options::listed;
use crate::text::has_any;

const MAX_NESTING: usize = 3;
/// A condition that we cannot work out is taken to hold, unless it asks about one of these.
const SPECIAL_CASES: [&str; 6] = ["label", "actor", ".login", "merged", ".outcome", "head_commit"];

/// Where a step stands: what it inherits, and what its expressions can see.
#[derive(Clone, Default)]
struct StepContext {
    command: Command,
    context: Value,
    /// The folder into which the job checks the repository out, as it is written.
    checkout: String,
    /// The shell that the workflow names for it, if any.
    shell: String,
    /// The rows of the job's matrix that do the same work.
    rows: Rc<[Value]>,
    depth: usize,
}

impl StepContext {
    fn refuse(&mut self, why: impl Into<String>) {
        self.command.refusal.get_or_insert_with(|| why.into());
    }

    /// Takes in the keys that a workflow, a job and a step share.
    fn within(&self, table: &Value) -> Self {
        let mut place = self.clone();
        for (name, value) in entries(&table["env"]) {
            match fill(&as_text(value), &place.context) {
                Ok(value) => {
                    place.context["env"][name] = value.as_str().into();
                    place.command.env.insert(name.clone(), value);
                }
                Err(unknown) if is_secret(&unknown) => {
                    place.command.has_secret |= table["run"].is_string();
                    place.context["env"][name] = value.clone();
                }
                Err(_) => place.context["env"][name] = value.clone(),
            }
        }
        if !place.meets(table) {
            place.refuse("its condition does not hold for a usual pull request on Linux");
        }
        if evaluate(&as_text(&table["continue-on-error"]), &place.context) == Some(true.into()) {
            place.refuse("the workflow lets it fail");
        }
        let setting = |key| table[key].as_str().or(table["defaults"]["run"][key].as_str());
        place.shell = setting("shell").unwrap_or(&self.shell).to_owned();
        let services = entries(&table["services"]).map(|(name, _)| format!("{name}, "));
        place.command.services.extend(services);
        let folder = setting("working-directory").map(|it| self.within_checkout(it));
        match folder.map(|it| moved(&ROOT, &fill(it, &place.context).ok()?)) {
            Some(Some(folder)) => place.command.dir = folder,
            Some(None) => place.refuse("it runs in a folder that only the workflow has"),
            None => {}
        }
        place
    }

    fn meets(&self, table: &Value) -> bool {
        let (condition, mut context) = (as_text(&table["if"]), self.context.clone());
        context["github"]["head_ref"] = "a-usual-branch".into();
        let holds_for = |event: &&str| {
            context["github"]["event_name"] = (*event).into();
            let value = evaluate(&condition, &context);
            value.map_or(!has_any(&condition, &SPECIAL_CASES), |value| is_true(&value))
        };
        // What waits for the merge would fail on the work just the same.
        condition.is_empty() || ["pull_request", "push"].iter().any(holds_for)
    }

    /// A step may run on only some versions of the compiler, so each usual one is tried.
    fn for_step(&self, step: &Value) -> Self {
        let mut places = self.rows.iter().map(|row| {
            let mut place = self.clone();
            place.context["matrix"] = row.clone();
            place
        });
        places.find(|place| place.meets(step)).as_ref().unwrap_or(self).within(step)
    }

    fn within_checkout<'a>(&self, folder: &'a str) -> &'a str {
        let inner = Path::new(folder.trim_start_matches("./")).strip_prefix(&self.checkout);
        inner.ok().and_then(Path::to_str).unwrap_or(folder)
    }

    /// For a workflow or an action that is called with `given`.
    fn calling(&self, declared: &Value, given: &Value) -> Self {
        let defaults = entries(declared).map(|(name, input)| (name, &input["default"]));
        let fill = |value: &Value| fill(value.as_str()?, &self.context).ok();
        let filled = |value: &Value| fill(value).map_or(value.clone(), Value::from);
        let mut place = Self { depth: self.depth + 1, ..self.clone() };
        place.context["inputs"] =
            defaults.chain(entries(given)).map(|(name, it)| (name.clone(), filled(it))).collect();
        place
    }
}

fn files<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r String> {
    repository.files.iter().filter(|it| fast_glob::glob_match(".github/workflows/*.{yml,yaml}", it))
}

/// Each `run` of each workflow, as a script. Those that gate a pull request come first.
pub fn scripts(repository: &Repository) -> Vec<Command> {
    let context = json!({
        "github": { "event_name": "pull_request", "ref": "refs/pull/1/merge", "workspace": "." },
        "runner": { "os": "Linux", "arch": "X64" },
    });
    let mut scripts = Vec::new();
    for path in files(repository) {
        let workflow = repository.value(&ROOT, path);
        let command = Command::new("", &ROOT, Rank::Workflow, path);
        let mut place = StepContext { command, context: context.clone(), ..Default::default() };
        let is_called = mention(repository, &format!("./{path}"));
        match trigger(&workflow["on"]) {
            Some(event) => {
                place.command.files =
                    strings(&event["paths"]).iter().map(|it| anchored(it)).collect()
            }
            None if is_called => continue,
            None => place.refuse("its workflow does not run for a pull request"),
        }
        read_workflow(repository, &workflow, &place, &mut scripts);
    }
    scripts.sort_by_key(|script| script.refusal.is_some());
    scripts
}

fn read_workflow(
    repository: &Repository,
    workflow: &Value,
    outer: &StepContext,
    scripts: &mut Vec<Command>,
) {
    // Where two jobs run one command in different ways, the one called `test` has the usual way.
    let mut jobs: Vec<_> = entries(&workflow["jobs"]).collect();
    jobs.sort_by_key(|(name, _)| WORDS.kind(name).is_none());
    for (name, job) in jobs {
        let on_row = |row: &Value| {
            let mut place = outer.within(workflow);
            place.context["matrix"] = row.clone();
            place.checkout = checkout_path(job).unwrap_or_default().to_owned();
            place.command.source = format!("{}, job {name}", outer.command.source);
            place.within(job)
        };
        let is_linux = |row: &Value| {
            let system = fill(&as_text(&job["runs-on"]), &on_row(row).context)
                .unwrap_or_default()
                .to_lowercase();
            !system.contains("windows") && !system.contains("mac")
        };
        let rows = matrix::rows(&job["strategy"]["matrix"], is_linux);
        let no_row = rows.is_empty().then(|| vec![Value::Null]);
        for (number, group) in rows.iter().chain(&no_row).enumerate() {
            let mut place = StepContext { rows: group[..].into(), ..on_row(&group[0]) };
            let file = outer.command.source.rsplit('/').next().unwrap_or_default();
            let matrix = &job["strategy"]["matrix"];
            if matrix.is_string() || matrix["include"].is_string() {
                place.refuse("its matrix is known only on GitHub");
            } else if rows.is_empty() {
                place.refuse("its job does not run on Linux");
            } else if works_in_another_repository(job) {
                place.refuse("its job works in another repository");
            } else if let Some(topic) = other_topic(name, file) {
                place.refuse(format!("its job is about {topic}"));
            }
            place.command.source +=
                &if number > 0 { format!(", row {}", number + 1) } else { String::new() };
            let steps =
                if job["uses"].is_string() { vec![job] } else { items(&job["steps"]).collect() };
            read_steps(repository, &steps, place, scripts);
        }
    }
}

fn read_steps(
    repository: &Repository,
    steps: &[&Value],
    mut job: StepContext,
    scripts: &mut Vec<Command>,
) {
    job.command.is_doubtful |=
        steps.iter().any(|it| as_text(&it["uses"]).contains("upload-artifact"));
    // The steps of a `parallel` group are read as if one followed the other.
    for step in steps.iter().flat_map(|step| {
        step["parallel"].as_array().map_or(std::slice::from_ref(*step), Vec::as_slice)
    }) {
        let (mut place, action) = (job.for_step(step), step["uses"].as_str().unwrap_or_default());
        let name = action.split('@').next().unwrap_or_default();
        let known = WORDS.actions.get(name).map(|form| {
            let given = place.calling(&Value::Null, &step["with"]).context;
            fill(form, &given).unwrap_or_default()
        });
        let wrapped = step["with"]["run"].as_str().or(step["with"]["command"].as_str());
        let is_wrapper = word_in(name, &WORDS.wrapping_actions).is_some();
        let own = step["run"].as_str().or(step["run"].is_boolean().then_some("true"));
        let script = own.or(wrapped.filter(|_| is_wrapper));
        let mut text = script.map(str::to_owned).or(known).unwrap_or_default();
        if let Some(local) = action
            .strip_prefix("./")
            .or(action.strip_prefix("$/"))
            .filter(|_| place.depth < MAX_NESTING)
        {
            let root = ROOT.clone();
            let [short, long] = ["yml", "yaml"].map(|ending| format!("{local}/action.{ending}"));
            let called = repository.first_object(&root, &[local, &short, &long]);
            let inputs = called.get("inputs").unwrap_or(&called["on"]["workflow_call"]["inputs"]);
            let mut inner = place.calling(inputs, &step["with"]);
            // An action gets the job's variables and not its folder. A called workflow gets neither.
            (inner.command.dir, inner.shell) = Default::default();
            let mut apart = inner.clone();
            (apart.command.env, apart.context["env"]) = (BTreeMap::new(), json!({}));
            read_workflow(repository, &called, &apart, scripts);
            read_steps(repository, &items(&called["runs"]["steps"]).collect_vec(), inner, scripts);
            continue;
        } else if name.ends_with("download-artifact") {
            job.refuse("it needs files that another job has made");
        }
        if text.is_empty()
            && (wrapped.is_some()
                || !WORDS.plumbing_actions.iter().any(|word| name.to_lowercase().contains(word)))
        {
            text = format!("uses: {name}");
            place.refuse("it is an action, which only GitHub can run");
        } else if !["", "bash", "sh"].contains(&place.shell.split(' ').next().unwrap_or_default())
            && own.is_some()
        {
            place.refuse("it is not written for a POSIX shell");
        }
        match fill(&text, &place.context) {
            Ok(filled) => text = with_variables(&filled, &place.command.env),
            Err(unknown) if is_secret(&unknown) => place.refuse("it needs a secret"),
            Err(unknown) => place.refuse(format!("`{unknown}` is known only on GitHub")),
        }
        scripts.extend((!text.is_empty()).then(|| place.command.with_text(&text)));
        // What only another row of the matrix sets does not hold for this one.
        let holds = place.command.refusal.is_none() && job.meets(step);
        for (name, value) in handed_on(if holds { &text } else { "" }) {
            job.context["env"][&name] = value.as_str().into();
            job.command.env.insert(name, value);
        }
    }
}

pub fn mention(repository: &Repository, text: &str) -> bool {
    files(repository).any(|path| repository.text(&ROOT, path).is_some_and(|it| it.contains(text)))
}

/// A workflow that releases often tests first, in a job that says so.
fn other_topic<'a>(job: &'a str, file: &'a str) -> Option<&'a str> {
    let is_check_first =
        |topic: &&str| listed("release publish deploy", topic) && WORDS.kind(job).is_some();
    WORDS.other_topic(job).or(WORDS.other_topic(file).filter(|it| !is_check_first(it)))
}

/// The options of each step that checks out a repository.
fn checkouts(job: &Value) -> impl Iterator<Item = &Value> {
    let steps = items(&job["steps"]);
    steps
        .filter(|step| as_text(&step["uses"]).starts_with("actions/checkout"))
        .map(|it| &it["with"])
}

fn checkout_path(job: &Value) -> Option<&str> {
    let own = checkouts(job).find(|it| it["repository"].is_null())?;
    Some(own["path"].as_str()?.trim_start_matches("./"))
}

fn works_in_another_repository(job: &Value) -> bool {
    checkout_path(job).is_some()
        && checkouts(job).any(|it| it["repository"].is_string() && it["path"].is_null())
}

/// The plain values that a script writes to `$GITHUB_ENV`, for the steps after it.
fn handed_on(script: &str) -> impl Iterator<Item = (String, String)> {
    let writes = script.lines().filter_map(|line| line.strip_prefix("echo ")?.split_once(">>"));
    let texts =
        writes.filter(|(_, file)| file.contains("GITHUB_ENV")).flat_map(|it| shlex::split(it.0));
    texts.filter_map(|it| assignment(it.first()?)).filter(|(_, it)| !it.contains(['$', '`']))
}

fn is_secret(expression: &str) -> bool {
    expression.contains("secrets.") || expression.contains("github.token")
}

fn anchored(glob: &str) -> String {
    let glob = glob.replace("**.", "**/*.");
    glob.strip_prefix('!').map_or(format!("/{glob}"), |rest| format!("!/{rest}"))
}

/// The settings of the event through which it gates a pull request. A push to any branch does too.
fn trigger(on: &Value) -> Option<&Value> {
    let mut events = strings(on).into_iter().chain(entries(on).map(|(event, _)| event.as_str()));
    let gates = |event: &&str| match (*event, &on[*event]) {
        ("push", push) => {
            push["branches"].is_null() && push["tags"].is_null()
                || push["branches"].to_string().contains("\"*")
        }
        ("pull_request", filter) => {
            filter["types"].is_null() || strings(&filter["types"]).contains(&"synchronize")
        }
        _ => *event == "merge_group",
    };
    events.find(gates).map(|event| &on[event])
}

/// Writes out the workflow's own variables where they are plain words, so that the command can be read.
fn with_variables(script: &str, env: &BTreeMap<String, String>) -> String {
    let plain = env
        .iter()
        .filter(|(_, value)| !value.contains([' ', '\n', '$', '\'', '"', ';', '&', '|', '`']));
    // The longest name first, since another may be its start.
    plain.rev().fold(script.to_owned(), |script, (name, value)| {
        let script = script.replace(&format!("${{{name}}}"), value);
        let mut parts =
            script.split(&format!("${name}")).map(str::to_owned).collect::<Vec<_>>().into_iter();
        let start = parts.next().unwrap_or_default();
        parts.fold(start, |done, rest| {
            match rest.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
                true => format!("{done}${name}{rest}"),
                false => done + value + &rest,
            }
        })
    })
}
