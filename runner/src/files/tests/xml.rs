//! XML fragments.

use tranche_model::Reason::{InputUnreadable, LimitExceeded};

use super::{Input, encodings::encode};

const ITEMS: &str = "xml: {fragments: [i]}";

fn with_fields(fields: &str, text: &str) -> Input {
    Input::of(&format!("{ITEMS}, fields: [{fields}]"), text)
}

#[test]
fn a_bare_name_matches_in_any_namespace_and_a_qualified_one_only_in_its_own() {
    let text = r#"<r xmlns:p="urn:a"><i n="1"/><p:i n="2"/><g xmlns="urn:a"><i n="3"/><i xmlns="" n="4"/></g>
        <p:i xmlns:p="urn:b" n="5"/></r>"#;
    let found = |name: &str| Input::of(&format!("xml: {{fragments: ['{name}']}}"), text);
    let numbers = |name| found(name).items().concat().replace(|c: char| !c.is_ascii_digit(), "");
    assert_eq!(["i", "{urn:a}i", "{urn:b}i", "{}i", "g/i"].map(numbers), ["12345", "23", "5", "14", "34"]);
    found("{urn:c}i").refuses(InputUnreadable, "namespace");
    found("I").refuses(InputUnreadable, "case");
}

#[test]
fn text_is_read_as_xml_defines_it() {
    let text = "<?xml version='1.0'?><!DOCTYPE r SYSTEM 'r.dtd' [<!ELEMENT r ANY><!-- ] > -->]><r><!-- <i/> -->
        <i a='x\ty&#10;&quot;>'><b>&lt;&#xE9;<![CDATA[<i>&amp;]]><!--c--> \r\nz</b><c/><d xsi:nil='true'/></i>
        <i><b>&nbsp;</b></i></r>";
    assert_eq!(
        Input::of(ITEMS, text).records(),
        [r"2 {'a':'x y\n\'>','b':'<é<i>&amp; \nz','c':'','d':null}", "4 parse.value"]
    );
}

#[test]
fn without_fields_nothing_in_a_fragment_is_dropped() {
    let text =
        "<r><i id='1'><Amt Ccy='EUR'>5</Amt><t>a</t><t>b</t><to k='v'><n>x</n><n>y</n><m/></to></i><i>own</i></r>";
    assert_eq!(
        Input::of(ITEMS, text).items(),
        [
            "{'id':'1','Amt':'5','Amt_Ccy':'EUR','t':['a','b'],'to':[{'@k':'v','n':['x','y'],'m':''}]}",
            "{'value':'own'}"
        ]
    );
}

#[test]
fn several_matches_are_an_error_unless_the_type_is_json() {
    let text = "<r><i ID='1'><t>a</t></i><i ID='2'><t>a</t><t>b</t></i><i ID='3'><t><u/></t></i></r>";
    assert_eq!(
        with_fields("{name: id, type: int}, {name: t}", text).items(),
        ["{'id':1,'t':'a'}", "parse.columns", "parse.value"]
    );
    assert_eq!(
        with_fields("{name: t, type: json}", text).items(),
        ["{'t':['a']}", "{'t':['a','b']}", "{'t':[{'u':''}]}"]
    );
}

#[test]
fn a_path_looks_back_into_the_elements_around_an_item() {
    let fields =
        "{name: run, column: ../../Hdr/Id}, {name: acct, column: ../Acct/Id}, {name: ccy, column: ../Acct/@Ccy},
        {name: page, column: ../@page}, {name: amt, type: int}";
    let text = "<d><Hdr><Id>é</Id></Hdr>
        <s page='1'><Id>no</Id><Acct Ccy='EUR'><Nm>x</Nm><Id>A</Id></Acct><i><amt>1</amt></i><i><amt>2</amt></i></s>
        <s page='2'><i><amt>3</amt></i></s></d>";
    assert_eq!(
        with_fields(fields, text).items(),
        [
            "{'run':'é','acct':'A','ccy':'EUR','page':'1','amt':1}",
            "{'run':'é','acct':'A','ccy':'EUR','page':'1','amt':2}",
            "{'run':'é','acct':null,'ccy':null,'page':'2','amt':3}"
        ]
    );
    let headed =
        Input::of("xml: {fragments: [h, i]}, fields: [{name: a, column: ../h/a}]", "<r><h><a>1</a></h><i/></r>");
    assert_eq!(headed.items(), ["{'a':'1'}", "{'a':'1'}"]);
}

#[test]
fn a_target_after_its_item_is_refused_also_across_a_restart() {
    for text in ["<r><i/><Id>1</Id></r>", "<r><i/><Id>1</Id><i/></r>", "<r><Id>1</Id><i/><Id>2</Id></r>"] {
        let input = with_fields("{name: id, column: ../Id}", text);
        input.refuses(InputUnreadable, "`../Id` comes after an item");
        assert!(input.finish(&input.committed(1)).is_err(), "{text}");
    }
}

#[test]
fn a_misspelt_path_is_not_taken_for_a_missing_value() {
    with_fields("{name: id}, {name: Sum}", "<r><i><id>1</id><Amt><Sum>5</Sum></Amt></i></r>")
        .refuses(InputUnreadable, "did you mean `Amt/Sum`?");
}

#[test]
fn entities_are_never_expanded() {
    for entity in ["SYSTEM 'f'", "'lol'"] {
        Input::of(ITEMS, format!("<!DOCTYPE r [<!ENTITY e {entity}>]><r><i>&e;</i></r>"))
            .refuses(InputUnreadable, "entity");
    }
}

#[test]
fn the_declaration_gives_the_encoding() {
    let document = |label| format!("<?xml version=\"1.0\" encoding=\"{label}\"?>\n<r><i>é</i><i>è</i></r>");
    let utf16 = format!("\u{feff}{}", document("UTF-16")).encode_utf16().flat_map(u16::to_be_bytes).collect();
    for content in [encode(&document("ISO-8859-1"), "latin1"), document("utf-16").into_bytes(), utf16] {
        assert_eq!(Input::of(ITEMS, content).items(), ["{'value':'é'}", "{'value':'è'}"]);
    }
    assert_eq!(Input::of(ITEMS, b"<r><i>\xe9</i></r>").items(), ["parse.encoding"]);
}

#[test]
fn a_document_that_is_cut_off_or_malformed_is_refused() {
    let text = "<?xml version='1.0'?><r a='1'><i><b><![CDATA[x]]></b></i><!-- c --><i/></r>";
    for length in 0..text.len() {
        Input::of(ITEMS, &text[..length]).refuses(InputUnreadable, "cut off");
    }
    for text in
        ["<r><i/>\n</x></r>", "<r><i>\n</b></i></r>", "<r/>\n</r>", "<r/>\n<r/>", "<r>\n<i a=1/></r>", "<r/>\n<i/>"]
    {
        Input::of(ITEMS, text).refuses(InputUnreadable, "f line 2: is not well-formed");
    }
    Input::of(ITEMS, "id,name\n").refuses(InputUnreadable, "is not XML");
}

#[test]
fn input_past_a_limit_is_refused() {
    Input::of(ITEMS, "<a>".repeat(100_000)).refuses(LimitExceeded, "nested");
    Input::of(ITEMS, "<i>".repeat(100_000)).refuses(LimitExceeded, "nested");
    Input::of(ITEMS, format!("<r><i>{}", "x".repeat(5 << 20))).refuses(LimitExceeded, "4 MiB");
    Input::of(ITEMS, format!("<i>{}</i>", "<a/>".repeat(100_000))).refuses(LimitExceeded, "elements");
    with_fields("{name: a, column: ../a}", &format!("<r>{}", format!("<a>{}</a>", "x".repeat(999)).repeat(300)))
        .refuses(LimitExceeded, "256 KiB");
}

#[test]
fn text_after_the_root_is_reported_on_its_own_line_wherever_a_block_ends() {
    for padding in 0..8 {
        let text = format!("<r>{}<i/></r>\n\n x", " ".repeat(padding));
        Input::of(ITEMS, text).refuses(InputUnreadable, "line 3: is not XML: it has text outside the root");
    }
}
