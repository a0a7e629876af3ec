//! The targets of a Makefile and the recipes of a justfile, which are laid out alike.

#[derive(Default)]
pub struct Recipe {
    pub needs: Vec<String>,
    /// Shell text, with the file's own plain variables filled in.
    pub body: String,
}

pub fn parse(text: &str) -> Vec<(String, Recipe)> {
    let text = text.replace("\\\n", " ");
    let mut variables = vec![("MAKE", "make")];
    let mut recipes: Vec<(String, Recipe)> = Vec::new();
    let mut current: Option<usize> = None;
    for line in
        text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
    {
        if line.starts_with([' ', '\t']) {
            if let Some(index) = current {
                let command = fill(line.trim().trim_start_matches(['@', '+', '-']), &variables);
                let may_fail = line.trim().trim_start_matches('@').starts_with('-');
                let (_, recipe) = &mut recipes[index];
                recipe.body.extend([&*command, if may_fail { " || true\n" } else { "\n" }]);
            }
            continue;
        }
        current = None;
        let line = line.split('#').next().unwrap_or_default();
        let assignment = line
            .split_once('=')
            .map(|(name, value)| (name.trim_end_matches([':', '?', ' ', '\t']), value.trim()));
        if let Some((name, value)) = assignment.filter(|(name, _)| !name.contains([' ', ':'])) {
            variables.push((name, value.trim_matches(['"', '\''])));
        } else if let Some((head, needs)) =
            line.split_once(':').filter(|(_, needs)| !needs.starts_with('='))
        {
            let (head, needs) = (fill(head, &variables), fill(needs, &variables));
            // In a justfile, the words after the name are parameters.
            let name = head.trim_start_matches('@').split_whitespace().next().unwrap_or_default();
            let index = recipes.iter().position(|(own, _)| own == name).unwrap_or(recipes.len());
            recipes.extend((index == recipes.len()).then(|| (name.to_owned(), Recipe::default())));
            recipes[index].1.needs.extend(needs.split_whitespace().map(str::to_owned));
            current = Some(index);
        }
    }
    recipes
}

/// What stays unknown becomes a shell variable, which the shell parser treats as unknown too.
fn fill(command: &str, variables: &[(&str, &str)]) -> String {
    let mut command = command.replace("{{ ", "{{").replace(" }}", "}}");
    for (name, value) in variables.iter().rev() {
        for reference in [format!("$({name})"), format!("${{{name}}}"), format!("{{{{{name}}}}}")] {
            command = command.replace(&reference, value);
        }
    }
    command.replace("{{", "${").replace("}}", "}").replace("$(", "$UNKNOWN$(: ").replace("$$", "$")
}
