//! The prompts of `plugin/`, embedded, and what each host needs made of them.

use include_dir::{Dir, File, include_dir};

use crate::config::Workflow;

pub(super) struct Plugin {
    pub(super) name: &'static str,
    /// The one way of working that it serves, if it does not serve all.
    workflow: Option<Workflow>,
    skills: Dir<'static>,
    agents: Option<Dir<'static>>,
}

static STDD: Plugin = Plugin {
    name: "stdd",
    workflow: None,
    skills: include_dir!("$CARGO_MANIFEST_DIR/plugin/stdd/skills"),
    agents: None,
};
static HATS: Plugin = Plugin {
    name: "hats",
    workflow: Some(Workflow::Team),
    skills: include_dir!("$CARGO_MANIFEST_DIR/plugin/hats/skills"),
    agents: None,
};
pub(super) static GSD: Plugin = Plugin {
    name: "gsd",
    workflow: Some(Workflow::Phases),
    skills: include_dir!("$CARGO_MANIFEST_DIR/plugin/gsd/skills"),
    agents: Some(include_dir!("$CARGO_MANIFEST_DIR/plugin/gsd/agents")),
};
pub(super) static PLUGINS: [&Plugin; 3] = [&STDD, &HATS, &GSD];

/// The skill whose text always applies.
const RULES: &str = "evidence";
pub(crate) const CLAUDE_RULES: &str = ".claude/rules/stdd/stdd.md";
/// The copy is generated, so it stays out of commits.
pub(crate) const CLAUDE_RULES_IGNORE: &str = "/stdd.md\n/.gitignore\n";

#[derive(Clone, Copy)]
pub(super) struct Prompt {
    pub(super) name: &'static str,
    description: &'static str,
    /// The front matter, between its fences.
    head: &'static str,
    body: &'static str,
}

impl Prompt {
    fn of(file: &'static File<'static>) -> Option<Self> {
        let (head, body) = file.contents_utf8()?.strip_prefix("---")?.split_once("\n---")?;
        let field = |key: &str| head.lines().find_map(|line| line.strip_prefix(key));
        let (name, description) = (field("name: ")?, field("description: ")?);
        Some(Self { name, description, head, body: body.trim_start() })
    }
}

impl Plugin {
    pub(super) fn serves(&self, workflow: Workflow) -> bool {
        self.workflow.is_none_or(|own| own == workflow)
    }

    fn skills(&'static self) -> impl Iterator<Item = Prompt> {
        self.skills.dirs().filter_map(|folder| Prompt::of(folder.get_file(folder.path().join("SKILL.md"))?))
    }

    fn commands(&'static self) -> impl Iterator<Item = Prompt> {
        self.skills().filter(|skill| skill.name != RULES)
    }

    pub(super) fn agents(&'static self) -> impl Iterator<Item = Prompt> {
        self.agents.iter().flat_map(Dir::files).filter_map(Prompt::of)
    }

    pub(super) fn claude_agent_file(&self, name: &str) -> String {
        format!(".claude/agents/{}-{name}.md", self.name)
    }
}

pub(crate) fn rules() -> &'static str {
    STDD.skills().find(|skill| skill.name == RULES).map_or("", |skill| skill.body)
}

/// Paths from the root, and their texts.
pub(super) type Files = Vec<(String, String)>;

pub(super) fn for_claude(plugin: &'static Plugin) -> Files {
    // Only a plugin's agents have a colon in their names.
    let renamed = |body: &str| body.replace(&format!("`{}:", plugin.name), &format!("`{}-", plugin.name));
    let commands = plugin.commands().map(|Prompt { name, description, body, .. }| {
        let text = format!("---\ndescription: {description}\n---\n\n{}", renamed(body));
        (format!(".claude/commands/{}/{name}.md", plugin.name), text)
    });
    let agents = plugin.agents().map(|Prompt { name, head, body, .. }| {
        let head = head.replacen("\nname: ", &format!("\nname: {}-", plugin.name), 1);
        (plugin.claude_agent_file(name), format!("---{head}\n---\n\n{}", renamed(body)))
    });
    let mut files: Files = commands.chain(agents).collect();
    if plugin.workflow.is_none() {
        files.push((CLAUDE_RULES.to_owned(), rules().to_owned()));
        files.push((CLAUDE_RULES.replace("stdd.md", ".gitignore"), CLAUDE_RULES_IGNORE.to_owned()));
    }
    files
}

/// Makes the files for a host that takes agents as plain prompts. `place` names a prompt's file, and `form` gives its
/// text. One prompt cannot call another there, so each ends with the files of those that it names.
fn as_plain_prompts(
    plugin: &'static Plugin,
    place: fn(&str, &str) -> String,
    call: fn(&str, &str) -> String,
    form: impl Fn(Prompt, &str) -> String,
) -> Files {
    let all = |plugin: &'static Plugin| plugin.commands().chain(plugin.agents());
    let mut known = Vec::new();
    for owner in PLUGINS {
        known.extend(all(owner).map(|Prompt { name, .. }| (owner.name, name)));
    }
    let file = |prompt: Prompt| {
        let (mut body, mut places) = (prompt.body.to_owned(), String::new());
        for (owner, name) in &known {
            let spellings = [format!("`/{owner}:{name}`"), format!("`{owner}:{name}`")];
            if let Some(spelling) = spellings.iter().find(|spelling| prompt.body.contains(*spelling)) {
                let called = format!("`{}`", call(owner, name));
                body = body.replace(spelling, &called);
                places += &format!("- {called}: `{}`\n", place(owner, name));
            }
        }
        if !places.is_empty() {
            body += "\nTo follow a prompt named here, read its file. Give an agent's to a subagent, if you can start one.\n\n";
        }
        (place(plugin.name, prompt.name), form(prompt, &(body + &places)))
    };
    all(plugin).map(file).collect()
}

fn as_skill(plugin: &Plugin, Prompt { name, description, .. }: Prompt, body: &str) -> String {
    format!("---\nname: {}-{name}\ndescription: {description}\n---\n\n{body}", plugin.name)
}

pub(super) fn for_copilot(plugin: &'static Plugin) -> Files {
    as_plain_prompts(
        plugin,
        |plugin, name| format!(".github/skills/{plugin}-{name}/SKILL.md"),
        |plugin, name| format!("/{plugin}-{name}"),
        |prompt, body| as_skill(plugin, prompt, body),
    )
}

pub(super) fn for_opencode(plugin: &'static Plugin) -> Files {
    as_plain_prompts(
        plugin,
        |plugin, name| format!(".opencode/commands/{plugin}-{name}.md"),
        |plugin, name| format!("/{plugin}-{name}"),
        |prompt, body| format!("---\ndescription: {}\n---\n\n{body}", prompt.description),
    )
}

pub(super) fn for_codex(plugin: &'static Plugin) -> Files {
    as_plain_prompts(
        plugin,
        |plugin, name| format!(".agents/skills/{plugin}-{name}/SKILL.md"),
        |plugin, name| format!("${plugin}-{name}"),
        |prompt, body| as_skill(plugin, prompt, body),
    )
}

pub(super) fn for_gemini(plugin: &'static Plugin) -> Files {
    as_plain_prompts(
        plugin,
        |plugin, name| format!(".gemini/commands/{plugin}/{name}.toml"),
        |plugin, name| format!("/{plugin}:{name}"),
        |prompt, body| {
            let [description, body] = [prompt.description, body].map(toml::Value::from);
            format!("description = {description}\nprompt = {body}\n")
        },
    )
}

pub(super) fn for_cursor(plugin: &'static Plugin) -> Files {
    fn command(plugin: &str, name: &str) -> String {
        if plugin == STDD.name { name.to_owned() } else { format!("{plugin}-{name}") }
    }
    let mut files = as_plain_prompts(
        plugin,
        |plugin, name| format!(".cursor/commands/{}.md", command(plugin, name)),
        |plugin, name| format!("/{}", command(plugin, name)),
        |_, body| body.to_owned(),
    );
    if plugin.workflow.is_none() {
        let rule = format!(
            "---\ndescription: The standing rules of git-stdd\nalwaysApply: true\n---\n\n{}",
            rules()
        );
        files.push((".cursor/rules/stdd.mdc".to_owned(), rule));
    }
    files
}
