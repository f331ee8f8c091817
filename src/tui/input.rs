//! Reading the terminal, on a thread that can be made to leave it to another program.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, Condvar, Mutex};

use crossterm::event::Event;
use filedescriptor::{POLLIN, poll, pollfd};
use rustix::termios::{QueueSelector, tcflush};

pub struct Input {
    shared: Arc<Shared>,
    /// Ends the thread's wait.
    bell: PipeWriter,
}

struct Shared {
    terminal: File,
    /// Held during each read, and signalled when it is turned on.
    is_on: (Mutex<bool>, Condvar),
}

const ESC: u8 = 0x1b;
const CTRL_C: u8 = 3;

impl Input {
    /// It reads nothing until it is turned on. `post` gets `None` once the terminal has gone.
    pub fn new(post: impl Fn(Option<Event>) + Send + 'static) -> io::Result<Self> {
        let terminal = match io::stdin() {
            stdin if stdin.is_terminal() => stdin.as_fd().try_clone_to_owned()?.into(),
            _ => File::open("/dev/tty")?,
        };
        let shared = Arc::new(Shared { terminal, is_on: Default::default() });
        let (own, (mut ringing, bell)) = (shared.clone(), io::pipe()?);
        std::thread::spawn(move || {
            let (mut bytes, mut pending) = ([0; 1024], Vec::new());
            while let Some(count) = own.read(&mut ringing, &mut bytes) {
                events(&mut pending, &bytes[..count], count == bytes.len())
                    .into_iter()
                    .map(Some)
                    .for_each(&post);
            }
            post(None);
        });
        Ok(Self { shared, bell })
    }

    /// Once it is off, it steals no key from whoever is next, and hands on none that was meant for mu.
    pub fn turn(&self, on: bool) {
        let Shared { terminal, is_on: (is_on, turned) } = &*self.shared;
        is_on.lock().into_iter().for_each(|mut is_on| *is_on = on);
        turned.notify_all();
        if !on {
            let _ = (&self.bell).write(&[0]);
            let _ = tcflush(terminal, QueueSelector::IFlush);
        }
    }
}

impl Shared {
    /// How many bytes have come, which may be none. `None` at the end.
    fn read(&self, ringing: &mut io::PipeReader, bytes: &mut [u8]) -> Option<usize> {
        let (is_on, turned) = &self.is_on;
        drop(turned.wait_while(is_on.lock().ok()?, |is_on| !*is_on).ok()?);
        let mut files = [self.terminal.as_raw_fd(), ringing.as_raw_fd()].map(|fd| pollfd {
            fd,
            events: POLLIN,
            revents: 0,
        });
        // A signal cuts it short, with nothing ready.
        let _ = poll(&mut files, None);
        let is_on = is_on.lock().ok()?;
        match files.map(|file| file.revents != 0) {
            [_, true] => ringing.read(bytes).ok().filter(|&count| count > 0).map(|_| 0),
            [true, _] if *is_on => (&self.terminal).read(bytes).ok().filter(|&count| count > 0),
            _ => Some(0),
        }
    }
}

/// Those that `bytes` complete. tmux holds an Esc back until the next key, and sends the two together.
/// crossterm's own reader then drops that key's first byte, and takes the rest of a click or paste for keys.
fn events(pending: &mut Vec<u8>, bytes: &[u8], more_follow: bool) -> Vec<Event> {
    // Or there would be no way out of a paste whose end is lost.
    if bytes == [CTRL_C] {
        pending.clear();
    }
    let mut found = Vec::new();
    for (at, &byte) in bytes.iter().enumerate() {
        pending.push(byte);
        let next_may_join = bytes.get(at + 1).map_or(more_follow, |&next| next != ESC);
        if *pending == [ESC] && next_may_join {
            continue;
        }
        match terminput::Event::parse_from(pending) {
            Ok(None) => continue,
            Ok(Some(event)) => found.extend(terminput_crossterm::to_crossterm(event)),
            Err(_) => {}
        }
        pending.clear();
    }
    found
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode;

    use super::*;

    #[test]
    fn what_follows_an_esc_is_read_as_it_would_be_alone() {
        let read = |text: &str| events(&mut Vec::new(), text.as_bytes(), false);
        for next in ["\x1b", "\x1b[6~", "\x1b[<0;13;6M", "\x1b[200~a quick\x1b note\x1b[201~"] {
            assert_eq!(read(next).len(), 1, "{next:?}");
            assert_eq!(
                read(&format!("\x1b{next}")),
                [vec![Event::Key(KeyCode::Esc.into())], read(next)].concat()
            );
        }
    }

    #[test]
    fn ctrl_c_gets_past_a_paste_with_no_end() {
        let mut pending = Vec::new();
        assert_eq!(events(&mut pending, b"\x1b[200~a\x03", false), []);
        assert_eq!(events(&mut pending, &[CTRL_C], false).len(), 1);
    }

    #[test]
    fn no_sequence_of_bytes_panics() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let rest =
                (0..random.usize(..12)).filter_map(|_| random.choice(*b"\x1b[<;;::?0123M~mu\xe6\x97A "));
            events(&mut Vec::new(), &Vec::from_iter([ESC, b'['].into_iter().chain(rest)), false);
        }
    }

    #[test]
    fn where_the_reads_end_changes_nothing() {
        let (bytes, mut pending) = ("jн\x1b[A\x1bx\x1b[200~日本\x1b[201~q".as_bytes(), Vec::new());
        let whole = events(&mut pending, bytes, false);
        let piecemeal: Vec<_> = bytes.chunks(1).flat_map(|byte| events(&mut pending, byte, true)).collect();
        assert_eq!((whole.len(), whole), (6, piecemeal));
    }
}
