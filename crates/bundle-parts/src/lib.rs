//! The parts of a bundle that work by their place. A Claude Code plugin has the same parts, and its
//! manifest can name more places.

mod invariant;

use std::path::{Component, Path, PathBuf};

use kernel::{Ctx, Fault, Plugin};
use seam_agent::{Bundle, BundlesWanted};
use serde_json::{Value, json};

/// The manifest of a Claude Code plugin.
pub const MANIFEST: &str = ".claude-plugin/plugin.json";

/// Says where one bundle's Markdown files and presets are.
pub struct BundleFiles;

impl Plugin for BundleFiles {
    const NAME: &'static str = "bundle-files";
    type Config = Bundle;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), bundle: Bundle) -> Result<(), Fault> {
        ctx.on(move |wanted: &BundlesWanted| {
            wanted.add(bundle.clone());
            Ok(())
        })?;
        Ok(())
    }
}

/// The rows for the parts that the bundle `name` has in `folder`.
pub fn rows(name: &str, folder: &Path) -> Result<Vec<Value>, String> {
    let places = Places::of(folder)?;
    let bundle = Bundle {
        name: name.into(),
        folder: folder.into(),
        skills: places.find("skills", &["skills"])?,
        commands: places.find("commands", &["commands"])?,
        agents: places.find("agents", &["agents"])?,
        presets: places.find("presets", &["presets"])?,
        instructions: places.find("instructions", &["AGENTS.md"])?,
    };
    let lists =
        [&bundle.skills, &bundle.commands, &bundle.agents, &bundle.presets, &bundle.instructions];
    let mut rows = Vec::new();
    if lists.iter().any(|list| !list.is_empty()) {
        rows.push(
            json!({ "id": format!("{name}/files"), "name": BundleFiles::NAME, "config": bundle }),
        );
    }
    let id = |part: &str, index: usize| match index {
        0 => format!("{name}/{part}"),
        _ => format!("{name}/{part}-{}", index + 1),
    };
    for (index, file) in
        places.find("hooks", &["hooks/hooks.json", "hooks.json"])?.iter().enumerate()
    {
        let config = json!({ "configPath": file, "pluginRoot": folder });
        rows.push(json!({ "id": id("hooks", index), "name": "hooks", "config": config }));
    }
    for (index, file) in places.find("mcpServers", &[".mcp.json", "mcp.json"])?.iter().enumerate() {
        let config = json!({ "file": file, "bundle": folder });
        rows.push(json!({ "id": id("mcp", index), "name": "mcp-files", "config": config, "preset": "standard" }));
    }
    Ok(rows)
}

struct Places<'a> {
    folder: &'a Path,
    manifest: Value,
}

impl<'a> Places<'a> {
    fn of(folder: &'a Path) -> Result<Self, String> {
        let parse = |text: String| match text::without_bom(&text).trim() {
            "" => Ok(Value::Null),
            json => Ok(serde_json::from_str(json)?),
        };
        let manifest = user_file::read(&folder.join(MANIFEST)).and_then(parse);
        Ok(Self { folder, manifest: manifest.map_err(|error| format!("{MANIFEST}: {error}"))? })
    }

    /// The `usual` places that exist, and those that the manifest has under `key`.
    fn find(&self, key: &str, usual: &[&str]) -> Result<Vec<PathBuf>, String> {
        let mut found = Vec::from_iter(
            usual.iter().map(|name| self.folder.join(name)).filter(|it| it.exists()),
        );
        let named = match &self.manifest[key] {
            Value::Null => &[],
            Value::Array(all) => &all[..],
            one => std::slice::from_ref(one),
        };
        for place in named {
            let path = match place {
                Value::String(path) => {
                    self.inside(path.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/"), key)?
                }
                // Hooks and servers can be written in the manifest itself.
                Value::Object(_) if matches!(key, "hooks" | "mcpServers") && named.len() == 1 => {
                    self.folder.join(MANIFEST)
                }
                _ => return Err(format!("{MANIFEST}: `{key}` must be a path or a list of paths")),
            };
            if !found.iter().any(|known| path.starts_with(known)) {
                found.push(path);
            }
        }
        Ok(found)
    }

    fn inside(&self, path: &str, key: &str) -> Result<PathBuf, String> {
        let stays = Path::new(path)
            .components()
            .all(|it| matches!(it, Component::CurDir | Component::Normal(_)));
        let place: PathBuf = self.folder.join(path).components().collect();
        match stays && place.exists() {
            true => Ok(place),
            false => Err(format!(
                "{MANIFEST}: `{key}` names {}, which is not in the bundle",
                text::excerpt(path, 200)
            )),
        }
    }
}
