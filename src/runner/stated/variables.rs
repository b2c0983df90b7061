//! Which of a stated command's variables reach the tests.

use super::task::{among, mentions, word};

/// They say where one machine keeps its tools, how to install, or how output looks. A `*` stands for any ending.
const NOT_FOR_TESTS: &str = "HOME SHELL VIRTUAL_ENV PYTHONHOME PYTHONPYCACHEPREFIX PYTHONDONTWRITEBYTECODE UV_* PIP_* \
    POETRY_* PDM_* GOPATH GOROOT GOBIN GOCACHE GOMODCACHE GOPROXY GOTOOLCHAIN CARGO_HOME CARGO_TARGET_DIR \
    CARGO_INCREMENTAL CARGO_TERM_* CARGO_NET_* CARGO_REGISTRIES_* CARGO_BUILD_WARNINGS RUSTUP_* RUSTC_WRAPPER \
    SCCACHE_* RUST_BACKTRACE FORCE_COLOR PY_COLORS CLICOLOR_FORCE COVERAGE_PROCESS_START";

/// Gives the text for an assignment, or `None` if it is to be left out.
pub(super) fn assignment(name: &str, value: &str, written: &str) -> Option<String> {
    let fits = |known: &str| known.strip_suffix('*').map_or(name == known, |start| name.starts_with(start));
    let keeps_old = written.contains(&format!("${name}")) || written.contains(&format!("${{{name}"));
    match name {
        _ if NOT_FOR_TESTS.split_whitespace().any(fits) => None,
        "PATH" => keeps_old.then(|| written.to_owned()),
        // Our helpers are loaded through these.
        "PYTHONPATH" if !keeps_old => Some(format!("{written}:\"$PYTHONPATH\"")),
        "PYTEST_ADDOPTS" | "NODE_OPTIONS" if !keeps_old => Some(format!("{written}\" ${name}\"")),
        // Denying warnings is a linter's work, and a reverted tree may well have unused code.
        "RUSTFLAGS" | "RUSTDOCFLAGS" => {
            let all = Vec::from_iter(value.split_whitespace());
            let denies = |at: usize| all[at].starts_with("-D") || all[at].starts_with("--deny");
            let is_value = |at: usize| at > 0 && among(all[at - 1], "-D --deny");
            let rest =
                Vec::from_iter((0..all.len()).filter(|at| !denies(*at) && !is_value(*at)).map(|at| all[at]));
            let rest = rest.join(" ").replace('\0', &super::task::variable(name));
            (!rest.is_empty()).then(|| format!("{name}={}", word(&rest)))
        }
        _ => Some(written.to_owned()),
    }
}

/// Whether a CI job's variable leads to a service that only that job has, or to one on the network.
pub(super) fn leads_to_service(name: &str, value: &str, has_services: bool) -> bool {
    const SERVICES: &str = "db database postgres postgresql pg pghost pgport pguser pgpassword pgdatabase mysql \
        mariadb redis mongo mongodb elasticsearch broker host port dsn";
    value.contains("://") && !value.starts_with("sqlite") || has_services && mentions(name, SERVICES)
}
