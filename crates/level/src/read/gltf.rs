//! Reads the triangles of a glTF or GLB scene.
//!
//! The gltf crate parses the container and the JSON. Its validation and its accessor readers panic on some damaged
//! files, and refuse files for faults in textures, so indexes are followed here instead.

use std::borrow::Cow;

use glam::{DMat4, DQuat, Mat4, Quat, Vec3};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked;
use gltf::json::{Index, Node, Root};

use super::Fetch;
use super::builder::{Builder, check_triangle_count, quoted};
use super::gltf_buffers::Buffers;
use crate::error::{Result, ensure, error};
use crate::limits::MAX_PARTS;

/// Parsed JSON takes a few hundred bytes for each object, however short its text.
const MAX_JSON_OBJECTS: usize = 2_000_000;
/// Extensions that change geometry. A level that needs one would be read wrongly.
const UNSUPPORTED: [&str; 4] = [
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
];

pub(super) fn read(bytes: &[u8], fetch: Fetch, builder: &mut Builder) -> Result<()> {
    each_instance(bytes, fetch, |instance, root, buffers| add(instance, root, buffers, builder))
}

/// Calls `fetch` for the external buffers that `Source::read` needs of a glTF file. Reads no geometry, so the file's
/// axes and unit do not matter.
pub fn fetch_gltf_buffers(bytes: &[u8], fetch: Fetch) -> Result<()> {
    each_instance(bytes, fetch, |_, _, _| Ok(()))
}

/// Loads the buffers of each instance, and then calls `visit`.
fn each_instance(
    bytes: &[u8],
    fetch: Fetch,
    mut visit: impl FnMut(&Instance, &Root, &Buffers) -> Result<()>,
) -> Result<()> {
    let (json, binary) = split(bytes)?;
    let objects = json.iter().filter(|&&byte| byte == b'{').count();
    ensure!(
        objects <= MAX_JSON_OBJECTS,
        "the JSON has {objects} objects, and the limit is {MAX_JSON_OBJECTS}"
    );
    let root = Root::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&json))
        .map_err(|cause| error!("the file is not valid glTF: {}", quoted(&cause.to_string())))?;
    if let Some(name) = root.extensions_used.iter().find(|name| UNSUPPORTED.contains(&name.as_str())) {
        return Err(error!("the file uses {name}, which is not supported; export it without that option"));
    }
    let instances = instances(&root)?;
    let mut buffers = Buffers::new(&root, binary.as_deref(), fetch);
    for instance in instances {
        let Some(positions) = positions(instance.primitive) else { continue };
        let mut accessors = instance.primitive.indices.into_iter().chain([positions]);
        let loaded = accessors.try_for_each(|accessor| buffers.load(accessor));
        loaded.and_then(|()| visit(&instance, &root, &buffers)).map_err(|cause| {
            let name = instance.node.name.as_deref().map(quoted);
            error!("node {}: {cause}", name.unwrap_or_else(|| instance.node_number.to_string()))
        })?;
    }
    Ok(())
}

type Bytes<'a> = Cow<'a, [u8]>;

/// The JSON, and a GLB's binary chunk.
fn split(bytes: &[u8]) -> Result<(Bytes<'_>, Option<Bytes<'_>>)> {
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes.into(), None));
    }
    let length = bytes.get(8..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_le_bytes(word));
    ensure!((12..=bytes.len()).contains(&(length as usize)), "the file ends early, or its header is damaged");
    let glb = gltf::Glb::from_slice(&bytes[..length as usize])
        .map_err(|cause| error!("the file is not valid GLB: {cause}"))?;
    Ok((glb.json, glb.bin))
}

/// A primitive, where a node puts it.
struct Instance<'a> {
    node_number: usize,
    node: &'a Node,
    mesh_name: Option<&'a str>,
    primitive: &'a Primitive,
    transform: DMat4,
}

/// Walks the scene, and checks the limits before any geometry is read.
fn instances(root: &Root) -> Result<Vec<Instance<'_>>> {
    let scene = root.scenes.get(root.scene.map_or(0, |scene| scene.value()));
    let tops = &scene.ok_or_else(|| error!("the file has no scene"))?.nodes;
    let mut is_pushed = vec![false; root.nodes.len()];
    // A node is checked before it is pushed, so the stack never outgrows the list of nodes.
    let mut push = |stack: &mut Vec<_>, nodes: &[Index<Node>], parent: DMat4| -> Result<()> {
        for &index in nodes.iter().rev() {
            let (number, node) = (index.value(), item(&root.nodes, index, "node")?);
            ensure!(!is_pushed[number], "node {number} is in the scene twice, or is its own ancestor");
            is_pushed[number] = true;
            stack.push((number, node, parent));
        }
        Ok(())
    };
    let mut stack = Vec::new();
    push(&mut stack, tops, DMat4::IDENTITY)?;
    let (mut instances, mut triangles) = (Vec::new(), 0_usize);
    while let Some((node_number, node, parent)) = stack.pop() {
        let transform = parent * local_transform(node);
        push(&mut stack, node.children.as_deref().unwrap_or_default(), transform)?;
        let Some(mesh) = node.mesh else { continue };
        let mesh = item(&root.meshes, mesh, "mesh")?;
        for primitive in &mesh.primitives {
            ensure!(
                instances.len() < MAX_PARTS,
                "the file has more than {MAX_PARTS} objects, which is the limit"
            );
            if let Some(accessor) = primitive.indices.or(positions(primitive)) {
                let corners = item(&root.accessors, accessor, "accessor")?.count.0;
                triangles = triangles.saturating_add(triangle_count(primitive, corners as usize));
                check_triangle_count(triangles)?;
            }
            instances.push(Instance {
                node_number,
                node,
                mesh_name: mesh.name.as_deref(),
                primitive,
                transform,
            });
        }
    }
    Ok(instances)
}

fn local_transform(node: &Node) -> DMat4 {
    if let Some(matrix) = &node.matrix {
        return Mat4::from_cols_array(matrix).as_dmat4();
    }
    let rotation = node.rotation.map_or(DQuat::IDENTITY, |it| Quat::from_array(it.0).as_dquat());
    let scale = node.scale.map_or(Vec3::ONE, Vec3::from).as_dvec3();
    DMat4::from_scale_rotation_translation(
        scale,
        rotation,
        node.translation.map_or(Vec3::ZERO, Vec3::from).as_dvec3(),
    )
}

fn positions(primitive: &Primitive) -> Option<Index<gltf::json::Accessor>> {
    primitive.attributes.get(&Checked::Valid(Semantic::Positions)).copied()
}

/// 0 for points and lines.
fn triangle_count(primitive: &Primitive, corners: usize) -> usize {
    match primitive.mode {
        Checked::Valid(Mode::Triangles) => corners / 3,
        Checked::Valid(Mode::TriangleStrip | Mode::TriangleFan) => corners.saturating_sub(2),
        _ => 0,
    }
}

fn add(instance: &Instance, root: &Root, buffers: &Buffers, builder: &mut Builder) -> Result<()> {
    let &Instance { node, mesh_name, primitive, transform, .. } = instance;
    let Some(positions) = positions(primitive) else { return Ok(()) };
    let material = primitive.material.and_then(|it| root.materials.get(it.value())?.name.as_deref());
    let group = builder.group([node.name.as_deref(), mesh_name, material].into_iter().flatten())?;
    let positions = buffers.accessor(positions)?;
    let indices = primitive.indices.map(|indices| buffers.accessor(indices)).transpose()?;
    let is_mirrored = transform.determinant() < 0.0;
    for number in 0..triangle_count(primitive, indices.as_ref().unwrap_or(&positions).count) {
        let corners = match primitive.mode {
            Checked::Valid(Mode::TriangleStrip) => [number, number + 1 + number % 2, number + 2 - number % 2],
            Checked::Valid(Mode::TriangleFan) => [0, number + 1, number + 2],
            _ => [3 * number, 3 * number + 1, 3 * number + 2],
        };
        let mut points = [Vec3::ZERO; 3];
        for (point, corner) in points.iter_mut().zip(corners) {
            let vertex = indices.as_ref().map_or(Ok(corner), |indices| indices.index(corner))?;
            *point = transform.transform_point3(positions.position(vertex)?.as_dvec3()).as_vec3();
        }
        builder.add(group, &mut points, [if is_mirrored { [0, 2, 1] } else { [0, 1, 2] }].into_iter())?;
    }
    Ok(())
}

pub(super) fn item<'a, T>(items: &'a [T], index: Index<T>, kind: &str) -> Result<&'a T> {
    let missing = || error!("the file refers to {kind} {}, but has only {}", index.value(), items.len());
    items.get(index.value()).ok_or_else(missing)
}
