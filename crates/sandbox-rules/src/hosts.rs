//! The hosts that a command reaches with no rule.

use std::path::Path;

use launch::Launch;

use crate::{git_config, patterns};

/// Package registries and code hosts. None is a wildcard, and none gives out storage to anyone.
const USUAL: &str = "\
github.com api.github.com codeload.github.com ssh.github.com raw.githubusercontent.com objects.githubusercontent.com \
release-assets.githubusercontent.com media.githubusercontent.com github-cloud.githubusercontent.com \
gitlab.com bitbucket.org codeberg.org git.sr.ht gitee.com \
registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com registry.npmmirror.com cdn.npmmirror.com nodejs.org jsr.io npm.jsr.io deno.land \
pypi.org pypi.python.org files.pythonhosted.org download.pytorch.org conda.anaconda.org repo.anaconda.com releases.astral.sh \
crates.io index.crates.io static.crates.io static.rust-lang.org \
proxy.golang.org sum.golang.org go.dev golang.org goproxy.cn \
repo.maven.apache.org repo1.maven.org maven.google.com dl.google.com plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org downloads.gradle.org \
rubygems.org index.rubygems.org api.nuget.org repo.packagist.org packagist.org repo.hex.pm builds.hex.pm pub.dev \
cdn.cocoapods.org hackage.haskell.org cran.r-project.org cloud.r-project.org \
deb.debian.org security.debian.org archive.ubuntu.com security.ubuntu.com ports.ubuntu.com dl-cdn.alpinelinux.org";

/// What the name of a variable has, if its value is where packages come from.
const REGISTRY_WORDS: [&str; 9] = [
    "INDEX",
    "REGISTR",
    "MIRROR",
    "GOPROXY",
    "GOSUMDB",
    "FIND_LINKS",
    "FIND-LINKS",
    "DIST_SERVER",
    "CHANNEL",
];
const CONFIGS: &[&str] = &[
    "~/.npmrc",
    "~/.yarnrc",
    "~/.yarnrc.yml",
    "~/.bunfig.toml",
    "$XDG_CONFIG_HOME/pnpm/rc",
    "/etc/npmrc",
    "$PIP_CONFIG_FILE",
    "$XDG_CONFIG_HOME/pip/pip.conf",
    "~/.pip/pip.conf",
    "/etc/pip.conf",
    "$XDG_CONFIG_HOME/uv/uv.toml",
    "/etc/uv/uv.toml",
    "$CARGO_HOME/config.toml",
    "$CARGO_HOME/config",
    "$XDG_CONFIG_HOME/go/env",
    "~/.m2/settings.xml",
    "~/.gradle/init.gradle",
    "~/.condarc",
    "~/.gemrc",
    "~/.bundle/config",
];
const MAX_CONFIG_BYTES: u64 = 256 * 1024;

/// The usual hosts, and those that the user's own variables and config name. A project's config
/// counts for nothing, since whoever wrote the project could name any host.
pub(crate) fn of_user(launch: &Launch) -> Users {
    let mut found =
        Users { hosts: USUAL.split(' ').map(String::from).collect(), proxies: Vec::new() };
    for (name, value) in &launch.env {
        let (name, value) = (name.to_string_lossy().to_uppercase(), value.to_string_lossy());
        if REGISTRY_WORDS.iter().any(|word| name.contains(word)) {
            found.hosts.extend(in_urls(&value));
        } else if name.ends_with("_PROXY") && !name.ends_with("NO_PROXY") {
            found.proxies.extend(proxy(&value));
        }
    }
    for (file, has_registries) in
        CONFIGS.iter().map(|it| (it, true)).chain([(&"~/.gitconfig", false)])
    {
        let text =
            patterns::expand(file, launch).map(|file| read(file.as_ref())).unwrap_or_default();
        let is_setting = |line: &&str| {
            !["#", ";", "<!--"].iter().any(|it| line.starts_with(it))
                && !line.contains("xmlns")
                && !line.contains("xsd")
        };
        for line in text.lines().map(str::trim).filter(is_setting) {
            let (key, value) = line.split_once(['=', ' ']).unwrap_or_default();
            match key.to_lowercase().trim_end_matches(':') {
                key if key.ends_with("proxy") && key != "goproxy" => {
                    found.proxies.extend(proxy(value))
                }
                _ => found.hosts.extend(in_urls(line).into_iter().filter(|_| has_registries)),
            }
        }
    }
    found
}

pub(crate) struct Users {
    pub(crate) hosts: Vec<String>,
    pub(crate) proxies: Vec<seam_sandbox::Host>,
}

fn proxy(setting: &str) -> Option<seam_sandbox::Host> {
    let setting = setting.trim_matches([' ', '=', '"', '\'']);
    let url = url::Url::parse(&if setting.contains("://") {
        setting.into()
    } else {
        format!("http://{setting}")
    })
    .ok()?;
    Some(seam_sandbox::Host::new(url.host_str()?, url.port_or_known_default().unwrap_or(1080)))
}

/// The hosts of a repository's remotes, with the real names of those that are aliases of SSH.
pub(crate) fn of_remotes(config: &Path, launch: &Launch) -> Vec<String> {
    let mut hosts = Vec::new();
    for url in git_config::remotes(config) {
        if url.contains("://") {
            hosts.extend(in_urls(&url));
        } else if let Some((host, _)) = url.split_once(':').filter(|(host, _)| !host.contains('/'))
        {
            hosts.extend(in_urls(&format!("ssh://{host}")));
        }
    }
    let ssh = launch
        .user_home()
        .filter(|_| !hosts.is_empty())
        .map(|home| read(&home.join(".ssh/config")));
    let mut applies = false;
    for line in ssh.unwrap_or_default().to_lowercase().lines() {
        match &Vec::from_iter(line.split([' ', '\t', '=']).filter(|it| !it.is_empty()))[..] {
            ["host", aliases @ ..] => applies = hosts.iter().any(|host| aliases.contains(&&**host)),
            ["hostname" | "proxyjump", name] if applies => {
                hosts.extend(in_urls(&format!("ssh://{name}")))
            }
            _ => {}
        }
    }
    hosts
}

fn in_urls(text: &str) -> Vec<String> {
    let host = |rest: &str| {
        let authority =
            rest.split(|c: char| c.is_whitespace() || "/?#\"'<>,|".contains(c)).next()?;
        let host = url::Url::parse(&format!("http://{authority}")).ok()?.host_str()?.to_owned();
        (!host.contains('*')).then_some(host)
    };
    text.split("://").skip(1).filter_map(host).collect()
}

fn read(file: &Path) -> String {
    let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_CONFIG_BYTES);
    String::from_utf8_lossy(
        &is_small.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default(),
    )
    .into()
}
