//! Folds layers into rows.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::layer::{Fields, Isolation, Membership, Patch, Place, each};
use crate::source::Origin;
use crate::{Catalog, Layer, Problem, managed};

/// The rows that a list of layers adds up to, with computed values still unresolved.
#[derive(Debug, Clone, Default)]
pub struct Tree {
    pub(crate) rows: Vec<Row>,
    /// By a package's name, the file that its rows run.
    pub(crate) modules: BTreeMap<String, crate::Module>,
    /// What was passed over, such as a patch for a row that does not exist.
    pub warnings: Vec<Problem>,
}

#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) config: Value,
    pub(crate) disabled: Value,
    pub(crate) optional: Option<bool>,
    pub(crate) preset: Option<Membership>,
    /// As it was when the row was first inserted.
    pub(crate) first_preset: Option<Membership>,
    /// If the administrator's layer names the row, the config that it sets.
    pub(crate) managed: Option<Value>,
    pub(crate) isolate: BTreeMap<String, Isolation>,
    /// `Some` for a group.
    pub(crate) children: Option<Vec<Row>>,
    /// The entries that wrote to this row, oldest first; never empty.
    pub(crate) set_by: Vec<Origin>,
}

impl Row {
    /// The newest place that wrote `field`, or else the newest entry for the row.
    pub(crate) fn origin_of(&self, keys: &[&str], field: &[String]) -> Origin {
        let newest_first = || self.set_by.iter().rev();
        let places = newest_first().flat_map(|entry| keys.iter().map(|k| entry.at(k).below(field)));
        places.into_iter().find(Origin::is_written).unwrap_or_else(|| self.newest().clone())
    }

    pub(crate) fn newest(&self) -> &Origin {
        &self.set_by[self.set_by.len() - 1]
    }
}

/// Applies `layers` in order to an empty list of rows.
pub fn compose(catalog: &Catalog, layers: &[Layer]) -> Result<Tree, Problem> {
    let mut composer = Composer { catalog, warnings: Vec::new() };
    let mut rows = Vec::new();
    for layer in layers {
        for patch in &layer.patches {
            if layer.is_managed {
                managed::clear_the_way(&mut rows, patch, &mut composer.warnings);
            }
            composer.apply(&mut rows, patch.clone())?;
            if layer.is_managed {
                managed::record(&mut rows, patch);
            }
        }
        crate::unique_ids::UniqueIds::check(&rows)?;
    }
    if layers.iter().any(|layer| layer.is_managed) {
        managed::refuse_isolation(&rows)?;
    }
    let modules =
        layers.iter().flat_map(|layer| &layer.modules).map(|it| (it.name.clone(), it.clone()));
    // No package can take the place of a built-in plugin.
    let modules = modules.filter(|(name, _)| catalog.get(name).is_none()).collect();
    Ok(Tree { rows, modules, warnings: composer.warnings })
}

impl Tree {
    /// The ids of the rows whose plugin provides the service `key`, enabled or not.
    pub fn providers_of(&self, catalog: &Catalog, key: &str) -> Vec<&str> {
        let provides = |row: &&Row| {
            catalog.get(&row.name).is_some_and(|plugin| plugin.provides.contains(&key))
        };
        flatten(&self.rows).into_iter().filter(provides).map(|row| row.id.as_str()).collect()
    }
}

/// Every row, each group before its children.
pub(crate) fn flatten(rows: &[Row]) -> Vec<&Row> {
    let family = |row| [vec![row], flatten(Row::child_rows(row))].concat();
    rows.iter().flat_map(family).collect()
}

impl Row {
    fn child_rows(&self) -> &[Row] {
        self.children.as_deref().unwrap_or_default()
    }
}

/// The list that holds the row `id`, and the row's index in it.
pub(crate) fn find<'a>(rows: &'a mut Vec<Row>, id: &str) -> Option<(&'a mut Vec<Row>, usize)> {
    match rows.iter().position(|row| row.id == id) {
        Some(index) => Some((rows, index)),
        None => rows.iter_mut().find_map(|row| find(row.children.as_mut()?, id)),
    }
}

struct Composer<'a> {
    catalog: &'a Catalog,
    warnings: Vec<Problem>,
}

impl Composer<'_> {
    fn apply(&mut self, rows: &mut Vec<Row>, patch: Patch) -> Result<(), Problem> {
        let (id, origin) = match &patch {
            Patch::Change(fields) => (fields.id.clone(), fields.origin.clone()),
            Patch::Insert { place: Place::End, rows: new, .. } => {
                for row in self.create_all(new.clone())? {
                    // A patch may insert what it does not know to be there. That turns it on and
                    // adds to its config, which may hold a restriction.
                    let is_twin = |it: &&mut Row| {
                        it.id == row.id
                            && it.name == row.name
                            && it.children.is_none()
                            && (it.disabled == true
                                || (self.catalog.get(&it.name).is_some()
                                    && it.set_by[0].file != row.set_by[0].file))
                    };
                    match rows.iter_mut().find(is_twin) {
                        Some(twin) if twin.disabled == true => {
                            *twin = Row {
                                preset: row.preset.or(twin.preset),
                                first_preset: twin.first_preset,
                                ..row
                            }
                        }
                        Some(twin) => {
                            if !row.config.is_null() {
                                json_patch::merge(&mut twin.config, &row.config);
                            }
                            twin.disabled = row.disabled;
                            twin.set_by.extend(row.set_by);
                        }
                        None => rows.push(row),
                    }
                }
                return Ok(());
            }
            Patch::Insert {
                place: Place::InGroup(id) | Place::Before(id) | Place::After(id),
                origin,
                ..
            } => (id.clone(), origin.clone()),
        };
        let Some((siblings, index)) = find(rows, &id) else {
            return self.lacking(rows, patch, &id, &origin);
        };
        match patch {
            Patch::Change(fields) => self.change(&mut siblings[index], *fields)?,
            Patch::Insert { rows: new, place, .. } => {
                let new = self.create_all(new)?;
                match (place, &mut siblings[index].children) {
                    (Place::Before(_), _) => drop(siblings.splice(index..index, new)),
                    (Place::After(_), _) => drop(siblings.splice(index + 1..index + 1, new)),
                    (_, Some(children)) => children.extend(new),
                    (_, None) => {
                        let fix = "use `before` or `after` to place rows beside it";
                        return Err(origin.problem(format!("row `{id}` is not a group; {fix}")));
                    }
                }
            }
        }
        Ok(())
    }

    /// A patch that is shared between profiles may name a row that this one lacks. What could be a
    /// restriction is never passed over.
    fn lacking(
        &mut self,
        rows: &mut Vec<Row>,
        patch: Patch,
        id: &str,
        origin: &Origin,
    ) -> Result<(), Problem> {
        let all = flatten(rows);
        let nearest = text::nearest(id, all.iter().map(|row| row.id.as_str()));
        let lack = format!("there is no row `{}`", text::excerpt(id, 80));
        let fields = match patch {
            Patch::Change(fields) => fields,
            Patch::Insert { rows: new, .. } => {
                let hint = text::did_you_mean(id, nearest);
                self.warnings
                    .push(origin.problem(format!("{lack}, so these rows go at the end{hint}")));
                rows.extend(self.create_all(new)?);
                return Ok(());
            }
        };
        let policies = all
            .iter()
            .filter_map(|row| Some((*row, self.catalog.get(&row.name).filter(|it| it.is_policy)?)));
        let settings = [&fields.config, &fields.merge]
            .into_iter()
            .flatten()
            .filter_map(Value::as_object)
            .flatten();
        let only_disables =
            fields.disabled == Some(true.into()) && settings.clone().next().is_none();
        let fits = |plugin: &crate::CatalogEntry| {
            settings.clone().any(|(key, value)| {
                (plugin.build)(Value::from_iter([(key.clone(), value.clone())])).is_ok()
            })
        };
        let is_named = |row: &Row| !only_disables && (nearest == Some(&row.id) || row.name == id);
        let meant = policies
            .clone()
            .find(|(row, _)| is_named(row))
            .or_else(|| { policies }.find(|(_, plugin)| fits(plugin)));
        if let Some((row, _)) = meant {
            let fix = format!(
                "it looks like policy for the row `{}`, so write that id, or remove the entry",
                row.id
            );
            return Err(origin.problem(format!("{lack} to patch; {fix}")));
        }
        self.warnings
            .push(origin.problem(format!("{lack} to patch{}", text::did_you_mean(id, nearest))));
        Ok(())
    }

    fn create_all(&mut self, rows: Vec<Fields>) -> Result<Vec<Row>, Problem> {
        rows.into_iter().map(|fields| self.create(fields)).collect()
    }

    fn create(&mut self, fields: Fields) -> Result<Row, Problem> {
        let children = (fields.group == Some(true)).then(Vec::new);
        if fields.name.is_none() && children.is_none() {
            return Err(fields
                .origin
                .problem(format!("row `{}` needs a plugin `name`", fields.id)));
        }
        let mut row = Row {
            id: fields.id.clone(),
            name: self.catalog.canonical(fields.name.as_deref().unwrap_or("group")).to_owned(),
            config: Value::Null,
            disabled: Value::Null,
            optional: None,
            preset: None,
            first_preset: fields.preset,
            managed: None,
            isolate: BTreeMap::new(),
            children,
            set_by: Vec::new(),
        };
        self.change(&mut row, fields)?;
        Ok(row)
    }

    fn change(&mut self, row: &mut Row, fields: Fields) -> Result<(), Problem> {
        let (id, origin) = (&fields.id, &fields.origin);
        if let Some(name) = fields.name.as_ref().filter(|n| self.catalog.canonical(n) != row.name) {
            let fix = "to replace it, disable it and insert a new row";
            let mismatch = format!("row `{id}` runs `{}`, not `{name}`; {fix}", row.name);
            return Err(origin.at("name").problem(mismatch));
        }
        if fields.group.is_some_and(|group| group != row.children.is_some()) {
            return Err(origin.at("group").problem(format!("`group` of row `{id}` cannot change")));
        }
        for key in &fields.inert {
            let ignored = format!("row `{id}`: `{key}` means nothing here and is ignored");
            self.warnings.push(origin.at(key).problem(ignored));
        }
        match (fields.config, &mut row.children) {
            (Some(list), Some(children)) => {
                let written =
                    each(list, &origin.at("config"), "a group's config", Fields::read_new)?;
                *children = self.create_all(written)?;
            }
            (Some(config), None) => row.config = config,
            (None, _) => {}
        }
        if let Some(merge) = &fields.merge {
            json_patch::merge(&mut row.config, merge);
        }
        row.disabled = fields.disabled.unwrap_or_else(|| row.disabled.take());
        row.optional = fields.optional.or(row.optional);
        row.preset = fields.preset.or(row.preset);
        row.isolate = fields.isolate.unwrap_or_else(|| std::mem::take(&mut row.isolate));
        row.set_by.push(fields.origin);
        Ok(())
    }
}
