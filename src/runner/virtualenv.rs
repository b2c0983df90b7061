//! Finding a project's virtual environment: in its checkout, or where its package manager keeps it.

use std::path::{Path, PathBuf};

use base64::Engine;
use sha2::{Digest, Sha256};

use crate::git::Repo;
use crate::{bom, store};

fn is_environment(path: &Path) -> bool {
    path.join("pyvenv.cfg").is_file()
}

/// Finds the virtual environment kept in `dir` or a folder above it, as a path below `root`.
pub(crate) fn project_environment(root: &Path, dir: &Path) -> Option<PathBuf> {
    let places = dir.ancestors().flat_map(|dir| [".venv", "venv", "env"].map(|name| dir.join(name)));
    places
        .into_iter()
        .find(|place| is_environment(&root.join(place)) && !only_holds_tools(&root.join(place), root, dir))
}

/// Whether an environment leaves the tests' packages to one that tox or nox has made.
pub(crate) fn only_holds_tools(environment: &Path, checkout: &Path, dir: &Path) -> bool {
    !has_pytest(environment)
        && dir.ancestors().filter_map(|it| tox_or_nox(&checkout.join(it))).any(|it| has_pytest(&it))
}

fn has_pytest(environment: &Path) -> bool {
    environment.join("bin/pytest").exists()
}

/// Finds the environment that uv, PDM, Poetry, Pipenv, Hatch, tox or nox has made for `dir` or a folder above it.
/// None of them is asked, since each may make or sync an environment when it is.
pub(super) fn managed_environment(checkout: &Path, dir: &Path) -> Option<PathBuf> {
    let projects = dir.ancestors().map(|dir| checkout.join(dir).components().collect::<PathBuf>());
    let managers = [uv, pdm, poetry, pipenv, hatch, tox_or_nox];
    projects
        .flat_map(|project| managers.into_iter().filter_map(move |find| find(&project)))
        .find(|it| is_environment(it))
}

/// Lists the checkout's environment for `dir`, and then the main worktree's, which a linked one may use.
pub(crate) fn environments(repo: &Repo, dir: &Path) -> impl Iterator<Item = PathBuf> {
    let main =
        repo.checkouts().iter().filter(|root| repo.common_dir.starts_with(root) && **root != repo.root);
    std::iter::once(&repo.root).chain(main).filter_map(move |root| {
        project_environment(root, dir).map(|it| root.join(it)).or_else(|| managed_environment(root, dir))
    })
}

/// Whether the tests of `dir` would find this program on their path.
pub(super) fn is_installed(repo: &Repo, dir: &Path, program: &str) -> bool {
    which::which(program).is_ok() || environments(repo, dir).any(|it| it.join("bin").join(program).exists())
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn text(path: &Path) -> Option<String> {
    Some(bom::decode(&std::fs::read(path).ok()?))
}

fn setting(file: &Path, keys: &[&str]) -> Option<String> {
    let table = toml::Value::Table(text(file)?.parse().ok()?);
    keys.iter().try_fold(&table, |value, key| value.get(key))?.as_str().map(str::to_owned)
}

/// The eight letters by which Poetry, Pipenv and Hatch tell one project's path from another's.
fn path_code(path: &Path) -> String {
    base64::engine::general_purpose::URL_SAFE
        .encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..6])
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn uv(project: &Path) -> Option<PathBuf> {
    Some(project.join(variable("UV_PROJECT_ENVIRONMENT")?))
}

fn pdm(project: &Path) -> Option<PathBuf> {
    Some(project.join(text(&project.join(".pdm-python"))?.trim()).parent()?.parent()?.to_owned())
}

fn poetry(project: &Path) -> Option<PathBuf> {
    project.join("pyproject.toml").is_file().then_some(())?;
    let settings = variable("POETRY_CONFIG_DIR").or(dirs::config_dir().map(|it| it.join("pypoetry")))?;
    let files = [project.join("poetry.toml"), settings.join("config.toml")];
    let configured = |keys: &[&str]| files.iter().find_map(|file| setting(file, keys));
    let cache = variable("POETRY_CACHE_DIR").or(configured(&["cache-dir"]).map(PathBuf::from));
    let cache = cache.or(dirs::cache_dir().map(|it| it.join("pypoetry")))?;
    let own =
        configured(&["virtualenvs", "path"]).map(|it| it.replace("{cache-dir}", &cache.to_string_lossy()));
    let folder =
        variable("POETRY_VIRTUALENVS_PATH").or(own.map(PathBuf::from)).unwrap_or(cache.join("virtualenvs"));
    let folder = folder
        .strip_prefix("~")
        .ok()
        .zip(dirs::home_dir())
        .map_or(folder.clone(), |(it, home)| home.join(it));
    let (folder, mark) = (project.join(folder), format!("-{}-py", path_code(project)));
    // There is one for each version of Python, and `poetry env use` records which is meant.
    let is_chosen = |path: &PathBuf| {
        let name = name(path);
        let (base, version) = name.rsplit_once("-py").unwrap_or_default();
        setting(&folder.join("envs.toml"), &[base, "minor"]).is_some_and(|it| it == version)
    };
    let found = store::list(&folder).into_iter().filter(|path| name(path).contains(&mark));
    found.max_by_key(|path| (is_chosen(path), path.metadata().and_then(|it| it.modified()).ok()))
}

fn pipenv(project: &Path) -> Option<PathBuf> {
    let manifest = Some(project.join("Pipfile")).filter(|it| it.is_file())?;
    let data = variable("XDG_DATA_HOME").or(dirs::home_dir().map(|home| home.join(".local/share")))?;
    let folder = variable("WORKON_HOME").unwrap_or(data.join("virtualenvs"));
    store::list(&folder).into_iter().find(|path| name(path).contains(&path_code(&manifest)))
}

fn hatch(project: &Path) -> Option<PathBuf> {
    let data = variable("HATCH_DATA_DIR").or(dirs::data_dir().map(|it| it.join("hatch")))?;
    let names = store::list(&data.join("env/virtual"));
    let found = Vec::from_iter(names.iter().flat_map(|it| store::list(&it.join(path_code(project)))));
    let rank =
        |path: &PathBuf| (has_pytest(path), name(path).contains("test"), !name(path).starts_with("hatch-"));
    found.into_iter().max_by_key(rank)
}

/// Theirs are for a developer who has installed the tests' packages nowhere else.
fn tox_or_nox(project: &Path) -> Option<PathBuf> {
    let found = [".tox", ".nox"].into_iter().flat_map(|folder| store::list(&project.join(folder)));
    let is_for_tests = |path: &PathBuf| {
        ["py3", "3.", "test"].iter().any(|it| name(path).starts_with(it)) || name(path) == "py"
    };
    found.filter(is_for_tests).max_by_key(|path| (has_pytest(path), path.clone())).filter(|own| {
        which::which("pytest").is_err() && (has_pytest(own) || which::which("django-admin").is_err())
    })
}
