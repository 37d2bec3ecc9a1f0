//! Who may ask for what, and what a browser may do with the answer.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;

/// With Trusted Types and no policy, a browser refuses to turn any string into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_POLICY),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// The token is the first part of every path. A cookie would also be sent to every other port of this machine.
pub async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    let mut response = if !is_for_loopback(&request) {
        (StatusCode::FORBIDDEN, "This page is served only as 127.0.0.1 or localhost.\n").into_response()
    } else if !bool::from(given.as_bytes().ct_eq(token.as_bytes())) {
        (StatusCode::FORBIDDEN, "Open the whole address that the command printed. It is new each time.\n")
            .into_response()
    } else if request.method() != Method::GET {
        (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET")], "This page is read-only.\n").into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Another site can point its own name at 127.0.0.1. The port is free to differ, as it does through `ssh -L`.
fn is_for_loopback(request: &Request) -> bool {
    let authority = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| matches!(authority.host(), "127.0.0.1" | "localhost"))
}
