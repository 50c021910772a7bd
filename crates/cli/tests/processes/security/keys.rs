//! Every gRPC call takes the key of its role and no other.

use prost::Message;
use prost_types::FileDescriptorSet;
use throng_cluster::{Role, Secret};
use throng_proto::DESCRIPTORS;
use tonic::Code;

use super::call;
use crate::harness::worlds::DEN;
use crate::harness::{Cluster, TestEnv, secret};

const ROLES: [Role; 4] = [Role::Cluster, Role::Admin, Role::Game, Role::Ticket];

/// A separate copy of the server's table, so that a new call fails this test until someone has decided who may make
/// it.
fn roles_of(method: &str) -> &'static [Role] {
    match method {
        "GetTerm" => &[Role::Cluster, Role::Admin],
        "Join" | "Heartbeat" | "ReportGateway" | "GetWorld" => &[Role::Cluster],
        "Status" | "Drain" | "Push" | "PlanPush" | "Rollback" | "Explain" | "Inspect" => &[Role::Admin],
        "Play" | "GetMap" => &[Role::Game],
        "ServerReflectionInfo" => &[Role::Cluster, Role::Admin, Role::Game],
        _ => panic!("who may call {method}?"),
    }
}

#[test]
fn every_call_of_every_service_takes_the_key_of_its_role_and_no_other() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let mut calls = Vec::new();
    for file in FileDescriptorSet::decode(DESCRIPTORS).unwrap().file {
        for service in &file.service {
            let server =
                if service.name() == "GameService" { &cluster.gateway } else { &cluster.coordinator };
            let path = |method: &str| format!("/{}.{}/{method}", file.package(), service.name());
            calls.extend(service.method.iter().map(|method| (server, path(method.name()))));
        }
    }
    assert!(calls.len() >= 13, "the descriptors were not read");
    for server in [&cluster.gateway, &cluster.coordinator] {
        let path = |version| format!("/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo");
        calls.extend([(server, path("v1")), (server, path("v1alpha"))]);
    }

    let mut refusals = 0;
    for (server, path) in calls {
        let (address, roles) = (server.address("--grpc"), roles_of(path.rsplit('/').next().unwrap()));
        let of_other_roles =
            ROLES.iter().filter(|role| !roles.contains(role)).map(|&role| secret().key(role));
        let of_another_cluster = roles.iter().map(|&role| Secret::new("another").key(role));
        for key in of_other_roles.chain(of_another_cluster).map(Some).chain([None]) {
            assert_eq!(call(&address, &path, key.as_deref(), 100).code(), Code::Unauthenticated, "{path}");
            refusals += 1;
        }
        for &role in roles {
            let status = call(&address, &path, Some(&secret().key(role)), 0);
            assert!(
                !matches!(status.code(), Code::Unauthenticated | Code::Unimplemented),
                "{path}: {status}"
            );
        }
    }
    let counted =
        [&cluster.gateway, &cluster.coordinator].map(|it| it.metric("throng_grpc_unauthenticated_total"));
    assert_eq!(counted[0] + counted[1], refusals);
    assert_eq!(
        call(&cluster.gateway.address("--grpc"), "/grpc.health.v1.Health/Check", None, 0).code(),
        Code::Ok
    );
}
