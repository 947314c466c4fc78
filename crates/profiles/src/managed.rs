//! The administrator's layer, and the limits that a layer can put on bundles.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use kernel::{Ctx, Fault, Plugin};
use loader::{Catalog, Layer, Problem, Tree};

use crate::bundle::Package;
use crate::profile::Profile;
use crate::{Profiles, layers};

/// The administrator's patch.
pub const MANAGED_PATCH: &str = "/etc/dsh/cordis.patch.yml";

/// The row whose config is [`BundleLimits`].
const ROW: &str = "bundles";

/// The administrator's layer, if there is one that only root can have written.
pub fn read(warnings: &mut Vec<Problem>) -> Result<Option<Layer>, Fault> {
    let file = Path::new(MANAGED_PATCH);
    if file.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(None);
    }
    for path in file.ancestors().take(2) {
        let about = path.metadata().map_err(|error| {
            format!("cannot read {MANAGED_PATCH}: {error}; ask your administrator")
        })?;
        if about.uid() != 0 || about.mode() & 0o022 != 0 {
            let cause = format!(
                "{} must belong to root, and nobody else may be able to write it",
                path.display()
            );
            warnings.push(format!("{MANAGED_PATCH} does not apply: {cause}").into());
            return Ok(None);
        }
    }
    Ok(Some(layers::read(file)?.managed()))
}

/// Which bundles there must be, and may be. They are checked before any row starts.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BundleLimits {
    /// Bundles that apply after the user's patches: absolute folders, or sources that must be installed.
    pub required: Vec<String>,
    /// The only sources that plugins may come from, with `*` for any text.
    sources: Option<Vec<String>>,
}

impl Plugin for BundleLimits {
    const NAME: &'static str = "bundle-limits";
    type Config = Self;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), limits: Self) -> Result<(), Fault> {
        let sources =
            limits.sources.map(|all| format!("plugins may come only from [{}]", all.join(", ")));
        ctx.around(move |mut checkup: seam_host::Checkup, next| {
            checkup
                .findings
                .extend(sources.iter().map(|what| seam_host::Finding::fine("managed", what)));
            next.run(checkup)
        })?;
        Ok(())
    }
}

/// Whether a recorded `source` is `written`, at any version.
pub(crate) fn is_source(written: &str, source: &str) -> bool {
    let fits = |end| text::fits_wildcard(&format!("{written}{end}"), source);
    let is_version = |(_, version): (&str, &str)| !version.contains('/');
    !source.contains("/../")
        && (fits("")
            || fits("#*")
            || (fits("@*") && source.rsplit_once('@').is_some_and(is_version)))
}

impl BundleLimits {
    /// Those that `tree` sets.
    pub fn of(tree: &Tree) -> Result<Self, Fault> {
        let config = tree.row(ROW).map(|mut row| row["config"].take()).unwrap_or_default();
        let limits: Option<Self> =
            serde_json::from_value(config).map_err(|error| format!("row `{ROW}`: {error}"))?;
        Ok(limits.unwrap_or_default())
    }

    /// Refuses a bundle from anywhere else than the allowed sources.
    pub fn admit(&self, source: &str) -> Result<(), String> {
        let Some(allowed) = &self.sources else { return Ok(()) };
        let origin =
            crate::record::in_marketplace(source).map_or(source, |(_, marketplace)| marketplace);
        match allowed.iter().chain(&self.required).any(|it| is_source(it, origin)) {
            true => Ok(()),
            false => Err(format!(
                "{origin} is not among the sources that `{ROW}.sources` allows [{}]",
                allowed.join(", ")
            )),
        }
    }

    /// Refuses installed bundles, and plugins that the user's own patches name, from other sources.
    pub(crate) fn check(
        &self,
        profile: &Profile,
        tree: &Tree,
        catalog: &Catalog,
    ) -> Result<(), Fault> {
        if self.sources.is_none() {
            return Ok(());
        }
        for bundle in &profile.outside {
            self.admit(&bundle.source).map_err(|cause| {
                format!("{cause}; run `{} remove {}`", bundle.command, bundle.name)
            })?;
        }
        let is_of_bundle =
            |patch: &str| profile.outside.iter().any(|it| Path::new(patch).starts_with(&it.folder));
        match tree.outside_code(catalog).into_iter().find(|(_, patch)| !is_of_bundle(patch)) {
            Some((id, patch)) => Err(format!("{patch}: row `{id}` runs a plugin that is in no bundle, which `{ROW}.sources` forbids; remove the row").into()),
            None => Ok(()),
        }
    }
}

impl Profiles {
    /// Takes the required bundles out of `profile`, and gives their layers.
    pub(crate) fn take_required(
        &self,
        limits: &BundleLimits,
        profile: &mut Profile,
    ) -> Result<Vec<Layer>, Fault> {
        let mut layers = Vec::new();
        for wanted in &limits.required {
            let installed = profile
                .outside
                .iter()
                .position(|it| it.name == *wanted || is_source(wanted, &it.source));
            let folder = match installed {
                _ if wanted.starts_with('/') => PathBuf::from(wanted),
                Some(index) => profile.outside[index].folder.clone(),
                None => return Err(format!("`{ROW}.required` has the bundle {wanted}; install it with `dsh plugin add {wanted}`").into()),
            };
            let broken = |cause| format!("the required bundle {wanted} cannot be read: {cause}");
            let package = Package::open(&folder).map_err(broken)?;
            let name = match installed.filter(|_| !wanted.starts_with('/')) {
                Some(index) => profile.outside[index].name.clone(),
                None => package.name().map_or_else(
                    || folder.file_name().unwrap_or_default().to_string_lossy().into(),
                    String::from,
                ),
            };
            profile.outside.retain(|it| it.name != name);
            layers.push(package.layer(&name, true, &self.catalog).map_err(broken)?.managed());
        }
        Ok(layers)
    }
}
