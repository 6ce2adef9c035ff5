//! Listening, accepting, and letting go.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Router;
use hyper::Request;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::{select, time};

use super::Limits;
use super::signals::Signals;
use super::socket::Socket;
use crate::terminal;

/// The most that a connection buffers each way, which is also the limit on a request's headers.
const BUFFER_BYTES: usize = 64 << 10;

const BACKLOG: u32 = 1024;

pub fn bind(host: &str, port: u16) -> Result<TcpSocket> {
    let bind = || -> io::Result<_> {
        let addresses = (host.trim_matches(['[', ']']), port).to_socket_addrs()?;
        // More clients reach a name such as localhost by IPv4.
        let address = addresses.min_by_key(SocketAddr::is_ipv6);
        let address = address.ok_or(ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
        // This lets a restart have its port back. On Windows it would take a port that is in use.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok(socket)
    };
    bind().with_context(|| format!("cannot listen on {host} port {port} (see --host and --port)"))
}

pub fn listen(socket: TcpSocket) -> Result<TcpListener> {
    let address = socket.local_addr()?;
    socket.listen(BACKLOG).with_context(|| format!("cannot listen on {address} (see --port)"))
}

/// Answers until a signal comes, and then finishes the requests in hand.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    limits: &Limits,
    signals: &mut Signals,
) -> Result<()> {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits.timeout()).max_buf_size(BUFFER_BYTES);
    let room = Arc::new(Semaphore::new(limits.connections().min(Semaphore::MAX_PERMITS)));
    let open = GracefulShutdown::new();
    loop {
        let (stream, permit) = select! {
            accepted = accept(&listener, &room) => accepted?,
            () = signals.next() => break,
        };
        let socket = Socket::new(stream, limits.timeout());
        let (incoming, router) =
            (socket.incoming.clone(), TowerToHyperService::new(router.clone()));
        let for_requests = incoming.clone();
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().insert(for_requests.clone());
            router.call(request)
        });
        let connection = open.watch(http.serve_connection(TokioIo::new(socket), service));
        tokio::spawn(async move {
            select! {
                biased;
                // A connection that fails concerns only its client.
                _ = connection => {}
                () = incoming.hung_up() => {}
            }
            drop(permit);
        });
    }

    drop(listener);
    terminal::aside("stopping when the requests in hand are answered; signal again to stop now\n");
    select! {
        () = open.shutdown() => Ok(()),
        () = signals.next() => bail!("stopped before all requests were answered"),
    }
}

async fn accept(
    listener: &TcpListener,
    room: &Arc<Semaphore>,
) -> Result<(TcpStream, OwnedSemaphorePermit)> {
    let permit = room.clone().acquire_owned().await?;
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return Ok((stream, permit)),
            // The client has left already, or descriptors will be short until another does.
            Err(_) => time::sleep(Duration::from_millis(50)).await,
        }
    }
}
