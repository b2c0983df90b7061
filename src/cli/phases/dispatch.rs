use std::io::IsTerminal;

use anyhow::Result;

use super::{Action, Arguments, Force, PhaseDocument, PlanDocument, Review, Task, models, rounds};
use crate::cli::{Format, Status, failing_with_1, print};
use crate::git::Repo;
use crate::report::progress;
use crate::workflow::Reply;
use crate::workflow::phases::{Draft, Folder, TaskId, lenient};

pub(in crate::cli) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    match &arguments.action {
        Action::Loop(arguments) => return rounds::run(arguments, format),
        Action::Models(arguments) => return print("phases", format, models::run(arguments)?),
        _ => {}
    }
    let reply = Repo::discover().and_then(|repo| act(&arguments.action, &repo));
    // draht-tools exits with 1 on any error.
    failing_with_1("phases", format, reply.and_then(|reply| print("phases", format, reply)))
}

fn act(action: &Action, repo: &Repo) -> Result<Reply> {
    let folder = Folder::at(&repo.root);
    let review = |review: &Review, reply| if review.strict { reply } else { Result::map(reply, lenient) };
    match action {
        Action::Init => folder.init(),
        Action::MapCodebase { dir, force } => folder.map_codebase(repo, dir.as_deref(), &force.template()),
        Action::CreateProject { name, force } => folder.create_project(&name.join(" "), &force.template()),
        Action::CreateRequirements(force) => folder.create_requirements(&force.template()),
        Action::CreateRoadmap(force) => folder.create_roadmap(&force.template()),
        Action::CreateDomainModel(force) => folder.create_domain_model(&force.template()),
        Action::InitState(force) => folder.init_state(&force.template()),
        Action::UpdateState => folder.update_state(),
        Action::PhaseInfo(of) => folder.phase_info(of.phase),
        Action::LoadPhaseContext(of) => folder.load_phase_context(of.phase),
        Action::SaveContext(PhaseDocument { of, force }) => folder.save_context(of.phase, &force.piped()?),
        Action::ResearchPhase(PhaseDocument { of, force }) => folder.research(of.phase, &force.piped()?),
        Action::CreatePlan(PlanDocument { of, title, force }) => {
            folder.create_plan(of.phase, of.plan, &title.join(" "), &force.piped()?)
        }
        Action::CreateFixPlan(PlanDocument { of, title, force }) => {
            folder.create_fix_plan(of.phase, of.plan, &title.join(" "), &force.piped()?)
        }
        Action::ReadPlan(of) => folder.read_plan(of.phase, of.plan),
        Action::DiscoverPlans(of) => folder.discover_plans(of.phase),
        Action::ValidatePlans(it) => review(it, folder.validate_plans(it.of.phase)),
        Action::PreExecute(of) => folder.pre_execute(repo, of.phase),
        Action::CommitTask { of, description, label } => {
            folder.commit_task(repo, of.id(), *label, &description.join(" "))
        }
        Action::CommitDocs { message } => folder.commit_docs(repo, &message.join(" ")),
        Action::PostTask { of, status, commit } => {
            let commit = commit.as_deref().filter(|name| !name.is_empty());
            folder.post_task(repo, of.id(), *status, commit, &progress::start())
        }
        Action::WriteSummary { of, force } => folder.write_summary(of.phase, of.plan, &force.piped()?),
        Action::VerifyPhase(it) => review(it, folder.verify_phase(it.of.phase)),
        Action::PostPhase(it) => review(it, folder.post_phase(it.of.phase)),
        Action::ExtractDeliverables(of) => folder.extract_deliverables(of.phase),
        Action::WriteUat(PhaseDocument { of, force }) => folder.write_uat(of.phase, &force.piped()?),
        Action::NextQuickNumber => Ok(folder.next_quick_number()),
        Action::CreateQuickPlan { number, description, force } => {
            folder.create_quick_plan(*number, &description.join(" "), &force.piped()?)
        }
        Action::WriteQuickSummary { number, force } => folder.write_quick_summary(*number, &force.piped()?),
        Action::Pause(force) => folder.pause(repo, &force.template()),
        Action::Resume => folder.resume(),
        Action::Progress => folder.progress(),
        Action::Loop(_) | Action::Models(_) => unreachable!("they have exit codes of their own"),
    }
}

impl Task {
    fn id(&self) -> TaskId {
        TaskId { phase: self.of.phase, plan: self.of.plan, task: self.task }
    }
}

impl Force {
    fn template(&self) -> Draft {
        Draft { given: None, may_replace: self.force }
    }

    fn piped(&self) -> Result<Draft> {
        if std::io::stdin().is_terminal() {
            return Ok(self.template());
        }
        let bytes = crate::cli::piped()?;
        Ok(Draft { given: Some(bytes).filter(|it| !it.trim_ascii().is_empty()), ..self.template() })
    }
}
