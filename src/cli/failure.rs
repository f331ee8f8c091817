//! Reporting an error: as words, or as the JSON envelope, and with the verb's help if it was misused.

use std::io::{IsTerminal, Write, stderr};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory};
use serde_json::{Value, json};

use super::Cli;
use super::output::{self, READER_GONE};
use crate::model::{Error, Kind, text};
use crate::sys;
use crate::view::json::steps;

/// Help and the version are no errors, and end the process here.
pub fn of_grammar(error: clap::Error) -> Error {
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => error.exit(),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => Error::usage("a verb is missing"),
        _ => {
            let rendered = error.to_string();
            let parts = rendered.trim_start_matches("error: ").split("\n\n");
            let parts =
                parts.filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more information"));
            Error::usage(
                parts
                    .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "))
                    .collect::<Vec<_>>()
                    .join("; "),
            )
        }
    }
}

pub fn report(error: Error) -> ExitCode {
    if error.class == READER_GONE {
        return ExitCode::SUCCESS;
    }
    let words: Vec<_> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .take_while(|word| word != "--")
        .collect();
    let misused = (error.class == "UsageError").then(|| verb_in(&words));
    if words.iter().any(|word| word == "--json") {
        let mut envelope = json!({ "error": error.class, "message": error.message, "nextSteps": steps(&error.next), "exitCode": error.kind as u8 });
        misused.into_iter().for_each(|verb| envelope["usage"] = usage(verb));
        let _ = output::write_json(&mut stderr(), &envelope);
    } else {
        let label = if error.kind == Kind::Conflict { "conflict" } else { "error" };
        let in_colour = stderr().is_terminal() && sys::variable("NO_COLOR").is_none();
        let label = if in_colour { format!("\x1b[1;31m{label}\x1b[0m") } else { label.into() };
        output::remark(&label, &error.message);
        let help = misused.map(|mut verb| format!("\n{}", verb.render_help().to_string().trim_end()));
        let is_buried = help.is_some();
        for line in output::next_steps(&error.next).into_iter().chain(help) {
            let _ = writeln!(stderr(), "{}", text::block(&line));
        }
        // The help may have pushed it off the screen.
        if is_buried {
            output::remark(&format!("\n{label}"), &error.message);
        }
    }
    ExitCode::from(error.kind as u8)
}

/// The deepest verb that the words name.
pub fn verb_in(words: &[String]) -> Command {
    let mut root = Cli::command();
    root.build();
    let is_a_value = |at: usize| at > 0 && matches!(&*words[at - 1], "-w" | "--workstream");
    let names = (0..words.len()).filter(|&at| !is_a_value(at)).map(|at| &words[at]);
    names.fold(&root, |verb, name| verb.find_subcommand(name).unwrap_or(verb)).clone()
}

fn usage(mut verb: Command) -> Value {
    let help = |arg: &Arg| arg.get_help().map(ToString::to_string).unwrap_or_default();
    let positional = |arg: &Arg| {
        let variadic = arg.get_num_args().is_some_and(|count| count.max_values() > 1);
        json!({ "name": arg.get_id().as_str(), "required": arg.is_required_set(), "variadic": variadic, "description": help(arg) })
    };
    let option = |arg: &Arg| {
        let flags = format!("{}{arg}", arg.get_short().map_or(String::new(), |short| format!("-{short}, ")));
        let takes_value = arg.get_action().takes_values();
        json!({ "flags": flags, "description": help(arg), "mandatory": arg.is_required_set(), "valueRequired": takes_value })
    };
    let synopsis = verb.render_usage().to_string();
    json!({
        "command": verb.get_bin_name().unwrap_or("mu"),
        "synopsis": synopsis.trim_start_matches("Usage: "),
        "description": verb.get_about().map(ToString::to_string),
        "args": verb.get_positionals().map(positional).collect::<Vec<_>>(),
        "options": verb.get_arguments().filter(|arg| !arg.is_positional()).map(option).collect::<Vec<_>>(),
    })
}
