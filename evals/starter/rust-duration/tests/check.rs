fn main() {
    for (text, seconds) in [("90s", 90), ("2h", 7200), ("1h30m", 5400), ("2m5s", 125), ("0s", 0)] {
        assert_eq!(duration::parse(text), Some(seconds), "{text}");
    }
    for text in ["", "h", "5", "1h30", "1x", "3é", "-1s", "9999999999999999999h"] {
        assert_eq!(duration::parse(text), None, "{text}");
    }
    println!("Every check has run.");
}
