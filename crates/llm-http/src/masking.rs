//! No failure that leaves the transport contains the key, even if the provider echoes it.
//! Failures are logged and printed, so this mends a breach rather than reporting it.

use seam_session::Failure;
use seam_wire::Endpoint;

/// A shorter key is a placeholder, and masking it would only garble the message.
const MIN_SECRET_BYTES: usize = 8;

pub(crate) struct KeyStaysSecret(Vec<String>);

impl KeyStaysSecret {
    /// A gateway's key can be in any header that the user has added, after a word like `Bearer`.
    pub(crate) fn of(endpoint: &Endpoint) -> Self {
        let added =
            endpoint.headers.iter().filter_map(|(_, value)| value.split_whitespace().last());
        let secrets = endpoint.key.as_deref().into_iter().chain(added);
        Self(secrets.filter(|secret| secret.len() >= MIN_SECRET_BYTES).map(String::from).collect())
    }

    pub(crate) fn mask(&self, mut failure: Failure) -> Failure {
        for secret in &self.0 {
            if failure.message.contains(secret) {
                tracing::debug!("the provider has echoed the key");
                failure.message = failure.message.replace(secret, "[key]");
            }
        }
        failure
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_an_echoed_key() {
        let mut endpoint = Endpoint::new("api", "url");
        endpoint.key = Some("sk-dummy-1".into());
        endpoint.headers.push(("x-gate".into(), "Bearer sk-dummy-2".into()));
        let masked =
            KeyStaysSecret::of(&endpoint).mask(Failure::new("AUTH", "bad sk-dummy-1, sk-dummy-2"));
        assert_eq!(masked.message, "bad [key], [key]");
    }
}
