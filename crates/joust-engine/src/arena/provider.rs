//! Reaches a model with the user's key. A clone's settings are a stranger's, and could name any
//! variable as the key and any address as the provider.

use joust_core::{Error, Result, text};
use joust_gateway::{Gateway, Model};

use crate::arena::{Lane, Role};

/// The user's own list of hosts that may have whichever key a clone names.
const ALLOWED: &str = "JOUST_KEY_HOSTS";
/// How the name of each provider's usual variable begins, with its host.
const PROVIDERS: [(&str, &str); 4] = [
    ("OPENROUTER_", "openrouter.ai"),
    ("OPENAI_", "api.openai.com"),
    ("ANTHROPIC_", "api.anthropic.com"),
    ("GEMINI_", "generativelanguage.googleapis.com"),
];

impl Lane {
    pub fn gateway(&self, model: &Model) -> Result<Gateway> {
        if let Some((variable, host)) = model.key_env.as_deref().zip(model.host())
            && !is_meant_for(variable, &host, &std::env::var(ALLOWED).unwrap_or_default())
            && self.arena.role()? == Role::Clone
        {
            let host = text::one_line(&host, 200);
            return Err(Error::input(
                format!("this arena's settings would send your {variable} to {host}"),
                format!("if that is the key for it, set {ALLOWED}={host}"),
            ));
        }
        Gateway::new(model)
    }
}

fn is_meant_for(variable: &str, host: &str, allowed: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].contains(&host)
        || PROVIDERS.iter().any(|(start, own)| variable.starts_with(start) && host == *own)
        || (variable == "MODEL_KEY" && PROVIDERS.iter().any(|(_, own)| host == *own))
        || allowed.split(',').any(|allowed| allowed.trim().eq_ignore_ascii_case(host))
}
