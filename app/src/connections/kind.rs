//! The kinds of connection, and the fields of each.

use jobdeck_model::connection::{Part, Url};

use crate::ui::Icon;

#[derive(PartialEq)]
pub struct Kind {
    pub title: &'static str,
    pub icon: Icon,
    /// A new connection gets the first.
    pub schemes: &'static [&'static str],
    fields: &'static [PartField],
}

#[derive(Clone, Copy, PartialEq)]
pub struct PartField {
    pub part: Part,
    pub label: &'static str,
    pub input: Input,
    pub hint: &'static str,
    /// `narrow` and `broad` share a line, as do two of `half`.
    pub class: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// With its placeholder.
    Text(&'static str),
    Secret,
    /// Each value, and its words.
    OneOf(&'static [(&'static str, &'static str)]),
}

pub const KINDS: &[Kind] = &[
    Kind {
        title: "PostgreSQL",
        icon: Icon::DATABASE,
        schemes: &["postgres", "postgresql"],
        fields: &server("5432", "sslmode", POSTGRES_TLS, "sslrootcert"),
    },
    Kind {
        title: "MySQL, MariaDB",
        icon: Icon::DATABASE,
        schemes: &["mysql", "mariadb"],
        fields: &server("3306", "ssl-mode", MYSQL_TLS, "ssl-ca"),
    },
    Kind {
        title: "SQLite",
        icon: Icon::FILE,
        schemes: &["sqlite"],
        fields: &[field(Part::Path, "Path", Input::Text("/srv/data/shop.db"), "").hint(ON_SERVER)],
    },
    Kind {
        title: "Folder",
        icon: Icon::FOLDER,
        schemes: &["file"],
        fields: &[field(Part::Path, "Path", Input::Text("/srv/exports"), "").hint(ON_SERVER)],
    },
    Kind {
        title: "S3",
        icon: Icon::CLOUD,
        schemes: &["s3"],
        fields: &[
            field(Part::Host, "Bucket", Input::Text(""), "half"),
            field(Part::Path, "Prefix", Input::Text("None"), "half"),
            field(Part::Option("endpoint"), "Endpoint", Input::Text("Amazon S3"), "broad"),
            field(Part::Option("region"), "Region", Input::Text("us-east-1"), "narrow"),
            field(Part::Option("access_key_id"), "Access key", Input::Text(""), "half"),
            field(Part::Option("secret_access_key"), "Secret key", Input::Secret, "half"),
        ],
    },
    Kind {
        title: "Variable",
        icon: Icon::COMMAND,
        schemes: &["env"],
        fields: &[field(Part::Path, "Variable's name", Input::Text("ERP_URL"), "")
            .hint("A variable in the server's environment that holds the URL, so that Jobdeck keeps no secret.")],
    },
];

const ON_SERVER: &str = "An absolute path on the machine that runs Jobdeck.";
const OF_FILES: &[PartField] = &[
    field(Part::Option("format"), "Format", Input::OneOf(FORMATS), "half"),
    field(Part::Option("compression"), "Compression", Input::OneOf(&[("", "Default"), ("gzip", "gzip")]), "narrow"),
    field(Part::Option("decimal"), "Decimal mark", Input::OneOf(DECIMAL_MARKS), "narrow"),
    field(Part::Option("delimiter"), "Delimiter", Input::Text("Automatic"), "narrow"),
    field(Part::Option("encoding"), "Encoding", Input::Text("UTF-8"), "narrow"),
    field(Part::Option("header"), "Header line", Input::Text("Automatic"), "narrow"),
    field(Part::Option("sheet"), "Excel sheet", Input::Text("Automatic"), "narrow"),
];
const DECIMAL_MARKS: &[(&str, &str)] = &[("", "Automatic"), ("point", "Point"), ("comma", "Comma")];
const FORMATS: &[(&str, &str)] = &[
    ("", "Automatic"),
    ("csv", "CSV"),
    ("tsv", "TSV"),
    ("jsonl", "JSON Lines"),
    ("parquet", "Parquet"),
    ("xlsx", "Excel, as a source only"),
];
const POSTGRES_TLS: &[(&str, &str)] = &tls(["require", "verify-ca", "verify-full", "disable"]);
const MYSQL_TLS: &[(&str, &str)] = &tls(["required", "verify_ca", "verify_identity", "disabled"]);

const fn tls([required, by_authority, by_host, off]: [&'static str; 4]) -> [(&'static str, &'static str); 5] {
    [
        ("", "If the server offers it"),
        (required, "Required"),
        (by_authority, "Required, check the authority"),
        (by_host, "Required, check authority and host"),
        (off, "Off"),
    ]
}

const fn server(
    port: &'static str,
    tls: &'static str,
    modes: &'static [(&'static str, &'static str)],
    authority: &'static str,
) -> [PartField; 7] {
    [
        field(Part::Host, "Host", Input::Text("db.example.com"), "broad"),
        field(Part::Port, "Port", Input::Text(port), "narrow"),
        field(Part::Path, "Database", Input::Text(""), ""),
        field(Part::User, "User", Input::Text(""), "half"),
        field(Part::Password, "Password", Input::Secret, "half"),
        field(Part::Option(tls), "TLS", Input::OneOf(modes), "half"),
        field(Part::Option(authority), "Authority's certificate", Input::Text("Optional: /etc/ssl/ca.pem"), "half"),
    ]
}

const fn field(part: Part, label: &'static str, input: Input, class: &'static str) -> PartField {
    PartField { part, label, input, hint: "", class }
}

impl PartField {
    const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

impl Kind {
    pub fn of(url: &Url) -> &'static Self {
        KINDS.iter().find(|kind| kind.schemes.contains(&url.scheme())).expect("each scheme has a kind")
    }

    pub fn of_text(url: &str) -> Option<&'static Self> {
        Url::parse(url).ok().map(|url| Self::of(&url))
    }

    pub fn fields(&self) -> impl Iterator<Item = PartField> + use<> {
        let of_files = if matches!(self.schemes, ["file" | "s3"]) { OF_FILES } else { &[] };
        self.fields.iter().chain(of_files).copied()
    }

    pub fn blank(&self) -> Url {
        Url::blank(self.schemes[0])
    }
}
