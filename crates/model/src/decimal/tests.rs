//! Decimals against fractions of unbounded integers.

use jiff::tz::TimeZone;
use num_bigint::BigInt;
use num_rational::BigRational;
use proptest::prelude::*;

use crate::{Bindings, Decimal, Expr, Heap, Parameters, Schema, Scope, Value};

fn power(exponent: u8) -> BigRational {
    BigInt::from(10).pow(exponent.into()).into()
}

fn model(number: Decimal) -> BigRational {
    BigRational::from(BigInt::from(number.units())) / power(number.scale())
}

/// The number, if some decimal holds it exactly.
fn if_it_fits(number: BigRational) -> Option<BigRational> {
    let units = (0..=38).map(|scale| &number * power(scale)).find(BigRational::is_integer)?;
    (-power(38) < units && units < power(38)).then_some(number)
}

fn rounded(number: BigRational, places: u8) -> BigRational {
    (number * power(places)).round() / power(places)
}

/// Every length of number is as likely as another, and many end in zeros or are all nines.
fn decimals() -> impl Strategy<Value = Decimal> {
    let digits = prop_oneof!["[0-9]{1,38}", "[0-9]{1,4}", "[1258]0{0,37}", "9{1,38}"];
    (digits, any::<bool>(), prop_oneof![0..=4u8, 0..=38u8]).prop_map(|(digits, is_negative, scale)| {
        Decimal::new(digits.parse::<i128>().unwrap() * if is_negative { -1 } else { 1 }, scale)
    })
}

proptest! {
    #[test]
    fn a_result_is_exact_and_is_refused_only_if_no_decimal_holds_it(a in decimals(), b in decimals(), places in 0..=38u8) {
        let (x, y) = (model(a), model(b));
        prop_assert_eq!(a.cmp(&b), x.cmp(&y));
        prop_assert_eq!(a.checked_add(b).map(model), if_it_fits(&x + &y));
        prop_assert_eq!(a.checked_sub(b).map(model), if_it_fits(&x - &y));
        prop_assert_eq!(a.checked_mul(b).map(model), if_it_fits(&x * &y));
        prop_assert_eq!(a.checked_div(b).map(model), (b.units() != 0).then(|| &x / &y).and_then(if_it_fits));
        prop_assert_eq!(a.checked_rem(b).map(model), (b.units() != 0).then(|| &x % &y).and_then(if_it_fits));
        prop_assert_eq!(a.round(places).map(model), Some(rounded(x.clone(), places)));
        prop_assert!(a.rescale(places).is_none_or(|rescaled| model(rescaled) == x && rescaled.scale() == places));
        prop_assert_eq!(a.to_f64(), a.to_string().parse::<f64>().unwrap());
    }
}

#[test]
fn an_expression_rounds_a_quotient_as_the_exact_fraction_rounds() {
    let scope = Scope::new(Parameters::default(), TimeZone::UTC).with_item();
    let expression = Expr::compile("(item.a / item.b * item.c - item.a).round(2)", &scope).unwrap();
    let amounts =
        || (-1_000_000_000..1_000_000_000i128, 0..30, 0..=6u8).prop_map(|(n, shift, s)| Decimal::new(n >> shift, s));
    proptest!(|(a in amounts(), b in amounts(), c in amounts())| {
        let mut heap = Heap::default();
        let row = heap.new_row(&Schema::new(None, ["a", "b", "c"]));
        for (slot, number) in [a, b, c].into_iter().enumerate() {
            heap.set(row, slot, Value::Decimal(number));
        }
        let actual = match expression.clone().eval(&mut heap, &Bindings { item: Value::Row(row), ..Bindings::default() }) {
            Ok(Value::Decimal(number)) => Some(model(number)),
            _ => None,
        };
        prop_assert_eq!(actual, (b.units() != 0).then(|| rounded(model(a) / model(b) * model(c) - model(a), 2)));
    });
}
