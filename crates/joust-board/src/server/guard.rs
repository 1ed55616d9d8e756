//! What one address may take of the board. Loopback may take all of it.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::{Mutex, MutexGuard, PoisonError},
};

const MOST_CONNECTIONS: u32 = 100;
/// Past so many in a minute, further addresses share one allowance.
const MOST_ADDRESSES: usize = 200_000;

#[derive(Default)]
pub struct Guard(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    minute: i64,
    requests: HashMap<IpAddr, u32>,
    connections: HashMap<IpAddr, u32>,
}

/// One open connection.
pub struct Seat<'a>(&'a Guard, IpAddr);

/// A household has a whole /64 of IPv6.
fn household(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

impl Guard {
    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn seat(&self, peer: IpAddr) -> Option<Seat<'_>> {
        let (mut counts, address) = (self.lock(), household(peer));
        let open = counts.connections.entry(address).or_default();
        (*open < MOST_CONNECTIONS || peer.is_loopback()).then(|| {
            *open += 1;
            Seat(self, address)
        })
    }

    /// Counts a request. Past the limit, gives the seconds to wait.
    pub fn wait(&self, client: IpAddr, per_minute: u32) -> Option<u64> {
        if client.is_loopback() || per_minute == 0 {
            return None;
        }
        let (mut counts, now) = (self.lock(), jiff::Timestamp::now().as_second());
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

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut counts = self.0.lock();
        if let Some(open @ 2..) = counts.connections.remove(&self.1) {
            counts.connections.insert(self.1, open - 1);
        }
    }
}
