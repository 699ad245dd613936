use terrane_syntax::format_bytes;

#[track_caller]
fn check(source: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
    let formatted = format_bytes("a.tf", source.as_ref()).unwrap();
    assert_eq!(formatted.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
}

#[test]
fn a_value_that_spans_lines_ends_the_alignment() {
    check("a=1 #x\nbbb=22 #y\nc=[\n-1]\n", "a   = 1  #x\nbbb = 22 #y\nc = [\n-1]\n");
}

#[test]
fn the_encoding_survives() {
    check(b"a=1 # caf\xe9 \xef\xbf\xbd\r\n", b"a = 1 # caf\xe9 \xef\xbf\xbd\r\n");
    check(b"\xff\xfea\0=\x001\0", b"\xff\xfea\0 \0=\0 \x001\0");
    check("\u{feff}a=1\n", "a = 1\n");
}

/// OpenTofu 1.11 loses text or breaks the syntax in each of these.
#[test]
fn nothing_is_lost() {
    check("a=x[true]\n", "a = x[true]\n");
    check("a /* why */ \"x$y\" {}\n", "a /* why */ \"x$y\" {}\n");
    check("a = \"${(b)+\n(c)}\"\n", "a = ((b) +\n(c))\n");
    check("a = \"${b # why\n+ c}\"\n", "a = (b # why\n+ c)\n");
}
