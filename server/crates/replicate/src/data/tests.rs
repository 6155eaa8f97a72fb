use super::{
    calendar::{self, Day},
    *,
};

fn only_value(batch: &Batch, kind: Type) -> Value<'_> {
    batch.first_value(kind).unwrap()
}

fn parsed(text: &str, kind: Type) -> Option<Batch> {
    Batch::parsed(text.as_bytes(), kind)
}

fn rewritten(text: &str, kind: Type) -> Option<String> {
    only_value(&parsed(text, kind)?, kind).text()
}

fn converted(text: &str, from: Type, to: Type) -> Option<String> {
    let mut batch = Batch::default();
    batch.begin_row(1);
    batch.push_converted(only_value(&parsed(text, from).unwrap(), from), to).ok()?;
    only_value(&batch, to).text()
}

#[test]
fn each_text_form_reads_back_as_written() {
    let forms: [(Type, &[&str]); 9] = [
        (
            Type::Decimal(None),
            &["0", "0.00", "5", "-12.50", "10000", "0.000000000000000000000000000007", "NaN", "-Infinity"],
        ),
        (Type::Float32, &["7654321.0", "1e-40", "-0.0", "NaN", "-Infinity"]),
        (Type::Date, &["2000-02-29", "0044-03-15 BC", "0000-00-00", "2024-00-15", "5874897-12-31", "infinity"]),
        (Type::Time(6), &["00:00:00", "24:00:00", "10:00:00.000001"]),
        (
            Type::Timestamp(6),
            &["1999-12-31 23:59:59.5", "0000-00-00 10:00:00", "294276-12-31 23:59:59.999999", "-infinity"],
        ),
        (Type::TimestampTz(6), &["0044-03-15 12:00:00+00:00 BC"]),
        (Type::Interval, &["300:15:00", "-00:00:00.5", "-14 mons 3 days +00:00:01", "0 mons -1 days -01:00:00"]),
        (Type::Bytes(None), &["\\x", "\\x00ff"]),
        (Type::Uuid, &["10a1bf21-cc4e-4aea-a1a1-dd1c6c01ef8d"]),
    ];
    for (kind, texts) in forms {
        texts.iter().for_each(|&text| assert_eq!(rewritten(text, kind).as_deref(), Some(text)));
    }
}

#[test]
fn close_spellings_are_read_and_mistakes_are_not() {
    assert_eq!(rewritten("2027-01-01T05:30+05:30", Type::TimestampTz(6)).unwrap(), "2027-01-01 00:00:00+00:00");
    assert_eq!(rewritten("+1.50e3", Type::Decimal(None)).unwrap(), "1500");
    let mistakes = [
        ("2027-02-30", Type::Date),
        ("2027-13-01", Type::Date),
        ("2027-01-01 10:00", Type::Date),
        ("2027-01-01 10:00Z", Type::Timestamp(6)),
        ("10:00:00.0000001", Type::Time(6)),
        ("1,5", Type::Decimal(None)),
        (".", Type::Decimal(None)),
        ("", Type::Decimal(None)),
        ("1e999999", Type::Decimal(None)),
        ("32768", Type::Int16),
    ];
    mistakes.into_iter().for_each(|(text, kind)| assert_eq!(rewritten(text, kind), None, "{text}"));
}

#[test]
fn a_conversion_is_exact_or_refused() {
    let (number, text) = (Type::Decimal(None), Type::Text(None));
    let cases = [
        ("12.00", number, Type::Int16, Some("12")),
        ("12.5", number, Type::Int64, None),
        ("1.250", number, Type::Decimal(Some((3, 2))), Some("1.250")),
        ("1.255", number, Type::Decimal(Some((9, 2))), None),
        ("100", number, Type::Decimal(Some((4, 2))), None),
        ("0.99", Type::Float64, Type::Decimal(Some((10, 2))), Some("0.99")),
        ("0.1", Type::Float64, Type::Float32, Some("0.1")),
        ("0.12345678912", Type::Float64, Type::Float32, None),
        ("9007199254740993", Type::Int64, Type::Float64, None),
        ("2", Type::Int16, Type::Bool, None),
        ("éé", text, Type::Text(Some(2)), Some("éé")),
        ("ééé", text, Type::Text(Some(2)), None),
        ("2027-01-01 10:00:00.5", Type::Timestamp(6), Type::Timestamp(0), None),
        ("2027-01-01", Type::Date, Type::Timestamp(0), Some("2027-01-01 00:00:00")),
    ];
    for (value, from, to, expected) in cases {
        assert_eq!(converted(value, from, to).as_deref(), expected, "{value} to {to}");
    }
}

#[test]
fn random_decimals_and_days_survive_both_ways() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let (unscaled, scale) = (rng.i128(..) >> rng.u32(..127), rng.u16(..45));
        let mut batch = Batch::default();
        batch.begin_row(1);
        batch.push_scaled(unscaled, scale);
        let value = only_value(&batch, Type::Decimal(None));
        let (Value::Decimal(decimal), text) = (value, value.text().unwrap()) else { panic!() };
        assert_eq!((decimal.scaled(scale), text.replace('.', "").parse()), (Some(unscaled), Ok(unscaled)));
        assert_eq!(parsed(&text, Type::Decimal(None)), Some(batch));

        let days = rng.i32(-3_000_000..3_000_000);
        let Day::Real(civil) = calendar::day(days) else { panic!() };
        assert_eq!(calendar::days(civil), Some(days));
    }
    assert_eq!(calendar::days(calendar::Civil { year: 1970, month: 1, day: 1 }), Some(-calendar::UNIX_DAYS));
}
