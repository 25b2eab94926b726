//! Requests to the hub, or to the mirror that `HF_ENDPOINT` names.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use lore_base::{Code, Error, Result};
use ureq::Body;
use ureq::http::{Method, Request, Response};
use url::Url;

use super::cache::{Digest, hub_home};
use super::{failed, variable};
use crate::embed::{LARGE_FILES, SMALL_FILES, lacks};
use crate::http::{agent, explained};

/// A download that takes longer goes on with another request.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;
/// A download ends after this many requests in a row that bring nothing new.
const MAX_STALLS: usize = 3;
const MAX_FILE_BYTES: u64 = 8 << 30;
const TRY_AGAIN: &str = "Run it again, and it goes on from where it stopped. HF_ENDPOINT names a mirror";

pub(super) struct Remote {
    pub name: &'static str,
    pub size: Option<u64>,
    pub digest: Option<Digest>,
}

pub(super) struct Client<'a> {
    model: &'a str,
    endpoint: Url,
    token: Option<String>,
    timeout: Duration,
    pub is_offline: bool,
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

impl<'a> Client<'a> {
    pub(super) fn new(model: &'a str, timeout: Option<Duration>) -> Result<Self> {
        let endpoint = Url::parse(variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co"));
        let endpoint = endpoint.ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            Error::new(
                Code::InvalidUserConfig,
                "HF_ENDPOINT is not a web address",
                "Begin it with https://, or unset it",
            )
        })?;
        let saved = || {
            fs::read_to_string(variable("HF_TOKEN_PATH").map(Into::into).or_else(|| Some(hub_home()?.join("token")))?)
                .ok()
        };
        let is_offline =
            variable("HF_HUB_OFFLINE").is_some_and(|on| ["1", "on", "yes", "true"].contains(&&*on.to_lowercase()));
        let token =
            variable("HF_TOKEN").or_else(saved).map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Ok(Self { model, endpoint, token, timeout: timeout.unwrap_or(TIMEOUT), is_offline })
    }

    pub(super) fn host(&self) -> &str {
        self.endpoint.host_str().unwrap_or_default()
    }

    pub(super) fn refuse_if_offline(&self) -> Result<()> {
        if self.is_offline {
            let cause = format!("{} is not whole in the hub's cache, and HF_HUB_OFFLINE is set", self.model);
            return Err(failed(cause, "Unset it to fetch the model, or give --model a folder"));
        }
        Ok(())
    }

    /// The newest commit, and those of its files that are needed. The small ones come first.
    pub(super) fn list(&self) -> Result<(String, Vec<Remote>)> {
        self.refuse_if_offline()?;
        let (mut commit, mut files) = (None, Vec::new());
        for name in SMALL_FILES.into_iter().chain(LARGE_FILES) {
            let response = self.request(Method::HEAD, commit.as_deref().unwrap_or("main"), name, 0)?;
            match response.status().as_u16() {
                404 if LARGE_FILES.contains(&name) => return Err(lacks(name)),
                404 if !files.is_empty() => continue,
                400.. => return Err(self.refusal(&response)),
                _ => {}
            }
            commit =
                commit.or_else(|| header(&response, "x-repo-commit").and_then(Digest::parse).map(|commit| commit.0));
            let own = |name| header(&response, name).filter(|_| response.status().is_success());
            let size = header(&response, "x-linked-size").or(own("content-length")).and_then(|size| size.parse().ok());
            let tag = header(&response, "x-linked-etag").or(own("etag"));
            let digest = tag.and_then(|tag| Digest::parse(tag.trim_start_matches("W/").trim_matches('"')));
            files.push(Remote { name, size, digest });
        }
        Ok((commit.unwrap_or_else(|| "main".into()), files))
    }

    /// Completes the file at `path`, of which a start may be there. `progress` is given its length as it grows.
    pub(super) fn download(&self, commit: &str, file: &Remote, path: &Path, progress: &dyn Fn(u64)) -> Result<()> {
        let length = || fs::metadata(path).map_or(0, |found| found.len());
        let (mut longest, mut stalls) = (length(), 0);
        while file.size.is_none_or(|size| length() < size) {
            let fault = match self.request(Method::GET, commit, file.name, length()) {
                // The server has nothing past what is here.
                Ok(response) if response.status() == 416 => break,
                Ok(response) if response.status().is_success() => match self.receive(response, file, path, progress) {
                    Ok(()) if file.size.is_none_or(|size| length() >= size) => break,
                    Ok(()) => failed(format!("{} sent only a part of {}", self.host(), file.name), TRY_AGAIN),
                    Err(error) => error,
                },
                Ok(response) if response.status().is_server_error() => self.refusal(&response),
                Ok(response) => return Err(self.refusal(&response)),
                Err(error) => error,
            };
            (stalls, longest) = if length() > longest { (0, length()) } else { (stalls + 1, longest) };
            if stalls == MAX_STALLS || fault.code == Code::StorageError {
                return Err(fault);
            }
            std::thread::sleep(Duration::from_millis(250) * stalls as u32);
        }
        Ok(())
    }

    fn receive(&self, response: Response<Body>, file: &Remote, path: &Path, progress: &dyn Fn(u64)) -> Result<()> {
        let (goes_on, cannot_write) = (response.status() == 206, |error| Error::storage("write", path, &error));
        let opened = File::options().create(true).write(true).append(goes_on).truncate(!goes_on).open(path);
        let mut partial = opened.map_err(cannot_write)?;
        let (mut length, mut buffer) = (partial.metadata().map_err(cannot_write)?.len(), vec![0; 1 << 16]);
        let mut body =
            response.into_body().into_reader().take(file.size.unwrap_or(MAX_FILE_BYTES).saturating_sub(length));
        let broke_off =
            |error| failed(format!("fetching {} from {} broke off: {error}", file.name, self.host()), TRY_AGAIN);
        while let count @ 1.. = body.read(&mut buffer).map_err(broke_off)? {
            partial.write_all(&buffer[..count]).map_err(cannot_write)?;
            length += count as u64;
            progress(length);
        }
        partial.sync_all().map_err(cannot_write)
    }

    /// A HEAD stops at a redirect that says what the file is. The token goes only to the endpoint itself.
    fn request(&self, method: Method, revision: &str, name: &str, from: u64) -> Result<Response<Body>> {
        let mut url = self.endpoint.clone();
        url.set_path(&format!(
            "{}/{}/resolve/{revision}/{name}",
            self.endpoint.path().trim_end_matches('/'),
            self.model
        ));
        let unreachable = |error: &dyn std::fmt::Display| {
            failed(
                format!("{} cannot be reached: {error}", self.host()),
                "Check the network, any proxy, and HF_ENDPOINT",
            )
        };
        for _ in 0..MAX_REDIRECTS {
            let mut request =
                Request::builder().method(&method).uri(url.as_str()).header("accept-encoding", "identity");
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.endpoint.origin()) {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if from > 0 {
                request = request.header("range", format!("bytes={from}-"));
            }
            let request = request.body(()).map_err(|error| unreachable(&error))?;
            let response = agent(&url, self.timeout)?.run(request).map_err(|error| unreachable(&explained(&error)))?;
            let is_described = method == Method::HEAD && header(&response, "x-linked-size").is_some();
            match header(&response, "location").filter(|_| response.status().is_redirection() && !is_described) {
                Some(next) => url = url.join(next).map_err(|error| unreachable(&error))?,
                None => return Ok(response),
            }
        }
        Err(unreachable(&"it redirects without end"))
    }

    fn refusal(&self, response: &Response<Body>) -> Error {
        let (host, model) = (self.host(), self.model);
        match response.status().as_u16() {
            status @ (401 | 403 | 404) => failed(
                format!("{host} has no model {model} that you may fetch (status {status})"),
                "Check the name. For a private or gated model, set HF_TOKEN",
            ),
            status => failed(format!("{host} answered with status {status}"), TRY_AGAIN),
        }
    }
}
