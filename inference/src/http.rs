//! The HTTP client of web sources and models.

use std::time::Duration;

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};
use url::{Host, Url};

/// An agent that trusts what the system trusts, follows no redirect, takes any status for an answer, and uses no proxy for this machine.
pub fn agent(url: &Url, timeout: Duration) -> Agent {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum ciphers, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let config = Agent::config_builder().timeout_global(Some(timeout)).max_redirects(0).http_status_as_error(false);
    let config = config.user_agent(concat!("Lore/", env!("CARGO_PKG_VERSION")));
    let config = config.tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    if is_local(url) { config.proxy(None) } else { config }.build().into()
}

pub(crate) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    }
}
