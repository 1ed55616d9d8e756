//! The fixed limits that keep an agent or a provider from growing the engine's memory.

pub const MIB: usize = 1 << 20;

pub const REQUEST_BYTES: usize = 4 * MIB;
/// Beside an image model, whose images an agent may show to the other.
pub const REQUEST_BYTES_WITH_IMAGES: usize = 16 * MIB;
/// A request's first line and headers.
pub const HEAD_BYTES: usize = 64 << 10;
/// Arrays and objects inside one another, in a request.
pub const NESTING: usize = 64;
/// One reply. A stream spends a few hundred bytes on each token.
pub const REPLY_BYTES: usize = 16 * MIB;

pub const CONNECTIONS: usize = 64;
/// Calls outlive an agent's hanging up, so the limit on connections does not bound them.
pub const CALLS_IN_FLIGHT: usize = 32;

/// Requests and replies kept for one line, after which it admits no more calls. A tool loop sends
/// its whole conversation each time.
pub fn recorded_bytes(calls: u32) -> usize {
    (calls as usize / 2).clamp(64, 128) * MIB
}
