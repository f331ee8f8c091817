//! The graph for other programs to draw.

use std::collections::HashSet;

use crate::board::Plan;
use crate::model::graph::Toward;
use crate::model::text;
use crate::view::Look;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    Mermaid,
    Dot,
}

/// The name and fill of each class of node.
const FILLS: [(&str, &str); 4] =
    [("ready", "#d7f0f7"), ("active", "#fdf0c2"), ("closed", "#d9f2d9"), ("waiting", "#f2f2f2")];
const TITLE_CHARACTERS: usize = 60;

/// The lines that describe `tasks` and the edges among them, each from a blocker to what it blocks.
pub fn export(plan: &Plan, tasks: &[usize], format: Format) -> Vec<String> {
    let (shown, look): (HashSet<_>, _) = (tasks.iter().copied().collect(), Look::bare());
    let critical: HashSet<_> = plan.critical_path.windows(2).map(|pair| (pair[0], pair[1])).collect();
    let mut lines = match format {
        Format::Mermaid => vec!["flowchart LR".to_owned()],
        Format::Dot => ["digraph plan {", "  rankdir=LR", "  node [shape=box style=\"rounded,filled\"]"]
            .map(Into::into)
            .into(),
    };
    for &index in tasks {
        let (task, (_, glyph, word)) = (&plan.tasks[index], look.task_mark(plan, index));
        let (class, fill) = FILLS[match word {
            _ if task.is_closed() => 2,
            "ready" => 0,
            "in progress" => 1,
            _ => 3,
        }];
        let owner = task.holder_name().filter(|_| !task.is_closed()).map(|name| format!(", {name}"));
        let rows = [
            format!("{glyph} {}", task.name),
            text::excerpt(&task.title, TITLE_CHARACTERS).into_owned(),
            format!("{word}{}", owner.unwrap_or_default()),
        ];
        let (rows, is_critical) = (rows.map(|row| format.escape(&text::line(&row))), plan.is_critical(index));
        lines.push(match format {
            Format::Mermaid => format!("  {}[\"{}\"]:::{class}", format.id(plan, index), rows.join("<br>")),
            Format::Dot => {
                let bold = if is_critical { " penwidth=3" } else { "" };
                format!(
                    "  {} [label=\"{}\" fillcolor=\"{fill}\"{bold}]",
                    format.id(plan, index),
                    rows.join("\\n")
                )
            }
        });
        lines.extend(
            (is_critical && format == Format::Mermaid)
                .then(|| format!("  style {} stroke-width:3px", format.id(plan, index))),
        );
    }
    for &from in tasks {
        for &to in plan.graph.next(from, Toward::Dependents).iter().filter(|to| shown.contains(to)) {
            let (arrow, bold) = match (format, critical.contains(&(from, to))) {
                (Format::Mermaid, true) => ("==>", ""),
                (Format::Mermaid, false) => ("-->", ""),
                (Format::Dot, true) => ("->", " [penwidth=3]"),
                (Format::Dot, false) => ("->", ""),
            };
            lines.push(format!("  {} {arrow} {}{bold}", format.id(plan, from), format.id(plan, to)));
        }
    }
    match format {
        Format::Mermaid => {
            lines.extend(FILLS.map(|(class, fill)| format!("  classDef {class} fill:{fill},color:#000")))
        }
        Format::Dot => lines.push("}".into()),
    }
    lines
}

impl Format {
    /// Mermaid's `maxTextSize` and `maxEdges` are 50,000 and 500 unless they are set.
    pub fn refuses(self, lines: &[String]) -> bool {
        let edges = lines.iter().filter(|line| line.contains("> t")).count();
        self == Self::Mermaid
            && (edges > 500 || lines.iter().map(|line| line.chars().count() + 1).sum::<usize>() > 50_000)
    }

    /// Mermaid takes some ids, such as `end` or `a--b`, for its own syntax.
    fn id(self, plan: &Plan, task: usize) -> String {
        match self {
            Self::Mermaid => format!("t{task}"),
            Self::Dot => format!("\"{}\"", plan.tasks[task].name),
        }
    }

    fn escape(self, words: &str) -> String {
        let escaped = |c: char| match (self, c) {
            (Self::Dot, '"' | '\\') => format!("\\{c}"),
            (Self::Dot, '&') => "&amp;".into(),
            (Self::Mermaid, _) if c.is_ascii_punctuation() && !",.-_'/()?!".contains(c) => {
                format!("#{};", c as u32)
            }
            _ => c.into(),
        };
        words.chars().map(escaped).collect()
    }
}
