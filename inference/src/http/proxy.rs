//! Which proxy an address goes through. The variables are those of curl.

use std::net::IpAddr;

use lore_base::{Code, Error, Result};
use ureq::Proxy;
use url::{Host, Url};

/// The name that is set, in lower case or else in upper, and its value.
fn variable(name: &str) -> Option<(String, String)> {
    let set = |name: String| std::env::var(&name).ok().filter(|value| !value.trim().is_empty()).map(|it| (name, it));
    set(name.into()).or_else(|| set(name.to_uppercase()))
}

/// A proxy that cannot be used is an error, since to go round it could be a leak.
pub(super) fn for_address(url: &Url) -> Result<Option<Proxy>> {
    let exempts = |(_, list): (String, String)| url.host().is_some_and(|host| is_listed(&list, &host));
    let named = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
    let Some((name, address)) = named.filter(|_| !super::is_local(url) && !variable("no_proxy").is_some_and(exempts))
    else {
        return Ok(None);
    };
    // The value may hold a password, so it is not repeated.
    let address = if address.contains("://") { address.trim().into() } else { format!("http://{}", address.trim()) };
    // ureq would take a bad port for none.
    Url::parse(&address).ok().and_then(|_| Proxy::new(&address).ok()).map(Some).ok_or_else(|| {
        let next_step = "Give it as http://host:port, or with https, socks4, socks4a, socks5 or socks5h";
        Error::new(Code::InvalidUserConfig, format!("{name} is not the address of a proxy"), next_step)
    })
}

fn is_listed(list: &str, host: &Host<&str>) -> bool {
    let covers = |entry: &str| match host {
        Host::Ipv4(address) => is_in_range((*address).into(), entry),
        Host::Ipv6(address) => is_in_range((*address).into(), entry),
        Host::Domain(name) => {
            let domain = entry.trim_matches('.').to_lowercase();
            !domain.is_empty() && format!(".{}", name.trim_end_matches('.')).ends_with(&format!(".{domain}"))
        }
    };
    list.trim() == "*" || list.split([',', ' ']).any(covers)
}

/// `range` is an address, or one with the length of its prefix.
fn is_in_range(address: IpAddr, range: &str) -> bool {
    let (start, prefix) = range.split_once('/').map_or((range, None), |(start, bits)| (start, Some(bits)));
    let (differing, width) = match (address, start.parse()) {
        (IpAddr::V4(a), Ok(IpAddr::V4(b))) => (u128::from(a.to_bits() ^ b.to_bits()) << 96, 32),
        (IpAddr::V6(a), Ok(IpAddr::V6(b))) => (a.to_bits() ^ b.to_bits(), 128),
        _ => return false,
    };
    prefix.map_or(Ok(width), str::parse).is_ok_and(|bits| bits <= width && differing.leading_zeros() >= bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_subdomains_and_ranges() {
        let list = "Example.org, .corp.test,10.2.0.0/16,192.0.2.7,fd00::/8";
        let is_exempt = |host| is_listed(list, &Url::parse(&format!("http://{host}")).unwrap().host().unwrap());
        for host in ["example.org", "a.b.example.org.", "corp.test", "10.2.9.1", "192.0.2.7", "[fd12::1]"] {
            assert!(is_exempt(host), "{host}");
        }
        for host in ["myexample.org", "example.org.test", "10.3.0.1", "192.0.2.70", "[fe80::1]"] {
            assert!(!is_exempt(host), "{host}");
        }
    }
}
