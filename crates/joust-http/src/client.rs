//! Clients, each made for one server.

use std::error::Error as _;
use std::net::IpAddr;

use reqwest::{ClientBuilder, Url, blocking, redirect};

/// For every TLS connection of the process.
pub fn install_cryptography() {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let cryptography = rustls::crypto::ring::default_provider();
    // This fails only if one is installed already.
    let _ = cryptography.install_default();
}

/// It follows no redirect, so that a key or a token goes to `server` alone.
pub fn builder(server: &Url) -> ClientBuilder {
    install_cryptography();
    let mut builder = ClientBuilder::new()
        .user_agent(concat!("joust/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none());
    if server.scheme() == "http" {
        // Loading the system's roots takes time, and fails on a host that has none.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(server) {
        builder = builder.no_proxy();
    }
    builder
}

/// As `builder`, for a caller with no async runtime.
pub fn blocking(server: &Url) -> blocking::ClientBuilder {
    builder(server).into()
}

/// For a public file, which needs no key and may have moved.
pub fn download(url: &str, patience: std::time::Duration) -> Result<blocking::Response, String> {
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    let client = blocking(&url).redirect(redirect::Policy::default()).timeout(patience).build();
    client.and_then(|client| client.get(url).send()?.error_for_status()).map_err(cause)
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// reqwest's own words say only that a request failed, and quote its address.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
