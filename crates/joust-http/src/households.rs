//! Counts the connections that each household has open.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Households(Arc<Mutex<HashMap<IpAddr, u32>>>);

/// Counts for as long as it is held.
pub struct OpenConnection(Households, IpAddr);

/// A household has a whole /64 of IPv6.
pub fn household(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

impl Households {
    fn lock(&self) -> MutexGuard<'_, HashMap<IpAddr, u32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the peer's household has `most` already. Loopback may have any number.
    pub fn admit(&self, peer: IpAddr, most: u32) -> Option<OpenConnection> {
        let address = household(peer);
        let mut counts = self.lock();
        let open = counts.entry(address).or_default();
        (*open < most || peer.is_loopback()).then(|| {
            *open += 1;
            OpenConnection(self.clone(), address)
        })
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        let mut counts = self.0.lock();
        if let Some(open @ 2..) = counts.remove(&self.1) {
            counts.insert(self.1, open - 1);
        }
    }
}
