//! `docs/commands.md` and the man page, made from the grammar.

use std::io::Write;

use clap::{Arg, Command, CommandFactory};
use clap_mangen::Man;
use mu::cli::Cli;
use pulldown_cmark::Event;

use crate::generated;

#[test]
fn the_command_reference_is_current() {
    let mut root = Cli::command();
    root.build();
    let mut page =
        "# Commands\n\n<!-- Made from the grammar by `INSTA_UPDATE=always tests/run`. -->\n\n".to_owned();
    page += "Each verb also takes `--json`, and `-w NAME` if it is about a workstream. \
        [plan.md](plan.md#conventions) has the conventions.\n";
    describe(&root, &mut page);
    generated::check("docs/commands.md", &page);
}

#[test]
fn the_man_page_is_current() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let roff = |text: &str| text.replace('\\', "\\\\").replace('-', "\\-").replace('`', "");
    let (about, exits) = (root.get_about().unwrap().to_string(), root.get_after_help().unwrap().to_string());
    let (lead, verbs) = about.split_once("\n\n").unwrap();
    let mut page = format!(
        ".TH MU 1 \"\" \"mu {}\"\n.SH NAME\nmu \\- a dashboard for a crew of coding agents\n.SH SYNOPSIS\n{}",
        root.get_version().unwrap(),
        section(&root, Man::render_synopsis_section)
    );
    page +=
        &format!(".SH DESCRIPTION\n{}\n.PP\n.nf\n{}\n.fi\n", roff(lead), roff(&verbs.replace("\n  ", "\n")));
    page += &format!(".SH OPTIONS\n{}.SH COMMANDS\n", section(&root, Man::render_options_section));
    let mut waiting: Vec<_> = root.get_subcommands().collect();
    while !waiting.is_empty() {
        let verb = waiting.remove(0);
        waiting.splice(..0, verb.get_subcommands());
        if !verb.is_hide_set() && !verb.is_subcommand_required_set() {
            let operands: String = verb.get_positionals().map(|arg| format!(" {arg}")).collect();
            let (name, about) = (verb.get_bin_name().unwrap(), verb.get_about().unwrap().to_string());
            let own = verb.clone().mut_args(|arg| {
                let is_hidden = arg.is_hide_set() || arg.is_global_set() || arg.get_id() == "help";
                arg.hide(is_hidden)
            });
            let options = section(&own, Man::render_options_section);
            page += &format!(".SS \"{}\"\n{}.\n{options}", roff(&format!("{name}{operands}")), roff(&about));
        }
    }
    page += &format!(".SH \"EXIT STATUS\"\n{}\n.SH ENVIRONMENT\n", roff(&exits));
    for row in include_str!("../../../docs/config.md").lines().filter_map(|line| line.strip_prefix("| `MU_"))
    {
        let (names, meaning) = row.trim_end_matches(" |").split_once(" | ").unwrap();
        let words = pulldown_cmark::Parser::new(meaning).filter_map(|event| match event {
            Event::Text(words) | Event::Code(words) => Some(words.to_string()),
            _ => None,
        });
        page += &format!(".TP\n.B MU_{}\n{}\n", roff(names), roff(&words.collect::<String>()));
    }
    page += ".SH FILES\n.TP\n.I ~/.config/mu\\-tui/config.toml\nSettings, on Linux\n\
        .TP\n.I ~/.local/state/mu\\-tui/\nThe database, the checkouts and the trash, on Linux\n";
    generated::check("docs/mu.1", &page);
}

/// Without its heading.
fn section(verb: &Command, render: fn(&Man, &mut dyn Write) -> std::io::Result<()>) -> String {
    let mut text = Vec::new();
    render(&Man::new(verb.clone()), &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let body = text.lines().skip_while(|line| !line.starts_with(".SH")).skip(1);
    body.map(|line| line.replace("\\*(Aq", "\\(aq") + "\n").collect()
}

fn describe(verb: &Command, page: &mut String) {
    let is_own = |arg: &&Arg| !arg.is_global_set() && !["help", "version"].contains(&arg.get_id().as_str());
    if !verb.is_subcommand_required_set() {
        let about = verb.get_about().unwrap().to_string();
        let operands: String = verb.get_positionals().map(|arg| format!(" {arg}")).collect();
        *page += &format!(
            "\n## `{}{operands}`\n\n{}.\n",
            verb.get_bin_name().unwrap_or("mu"),
            about.lines().next().unwrap().trim_end_matches('.')
        );
        let rows: String = verb.get_arguments().filter(is_own).map(row).collect();
        if !rows.is_empty() {
            *page += &format!("\n| | |\n| --- | --- |\n{rows}");
        }
    }
    verb.get_subcommands()
        .filter(|verb| !verb.is_hide_set() && verb.get_name() != "help")
        .for_each(|verb| describe(verb, page));
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map_or(String::new(), |short| format!("-{short}, "));
    let mut help = arg.get_help().unwrap().to_string().replace('<', "\\<").replace("\\n", "`\\n`");
    if arg.get_action().takes_values() {
        let choices: Vec<_> =
            arg.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
        help.extend((!choices.is_empty()).then(|| format!(": {}", choices.join(" or "))));
        help.extend(arg.get_default_values().iter().map(|value| format!(" (default {})", value.display())));
    }
    format!("| `{short}{arg}` | {help} |\n")
}
