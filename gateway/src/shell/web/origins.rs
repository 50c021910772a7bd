//! Rejects requests from other sites' pages.
//!
//! A browser sends a page's origin with every WebSocket, POST and cross-origin read. Checking the origin is not
//! enough, because of DNS rebinding: a site can point its own name at this machine, and its page then has the
//! gateway's origin. So a host name is accepted only if no site can own it, or if the operator has allowed it.

use std::net::IpAddr;
use std::str::FromStr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{HttpError, Shared, http_error};

/// A page's scheme, host and port, written as a browser would.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    scheme: String,
    authority: Authority,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Origin, &'static str> {
        let hint =
            "write it like https://play.example.com or http://localhost:5173, with no path or wildcard";
        let text = text.trim().to_ascii_lowercase();
        let (scheme, rest) = text.split_once("://").filter(|(scheme, _)| !scheme.is_empty()).ok_or(hint)?;
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let usual_port = if scheme == "https" { ":443" } else { ":80" };
        let authority: Authority = rest.strip_suffix(usual_port).unwrap_or(rest).parse().map_err(|_| hint)?;
        let is_plain = !rest.contains(['*', '@', ','])
            && (authority.port().is_some() || authority.host() == authority.as_str());
        if is_plain { Ok(Origin { scheme: scheme.to_owned(), authority }) } else { Err(hint) }
    }
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    headers.get(header::HOST)?.to_str().ok()?.parse().ok()
}

fn origin(headers: &HeaderMap) -> Option<Origin> {
    headers.get(header::ORIGIN)?.to_str().ok()?.parse().ok()
}

/// Whether a host always means the same address, regardless of DNS.
fn is_fixed(host: &Authority) -> bool {
    let name = host.host();
    name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

fn is_from_own_page(headers: &HeaderMap) -> bool {
    let host = host(headers).filter(is_fixed);
    origin(headers).is_some_and(|origin| Some(origin.authority) == host)
}

pub async fn check_host(State(web): Shared, request: Request, next: Next) -> Result<Response, HttpError> {
    let is_known = |host: Authority| {
        is_fixed(&host)
            || web
                .access
                .origins
                .iter()
                .any(|origin| origin.authority.host().eq_ignore_ascii_case(host.host()))
    };
    // Every browser sends a `Host` header, so a request without one is not from a page.
    if request.headers().contains_key(header::HOST) && !host(request.headers()).is_some_and(is_known) {
        let reason =
            "the viewer is served only at an IP address, at localhost, and at names given to --allow-origin";
        return Err(http_error(StatusCode::FORBIDDEN, reason));
    }
    Ok(next.run(request).await)
}

pub async fn check_origin(State(web): Shared, request: Request, next: Next) -> Result<Response, HttpError> {
    let headers = request.headers();
    let is_listed = origin(headers).is_some_and(|origin| web.access.origins.contains(&origin));
    let stated = headers.get(header::ORIGIN).cloned();
    let is_foreign =
        if stated.is_some() { !is_listed && !is_from_own_page(headers) } else { is_embedded(headers) };
    if is_foreign {
        let reason = "requests from another site's page are refused; name its origin with --allow-origin";
        return Err(http_error(StatusCode::FORBIDDEN, reason));
    }
    let mut response = if is_listed && request.method() == Method::OPTIONS {
        let allowed = [
            (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
        ];
        (StatusCode::NO_CONTENT, allowed).into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.extend(stated.filter(|_| is_listed).map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

/// Whether another site's page is loading the URL as an image, script or frame. Such requests have no `Origin`
/// header. Following a link is allowed.
fn is_embedded(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site" || site == "same-site")
        && headers.get("sec-fetch-dest").is_none_or(|destination| destination != "document")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_read_as_a_browser_would_write_it() {
        let read = |text: &str| text.parse::<Origin>();
        assert_eq!(
            read(" HTTPS://Play.Example.com:443/").unwrap(),
            read("https://play.example.com").unwrap()
        );
        assert_ne!(read("http://example.com").unwrap(), read("https://example.com").unwrap());
        assert_ne!(read("http://[::1]:8080").unwrap(), read("http://[::1]").unwrap());
        for text in
            ["null", "*", "example.com", "https://*.example.com", "http://a/b", "http://a:b", "http://u@a"]
        {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
