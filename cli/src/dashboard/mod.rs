//! The dashboard's server: a read-only front end over the same use cases, on loopback only.
//!
//! Each request opens the vault and closes it again, so no lock is held between requests.

mod assets;
mod guard;
mod resumption;
mod routes;
mod token;

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use lore_app::context::Context;
use lore_app::vault::Snapshot;
use lore_engine::{Code, Error, Result};
use serde::Serialize;

use self::token::{Admission, Token};

/// What the usage figures cover, unless a request says otherwise.
#[derive(Clone, Copy)]
pub(crate) struct Days {
    pub window: u32,
    pub cold: Option<u32>,
}

#[derive(Serialize)]
pub(crate) struct Listening {
    pub url: String,
    pub root: PathBuf,
    tracking: &'static str,
}

pub(crate) struct Dashboard {
    listener: TcpListener,
    origin: String,
    token: Token,
    root: PathBuf,
    days: Days,
}

impl Dashboard {
    pub(crate) fn bind(context: &Context, host: &str, port: u16, days: Days) -> Result<(Self, Listening)> {
        let (address, name): (IpAddr, _) = match host {
            "127.0.0.1" | "localhost" => (Ipv4Addr::LOCALHOST.into(), host),
            "::1" => (Ipv6Addr::LOCALHOST.into(), "[::1]"),
            _ => {
                let cause = format!("the dashboard does not encrypt, so it will not listen on `{host}`");
                return Err(Error::invalid(
                    cause,
                    "Use 127.0.0.1, ::1 or localhost; from another machine, forward the port over SSH",
                ));
            }
        };
        let root = Snapshot::open(context)?.root();
        let failed = |error: std::io::Error| match error.kind() {
            ErrorKind::AddrInUse => Error::new(
                Code::Conflict,
                format!("port {port} is in use"),
                "Stop what uses it, or choose another with --port",
            ),
            _ => Error::invalid(format!("cannot listen on {name}:{port}: {error}"), "Choose another --port or --host"),
        };
        let listener = TcpListener::bind((address, port)).map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let (origin, token) = (format!("http://{name}:{port}"), Token::new(context, &root, port)?);
        let listening = Listening { url: token.url(&origin), root: root.clone(), tracking: "local" };
        Ok((Self { listener, origin, token, root, days }, listening))
    }

    /// An address that works once, for a browser that is started with it.
    pub(crate) fn url_for_launch(&mut self) -> Result<String> {
        self.token.url_for_launch(&self.origin)
    }

    /// Serves until the process is stopped.
    pub(crate) fn serve(self) -> Result<()> {
        let Self { listener, token, root, days, .. } = self;
        let token = Arc::new(token);
        let answer = move |request: Request| async move {
            if let Some(refusal) = guard::refusal(&request) {
                return guard::sealed(refusal);
            }
            let admission = token.admit(&request);
            if matches!(admission, Admission::Refused) {
                return guard::sealed(token.refusal());
            }
            let (uri, key) = (request.uri().clone(), token.resumption.key.clone());
            let work = move || routes::answer(&Context::new(Some(root), "dashboard".into()), &uri, days, &key);
            let answered = tokio::task::spawn_blocking(work).await;
            let mut response = answered.unwrap_or_else(|panic| routes::failure(&Error::internal(panic)));
            if matches!(admission, Admission::First) {
                token.set_cookie(&mut response);
            }
            guard::sealed(response)
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        let served = runtime.block_on(async {
            listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(listener)?, Router::new().fallback(answer)).await
        });
        served.map_err(Error::internal)
    }
}
