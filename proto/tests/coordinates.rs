//! Conversion of the game API's points.

use std::collections::BTreeMap;

use prost::Message;
use prost_types::{DescriptorProto, FileDescriptorSet, field_descriptor_proto::Type};
use throng_proto::game::{Map, PlayRequest, PlayResponse, Vector};
use throng_proto::{Conversion, DESCRIPTORS};
use throng_spatial::Engine;

const VECTOR: &str = ".throng.game.v1.Vector";
const NATIVE: Vector = Vector { x: 3.0, y: 4.0, z: 5.0 };

/// Each field's number and name, from a message down to a `Vector`.
type FieldPath = Vec<(u32, String)>;

fn add_messages(all: &mut BTreeMap<String, DescriptorProto>, scope: &str, messages: &[DescriptorProto]) {
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        add_messages(all, &name, &message.nested_type);
        all.insert(name, message.clone());
    }
}

fn vector_paths(all: &BTreeMap<String, DescriptorProto>, message: &str) -> Vec<FieldPath> {
    if message == VECTOR {
        return vec![Vec::new()];
    }
    let fields = all[message].field.iter().filter(|field| field.r#type() == Type::Message);
    let through = |field: &prost_types::FieldDescriptorProto| {
        let step = vec![(field.number() as u32, field.name().to_owned())];
        vector_paths(all, field.type_name()).into_iter().map(move |rest| [step.clone(), rest].concat())
    };
    fields.flat_map(through).collect()
}

/// A message that has `vector` at each of `paths`, which differ only in their last field.
fn holding<M: Message + Default>(paths: &[&FieldPath], vector: Vector) -> M {
    let wrap = |inner: Vec<u8>, &(number, _): &(u32, String)| {
        let mut outer = Vec::new();
        prost::encoding::bytes::encode(number, &inner, &mut outer);
        outer
    };
    let innermost =
        paths.iter().flat_map(|path| wrap(vector.encode_to_vec(), path.last().unwrap())).collect();
    M::decode(&paths[0].iter().rev().skip(1).fold(innermost, wrap)[..]).unwrap()
}

/// Finds every `Vector` through the descriptors, so a field that is added and not converted fails here.
fn check_every_vector<M: Message + Default + PartialEq + std::fmt::Debug>(
    name: &str,
    convert: fn(Conversion, &mut M),
) {
    let mut all = BTreeMap::new();
    for file in FileDescriptorSet::decode(DESCRIPTORS).unwrap().file {
        add_messages(&mut all, &format!(".{}", file.package()), &file.message_type);
    }
    let paths = vector_paths(&all, &format!(".throng.game.v1.{name}"));
    assert!(paths.len() > 8, "{paths:?}");
    for path in &paths {
        let (field, parent) = path.split_last().map(|((_, field), parent)| (field.as_str(), parent)).unwrap();
        let is_corner =
            |it: &&FieldPath| it.starts_with(parent) && ["min", "max"].contains(&&*it[parent.len()].1);
        let together = if is_corner(&path) { paths.iter().filter(is_corner).collect() } else { vec![path] };
        let [unity, unreal] = match field {
            "box" => [[3.0, 4.0, 5.0]; 2],
            "size" => [[3.0, 5.0, 4.0], [300.0, 400.0, 500.0]],
            "facing" | "heading" | "direction" => [[3.0, 5.0, -4.0], [3.0, 4.0, 5.0]],
            _ => [[3.0, 5.0, -4.0], [300.0, 400.0, 500.0]],
        };
        for (engine, [x, y, z]) in
            [(Engine::Unity, unity), (Engine::Unreal, unreal), (Engine::Native, [3.0, 4.0, 5.0])]
        {
            let mut message: M = holding(&together, NATIVE);
            convert(Conversion::FromNative(engine), &mut message);
            assert_eq!(message, holding(&together, Vector { x, y, z }), "{engine:?} {path:?}");
            convert(Conversion::ToNative(engine), &mut message);
            assert_eq!(message, holding(&together, NATIVE), "{engine:?} {path:?}");
        }
    }
}

#[test]
fn every_point_and_direction_of_the_game_api_is_converted_both_ways() {
    check_every_vector::<PlayRequest>("PlayRequest", Conversion::request);
    check_every_vector::<PlayResponse>("PlayResponse", Conversion::response);
    check_every_vector::<Map>("Map", Conversion::map);
}
