//! A marketplace: Claude Code's file that lists plugins, and where each is to be had.

use std::fs;
use std::path::{Component, Path, PathBuf};

use kernel::Fault;
use launch::Launch;
use profiles::bundle::{PLUGIN_MANIFEST, read_object};
use profiles::layers::PATCH_FILE;
use profiles::record::in_marketplace;
use serde_json::Value;

use crate::fetch::{Fetched, copy, fetch};

const LISTING: &str = ".claude-plugin/marketplace.json";

/// As [`fetch`], but `source` can also be a plugin of a marketplace.
pub(crate) fn fetch_from(
    launch: &Launch,
    source: &str,
    scratch: &Path,
    to: &Path,
) -> Result<Fetched, Fault> {
    let (wanted, source) =
        in_marketplace(source).map_or((None, source), |(name, source)| (Some(name), source));
    let root = source
        .strip_suffix(LISTING)
        .map_or(source, |root| if root.is_empty() { "." } else { root });
    let fetched = fetch(launch, root, scratch, to)?;
    let is_bundle = [PLUGIN_MANIFEST, PATCH_FILE].iter().any(|file| to.join(file).exists());
    if wanted.is_none() && (is_bundle || !to.join(LISTING).exists()) {
        return Ok(fetched);
    }
    let market = scratch.join("marketplace");
    fs::rename(to, &market)?;
    let listing = read_object(&market.join(LISTING))?;
    let plugins = listing["plugins"]
        .as_array()
        .ok_or_else(|| format!("{source} has no {LISTING} with a list of `plugins`"))?;
    let names = || plugins.iter().filter_map(|plugin| plugin["name"].as_str());
    let entry = match (wanted, &plugins[..]) {
        (None, [only]) => Some(only),
        _ => plugins.iter().find(|plugin| plugin["name"].as_str() == wanted),
    };
    let Some((entry, name)) = entry.and_then(|entry| Some((entry, entry["name"].as_str()?))) else {
        let names = text::excerpt(&Vec::from_iter(names()).join(", "), 4000);
        return Err(format!(
            "{source} is a marketplace; name one of its plugins after it: {names}"
        )
        .into());
    };
    let (root, below) = locate(launch, entry, &listing, &market, scratch)?;
    if !Path::new(&below)
        .components()
        .all(|it| matches!(it, Component::CurDir | Component::Normal(_)))
    {
        return Err(format!("the `source` of {name} leaves its repository").into());
    }
    copy(&root.join(below), to, &mut (0, 0))?;
    // An entry can say all that the plugin's own manifest would.
    if entry["strict"] == false || !to.join(PLUGIN_MANIFEST).exists() {
        fs::create_dir_all(to.join(".claude-plugin"))?;
        fs::write(to.join(PLUGIN_MANIFEST), format!("{entry:#}\n"))?;
    }
    Ok(Fetched { name: name.into(), source: format!("marketplace:{name}:{}", fetched.source) })
}

/// The folder that holds the plugin, and its path in there.
fn locate(
    launch: &Launch,
    entry: &Value,
    listing: &Value,
    market: &Path,
    scratch: &Path,
) -> Result<(PathBuf, String), Fault> {
    let source = &entry["source"];
    if let Some(path) = source.as_str() {
        let base = listing["metadata"]["pluginRoot"].as_str().filter(|_| !path.starts_with("./"));
        return Ok((market.into(), format!("{}/{path}", base.unwrap_or("."))));
    }
    let field = |key: &str| source[key].as_str();
    let revision = field("sha").or(field("ref")).map(|it| format!("#{it}")).unwrap_or_default();
    let elsewhere = match (field("package"), field("repo").or(field("url"))) {
        (Some(package), _) if field("source") == Some("npm") => {
            format!("npm:{package}@{}", field("version").unwrap_or("latest"))
        }
        (_, Some(url)) if url.starts_with("file:") => format!("git+{url}{revision}"),
        (_, Some(url)) if url.contains(':') => format!("{url}{revision}"),
        (_, Some(repository)) => format!("github:{repository}{revision}"),
        _ => {
            return Err(
                "its `source` is neither a path, a git repository nor a package on npm".into()
            );
        }
    };
    let (own, to) = (scratch.join("second"), scratch.join("plugin"));
    fs::create_dir(&own)?;
    fetch(launch, &elsewhere, &own, &to)?;
    Ok((to, field("path").unwrap_or(".").into()))
}
