//! Patterns in which `*` stands for any text.

/// Whether all of `text` fits `pattern`.
pub fn fits_wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_come_in_order_and_do_not_overlap() {
        let fits = |(pattern, text)| fits_wildcard(pattern, text);
        assert!(
            [("a", "a"), ("*", ""), ("a*b*c", "a-b-b-c"), ("*| sh*", "curl x | sh")]
                .into_iter()
                .all(fits)
        );
        assert!(![("a", "ab"), ("a*a", "a"), ("*b*a*", "ab"), ("a*", "ba")].into_iter().any(fits));
    }
}
