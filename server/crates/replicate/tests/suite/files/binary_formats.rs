//! Parquet files and workbooks such as other programs write.

use std::io::{Cursor, Write};

use jobdeck_model::job::Task;
use parquet::{
    column::writer::ColumnWriter,
    data_type::{ByteArray, Int96},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{Shelf, columns, names};
use crate::harness::{Place, Running, sync, table};

/// A leaf's values, and its levels of definition and repetition. Bytes are a number's last ones.
type Leaf<'a> = (&'a [i128], &'a [i16], &'a [i16]);

fn parquet(fields: &str, leaves: &[Leaf<'_>]) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for &(values, defined, repeated) in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        let [defined, repeated] = [defined, repeated].map(|levels| Some(levels).filter(|levels| !levels.is_empty()));
        let values = values.iter().copied();
        match column.untyped() {
            ColumnWriter::Int32ColumnWriter(writer) => {
                writer.write_batch(&Vec::from_iter(values.map(|value| value as i32)), defined, repeated)
            }
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&Vec::from_iter(values.map(|value| value as i64)), defined, repeated)
            }
            ColumnWriter::Int96ColumnWriter(writer) => {
                let stamp = |value: i128| Int96::from([0, 32, 64].map(|bits| (value >> bits) as u32).to_vec());
                writer.write_batch(&Vec::from_iter(values.map(stamp)), defined, repeated)
            }
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                let start = 16 - writer.get_descriptor().type_length() as usize;
                let bytes = |value: i128| ByteArray::from(&value.to_be_bytes()[start..]).into();
                writer.write_batch(&Vec::from_iter(values.map(bytes)), defined, repeated)
            }
            _ => unreachable!("no test has such a column"),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn parquet_types_arrive_exactly() {
    for (field, stored, kind, text) in [
        ("int32 v (INTEGER(32, false))", -1, "bigint", "4294967295"),
        ("int64 v (UINT_64)", -1, "decimal(20,0)", "18446744073709551615"),
        ("int32 v (INT_8)", -128, "smallint", "-128"),
        ("int32 v (DECIMAL(4, 2))", -150, "decimal(4,2)", "-1.50"),
        (
            "fixed_len_byte_array(11) v (DECIMAL(25, 3))",
            -(10_i128.pow(24)) - 1,
            "decimal(25,3)",
            "-1000000000000000000000.001",
        ),
        ("fixed_len_byte_array(2) v (FLOAT16)", 0x00BE, "real", "-1.5"),
        (
            "fixed_len_byte_array(12) v (INTERVAL)",
            1 << 88 | 2 << 56 | 3 << 24,
            "interval",
            "1 mons 2 days +00:00:00.003",
        ),
        ("int32 v (TIME_MILLIS)", 1500, "time(3)", "00:00:01.5"),
        ("int64 v (TIMESTAMP_MILLIS)", -1, "timestamptz(3)", "1969-12-31 23:59:59.999+00:00"),
        ("int64 v (TIMESTAMP(NANOS, false))", -1000, "timestamp", "1969-12-31 23:59:59.999999"),
        ("int96 v", 5_373_484 << 64 | 1000, "timestamp", "9999-12-31 00:00:00.000001"),
    ] {
        let shelf = Shelf::local();
        shelf.put("t.parquet", parquet(&format!("optional {field};"), &[(&[stored], &[1, 0], &[])]));
        assert_eq!((columns(&shelf, "t"), shelf.rows("t")), (format!("v {kind}"), vec![text.into(), "NULL".into()]));
    }
}

#[test]
fn nanoseconds_and_a_damaged_parquet_file_are_refused_by_name() {
    let (shelf, copy) = (Shelf::local(), Place::sqlite());
    let file = parquet("required int64 at (TIMESTAMP(NANOS, true));", &[(&[0, 1001], &[], &[])]);
    sync(shelf.put("t.parquet", &file), &copy, []).fails(&["column at", "t.parquet, row 2", "nanoseconds"]);
    sync(shelf.put("t.parquet", &file[..file.len() - 9]), &copy, []).fails(&["t.parquet", "cannot be read"]);
}

#[test]
fn nested_parquet_values_become_json() {
    let fields = "optional group list (LIST) { repeated group list { optional int32 element; } }
        required group map (MAP) { repeated group key_value { required int32 key; optional int32 value (DATE); } }
        optional group thing { required int32 a; repeated int32 b; }";
    let leaves: [Leaf<'_>; 5] = [
        (&[1, 3], &[3, 2, 3, 1, 0], &[0, 1, 1, 0, 0]),
        (&[7, 8], &[1, 1, 0, 0], &[0, 1, 0, 0]),
        (&[0], &[2, 1, 0, 0], &[0, 1, 0, 0]),
        (&[1, 2], &[1, 1, 0], &[]),
        (&[5, 6], &[2, 2, 1, 0], &[0, 1, 0, 0]),
    ];
    for shelf in Shelf::both() {
        assert_eq!(
            shelf.put("t.parquet", parquet(fields, &leaves)).rows("t"),
            ["NULL|{}|NULL", r#"[1,null,3]|{"7":"1970-01-01","8":null}|{"a":1,"b":[5,6]}"#, r#"[]|{}|{"a":2,"b":[]}"#]
        );
    }
}

/// Each sheet's rows are lines of cells between bars. A cell is a number, `d` and a date's number, `#` and an error,
/// `=` and a formula, or text, which may follow a `'`.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |text: &str| match text.split_at_checked(1) {
        None => "/>".into(),
        _ if text.parse::<f64>().is_ok() => format!("><v>{text}</v></c>"),
        Some(("d", days)) if days.parse::<f64>().is_ok() => format!(r#"s="1"><v>{days}</v></c>"#),
        Some(("#", _)) => format!(r#"t="e"><v>{text}</v></c>"#),
        Some(("=", formula)) => format!("><f>{formula}</f></c>"),
        _ => format!(r#"t="inlineStr"><is><t>{}</t></is></c>"#, text.trim_start_matches('\'')),
    };
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: &str, xml: String| {
        zip.start_file(path, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let (mut listed, mut links) = (String::new(), String::new());
    for (id, (name, lines)) in (1..).zip(sheets) {
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &format!(r#"<Relationship Id="r{id}" Type="{KINDS}/worksheet" Target="worksheets/{id}.xml"/>"#);
        let rows = (1..).zip(lines.lines()).map(|(row, line)| {
            let cells =
                ('A'..).zip(line.split('|')).map(|(column, text)| format!(r#"<c r="{column}{row}" {}"#, cell(text)));
            format!(r#"<row r="{row}">{}</row>"#, String::from_iter(cells))
        });
        add(
            &format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{}</sheetData></worksheet>", String::from_iter(rows)),
        );
    }
    let main = format!(r#"<Relationship Id="r1" Type="{KINDS}/officeDocument" Target="xl/workbook.xml"/>"#);
    add("_rels/.rels", format!("<Relationships>{main}</Relationships>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add("xl/workbook.xml", format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{listed}</sheets></workbook>"#));
    add("xl/styles.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#.into());
    zip.finish().unwrap().into_inner()
}

#[test]
fn each_sheet_is_a_table_with_its_dates_and_numbers() {
    let sales =
        "Sales\n\nid|price|zip|day|at|time\n1|0.1|'00420|d46418|d46418.5|d0.25\n\n2|1E-7|'7|d61|d46418.9999999999|";
    for shelf in Shelf::both() {
        shelf.put("book.xlsx", workbook(&[("Sales", sales), ("Empty", ""), ("Stock", "id\n5")]));
        shelf.put("single.xlsx", workbook(&[("Sheet1", "id\n6"), ("Sheet2", "")]));
        assert_eq!(names(&shelf), ["book_Sales", "book_Stock", "single"]);
        assert_eq!(
            columns(&shelf, "book_Sales"),
            "id bigint, price decimal, zip text, day date, at timestamp, time time"
        );
        assert_eq!(
            shelf.rows("book_Sales"),
            [
                "1|0.1|00420|2027-01-31|2027-01-31 12:00:00|06:00:00",
                "2|0.0000001|7|1900-03-01|2027-02-01 00:00:00|NULL"
            ]
        );
        assert_eq!(shelf.and("sheet=Stock").rows("book"), ["5"]);
        sync(&shelf.and("sheet=Stok"), &Place::sqlite(), []).fails(&["book.xlsx", "Sales, Empty, Stock"]);
    }
}

#[test]
fn a_cell_without_a_value_to_give_is_named() {
    for (cell, fault) in [("#DIV/0!", "#DIV/0!"), ("=1+1", "no saved result"), ("d60", "no calendar")] {
        let (shelf, copy) = (Shelf::local(), Place::sqlite());
        shelf.put("t.xlsx", workbook(&[("Sheet1", &format!("id|v\n1|2\n2|{cell}"))]));
        sync(&shelf, &copy, []).fails(&["column v", "t.xlsx, row 3", fault]);
        assert_eq!(sync(&shelf, &copy, [Task { columns: vec!["id".into()], ..table("t") }]).changes(), [2, 0, 0]);
    }
}
