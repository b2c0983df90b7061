//! Letting Bundler in a sandbox find the gems that it would in the checkout.

use anyhow::Result;

use crate::process::Finished;
use crate::runner::contract::Run;

/// Bundler's settings and its lock file are often ignored, and the gems may be installed inside the checkout.
pub(super) fn lend_gems(run: &mut Run<'_>) -> Result<()> {
    let Some(dir) = run.suite.dir().ancestors().find(|it| run.files.contains(it.join("Gemfile"))) else {
        return Ok(());
    };
    let (home, lock) = (run.checkout.join(dir), dir.join("Gemfile.lock"));
    if !run.files.contains(&lock) && run.checkout.join(&lock).is_file() {
        fs_err::write(run.root.join(&lock), fs_err::read(run.checkout.join(&lock))?)?;
    }
    // With a set-up of its own, the sandbox has its own gems.
    if run.suite.settings.setup.is_some() {
        return Ok(());
    }
    let text = run.read(home.join(".bundle/config"));
    let settings = yaml_rust2::YamlLoader::load_from_str(&text).unwrap_or_default();
    for (name, value) in settings.iter().filter_map(|it| it.as_hash()).flatten() {
        name.as_str()
            .zip(value.as_str())
            .into_iter()
            .for_each(|(name, value)| run.environment.set(name, value));
    }
    let is_deployed = run.environment.get("BUNDLE_DEPLOYMENT").is_some_and(|it| it == "true");
    if let Some(path) = run.environment.get("BUNDLE_PATH").or(is_deployed.then_some("vendor/bundle".as_ref()))
    {
        run.environment.set("BUNDLE_PATH", home.join(path));
        // A tracked copy of the settings would outweigh the variable.
        run.environment.set("BUNDLE_APP_CONFIG", run.scratch.join("bundle"));
    }
    Ok(())
}

pub(super) fn has_failed(finished: &Finished) -> bool {
    let signs = ["Bundler::", "bundle install", "Bundler cannot continue"];
    !finished.exit.succeeded() && signs.iter().any(|sign| finished.output.contains(sign))
}
