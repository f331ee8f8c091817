//! Reads what the open popup shows in detail. Only the latest wish counts, so a held key reads nothing
//! for the rows that it passes.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::{Order, wait};
use crate::board::detail::{Content, Topic};
use crate::store::Db;
use crate::sys::Paths;
use crate::tui::{Message, Wish};

struct Reading {
    topic: Topic,
    content: Content,
    at: Instant,
    took: Duration,
    version: Option<i64>,
}

pub(super) fn run(paths: &Paths, mut wish: Wish, orders: &Receiver<Order>, post: impl Fn(Message) -> bool) {
    let (mut db, mut readings, mut reel) = (None, Vec::<Reading>::new(), None);
    let mut plans = Vec::new();
    loop {
        // Freeing a plan of the past would delay a key, so this thread holds on to each until the screen has let go.
        for Reading { content, .. } in
            readings.extract_if(.., |reading| !wish.topics.contains(&reading.topic))
        {
            plans.extend(if let Content::Past(past) = content { Some(past.board.plan) } else { None });
        }
        plans.retain(|plan| Arc::strong_count(plan) > 1);
        reel.take_if(|_| !wish.topics.iter().any(|topic| matches!(topic, Topic::Past(..))));
        for topic in &wish.topics {
            // Most dashboards never open a popup, and so never need the connection.
            db = db.or_else(|| Db::open(&paths.db).ok());
            let Some(db) = &db else { break };
            let (version, last) =
                (db.data_version().ok(), readings.iter().position(|reading| reading.topic == *topic));
            let is_stale = |last: &Reading| {
                // A busy crew must not keep a long read going all the time.
                let is_outdated = last.version != version && last.at.elapsed() >= last.took * 10;
                topic.interval().map_or(is_outdated, |interval| last.at.elapsed() >= interval)
            };
            if last.is_some_and(|last| wish.paused || !is_stale(&readings[last])) {
                continue;
            }
            let began = Instant::now();
            let (content, last) =
                (topic.read(db, paths, &mut reel), last.map(|last| readings.swap_remove(last)));
            if last.is_none_or(|last| last.content != content)
                && !post(Message::Detail(topic.clone().into(), content.clone().into()))
            {
                return;
            }
            readings.push(Reading {
                topic: topic.clone(),
                content,
                at: Instant::now(),
                took: began.elapsed(),
                version,
            });
        }
        let Some(orders) = wait(orders, if wish.topics.is_empty() { Duration::MAX } else { wish.tick })
        else {
            return;
        };
        for order in orders {
            match order {
                Order::Wish(new) => wish = new,
                _ => readings.clear(),
            }
        }
    }
}
