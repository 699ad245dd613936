use terrane_value::{Notation, Number, NumberError};

fn number(text: &str) -> Number {
    Number::parse(text).unwrap()
}

#[test]
fn precision_comes_from_the_operands() {
    let third = |one: Number, three: Number| one.divided_by(&three).unwrap().to_string();
    assert_eq!(third(1.into(), 3.into()), "0.33333333333333333334");
    assert_eq!(
        third(Number::from_f64(1.0).unwrap(), Number::from_f64(3.0).unwrap()),
        "0.3333333333333333"
    );
    assert!(third(1.into(), number("3")).len() > 150);
}

#[test]
fn small_integers_overflow_into_large_ones() {
    let most = number("9223372036854775807");
    assert_eq!(most.plus(&number("1")).unwrap().to_string(), "9223372036854775808");
    assert_eq!(
        Number::from(i64::MIN).divided_by(&(-1).into()).unwrap().to_string(),
        "9223372036854775808"
    );
    assert_eq!(most.times(&most).unwrap().to_string(), "85070591730234615847396907784232501249");
}

#[test]
fn fractions_that_print_alike_are_equal() {
    let double = Number::from_f64(0.1).unwrap();
    assert_eq!(double, number("0.1"));
    assert!(double.compare(&number("0.1")).is_gt());
}

#[test]
fn notations() {
    for (text, notation, precision, expected) in [
        ("1234.5", Notation::Scientific, Some(2), "1.23e+03"),
        ("2.5", Notation::Fixed, Some(0), "2"),
        ("-0.004", Notation::Fixed, Some(2), "-0.00"),
        ("12345678901", Notation::General, Some(10), "1.23456789e+10"),
        ("0.00001", Notation::General, None, "1e-05"),
        ("100", Notation::General, None, "100"),
    ] {
        assert_eq!(number(text).format(notation, precision), expected);
    }
}

#[test]
fn numbers_out_of_range_are_errors() {
    for text in ["1e100100", "1e-100100", "1e999999999999"] {
        assert_eq!(Number::parse(text), Err(NumberError::OutOfRange));
    }
    assert_eq!(number("1e60000").times(&number("1e60000")), Err(NumberError::OutOfRange));
    assert_eq!(Number::INFINITY.minus(&Number::INFINITY), Err(NumberError::Undefined));
}
