use terrane_syntax::{parse_expression, parse_template, parse_traversal};

use crate::outline;

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(outline::expr(&parse_expression("test", text).unwrap()), expected);
}

#[test]
fn operators_bind_by_strength_then_from_the_left() {
    check("a || b && c == d < e + f * -g", "(|| a (&& b (== c (< d (+ e (* f (- g)))))))");
    check("a - b - c", "(- (- a b) c)");
    check("a ? b ? 1 : 2 : c ? 3 : 4", "(? a (? b 1 2) (? c 3 4))");
    check("!a.b[c]", "(! (a.b [c]))");
}

#[test]
fn numbers_keep_their_digits() {
    check("[1.e3, 007, 0.10000000000000000000001]", "[1.e3 007 0.10000000000000000000001]");
    check("f([1]...)", "f([1]...)");
}

#[test]
fn the_two_splats_reach_differently_far() {
    check("a.*.b.0[1].c", "(a *(.b [0]) [1] .c)");
    check("a[*].b[1][*].c", "(a *(.b [1] *(.c)))");
}

#[test]
fn collections_and_calls() {
    check("{\n a = 1, \"b\" : 2 # c\n (d) = 3\n null = 4 }", "{'a=1 \"b\"=2 d=3 'null=4}");
    check("{\n for k, v in m :\n k => v... if v }", "(for k v m k v v ...)");
    check("provider::aws::arn_parse(x,\n)", "provider::aws::arn_parse(x)");
}

#[test]
fn escapes() {
    check(r#""\t\u00e9\U0001F600 $${a} %%{b} $$${c} $$""#, r#""\té😀 $${a} %%{b} $$${c} $$""#);
    check("<<E\n\\n $${a}\nE\n", r#""\\n $${a}\n""#);
}

#[test]
fn a_lone_interpolation_is_not_a_template() {
    check(r#""${a}""#, "a");
    check(r#"" ${~ a ~} ""#, "<a>");
}

#[test]
fn heredocs_lose_their_shared_indentation() {
    check("<<-E\n    a\n\n      b ${c}\n  E", r#"<"a\n\n  b " c "\n">"#);
    check("<<-E\n  a\n${b}\nE\n", r#"<"  a\n" b "\n">"#);
    check("<<-E\r\n  a\r\n  E\r\n", r#""a\r\n""#);
    check("<<-E\n  %{ for x in y ~}\n  ${x}\n  %{ endfor ~}\nE\n", r#"<for x y <"  " x "\n">>"#);
}

#[test]
fn a_strip_marker_stops_at_the_end_of_its_line() {
    let template = parse_template("t", "%{ if a ~} \n  b\n%{ else }\"%{ endif }").unwrap();
    assert_eq!(outline::expr(&template), r#"<if a <"  b\n"> <"\"">>"#);
}

#[test]
fn a_strip_marker_spares_one_blank_between_a_sign_and_the_line_break() {
    check("<<E\n5% \n${~ a}5%  \n${~ a}\nE\n", r#"<"5% " a "5%" a "\n">"#);
}

#[test]
fn variables_leave_out_names_bound_by_for() {
    let text =
        r#"[[for k, v in v.all : { k = v[i] }], k.x, "%{ for j in j }${j}${f(n)}%{ endfor }"]"#;
    let expr = parse_expression("test", text).unwrap();
    let names: Vec<_> = expr.variables().iter().map(ToString::to_string).collect();
    assert_eq!(names, ["v.all", "i", "k.x", "j", "n"]);
    assert_eq!(&*expr.functions()[0].name, "f");
}

#[test]
fn addresses() {
    for good in ["module.a[\"x\"].b.c[0]", "null.second"] {
        assert_eq!(parse_traversal("t", good).unwrap().to_string(), good);
    }
    for bad in ["a.b.0", "a[b]", "a[*]", "a b", "", "a[true]"] {
        assert!(parse_traversal("t", bad).is_err(), "{bad}");
    }
}
