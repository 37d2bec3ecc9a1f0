//! Serves the page and its data on loopback.

use std::{
    io::{self, Write},
    net::Ipv4Addr,
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    middleware,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use jiff::Timestamp;
use serde_json::json;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use uuid::Uuid;

use crate::{
    Error, Source,
    api::{self, Selector, Topic},
    assets,
    guard::guard,
};

/// The flags that both commands have.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The port to listen on, at 127.0.0.1. By default, any that is free.
    #[arg(long)]
    port: Option<u16>,
}

/// Prints the page's address, and serves it until the process is told to end.
pub async fn serve(source: impl Source, options: &Options) -> io::Result<()> {
    let port = options.port.unwrap_or(0);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
        io::Error::new(error.kind(), format!("cannot listen on 127.0.0.1:{port}: {error}. Choose another --port"))
    })?;
    // Returning, and not dying of the signal, lets the caller stop a database that it has started.
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let token = Uuid::new_v4().simple().to_string();
    eprintln!("Showing {}. Whoever has this address sees it too. Ctrl-C ends it.", source.name());
    writeln!(io::stdout(), "http://{}/{token}/", listener.local_addr()?)?;
    tokio::select! {
        ended = axum::serve(listener, router(source, &token)).into_future() => ended,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

fn router<S: Source>(source: S, token: &str) -> Router {
    Router::new()
        .route("/{token}", get(async |Path(token): Path<String>| Redirect::to(&format!("/{token}/"))))
        .route("/{token}/", get(async || file("index.html")))
        .route("/{token}/{file}", get(async |Path((_, name)): Path<(String, String)>| file(&name)))
        .route("/{token}/api/{topic}", get(data::<S>))
        .with_state(Arc::new(source))
        .layer(middleware::from_fn_with_state(Arc::<str>::from(token), guard))
}

fn file(name: &str) -> Response {
    match assets::find(name) {
        Some((media_type, text)) => ([(header::CONTENT_TYPE, media_type)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn data<S: Source>(
    State(source): State<Arc<S>>,
    Path((_, topic)): Path<(String, Topic)>,
    Query(selector): Query<Selector>,
) -> Response {
    let answer = api::answer(&*source, topic, &selector).await;
    let mut body = json!({"source": source.name(), "now": Timestamp::now()});
    let status = match answer {
        Ok(data) => {
            body["data"] = data;
            StatusCode::OK
        }
        Err(error) => {
            body["error"] = error.to_string().into();
            match error {
                Error::NotFound(_) => StatusCode::NOT_FOUND,
                Error::Forbidden(_) => StatusCode::FORBIDDEN,
                Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            }
        }
    };
    (status, Json(body)).into_response()
}
