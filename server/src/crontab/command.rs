//! An entry's command, and the standard input that follows its first `%`.

use super::CRON_SHELL;

pub struct Command {
    pub text: String,
    input: String,
}

impl Command {
    /// None if there is nothing to run.
    pub fn read(field: &str) -> Option<Self> {
        let (mut text, mut characters) = (String::new(), field.chars());
        while let Some(character) = characters.next().filter(|&character| character != '%') {
            match (character, if character == '\\' { characters.next() } else { None }) {
                // Debian's cron also halves a doubled backslash, before the shell sees it.
                (_, Some(escaped @ ('%' | '\\'))) => text.push(escaped),
                (_, next) => text.extend([Some(character), next].into_iter().flatten()),
            }
        }
        if !text.trim_end().ends_with('\\') {
            text.truncate(text.trim_end().len());
        }
        (!text.is_empty()).then(|| Self { text, input: input(characters.as_str()) })
    }

    /// The job's shell and the task's text. Tasks have no input, so a plain shell pipes it to the crontab's own.
    pub fn for_task(self, shell: &str) -> (String, String) {
        if self.input.is_empty() {
            return (shell.into(), self.text);
        }
        (CRON_SHELL.into(), format!("printf %s {} | $SHELL -c {}", quoted(&self.input), quoted(&self.text)))
    }
}

/// `%` is a line break and `\%` a percent sign, and the last line gets its break.
fn input(field: &str) -> String {
    let pieces: Vec<_> = field.split("\\%").map(|piece| piece.replace('%', "\n")).collect();
    let input = pieces.join("%");
    if input.is_empty() || input.ends_with('\n') { input } else { input + "\n" }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
