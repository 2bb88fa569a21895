//! nginx with TLS, in front of other servers on loopback.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::process::Child;

use super::postgres::locate;
use super::{Project, eventually};

/// Its folder has `ca.pem`, and `client.pem` with `client.key`.
pub struct Nginx {
    pub url: String,
    pub home: Project,
    _process: Child,
}

pub fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

impl Nginx {
    /// The servers at `urls` take turns. `settings` go in its `server` block.
    pub async fn start(port: u16, urls: &[&str], settings: &str) -> Self {
        let home = Project::empty();
        let ca = authority("ca");
        home.write("ca.pem", &ca.pem());
        for name in ["server", "client"] {
            let key = KeyPair::generate().unwrap();
            let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
            home.write(
                &format!("{name}.pem"),
                &params.signed_by(&key, &ca).unwrap().pem(),
            );
            home.write(&format!("{name}.key"), &key.serialize_pem());
        }
        let servers: String = urls
            .iter()
            .map(|url| url.replace("http://", "server ") + ";")
            .collect();
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"));
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {}
                upstream behind {{ {servers} }}
                server {{
                    listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.key; {settings}
                    location / {{ proxy_pass http://behind; proxy_set_header Host $http_host; }}
                }}
            }}",
            folders.join(" ")
        );
        home.write("nginx.conf", &configuration);
        let mut command = home.program(locate("nginx"));
        let command =
            command
                .arg("-p")
                .arg(home.path(""))
                .args(["-c", "nginx.conf", "-e", "stderr"]);
        let process = command.spawn().unwrap();
        eventually(async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        Nginx {
            url: format!("https://127.0.0.1:{port}"),
            home,
            _process: process,
        }
    }
}
