//! joust as its users meet it: the real binary, real git, real Python and the real sandbox.
//!
//! Tests marked `#[ignore]` are the second tier, which needs a package index or a tool that `.ci/run` installs.

#[macro_use]
mod support;

mod agents;
mod audit;
mod blame;
mod blameless;
mod board;
mod bot;
mod caps;
mod cheats;
mod clones;
mod confirmation;
mod containers;
mod demo;
mod environments;
mod forgery;
mod formats;
mod gateway;
mod gitminer;
mod held_out;
mod images;
mod installs;
mod kata;
mod kept;
mod languages;
mod lifecycle;
mod manual;
mod mint;
mod money;
mod ordinary;
mod packages;
mod packs;
mod patches;
mod playoff;
mod pool;
mod pool_build;
mod quality;
mod queue;
mod record;
mod reference_agent;
mod released;
mod repositories;
mod retired;
mod room;
mod round;
mod sandbox;
mod screening;
mod second_tier;
mod setup;
mod shared_replies;
mod simulate;
mod solve;
mod tidy;
mod tool_loops;
mod upkeep;
