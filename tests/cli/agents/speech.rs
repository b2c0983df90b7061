//! The script in the `speak` prompt, with stand-ins for each program that would make a sound or a request.

use serde_json::{Value, json};

use crate::support::{Output, Project};

const TEXT: &str = "-o x \"$(touch pwned)\" `touch pwned` it's\nEOF\n\\ done";
const KEY: &str = "dummy-key-0451";

/// Runs the installed script with tracing on. Each stand-in notes its arguments, and those in `working` succeed.
fn speak(project: &Project, working: &[&str]) -> Output {
    project.stdd(&["init", "--claude", "--workflow", "phases"]).exits(0);
    for name in ["curl", "afplay", "mpv", "ffplay", "say", "espeak-ng", "espeak", "spd-say"] {
        let keeps = if name == "curl" { "cat >\"$OUTSIDE/headers\"; cp request" } else { "cp text" };
        let status = u8::from(!working.contains(&name));
        let script = format!(
            "#!/bin/sh\necho {name} \"$@\" >>\"$OUTSIDE/calls\"\n{keeps} \"$OUTSIDE/{name}\"\nexit {status}\n"
        );
        project.script(&format!("../bin/{name}"), &script);
    }
    let prompt = project.write("../speech/text", TEXT).read(".claude/commands/gsd/speak.md");
    let script = prompt.split("```").nth(1).unwrap().replacen("sh", "", 1).replace("FOLDER", "../speech");
    let output = project.clone().on_path(project.outside.join("bin")).run("sh", &["-xc", &script]).exits(0);
    assert!(!project.exists("../speech") && !project.exists("pwned"));
    assert!(!project.read("../calls").contains(KEY) && !project.read("../calls").contains("pwned"));
    output.never_says(KEY)
}

#[test]
fn without_a_key_the_system_speaks_or_nobody_does() {
    let project = Project::shell();
    assert_eq!(speak(&project, &["curl", "espeak"]).stdout, "spoken by the system\n");
    assert_eq!(project.read("../espeak"), TEXT);
    assert_eq!(speak(&project, &["curl"]).stdout, "not spoken\n");
    assert!(!project.read("../calls").contains("curl"));
}

#[test]
#[ignore = "needs jq"]
fn the_key_goes_only_into_the_request_and_a_failed_one_falls_back() {
    let project = Project::shell().with("ELEVENLABS_API_KEY", KEY);
    assert_eq!(speak(&project, &["curl", "mpv", "say"]).stdout, "spoken by ElevenLabs\n");
    assert_eq!(project.read("../headers"), format!("xi-api-key: {KEY}\n"));
    let request: Value = serde_json::from_str(&project.read("../curl")).unwrap();
    assert_eq!(request, json!({"text": TEXT, "model_id": "eleven_multilingual_v2"}));
    assert_eq!(speak(&project, &["mpv", "say"]).stdout, "spoken by the system\n");
}
