//! The agent CLIs that mu knows by name.

/// Each one's program, and the package that a launcher such as npx or node would name instead.
const KNOWN: [(&str, &str); 5] = [
    ("pi", "pi-coding-agent"),
    ("claude", "claude-code"),
    ("codex", "codex"),
    ("opencode", "opencode-ai"),
    ("gemini", "gemini-cli"),
];

pub const DEFAULT_CLI: &str = "pi";

/// The variable that holds the command for `--cli NAME`.
pub fn command_variable(cli: &str) -> String {
    format!("MU_{}_COMMAND", cli.to_uppercase().replace('-', "_"))
}

/// The known CLI that these words of a command start, looking through wrappers such as `env` and `npx`.
pub fn recognise<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<&'static str> {
    words.into_iter().filter(|word| !word.contains('=')).find_map(|word| {
        let unversioned = |part: &'a str| part.split(['@', '.']).next().unwrap_or(part);
        let last = word.rsplit('/').next().map(unversioned);
        let in_package = |package| {
            word.split("node_modules/")
                .skip(1)
                .any(|rest| rest.split('/').take(2).any(|part| part == package))
        };
        let known = KNOWN.iter().find(|&&(program, package)| {
            last == Some(program) || last == Some(package) || in_package(package)
        });
        known.map(|(program, _)| *program)
    })
}

/// The same for a line that a shell will run.
pub fn recognise_line(line: &str) -> Option<&'static str> {
    recognise(line.split(|c: char| c.is_whitespace() || "'\";&|()".contains(c)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cli_is_found_behind_its_wrappers() {
        for (line, cli) in [
            ("env A=1 /opt/bin/claude --resume", Some("claude")),
            ("cd x && npx -y @google/gemini-cli@latest", Some("gemini")),
            ("node /usr/lib/node_modules/@earendil-works/pi-coding-agent/dist/cli.js", Some("pi")),
            ("sh -c 'codex'", Some("codex")),
            ("MODEL=x/claude /home/pi/bin/worker", None),
        ] {
            assert_eq!(recognise_line(line), cli, "{line}");
        }
    }
}
