//! `joust serve`

use std::net::TcpListener;

use clap::Args;
use joust_board::Board;
use joust_core::{Error, Result};
use joust_engine::Progress;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
    progress::Bars,
};

#[derive(Args)]
pub struct Serve {
    /// The address to listen on. 0.0.0.0 opens it to other machines
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any free one
    #[arg(long, default_value_t = 8083)]
    port: u16,
}

/// The board lasts as long as the process, and so must the arena.
pub fn board(global: &Global) -> Result<Board> {
    Board::new(&Box::leak(Box::new(App::open_all(global)?)).lanes())
}

pub fn listen(host: &str, port: u16) -> Result<TcpListener> {
    TcpListener::bind((host.trim_matches(['[', ']']), port)).map_err(|error| {
        Error::input(
            format!("cannot listen on {host}, port {port}: {error}"),
            "choose another --host or --port",
        )
    })
}

impl Serve {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let board = board(global)?;
        let listener = listen(&self.host, self.port)?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            Bars.warn("other machines can reach this board over plain HTTP, so send it tokens only through a proxy with TLS");
        }
        match global.json {
            true => output::line(&json!({ "url": format!("http://{address}") }).to_string()),
            false => say!(
                "The board is at http://{address}, and its API at http://{address}/docs. Ctrl-C stops it."
            ),
        }
        match joust_board::serve(board, listener)? {}
    }
}
