//! Compiles a spawner's `overrides`: one variant for each different pair of an archetype and overrides.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use throng_sim::Archetype;

use crate::archetypes::{CompiledArchetype, read_health};
use crate::syntax::{Fields, SymbolTable, Value};
use crate::{hash, keys, limits};

/// One spawner's `overrides`.
pub struct Overrides<'a> {
    pub health: Option<f32>,
    fields: Fields<'a>,
    /// A hash of every key but `health`. 0 if there is no such key, and so no need for a variant.
    hash: u64,
}

impl<'a> Overrides<'a> {
    pub fn read(value: Value<'a>) -> Option<Overrides<'a>> {
        let fields = value.fields(keys::ARCHETYPE)?;
        fields.forbid(["extends", "renamed_from", "projectile"], "`overrides`");
        let others = value.entries().into_iter().filter(|(key, _)| !key.is_word("health"));
        let hash = others.fold(0, hash_entry);
        Some(Overrides { health: fields.get("health").and_then(read_health), fields, hash })
    }
}

/// Logs and ghosts identify a variant by this hash. A hash that is not found falls back to the named archetype.
fn hash_entry(hash: u64, (key, value): (Value, Value)) -> u64 {
    hash_value(hash_value(hash, key), value)
}

fn hash_value(hash: u64, value: Value) -> u64 {
    let mark = |hash, mark: &str| hash::fingerprint(hash, [mark]);
    match (value.as_text(), value.as_list()) {
        (Some(text), _) => hash::fingerprint(hash, ["text", text]),
        (_, Some(items)) => mark(items.into_iter().fold(mark(hash, "["), hash_value), "]"),
        _ => mark(value.entries().into_iter().fold(mark(hash, "{"), hash_entry), "}"),
    }
}

type VariantIndexes = BTreeMap<(u16, u64), u16>;

/// Compiles the named archetype at an index, extended with overrides.
pub type CompileVariant<'a> = dyn Fn(usize, &Fields) -> Option<CompiledArchetype> + 'a;

/// The archetypes that spawners use: the named archetypes, and then the variants compiled so far.
pub struct SpawnerArchetypes<'a> {
    pub named: &'a SymbolTable<CompiledArchetype>,
    compile: &'a CompileVariant<'a>,
    /// A cell for each possible variant, so that a variant can be added while earlier variants are borrowed. The cell of a
    /// variant with errors stays empty.
    variants: Vec<OnceCell<Box<CompiledArchetype>>>,
    indexes: RefCell<VariantIndexes>,
    over_limit: OnceCell<()>,
}

impl<'a> SpawnerArchetypes<'a> {
    pub fn new(
        named: &'a SymbolTable<CompiledArchetype>,
        compile: &'a CompileVariant<'a>,
    ) -> SpawnerArchetypes<'a> {
        let variants = vec![OnceCell::new(); limits::VARIANTS];
        SpawnerArchetypes {
            named,
            compile,
            variants,
            indexes: RefCell::default(),
            over_limit: OnceCell::new(),
        }
    }

    /// `None` if the archetype has errors.
    pub fn get(&self, index: usize) -> Option<&Archetype> {
        self.compiled(index).map(|compiled| &compiled.archetype)
    }

    /// The radius of each archetype so far that is no projectile.
    pub fn radii_m(&self) -> impl Iterator<Item = f32> {
        let all = (0..self.named.len() + self.indexes.borrow().len()).filter_map(|index| self.get(index));
        all.filter(|it| it.projectile.is_none()).map(|it| it.radius_m)
    }

    pub fn name(&self, index: u16) -> &str {
        let named_index = match self.get(index.into()) {
            Some(archetype) => archetype.named_index,
            None => {
                self.indexes.borrow().iter().find(|&(_, &it)| it == index).map_or(index, |(key, _)| key.0)
            }
        };
        self.named.name(named_index.into())
    }

    pub fn compiled(&self, index: usize) -> Option<&CompiledArchetype> {
        match index.checked_sub(self.named.len()) {
            None => self.named.get(index),
            Some(variant) => self.variants[variant].get().map(Box::as_ref),
        }
    }

    /// The index of the named archetype with `overrides` applied. `None` if there are too many variants.
    pub fn overridden(&self, named_index: u16, overrides: &Overrides) -> Option<u16> {
        if overrides.hash == 0 {
            return Some(named_index);
        }
        let (key, mut indexes) = ((named_index, overrides.hash), self.indexes.borrow_mut());
        if let Some(&index) = indexes.get(&key) {
            return Some(index);
        }
        let Some(cell) = self.variants.get(indexes.len()) else {
            self.over_limit.get_or_init(|| {
                overrides.fields.error_site(&[]).report(format!(
                    "more different `overrides` than the limit of {}; each archetype counts separately, and `health` is free",
                    limits::VARIANTS
                ))
            });
            return None;
        };
        if let Some(mut variant) = (self.compile)(named_index.into(), &overrides.fields) {
            variant.archetype.overrides_hash = overrides.hash;
            cell.get_or_init(|| Box::new(variant));
        }
        let index = (self.named.len() + indexes.len()) as u16;
        indexes.insert(key, index);
        Some(index)
    }

    /// The variants in order of index, and [`throng_sim::Rules::variants`]. `None` if any variant has errors.
    pub fn into_variants(self) -> Option<(Vec<Archetype>, VariantIndexes)> {
        let indexes = self.indexes.into_inner();
        let variants =
            self.variants.into_iter().take(indexes.len()).map(|cell| Some(cell.into_inner()?.archetype));
        Some((variants.collect::<Option<_>>()?, indexes))
    }
}
