//! `filter` and `validate`.

use tranche_crds::Rule;
use tranche_model::{Bindings, ErrorClass, Expr, Fault, Heap, Result, Row, Scope};

use super::Transform;

pub(super) struct Filter(Expr);

impl Filter {
    pub(super) fn new(condition: &str, scope: &Scope) -> Result<Self> {
        Expr::compile(condition, scope).map(Self)
    }
}

impl Transform for Filter {
    #[inline]
    fn apply(&mut self, item: Row, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Option<Row>> {
        Ok((self.0.test(heap, bindings)? == Some(true)).then_some(item))
    }
}

pub(super) struct Validate {
    rule: Expr,
    message: String,
}

impl Validate {
    pub(super) fn new(spec: &Rule, scope: &Scope) -> Result<Self> {
        let rule = Expr::compile(&spec.rule, scope)?;
        let message = spec.message.clone().unwrap_or_else(|| format!("`{}` does not hold", rule.source()));
        Ok(Self { rule, message })
    }
}

impl Transform for Validate {
    #[inline]
    fn apply(&mut self, item: Row, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Option<Row>> {
        match self.rule.test(heap, bindings)? {
            Some(true) => Ok(Some(item)),
            Some(false) => Err(Fault::record(ErrorClass::VALIDATION, &self.message)),
            // A CHECK constraint would let it through, and so `amount > 0` would pass a payment that has no amount.
            None => Err(Fault::record(ErrorClass::VALIDATION, format!("{}: the rule met a null", self.message))
                .with_remedy("If the field may be empty, start the rule with `item.FIELD == null ||`")),
        }
    }
}
