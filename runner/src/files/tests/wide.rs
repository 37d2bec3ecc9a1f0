//! Records with many fields, which are found through an index and not by a search for each.

use super::Input;

const FIELDS: usize = 1_000;

fn join(separator: &str, part: impl Fn(usize) -> String) -> String {
    (0..FIELDS).map(part).collect::<Vec<_>>().join(separator)
}

/// An item in which each field `cN` has the value N.
fn numbered(quote: &str) -> String {
    format!("{{{}}}", join(",", |n| format!("'c{n}':{quote}{n}{quote}")))
}

/// Fields with these columns, in which `N` stands for the field's number.
fn fields(column: &str) -> String {
    format!("fields: [{}]", join(",", |n| format!("{{name: c{n}, column: '{}'}}", column.replace('N', &n.to_string()))))
}

#[test]
fn each_of_many_xml_fields_gets_its_own_value() {
    let elements = join("", |n| format!("<p:c{0}>{0}</p:c{0}>", FIELDS - 1 - n));
    let attributes = join(" ", |n| format!("c{n}='{n}'"));
    for (column, content) in [
        ("cN", format!("<i>{elements}</i>")),
        ("p:CN", format!("<i>{elements}</i>")),
        ("g/cN", format!("<i><c1>x</c1><g>{elements}</g><h>{elements}</h></i>")),
        ("@cN", format!("<i {attributes}><c1>x</c1></i>")),
        ("../h/cN", format!("<h>{elements}</h><i/>")),
    ] {
        let input = Input::of(&format!("xml: {{fragments: [i]}}, {}", fields(column)), format!("<r>{content}</r>"));
        assert_eq!(input.items(), [numbered("'")], "{column}");
    }
    let text = format!("<r><i>{}</i><i {attributes}/></r>", join("", |n| format!("<c{n}>{n}</c{n}>")));
    assert_eq!(Input::of("xml: {fragments: [i]}", text).items(), [numbered("'"), numbered("'")]);
}

#[test]
fn xml_names_match_among_many_fields_as_they_do_among_few() {
    let text = "<r><i xsi:type='T' k='1'><a>1</a><A>2</A><t>x</t><p:t>y</p:t><n type='own' xsi:type='T'/></i></r>";
    let few = "{name: a}, {name: A}, {name: t, type: json}, {name: pt, column: 'p:t'}, {name: K},
        {name: kind, column: '@type'}, {name: own, column: n/@type}";
    for extra in [String::new(), join("", |n| format!(", {{name: c{n}, required: false}}"))] {
        let items = Input::of(&format!("xml: {{fragments: [i]}}, fields: [{few}{extra}]"), text).items();
        assert!(items[0].starts_with("{'a':'1','A':'2','t':['x','y'],'pt':'y','K':'1','kind':'T','own':'own'"));
    }
}

#[test]
fn each_of_many_json_fields_gets_its_own_value() {
    let object = format!("{{{}}}", join(",", |n| format!("\"C{0}\":{0}", FIELDS - 1 - n)));
    for (column, record) in [
        ("cN", object.clone()),
        ("/a/cN", format!("{{\"c1\": 0, \"a\": {object}}}")),
        ("/a/N/v", format!("{{\"a\": [{}]}}", join(",", |n| format!("{{\"v\": {n}}}")))),
    ] {
        let input = Input::of(&format!("jsonLines: {{}}, {}", fields(column)), format!("{record}\n{record}\n"));
        assert_eq!(input.items(), [numbered(""), numbered("")], "{column}");
    }
}

#[test]
fn pointers_follow_each_record_afresh() {
    let settings = "jsonLines: {}, fields: [{name: x, column: /a/x}, {name: y, column: /a/1}]";
    let text = r#"{"a": {"x": 1, "1": 2}}
        {"a": {"1": 3, "x": 4}}
        {"a": [5, 6, 7]}
        {"a": {"X": 1, " x": 2}}
        {"a": 8}"#;
    assert_eq!(
        Input::of(settings, text).items(),
        ["{'x':1,'y':2}", "{'x':4,'y':3}", "{'x':null,'y':6}", "parse.columns", "{'x':null,'y':null}"]
    );
}
