use serde_json::json;

use super::*;
use crate::{ErrorClass, Reason, Template, read_json};

#[test]
fn mistakes_are_refused_when_compiling_with_the_closest_name() {
    let scope = job_scope().with_fields(["price", "Trade Date"]).with_parent_fields(["batch"]).with_totals(["amount"]);
    let compile = |source: &str| {
        let compiled = Expr::compile(source, &scope).map(|_| "fine".to_owned());
        compiled.inspect_err(|fault| assert_eq!(fault.reason, Reason::InvalidSpec, "{source}"))
    };
    assert_table(
        r#"
        item.PRICE > 0 && item.trade_date == params.day => fine
        item.prise => ! did you mean `price`?
        has(item['prise']) => ! did you mean `price`?
        price > 0 => ! did you mean `item.price`?
        itme.price => ! did you mean `item`?
        params.dya => ! the job has no parameter `dya`
        parent.btach => ! did you mean `batch`?
        totals.amonut => ! did you mean `amount`?
        source.lien => ! did you mean `line`?
        each.x => ! there is no variable `each`
        item.price.rond(2) => ! did you mean `round`?
        item.price.size(1) => ! wrong number of arguments
        [1].map(x) => ! is written as
        [1].map(x, y) => ! there is no variable `y`
        item.price = 1 => ! CEL has ==
        item.price > => ! not valid CEL at column
        string(item.price).matches('(') => ! unclosed group
        item.trade_date.format('yyyy-MM-dd') => ! strftime
        item.trade_date.getHours('Mars/Base') => ! no such time zone
        date('2027-02-30') => ! not a day of the calendar
        {'a': 1, 'a': 2} => ! has `a` twice
        1e300 => ! double('1e300')
        1 / params.zero + int(params.bad) => fine
        params.bad.matches(params.bad) => fine
        "#,
        compile,
    );
}

#[test]
fn a_field_that_the_header_lacks_fails_the_step_unless_rows_vary() {
    let mut heap = Heap::default();
    let mut expression = Expr::compile("item.prise > 0 || true", &job_scope().with_item()).unwrap();
    let mut test = |item, heap: &mut Heap| expression.test(heap, &Bindings { item, ..Bindings::default() });

    let fault = test(item(&mut heap), &mut heap).unwrap_err();
    assert!(!fault.is_of_record());
    assert!(fault.message.ends_with("there is no field `prise`; did you mean `price`?"), "{fault}");

    let of_a_record_type = Value::Row(heap.new_row(&Schema::new(Some("trailer"), ["count"])));
    assert_eq!(test(of_a_record_type, &mut heap).unwrap(), Some(true));
    assert_eq!(test(read_json("{}", &mut heap).unwrap(), &mut heap).unwrap(), Some(true));
}

#[test]
fn a_fault_names_the_expression_and_keeps_values_out_of_its_message() {
    for source in ["int(item.name)", "date(item.name, item.name)", "duration(item.name)", "item.at.getHours(item.name)"]
    {
        let fault = evaluate(source, &job_scope().with_item()).unwrap_err();
        assert!(fault.is_of_record() && fault.is_within(&ErrorClass::EXPRESSION), "{fault}");
        assert!(fault.message.starts_with(&format!("`{source}`: ")) && !fault.to_string().contains("Berg"), "{fault}");
        assert_eq!(fault.detail.as_deref(), Some("Åse Berg"));
    }
}

#[test]
fn constants_are_checked_when_known_and_accepted_when_not() {
    let steps = json!({"load": {"outputs": {"rows": 5, "sum": 1.25, "files": ["a"]}}, "omitted": null});
    assert_table(
        r#"
        steps.load.outputs.rows * steps['load'].outputs.sum => 6.25
        [steps.load.outputs.files[0], steps.omitted.outputs.rows, has(steps.load.outputs.other)] => ["a",null,false]
        steps.laod.outputs.rows => ! did you mean `load`?
        "#,
        |source| evaluate(source, &job_scope().with_constant("steps", &steps)),
    );
    let mut unknown =
        Expr::compile("steps.a.outputs.b > 0", &job_scope().with_constant("steps", crate::Constant::Unknown)).unwrap();
    assert!(unknown.test(&mut Heap::default(), &Bindings::default()).is_err());
}

#[test]
fn a_template_ends_each_expression_at_its_own_parenthesis() {
    assert_table(
        r#"
        in/$(params.day.addDays((1)).format('%Y%m%d'))-$(params.zero).csv => in/<20270201>-<0>.csv
        $(')' + "(\")" + r'\' + '''a')''') => <)(")\a')>
        $$(pwd) costs $5 $(1) => $(pwd) costs $5 <1>
        $(params.day => ! is not closed
        $(')) => ! is not closed
        $(null) => ! is null
        "#,
        |source| {
            let escape = |text: &str| format!("<{text}>");
            Template::compile(source, &job_scope())?.render(&mut Heap::default(), &Bindings::default(), escape)
        },
    );
}

#[test]
fn an_expression_past_a_limit_is_refused() {
    let scope = job_scope().with_item();
    let refusal = |source: String| evaluate(&source, &scope).unwrap_err().to_string();
    let nested = |open: &str, close: &str, depth| format!("{}item.quantity{}", open.repeat(depth), close.repeat(depth));

    assert!(refusal(format!("'{}'", "x".repeat(Expr::MAX_LENGTH))).contains("longer than"));
    for (open, close) in [("(", ")"), ("[", "]"), ("abs(", ")"), ("", "+1"), ("", ".a"), ("true?1:", ""), ("{1:", "}")]
    {
        assert!(refusal(nested(open, close, 2000)).contains("nested more than"), "{open}{close}");
    }
    assert_eq!(evaluate(&nested("abs(", ")", 90), &scope).unwrap(), "3");
    assert_eq!(evaluate(&nested("", " + 1", 90), &scope).unwrap(), "93");

    let (hundred, body) = ("'x'.padLeft(100).split('')", ["true"; 200].join(" && "));
    let loops = format!("cel.bind(l, {hundred}, l.all(a, l.all(b, l.all(c, {body}))))");
    assert!(refusal(loops).contains("steps"));
    assert!(refusal(nested("cel.bind(x, ", ", [x, x, x, x])", 30)).contains("MiB"));
    assert!(refusal(nested("cel.bind(x, string(", "), x + x)", 30)).contains("MiB"));
}

#[test]
fn a_condition_leaves_nothing_in_the_heap() {
    let mut heap = Heap::default();
    let bindings = Bindings { item: item(&mut heap), ..Bindings::default() };
    let size = heap.size();
    let mut rule = Expr::compile("(item.name + 'x').split('e').size() == 3", &job_scope().with_item()).unwrap();
    assert_eq!(rule.test(&mut heap, &bindings).unwrap(), Some(true));
    assert_eq!(heap.size(), size);
}
