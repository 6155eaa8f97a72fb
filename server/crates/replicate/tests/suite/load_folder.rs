use std::{
    fs::{self, File},
    io::Write,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use jobdeck_model::{
    job::Task,
    replication::{Mode, Verbosity},
};
use jobdeck_replicate::{Event, Work};

use crate::{
    files::Shelf,
    harness::{Place, Running, sync, table},
};

fn load(from: &Place, to: &Place, task: Task) -> Work {
    sync(from, to, [task]).changed(|work| work.settings.mode = Mode::LoadFolder)
}

fn keyed() -> Task {
    Task { key: vec!["id".into()], ..table("t") }
}

/// From a folder into PostgreSQL and into Parquet, and from S3 into SQLite.
fn pairs() -> [(Shelf, Place); 3] {
    let [local, bucket] = Shelf::both();
    [(local, Place::postgres()), (Shelf::local(), Place::folder("parquet")), (bucket, Place::sqlite())]
}

#[test]
fn file_times_never_decide() {
    let (shelf, copy) = (Shelf::local(), Place::sqlite());
    let work = load(shelf.put("b.csv", "id\n1\n"), &copy, table("t"));
    let put_old = |content: &str| {
        let file = File::options().write(true).open(shelf.put("a.csv", content).path("a.csv")).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1_600_000_000)).unwrap();
    };
    work.succeeds();
    for (content, inserted) in [("id\n2\n", 1), ("id\n2\n", 0), ("id\n3\n", 1)] {
        put_old(content);
        assert_eq!(work.changes(), [inserted, 0, 0]);
    }
}

#[test]
fn a_file_that_grew_replaces_its_rows() {
    for (shelf, copy) in pairs() {
        let work = load(shelf.put("a.csv", "id,v\n1,12").put("b.csv", "id,v\n5,5\n5,5\n"), &copy, table("t"));
        work.succeeds();
        shelf.put("a.csv", "id,v\n1,1234\n");
        assert_eq!((work.changes(), work.changes()), ([1, 0, 1], [0, 0, 0]));
        assert_eq!(copy.rows("t"), ["1|1234|a.csv", "5|5|b.csv", "5|5|b.csv"]);

        // It grows once more, and is rotated before the next run.
        shelf.put("z.csv", "id,v\n1,1234\n2,2\n").put("a.csv", "id,v\n3,3\n");
        work.succeeds();
        assert_eq!(copy.rows("t"), ["1|1234|z.csv", "2|2|z.csv", "3|3|a.csv (2)", "5|5|b.csv", "5|5|b.csv"]);
    }
}

#[test]
fn a_file_that_changes_while_it_is_read_is_not_half_loaded() {
    let (shelf, copy) = (Shelf::local(), Place::sqlite());
    let work = load(shelf.put("a.csv", "id\n0\n"), &copy, table("t"));
    work.succeeds();
    let path = shelf.put("b.csv", format!("id\n{}", "1\n".repeat(30_000))).path("b.csv");
    let append = move |event| {
        if matches!(event, Event::Progress { .. }) {
            File::options().append(true).open(&path).unwrap().write_all(b"2\n").unwrap();
        }
    };
    // The rate limit makes it report progress while the file is open.
    let slow = work.changed(|work| work.settings.rate_limit = Some(50_000));
    let error = jobdeck_replicate::run(&slow, Arc::new(append)).unwrap().remove(0).error.unwrap();
    assert!(error.contains("b.csv: The file changed"), "{error}");
    assert_eq!(copy.rows("t"), ["0|a.csv"]);
    work.succeeds();
    assert_eq!(copy.rows("t").len(), fs::read_to_string(shelf.path("b.csv")).unwrap().lines().count());
}

#[test]
fn an_overwritten_name_keeps_yesterdays_rows_and_a_renamed_file_adds_none() {
    for (shelf, copy) in pairs() {
        let work = load(shelf.put("sales.csv", "id\n1\n"), &copy, table("t"));
        work.succeeds();
        shelf.put("sales.csv", "id\n2\n");
        work.succeeds();
        shelf.put("sales.csv", "id\n2\n3\n");
        work.succeeds();
        assert_eq!(copy.rows("t"), ["1|sales.csv", "2|sales.csv (2)", "3|sales.csv (2)"]);

        shelf.rename("sales.csv", "done.csv");
        let result = work.succeeds().remove(0);
        assert_eq!((result.counts.read, result.warning), (0, None));
        shelf.put("again.csv", "id\n1\n");
        let result = work.succeeds().remove(0);
        assert!(result.counts.read == 0 && result.warning.unwrap().contains("again.csv was left out"));
        assert_eq!(work.succeeds()[0].warning, None);
        shelf.put("done.csv", "id\n2\n3\n4\n");
        assert_eq!(work.changes(), [3, 0, 2]);
    }
}

#[test]
fn corrections_replace_what_the_name_brought_before() {
    for (shelf, copy) in pairs() {
        let work =
            load(shelf.put("other.csv", "id\n9\n"), &copy, table("t")).changed(|work| work.settings.corrections = true);
        for id in [1, 2, 1] {
            shelf.put("sales.csv", format!("id\n{id}\n"));
            work.succeeds();
            assert_eq!(copy.rows("t"), [format!("{id}|sales.csv"), "9|other.csv".into()]);
            shelf.remove("sales.csv");
            assert_eq!(work.changes(), [0, 0, 0]);
        }
    }
}

#[test]
fn columns_match_by_name_and_are_added_and_widened() {
    for (shelf, copy) in pairs().into_iter().chain([(Shelf::local(), Place::mysql())]) {
        let work = load(shelf.put("1.csv", "id,Zip,n\n1,420,5\n"), &copy, table("t"));
        work.succeeds();
        shelf.put("2.csv", "ZIP;n;ID;note\r\n00420;;2;x\r\n");
        work.succeeds();
        assert_eq!(copy.schema("t").columns[2].kind.to_string(), "bigint");
        shelf.put("3.jsonl", "{\"n\": 2.5, \"id\": 3}");
        work.succeeds();
        assert_eq!(copy.rows("t"), ["1|420|5|1.csv|NULL", "2|00420|NULL|2.csv|x", "3|NULL|2.5|3.jsonl|NULL"]);
    }
}

#[test]
fn with_a_key_later_files_replace_earlier_rows() {
    for (shelf, copy) in pairs() {
        let work = load(shelf.put("1.csv", "id,v\n1,a\n2,a\n3,a\n").put("2.csv", "id,v\n2,b\n"), &copy, keyed());
        assert_eq!(work.changes(), [3, 0, 0]);
        shelf.put("0.csv", "id\n3\n4\n");
        assert_eq!(work.changes(), [1, 1, 0]);
        let expected = ["1|a|1.csv", "2|b|2.csv", "3|NULL|0.csv", "4|NULL|0.csv"];
        assert_eq!(copy.rows("t"), expected);

        shelf.put("3.csv", "id,v\n5,c\n5,d\n");
        work.fails(&["3.csv", "5"]);
        shelf.put("4.csv", "id,v\n6,c\n");
        work.fails(&["3.csv, key id = 5"]);
        shelf.put("3.csv", "id,v\n,c\n");
        work.fails(&["column id", "3.csv"]);
        assert_eq!(copy.rows("t"), expected);
    }
}

#[test]
fn a_bad_file_is_named_and_the_files_before_it_are_kept() {
    for (shelf, copy) in pairs() {
        shelf.put("1.csv", "id,v\n1,a\n").put("2.csv", "id,v\n2,b\n2,b,c\n").put("3.csv", "id,v\n3,c\n");
        let work = load(&shelf, &copy, table("t"));
        for work in [&work, &work, &work.changed(|work| work.options.reload = true)] {
            work.fails(&["2.csv, line 3"]);
            assert_eq!(copy.rows("t"), ["1|a|1.csv"]);
        }
        shelf.put("2.csv", "id,v\n2,b\n");
        assert_eq!(work.changes(), [2, 0, 0]);
    }
}

#[test]
fn a_reload_starts_over_and_is_asked_for_when_the_filter_changes() {
    for (shelf, copy) in pairs() {
        let work = load(shelf.put("1.csv", "id\n1\n").put("2.csv", "id\n2\n3\n"), &copy, table("t"));
        work.succeeds();
        shelf.remove("1.csv");
        let filtered = work.changed(|work| work.tasks[0].filter = Some("id > 2".into()));
        filtered.fails(&["reload"]);
        filtered.changed(|work| work.options.reload = true).succeeds();
        assert_eq!((filtered.changes(), copy.rows("t")), ([0, 0, 0], vec!["3|2.csv".into()]));
    }
}

#[test]
fn only_matching_finished_files_count_and_none_is_an_error() {
    for (shelf, copy) in pairs() {
        for name in
            [".sales-1.csv", "~sales-2.csv", "sales-3.csv.part", "sales-4.csv.md5", "stock.csv", ".old/sales-5.csv"]
        {
            shelf.put(name, format!("id\n{name}\n"));
        }
        let work = load(&shelf, &copy, Task { files: Some("**/*sales-*".into()), ..keyed() });
        work.fails(&["no file like **/*sales-*", "allow_empty"]);
        assert_eq!(work.changed(|work| work.settings.allow_empty = true).changes(), [0, 0, 0]);
        shelf.put("2027/SALES-6.csv", "id\n6\n").put("sales-7.csv", "");
        assert_eq!(jobdeck_replicate::preview(&work).unwrap()[0].sample.as_ref().unwrap().rows.len(), 1);
        assert_eq!(work.succeeds()[0].warning.as_deref(), Some("sales-7.csv is empty."));
        assert_eq!(copy.rows("t"), ["6|2027/SALES-6.csv"]);
    }
}

#[test]
fn a_run_with_nothing_new_opens_no_file() {
    let ([_, bucket], copy) = (Shelf::both(), Place::sqlite());
    (0..5).for_each(|number| _ = bucket.put(&format!("{number}.csv"), format!("id\n{number}\n")));
    let work = load(&bucket, &copy, table("t")).changed(|work| work.settings.verbosity = Verbosity::Verbose);
    let downloads = || {
        let is_download = |event: &&Event| matches!(event, Event::Log { text, .. } if text.starts_with("download"));
        work.attempt().1.iter().filter(is_download).count()
    };
    assert!(downloads() >= 5);
    assert_eq!((downloads(), copy.rows("t").len()), (0, 5));
}

#[test]
fn two_folders_that_share_a_table_leave_each_others_rows_alone() {
    let ([one, other], copy) = (Shelf::both(), Place::sqlite());
    let shared = |shelf: &Shelf| load(shelf, &copy, table("t")).changed(|work| work.settings.shared = true);
    shared(one.put("a.csv", "id\n1\n")).succeeds();
    shared(other.put("a.csv", "id\n2\n")).succeeds();
    assert_eq!(shared(one.put("a.csv", "id\n1\n3\n")).changes(), [2, 0, 1]);
    assert_eq!(copy.query("SELECT id FROM t"), ["1", "2", "3"]);
}
