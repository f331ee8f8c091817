//! The Messages view, and messages to the human.

use mu::tui::Effect;

use super::fixture::{Fixture, dashboard};
use super::screens::check;
use crate::support::finish;

fn send(mu: &mut Fixture, agent: &str, line: &str) -> Vec<Effect> {
    finish(mu.home.mu(&format!("msg {line} -w auth")).env("MU_AGENT_NAME", agent), "").succeeded();
    let pinned = "UPDATE messages SET sender_commit = '9f3c1ab09f3c1ab0', created_at = '2025-03-10T13:5' || id || ':00.000Z'";
    mu.tables().execute(pinned, []).unwrap();
    mu.reload()
}

#[test]
fn threads_are_listed_with_their_marks_and_open_in_full() {
    let mut mu = dashboard();
    mu.resize(132, 24).after("m").sees("No messages yet");
    send(
        &mut mu,
        "worker-1",
        "send worker-2,human 'Which **clock** do tokens use?' --subject 'Token expiry'",
    );
    send(&mut mu, "worker-1", "send worker-2 '日本語\t\x1b[2J unrelated'");
    send(&mut mu, "worker-2", "send worker-1 'The server’s' --reply 1 --artifact src/token.rs");
    send(&mut mu, "worker-2", "ack 1");
    send(&mut mu, "worker-1", "ack 3");
    check("popup-messages", &mu.is_on("1/2 acked").sees("acknowledged").sees("queued").screen());
    assert!(mu.copied("j y").ends_with("mu msg thread 3"));
    check("drill-thread", &mu.after("Enter").is_in("Messages › Thread of #3").sees("src/token.rs").screen());
}

#[test]
fn a_message_to_the_human_rings_once_and_needs_them_until_its_yank_is_run() {
    let mut mu = dashboard();
    let effects = send(&mut mu, "worker-1", "send human 'May I drop the table?'");
    assert!(matches!(&effects[..], [Effect::Announce(needs)] if needs[0].detail == "May I drop the table?"));
    assert_eq!(mu.reload(), []);
    mu.after("n").find("wrote").is_on("May I drop");
    let (ack, reply) = (mu.copied("y"), mu.copied("Y j Enter"));
    for (line, input) in [(reply, "Yes"), (ack, "")] {
        finish(mu.home.command("sh").args(["-c", &line]), input).succeeded();
    }
    mu.reload();
    mu.lacks("wrote to you");
    assert_eq!(mu.home.json("msg inbox --for auth/worker-1")["items"][0]["replyTo"], 1);
}
