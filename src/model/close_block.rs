//! The block with which an agent's last message can stand in for `mu task close`.

use super::Substate;

#[derive(Debug, PartialEq)]
pub struct CloseBlock {
    pub substate: Substate,
    pub evidence: String,
    pub report: Option<String>,
}

impl CloseBlock {
    /// The last one for this task that is not inside a code fence.
    pub fn find(message: &str, task: &str) -> Option<Self> {
        let (mut fence, mut found, mut rest) = (None, None, message);
        for line in message.split_inclusive('\n') {
            rest = &rest[line.len()..];
            fence = fence_after(line.trim(), fence);
            let fields = line.strip_prefix("CLOSE:").filter(|_| fence.is_none());
            found = fields.and_then(|fields| Self::read(fields, task)).map(|block| (block, rest)).or(found);
        }
        let (block, rest) = found?;
        let report = rest.trim_start().trim_start_matches("REPORT:").trim().replace("\r\n", "\n");
        Some(Self { report: (!report.is_empty()).then_some(report), ..block })
    }

    fn read(fields: &str, task: &str) -> Option<Self> {
        let (head, evidence) = fields.split_once("evidence=")?;
        let field = |name| head.split_whitespace().find_map(|word| word.strip_prefix(name));
        field("task=")?.rsplit('/').next().filter(|named| *named == task)?;
        let substate = field("as=").map_or(Some(Substate::Done), |word| word.parse().ok())?;
        let evidence = evidence.trim().strip_prefix('"')?.strip_suffix('"')?;
        let evidence = super::text::unescape(&evidence.replace("\\\"", "\""));
        // The brief's own example has a placeholder there.
        let is_meant = !evidence.trim().is_empty() && !(evidence.starts_with('<') && evidence.ends_with('>'));
        (is_meant && substate.status() == super::Status::Closed).then_some(Self {
            substate,
            evidence,
            report: None,
        })
    }
}

/// The marks of the code fence that is open after a line. Only a bare run of at least those closes it.
fn fence_after<'a>(line: &'a str, open: Option<&'a str>) -> Option<&'a str> {
    let rest = line.trim_start_matches(if line.starts_with('~') { '~' } else { '`' });
    let marks = &line[..line.len() - rest.len()];
    match open {
        Some(open) => (!marks.starts_with(open) || !rest.is_empty()).then_some(open),
        None => (marks.len() >= 3 && !rest.contains('`')).then_some(marks),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_block_counts_however_its_report_is_spaced() {
        for tail in ["\nREPORT:\nAll\nwell", "\r\n\r\nREPORT: All\r\nwell\r\n", "\nAll\nwell"] {
            let message = format!(
                "CLOSE: task=a evidence=\"no\"\nCLOSE:  task=w/a as=Rejected evidence=\"x \\\"y\\\"\\nz\"{tail}"
            );
            let expected = CloseBlock {
                substate: Substate::Rejected,
                evidence: "x \"y\"\nz".into(),
                report: Some("All\nwell".into()),
            };
            assert_eq!(CloseBlock::find(&message, "a"), Some(expected));
        }
    }

    #[test]
    fn a_quoted_or_malformed_block_is_none() {
        for message in [
            "```\nCLOSE: task=a evidence=\"x\"\n```",
            "> CLOSE: task=a evidence=\"x\"",
            "CLOSE: task=b evidence=\"x\"",
            "CLOSE: task=a evidence=\"<how you know>\"",
            "CLOSE: task=a evidence=\" \"",
            "CLOSE: task=a evidence=\"",
            "CLOSE: task=a as=parked evidence=\"x\"",
        ] {
            assert_eq!(CloseBlock::find(message, "a"), None, "{message}");
        }
    }
}
