//! Workflows: the three that mu ships, and the user's own in `workflows/` beside the config.

use serde::Deserialize;
use toml::Spanned;

use super::Config;
use super::config::{at_offset, parse_toml, read_text};
use crate::model::name::Named;
use crate::model::{Error, Result, text};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    #[serde(rename = "phase")]
    pub phases: Vec<Phase>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    name: Spanned<String>,
    prompt: Spanned<String>,
    pub cli: Option<String>,
    /// A line for the shell.
    pub verify: Option<String>,
    on_reject: Option<Spanned<String>>,
}

pub const DEFAULT: &str = "single";
pub const SHIPPED: [(&str, &str); 3] = [
    (DEFAULT, include_str!("workflows/single.toml")),
    ("reviewed", include_str!("workflows/reviewed.toml")),
    ("full", include_str!("workflows/full.toml")),
];

impl Workflow {
    /// The user's file outranks a shipped one of its name.
    pub fn load(name: &str) -> Result<Self> {
        let folder = Config::path().unwrap_or_default().with_file_name("workflows");
        let file = folder.join(format!("{name}.toml"));
        if !name.contains('/') && file.exists() {
            return read_text(&file)
                .and_then(|text| Self::parse(&text))
                .map_err(|error| error.within(file.display()));
        }
        let unknown = || {
            let words = format!(
                "no workflow {name:?}; there are single, reviewed, full, and those in {}",
                text::path(&folder)
            );
            Error::not_found("WorkflowNotFoundError", words)
        };
        Self::parse(SHIPPED.iter().find(|(shipped, _)| *shipped == name).ok_or_else(unknown)?.1)
    }

    fn parse(text: &str) -> Result<Self> {
        let workflow: Self = parse_toml(text)?;
        let refuse = |at: &Spanned<String>, words: String| Err(at_offset(text, at.span().start, &words));
        for (index, phase) in workflow.phases.iter().enumerate() {
            let (name, is_earlier) =
                (phase.name(), |name| workflow.phases[..index].iter().any(|it| it.name() == name));
            if Named::Task.check(name).is_err() {
                return refuse(
                    &phase.name,
                    format!("invalid name {name:?}: use a lower-case letter, then a-z, 0-9, _ or -"),
                );
            }
            if is_earlier(name) {
                return refuse(&phase.name, format!("there is a phase {name} already"));
            }
            if phase.prompt().is_empty() {
                return refuse(&phase.prompt, "the prompt is empty".into());
            }
            if let Some(target) = phase.on_reject.as_ref().filter(|target| !is_earlier(target.get_ref())) {
                return refuse(
                    target,
                    format!("on_reject is {:?}, which is no earlier phase", target.get_ref()),
                );
            }
        }
        if workflow.phases.is_empty() {
            Err(at_offset(text, 0, "there is no [[phase]]"))
        } else {
            Ok(workflow)
        }
    }

    /// That phase and those after it.
    pub fn from(&self, name: &str) -> Result<&[Phase]> {
        let at = self.phases.iter().position(|phase| phase.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.phases.iter().map(Phase::name).collect();
            Error::not_found(
                "PhaseNotFoundError",
                format!("the workflow has no phase {name:?}; it has: {}", names.join(", ")),
            )
        })?;
        Ok(&self.phases[at..])
    }

    pub fn phase(&self, name: &str) -> Result<&Phase> {
        Ok(&self.from(name)?[0])
    }

    /// The last phase that judges nothing, to which work that cannot land goes back.
    pub fn builder(&self) -> &Phase {
        self.phases.iter().rfind(|phase| phase.on_reject.is_none()).unwrap_or(&self.phases[0])
    }
}

impl Phase {
    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    pub fn prompt(&self) -> &str {
        self.prompt.get_ref().trim()
    }

    /// A phase that has one passes judgement.
    pub fn on_reject(&self) -> Option<&str> {
        self.on_reject.as_ref().map(|target| target.get_ref().as_str())
    }
}
