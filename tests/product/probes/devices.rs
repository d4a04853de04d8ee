//! Routers, NAS boxes and old proxies: their sloppy HTTP, and their factory certificates.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use rustls::version::{TLS12, TLS13};

use super::table::assert_readings;
use crate::support::*;

/// The URL of a server that sends these bytes after the start of a status line.
fn sending(rest: &[u8]) -> String {
    let answer = [b"HTTP/1.1 ", rest].concat();
    WebServer::on("127.0.0.1", None, move |_, to| to.write_all(&answer)).url()
}

fn resetting() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut caller, _) = listener.accept().unwrap();
        assert!(caller.read(&mut [0; 512]).unwrap() > 0);
        caller.write_all(b"HTTP/1.0 200 OK\r\n\r\nhalf").unwrap();
        rustix::net::sockopt::set_socket_linger(&caller, Some(Duration::ZERO)).unwrap();
    });
    url
}

#[test]
fn sloppy_http_is_read_as_a_browser_reads_it() {
    let plain = |rest: &[u8]| format!("http = '{}'", sending(rest));
    let greeting = |rest: &[u8]| plain(rest) + ", contains = 'Grüße'";
    let crowded = format!("200 OK\r\n{}\r\n", "A: b\r\n".repeat(130));
    let rows = [
        (plain(b"200 OK\r\nA: b\r\n c\r\n\r\n"), "OK"),
        (plain(b"200 OK\r\nA b: c\r\nD : e\r\n\r\n"), "OK"),
        (plain(b"200 OK\r\nSet-Cookie: a=\x01\r\n\r\n"), "OK"),
        (plain(crowded.as_bytes()), "OK"),
        (plain(b"204 OK\r\nContent-Encoding: gzip\r\n\r\n"), "OK"),
        (plain(b"200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 0\r\n\r\n"), "OK"),
        (greeting(b"200 OK\r\nContent-Type: a/b; Charset=ISO-8859-1\r\n\r\nGr\xfc\xdfe"), "OK"),
        (greeting(b"200 OK\r\n\r\n<meta charset='latin1'>Gr\xfc\xdfe"), "OK"),
        (greeting("200 OK\r\nContent-Type: a/b; charset=latin1\r\n\r\nGrüße".as_bytes()), "OK"),
        (greeting(b"200 OK\r\n\r\nGr\xfc\xdfe"), "DOWN: the content lacks"),
        (format!("http = '{}'", resetting()), "DOWN: reading the content failed: Connection reset"),
    ];
    assert_readings(&Host::new(), &rows);
}

#[test]
fn tls_that_is_never_closed_ends_only_a_body_of_no_stated_length() {
    let certified = Certified::root("nas", -1..90);
    let with = |head: &'static str| {
        let tls = Some(certified.shown_with(&[]).into());
        let answer = format!("HTTP/1.1 200 OK\r\n{head}\r\n2\r\nhi\r\n");
        let server = WebServer::on("127.0.0.1", tls, move |_, to| to.write_all(answer.as_bytes()));
        format!("http = '{}', insecure = true, contains = 'hi'", server.url())
    };
    let rows = [
        (with(""), "OK"),
        (with("Content-Length: 99\r\n"), "DOWN: reading the content failed"),
        (with("Transfer-Encoding: chunked\r\n"), "DOWN: reading the content failed"),
    ];
    assert_readings(&Host::new(), &rows);
}

#[test]
fn a_pin_needs_the_key_and_its_dates_and_insecure_needs_neither() {
    let [own, impostor] = [(); 2].map(|()| Certified::root("nas", -1..90));
    let expired = Certified::root("nas", -90..-1);
    let host = Host::new();
    host.write("pins.pem", own.pem() + &expired.pem());
    let at = |probe: &str, config, keys: &str| {
        format!("{probe} = '{}', {keys}", WebServer::in_tls(config, "").url())
    };
    let (pinned, insecure) = ("ca_file = 'pins.pem'", "insecure = true");
    let no_proof = "DOWN: TLS failed: the host did not prove that it has the certificate's key";
    let rows = [
        (at("http", own.shown_by(&own, &[], &[&TLS12]), pinned), "OK"),
        (at("http", own.shown_by(&own, &[], &[&TLS13]), pinned), "OK"),
        (at("http", own.shown_by(&impostor, &[], &[&TLS12]), pinned), no_proof),
        (at("certificate", own.shown_by(&impostor, &[], &[&TLS13]), pinned), no_proof),
        (at("http", impostor.shown_with(&[&own]), pinned), "DOWN: TLS failed"),
        (at("http", expired.shown_with(&[]), pinned), "DOWN: TLS failed: the certificate expired"),
        (at("http", expired.shown_with(&[]), insecure), "OK"),
        (at("certificate", expired.shown_with(&[]), insecure), "DOWN: the certificate expired"),
        (at("certificate", impostor.shown_with(&[]), insecure), "OK: the certificate expires"),
    ];
    assert_readings(&host, &rows);
}

#[test]
fn what_openssl_makes_is_accepted_or_refused_in_plain_words() {
    let host = Host::new();
    host.sh("exec 2>/dev/null; new='openssl req -nodes -subj /CN=nas.lan'
         ec='-newkey ec -pkeyopt ec_paramgen_curve:P-256'
         $new $ec -x509 -keyout plain.key -out plain.pem
         $new -newkey rsa:1024 -x509 -keyout weak.key -out weak.pem
         $new -newkey ec -pkeyopt ec_paramgen_curve:P-521 -x509 -keyout p521.key -out p521.pem
         $new $ec -keyout v1.key -out v1.csr; openssl x509 -req -in v1.csr -key v1.key -out v1.pem
         $new $ec -x509 -subj /CN=root -keyout root.key -out root.pem
         signed='-x509 -CA root.pem -CAkey root.key'; leaf='-addext basicConstraints=CA:false'
         $new $ec $signed -keyout marked.key -out marked.pem
         $new $ec $signed $leaf -keyout nameless.key -out nameless.pem
         $new $ec $signed $leaf -sha512 -keyout sha512.key -out sha512.pem");
    let mut servers = Vec::new();
    let mut at = |name: &str, options: &str, keys: &str| {
        let line = format!(
            "s_server -accept 127.0.0.1:0 -www -cipher DEFAULT@SECLEVEL=0 -cert {name}.pem -key {name}.key {options}"
        );
        let mut command = host.program("openssl");
        command.args(line.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Background::start(&mut command);
        let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
        let address = lines.find_map(|it| Some(it.ok()?.strip_prefix("ACCEPT ")?.to_owned()));
        servers.push(server);
        format!("http = 'https://{}', {keys}", address.unwrap())
    };
    let (root, failed) = ("ca_file = 'root.pem'", |why| format!("DOWN: TLS failed: the {why}"));
    let rows = [
        (at("plain", "", "ca_file = 'plain.pem'"), "OK".to_owned()),
        (at("plain", "", "insecure = false"), failed("certificate is self-signed. To accept it")),
        (at("plain", "", root), failed("certificate is self-signed. It is not the one in ca_file")),
        (at("v1", "", "ca_file = 'v1.pem'"), "OK".to_owned()),
        (at("v1", "-tls1_2", "ca_file = 'v1.pem'"), "OK".to_owned()),
        (at("p521", "", "insecure = true"), "OK".to_owned()),
        (at("weak", "", "insecure = true"), "OK".to_owned()),
        (at("weak", "", "ca_file = 'weak.pem'"), failed("host did not prove")),
        (at("marked", "", root), failed("certificate is refused: it is marked as an authority's")),
        (at("nameless", "", root), failed("certificate has no subject alternative name")),
        (at("sha512", "", root), failed("certificate is refused: it is signed in a way")),
        (at("sha512", "", "ca_file = 'sha512.pem'"), "OK".to_owned()),
        (at("plain", "-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA", root), failed("host has only ciph")),
        (at("plain", "-tls1", root), failed("host speaks only TLS older than 1.2")),
    ];
    assert_readings(&host, &rows.each_ref().map(|(keys, start)| (keys.clone(), start.as_str())));
}

#[test]
fn one_backend_is_asked_by_the_sites_name_and_judged_with_its_certificate() {
    let (host, root) = (Host::new(), Certified::root("root", -900..900));
    let server = WebServer::in_tls(root.leaf("site.test", -80..10).shown_with(&[]), "Welcome");
    let (site, (closed, _held)) = (format!("site.test:{}", server.port), closed_port());
    host.write("ca.pem", root.pem()).set("all_proxy", format!("127.0.0.1:{closed}"));
    let at = |probe: &str, keys: &str| {
        format!("{probe} = 'https://{site}', address = '127.0.0.1', ca_file = 'ca.pem'{keys}")
    };
    let rows = [
        (at("http", ""), "OK: status 200 OK"),
        (at("http", ", min_left = '3d'"), "OK: status 200 OK"),
        (at("http", ", min_left = '14d'"), "DEGRADED: the certificate expires in 9d"),
        (at("http", ", min_left = '14d', contains = 'x'"), "DOWN: the content lacks"),
        (at("certificate", ""), "DEGRADED: the certificate expires in 9d"),
    ];
    assert_readings(&host, &rows);
    assert_has(host.reading("c0"), "/ at 127.0.0.1)");
    let asked = server.requests();
    assert_eq!(asked.len(), 4, "a certificate check sends no request");
    assert_eq!(asked[0].header("Host"), Some(site.as_str()));

    let flags = format!("add site --http https://{site} --address 127.0.0.1 --insecure");
    assert_has(host.call(&flags.split(' ').collect::<Vec<_>>()).exits(0).stdout, "--min-left");
}
