//! Just enough HTTP/1.1, so that the load and the upstream take little of the two cores.

use std::io::{ErrorKind, Result};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

pub struct Wire {
    pub stream: BufReader<TcpStream>,
    /// Of the last message.
    pub first_line: String,
    pub body: Vec<u8>,
    line: String,
}

impl Wire {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).ok();
        Wire {
            stream: BufReader::new(stream),
            first_line: String::new(),
            body: Vec::new(),
            line: String::new(),
        }
    }

    pub async fn to(port: u16) -> Self {
        Wire::new(TcpStream::connect(("127.0.0.1", port)).await.unwrap())
    }

    pub async fn send(&mut self, text: &str) -> Result<()> {
        self.stream.write_all(text.as_bytes()).await
    }

    pub async fn ask(&mut self, request: &str) -> Result<&str> {
        self.send(request).await?;
        self.receive().await
    }

    pub async fn receive(&mut self) -> Result<&str> {
        let (mut length, mut is_chunked) = (0, false);
        self.read_line().await?;
        self.first_line.clone_from(&self.line);
        while let Some((name, value)) = self.read_line().await?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse().unwrap();
            }
            is_chunked |= name.eq_ignore_ascii_case("transfer-encoding");
        }
        self.body.clear();
        self.read_body(length).await?;
        while is_chunked {
            length = usize::from_str_radix(self.read_line().await?.trim(), 16).unwrap();
            self.read_body(length).await?;
            self.read_line().await?;
            is_chunked = length > 0;
        }
        Ok(std::str::from_utf8(&self.body).unwrap())
    }

    pub async fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        match self.stream.read_line(&mut self.line).await? {
            0 => Err(ErrorKind::UnexpectedEof.into()),
            _ => Ok(&self.line),
        }
    }

    async fn read_body(&mut self, length: usize) -> Result<()> {
        let start = self.body.len();
        self.body.resize(start + length, 0);
        self.stream
            .read_exact(&mut self.body[start..])
            .await
            .map(drop)
    }
}

/// Each of `headers` ends in a line break.
pub fn request(route: &str, headers: &str, body: &str) -> String {
    format!(
        "{route} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}
