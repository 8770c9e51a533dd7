//! The names of an agent's files and variables.

type Names = &'static [&'static str];

pub struct Layout {
    /// The version that CI runs against.
    pub tested_version: Option<&'static str>,
    /// Variables with which it would bill an API account in place of the subscription.
    pub api_keys: Names,
    /// The same, withheld from every other agent too: a custom one may be this one in a wrapper.
    pub api_keys_to_always_withhold: Names,
    /// Set in its shells, and by nothing else.
    pub shell_marks: Names,
    /// Variables by which it would take itself for the child of the conversation that started us.
    pub session_variables: Names,
    pub session_id_variable: Option<&'static str>,
    /// Variables that change which model answers, or how.
    pub model_variables: Names,
    /// Variables that say where its files and its model are. None holds a secret.
    pub location_variables: Names,
    /// The file at the top of a repository from which it takes instructions.
    pub instructions_file: Option<&'static str>,
    /// Where in a repository it looks for skills.
    pub skill_folders: Names,
    /// Paths in the working folder that its sandbox covers with empty files. `git add -A` fails on
    /// them while a command runs, and they stay if the agent is killed.
    pub placeholders: Names,
    /// The same, in git directories.
    pub git_placeholders: Names,
    pub container: Option<Container>,
}

/// How Harbor and Pier run it.
pub struct Container {
    pub name: &'static str,
    pub settings_file: &'static str,
    /// Its class in `pier_agents.py`.
    pub class_with_skills: &'static str,
    /// The option that caps its dollars.
    pub cap_option: Option<&'static str>,
    pub has_default_model: bool,
}

impl Layout {
    pub const NONE: Self = Self {
        tested_version: None,
        api_keys: &[],
        api_keys_to_always_withhold: &[],
        shell_marks: &[],
        session_variables: &[],
        session_id_variable: None,
        model_variables: &[],
        location_variables: &[],
        instructions_file: None,
        skill_folders: &[],
        placeholders: &[],
        git_placeholders: &[],
        container: None,
    };
}
