//! One state of a machine, and the names that clients know actions by.

use std::collections::HashMap;

use throng_sim::{Action, Pace, Stance, State};

use super::settings::{Amount, Settings};
use crate::limits;
use crate::syntax::{Unit, Value};

/// Each with the pace and stance that suit it.
const ACTIONS: &[(&str, (Action, Pace, Stance))] = &[
    ("stand", (Action::Stand, Pace::Walk, Stance::Calm)),
    ("patrol", (Action::Patrol, Pace::Walk, Stance::Calm)),
    ("chase", (Action::Chase, Pace::Run, Stance::Combat)),
    ("attack", (Action::Attack, Pace::Run, Stance::Combat)),
    ("rally", (Action::Rally, Pace::Run, Stance::Combat)),
    ("flee", (Action::Flee, Pace::Run, Stance::Combat)),
    ("go_home", (Action::GoHome, Pace::Walk, Stance::Returning)),
];
const PACES: &[(&str, Pace)] = &[("walk", Pace::Walk), ("run", Pace::Run)];
const STANCES: &[(&str, Stance)] =
    &[("calm", Stance::Calm), ("combat", Stance::Combat), ("returning", Stance::Returning)];

#[derive(Clone)]
pub struct StatePlan {
    /// Complete but for its duration and its transitions.
    pub state: State,
    pub lasts: Option<Amount>,
}

impl StatePlan {
    pub fn read(name: &str, value: Value, settings: &Settings, names: &mut ActionNames) -> Option<StatePlan> {
        let fields = value.fields(&["do", "pace", "stance", "for", "plays"])?;
        if name.eq_ignore_ascii_case("any") {
            value.report("a state cannot be named `any`, which stands for every state in a transition");
        }
        let (action, pace, stance) =
            fields.or("do", ACTIONS[0].1, |action| action.keyword("action", ACTIONS));
        let pace = fields.or("pace", pace, |pace| pace.keyword("pace", PACES));
        let stance = fields.or("stance", stance, |stance| stance.keyword("stance", STANCES));
        let lasts = fields.get("for").and_then(|lasts| {
            let text = lasts.as_text().or_else(|| lasts.mismatch("a duration, a range or a setting"))?;
            settings.amount(text, lasts, Unit::Duration)
        });
        let plays = value.check(names.index(fields.or("plays", name, Value::name)))?;
        let state = State {
            name: name.to_owned(),
            plays,
            action,
            pace,
            stance,
            lasts: None,
            transitions: Vec::new(),
        };
        Some(StatePlan { state, lasts })
    }
}

/// Clients match these against their animations, so their letter case is kept.
#[derive(Default)]
pub struct ActionNames {
    list: Vec<String>,
    indexes: HashMap<String, u16>,
}

impl ActionNames {
    fn index(&mut self, name: &str) -> Result<u16, String> {
        if !self.indexes.contains_key(name) {
            if self.list.len() == limits::ACTION_NAMES {
                return Err(format!("more action names than the limit of {}", limits::ACTION_NAMES));
            }
            self.indexes.insert(name.to_owned(), self.list.len() as u16);
            self.list.push(name.to_owned());
        }
        Ok(self.indexes[name])
    }

    pub fn into_list(self) -> Vec<String> {
        self.list
    }
}
