//! Acting as a GitHub App: its key signs a short claim, which buys a token for an hour.

use std::collections::BTreeMap;
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use joust_core::{Error, Result};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;

use crate::http::Token;
use crate::{Forge, Repo, Settings};

pub struct App {
    id: u64,
    variable: String,
    key: RsaKeyPair,
}

#[derive(Deserialize)]
pub(crate) struct Grant {
    token: String,
    pub expires_at: Timestamp,
    #[serde(default)]
    pub permissions: BTreeMap<String, String>,
}

impl App {
    /// The variable holds the key's PEM text, or the path of its file.
    pub fn read(id: u64, variable: &str) -> Result<Self> {
        let value = env::var(variable).unwrap_or_default();
        let pem = fs::read(&value).unwrap_or_else(|_| value.into_bytes());
        let key = match PrivateKeyDer::from_pem_slice(&pem) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        let unusable = || {
            Error::input(
                format!("the variable {variable} holds no RSA private key"),
                "export the path of the App's .pem file, or its text, under that name",
            )
        };
        Ok(Self { id, variable: variable.to_owned(), key: key.ok_or_else(unusable)? })
    }

    /// The forge, as the App itself and not an installation of it.
    fn forge(&self, settings: &Settings) -> Result<Forge> {
        // GitHub refuses a claim from the future or one good for over ten minutes, and clocks drift.
        let now = Timestamp::now().as_second();
        let claims = json!({ "iat": now - 60, "exp": now + 540, "iss": self.id.to_string() });
        let parts = [json!({ "alg": "RS256", "typ": "JWT" }), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::machine("the App's key could not sign", "try again"))?;
        let secret = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature));
        Forge::with(settings, Some(Token { variable: self.variable.clone(), secret }))
    }

    pub(crate) fn grant(&self, settings: &Settings, repo: &Repo) -> Result<(Token, Grant)> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        let absent = || {
            let message = format!("the App {} is not installed on {repo}", self.id);
            Error::input(message, "install it there, from its page on GitHub")
        };
        let http = self.forge(settings)?.http;
        let Installation { id } =
            http.get(&format!("repos/{repo}/installation"))?.ok_or_else(absent)?;
        let only = json!({ "repositories": [repo.as_str().rsplit('/').next()] });
        let grant: Grant = http
            .post(&format!("app/installations/{id}/access_tokens"), &only)?
            .ok_or_else(absent)?;
        Ok((Token { variable: self.variable.clone(), secret: grant.token.clone() }, grant))
    }

    pub(crate) fn login(&self, settings: &Settings) -> Result<String> {
        #[derive(Deserialize)]
        struct AppName {
            slug: String,
        }
        let unknown = || Error::input(format!("there is no App {}", self.id), "check its id");
        let AppName { slug } = self.forge(settings)?.http.get("app")?.ok_or_else(unknown)?;
        Ok(format!("{slug}[bot]"))
    }
}
