//! The loop rules: whether a stop is checked at all.

#[derive(Clone, Copy)]
pub struct Facts {
    pub in_plan_mode: bool,
    pub has_running_subagents: bool,
    /// A hook has already kept this turn going.
    pub is_continuing: bool,
    pub max_blocks: u32,
    /// How often in a row we have blocked this turn.
    pub blocks: u32,
    pub can_count: bool,
    pub is_unchanged_since_block: bool,
    /// `skip-idle` is on, and the checkout is as at the session's start or its last checked stop.
    pub is_idle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Check,
    /// Let it through, for this reason, and disturb nobody.
    LetThrough(&'static str),
    /// Give up after a block, and tell the user.
    StillFailing,
    RepairUnchecked,
}

pub fn decide(facts: Facts) -> Decision {
    let is_spent = facts.max_blocks == 1 || facts.blocks >= facts.max_blocks;
    match facts {
        Facts { in_plan_mode: true, .. } => Decision::LetThrough("plan mode"),
        Facts { has_running_subagents: true, .. } => {
            Decision::LetThrough("a subagent is still running")
        }
        Facts { is_continuing: true, blocks: 1.., is_unchanged_since_block: true, .. } => {
            Decision::StillFailing
        }
        Facts { is_continuing: true, can_count: false, .. } => Decision::RepairUnchecked,
        Facts { is_continuing: true, blocks: 1.., .. } if is_spent => Decision::RepairUnchecked,
        Facts { is_continuing: true, .. } if is_spent => {
            Decision::LetThrough("another hook kept the turn going")
        }
        Facts { is_idle: true, .. } => Decision::LetThrough("nothing changed (skip-idle)"),
        _ => Decision::Check,
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Check, LetThrough, RepairUnchecked, StillFailing};
    use super::{Facts, decide};

    #[test]
    fn each_rule_decides_as_documented() {
        let first = Facts {
            in_plan_mode: false,
            has_running_subagents: false,
            is_continuing: false,
            max_blocks: 1,
            blocks: 0,
            can_count: true,
            is_unchanged_since_block: false,
            is_idle: false,
        };
        let again = Facts { is_continuing: true, blocks: 1, ..first };
        let of_three = Facts { max_blocks: 3, ..again };
        let table = [
            (first, Check),
            (Facts { can_count: false, ..first }, Check),
            (Facts { in_plan_mode: true, ..first }, LetThrough("plan mode")),
            (
                Facts { has_running_subagents: true, ..first },
                LetThrough("a subagent is still running"),
            ),
            (Facts { is_idle: true, ..first }, LetThrough("nothing changed (skip-idle)")),
            (again, RepairUnchecked),
            (Facts { is_unchanged_since_block: true, ..again }, StillFailing),
            (Facts { blocks: 0, ..again }, LetThrough("another hook kept the turn going")),
            (of_three, Check),
            (Facts { blocks: 0, ..of_three }, Check),
            (Facts { blocks: 2, ..of_three }, Check),
            (Facts { blocks: 3, ..of_three }, RepairUnchecked),
            (Facts { blocks: 0, can_count: false, ..of_three }, RepairUnchecked),
            (Facts { is_unchanged_since_block: true, is_idle: true, ..of_three }, StillFailing),
            (Facts { is_idle: true, ..of_three }, LetThrough("nothing changed (skip-idle)")),
        ];
        for (row, (facts, expected)) in table.into_iter().enumerate() {
            assert_eq!(decide(facts), expected, "row {row}");
        }
    }
}
