//! What a client may know of an NPC's brain.
//!
//! ```text
//! blackboard  N(2) plan generation | N(0) count | facts
//! fact        N(2) index | 2 type | false, true: nothing; number: 32 bits; player: 6 id width - 1 | id
//! ```

use throng_spatial::PlayerId;

use crate::bits::{BitReader, BitWriter};
use crate::{MAX_PUBLIC_FACTS, WireError};

const NUMBER: u64 = 2;
const PLAYER: u64 = 3;

/// An NPC's plan generation and public facts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Blackboard {
    /// Rises whenever the NPC makes a different plan. 0 if it never has.
    pub plan_generation: u32,
    /// All of its public facts: at most 8.
    pub facts: Vec<Fact>,
}

/// One public variable of an NPC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact {
    /// An index into the welcome's fact names.
    pub index: u16,
    /// The fact's current value.
    pub value: FactValue,
}

/// What a fact holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FactValue {
    /// True or false.
    Flag(bool),
    /// A finite number, in metres, seconds or fractions of 1.
    Number(f32),
    /// A player, or nobody.
    Player(Option<PlayerId>),
}

impl Blackboard {
    /// Whether there is no plan generation and no fact, as for an NPC with a plain state machine.
    pub fn is_empty(&self) -> bool {
        self.plan_generation == 0 && self.facts.is_empty()
    }

    #[inline(always)]
    pub(crate) fn write(&self, bits: &mut BitWriter) {
        let facts = &self.facts[..self.facts.len().min(MAX_PUBLIC_FACTS)];
        bits.number(self.plan_generation.into(), 2);
        bits.number(facts.len() as u64, 0);
        for fact in facts {
            bits.number(fact.index.into(), 2);
            match fact.value {
                FactValue::Flag(flag) => bits.bits(flag.into(), 2),
                FactValue::Number(number) => {
                    bits.bits(NUMBER, 2);
                    bits.bits(number.to_bits().into(), 32);
                }
                FactValue::Player(player) => {
                    bits.bits(PLAYER, 2);
                    bits.id(player.unwrap_or_default().0);
                }
            }
        }
    }

    pub(crate) fn read(bits: &mut BitReader) -> Result<Blackboard, WireError> {
        let plan_generation = bits.number(2, "plan generation")?;
        let count = bits.count(MAX_PUBLIC_FACTS, "count of facts")?;
        let facts = (0..count).map(|_| {
            let index = bits.number(2, "fact")?;
            let value = match bits.bits(2)? {
                NUMBER => {
                    let number =
                        Some(f32::from_bits(bits.bits(32)? as u32)).filter(|number| number.is_finite());
                    FactValue::Number(number.ok_or(WireError::OutOfRange("number"))?)
                }
                PLAYER => FactValue::Player(Some(PlayerId(bits.id()?)).filter(|player| player.0 != 0)),
                flag => FactValue::Flag(flag == 1),
            };
            Ok(Fact { index, value })
        });
        Ok(Blackboard { plan_generation, facts: facts.collect::<Result<_, WireError>>()? })
    }
}
