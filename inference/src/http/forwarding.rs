//! Plain http through a proxy, which is asked for the whole address. ureq knows only tunnels, and most proxies allow
//! those only to port 443.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, TcpConnector, Transport};
use ureq::{Agent, Error, Proxy};

/// `config` must keep no connection for a second request.
pub(super) fn agent(config: Config, proxy: &Proxy) -> Agent {
    let connector = ().chain(TcpConnector::default()).chain(Forwarder(proxy.clone()));
    Agent::with_parts(config, connector, Forwarder(proxy.clone()))
}

#[derive(Debug)]
struct Forwarder(Proxy);

impl Resolver for Forwarder {
    fn resolve(&self, _: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        DefaultResolver::default().resolve(self.0.uri(), config, timeout)
    }
}

impl<In: Transport> Connector<In> for Forwarder {
    type Out = Forwarded<In>;

    fn connect(&self, details: &ConnectionDetails, to_proxy: Option<In>) -> Result<Option<Self::Out>, Error> {
        let origin = format!("http://{}", details.uri.authority().map_or("", |authority| authority.as_str()));
        let login = self.0.username().map(|user| format!("{user}:{}", self.0.password().unwrap_or_default()));
        let header = login.map(|login| format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login)));
        Ok(to_proxy.map(|to_proxy| Forwarded { to_proxy, additions: Some([origin, header.unwrap_or_default()]) }))
    }
}

#[derive(Debug)]
struct Forwarded<In> {
    to_proxy: In,
    /// What goes before the request's path, and what goes after its first line, until that is sent.
    additions: Option<[String; 2]>,
}

impl<In: Transport> Transport for Forwarded<In> {
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some([origin, header]) = self.additions.take() else {
            return self.to_proxy.transmit_output(amount, timeout);
        };
        let (output, room) = (self.buffers().output()[..amount].to_vec(), self.buffers().output().len());
        let after = |mark| output.iter().position(|byte| *byte == mark).map_or(amount, |at| at + 1);
        let (path, end) = (after(b' '), after(b'\n'));
        let head = [&output[..path], origin.as_bytes(), &output[path..end], header.as_bytes(), &output[end..]].concat();
        head.chunks(room).try_for_each(|part| {
            self.buffers().output()[..part.len()].copy_from_slice(part);
            self.to_proxy.transmit_output(part.len(), timeout)
        })
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.to_proxy.buffers()
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.to_proxy.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.to_proxy.is_open()
    }
}
