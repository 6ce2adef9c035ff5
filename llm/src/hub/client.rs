//! Requests to the hub, and its refusals put into words.

use std::{path::PathBuf, time::Duration};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::{
    Agent, Body,
    config::RedirectAuthHeaders,
    http::Response,
    tls::{RootCerts, TlsConfig},
};

use super::Hub;
use crate::{Error, ErrorKind, Result, files::names::HubName};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// A page lists a thousand files.
const MAX_PAGES: usize = 20;

/// An entry in a repository's listing.
#[derive(Deserialize)]
pub(super) struct RemoteFile {
    pub path: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    pub size: u64,
    /// Git's SHA-1 of the file or, for a large one, of its pointer.
    #[serde(default)]
    oid: String,
    pub lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
pub(super) struct LargeFile {
    /// The SHA-256 of the contents.
    oid: String,
}

impl RemoteFile {
    pub fn hash(&self) -> &str {
        self.lfs.as_ref().map_or(&self.oid, |large| &large.oid)
    }
}

/// Why a request failed, and whether that is worth another try.
pub(super) enum Failure {
    Passing(Error),
    Lasting(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Lasting(error.into())
    }
}

pub(super) fn network(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Network, message)
}

/// Tries until `attempt` succeeds, fails for good, or has failed three times with no new record in
/// the progress that it reports.
pub(super) fn retry<T>(
    mut attempt: impl FnMut(&mut u64) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let (mut record, mut failures) = (0, 0);
    loop {
        let mut reached = 0;
        let error = match attempt(&mut reached) {
            Ok(value) => return Ok(value),
            Err(Failure::Lasting(error)) => return Err(error),
            Err(Failure::Passing(error)) => error,
        };
        failures = if reached > record { 0 } else { failures + 1 };
        record = record.max(reached);
        if failures == 3 {
            return Err(error);
        }
        log::warn!("{error}; trying again");
        std::thread::sleep(Duration::from_millis(50 << (2 * failures)));
    }
}

/// Speaks to one repository.
pub(super) struct Client<'a> {
    hub: &'a Hub,
    pub name: &'a HubName,
    agent: Agent,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, name: &'a HubName) -> Self {
        let config = Agent::config_builder()
            .user_agent(concat!("siskin/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(STALL_TIMEOUT))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Self { hub, name, agent: config.build().new_agent() }
    }

    /// Every file on the main branch.
    pub fn list(&self) -> Result<Vec<RemoteFile>> {
        let HubName { owner, repository, .. } = self.name;
        let (mut files, mut query) = (Vec::new(), "recursive=true".to_owned());
        for _ in 0..MAX_PAGES {
            let route = format!("api/models/{owner}/{repository}/tree/main?{query}");
            let (page, next) = retry(|_| {
                let mut response = self.get(&route, 0)?;
                let page =
                    response.body_mut().read_to_vec().map_err(|error| self.unreachable(error))?;
                Ok((page, next_query(&response)))
            })?;
            let page: Vec<RemoteFile> = serde_json::from_slice(&page).map_err(|_| {
                network(format!(
                    "{} did not answer with a list of files; check HF_ENDPOINT, and whether the \
                     network wants you to sign in",
                    self.host()
                ))
            })?;
            files.extend(page.into_iter().filter(|entry| entry.kind == "file"));
            match next {
                Some(next) => query = next,
                None => return Ok(files),
            }
        }
        Err(network(format!("the repository's listing has more than {MAX_PAGES} pages")))
    }

    /// Asks for a file from `offset` on. The answer may hold all of it.
    pub fn open(
        &self,
        file: &RemoteFile,
        offset: u64,
    ) -> std::result::Result<Response<Body>, Failure> {
        const ESCAPED: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
        let HubName { owner, repository, .. } = self.name;
        let path = utf8_percent_encode(&file.path, ESCAPED);
        self.get(&format!("{owner}/{repository}/resolve/main/{path}"), offset)
    }

    /// Where Hugging Face's own tools would have put this file.
    pub fn shared_copy(&self, file: &RemoteFile) -> Option<PathBuf> {
        let HubName { owner, repository, .. } = self.name;
        let folder = self.hub.shared_cache.as_ref()?.join(format!("models--{owner}--{repository}"));
        let is_hash = file.hash().bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hash.then(|| folder.join("blobs").join(file.hash()))
    }

    fn get(&self, route: &str, offset: u64) -> std::result::Result<Response<Body>, Failure> {
        let mut request = self.agent.get(format!("{}/{route}", self.hub.endpoint));
        if let Some(token) = &self.hub.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        let response = request.call().map_err(|error| self.unreachable(error))?;
        if response.status().is_success() { Ok(response) } else { Err(self.refusal(&response)) }
    }

    /// The endpoint without any password in it.
    fn host(&self) -> &str {
        self.hub.endpoint.rsplit('@').next().unwrap_or_default()
    }

    fn unreachable(&self, error: ureq::Error) -> Failure {
        let host = self.host();
        match error {
            ureq::Error::Http(_) | ureq::Error::BadUri(_) => Failure::Lasting(network(format!(
                "cannot make a request to {host}; check that HF_ENDPOINT starts with https:// and \
                 that HF_TOKEN holds only the token"
            ))),
            error => Failure::Passing(network(format!(
                "cannot reach {host}: {error}; check the network"
            ))),
        }
    }

    fn refusal(&self, response: &Response<Body>) -> Failure {
        let HubName { owner, repository, .. } = self.name;
        let (status, host) = (response.status(), self.host());
        let is_gated =
            response.headers().get("x-error-code").is_some_and(|code| code == "GatedRepo");
        let advice = match (status.as_u16(), self.hub.token.is_some()) {
            _ if is_gated => &format!(
                "the model is gated; accept its terms at {host}/{owner}/{repository}, and set \
                 HF_TOKEN to a token of that account"
            ),
            // The hub does not tell a stranger whether a repository is private or absent.
            (401 | 403, false) => {
                "check the name and, if the model is private or gated, set HF_TOKEN"
            }
            (401 | 403, true) => {
                "check the name, and that HF_TOKEN is valid and may read the model"
            }
            (404, _) => "check the name",
            (429, _) => "wait a few minutes and try again",
            _ => "try again later",
        };
        let error = network(format!("{host} answered {status}: {advice}"));
        if status.is_server_error() { Failure::Passing(error) } else { Failure::Lasting(error) }
    }
}

/// The query of the next page. The rest of its address is ignored, since a mirror may pass on the
/// hub's own, and the token must not follow a link.
fn next_query(response: &Response<Body>) -> Option<String> {
    let links = response.headers().get("link")?.to_str().ok()?;
    let next = links.split(',').find(|link| link.contains(r#"rel="next""#))?;
    Some(next.split_once('?')?.1.split_once('>')?.0.into())
}
