//! What a workspace does before and after it tests one of its packages.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::role::Role;
use super::steps::{Item, Step, Steps};
use super::syntax::Words;
use super::tree::{Script, Tree, joined};
use super::{package, workspace};

/// Puts a package's own steps where the root's test script would run them, after the builds that they need.
pub(super) fn around(tree: &Tree<'_>, checkout: &Path, dir: &Path, own: Steps) -> Steps {
    let is_handed_to =
        |role: &Role| matches!(role, Role::Packages(to) if to.packages.iter().any(|it| it == dir));
    let mut outer =
        dir.ancestors().skip(1).filter_map(|root| package::test_script(tree, root)).map(|it| it.1);
    let root_steps =
        outer.find(|steps| steps.tests().any(|step| is_handed_to(&step.role))).unwrap_or_default();
    let handing =
        root_steps.0.iter().position(|item| matches!(item, Item::Step(step) if is_handed_to(&step.role)));
    let (before, rest) = root_steps.0.split_at(handing.unwrap_or(0));
    let (exports, tasks) = match rest.first() {
        Some(Item::Step(Step { text, role: Role::Packages(to), .. })) => {
            (Words::of(text).exports(), to.tasks.clone())
        }
        _ => (String::new(), vec!["test".to_owned()]),
    };
    let is_chore = |item: &&Item| !matches!(item, Item::Step(step) if step.role.is_test());
    let mut items = Vec::from_iter(before.iter().filter(is_chore).cloned());
    let is_built = Steps(items.clone()).iter().any(|step| matches!(step.role, Role::Build));
    items.push(Item::Enter(exports, None));
    let mut workspaces = dir.ancestors().map(|root| (root, workspace::members(tree, root)));
    if let Some((root, members)) =
        workspaces.find(|(root, all)| all.iter().any(|it| it == dir || *root == dir))
    {
        let mut builds = Builds { tree, checkout, root, members, seen: Vec::new(), items: Vec::new() };
        for task in tasks.iter().filter(|_| root != dir) {
            builds.stated(dir, task, matches!(Role::named(task), Role::Build));
        }
        let builds_itself = root == dir && own.iter().any(|step| matches!(step.role, Role::Build));
        if !is_built && !builds_itself {
            builds.imported(dir);
        }
        items.extend(builds.items);
    }
    items.extend(own.0);
    items.push(Item::Leave);
    items.extend(rest.iter().filter(is_chore).cloned());
    Steps(items)
}

struct Builds<'b, 't> {
    tree: &'b Tree<'t>,
    checkout: &'b Path,
    root: &'b Path,
    members: Vec<PathBuf>,
    /// Packages and the names of their scripts.
    seen: Vec<(PathBuf, String)>,
    items: Vec<Item>,
}

impl Builds<'_, '_> {
    fn is_new(&mut self, dir: &Path, task: &str) -> bool {
        let key = (dir.to_owned(), task.to_owned());
        let is_new = !self.seen.contains(&key);
        self.seen.push(key);
        is_new
    }

    fn add(&mut self, dir: &Path, task: &str, is_required: bool) {
        let script = Script { dir: dir.to_owned(), name: task.to_owned() };
        self.items.extend(Steps::of_build(self.tree, &script, is_required).0);
    }

    /// Adds the tasks that Turborepo or Nx would run before this one, and then the task itself if it is `wanted`.
    fn stated(&mut self, dir: &Path, task: &str, is_wanted: bool) {
        if !self.is_new(dir, task) {
            return;
        }
        for need in self.needs(dir, task) {
            let (places, name) = match (need.strip_prefix('^'), need.split_once('#')) {
                (Some(name), _) => (self.dependencies(dir), name),
                (_, Some(("//", name))) => (vec![self.root.to_owned()], name),
                (_, Some((package, name))) => (Vec::from_iter(self.named(package).cloned()), name),
                _ => (vec![dir.to_owned()], need.as_str()),
            };
            let is_wanted = !matches!(Role::named(name), Role::Check | Role::LeftOut);
            places.iter().for_each(|place| self.stated(place, name, is_wanted));
        }
        if is_wanted {
            self.add(dir, task, true);
        }
    }

    /// Reads a task's `dependsOn`. The most particular setting wins.
    fn needs(&self, dir: &Path, task: &str) -> Vec<String> {
        let manifest = self.tree.manifest(dir);
        let own = format!("{}#{task}", manifest["name"].as_str().unwrap_or_default());
        let turbo = [dir, self.root]
            .into_iter()
            .flat_map(|it| ["turbo.json", "turbo.jsonc"].map(|name| it.join(name)));
        let turbo = Vec::from_iter(turbo.map(|path| self.tree.json(&path)));
        let (project, nx) =
            (self.tree.json(&dir.join("project.json")), self.tree.json(&self.root.join("nx.json")));
        let tables = turbo.iter().flat_map(|it| [&it["tasks"], &it["pipeline"]]);
        let tables = tables.chain([&project["targets"], &manifest["nx"]["targets"], &nx["targetDefaults"]]);
        let mut lists =
            tables.flat_map(|it| [&it[&own], &it[task]]).filter_map(|it| it["dependsOn"].as_array());
        let written = |need: &Value| match need["target"].as_str() {
            Some(name) if need["dependencies"] == true || need["projects"] == "dependencies" => {
                Some(format!("^{name}"))
            }
            name => name.or(need.as_str()).map(str::to_owned),
        };
        lists.next().into_iter().flatten().filter_map(written).collect()
    }

    /// Builds each package that this one uses, if its manifest points at files that only the checkout has.
    /// The tests may reach its sources by an alias, so they are tried even if that build fails.
    fn imported(&mut self, dir: &Path) {
        if !self.is_new(dir, "") {
            return;
        }
        for used in self.dependencies(dir) {
            self.imported(&used);
            let manifest = self.tree.manifest(&used);
            let mut entries = Vec::new();
            ["main", "module", "exports", "bin"].iter().for_each(|key| strings(&manifest[key], &mut entries));
            let is_made = |entry: &&str| {
                let path = joined(&used, entry.split('*').next().unwrap_or(entry));
                // An entry may leave out its file's ending.
                [path.with_extension("js"), path].iter().any(|path| {
                    self.checkout.join(path).exists()
                        && !self.tree.files.paths().any(|it| it.starts_with(path))
                })
            };
            if entries.iter().any(is_made) && self.is_new(&used, "build") {
                self.add(&used, "build", false);
            }
        }
    }

    fn named(&self, name: &str) -> Option<&PathBuf> {
        self.members.iter().find(|dir| self.tree.manifest(dir)["name"] == name)
    }

    /// Lists the members that a package depends on. The root's own tests may be those of any member.
    fn dependencies(&self, dir: &Path) -> Vec<PathBuf> {
        let users = self.members.iter().map(PathBuf::as_path).filter(|_| dir == self.root).chain([dir]);
        let manifests = Vec::from_iter(users.map(|user| self.tree.manifest(user)));
        let keys = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        let tables = manifests.iter().flat_map(|it| keys.map(|key| it[key].as_object())).flatten();
        tables.flatten().filter_map(|(name, _)| self.named(name)).cloned().collect()
    }
}

/// Gathers the paths in a field such as `exports`, without those that only a type checker reads.
fn strings<'v>(value: &'v Value, all: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => all.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings(item, all)),
        Value::Object(fields) => fields.iter().filter(|it| it.0 != "types").for_each(|it| strings(it.1, all)),
        _ => {}
    }
}
