//! The roles, and the backends that can play them.

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    #[default]
    Generic,
    CriticA,
    CriticB,
    CriticC,
    CriticD,
    Judge,
    Implementer,
}

impl Role {
    /// Spells the role as the names of settings do.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Generic => "GENERIC",
            Self::CriticA => "CRITIC_A",
            Self::CriticB => "CRITIC_B",
            Self::CriticC => "CRITIC_C",
            Self::CriticD => "CRITIC_D",
            Self::Judge => "JUDGE",
            Self::Implementer => "IMPLEMENTER",
        }
    }

    /// A critic's letter.
    pub(super) fn critic(self) -> Option<&'static str> {
        self.key().strip_prefix("CRITIC_")
    }

    pub(super) fn is_read_only(self) -> bool {
        !matches!(self, Self::Generic | Self::Implementer)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backend {
    LocalOpenAi,
    Ollama,
    Client(Program),
    RuleAuditor,
    Custom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Program {
    Claude,
    Gemini,
    Codex,
    OpenCode,
    Llm,
}

impl Program {
    /// In order of preference.
    pub(super) const ALL: [Self; 5] = [Self::Claude, Self::Gemini, Self::Codex, Self::OpenCode, Self::Llm];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Gemini => "gemini",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
            Self::Llm => "llm",
        }
    }
}

impl Backend {
    pub(crate) const AUTO: &str = "auto";

    fn all() -> impl Iterator<Item = Self> {
        let clients = Program::ALL.map(Self::Client);
        [Self::LocalOpenAi, Self::Ollama].into_iter().chain(clients).chain([Self::RuleAuditor, Self::Custom])
    }

    /// What a user may write.
    pub(crate) fn choices() -> Vec<&'static str> {
        std::iter::once(Self::AUTO).chain(Self::all().map(Self::name)).collect()
    }

    /// Finds a backend by its name. `auto` gives `None`, as an unknown name does.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::all().find(|backend| backend.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::LocalOpenAi => "local-openai",
            Self::Ollama => "ollama",
            Self::Client(program) => program.name(),
            Self::RuleAuditor => "rule-auditor",
            Self::Custom => "custom",
        }
    }
}
