use jobdeck_model::host::{HostSpec, Route, api::ImportHosts};
use serde_json::{Value, json};

use super::*;

fn specs(hosts: Value) -> Vec<HostSpec> {
    serde_json::from_value(hosts).unwrap()
}

fn import(text: &str, saved: &[HostSpec]) -> Result<Vec<HostSpec>, String> {
    let listed = read(&ImportHosts { text: text.into(), ..ImportHosts::default() }, saved.into());
    let listed = listed.map_err(|faults| faults.into_iter().map(|it| it.message).collect::<Vec<_>>().join("\n"))?;
    Ok(listed.into_iter().map(|host| host.spec).collect())
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let expected = specs(json!([
        {"name": "a", "route": "manual", "pull_every": "1h", "labels": {"region": "North"}},
        {"name": "007"},
    ]));
    for text in [
        "name,route,pull_every,region\na,manual,1h,North\n007,,,\n",
        "\u{feff}Name;Route;Pull every;REGION\r\na;Manual;1h;North\r\n;;;\r\n007\r\n\r\n",
        "Our stores, 2027\n\nregion\tHost name\troute\tpull-every\t\nNorth\ta\tmanual\t1h\t\n\t'007\n",
        "sep=;\r\"name\";\"route\";\"pull_every\";\"region\"\r\"a\";\"manual\";\"1h\";\"North\"\r\"007\"",
        ",name, route, pull_every, region\n,a , manual, 1h, \"North\"\n,name, route, pull_every, region\n,007",
    ] {
        assert_eq!(import(text, &[]), Ok(expected.clone()), "{text:?}");
    }
    for text in ["a\nb", " a \r\n\r\nb\r\na", "Host\na\nb", "Our stores\n\na;\nb;", "# new, for now\na\n#c\n\"b\""] {
        assert_eq!(import(text, &[]), Ok(["a", "b"].map(HostSpec::named).into()), "{text:?}");
    }
}

#[test]
fn each_fault_names_its_line() {
    for (text, expected) in [
        ("a\n\n\nb c\nlocal", "Line 4, name: A host's name has only"),
        ("store 1\nstore-2", "Line 1, name:"),
        ("Title\r\n\r\nname,route\r\na,post", "Line 4, route: Use online"),
        ("name,route\na,cloud", "Line 2, storage:"),
        ("name,note\na,\"one\ntwo\"\nb,c,d", "Line 2, note: Use one line"),
        ("name,note\na,\"one\ntwo\"\nb,c,d", "Line 4: A value here belongs to no column"),
        ("a,north\nb,south", "Line 1: A value here belongs to no column"),
        ("name,size\na,1\nA,2", "Line 3: Line 2 has this host too"),
        ("name,Size,size", "Line 1: Two columns"),
        ("name,Größe", "Line 1: `Größe` cannot be a label's name"),
        ("name,city\na,K\u{fffd}ln", "Line 2: This is not UTF-8"),
        ("a\nhost\nz", "Line 1: This stands above what looks like a header"),
        ("name\n", "The list has no host"),
        (&(0..10_001).map(|number| format!("h{number}\n")).collect::<String>(), "Line 10001: A list has at most"),
    ] {
        let fault = import(text, &[]).unwrap_err();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn only_the_columns_that_a_list_has_are_changed() {
    let host =
        |labels| json!([{"name": "A", "route": "offline", "slots": 2, "labels": labels, "connections": {"c": "u"}}]);
    let saved = specs(host(json!({"region": "north", "size": "big", "tier": "1"})));
    assert_eq!(import("a", &saved), Ok(saved.clone()));
    assert_eq!(
        import("name,route,size,tier\na,,small,", &saved),
        Ok(specs(host(json!({"region": "north", "size": "small"}))))
    );

    let request = ImportHosts { text: "a\nb".into(), route: Route::Cloud, storage: Some("s".into()), dry_run: false };
    let listed = read(&request, saved.clone()).unwrap();
    let new = HostSpec { route: Route::Cloud, storage: Some("s".into()), ..HostSpec::named("b") };
    assert_eq!([&listed[0].spec, &listed[1].spec], [&saved[0], &new]);
}

#[test]
fn an_export_reads_back_and_stays_text_in_a_spreadsheet() {
    let hosts = specs(json!([
        {"name": "0042", "slots": 3, "labels": {"note": "=1+1", "floor": "7", "city": "'s-Hertogenbosch"}},
        {"name": "host", "route": "cloud", "storage": "s", "labels": {"note": "'@x", "floor": "1-2", "city": "Köln, \"Süd\""}},
    ]));
    let expected = "\u{feff}name,route,storage,pull_every,slots,city,floor,note\n\
                    '0042,online,,,3,'s-Hertogenbosch,7,'=1+1\n\
                    host,cloud,s,,,\"Köln, \"\"Süd\"\"\",'1-2,''@x\n";
    assert_eq!(csv(&hosts), expected);
    assert_eq!(import(expected, &[]), Ok(hosts.clone()));
    assert_eq!(import(&names(&hosts), &hosts), Ok(hosts));
}
