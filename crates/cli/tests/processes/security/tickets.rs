//! A ticket works only once, even across gateway crashes and NATS outages.

use rustix::process::Signal;
use throng_cluster::Backend;

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, TestEnv, assert_mentions, block_on, sign, ticket, wait_until};
use crate::websocket::Socket;

#[test]
fn used_ticket_is_refused_by_a_gateway_that_starts_after_the_only_one_has_crashed() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let (used, unused) = (sign(&ticket(1)), sign(&ticket(1)));
    cluster.gateway.join(&used).unwrap();
    let store = block_on(Backend::existing_nats(&cluster.nats.url())).unwrap().store;
    let has_page = |page| block_on(store.get(&format!("tickets.{page}"))).unwrap().is_some();
    wait_until("the ticket to be recorded", || (0..72).any(has_page));
    cluster.gateway.signal(Signal::KILL);

    let next = cluster.env.gateway().ready();
    assert_mentions(&next.join(&used).unwrap_err().to_string(), &["already been used"]);
    next.join(&unused).unwrap();
}

#[test]
fn logins_go_on_while_nats_is_down() {
    let mut cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    cluster.env.nats.stop();
    wait_until("the gateway to miss NATS", || cluster.gateway.get("/readyz").0 == 503);
    let used = sign(&ticket(1));
    cluster.gateway.join(&used).unwrap();
    Socket::join(&cluster.gateway, &sign(&ticket(2)));
    assert_mentions(&cluster.gateway.join(&used).unwrap_err().to_string(), &["already been used"]);
}
