//! YAML whose aliases cannot multiply its size.

mod invariant;

use std::cell::Cell;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

const MAX_ADDED_BYTES: usize = 1 << 20;
/// What a value counts for, besides its text.
const VALUE_BYTES: usize = 8;

/// As `serde_yaml::from_str`.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, serde_yaml::Error> {
    if text.contains('*') {
        // Without aliases, no byte makes more than two values.
        let room = Cell::new(Some(MAX_ADDED_BYTES + text.len() * (2 * VALUE_BYTES + 1)));
        let counted = Counter(&room).deserialize(serde_yaml::Deserializer::from_str(text));
        if room.get().is_none() {
            counted?;
        }
    }
    serde_yaml::from_str(text)
}

/// Takes each value from the room that is left, and keeps none.
#[derive(Clone, Copy)]
struct Counter<'a>(&'a Cell<Option<usize>>);

impl Counter<'_> {
    fn take<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get().and_then(|room| room.checked_sub(bytes)));
        self.0
            .get()
            .map(drop)
            .ok_or_else(|| E::custom("its aliases may add at most 1 MiB; repeat less"))
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        self.take(VALUE_BYTES)?;
        from.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("any value")
    }

    scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.take(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_yaml::Value;

    #[test]
    fn aliases_work_until_they_multiply_the_text() {
        assert_eq!(super::from_str::<Value>("a: &a [1]\nb: *a\nc: !x '*'").unwrap()["b"][0], 1);
        for repeated in [format!("[{}]", "1,".repeat(3000)), format!("!x [{}]", "x".repeat(6000))] {
            let error =
                super::from_str::<Value>(&format!("a: &a {repeated}\nb: [{}]", "*a,".repeat(2000)))
                    .unwrap_err();
            assert!(error.to_string().contains("at most 1 MiB"), "{error}");
        }
    }
}
