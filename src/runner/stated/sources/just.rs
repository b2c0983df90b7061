//! Justfiles: their variables and recipes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::runner::stated::task::{
    Step, Tree, UNRESOLVED, bare_folder, expanding, loading, operands, resolve, substitute,
};

type Values = BTreeMap<String, String>;

#[derive(Default)]
struct Recipe<'t> {
    parameters: Vec<String>,
    dependencies: &'t str,
    body: Vec<&'t str>,
    dir: Option<String>,
}

pub(super) fn steps(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let find =
        |dir| Some((dir, tree.first(dir, &["justfile", "Justfile", ".justfile"])?.replace("\\\n", " ")));
    let (dir, text) = dir.ancestors().find_map(find)?;
    let name = *operands(arguments, "").first()?;
    let mut given = arguments.iter().skip_while(|it| *it != name).skip(1).cloned();
    let mut values = Values::from([("justfile_directory()".to_owned(), bare_folder(dir))]);
    let mut step = Step::new(dir, "");
    let mut name = name;
    let loads = |line: &str| line.starts_with("set dotenv-") && !line.contains("false");
    let mut env_file = text.lines().any(loads).then(|| ".env".to_owned());
    for (head, expression) in text.lines().filter_map(|line| line.split_once(":=")) {
        let value = evaluate(expression, &values);
        match Vec::from_iter(head.split_whitespace())[..] {
            _ if head.starts_with([' ', '\t', '#']) => {}
            ["alias", alias] if alias == name => name = expression.trim(),
            ["set", "working-directory"] => step.dir = resolve(dir, &value)?,
            ["set", "dotenv-filename" | "dotenv-path"] => env_file = Some(value),
            ["export", name] | [name] => {
                let is_exported =
                    head.starts_with("export ") || text.lines().any(|it| it.starts_with("set export"));
                step.variables.extend(is_exported.then(|| (name.to_owned(), expanding(&value))));
                values.insert(name.to_owned(), value);
            }
            _ => {}
        }
    }
    let recipe = recipe(&text, name)?;
    for parameter in &recipe.parameters {
        let (head, default) = parameter.split_once('=').unwrap_or((parameter, ""));
        let value = match head.starts_with(['*', '+']) {
            true => Some(Vec::from_iter(given.by_ref()).join(" ")).filter(|it| !it.is_empty()),
            false => given.next(),
        };
        let default = if default.is_empty() {
            head.starts_with('*').then(String::new)
        } else {
            Some(evaluate(default, &values))
        };
        let (name, value) = (head.trim_start_matches(['*', '+', '$']), value.or(default)?);
        step.variables.extend(head.contains('$').then(|| (name.to_owned(), expanding(&value))));
        values.insert(name.to_owned(), value);
    }
    if let Some(path) = &recipe.dir {
        step.dir = resolve(dir, path)?;
    }
    let call = |text: &String| Step::new(dir, format!("just {}", text.trim_matches(['(', ')'])));
    let (before, after) = recipe.dependencies.split_once("&&").unwrap_or((recipe.dependencies, ""));
    let mut steps = Vec::from_iter(pieces(before, ' ').iter().map(call));
    let lines =
        recipe.body.iter().map(|line| substitute(line.trim(), "{{", "}}", &mut |it| evaluate(it, &values)));
    // An ignored file may hold the address of the developer's own database, so only a tracked one is loaded.
    let env_file = env_file.filter(|file| resolve(dir, file).is_some_and(|path| tree.has(&path)));
    let running =
        |text: &str| step.running(env_file.as_ref().map_or(text.to_owned(), |file| loading(file, text)));
    match recipe.body.first().map(|line| line.trim()).filter(|line| line.starts_with("#!")) {
        Some(first) if first.contains("sh") => steps.push(running(&Vec::from_iter(lines).join("\n"))),
        Some(_) => steps.push(step.running(UNRESOLVED)),
        None => steps.extend(lines.map(|line| running(line.trim_start_matches(['@', '-'])))),
    }
    steps.extend(pieces(after, ' ').iter().map(call));
    Some(steps)
}

fn recipe<'t>(text: &'t str, name: &str) -> Option<Recipe<'t>> {
    let (mut lines, mut attributes) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        if line.starts_with('[') {
            attributes += line;
            continue;
        }
        let attributes = std::mem::take(&mut attributes);
        let head = pieces(line, ':').into_iter().next().filter(|_| !line.starts_with([' ', '\t', '#']));
        let Some(rest) =
            head.as_ref().and_then(|head| line.split_once(head.as_str())?.1.trim().strip_prefix(':'))
        else {
            continue;
        };
        let words = pieces(head.as_deref()?.trim_start_matches('@'), ' ');
        if words.first().is_some_and(|it| it == name)
            && !rest.starts_with('=')
            && !attributes.contains("[windows]")
        {
            let body = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
            let dir =
                attributes.split_once("working-directory").and_then(|it| it.1.split(['\'', '"']).nth(1));
            return Some(Recipe {
                parameters: words[1..].to_vec(),
                dependencies: rest.split('#').next().unwrap_or_default(),
                body: body.filter(|line| !line.trim().is_empty()).collect(),
                dir: dir.map(str::to_owned),
            });
        }
    }
    None
}

/// Splits text at a sign that is outside quotes and brackets.
fn pieces(text: &str, sign: char) -> Vec<String> {
    let (mut quote, mut depth) = (None, 0);
    let is_gap = |letter: char| {
        match (quote, letter) {
            (None, '"' | '\'' | '`') => quote = Some(letter),
            (None, '(' | ')') => depth += if letter == '(' { 1 } else { -1 },
            _ if quote == Some(letter) => quote = None,
            _ => {}
        }
        letter == sign && quote.is_none() && depth == 0
    };
    text.split(is_gap).map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

fn evaluate(expression: &str, values: &Values) -> String {
    let term = |term: &String| {
        let inner = |mark: char| term.strip_prefix(mark)?.strip_suffix(mark).filter(|it| !it.contains(mark));
        let call =
            ["env(", "env_var_or_default("].iter().find_map(|it| term.strip_prefix(it)?.strip_suffix(')'));
        if let Some(text) = inner('"').or(inner('\'')) {
            text.to_owned()
        } else if let Some(command) = inner('`') {
            format!("$({command})")
        } else if let Some([name, default]) = call.map(|it| pieces(it, ',')).as_deref() {
            let default = default.trim_matches(['"', '\'']);
            format!("${{{}:-{default}}}", name.trim_matches(['"', '\'']))
        } else {
            values.get(term).cloned().unwrap_or(UNRESOLVED.to_owned())
        }
    };
    let path = |text: &String| Vec::from_iter(pieces(text, '/').iter().map(term)).join("/");
    let expression = pieces(expression, '#').into_iter().next().unwrap_or_default();
    let value = String::from_iter(pieces(&expression, '+').iter().map(path));
    if value.len() > 1 << 16 { UNRESOLVED.to_owned() } else { value }
}
