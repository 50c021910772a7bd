//! Compiles behaviour trees. Named trees are inlined where they are used, so the result is one flat table.

use throng_sim::{Action, Node, NodeKind};

use super::scope::Scope;
use crate::syntax::{Fields, Unit, Value, fold, unique_name};
use crate::{keys, limits};

/// The kinds of node. A node gives at most one of these keys.
const KINDS: [&str; 7] = ["do", "sequence", "selector", "parallel", "race", "tree", "planner"];

impl<'a> Scope<'_, 'a> {
    /// Adds the nodes for the value of a `tree` or `planner` key, which is a name or an inline definition.
    pub fn embed(
        &mut self,
        kind: &'static str,
        value: Value<'a>,
        with: Option<Value<'a>>,
        path: &str,
    ) -> Option<()> {
        self.needs_brain_state = true;
        let named = if value.as_text().is_some() { Some(self.compiler.find(kind, value)?) } else { None };
        match (kind, named) {
            ("tree", Some((index, _))) if self.open_trees.contains(&index) => {
                value.fail(format!("the tree `{}` would contain itself", self.compiler.trees.name(index)))
            }
            ("tree", Some((index, definition))) => self.named_tree(index, definition, with, path),
            (_, Some((_, definition))) => self.planner(definition, with, path),
            (_, None) if with.is_some() => with?.fail(format!("`with` is for a {kind} that is used by name")),
            ("tree", None) => self.node(value, path, &mut Vec::new()),
            (_, None) => self.planner(value, None, path),
        }
    }

    pub fn named_tree(
        &mut self,
        index: usize,
        value: Value<'a>,
        with: Option<Value<'a>>,
        path: &str,
    ) -> Option<()> {
        let fields = value.fields(keys::TREE)?;
        self.open_trees.push(index);
        let read = self.with_settings(fields.get("settings"), with, |scope| {
            scope.node(fields.require("root")?, path, &mut Vec::new())
        });
        self.open_trees.pop();
        read
    }

    /// Adds a node and its descendants. `siblings` holds the labels that its earlier siblings have taken.
    fn node(&mut self, value: Value<'a>, parent: &str, siblings: &mut Vec<String>) -> Option<()> {
        if self.depth == limits::TREE_DEPTH {
            return value.fail(format!("the tree is deeper than the limit of {}", limits::TREE_DEPTH));
        }
        self.spend(value, 1)?;
        let fields = value.fields(keys::NODE)?;
        let kind = fields.one_of(&KINDS)?;
        let label = unique_name(&read_label(&fields, kind)?, siblings);
        let path = format!("{parent}/{label}");
        siblings.push(label);

        let first = self.tables.nodes.len();
        if fields.or("invert", false, Value::flag) {
            self.leaf(value, &path, NodeKind::Invert)?;
        }
        let guarded = self.tables.nodes.len();
        let when = fields.get("when").map(|when| self.condition(when));
        self.decorate(&fields, kind.is_some_and(|(kind, _)| kind == "do"), &path);
        let inner = self.tables.nodes.len();
        self.depth += 1;
        let read = self.body(&fields, kind, &path);
        self.depth -= 1;
        read?;

        let (end, is_check) = (self.tables.nodes.len() as u16, self.tables.nodes[inner].is_check);
        for node in &mut self.tables.nodes[first..inner] {
            let has_memory = matches!(node.kind, NodeKind::Cooldown { .. } | NodeKind::Chance(_));
            (node.end, node.is_check) = (end, !has_memory);
        }
        let is_check = is_check && self.tables.nodes[first..inner].iter().all(|node| node.is_check);
        self.tables.nodes[first..inner].iter_mut().for_each(|node| node.is_check = is_check);
        if let Some(when) = when {
            self.tables.nodes[guarded].guard = Some(when?);
        }
        if let (Some(("do", at)), &NodeKind::Task(task)) = (kind, &self.tables.nodes[inner].kind) {
            self.tables.nodes[inner].guard =
                self.add_precondition(at, task, self.tables.nodes[inner].guard)?;
        }
        Some(())
    }

    /// Adds the node's decorators, outermost first. A task handles its own `timeout`, and needs no decorator for
    /// it.
    fn decorate(&mut self, fields: &Fields<'a>, is_task: bool, path: &str) {
        for key in ["cooldown", "chance", "timeout", "repeat"] {
            let Some(value) = fields.get(key).filter(|_| !(is_task && key == "timeout")) else { continue };
            let counter = self.tables.counters.len() as u16;
            let kind = match key {
                "cooldown" => self.tick_range(value).map(|ticks| NodeKind::Cooldown { ticks, counter }),
                "timeout" => self.ticks(value).map(|ticks| NodeKind::Timeout { ticks, counter }),
                "repeat" if value.is_word("forever") => Some(NodeKind::Repeat { times: None, counter }),
                "repeat" => value
                    .whole(1..=limits::REPEATS)
                    .map(|times| NodeKind::Repeat { times: Some(times as u32), counter }),
                _ => self
                    .amount(value, Unit::Percentage)
                    .map(|it| NodeKind::Chance(Unit::Percentage.simulated(it))),
            };
            if kind.and_then(|kind| self.leaf(value, path, kind)).is_some() && key != "chance" {
                self.add_counter(format!("{key}:{path}"));
            }
        }
    }

    fn body(
        &mut self,
        fields: &Fields<'a>,
        kind: Option<(&'static str, Value<'a>)>,
        path: &str,
    ) -> Option<()> {
        let word = kind.map_or("", |(word, _)| word);
        let misplaced = |key: &&str| match *key {
            "reactive" => !matches!(word, "sequence" | "selector"),
            "with" => !matches!(word, "tree" | "planner"),
            "set" | "add" => !matches!(word, "do" | ""),
            _ => word != "do",
        };
        let keys = [
            "reactive", "with", "set", "add", "pace", "stance", "for", "plays", "distance", "who", "to",
            "route", "spots",
        ];
        let what =
            if word.is_empty() { "a node with no `do`".to_owned() } else { format!("a `{word}` node") };
        fields.forbid(keys.into_iter().filter(misplaced), &what);
        let reactive = fields.or("reactive", true, Value::flag);
        match kind {
            Some(("do", at)) => self.task_leaf(fields, at, path),
            Some(("sequence", list)) => self.composite(list, path, NodeKind::Sequence { reactive }),
            Some(("selector", list)) => self.composite(list, path, NodeKind::Selector { reactive }),
            Some(("parallel" | "race", list)) => {
                self.composite(list, path, NodeKind::Parallel { race: word == "race" })
            }
            Some((kind, value)) => {
                // A wrapper node holds this node's `when`, since the root of the subtree may have a `when` too.
                let wrapper = self.tables.nodes.len();
                self.leaf(value, path, NodeKind::Sequence { reactive: true })?;
                self.embed(kind, value, fields.get("with"), path)?;
                self.end_subtree(wrapper);
                Some(())
            }
            None if fields.get("set").or(fields.get("add")).is_some() => {
                let changes = self.changes(fields);
                self.leaf(fields.error_site(&[]), path, NodeKind::Assign(changes))
            }
            None if fields.get("when").is_some() => self.leaf(fields.error_site(&[]), path, NodeKind::Check),
            None => {
                fields.fail_missing(&format!("a node needs one of: when, set, add, {}", KINDS.join(", ")))
            }
        }
    }

    fn task_leaf(&mut self, fields: &Fields<'a>, at: Value, path: &str) -> Option<()> {
        let (mut task, name) =
            (self.task(fields, Action::named("stand"))?, fields.get("name").and_then(Value::as_text));
        if task.action.is_external && name.is_none() {
            return at
                .fail("an external action needs a `name`, which is what the game server is asked to do");
        }
        task.animation = self.plays(fields, name.filter(|_| task.action.is_external).or(task.action.plays));
        task.name = name.map_or(task.name, str::to_owned);
        let task = self.add_task(at, task)?;
        self.leaf(at, path, NodeKind::Task(task))
    }

    fn composite(&mut self, list: Value<'a>, path: &str, kind: NodeKind) -> Option<()> {
        let (index, is_parallel) = (self.tables.nodes.len(), matches!(kind, NodeKind::Parallel { .. }));
        self.leaf(list, path, kind)?;
        let children = list.list("nodes", limits::CHILDREN);
        if list.is_empty() {
            return list.fail("this needs at least one node");
        }
        let (mut labels, mut moving_branches, mut is_valid) = (Vec::new(), 0, !children.is_empty());
        for child in children {
            let first_task = self.tables.tasks.len();
            is_valid &= self.node(child, path, &mut labels).is_some();
            let moves = self.tables.tasks[first_task..].iter().any(|task| task.action.moves);
            moving_branches += usize::from(moves);
            if is_parallel && moves && moving_branches > 1 {
                child
                    .report("two branches would move the NPC at once; use `strike` or `wait` in all but one");
            }
        }
        self.end_subtree(index);
        is_valid.then_some(())
    }

    /// Ends the subtree at `index`: every node added since then becomes its descendant.
    fn end_subtree(&mut self, index: usize) {
        let is_check = self.tables.nodes[index + 1..].iter().all(|node| node.is_check);
        let end = self.tables.nodes.len() as u16;
        (self.tables.nodes[index].end, self.tables.nodes[index].is_check) = (end, is_check);
    }

    /// Adds a node with no children. [`Self::end_subtree`] can give it children later.
    pub fn leaf(&mut self, at: Value, path: &str, kind: NodeKind) -> Option<()> {
        if self.tables.nodes.len() == Node::LIMIT {
            return at
                .fail(format!("this layer of the brain has more nodes than the limit of {}", Node::LIMIT));
        }
        self.spend(at, path.len() / limits::BYTES_PER_PART)?;
        let (end, is_check) = (self.tables.nodes.len() as u16 + 1, matches!(kind, NodeKind::Check));
        self.tables.nodes.push(Node { path: path.to_owned(), kind, end, guard: None, is_check });
        Some(())
    }
}

/// A node's segment of its path. The label comes from the node's name or kind and not from its position, so adding
/// a sibling of another kind does not change it.
fn read_label(fields: &Fields, kind: Option<(&str, Value)>) -> Option<String> {
    let Some(name) = fields.get("name") else {
        return Some(match kind {
            Some((word @ ("do" | "tree" | "planner"), value)) => {
                fold(value.peek("use").unwrap_or(value).as_text().unwrap_or(word))
            }
            Some((word, _)) => word.to_owned(),
            None if fields.get("set").or(fields.get("add")).is_some() => "set".to_owned(),
            None => "when".to_owned(),
        });
    };
    match name.name()? {
        text if text.contains(['/', '#']) => name.fail("a node's name cannot hold `/` or `#`"),
        text => Some(text.to_owned()),
    }
}
