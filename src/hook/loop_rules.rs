//! The loop rules: whether a stop is checked, and whether it may be blocked.

#[derive(Clone, Copy, Default)]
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
    /// The agent has left nothing new in this checkout, and that is a reason to skip it.
    pub is_idle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Check,
    /// The agent has answered a block without a change that git sees. It may have repaired
    /// something else, so the checks run, but a failure only goes to the user.
    CheckWithoutBlocking,
    /// The work stays due for a later stop, for this reason.
    Defer(&'static str),
    Idle,
    /// We may block no more, so nothing runs and the user is told.
    GiveUp,
}

pub fn decide(facts: Facts) -> Decision {
    let is_spent = facts.max_blocks == 1 || facts.blocks >= facts.max_blocks;
    match facts {
        Facts { in_plan_mode: true, .. } => Decision::Defer("plan mode"),
        Facts { has_running_subagents: true, .. } => Decision::Defer("a subagent is still running"),
        Facts { is_continuing: true, can_count: false, .. } => Decision::GiveUp,
        Facts { is_continuing: true, blocks: 1.., .. } if is_spent => Decision::GiveUp,
        Facts { is_continuing: true, .. } if is_spent => {
            Decision::Defer("another hook kept the turn going")
        }
        Facts { is_unchanged_since_block: true, .. } => Decision::CheckWithoutBlocking,
        Facts { is_idle: true, .. } => Decision::Idle,
        _ => Decision::Check,
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Check, CheckWithoutBlocking, Defer, GiveUp, Idle};
    use super::{Facts, decide};

    #[test]
    fn each_rule_decides_as_documented() {
        let first = Facts { max_blocks: 1, can_count: true, ..Facts::default() };
        let again = Facts { is_continuing: true, blocks: 1, ..first };
        let of_three = Facts { max_blocks: 3, ..again };
        let table = [
            (first, Check),
            (Facts { can_count: false, ..first }, Check),
            (Facts { in_plan_mode: true, ..first }, Defer("plan mode")),
            (Facts { has_running_subagents: true, ..first }, Defer("a subagent is still running")),
            (Facts { is_idle: true, ..first }, Idle),
            (again, GiveUp),
            (Facts { is_unchanged_since_block: true, ..again }, GiveUp),
            (Facts { blocks: 0, ..again }, Defer("another hook kept the turn going")),
            (of_three, Check),
            (Facts { blocks: 0, ..of_three }, Check),
            (Facts { blocks: 2, ..of_three }, Check),
            (Facts { blocks: 3, ..of_three }, GiveUp),
            (Facts { blocks: 0, can_count: false, ..of_three }, GiveUp),
            (
                Facts { is_unchanged_since_block: true, is_idle: true, ..of_three },
                CheckWithoutBlocking,
            ),
            (Facts { is_idle: true, ..of_three }, Idle),
        ];
        for (row, (facts, expected)) in table.into_iter().enumerate() {
            assert_eq!(decide(facts), expected, "row {row}");
        }
    }
}
