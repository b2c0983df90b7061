//! The phase and the handoff, in `progress`, the agent's briefing and the status line.

use serde_json::json;

use super::{ROADMAP, STATE, task};
use crate::support::{Output, Project};

fn hook(project: &Project, event: &str) -> Output {
    let payload = json!({"session_id": "one", "cwd": project.root, "hook_event_name": event});
    project.pipes(&payload.to_string(), &["agent-hook", "claude"]).exits(0)
}

fn status_line(project: &Project) -> Output {
    project.pipes("{}", &["statusline"]).exits(0)
}

#[test]
fn the_phase_and_the_handoff_are_shown() {
    let project = Project::shell();
    status_line(&project).never_says("phase");
    let project = project.planned(&task("a"));
    project
        .replace(STATE, "Phase: 1", "Phase: Phase 2: Fees")
        .append(STATE, "## Blockers\n- No key\n- RESOLVED: no disk\n");
    hook(&project, "SessionStart").says("at phase 2: Fees (building)").never_says("paused");
    project.phases("resume").says("# State");
    project.write("half-done", "").phases("pause").exits(0);
    project.phases("resume").says("phase 2: Fees").says("- half-done");
    hook(&project, "UserPromptSubmit").says("phase 2").says("paused");
    project.phases("progress").says("paused").says("Blocker: No key").never_says("no disk");
    status_line(&project).says("phase 2 paused");
}

#[test]
fn broken_files_never_break_a_hook() {
    let project = Project::shell().planned(&task("a"));
    project.sh(&format!("rm {STATE}; mkfifo {STATE}"));
    status_line(&project).says("phase 1");
    project.sh(&format!("rm {STATE}; mkdir {STATE}"));
    project.write(ROADMAP, b"\xff\xfe#\0#\0");
    hook(&project, "SessionStart").says("git stdd phase: green").never_says("roadmap");
    project.phases("phase-info 1").exits(1).says("ROADMAP.md is not UTF-8");
}

#[test]
fn a_phase_that_cannot_be_read_is_named_and_not_taken_for_another() {
    let project = Project::new().planned(&task("a"));
    project.append(
        ROADMAP,
        "### Phase 2 risks\n### Phase 2.1.1: Refunds — `pending`\n## Phase 3 Tips\n## Phases 4-5\n",
    );
    project.replace(STATE, "Phase: 1", "Phase: 2.1.1");
    let progress = project.phases("progress").exits(0).says("ROADMAP.md:7:").says("ROADMAP.md:8:");
    progress.never_says("ROADMAP.md:6:").never_says("ROADMAP.md:9:").never_says("at phase 2");
}
