//! `docs/commands.md` and the man page, made from the grammar.

use clap::{Arg, Command, CommandFactory};
use mu::cli::Cli;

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
    let (mut root, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    root.build();
    clap_mangen::Man::new(root.clone()).render(&mut page).unwrap();
    let mut waiting: Vec<_> = root.get_subcommands().collect();
    while !waiting.is_empty() {
        let verb = waiting.remove(0);
        waiting.splice(..0, verb.get_subcommands());
        if !verb.is_hide_set() && !verb.is_subcommand_required_set() {
            let (man, mut options) = (clap_mangen::Man::new(verb.clone()), Vec::new());
            man.render_options_section(&mut options).unwrap();
            let options = String::from_utf8(options).unwrap();
            let (name, about) = (verb.get_bin_name().unwrap(), verb.get_about().unwrap());
            page.extend(
                format!(".SH \"{name}\"\n{about}.\n{}", options.split_once("OPTIONS\n").unwrap().1).bytes(),
            );
        }
    }
    generated::check("docs/mu.1", &String::from_utf8(page).unwrap());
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
