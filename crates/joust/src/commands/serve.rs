//! `joust serve`

use std::net::TcpListener;

use clap::Args;
use joust_board::Board;
use joust_core::Result;
use joust_engine::Progress;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Args)]
pub struct Serve {
    /// The address to listen on. 0.0.0.0 opens it to other machines
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any free one
    #[arg(long, default_value_t = 8083)]
    port: u16,
}

#[derive(Serialize)]
struct BoardAddress {
    url: String,
}

pub fn board(global: &Global) -> Result<Board> {
    Board::new(&App::open_all(global)?.lanes, joust_compat::routes())
}

pub fn listen(host: &str, port: u16) -> Result<TcpListener> {
    let address = (host.trim_matches(['[', ']']), port);
    joust_http::listen(
        address,
        format_args!("{host}, port {port}"),
        "choose another --host or --port",
    )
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
            true => output::json_line(&BoardAddress { url: format!("http://{address}") }),
            false => say!(
                "The board is at http://{address}, and its API at http://{address}/docs. Ctrl-C stops it."
            ),
        }
        match joust_board::serve(board, listener)? {}
    }
}
