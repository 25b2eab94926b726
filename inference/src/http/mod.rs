//! The HTTP client of web sources, models and their downloads.

mod forwarding;
mod proxy;

use std::time::Duration;

use lore_base::Result;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, ProxyProtocol};
use url::{Host, Url};

/// An agent for `url`, through the proxy that the environment names for it. It trusts what the system trusts, follows no
/// redirect, and takes any status for an answer.
pub fn agent(url: &Url, timeout: Duration) -> Result<Agent> {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum ciphers, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let config = Agent::config_builder().timeout_global(Some(timeout)).max_redirects(0).http_status_as_error(false);
    let config = config.user_agent(concat!("Lore/", env!("CARGO_PKG_VERSION")));
    let config = config.tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    Ok(match proxy::for_address(url)? {
        Some(proxy) if url.scheme() == "http" && proxy.protocol() == ProxyProtocol::Http => {
            forwarding::agent(config.proxy(None).max_idle_connections(0).build(), &proxy)
        }
        proxy => config.proxy(proxy).build().into(),
    })
}

/// Why a request failed, with the setting to look at if that is a proxy or a certificate.
pub fn explained(error: &ureq::Error) -> String {
    let said = error.to_string();
    let hint = match error {
        ureq::Error::ConnectProxyFailed(_) => "; check https_proxy, and the password in it",
        _ if said.contains("CaUsedAsEndEntity") => "; the server needs a certificate that is not marked as a CA",
        _ if said.contains("certificate") && cfg!(target_os = "linux") => {
            "; SSL_CERT_FILE can name the certificates to trust"
        }
        _ => "",
    };
    said + hint
}

pub(crate) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    }
}
