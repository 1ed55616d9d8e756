//! How many requests one household may make. Loopback may make any number.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use joust_http::household;

/// Past so many in a minute, further addresses share one allowance.
const MOST_ADDRESSES: usize = 200_000;

#[derive(Default)]
pub struct Guard(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    minute: i64,
    requests: HashMap<IpAddr, u32>,
}

impl Guard {
    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts a request. Past the limit, gives the seconds to wait.
    pub fn wait(&self, client: IpAddr, per_minute: u32) -> Option<u64> {
        if client.is_loopback() || per_minute == 0 {
            return None;
        }
        let mut counts = self.lock();
        let now = jiff::Timestamp::now().as_second();
        if std::mem::replace(&mut counts.minute, now / 60) != now / 60 {
            counts.requests = HashMap::new();
        }
        let has_room = counts.requests.len() < MOST_ADDRESSES
            || counts.requests.contains_key(&household(client));
        let made = counts
            .requests
            .entry(if has_room { household(client) } else { Ipv6Addr::UNSPECIFIED.into() })
            .or_default();
        *made = made.saturating_add(1);
        (*made > per_minute).then_some(60 - now as u64 % 60)
    }
}
