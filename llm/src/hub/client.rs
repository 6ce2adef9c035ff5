//! Requests to the hub, and its refusals put into words.

use std::{env, time::Duration};

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::{
    Agent, Body,
    http::{Response, Uri},
    tls::{RootCerts, TlsConfig},
};

use super::{
    Hub, network, proxy,
    retry::{Failure, asked_wait, retry},
};
use crate::{
    Result,
    files::{FileOptions, names::HubName},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// A page lists a thousand files.
const MAX_PAGES: usize = 20;
const MAX_REDIRECTS: usize = 10;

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

/// The HTTP client for one repository.
pub(super) struct Client<'a> {
    pub hub: &'a Hub,
    pub name: &'a HubName,
    pub options: &'a FileOptions,
    agent: Agent,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, name: &'a HubName, options: &'a FileOptions) -> Self {
        let config = Agent::config_builder()
            .user_agent(concat!("siskin/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(STALL_TIMEOUT))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Self { hub, name, options, agent: config.build().new_agent() }
    }

    /// Every file on the main branch.
    pub fn list(&self) -> Result<Vec<RemoteFile>> {
        let HubName { owner, repository, .. } = self.name;
        let (mut files, mut query) = (Vec::new(), "recursive=true".to_owned());
        for _ in 0..MAX_PAGES {
            let route = format!("api/models/{owner}/{repository}/tree/main?{query}");
            let (page, next) = retry(self.options, |_| {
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

    /// Redirects are followed here, since each address may need another proxy.
    fn get(&self, route: &str, offset: u64) -> std::result::Result<Response<Body>, Failure> {
        let parse = |url: String| url.parse::<Uri>().map_err(|_| self.unusable());
        let first = parse(format!("{}/{route}", self.hub.endpoint))?;
        let mut address = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let proxy = proxy::for_address(&address, |name| env::var(name).ok())?;
            let mut request = self.agent.get(&address).config().proxy(proxy).build();
            if let Some(token) = self.hub.token.as_ref().filter(|_| is_trusted(&address, &first)) {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            if offset > 0 {
                request = request.header("Range", format!("bytes={offset}-"));
            }
            let response = request.call().map_err(|error| self.unreachable(error))?;
            match response.headers().get("location").and_then(|location| location.to_str().ok()) {
                _ if response.status().is_success() => return Ok(response),
                Some(location) if response.status().is_redirection() => {
                    address = parse(resolve(&address, location))?;
                }
                _ => return Err(self.refusal(&response)),
            }
        }
        Err(network(format!("{} redirects without end; check HF_ENDPOINT", self.host())).into())
    }

    /// The endpoint without any password in it.
    fn host(&self) -> &str {
        self.hub.endpoint.rsplit('@').next().unwrap_or_default()
    }

    fn unusable(&self) -> Failure {
        Failure::Permanent(network(format!(
            "cannot make a request to {}; check that HF_ENDPOINT starts with https:// and that \
             HF_TOKEN holds only the token",
            self.host()
        )))
    }

    fn unreachable(&self, error: ureq::Error) -> Failure {
        match error {
            ureq::Error::Http(_) | ureq::Error::BadUri(_) => self.unusable(),
            error => Failure::Transient(network(format!(
                "cannot reach {}: {error}; check the network",
                self.host()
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
            (429, _) => "there were too many requests, so wait a while",
            _ => "try again later",
        };
        let error = network(format!("{host} answered {status}: {advice}"));
        match (status.as_u16(), asked_wait(response.headers(), Timestamp::now())) {
            (429, wait) | (503, wait @ Some(_)) => Failure::RateLimited(error, wait),
            (408 | 500.., _) => Failure::Transient(error),
            _ => Failure::Permanent(error),
        }
    }
}

/// Whether the token may go to an address: on the endpoint's host, and no less securely.
fn is_trusted(address: &Uri, endpoint: &Uri) -> bool {
    address.host() == endpoint.host()
        && (address.scheme() == endpoint.scheme() || address.scheme_str() == Some("https"))
}

/// Where a redirect from `base` leads.
fn resolve(base: &Uri, location: &str) -> String {
    let scheme = base.scheme_str().unwrap_or_default();
    let authority = base.authority().map_or("", |authority| authority.as_str());
    let folder = base.path().rsplit_once('/').unwrap_or_default().0;
    match location.split('/').next().unwrap_or_default() {
        "" if location.starts_with("//") => format!("{scheme}:{location}"),
        "" => format!("{scheme}://{authority}{location}"),
        first if first.ends_with(':') => location.into(),
        _ => format!("{scheme}://{authority}{folder}/{location}"),
    }
}

/// The query of the next page. The rest of its address is ignored, since a mirror may pass on the
/// hub's own, and the token must not follow a link.
fn next_query(response: &Response<Body>) -> Option<String> {
    let links = response.headers().get("link")?.to_str().ok()?;
    let next = links.split(',').find(|link| link.contains(r#"rel="next""#))?;
    Some(next.split_once('?')?.1.split_once('>')?.0.into())
}
