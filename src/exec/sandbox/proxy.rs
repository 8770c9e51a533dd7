//! An HTTP proxy to a list of domains: the one way out of a sandbox that has only loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::http::Uri;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const POLL: Duration = Duration::from_millis(10);

/// It stops accepting when dropped.
pub struct Proxy {
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
}

impl Proxy {
    /// `listener` is on the sandbox's loopback, while our own connections are the person's.
    pub fn serve(listener: TcpListener, domains: Vec<String>) -> io::Result<Self> {
        let proxy = Self { address: listener.local_addr()?, is_closed: Arc::default() };
        let is_closed = Arc::clone(&proxy.is_closed);
        listener.set_nonblocking(true)?;
        thread::spawn(move || {
            while !is_closed.load(Ordering::Relaxed) {
                let domains = domains.clone();
                match listener.accept() {
                    Ok((client, _)) => drop(thread::spawn(move || relay(client, &domains))),
                    Err(_) => thread::sleep(POLL),
                }
            }
        });
        Ok(proxy)
    }

    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let url = format!("http://{}", self.address);
        let proxies = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
        let direct = ["no_proxy", "NO_PROXY"].map(|name| (name, "localhost,127.0.0.1,::1".into()));
        let node = ("NODE_USE_ENV_PROXY", "1".into());
        proxies.map(|name| (name, url.clone())).into_iter().chain(direct).chain([node]).collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }
}

fn relay(mut client: TcpStream, domains: &[String]) -> io::Result<()> {
    client.set_nonblocking(false)?;
    let mut from_client = BufReader::new(client.try_clone()?);
    let head = read_head(&mut from_client)?;
    let request: Vec<&str> = head.first().map_or(vec![], |line| line.split(' ').collect());
    let [method, target, version] = request[..] else { return Ok(()) };
    let target: Uri = target.parse().map_err(io::Error::other)?;
    let host = target.host().unwrap_or_default().to_lowercase();
    let port = target.port_u16().unwrap_or(80);
    if !domains.iter().any(|domain| allows(domain, &host, port)) {
        let reason = format!("yonabe: {host} is not among the project's domains");
        return write!(client, "HTTP/1.1 403 {reason}\r\nConnection: close\r\n\r\n{reason}\n");
    }
    let mut server = match connect(&host, port, method == "CONNECT") {
        Ok(server) => server,
        Err(error) => return write!(client, "HTTP/1.1 502 yonabe: {host}: {error}\r\n\r\n"),
    };
    if method == "CONNECT" {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    } else {
        // The next request on this connection could be for another host.
        let is_ours = |line: &str| {
            ["connection:", "proxy-"].iter().any(|name| line.to_lowercase().starts_with(name))
        };
        let headers: String = head[1..]
            .iter()
            .filter(|line| !is_ours(line))
            .map(|line| format!("{line}\r\n"))
            .collect();
        let path = target.path_and_query().map_or("/", |path| path.as_str());
        write!(server, "{method} {path} {version}\r\n{headers}Connection: close\r\n\r\n")?;
    }
    let mut to_server = server.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Write)
    });
    let _ = io::copy(&mut server, &mut client);
    client.shutdown(Shutdown::Both)
}

/// A tunnel goes through the person's own proxy, if they have one.
fn connect(host: &str, port: u16, is_tunnel: bool) -> io::Result<TcpStream> {
    let target: Uri = format!("https://{host}:{port}").parse().map_err(io::Error::other)?;
    let theirs = ureq::Proxy::try_from_env().filter(|proxy| {
        is_tunnel && proxy.protocol() == ureq::ProxyProtocol::Http && !proxy.is_no_proxy(&target)
    });
    let Some(proxy) = theirs else {
        let host = host.trim_matches(['[', ']']);
        // A name under a wildcard could be made to lead to this machine.
        let is_literal = host.parse::<IpAddr>().is_ok() || host == "localhost";
        let is_local = |address: &SocketAddr| match address.ip().to_canonical() {
            IpAddr::V4(ip) => ip.is_loopback() || ip.is_link_local() || ip.is_unspecified(),
            IpAddr::V6(ip) => ip.is_loopback() || ip.is_unicast_link_local() || ip.is_unspecified(),
        };
        let found = (host, port).to_socket_addrs()?.filter(|it| is_literal || !is_local(it));
        return TcpStream::connect(&*found.collect::<Vec<_>>());
    };
    let mut server = TcpStream::connect((proxy.host(), proxy.port()))?;
    let login = proxy.username().map_or(String::new(), |user| {
        let pair = format!("{user}:{}", proxy.password().unwrap_or_default());
        format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(pair))
    });
    write!(server, "CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n")?;
    // Byte by byte, so that nothing after the head is taken.
    let answer = read_head(&mut BufReader::with_capacity(1, &server))?.into_iter().next();
    match answer.unwrap_or_default() {
        status if status.split(' ').nth(1) == Some("200") => Ok(server),
        status => Err(io::Error::other(status)),
    }
}

fn read_head(stream: &mut impl BufRead) -> io::Result<Vec<String>> {
    let lines = stream.take(MAX_HEAD_BYTES).lines();
    lines.take_while(|line| line.as_ref().map_or(true, |line| !line.is_empty())).collect()
}

/// `domain` is a name, or `*.` and a name, and may end in a port.
fn allows(domain: &str, host: &str, port: u16) -> bool {
    let domain = domain.to_lowercase();
    let name = domain.strip_suffix(&format!(":{port}")).unwrap_or(&domain);
    match name.strip_prefix('*') {
        Some(ending) => ending.starts_with('.') && host.ends_with(ending),
        None => name == host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_allows_itself_and_no_name_that_only_looks_like_it() {
        for (domain, host, expected) in [
            ("Example.com", "example.com", true),
            ("example.com", "a.example.com", false),
            ("*.example.com", "a.b.example.com", true),
            ("*.example.com", "badexample.com", false),
            ("example.com:443", "example.com", true),
            ("example.com:22", "example.com", false),
        ] {
            assert_eq!(allows(domain, host, 443), expected, "{domain} {host}");
        }
    }
}
