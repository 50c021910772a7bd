//! The flags that say what players and their browsers may reach.

use std::net::SocketAddr;

use clap::Args;
use clap::builder::BoolishValueParser;
use throng_gateway::Origin;

#[derive(Args)]
pub struct Web {
    /// For players: serves only /join, WebSocket clients and the viewer. This is the address to publish
    #[arg(long, env = "THRONG_PUBLIC_HTTP", value_name = "ADDR", value_parser = super::address)]
    pub public_http: Option<SocketAddr>,
    /// Let a page on this origin connect, such as https://play.example.com. Give several with commas between
    #[arg(long = "allow-origin", env = "THRONG_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    pub origins: Vec<Origin>,
}

#[derive(Args)]
pub struct GatewayWeb {
    /// Give a ticket to anyone who can reach --public-http or --http, so that they can play in the viewer
    #[arg(long, env = "THRONG_GUESTS", value_parser = BoolishValueParser::new())]
    pub guests: bool,
    #[command(flatten)]
    pub pages: Web,
}
