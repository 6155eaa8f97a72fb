use jobdeck_model::host::Route;
use jobdeck_pack::{JoinRequest, JoinToken, SealKey, Sealed};

use crate::fixture::key;

fn token() -> JoinToken {
    JoinToken {
        server: "https://jobs.example.com".into(),
        server_key: key(0).public(),
        ca: None,
        host: "store".into(),
        host_id: 1,
        route: Route::Manual,
        storage: None,
        secret: SealKey([1; 32]),
    }
}

#[test]
fn a_token_survives_pasting_and_saving() {
    let text = token().to_string();
    let wrapped: Vec<_> = text.as_bytes().chunks(9).map(|line| [b"> ", line, b"\r\n"].concat()).collect();
    let utf16 = format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [format!("\u{feff} {text}\n\n"), format!("store,\"{text}\""), format!("Here:\u{a0}“{text}”. Bye.")];
    for file in texts.map(String::into_bytes).into_iter().chain([wrapped.concat(), utf16]) {
        assert!(JoinToken::from_file(&file).unwrap() == token());
    }
}

#[test]
fn a_wrong_token_says_why_and_is_not_quoted() {
    let text = token().to_string();
    for (wrong, why) in [
        (String::new(), "not a join token"),
        (text[..text.len() - 1].into(), "incomplete"),
        (text[..40].into(), "incomplete"),
        (text.replace("ey", "ez"), "mistyped"),
        (format!("{text}\n{text}"), "several"),
        (text.replace(".1.", ".2."), "upgrade"),
    ] {
        let message = wrong.parse::<JoinToken>().err().unwrap().message;
        assert!(message.contains(why) && !message.contains(&text[20..30]), "{message}");
    }
}

#[test]
fn a_request_opens_only_under_its_tokens_secret() {
    let request = JoinRequest { key: key(1).public(), seal_key: SealKey::generate() };
    let bytes = request.seal(&token()).to_bytes().unwrap();
    let open = |secret| JoinRequest::open(Sealed::from_bytes(&bytes).unwrap(), &secret);
    assert_eq!(open(token().secret).unwrap(), request);
    assert!(open(SealKey::generate()).unwrap_err().message.contains("not the current join token of store"));
}
