//! `git stdd phases`: the subcommands keep the names, arguments and exit codes of draht-tools and its hooks.

mod dispatch;
mod models;
mod rounds;

pub(super) use self::dispatch::run;
use crate::workflow::phases::{self, Claim, Step};

/// Plan and build a project phase by phase, in .planning/
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd phases init\n  git stdd phases progress\n\n\
    A command that writes a document keeps one that exists, unless you pass --force.\n\
    Exit status, except for loop and models: 0 done, 1 refused or something is missing, 2 bad usage.")]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

fn number() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..)
}

fn phase(text: &str) -> anyhow::Result<phases::Phase> {
    let phase = text.parse()?;
    anyhow::ensure!(phase != phases::Phase::whole(0), "phases are counted from 1");
    Ok(phase)
}

#[derive(clap::Args)]
struct Phase {
    /// The phase's number, such as 2 or 2.1
    #[arg(value_parser = phase)]
    phase: phases::Phase,
}

#[derive(clap::Args)]
struct Plan {
    /// The phase's number, such as 2 or 2.1
    #[arg(value_parser = phase)]
    phase: phases::Phase,
    /// The plan's number in that phase
    #[arg(value_parser = number())]
    plan: u32,
}

#[derive(clap::Args)]
struct Task {
    #[command(flatten)]
    of: Plan,
    /// The task's place in that plan, from 1
    #[arg(value_parser = number())]
    task: u32,
}

#[derive(clap::Args)]
struct Force {
    /// Replace the document if it exists
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
struct PhaseDocument {
    #[command(flatten)]
    of: Phase,
    #[command(flatten)]
    force: Force,
}

#[derive(clap::Args)]
struct PlanDocument {
    #[command(flatten)]
    of: Plan,
    /// What it is about
    title: Vec<String>,
    #[command(flatten)]
    force: Force,
}

#[derive(clap::Args)]
struct Review {
    #[command(flatten)]
    of: Phase,
    /// Exit with 1 if anything is wrong, instead of only saying so
    #[arg(long)]
    strict: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make .planning/ and its config.json
    #[command(after_help = "Example:\n  git stdd phases init")]
    Init,
    /// Survey the code into .planning/codebase/: STACK, ARCHITECTURE, CONVENTIONS, CONCERNS and DOMAIN-HINTS
    #[command(after_help = "Example:\n  git stdd phases map-codebase src")]
    MapCodebase {
        /// Survey only this folder
        dir: Option<std::path::PathBuf>,
        #[command(flatten)]
        force: Force,
    },
    /// Write a PROJECT.md to fill in
    #[command(after_help = "Example:\n  git stdd phases create-project Book shop")]
    CreateProject {
        /// The project's name
        name: Vec<String>,
        #[command(flatten)]
        force: Force,
    },
    /// Write a REQUIREMENTS.md to fill in
    #[command(after_help = "Example:\n  git stdd phases create-requirements")]
    CreateRequirements(Force),
    /// Write a ROADMAP.md to fill in, with a heading such as "## Phase 1: Tax — `pending`" for each phase
    #[command(after_help = "Example:\n  git stdd phases create-roadmap")]
    CreateRoadmap(Force),
    /// Write a DOMAIN-MODEL.md to fill in, with bounded contexts and a glossary; a DOMAIN.md serves as well
    #[command(after_help = "Example:\n  git stdd phases create-domain-model")]
    CreateDomainModel(Force),
    /// Write STATE.md, and config.json if there is none
    #[command(after_help = "Example:\n  git stdd phases init-state")]
    InitState(Force),
    /// Set the time of the last activity in STATE.md
    #[command(after_help = "Example:\n  git stdd phases update-state")]
    UpdateState,
    /// Print a phase's name, status, folder and saved context
    #[command(after_help = "Example:\n  git stdd phases phase-info 1")]
    PhaseInfo(Phase),
    /// Print every document that planning a phase needs
    #[command(after_help = "Example:\n  git stdd phases load-phase-context 1")]
    LoadPhaseContext(Phase),
    /// Write a phase's decisions, NN-CONTEXT.md, from stdin or as a template
    #[command(after_help = "Example:\n  git stdd phases save-context 1 < decisions.md")]
    SaveContext(PhaseDocument),
    /// Write a phase's NN-RESEARCH.md, from stdin or as a template
    #[command(after_help = "Example:\n  git stdd phases research-phase 1 < notes.md")]
    ResearchPhase(PhaseDocument),
    /// Write NN-PP-PLAN.md, from stdin or as a template
    #[command(after_help = "Example:\n  git stdd phases create-plan 1 2 Tax on books\n\n\
        A plan has must_haves and depends_on in its front matter, and up to five <task> elements with\n\
        <n>, <files> (paths from the repository's root, between commas), <test>, <action>, <verify> and <done>.")]
    CreatePlan(PlanDocument),
    /// Write NN-PP-FIX-PLAN.md, from stdin or as a template
    #[command(after_help = "Example:\n  git stdd phases create-fix-plan 1 2 Rounding is off by a cent")]
    CreateFixPlan(PlanDocument),
    /// Print a plan, and its fix plan if that is still to be built
    #[command(after_help = "Example:\n  git stdd phases read-plan 1 2")]
    ReadPlan(Plan),
    /// List a phase's plans, what they depend on, and which are unfinished
    #[command(after_help = "Example:\n  git stdd phases discover-plans 1 --json")]
    DiscoverPlans(Phase),
    /// Check that each plan has must_haves and one to five tasks, each with <verify> and <done>
    #[command(after_help = "Example:\n  git stdd phases validate-plans 1 --strict")]
    ValidatePlans(Review),
    /// Check that a phase is ready to be built: state, roadmap entry, plans with tests, domain sections
    #[command(after_help = "Example:\n  git stdd phases pre-execute 1")]
    PreExecute(Phase),
    /// Commit the files in a task's <files>, and nothing else, as "feat(NN-PP): DESCRIPTION"
    #[command(
        after_help = "Examples:\n  git stdd phases commit-task 1 2 1 --label red books are taxed at 7%\n  \
        git stdd phases commit-task 1 2 1 tax books"
    )]
    CommitTask {
        #[command(flatten)]
        of: Task,
        /// What the commit does
        description: Vec<String>,
        /// The step of the cycle, in place of "feat"
        #[arg(long, value_enum)]
        label: Option<Step>,
    },
    /// Commit .planning/, and nothing else, as "docs: MESSAGE"
    #[command(after_help = "Example:\n  git stdd phases commit-docs plan phase 1")]
    CommitDocs {
        /// What changed
        message: Vec<String>,
    },
    /// Test a task's claimed result and its red and green commits, and log what was found
    #[command(
        after_help = "Examples:\n  git stdd phases post-task 1 2 1 pass HEAD\n  git stdd phases post-task 1 2 1 fail\n\n\
        Exits with 1 if a claimed pass does not hold, or if hooks.tddMode is strict and the cycle was broken."
    )]
    PostTask {
        #[command(flatten)]
        of: Task,
        /// What you say the result is
        #[arg(value_enum, ignore_case = true)]
        status: Claim,
        /// The task's last commit [default: HEAD]
        commit: Option<String>,
    },
    /// Write NN-PP-SUMMARY.md, which marks a plan as finished, from stdin or from the log
    #[command(after_help = "Example:\n  git stdd phases write-summary 1 2")]
    WriteSummary {
        #[command(flatten)]
        of: Plan,
        #[command(flatten)]
        force: Force,
    },
    /// Check that every plan is finished, and if so write NN-VERIFICATION.md
    #[command(after_help = "Example:\n  git stdd phases verify-phase 1 --strict")]
    VerifyPhase(Review),
    /// Write phase-N-report.md from the log, and mark the phase complete, needs-fixes or in-progress in the roadmap
    #[command(after_help = "Example:\n  git stdd phases post-phase 1")]
    PostPhase(Review),
    /// List what a phase's plans promise: their must_haves and each task's <done>
    #[command(after_help = "Example:\n  git stdd phases extract-deliverables 1")]
    ExtractDeliverables(Phase),
    /// Write a phase's acceptance results, NN-UAT.md, from stdin or as a list of its deliverables
    #[command(after_help = "Example:\n  git stdd phases write-uat 1 < results.md")]
    WriteUat(PhaseDocument),
    /// Print the number for the next quick task
    #[command(after_help = "Example:\n  git stdd phases next-quick-number")]
    NextQuickNumber,
    /// Write quick/NNN-description/NNN-PLAN.md, from stdin or as a template
    #[command(after_help = "Example:\n  git stdd phases create-quick-plan 001 Fix the footer")]
    CreateQuickPlan {
        /// The quick task's number
        #[arg(value_parser = number())]
        number: u32,
        /// What it is about
        description: Vec<String>,
        #[command(flatten)]
        force: Force,
    },
    /// Write a quick task's NNN-SUMMARY.md, from stdin or as a template
    #[command(after_help = "Example:\n  git stdd phases write-quick-summary 001")]
    WriteQuickSummary {
        /// The quick task's number
        #[arg(value_parser = number())]
        number: u32,
        #[command(flatten)]
        force: Force,
    },
    /// Write a handoff, CONTINUE-HERE.md, to fill in
    #[command(after_help = "Example:\n  git stdd phases pause")]
    Pause(Force),
    /// Print the handoff, or else STATE.md; delete CONTINUE-HERE.md once you have picked the work up
    #[command(after_help = "Example:\n  git stdd phases resume")]
    Resume,
    /// Print each phase's status, the current phase, blockers and any handoff
    #[command(after_help = "Example:\n  git stdd phases progress")]
    Progress,
    /// Run a fresh worker, round after round, until a check passes; stop if a test lock is broken
    #[command(
        after_help = "Example:\n  git stdd phases loop --until 'pytest -q' --max 5 -- claude -p 'make the tests pass'\n\n\
        The worker finds the round's number in STDD_ROUND, and the check's last output in the file STDD_CHECK_OUTPUT.\n\
        Exit status: 0 the check passes, 1 it still fails, 2 the job could not be done, 3 a lock is broken, 130 interrupted."
    )]
    Loop(rounds::Arguments),
    /// Show or set the models of the gsd agents in Claude Code
    #[command(after_help = "Examples:\n  git stdd phases models --agent implementer --model sonnet\n  \
        git stdd phases models --reset\n\nExit status: 0, or 2 for any error.")]
    Models(models::Arguments),
}
