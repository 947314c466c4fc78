//! After each layer, an id names one row, so that the next layer's patches are unambiguous.

use std::collections::HashSet;

use crate::Problem;
use crate::compose::{Row, flatten};

pub(crate) struct UniqueIds;

impl UniqueIds {
    pub(crate) fn check(rows: &[Row]) -> Result<(), Problem> {
        let mut seen = HashSet::new();
        let Some(row) = flatten(rows).into_iter().find(|row| !seen.insert(&row.id)) else {
            return Ok(());
        };
        let fix = "give this row another id, or change the first one without `insert`";
        Err(row.set_by[0].problem(format!("the id `{}` is taken; {fix}", row.id)))
    }
}

#[cfg(test)]
mod tests {

    use crate::{Catalog, Layer, compose};

    #[test]
    fn refuses_on_an_id_repeated_inside_a_group() {
        let text =
            "- insert:\n  - {id: a, name: x}\n  - {id: g, group: true, config: [{id: a, name: y}]}";
        let problem = compose(&Catalog::default(), &[Layer::parse("p.yml", text).unwrap()]);
        let message = problem.unwrap_err().to_string();
        assert!(message.starts_with("p.yml:3: the id `a`"));
    }
}
