//! Finding a known CLI in a command.

use super::{Adapter, KNOWN};

/// The known CLI that these words of a command start, looking through wrappers such as `env` and `npx`.
pub fn recognise<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<&'static Adapter> {
    words.into_iter().filter(|word| !word.contains('=')).find_map(|word| {
        let last = word.rsplit('/').next().and_then(|part| part.split(['@', '.']).next());
        let in_package = |package| {
            word.split("node_modules/")
                .skip(1)
                .any(|rest| rest.split('/').take(2).any(|part| part == package))
        };
        KNOWN
            .into_iter()
            .find(|cli| last == Some(cli.name) || last == Some(cli.package) || in_package(cli.package))
    })
}

/// The same for a line that a shell will run.
pub fn recognise_line(line: &str) -> Option<&'static Adapter> {
    recognise(line.split(|c: char| c.is_whitespace() || "'\";&|()".contains(c)))
}

/// The known CLI that would get arguments added to the end of the line.
pub fn ends_the_line(line: &str) -> Option<&'static Adapter> {
    let words = last_command(line)?;
    // After `sh -c`, the words are a script and its name.
    let before_script = words.split(|word| word == "-c").next()?;
    recognise(
        before_script
            .iter()
            .map(String::as_str)
            .filter(|word| !word.contains(char::is_whitespace) || word.starts_with('/')),
    )
}

pub fn takes_arguments(line: &str) -> bool {
    last_command(line).is_some()
}

fn last_command(line: &str) -> Option<Vec<String>> {
    // A comment would swallow the word that is added here, as it would the arguments.
    let mut words = shlex::split(&format!("{line} end"))?;
    words.pop().filter(|last| last == "end")?;
    let start = words.iter().rposition(|word| word.ends_with([';', '&', '|', ')'])).map_or(0, |at| at + 1);
    Some(words.split_off(start)).filter(|words| !words.is_empty() && !line.contains('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cli_is_found_behind_its_wrappers_and_wired_only_where_arguments_reach_it() {
        for (line, cli, is_wired) in [
            ("env A=1 /opt/bin/claude --resume", Some("claude"), true),
            ("cd x && npx -y @google/gemini-cli@latest", Some("gemini"), true),
            ("node /usr/lib/node_modules/@earendil-works/pi-coding-agent/dist/cli.js", Some("pi"), true),
            ("codex -c model=x", Some("codex"), true),
            ("sh -c 'codex'", Some("codex"), false),
            ("claude; bash", Some("claude"), false),
            ("claude # mine", Some("claude"), false),
            ("MODEL=x/claude /home/pi/bin/worker", None, false),
        ] {
            assert_eq!(recognise_line(line).map(|cli| cli.name), cli, "{line}");
            assert_eq!(ends_the_line(line).is_some(), is_wired, "{line}");
        }
    }
}
