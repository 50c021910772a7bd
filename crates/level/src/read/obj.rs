//! Reads Wavefront OBJ with tobj.

use std::collections::BTreeSet;
use std::fmt::Write;

use glam::Vec3;
use tobj::{LoadError, LoadOptions};

use super::builder::{Builder, check_triangle_count, quoted};
use crate::error::{Result, ensure, error};
use crate::limits::{MAX_PARTS, MAX_VERTICES};

const MAX_MATERIALS: usize = 10_000;
const MAX_LINE_BYTES: usize = 65_536;

pub(super) fn read(bytes: &[u8], builder: &mut Builder) -> Result<()> {
    let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    let Geometry { text, materials } = Geometry::of(&text)?;
    let options = LoadOptions { triangulate: true, ..LoadOptions::default() };
    // tobj forgets the names of materials that no library defines, so give it a library that defines them all.
    let library: String = materials.iter().flat_map(|name| ["newmtl ", name, "\n"]).collect();
    let load_library = |_: &_| tobj::load_mtl_buf(&mut library.as_bytes());
    let mut unread = text.as_bytes();
    let (models, materials) = tobj::load_obj_buf(&mut unread, &options, load_library).map_err(|cause| {
        // The first line of `text` is not the file's.
        let line = text[..text.len() - unread.len()].lines().count() - 1;
        match cause {
            LoadError::PositionParseError => error!("line {line}: a vertex needs three numbers"),
            cause => error!("line {line}: {cause}"),
        }
    })?;
    let materials = materials.unwrap_or_default();
    for model in models {
        let material = model.mesh.material_id.and_then(|id| materials.get(id)).map(|it| it.name.as_str());
        let object = Some(model.name.as_str()).filter(|&name| name != "unnamed_object");
        let group = builder.group(object.into_iter().chain(material))?;
        let mut vertices: Vec<Vec3> =
            model.mesh.positions.as_chunks().0.iter().copied().map(Vec3::from).collect();
        let added = builder.add(group, &mut vertices, model.mesh.indices.as_chunks().0.iter().copied());
        added.map_err(|cause| {
            object.map_or(cause.clone(), |name| error!("object {}: {cause}", quoted(name)))
        })?;
    }
    Ok(())
}

/// An OBJ file reduced to positions, faces and names, line for line. Texture coordinates and normals are left out
/// because exporters often refer to some that they never wrote.
struct Geometry<'a> {
    text: String,
    materials: BTreeSet<&'a str>,
}

impl Geometry<'_> {
    /// Also checks the limits before tobj allocates, and the indexes, for which tobj would give no line.
    fn of(file: &str) -> Result<Geometry<'_>> {
        let vertices = file.lines().filter(|line| line.split_whitespace().next() == Some("v")).count();
        ensure!(
            vertices <= MAX_VERTICES,
            "the file has {vertices} vertices, and the limit is {MAX_VERTICES}"
        );
        let (mut text, mut materials) = (String::from("mtllib all\n"), BTreeSet::new());
        let (mut vertices_so_far, mut triangles, mut names) = (0, 0, 0);
        for (number, line) in (1..).zip(file.lines()) {
            ensure!(line.len() <= MAX_LINE_BYTES, "line {number} is longer than {MAX_LINE_BYTES} bytes");
            let line = line.split('#').next().unwrap_or_default().trim();
            let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let words = rest.split_whitespace();
            match keyword {
                "v" => {
                    vertices_so_far += 1;
                    text.push('v');
                    words.take(3).for_each(|word| text.extend([" ", word]));
                }
                "f" => {
                    text.push('f');
                    let mut corners = 0;
                    for word in words.map(|word| word.split('/').next().unwrap_or_default()) {
                        let index = word.parse::<i64>().unwrap_or(0);
                        ensure!(
                            index != 0 && (-vertices_so_far..=vertices_so_far).contains(&index),
                            "line {number}: a face uses vertex {}, but {vertices_so_far} come before it",
                            quoted(word)
                        );
                        text.extend([" ", word]);
                        corners += 1;
                    }
                    ensure!(
                        corners >= 3,
                        "line {number}: a face needs three corners; is the file cut short?"
                    );
                    triangles += corners - 2;
                    check_triangle_count(triangles)?;
                }
                "o" | "g" | "usemtl" if !rest.is_empty() => {
                    let name = rest.trim();
                    // tobj copies an object's name for each of its materials.
                    let name = name[..name.floor_char_boundary(128)].trim_end();
                    materials.extend((keyword == "usemtl").then_some(name));
                    names += 1;
                    ensure!(
                        names <= MAX_PARTS && materials.len() <= MAX_MATERIALS,
                        "line {number}: the limits are {MAX_PARTS} objects and {MAX_MATERIALS} materials"
                    );
                    write!(text, "{keyword} {name}").expect("a string accepts any text");
                }
                _ => {}
            }
            text.push('\n');
        }
        Ok(Geometry { text, materials })
    }
}
