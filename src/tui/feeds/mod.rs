//! The threads that read for the dashboard, so that no key ever waits for a query or a subprocess.
//! Each has a read-only connection of its own.

mod checkouts;
mod details;
mod fast;
mod schedule;
mod slow;
mod sync;
mod upkeep;
mod watch;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

pub use fast::Fast;

use super::{Message, Wish};
use crate::board::Facts;
use crate::history::sync::Folder;
use crate::model::Result;
use crate::store::Db;
use crate::sys::{Paths, paths};

pub struct Feeds {
    threads: [Sender<Order>; 4],
    wish: Wish,
}

#[derive(Clone)]
enum Order {
    Wish(Wish),
    Refresh,
    /// From the slow tier to the fast one.
    Facts(Box<Facts>),
}

impl Feeds {
    /// `post` returns false once nobody listens, which ends the thread that called it.
    pub fn start(
        fast: Fast,
        paths: &Paths,
        wish: Wish,
        post: impl Fn(Message) -> bool + Clone + Send + 'static,
    ) -> Result<Self> {
        let [
            (to_fast, fast_orders),
            (to_slow, slow_orders),
            (to_details, detail_orders),
            (to_upkeep, upkeep_orders),
        ] = [(); 4].map(|()| mpsc::channel());
        let (first, poster) = (wish.clone(), post.clone());
        std::thread::spawn(move || fast.run(first, &fast_orders, poster));
        let (slow, first, results) = (slow::Slow::new(paths)?, wish.clone(), to_fast.clone());
        std::thread::spawn(move || slow.run(first, &slow_orders, &results));
        let (own_paths, first) = (paths.clone(), wish.clone());
        std::thread::spawn(move || details::run(&own_paths, first, &detail_orders, post));
        let (db, helper) =
            (Db::open(&paths.db)?, upkeep::Helper { program: paths::this_program()?, paths: paths.clone() });
        if let Some(folder) = Folder::configured(&db)? {
            let (db, helper) = (Db::open(&paths.db)?, helper.clone());
            std::thread::spawn(move || sync::run(&db, &folder, &helper));
        }
        std::thread::spawn(move || upkeep::run(&db, &helper, &upkeep_orders));
        Ok(Self { threads: [to_fast, to_slow, to_details, to_upkeep], wish })
    }

    pub fn follow(&mut self, wish: Wish) {
        if wish != self.wish {
            self.wish = wish.clone();
            self.tell(&Order::Wish(wish));
        }
    }

    pub fn refresh(&self) {
        self.tell(&Order::Refresh);
    }

    fn tell(&self, order: &Order) {
        self.threads.iter().for_each(|thread| drop(thread.send(order.clone())));
    }
}

/// The orders that arrive within `patience`, with any that are queued behind the first. `None` once
/// the dashboard has gone.
fn wait(orders: &Receiver<Order>, patience: Duration) -> Option<Vec<Order>> {
    match orders.recv_timeout(patience) {
        Ok(first) => Some([first].into_iter().chain(orders.try_iter()).collect()),
        Err(RecvTimeoutError::Timeout) => Some(Vec::new()),
        Err(RecvTimeoutError::Disconnected) => None,
    }
}
