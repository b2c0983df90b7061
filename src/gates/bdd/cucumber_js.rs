//! cucumber-js: its settings name features and support code; by default both are under `features`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::project::{self, Project, joined, reachable};
use super::steps::{Definition, Pattern};
use super::{Run, Scope};
use crate::lang::{Call, Language, Value, Wiring};

const EXTENSIONS: [&str; 9] = ["js", "cjs", "mjs", "ts", "mts", "cts", "json", "yaml", "yml"];
/// Any of these turns off the default search for support code.
const LOADERS: [&str; 6] = ["require", "import", "--require", "--import", "-r", "-i"];

/// The words of a package's settings. A path shows what it is by what it holds.
#[derive(Default)]
struct Words {
    default_profile: Vec<String>,
    all: Vec<String>,
    /// Those of each script that starts the runner.
    scripts: Vec<Vec<String>>,
}

impl Words {
    fn of(package: &Path) -> Self {
        let manifest = project::read(&package.join("package.json")).unwrap_or_default();
        let manifest: serde_json::Value = serde_json::from_str(&manifest).unwrap_or_default();
        let scripts = manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str());
        let commands = scripts.flat_map(|script| script.split(['&', ';', '|']));
        let scripts = commands.filter_map(|it| Some(split(it.split_once("cucumber")?.1))).collect();
        let mut words = Self { scripts, ..Self::default() };
        let named = words.scripts.iter().flat_map(|script| script.windows(2));
        let named =
            named.filter(|pair| ["--config", "-c"].contains(&pair[0].as_str())).map(|it| it[1].clone());
        let names: Vec<String> = named.chain(EXTENSIONS.map(|it| format!("cucumber.{it}"))).collect();
        for path in names.iter().map(|name| package.join(name)) {
            match project::read(&path) {
                Some(text) if path.extension().is_some_and(|it| it == "yaml" || it == "yml") => {
                    words.add_yaml(&text)
                }
                Some(text) if Language::of(&path).is_some() => words.add_code(&project::wiring(&path, text)),
                Some(json) => words.add_code(&project::wiring(Path::new("json.js"), format!("({json})"))),
                None => {}
            }
        }
        words.all.extend(words.scripts.concat());
        words
    }

    fn add_yaml(&mut self, text: &str) {
        let mut is_default = false;
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default()) {
            if line.starts_with(char::is_alphabetic) {
                is_default = line.starts_with("default:");
            }
            self.all.extend(split(line));
            self.default_profile.extend(split(line).into_iter().filter(|_| is_default));
        }
    }

    fn add_code(&mut self, code: &Wiring) {
        for (key, value) in &code.settings {
            let words: Vec<String> =
                value.items().into_iter().filter_map(Value::text).flat_map(split).collect();
            if key == "default" || key == "paths" && code.setting("default").next().is_none() {
                self.default_profile.extend(words.clone());
            }
            if key == "language" || LOADERS.contains(&key.as_str()) {
                self.all.push(key.clone());
            }
            self.all.extend(words);
        }
        self.all.extend(code.strings.iter().flat_map(|text| split(text)));
    }
}

fn split(text: &str) -> Vec<String> {
    let words = text.split([' ', '\t', '\n', '=', '"', '\'']).map(|it| it.trim_matches(['[', ']', ',', ':']));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Those of `files` that a word names, as a file, a folder or a glob.
fn named<'p>(package: &Path, words: &[String], files: &[&'p Path]) -> Vec<&'p Path> {
    let glob = |word: &String| {
        let word = word.replace("@(", "{").replace('|', ",").replace(')', "}");
        let mut builder = globset::GlobBuilder::new(word.trim_start_matches("./").trim_end_matches('/'));
        Some(builder.literal_separator(true).build().ok()?.compile_matcher())
    };
    let globs: Vec<_> = words.iter().filter_map(glob).collect();
    let places: Vec<PathBuf> =
        words.iter().filter(|it| it.starts_with('.')).map(|it| joined(package, it)).collect();
    let is_named = |file: &&Path| {
        let mut inside = file.strip_prefix(package).into_iter().flat_map(Path::ancestors);
        inside.any(|it| globs.iter().any(|glob| glob.is_match(it)))
            || places.iter().any(|it| file.starts_with(it))
    };
    files.iter().copied().filter(is_named).collect()
}

pub(super) fn language(project: &Project, feature: &Path) -> Option<String> {
    let words = Words::of(project.package(feature, "package.json")).all;
    let pair = words.windows(2).find(|pair| pair[0].trim_start_matches('-') == "language")?;
    Some(pair[1].clone())
}

pub(super) fn runs(project: &Project) -> Vec<Run> {
    let mut users = project.mentioning(Language::JAVASCRIPT, &["cucumber"]);
    users.retain(|path| project.code(path).imports("cucumber"));
    let homes = users.iter().map(|path| project.package(path, "package.json"));
    let packages: BTreeSet<&Path> = homes.chain((!users.is_empty()).then_some(&*project.root)).collect();
    packages.into_iter().flat_map(|package| runs_in(project, package)).collect()
}

fn runs_in(project: &Project, package: &Path) -> Vec<Run> {
    let words = Words::of(package);
    let features = features(project, package, &words);
    let scripts: Vec<&Path> = project.files(Language::JAVASCRIPT).collect();
    let files = reachable(support(package, &words, &features, &scripts), |path| {
        project.code(path).imports.iter().flat_map(|it| project.imported(path, &it.module)).collect()
    });
    let calls = files.iter().flat_map(|path| &project.code(path).calls);
    let definitions: Rc<[_]> = calls.filter_map(definition).collect();
    let run = |feature: &Path| Run {
        runner: "cucumber-js",
        place: Some(feature.to_owned()),
        scope: Scope::All,
        definitions: definitions.clone(),
    };
    features.into_iter().map(run).collect()
}

fn features<'p>(project: &'p Project, package: &Path, words: &Words) -> Vec<&'p Path> {
    let all: Vec<&Path> = project.features.iter().map(PathBuf::as_path).collect();
    let names_some = |words: &Vec<String>| !named(package, words, &all).is_empty();
    let is_default_replaced = names_some(&words.default_profile)
        || !words.scripts.is_empty() && words.scripts.iter().all(names_some);
    let mut found = named(package, &words.all, &all);
    if !is_default_replaced {
        found.extend(all.iter().filter(|path| path.starts_with(package.join("features"))));
    }
    if found.is_empty() {
        // Then they can only be named on a command line that we do not see.
        found.extend(all.iter().filter(|path| project.package(path, "package.json") == package));
    }
    found
}

fn support<'p>(package: &Path, words: &Words, features: &[&Path], scripts: &[&'p Path]) -> Vec<&'p Path> {
    let mut found = named(package, &words.all, scripts);
    let is_unmet = |word: &String| named(package, std::slice::from_ref(word), scripts).is_empty();
    // A glob for scripts that are not there names the output of a build, from sources anywhere.
    let is_built = words.all.iter().filter(|it| it.contains('*') && it.ends_with("js")).any(is_unmet);
    if is_built {
        found.extend(scripts.iter().filter(|path| path.starts_with(package)));
    } else if !words.all.iter().any(|word| LOADERS.contains(&word.as_str())) {
        let home = |feature: &&Path| {
            let mut inside = feature.ancestors().take_while(|it| it.starts_with(package));
            inside.find(|it| it.ends_with("features")).or(feature.parent()).map(Path::to_owned)
        };
        let homes: BTreeSet<PathBuf> = features.iter().filter_map(home).collect();
        found.extend(scripts.iter().filter(|path| homes.iter().any(|home| path.starts_with(home))));
    }
    found
}

/// The keyword of a definition does not limit what it matches.
fn definition(call: &Call) -> Option<Definition> {
    let is_step = ["Given", "When", "Then", "And", "But", "defineStep"].contains(&call.name.as_str());
    let pattern = match call.positional.first().filter(|_| is_step)? {
        Value::Text(expression) => Pattern::expression(expression),
        Value::Regex { pattern, flags } if flags.contains('i') => Pattern::regex(&format!("(?i){pattern}")),
        Value::Regex { pattern, .. } => Pattern::regex(pattern),
        _ => Pattern::Unknown,
    };
    Some(Definition { kind: None, pattern })
}
