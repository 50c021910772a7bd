//! Matches the names of two versions of a world, following `renamed_from`.

use std::collections::{BTreeMap, HashMap, HashSet};

use throng_sim::Rules;

use crate::limits;
use crate::syntax::{Fields, Value, fold};

/// Former names, each with the current name of the same thing, all in lower case.
pub type Renames = BTreeMap<String, String>;

/// What a world's maps, archetypes and spawners were called before. A push adds the renames of earlier versions, so that a
/// rollback can undo a rename, and so that `renamed_from` may be deleted once it has been pushed.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub maps: Renames,
    pub archetypes: Renames,
    pub spawners: Renames,
    /// The last name of each removed map, by index, so that the map gets its space back if it returns.
    pub removed_maps: BTreeMap<u16, String>,
}

impl History {
    /// Reads the `renamed_from` of each map and archetype in a world's files.
    pub fn read(files: &[Fields]) -> History {
        History {
            maps: read_renames(files, "maps"),
            archetypes: read_renames(files, "archetypes"),
            ..History::default()
        }
    }

    pub fn apply_to(&self, rules: &mut Rules) {
        let renames = self.archetypes.iter();
        rules.former_archetypes = renames
            .filter_map(|(former, name)| Some((former.clone(), rules.find_archetype(name)?)))
            .collect();
    }
}

pub fn read_former_names(value: Value) -> Vec<String> {
    let names = value.one_or_list("former names", limits::FORMER_NAMES);
    names.into_iter().filter_map(Value::text).map(fold).collect()
}

fn read_renames(files: &[Fields], section: &str) -> Renames {
    let sections = files.iter().filter_map(|file| file.get(section)).filter(|section| section.is_map());
    let entries: Vec<_> = sections
        .flat_map(Value::entries)
        .filter_map(|(name, it)| Some((fold(name.as_text()?), it)))
        .collect();
    let names: HashSet<&str> = entries.iter().map(|(name, _)| name.as_str()).collect();
    let mut renames = Renames::new();
    for (name, value) in entries.iter().filter_map(|(name, it)| Some((name, it.peek("renamed_from")?))) {
        for former in read_former_names(value) {
            if names.contains(former.as_str()) {
                value.report(format!(
                    "`{former}` is still among the {section}, so it cannot be a former name too"
                ));
            } else if let Some(other) =
                renames.insert(former.clone(), name.clone()).filter(|other| other != name)
            {
                value.report(format!("`{former}` is already a former name of `{other}`"));
            }
        }
    }
    renames
}

/// For each new name, the index of the same thing among the old names. `new_renames` starts with the renames that the new
/// files declare, and gains all the earlier renames that still apply.
pub fn match_names(
    (old, old_renames): (&[impl AsRef<str>], &Renames),
    (new, new_renames): (&[impl AsRef<str>], &mut Renames),
) -> Vec<Option<usize>> {
    fn indexes(names: &[impl AsRef<str>]) -> HashMap<String, usize> {
        names.iter().enumerate().map(|(index, name)| (fold(name.as_ref()), index)).collect()
    }
    let (mut unmatched, new_indexes) = (indexes(old), indexes(new));
    let mut matches = vec![None; new.len()];
    new_indexes.iter().for_each(|(name, &index)| matches[index] = unmatched.remove(name));

    let declared = new_renames
        .iter()
        .flat_map(|(former, name)| [(former, name), (old_renames.get(former).unwrap_or(former), name)]);
    let undone = old_renames.iter().map(|(former, name)| (name, former));
    let mut renamed = Renames::new();
    for (old_name, new_name) in declared.chain(undone) {
        if let Some(&index) = new_indexes.get(new_name).filter(|&&index| matches[index].is_none())
            && let Some(old_index) = unmatched.remove(old_name)
        {
            matches[index] = Some(old_index);
            renamed.insert(old_name.clone(), new_name.clone());
        }
    }
    let earlier =
        old_renames.iter().map(|(former, name)| (former.clone(), renamed.get(name).unwrap_or(name).clone()));
    new_renames.extend(earlier.chain(renamed.clone()).filter(|(_, name)| new_indexes.contains_key(name)));
    new_renames.retain(|former, _| !new_indexes.contains_key(former));
    matches
}
