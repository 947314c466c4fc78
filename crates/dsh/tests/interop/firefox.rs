//! The browser's tour, in a stock Firefox.

#[test]
fn the_tour_passes() {
    crate::browser::tour(&crate::installed("firefox/bin/firefox"), "playwright-bidi");
}
