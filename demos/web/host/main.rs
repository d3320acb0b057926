//! Packs the page into a folder, and tests it in Chromium or serves it. `cargo xtask web` runs this.

#[path = "../../../crates/testkit/src/shaders/chromium.rs"]
mod chromium;

use std::{
    fs::{self, File},
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use chromium::{Chromium, MARK};
use clap::Parser;
use tiny_http::{Header, Response, Server};

/// All that is served: each file, its type, and its contents unless wasm-bindgen writes it.
const FILES: [(&str, &str, Option<&str>); 5] = [
    ("index.html", "text/html", Some(include_str!("../page/index.html"))),
    ("page.js", "text/javascript", Some(include_str!("../page/page.js"))),
    ("test.js", "text/javascript", Some(include_str!("../page/test.js"))),
    ("gpu_web.js", "text/javascript", None),
    ("gpu_web_bg.wasm", "application/wasm", None),
];

#[derive(Parser)]
struct Arguments {
    /// The compiled library
    wasm: PathBuf,
    /// Where to put the page
    folder: PathBuf,
    /// Serve it on this port of the loopback address, in place of the test
    #[arg(long)]
    serve: Option<u16>,
}

fn pack(wasm: &Path, folder: &Path) -> Result<()> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(wasm).web(true)?.omit_default_module_path(false).generate(folder)?;
    for (name, _, contents) in FILES {
        contents.map(|contents| fs::write(folder.join(name), contents)).transpose()?;
    }
    Ok(())
}

fn serve(server: &Server, folder: &Path) {
    for request in server.incoming_requests() {
        let path = request.url().split('?').next().unwrap_or_default();
        let wanted = if path == "/" { "index.html" } else { path.trim_start_matches('/') };
        let found = FILES.iter().find(|(name, ..)| *name == wanted).and_then(|(name, kind, _)| {
            let kind = Header::from_bytes("Content-Type", *kind).ok()?;
            Some(Response::from_file(File::open(folder.join(name)).ok()?).with_header(kind).boxed())
        });
        // A browser may hang up at any time.
        request.respond(found.unwrap_or_else(|| Response::empty(404).boxed())).ok();
    }
}

/// Prints what `test.js` reports.
fn test(address: &str) -> Result<()> {
    let chromium = Chromium::open(|_| Ok(format!("{address}?test={MARK}").into()))?;
    let (mut passed, mut failed, start) = (0, 0, Instant::now());
    loop {
        let (kind, name, error): (String, String, Option<String>) =
            serde_json::from_value(chromium.report()?)?;
        match (&*kind, error) {
            ("result", None) => {
                println!("ok      {name}");
                passed += 1;
            }
            ("result", Some(error)) => {
                println!("FAILED  {name}: {error}");
                failed += 1;
            }
            ("done", _) => break,
            (_, error) => bail!("the page failed: {}", error.unwrap_or_default().trim_end()),
        }
    }
    ensure!(failed == 0, "{failed} of {} checks failed in Chromium", passed + failed);
    println!("{passed} checks passed in Chromium, in {:.0?}", start.elapsed());
    Ok(())
}

fn run(Arguments { wasm, folder, serve: port }: Arguments) -> Result<()> {
    let wanted = port.unwrap_or(0);
    let server = Server::http((Ipv4Addr::LOCALHOST, wanted))
        .map_err(|error| anyhow!("cannot listen on port {wanted}: {error}"))?;
    let address = format!("http://{}/", server.server_addr());
    pack(&wasm, &folder).with_context(|| format!("cannot pack the page into {}", folder.display()))?;
    println!("page: {}", folder.display());
    if port.is_some() {
        println!("serving {address} until Ctrl-C");
        serve(&server, &folder);
        return Ok(());
    }
    std::thread::spawn(move || serve(&server, &folder));
    test(&address)
}

fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
