//! Which proxy a request goes through, by the rules of the hub's own client.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::{Proxy, ProxyProtocol, http::Uri};

use super::client::network;
use crate::Result;

/// The proxy for an address, given a way to read the environment's variables.
pub(super) fn for_address(
    address: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>> {
    // The name in lower case wins, even if its value is empty.
    let setting = |kind: &str| {
        let name = format!("{kind}_proxy");
        let mut names = [name.clone(), name.to_uppercase()].into_iter();
        let found = names.find_map(|name| Some((variable(&name)?, name)));
        found.filter(|(value, _)| !value.trim().is_empty())
    };
    let exceptions = setting("no").unwrap_or_default().0;
    if exceptions.split(',').any(|exception| covers(exception.trim(), address)) {
        return Ok(None);
    }
    let Some((value, name)) = address.scheme_str().and_then(setting).or_else(|| setting("all"))
    else {
        return Ok(None);
    };
    // The value is never shown, since it may hold a password.
    match Proxy::new(value.trim()) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        Ok(_) => Err(network(format!(
            "{name} names a SOCKS proxy, which is not supported; set HTTPS_PROXY to an HTTP proxy"
        ))),
        Err(_) => Err(network(format!("{name} is not a proxy's address; write http://HOST:PORT"))),
    }
}

/// Whether an entry of `NO_PROXY` applies to an address.
fn covers(exception: &str, address: &Uri) -> bool {
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let ip = host.parse::<IpAddr>().ok();
    if let Ok(range) = exception.parse().or_else(|_| exception.parse::<IpAddr>().map(IpNet::from)) {
        return ip.is_some_and(|ip| IpNet::contains(&range, &ip));
    }
    let Ok(pattern) = exception.to_lowercase().parse::<Uri>() else { return false };
    let Some(name) = pattern.host().map(|name| name.trim_matches(['[', ']'])) else {
        return exception == "*";
    };
    let is_host = match name.trim_start_matches('*') {
        domain if domain.starts_with('.') => host.ends_with(domain),
        domain => host == domain || host.ends_with(&format!(".{domain}")),
    };
    let usual_port = if address.scheme_str() == Some("http") { 80 } else { 443 };
    is_host
        && pattern.scheme().is_none_or(|scheme| Some(scheme) == address.scheme())
        && pattern.port_u16().is_none_or(|port| port == address.port_u16().unwrap_or(usual_port))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The host of the proxy, or `direct`. The settings are separated by semicolons.
    fn route(address: &str, settings: &str) -> Result<String> {
        let variable = |name: &str| {
            let mut settings = settings.split(';').filter_map(|it| it.split_once('='));
            settings.find(|(key, _)| *key == name).map(|(_, value)| value.into())
        };
        let proxy = for_address(&address.parse().unwrap(), variable)?;
        Ok(proxy.map_or("direct".into(), |proxy| proxy.host().into()))
    }

    /// The answers in these two tests are those of httpx, which the hub's client uses.
    #[test]
    fn the_most_particular_variable_wins() {
        let cases = [
            ("https://hub.test", "ALL_PROXY=socks5://a;HTTPS_PROXY=http://b:8080", "b"),
            ("https://hub.test", "all_proxy=a;HTTPS_PROXY=b", "b"),
            ("https://hub.test", "ALL_PROXY=a;HTTP_PROXY=b", "a"),
            ("https://hub.test", "HTTP_PROXY=a", "direct"),
            ("http://hub.test", "HTTPS_PROXY=a", "direct"),
            ("http://hub.test", "ALL_PROXY=a;HTTPS_PROXY=b;HTTP_PROXY=c", "c"),
            ("https://hub.test", "HTTPS_PROXY=a;https_proxy=b", "b"),
            ("https://hub.test", "HTTPS_PROXY=a;https_proxy=", "direct"),
            ("https://hub.test", "HTTPS_PROXY=;ALL_PROXY=a", "a"),
            ("https://hub.test", "HTTPS_PROXY=a;NO_PROXY=*;no_proxy=other", "a"),
        ];
        for (address, settings, expected) in cases {
            assert_eq!(route(address, settings).unwrap(), expected, "{address} with {settings}");
        }
    }

    #[test]
    fn no_proxy_names_domains_ports_and_networks() {
        let cases = [
            ("https://hub.test", "other, *", "direct"),
            ("https://hub.test", "other, HUB.test", "direct"),
            ("https://cdn.hub.test", "hub.test", "direct"),
            ("https://myhub.test", "hub.test", "a"),
            ("https://cdn.hub.test", ".hub.test", "direct"),
            ("https://cdn.hub.test", "*.hub.test", "direct"),
            ("https://hub.test", ".hub.test", "a"),
            ("https://hub.test:8443", "hub.test:8443", "direct"),
            ("https://hub.test", "hub.test:8443", "a"),
            ("https://hub.test", "https://hub.test", "direct"),
            ("https://hub.test", "http://hub.test", "a"),
            ("http://192.0.2.7:81", "192.0.2.0/24", "direct"),
            ("http://192.0.2.7:81", "192.0.2.7", "direct"),
            ("http://192.0.2.7:81", "192.0.2.8,,", "a"),
            ("http://[::1]:81", "::1", "direct"),
            ("http://[::1]:81", "[::1]:81", "direct"),
        ];
        for (address, exceptions, expected) in cases {
            let settings = format!("ALL_PROXY=a;NO_PROXY={exceptions}");
            assert_eq!(route(address, &settings).unwrap(), expected, "{address} with {settings}");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_not_bypassed() {
        for (settings, words) in [
            ("ALL_PROXY=socks5://me:secret@a", "ALL_PROXY names a SOCKS"),
            ("https_proxy=ftp://me:secret@a", "https_proxy is not"),
        ] {
            let message = route("https://hub.test", settings).unwrap_err().to_string();
            assert!(message.contains(words) && !message.contains("secret"), "{message}");
        }
    }
}
