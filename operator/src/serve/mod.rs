//! What every replica answers over HTTP, whether it leads or not.

mod health;
mod metrics;
mod records;
mod snapshot;

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use axum::Router;
use tokio::net::TcpListener;

use crate::context::Context;

const MONITORING_PORT: u16 = 8080;
const RECORDS_PORT: u16 = 8081;

/// Returns only if a port cannot be opened.
pub async fn run(context: &Arc<Context>) -> std::io::Result<()> {
    let routes = health::routes(context.clone()).merge(metrics::routes(context.clone()));
    let records = records::routes(context.repository.endpoint().clone());
    tokio::try_join!(serve(MONITORING_PORT, routes), serve(RECORDS_PORT, records)).map(drop)
}

/// On both families of addresses, or on IPv4 where the node has no IPv6.
async fn serve(port: u16, routes: Router) -> std::io::Result<()> {
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    axum::serve(TcpListener::bind(&addresses[..]).await?, routes).await
}
