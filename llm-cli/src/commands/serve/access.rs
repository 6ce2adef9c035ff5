//! Who may use the server.
//!
//! Any web page can make its reader's browser call a server on their machine. A page of another
//! site shows in `Origin`, and one whose name has been pointed at this machine shows in `Host`.

use std::net::IpAddr;
use std::time::Duration;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::error::{ApiError, Result};
use crate::options::WrongUsage;

const ANY: &str = "*";
const FILES: &str = "file://";

/// The origin that browsers give to files, but also to any site's sandboxed frames.
const NULL: &str = "null";

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub struct AccessOptions {
    /// The key that clients must send; in the variable, other users cannot see it
    #[arg(long, value_name = "KEY", env = "SISKIN_API_KEY", hide_env_values = true)]
    api_key: Option<String>,

    /// Sites whose pages may call the server, such as https://example.com, file://, app://* or *
    #[arg(long, value_name = "ORIGIN,...", value_delimiter = ',', value_parser = parse_origin)]
    cors_origins: Vec<String>,

    /// Names by which clients may reach the server, beside localhost and addresses, or *
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = parse_host)]
    allowed_hosts: Vec<String>,
}

/// An origin as a browser would write it, or `SCHEME://` for all the pages of an app's own scheme.
fn parse_origin(text: &str) -> std::result::Result<String, &'static str> {
    let origin = text.trim().to_ascii_lowercase();
    if [ANY, NULL].contains(&origin.as_str()) {
        return Ok(origin);
    }
    let wrong =
        "expected a scheme and a host, such as http://localhost:3000, or file:// or app://*";
    let (scheme, site) = origin.split_once("://").ok_or(wrong)?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    let usual_port = match scheme {
        "http" => ":80",
        "https" => ":443",
        _ => "",
    };
    match site.trim_end_matches('/') {
        _ if !is_scheme => Err(wrong),
        "" | ANY if usual_port.is_empty() => Ok(format!("{scheme}://")),
        _ if scheme == "file" => Err("browsers do not say which file calls; write file:// for all"),
        site if site.parse::<Authority>().is_ok() && !site.contains('*') => {
            Ok(format!("{scheme}://{}", site.strip_suffix(usual_port).unwrap_or(site)))
        }
        _ => Err(wrong),
    }
}

fn parse_host(text: &str) -> std::result::Result<String, &'static str> {
    let name = host_name(text.trim()).filter(|name| name == ANY || !name.contains('*'));
    name.ok_or("expected a name, such as llm.example.com")
}

/// Leaves out the port, and what else does not tell one host from another.
fn host_name(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok()?;
    Some(authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase())
}

pub struct Access {
    key: Option<String>,
    origins: Vec<String>,
    hosts: Vec<String>,
}

impl Access {
    pub fn new(options: &AccessOptions, listening_on: &str) -> anyhow::Result<Self> {
        // A key that was read from a file often brings its line's end.
        let key = options.api_key.as_deref().map(|key| key.trim().to_owned());
        if key
            .as_ref()
            .is_some_and(|key| key.is_empty() || !key.bytes().all(|b| b.is_ascii_graphic()))
        {
            let rule = "the API key must be ASCII with no spaces, and not empty";
            return Err(WrongUsage(rule).into());
        }
        let hosts = options.allowed_hosts.iter().cloned().chain(host_name(listening_on)).collect();
        Ok(Self { key, origins: options.cors_origins.clone(), hosts })
    }

    pub fn needs_key(&self) -> bool {
        self.key.is_some()
    }

    /// Whether a list that seems to name only local pages lets every site in.
    pub fn admits_null_origin(&self) -> bool {
        self.origins.iter().any(|entry| entry == FILES || entry == NULL)
    }

    pub fn check_key(&self, headers: &HeaderMap) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let credentials = text(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let sent =
            [bearer.map(|(_, sent)| sent), text(headers, HeaderName::from_static("x-api-key"))];
        let is_right = |sent: &&str| sent.trim().as_bytes().ct_eq(key.as_bytes()).into();
        let fault = match sent {
            _ if sent.iter().flatten().any(is_right) => return Ok(()),
            [Some(_), _] | [_, Some(_)] => "the API key is wrong",
            _ => "this server needs an API key, sent as `Authorization: Bearer KEY`",
        };
        Err(ApiError::new(StatusCode::UNAUTHORIZED, fault))
    }

    /// Browsers always send `Host`, so a request without one passes.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<()> {
        let fault = match (text(headers, HOST), text(headers, ORIGIN)) {
            (Some(host), _) if !self.is_ours(host) => {
                format!("the host {host:?} is not among the server's --allowed-hosts")
            }
            (host, Some(origin)) if !self.may_call(origin, host) => {
                format!("the origin {origin:?} is not among the server's --cors-origins")
            }
            _ => return Ok(()),
        };
        Err(ApiError::new(StatusCode::FORBIDDEN, fault))
    }

    /// Tells browsers that a page may read its answers. It belongs behind [`Self::check_site`],
    /// since it agrees to any origin that reaches it.
    pub fn cors() -> CorsLayer {
        CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .allow_private_network(true)
            .expose_headers([RETRY_AFTER])
            .max_age(Duration::from_secs(600))
    }

    fn is_ours(&self, host: &str) -> bool {
        host_name(host).is_some_and(|name| {
            name == "localhost" || name.parse::<IpAddr>().is_ok() || lists(&self.hosts, &name)
        })
    }

    fn may_call(&self, origin: &str, host: Option<&str>) -> bool {
        let site = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        let is_own_page =
            site.zip(host).is_some_and(|(site, host)| site.eq_ignore_ascii_case(host));
        let origin = origin.to_ascii_lowercase();
        let scheme = origin.split_inclusive("://").next().unwrap_or_default();
        is_own_page
            || lists(&self.origins, &origin)
            || lists(&self.origins, if origin == NULL { FILES } else { scheme })
    }
}

fn lists(allowed: &[String], name: &str) -> bool {
    allowed.iter().any(|entry| entry == ANY || entry == name)
}

/// A value that is not text counts as present, and empty.
fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
