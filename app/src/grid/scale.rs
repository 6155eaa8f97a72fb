//! Browsers cap an element's height, so a list taller than the cap scrolls a shorter element, to scale.

const MAX_HEIGHT: f64 = 8_000_000.0;

/// Heights in pixels.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub content: f64,
    pub viewport: f64,
}

impl Scale {
    /// The height of the element that is scrolled.
    pub fn height(self) -> f64 {
        self.content.min(MAX_HEIGHT)
    }

    pub fn is_reduced(self) -> bool {
        self.content > MAX_HEIGHT
    }

    /// The content's position at the viewport's top, when the last row is at its bottom.
    pub fn last_top(self) -> f64 {
        (self.content - self.viewport).max(0.0)
    }

    pub fn top(self, scroll_top: f64) -> f64 {
        // Scroll positions are rounded, and a pixel short of the end can stand for many rows.
        let at_end = scroll_top > 0.0 && scroll_top + 1.0 >= self.height() - self.viewport;
        if at_end { self.last_top() } else { (scroll_top * self.ratio()).round().max(0.0) }
    }

    pub fn scroll_top(self, top: f64) -> f64 {
        top / self.ratio()
    }

    fn ratio(self) -> f64 {
        if self.is_reduced() { self.last_top() / (MAX_HEIGHT - self.viewport) } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(count: u32) -> Scale {
        Scale { content: f64::from(count) * 32.0, viewport: 800.0 }
    }

    #[test]
    fn a_short_list_scrolls_pixel_for_pixel() {
        assert_eq!((rows(1000).top(1234.0), rows(1000).scroll_top(1234.0)), (1234.0, 1234.0));
        assert_eq!((rows(3).last_top(), rows(3).top(0.0)), (0.0, 0.0));
    }

    #[test]
    fn both_ends_and_the_middle_of_a_long_list_can_be_reached() {
        for scale in [rows(250_001), rows(1_000_000), rows(10_000_000)] {
            let end = scale.height() - scale.viewport;
            assert_eq!(scale.height(), MAX_HEIGHT);
            assert_eq!([0.0, end / 2.0, end - 1.0].map(|at| scale.top(at) / scale.last_top()), [0.0, 0.5, 1.0]);
            assert_eq!(scale.scroll_top(scale.last_top()).round(), end);
        }
    }
}
