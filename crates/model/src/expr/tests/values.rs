use super::*;

#[track_caller]
fn assert_values(table: &str) {
    assert_table(table, |source| evaluate(source, &job_scope().with_item().with_untyped_text()));
}

#[test]
fn arithmetic_is_exact_or_an_error() {
    assert_values(
        r#"
        0.1 + 0.2 => 0.3
        0.1 + 0.2 == 0.3 => true
        ['é€😀', -1234567890123456789.01, 1e3, .5] => ["é€😀",-1234567890123456789.01,1000,0.5]
        item.price * item.quantity - 1 => 30.50
        item.quantity * item.price => 31.50
        -item.price % 4 => -2.50
        item.quantity / 2 => 1.5
        type(item.quantity / 3) => "int"
        item.price / 2 => 5.25
        10.00 / 2 => 5.00
        item.ratio * 2 => 5.35
        18446744073709551615u + 1 => 18446744073709551616
        9223372036854775807 + item.quantity => ! out of range
        -9223372036854775808 / (2 - item.quantity) => 9223372036854775808
        -9223372036854775808 % (2 - item.quantity) => 0
        1e37 * item.price => ! more than 38 digits
        double('1e308') * item.ratio => ! out of range
        item.price / params.zero => ! division by zero
        item.ratio / params.zero => ! division by zero
        item.quantity % params.zero => ! division by zero
        abs(-item.price) => 10.50
        math.greatest(1, item.price, item.fee) => 10.50
        least([3, 2.5]) => 2.5
        "#,
    );
}

#[test]
fn an_inexact_quotient_needs_rounding_and_is_rounded_once() {
    assert_values(
        r#"
        10 / item.quantity => ! (a / b).round(2)
        (10 / item.quantity).round(2) => 3.33
        round(-20 / 3, 2) => -6.67
        (10 / item.quantity * 300).round(2) => 1000.00
        10 / item.quantity * 3 => 10
        (1 / 3 + 1 / 6).round() => 1
        (item.quantity > 0 ? 1 / item.quantity : 0).round(3) => 0.333
        coalesce(item.fee / 3, 2 / 3).round(1) => 0.7
        abs(1 / -3).round(2) => 0.33
        (-(1 / 3)).floor(2) => -0.34
        1 / item.quantity > 0.33333333333333333333333333333333333333 => true
        1 / 3 == 2 / 6 => true
        (1 / 3) != null => true
        [1 / 3] => ! not exact
        [2.5.round(), (-2.5).round(), 2.5.roundHalfEven(), 3.5.roundHalfEven()] => [3,-3,2,4]
        [1.239.trunc(2), 1.231.ceil(2), (-1.239).trunc(2), item.quantity.round(2)] => [1.23,1.24,-1.23,3.00]
        item.ratio.round(2) => 2.68
        item.price.round(-1) => ! from 0 to 38
        int(item.price) => ! would lose a fraction
        "#,
    );
}

#[test]
fn null_behaves_as_in_sql() {
    assert_values(
        r#"
        [item.fee + 1, item.fee > 0, item.note != 'x', item.note.size(), -item.fee] => [null,null,null,null,null]
        [item.fee == null, null != item.fee, has(item.fee), has(item.price)] => [true,false,false,true]
        item.fee == item.fee => null
        [item.fee > 0 && false, item.fee > 0 && true, !(item.fee > 0)] => [false,null,null]
        [item.fee > 0 || true, false || item.fee > 0] => [true,null]
        item.fee > 0 ? 'yes' : 'no' => "no"
        [coalesce(item.fee, null, 0), item.note.orValue('-'), item.?absent.orValue(1)] => [0,"-",1]
        [1 in [1, null], 2 in [1, null], item.note in ['a'], 2 in [1]] => [true,null,null,false]
        [[1, null, 2.5].sum(), [].sum(), [null].max(), ['a', null, 'b'].join('-')] => [3.5,0,null,"a-b"]
        [[1, null].all(x, x > 0), [0, null].all(x, x > 0), [1, null].exists(x, x > 0)] => [null,false,true]
        [1, null].filter(x, x > 0) => [1]
        [1 / nullIf(params.zero, 0), nullIf(1, item.fee)] => [null,1]
        [parent.price, record] => [null,null]
        1 / params.zero > 0 || true => true
        1 / params.zero > 0 || false => ! division by zero
        "#,
    );
}

#[test]
fn values_of_different_types_are_never_silently_compared_or_joined() {
    assert_values(
        r#"
        item.code != 0 => ! Give the field a `type`
        item.code * 2 => ! `*` cannot be used with string and int
        item.quantity in ['3'] => ! a comparison cannot be used with int and string
        item.quantity ? 1 : 2 => ! a condition cannot be used with int
        item.code + item.branch => ! both fields are text, but hold numbers
        item.code < item.branch => ! both fields are text, but hold numbers
        string(item.code) + item.branch => "0123"
        item.name + item.code => "Åse Berg012"
        ['12,5', '1.234'].map(x, decimal(x)) => ! is ambiguous
        ['12,5', '1.234', '1,234', '7,-'].map(x, decimal(x, ',')) => [12.5,1234,1.234,7]
        [',', '.'].map(mark, decimal('1,000', mark)) => [1.000,1000]
        decimal('1,000') => ! decimal(text, '.')
        decimal('$5') => ! replace('$', '')
        decimal(item.code, ';') => ! must be ',' or '.'
        int(item.code) + decimal(item.branch) => 15
        [1 == 1.0, 3 < double('3.5'), bool('Yes')] => [true,true,true]
        "#,
    );
    let declared = job_scope().with_fields(FIELDS.map(|(name, ..)| name));
    assert_eq!(evaluate("item.code + item.branch", &declared).unwrap(), r#""0123""#);
}

#[test]
fn text_functions_count_characters() {
    assert_values(
        r#"
        [size(item.name), item.name.indexOf('e'), item.name.lastIndexOf('e'), item.name.indexOf('x')] => [8,2,5,-1]
        [item.name.indexOf('e', 3), item.name.lastIndexOf('e', 4)] => [5,2]
        [item.name.substring(1, 3), item.name.substring(4), item.name.substring(6, 99)] => ["se","Berg","rg"]
        [item.name.charAt(0), item.name.reverse(), ' a '.trim()] => ["Å","greB esÅ","a"]
        [item.name.lower(), item.name.upper(), item.name.lowerAscii()] => ["åse berg","ÅSE BERG","Åse berg"]
        [item.name.startsWith('Ås'), item.name.endsWith('x'), item.name.contains(' ')] => [true,false,true]
        [item.name.replace('e', 'E'), item.name.replace('e', '', 1), 'ab'.replace('', '-')] => ["ÅsE BErg","Ås Berg","-a-b-"]
        ['a,,b,'.split(','), 'a,b,c'.split(',', 2), 'åb'.split('')] => [["a","","b",""],["a","b,c"],["å","b"]]
        [item.code.padLeft(5, '0'), item.code.padRight(4), item.code.padLeft(1)] => ["00012","012 ","012"]
        [item.code.matches('^[0-9]+$'), item.name.extract(' (.)'), item.name.extract('x')] => [true,"B",null]
        item.name.matches(params.bad) => ! the regular expression is not valid
        item.name in ['x', 'Åse Berg'] => true
        source.file + ':' + string(source.line) => "in.csv:7"
        "#,
    );
}

#[test]
fn patterns_mean_what_they_do_in_re2() {
    assert_values(
        r#"
        ['12', '１２', '٤'].map(x, [x.matches(r'^\d+$'), x.matches(r'^[\d.]+$'), x.matches(r'\D')]) => [[true,true,false],[false,false,true],[false,false,true]]
        ['a_1', 'é'].map(x, [x.matches(r'^\w+$'), x.matches(r'\W'), x.matches(r'[^\W]')]) => [[true,false,true],[false,true,false]]
        [' ', '\t', '\u00a0', '\v'].map(x, [x.matches(r'(?x) \s'), x.matches(r'\S')]) => [[true,false],[true,false],[false,true],[false,true]]
        ['éa'.matches(r'\ba'), 'ba'.matches(r'\ba'), 'éa'.matches(r'\Ba'), 'ba'.matches(r'\Ba')] => [true,false,false,true]
        ['<a>'.extract(r'\<.\>'), r'\d'.extract(r'\\d'), 'é'.extract(r'\pL'), 'é1'.extract(r'é(\d)')] => ["<a>","\\d","é","1"]
        "#,
    );
}

#[test]
fn a_key_of_another_type_than_the_maps_is_an_error() {
    assert_values(
        r#"
        1 in {'1': 2} => ! keys are strings has no key of type int
        '1' in {1: 2} => ! keys are ints has no key of type string
        {'true': 1}[true] => ! Convert the key with string()
        json('{"3": 1}')[item.quantity] => ! Convert the key with string()
        {1: 2} == {'1': 2} => ! keys are of different types
        {1: 2, 'a': 3} => ! must all be of one type
        [1 in {1: 2}, 2 in {1: 2}, 1.0 in {1: 2}, 1 in {}, {true: 1}[true]] => [true,false,true,false,1]
        [{1: 2}.keys(), {1: 2}.all(k, k > 0), json('{"3": 1}')[string(item.quantity)]] => [[1],true,1]
        "#,
    );
}

#[test]
fn zeros_go_after_the_sign_of_a_number() {
    assert_values(
        r#"
        ['-5', '+1.5', '-', '-a', '5'].map(x, x.padLeft(5, '0')) => ["-0005","+01.5","0000-","000-a","00005"]
        ['-5'.padLeft(3), '-5'.padRight(3, '0')] => [" -5","-50"]
        "#,
    );
}

#[test]
fn lists_maps_and_json_have_the_standard_functions_and_macros() {
    assert_values(
        r#"
        [1, 2, 3].map(x, x * item.price).sum() => 63.00
        [1, 2, 3].map(x, x > 1, [10, 20].map(y, x + y)) => [[12,22],[13,23]]
        [[1, 2].exists_one(x, x > 1), [2, 2].existsOne(x, x > 1), [].all(x, false)] => [true,false,true]
        [[3, null, 1.5].sort(), [1, 1.0, 2].distinct(), [[1], 2].flatten()] => [[1.5,3,null],[1,2],[1,2]]
        [[1, 2, 3].slice(1, 9), [1] + [2], [1, 2].reverse()] => [[2,3],[1,2],[2,1]]
        [[1, 2][1], [1, 2][2], [1, 2].first(), [].last(), [1].contains(1)] => [2,null,1,null,true]
        [{'3': 'x', 'b': 1 / params.zero}[item.branch], {3: 'y'}[item.quantity], {'a': 1}['A']] => ["x","y",null]
        [{'a': 1, 'b': 2}.keys(), {'a': 1}.values(), 'a' in {'a': 1}, {'a': 1}.map(k, k)] => [["a","b"],[1],true,["a"]]
        {'a': [1, null], 'b': 2} == {'b': 2.0, 'a': [1, null]} => true
        cel.bind(n, item.price * 2, n + n) => 42.00
        [item.extra.rate * 3, item.extra.tags[1], item.extra.deep.n, size(item.extra)] => [0.30,"b",1,4]
        [has(item.extra.none), has(item.extra.gone.too), item.extra.gone, 'a' in item.extra.tags] => [false,false,null,true]
        json('{"n": 12345678901234567890.10}').n => 12345678901234567890.10
        toJson({'day': params.day}) => "{\"day\":\"2027-01-31\"}"
        item.quantity.x => ! a value of type int has no field `x`
        "#,
    );
}

#[test]
fn dates_and_times_follow_the_calendar_and_the_zone_of_the_job() {
    assert_values(
        r#"
        [item.trade_date.addDays(5), params.day.addMonths(1)] => ["2027-04-01","2027-02-28"]
        [item['Trade Date'] - params.day, item.`Trade Date`.format('%d.%m.%Y')] => [55,"27.03.2027"]
        [item.trade_date > '2027-03-01', item.trade_date == date('27 Mar 2027'), item.at > item.trade_date] => [true,true,true]
        [date(item.at), item.at.format('%H:%M %z'), item.at.format('%H:%M', 'Asia/Tokyo')] => ["2027-03-28","00:30 +0100","08:30"]
        [item.at.addDays(1), item.at + duration('24h')] => ["2027-03-28T22:30:00Z","2027-03-28T23:30:00Z"]
        [item.at.month(), item.at.getMonth(), item.at.getDayOfWeek(), item.at.getHours('-02:00')] => [3,2,0,21]
        item.at - timestamp('2027-03-28T01:00:00.5Z') => "PT-1H-30M-0.5S"
        [(duration('1.5h') * 2).getMinutes(), duration('90s') > duration('1m'), duration('0s')] => [180,true,"PT0S"]
        item.local + duration('1h') => "2027-03-28T03:30:00"
        item.local < item.at => ! not exactly one instant
        [timestamp(1.5), int(timestamp('1970-01-02T00:00:00Z'))] => ["1970-01-01T00:00:01.5Z",86400]
        date('01/02/' + '2027', '%d/%m/%Y') => "2027-02-01"
        date('01/02/2027') => ! Pass a format
        timestamp('9999-12-31T23:59:59Z').format('%F %T %z', 'America/New_York') => "9999-12-31 18:59:59 -0500"
        timestamp('9999-12-31T23:59:59Z') > timestamp('9999-12-31T23:59:59+01:00') => true
        timestamp('9999-12-31T23:59:59Z').getFullYear('Asia/Tokyo') => ! out of range
        item.trade_date < 'infinity' && item.trade_date > '-infinity' => true
        item.trade_date.addDays(9999999) => ! out of range
        "#,
    );
}

#[test]
fn the_examples_in_the_manual_give_what_it_says() {
    let rows = include_str!("../../../../../docs/expressions.md").split("| Example | Result |\n|---|---|\n").skip(1);
    let cases = rows.flat_map(|table| table.lines().take_while(|line| !line.is_empty())).map(|row| {
        let (example, result) = row.trim_matches(['|', ' ', '`']).rsplit_once("` | ").unwrap();
        let result = if result == "error" { "! (expression)" } else { result.trim_start_matches('`') };
        format!("{} => {result}\n", example.replace("\\|", "|"))
    });
    let table: String = cases.collect();
    assert!(table.lines().count() > 30);
    // A mistake in literals is found when compiling, and so has no class.
    assert_table(&table, |source| {
        evaluate(source, &job_scope().with_item()).map_err(|fault| fault.with_class(crate::ErrorClass::EXPRESSION))
    });
}

#[test]
fn an_operator_gives_the_same_on_fields_as_on_computed_operands() {
    let scope = job_scope().with_item();
    let operands =
        ["item.quantity", "item.price", "item.fee", "item.code", "item.trade_date", "params.day", "3", "'1'"];
    for operator in ["<", "==", "+", "*", "/"] {
        for (left, right) in operands[..5].iter().flat_map(|left| operands.map(|right| (left, right))) {
            let outcome = |left: &str| evaluate(&format!("[{left} {operator} {right}]"), &scope).ok();
            let condition = |left: &str| evaluate(&format!("!({left} {operator} {right})"), &scope).ok();
            let computed = format!("dyn({left})");
            assert_eq!((outcome(left), condition(left)), (outcome(&computed), condition(&computed)), "{left} {right}");
        }
    }
}
