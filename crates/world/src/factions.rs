//! Compiles factions, which decide who attacks whom on sight.

use throng_sim::Faction;

use crate::keys;
use crate::syntax::{Fields, SymbolTable, Value};

/// The library's factions come first, then the world's. A world's faction replaces a library faction of the same
/// name.
pub fn read<'a>(files: &[Fields<'a>], library: &Fields<'a>) -> SymbolTable<Faction> {
    let (mut built_in, mut written) = (SymbolTable::new("faction"), SymbolTable::new("faction"));
    built_in.read(library.get("factions"), Faction::LIMIT, |_, value| Some(value));
    for file in files {
        written.read(file.get("factions"), Faction::LIMIT - built_in.len(), |_, value| Some(value));
    }
    let mut all = SymbolTable::<Value>::new("faction");
    for name in built_in.names().chain(written.names().filter(|name| built_in.index_of(name).is_none())) {
        let definition = [&written, &built_in].into_iter().find_map(|it| it.get(it.index_of(name)?));
        all.push(name, definition.copied());
    }
    let mut factions = SymbolTable::new("faction");
    for (index, name) in all.names().enumerate() {
        let listed = all.get(index).and_then(|value| value.fields(keys::FACTION)?.get("enemies"));
        let enemies = listed.into_iter().flat_map(|list| list.one_or_list("factions", Faction::LIMIT));
        let enemies = enemies.filter_map(|enemy| all.find(enemy)).fold(0, |bits, index| bits | 1 << index);
        factions.push(name, Some(Faction { name: name.to_owned(), enemies }));
    }
    factions
}
