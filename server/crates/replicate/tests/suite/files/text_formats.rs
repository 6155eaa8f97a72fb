use super::{Shelf, columns, gzipped};
use crate::harness::{Place, Running, sync};

/// The columns and then the rows, of a file that is read with these options.
fn read(name: &str, content: impl AsRef<[u8]>, options: &str) -> Vec<String> {
    let shelf = Shelf::local();
    let place = shelf.put(name, content).and(options);
    [vec![columns(&place, "t")], place.rows("t")].concat()
}

#[track_caller]
fn refused(name: &str, content: impl AsRef<[u8]>, parts: &[&str]) {
    sync(Shelf::local().put(name, content), &Place::folder("csv"), []).fails(&[&[name], parts].concat());
}

#[test]
fn nothing_is_null_and_text_is_kept_as_typed() {
    assert_eq!(
        read("t.csv", "id,v\n1,\n2,\"\"\n3,\" x \"\n4, y \n5,\"a\"\"b,\r\nc\"\n6,5\" nail\n7,NULL", ""),
        ["id bigint, v text", "1|NULL", "2|", "3| x ", "4| y ", "5|a\"b,\r\nc", "6|5\" nail", "7|NULL"]
    );
    assert_eq!(read("t.csv", "v\na\n\nb; c\n\n\n", ""), ["v text", "NULL", "a", "b; c"]);
}

#[test]
fn a_broken_row_is_named_by_its_line() {
    refused("t.csv", "id,v\n4,a,b\n", &["line 2", "should have 2 values, and this one has 3"]);
    refused("t.csv", "id,v\n1,\"a\nb\"\n2\n", &["line 4", "this one has 1"]);
    refused("t.csv", "id,v\r1,a\r2,b,\r", &["line 3"]);
    refused("t.csv", "id,v\n1,a\n\nx,y,z\n2,3,4\n", &["line 1", "header=N"]);
    refused("t.csv", "id,v\n1,a\n2,\"b\n3,c\n", &["line 3", "never closed"]);
    refused("t.csv", "id,v\n1,\"a\n2,\"b\"\n", &["line 2", "not closed"]);
    refused("t.csv", b"id,v\n1,a\n2,\xE9\n", &["line 3", "encoding=windows-1252"]);
    refused("t.csv", format!("id,v\n{0}1\n{0}2,3,4\n", "1,\"a\r\nb\"\r\n".repeat(60_000)), &["line 120002"]);
    refused("t.csv.gz", &gzipped(&"id,v\n".repeat(1000))[..30], &["cannot be read"]);
}

#[test]
fn a_type_is_guessed_only_if_every_text_would_come_back() {
    for (values, kind) in [
        ("0 -12 9223372036854775807", "bigint"),
        ("9223372036854775808", "decimal(38,0)"),
        ("1.50 -0.25", "decimal(18,2)"),
        ("1.50 2 3.125", "decimal"),
        ("true false", "boolean"),
        ("2024-02-29", "date"),
        ("2027-01-31_10:00:00.5", "timestamp"),
        ("2027-01-31_10:00:00+00:00", "timestamptz"),
        ("10:00:00", "time"),
        ("00000000-0000-0000-0000-00000000000a", "uuid"),
    ]
    .into_iter()
    .chain(
        ["00420", "+4471", "1E5", "-0", "1.", ".5", "NaN", "TRUE", "03/04/2027", "2027-02-29", "0000-00-00", "10:00"]
            .map(|text| (text, "text")),
    )
    .chain([("1 true", "text"), ("2027-01-31 2027-01-31_10:00:00", "text"), ("2027-01-31T10:00:00Z", "text")])
    {
        let mut values: Vec<String> = values.split(' ').map(|value| value.replace('_', " ")).collect();
        let found = read("t.csv", format!("v\n{}\n", values.join("\n")), "");
        values.sort();
        assert_eq!((&found[0], &found[1..]), (&format!("v {kind}"), &values[..]));
    }
    let late = read("t.csv", format!("v\n{}007\n", "12345\n".repeat(100_000)), "");
    assert_eq!((&*late[0], &*late[1], late.len()), ("v text", "007", 100_002));
}

#[test]
fn the_habits_of_spreadsheets_give_the_clean_files_rows() {
    let clean = "id,name,price\n1,Änne,12.50\n2,Bob,1234.00\n";
    let utf_16 = format!("\u{FEFF}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "|"),
        format!("sep=:\r\n{}", clean.replace(',', ":")),
        format!("Prices\n{clean}"),
        format!("Prices, January\n\n{}", clean.replace(',', ";")),
        format!("Price list,,\n,,\n{clean},,\n,,\n"),
        format!("Exported,2027-01-31\nBy,Ann\n\n{clean}"),
        format!("\n{}", clean.replace('\n', "\n \n\n")),
        clean.replace('\n', ",,\n"),
        clean.replace("0\n", "0,\n"),
        clean.replace("id,name", "\"id\", name "),
    ];
    for content in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        let expected = ["id bigint, name text, price decimal(18,2)", "1|Änne|12.50", "2|Bob|1234.00"];
        assert_eq!(read("t.csv", &content, ""), expected, "{}", String::from_utf8_lossy(&content));
    }
    assert_eq!(read("t.csv", ",a,a,a_2\n0,x,y,z\n", ""), ["column_1 bigint, a text, a_3 text, a_2 text", "0|x|y|z"]);
}

#[test]
fn what_is_ambiguous_stays_text_or_asks_for_an_option() {
    let thousands = "a;b\n1,234;1.234\n";
    assert_eq!(read("t.csv", thousands, ""), ["a text, b text", "1,234|1.234"]);
    assert_eq!(read("t.csv", thousands, "decimal=comma"), ["a decimal(18,3), b text", "1.234|1.234"]);

    refused("t.csv", "a;b,c\nx;1,5\n", &["line 1", "`delimiter`"]);
    assert_eq!(read("t.csv", "a;b,c\nx;1,5\n", "delimiter=;")[1], "x|1.5");
    refused("t.csv", "1,a\n2,b\n", &["line 1", "header=none"]);
    assert_eq!(read("t.csv", "1,a\n2,b\n", "header=none"), ["column_1 bigint, column_2 text", "1|a", "2|b"]);
    refused("t.csv", "Who,,What,\nname,id,item,price\nx,1,y,2\n", &["line 1", "header=N"]);
    assert_eq!(read("t.csv", "Who,What\nname,id\nx,1\n", "header=2"), ["name text, id bigint", "x|1"]);
    for one_column in ["Full name\nSmith, John\nDoe, Jane\n", "price\n1,5\n2,5\n", "note\n\nhi,there\n"] {
        refused("t.csv", one_column, &["should have 1 value"]);
    }
    assert_eq!(read("t.tsv", "a\tb\n\"Big\" Al\t1\n", "quote=none")[1], "\"Big\" Al|1");
    assert_eq!(read("t.csv", b"v\n\xE9\x80\n", "encoding=windows-1252")[1], "é€");
}

#[test]
fn json_lines_keep_digits_nested_text_and_late_keys() {
    let lines = r#"{"id": 9007199254740993, "n": 0.10, "deep": {"a": [1.0, null]}, "zip": "00420", "mixed": 1}

        {"mixed": "a\né", "id": 2, "n": 1e-7, "deep": "plain", "zip": "12", "late": "2027-01-31"}
        {"id": null}"#;
    assert_eq!(
        read("t.ndjson", lines, ""),
        [
            "id bigint, n decimal, deep json, zip text, mixed text, late date",
            "2|0.0000001|\"plain\"|12|a\né|2027-01-31",
            "9007199254740993|0.10|{\"a\": [1.0, null]}|00420|1|NULL",
            "NULL|NULL|NULL|NULL|NULL|NULL",
        ]
    );
    refused("t.jsonl", "{\"a\":1}\n[1]\n", &["line 2", "one JSON object"]);
    refused("t.jsonl", "{\"a\":1}\n\n{\"a\":", &["line 3"]);
    refused("t.jsonl", "{\"a\":1,\"a\":2}", &["line 1", "comes twice"]);
    refused("t.jsonl", "{\"a\":\"\\ud800\"}", &["column a", "line 1"]);
}
