//! The catalog of models. It is sorted text, which is searched where it lies and never parsed whole.

use seam_llm::{Price, Rates};

/// A line of credit, and then a line for each model. `cargo xtask catalog` writes it.
const TABLE: &str = include_str!("../models.tsv");

/// What the catalog says of one model.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) window: u64,
    pub(crate) max_tokens: Option<u64>,
    traits: &'static str,
    efforts: &'static str,
    tiers: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Trait {
    TextOnly,
    EditsByPatch,
    ThinksByBudget,
    SpeaksResponses,
}

/// The lines that start with `prefix`, without it.
fn lines(prefix: String) -> impl Iterator<Item = &'static str> {
    let start = memchr::memmem::find(TABLE.as_bytes(), format!("\n{prefix}").as_bytes());
    TABLE[start.map_or(TABLE.len(), |at| at + 1)..]
        .lines()
        .map_while(move |line| line.strip_prefix(&prefix))
}

pub(crate) fn ids(provider: &str) -> impl Iterator<Item = &'static str> + use<> {
    lines(format!("{provider}/")).filter_map(|line| line.split('\t').next())
}

pub(crate) fn find(provider: &str, id: &str) -> Option<Entry> {
    let mut fields = lines(format!("{provider}/{id}\t")).next()?.split('\t');
    Some(Entry {
        window: fields.next()?.parse().ok()?,
        max_tokens: fields.next()?.parse().ok(),
        traits: fields.next()?,
        efforts: fields.next()?,
        tiers: fields.next()?,
    })
}

/// A model of OpenAI's that another server has under the same name.
pub(crate) fn original(id: &str) -> Option<Entry> {
    let name = id.rsplit('/').next()?.replace(':', "-");
    find("openai", &name).or_else(|| find("groq", &format!("openai/{name}")))
}

impl Entry {
    pub(crate) fn has(self, wanted: Trait) -> bool {
        let name = ["text", "patch", "budget", "responses"][wanted as usize];
        self.traits.split(',').any(|it| it == name)
    }

    /// `None` if the data rules none out.
    pub(crate) fn efforts(self) -> Option<Vec<&'static str>> {
        (!self.efforts.is_empty()).then(|| self.efforts.split(',').collect())
    }

    pub(crate) fn price(self, caches_for_an_hour: bool) -> Option<Price> {
        let rates = |tier: &str| {
            let numbers: Vec<f64> = tier.split(',').map_while(|it| it.parse().ok()).collect();
            let [above, input, output, read, write, long] = numbers.try_into().ok()?;
            let cache_write = Some(if caches_for_an_hour { long } else { write });
            Some(Rates { above: above as u64, input, output, cache_read: Some(read), cache_write })
        };
        self.tiers.split(';').map(rates).collect::<Option<_>>().map(Price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_can_be_found_and_belongs_to_a_provider() {
        let catalogs = std::collections::BTreeSet::from_iter(
            crate::known::PROVIDERS.iter().map(|it| it.catalog),
        );
        let mut count = 0;
        for (provider, id) in
            catalogs.iter().flat_map(|provider| ids(provider).map(move |id| (provider, id)))
        {
            let entry = find(provider, id).unwrap();
            assert_eq!(entry.price(false).is_none(), entry.tiers.is_empty(), "{provider}/{id}");
            count += 1;
        }
        assert_eq!(count, TABLE.lines().count() - 1);
    }
}
