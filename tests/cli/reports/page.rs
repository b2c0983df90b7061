use serde_json::json;

use super::{branch, save};
use crate::support::tool;

#[test]
#[ignore = "needs pytest and Chromium: tests/run.sh"]
fn the_page_marks_each_line_and_works_in_a_browser() {
    let project = branch().project;
    let in_browser = |page: String| {
        project.write("../report.html", page);
        let on_a_mac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
        let [node, chromium] = ["node", if cfg!(target_os = "macos") { on_a_mac } else { "chromium" }]
            .map(|name| which::which(name).unwrap().display().to_string());
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/reports/visit.cjs");
        let visitor = project.clone().with("NODE_PATH", tool("node/node_modules"));
        visitor.run(&node, &[script, &chromium, "../report.html"]).exits(0).json()
    };
    // A proof of a commit says nothing of any one line.
    project.stdd(&["check", "base..HEAD", "--format", "html"]).never_says("<b>guarded");
    project.stdd(&["mutate", "base..HEAD", "--format", "html"]).says("<b>weak</b>").says("<b>guarded</b>");

    let seen = in_browser(
        project.stdd(&["report", &save(&project, "review", "review base..HEAD"), "--format", "html"]).stdout,
    );
    let marks = json!({
        "return '</td><script>alert(1)</script>'": "unrun",
        "return 7": "guarded test_rate",
        "if total > 50:": "weak test_tip[<b>x</b>]",
        "return 3": "guarded test_tip[<b>x</b>]",
    });
    assert_eq!(seen["marks"], marks);
    assert_eq!(seen["stops"], json!(["return '</td><script>alert(1)</script>'", "if total > 50:"]));
    assert_eq!(seen["timeline"], json!(["red", "green"]));
    assert!(seen["text"].as_str().unwrap().contains("No test fails when"));
    assert!(seen["followed"].as_str().unwrap().contains("assert rate() == 7"), "{seen}");
    let facts =
        ["foreignElements", "requests", "deadLinks", "unreachable", "opensByKey"].map(|key| &seen[key]);
    assert_eq!(json!(facts), json!([0, 1, 0, 0, true]));
    assert_eq!(["light", "dark"].map(|scheme| &seen[scheme]["isDark"]), [false, true]);
    assert!(
        ["light", "dark"].iter().all(|scheme| seen[scheme]["leastContrast"].as_f64().unwrap() >= 4.5),
        "{seen}"
    );
}
