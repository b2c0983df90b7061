//! Telling the everyday test job from a project's other CI jobs.

use std::cell::RefCell;
use std::rc::Rc;

use super::job::{Job, is_special_name};
use super::{github, gitlab};
use crate::git::Oid;
use crate::runner::stated::task::{MAY_NEED_SERVICES, Step, Tree, mentions};
use crate::runner::stated::variables::leads_to_service;

/// Lists the jobs that may run the everyday tests, the likeliest first.
pub(in crate::runner::stated) fn jobs(tree: &Tree<'_>) -> Rc<Vec<Job>> {
    thread_local! {
        /// Every suite of a tree asks.
        static LAST: RefCell<Option<(Oid, Rc<Vec<Job>>)>> = const { RefCell::new(None) };
    }
    if let Some((_, jobs)) = LAST.with_borrow(Clone::clone).filter(|last| last.0 == tree.project.tree) {
        return jobs;
    }
    let mut jobs = github::jobs(tree);
    jobs.extend(gitlab::jobs(tree));
    jobs.retain_mut(|job| {
        job.has_services |= job.steps.iter().any(|step| mentions(&step.text, "docker podman systemctl"));
        let has_services = job.has_services;
        for step in &mut job.steps {
            step.variables.retain(|(name, value)| !leads_to_service(name, value, has_services));
        }
        // Settings that are made for CI's services would not work without them.
        let names_own_settings = |step: &Step| {
            let values = step.variables.iter().filter(|it| it.0.contains("SETTINGS")).map(|it| it.1.as_str());
            let mut values = values
                .chain(step.text.split("--settings").skip(1).filter_map(|it| it.split_whitespace().next()));
            values.any(|it| mentions(it, "ci github gitlab docker postgres postgresql mysql"))
        };
        let needs_services =
            mentions(&job.name, MAY_NEED_SERVICES) || job.steps.iter().any(names_own_settings);
        !(is_special_name(&job.name) || has_services && needs_services)
    });
    jobs.sort_by_key(|job| {
        let is_variant =
            mentions(&job.name, "coverage cov msrv min minimal minimum lowest oldest beta macos race slow");
        let says = |text: &str| job.steps.iter().any(|step| step.text.contains(text));
        // More features run more tests, but may need the system's libraries that such a job installs.
        let has_all_features =
            says("test --all-features") || says("--workspace --all-features") || says("--all --all-features");
        let is_widest = has_all_features && !says("apt install") && !says("apt-get install");
        (
            job.has_services,
            is_variant,
            !is_widest,
            mentions(&job.name, MAY_NEED_SERVICES),
            !mentions(&job.name, "test tests unit"),
        )
    });
    let jobs = Rc::new(jobs);
    LAST.set(Some((tree.project.tree, Rc::clone(&jobs))));
    jobs
}
