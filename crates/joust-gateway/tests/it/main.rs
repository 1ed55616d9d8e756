//! Drives the gateway through real sockets, as an agent does, in front of a scripted provider.

mod allow_list;
mod bounds;
mod budget;
mod caps;
mod dialects;
mod faults;
mod protocols;
mod replay;
mod settings;
mod shared;
mod streams;
mod support;
