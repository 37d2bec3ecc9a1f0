//! The macros that loop over a list, or over the keys of a map.

use super::{
    context::{Context, mismatch},
    eval::truth,
    functions::keys,
    node::Node,
};
use crate::{Result, Span, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
}

impl LoopKind {
    const NAMED: [(&str, Self); 6] = [
        ("all", Self::All),
        ("exists", Self::Exists),
        ("exists_one", Self::ExistsOne),
        ("existsOne", Self::ExistsOne),
        ("filter", Self::Filter),
        ("map", Self::Map),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find_map(|(known, kind)| (known == name).then_some(kind))
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        Self::NAMED.into_iter().map(|(name, _)| name)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Loop {
    pub kind: LoopKind,
    pub range: Node,
    /// Which elements `map` takes.
    pub condition: Option<Node>,
    pub body: Node,
    /// What one iteration costs.
    pub steps: usize,
}

impl Loop {
    pub(super) fn eval(&mut self, context: &mut Context<'_>) -> Result<Value> {
        let range = match self.range.operand(context)? {
            Value::Row(row) => keys(row, context)?,
            other => other,
        };
        let list = match range {
            Value::Null => return Ok(Value::Null),
            Value::List(list) => list,
            other => return Err(mismatch("a macro", &[other])),
        };
        match self.kind {
            LoopKind::All | LoopKind::Exists => self.quantify(self.kind == LoopKind::Exists, list, context).map(truth),
            LoopKind::ExistsOne => self.exactly_one(list, context).map(truth),
            LoopKind::Filter | LoopKind::Map => context.new_list(|context| {
                self.each(list, context, |this, element, context| this.collect(element, context).map(|()| true))
            }),
        }
    }

    /// Calls `visit` with each element, for as long as it returns true.
    fn each(
        &mut self,
        list: Span,
        context: &mut Context<'_>,
        mut visit: impl FnMut(&mut Self, Value, &mut Context<'_>) -> Result<bool>,
    ) -> Result<()> {
        for index in 0..context.heap.list(list).len() {
            context.charge(self.steps)?;
            let element = context.heap.list(list)[index];
            if !context.with_local(element, |context| visit(self, element, context))? {
                break;
            }
        }
        Ok(())
    }

    fn quantify(&mut self, decided_by: bool, list: Span, context: &mut Context<'_>) -> Result<Option<bool>> {
        let mut result = Some(!decided_by);
        self.each(list, context, |this, _, context| {
            let holds = this.body.test(context)?;
            if holds != Some(!decided_by) {
                result = holds;
            }
            Ok(holds != Some(decided_by))
        })?;
        Ok(result)
    }

    fn exactly_one(&mut self, list: Span, context: &mut Context<'_>) -> Result<Option<bool>> {
        let (mut matches, mut is_known) = (0, true);
        self.each(list, context, |this, _, context| {
            let holds = this.body.test(context)?;
            (matches, is_known) = (matches + usize::from(holds == Some(true)), is_known && holds.is_some());
            Ok(matches < 2)
        })?;
        Ok((is_known || matches > 1).then_some(matches == 1))
    }

    fn collect(&mut self, element: Value, context: &mut Context<'_>) -> Result<()> {
        let (condition, transform) = match self.kind {
            LoopKind::Filter => (Some(&mut self.body), None),
            _ => (self.condition.as_mut(), Some(&mut self.body)),
        };
        if condition.map_or(Ok(Some(true)), |condition| condition.test(context))? != Some(true) {
            return Ok(());
        }
        let value = transform.map_or(Ok(element), |transform| transform.eval(context))?;
        context.push(value)
    }
}
