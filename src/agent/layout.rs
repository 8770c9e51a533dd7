//! The names of an agent's files and variables.

use std::path::PathBuf;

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
    /// How the names of its other variables begin. Some of those do hold one.
    pub setting_prefixes: Names,
    /// The file at the top of a repository from which it takes instructions.
    pub instructions_file: Option<&'static str>,
    /// The language of its settings file, such as JSON.
    pub settings_format: Option<&'static str>,
    /// The model that a new study's arms get.
    pub study_model: Option<&'static str>,
    /// Variables that hold the project's folder in its shells.
    pub project_variables: Names,
    /// Parts of the paths of its settings and logins, in lower case.
    pub sensitive_paths: Names,
    /// Parts of the paths under which it keeps plans and notes.
    pub note_paths: Names,
    /// Where in a repository it makes worktrees of its own.
    pub worktree_folders: Names,
    /// What a text that is aimed at it would call it, in lower case.
    pub addressed_as: Names,
    /// Where in a repository it looks for skills.
    pub skill_folders: Names,
    /// Paths in the working folder that its sandbox covers with empty files. `git add -A` fails on
    /// them while a command runs, and they stay if the agent is killed.
    pub placeholders: Names,
    /// The same, in git directories.
    pub git_placeholders: Names,
    pub container: Option<Container>,
    pub guidance: Option<Guidance>,
}

/// How Harbor and Pier run it.
pub struct Container {
    pub name: &'static str,
    pub settings_file: &'static str,
    pub pier_module: &'static str,
    pub pier_class: &'static str,
    /// With this variable set, a model's alias is sent as it is written.
    pub endpoint_variable: Option<&'static str>,
    /// The option that caps its dollars.
    pub cap_option: Option<&'static str>,
    pub has_default_model: bool,
}

/// The files besides its instructions that steer it, and that the weekly job may propose to edit.
pub struct Guidance {
    /// At the top of a repository. The rest is below it.
    pub folder: &'static str,
    pub instructions_files: Names,
    pub markdown_folders: Names,
    /// A JSON file, and those of its keys that grant nothing.
    pub settings: Option<(&'static str, Names)>,
    /// Where the person's own `folder` is, if it may be edited too.
    pub own_folder: Option<fn() -> PathBuf>,
    /// All this as the job's prompt offers it.
    pub offer: Option<&'static str>,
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
        setting_prefixes: &[],
        instructions_file: None,
        settings_format: None,
        study_model: None,
        project_variables: &[],
        sensitive_paths: &[],
        note_paths: &[],
        worktree_folders: &[],
        addressed_as: &[],
        skill_folders: &[],
        placeholders: &[],
        git_placeholders: &[],
        container: None,
        guidance: None,
    };
}
