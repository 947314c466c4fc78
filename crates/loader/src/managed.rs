//! Layers that nothing before them can undo.

use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::compose::{Row, Tree, find, flatten};
use crate::layer::{Layer, Patch};
use crate::source::Problem;

impl Layer {
    /// The same layer as an administrator's. A row that it names is on unless it says otherwise, is
    /// required, and is seen by every preset and row.
    pub fn managed(self) -> Self {
        Self { is_managed: true, ..self }
    }
}

/// Takes away what earlier layers have done that would make `patch` void.
pub(crate) fn clear_the_way(rows: &mut Vec<Row>, patch: &Patch, warnings: &mut Vec<Problem>) {
    match patch {
        Patch::Insert { rows: new, .. } => {
            for fields in new {
                if let Some((siblings, index)) = find(rows, &fields.id) {
                    siblings.remove(index);
                }
            }
        }
        Patch::Change(fields) => {
            let Some((siblings, index)) = find(rows, &fields.id) else { return };
            let row = &mut siblings[index];
            if row.managed.is_some() {
                return;
            }
            if row.disabled == true && fields.disabled.is_none() && row.set_by.len() > 1 {
                let kept =
                    format!("row `{}` stays on, since {} sets it", row.id, fields.origin.file);
                warnings.push(row.newest().problem(kept));
            }
            (row.disabled, row.optional, row.preset) = (Value::Null, Some(false), row.first_preset);
            row.isolate.clear();
        }
    }
}

/// Notes what `patch`, which has been applied, has set.
pub(crate) fn record(rows: &mut Vec<Row>, patch: &Patch) {
    let all = match patch {
        Patch::Insert { rows: new, .. } => &new[..],
        Patch::Change(fields) => std::slice::from_ref(&**fields),
    };
    for fields in all {
        let Some((siblings, index)) = find(rows, &fields.id) else { continue };
        let row = &mut siblings[index];
        row.optional = row.optional.or(Some(false));
        let set = row.managed.get_or_insert(json!({}));
        for part in
            [&fields.config, &fields.merge].into_iter().flatten().filter(|it| it.is_object())
        {
            json_patch::merge(set, part);
        }
    }
}

/// A row with a service of its own would not see the one that the administrator has set up.
pub(crate) fn refuse_isolation(rows: &[Row]) -> Result<(), Problem> {
    for row in rows.iter().filter(|row| row.managed.is_none()) {
        if !row.isolate.is_empty() {
            let cause = format!(
                "row `{}` has `isolate`, which could get around the administrator's layer; remove it",
                row.id
            );
            return Err(row.origin_of(&["isolate"], &[]).problem(cause));
        }
        refuse_isolation(row.children.as_deref().unwrap_or_default())?;
    }
    Ok(())
}

impl Tree {
    /// The enabled rows that run outside code and are not the administrator's: each row's id, and
    /// the patch that has inserted it.
    pub fn outside_code(&self, catalog: &Catalog) -> Vec<(&str, &str)> {
        let is_outside = |row: &&Row| {
            row.children.is_none()
                && catalog
                    .get(&row.name)
                    .is_none_or(|it| it.is_extension && catalog.runs_files(it.name))
        };
        let rows = flatten(&self.rows)
            .into_iter()
            .filter(|row| row.managed.is_none() && row.disabled != true);
        rows.filter(is_outside)
            .filter(|row| !self.modules.contains_key(&row.name))
            .map(|row| (&*row.id, &*row.set_by[0].file))
            .collect()
    }
}
