//! Colours and emphasis, as the SGR escape sequence sets them.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    foreground: Option<Colour>,
    background: Option<Colour>,
    /// Bit N is set while the SGR code N is in force.
    effects: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Colour {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

const INVERSE: u16 = 7;
const CLASSES: [(u16, &str); 5] = [(1, "bold"), (2, "faint"), (3, "italic"), (4, "underline"), (9, "struck")];

impl Style {
    pub fn apply(&mut self, params: &vte::Params) {
        let mut params = params.iter();
        while let Some(param) = params.next() {
            match *param {
                [0] => *self = Self::default(),
                [4, 0] => self.effects &= !(1 << 4),
                [code @ 1..=9, ..] => self.effects |= 1 << code,
                [22] => self.effects &= !(1 << 1 | 1 << 2),
                [code @ 23..=29] => self.effects &= !(1 << (code - 20)),
                [code @ 30..=37] => self.foreground = Some(Colour::Indexed(code as u8 - 30)),
                [code @ 40..=47] => self.background = Some(Colour::Indexed(code as u8 - 40)),
                [code @ 90..=97] => self.foreground = Some(Colour::Indexed(code as u8 - 82)),
                [code @ 100..=107] => self.background = Some(Colour::Indexed(code as u8 - 92)),
                [39] => self.foreground = None,
                [49] => self.background = None,
                [code @ (38 | 48 | 58), ref after_colons @ ..] => {
                    let colour = match *after_colons {
                        [] => Colour::read(params.by_ref().map(|param| param[0])),
                        [2, _colour_space, r, g, b] => Colour::read([2, r, g, b].into_iter()),
                        _ => Colour::read(after_colons.iter().copied()),
                    };
                    match code {
                        38 => self.foreground = colour,
                        48 => self.background = colour,
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }

    pub fn classes(self) -> String {
        let set = CLASSES.iter().filter(|(code, _)| self.has(*code));
        set.map(|(_, class)| *class).collect::<Vec<_>>().join(" ")
    }

    /// The text's colour and its background's, in CSS.
    pub fn colours(self) -> (Option<String>, Option<String>) {
        let (text, ground) = (self.foreground.map(Colour::css), self.background.map(Colour::css));
        if self.has(INVERSE) {
            (ground.or_else(|| Some("var(--log)".into())), text.or_else(|| Some("var(--log-text)".into())))
        } else {
            (text, ground)
        }
    }

    fn has(self, code: u16) -> bool {
        self.effects & 1 << code != 0
    }
}

impl Colour {
    fn read(numbers: impl Iterator<Item = u16>) -> Option<Self> {
        let mut numbers = numbers.map(|number| number.min(255) as u8);
        match numbers.next()? {
            5 => Some(Self::Indexed(numbers.next()?)),
            2 => Some(Self::Rgb(numbers.next()?, numbers.next()?, numbers.next()?)),
            _ => None,
        }
    }

    /// Past the sixteen named colours, xterm's palette is a 6×6×6 cube and then 24 greys.
    fn css(self) -> String {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        let [r, g, b] = match self {
            Self::Indexed(index @ ..16) => return format!("var(--ansi-{index})"),
            Self::Indexed(index @ ..232) => [36, 6, 1].map(|place| level((index - 16) / place % 6)),
            Self::Indexed(index) => [8 + 10 * (index - 232); 3],
            Self::Rgb(r, g, b) => [r, g, b],
        };
        format!("rgb({r} {g} {b})")
    }
}
