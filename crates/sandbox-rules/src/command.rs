//! What a command's rules have besides those of a file tool.

use std::sync::Arc;

use kernel::Fault;
use looks::Looks;
use seam_sandbox::{Access, Confinement, Mode, Network, Resolver, Rules, Unmakeable, Wildcards};

use crate::caches::Caches;
use crate::denied::Denial;
use crate::paths::Purpose;
use crate::patterns::Pattern;
use crate::real::RealPaths;
use crate::{LocalRules, tmp, wildcards};

impl LocalRules {
    pub(crate) fn resolve_for_command(
        &self,
        to: &Confinement,
        tmp: Option<&tmp::Wanted>,
    ) -> Result<(Rules, Looks), Fault> {
        let mut real = RealPaths::default();
        let caches = (to.mode == Mode::WorkspaceWrite)
            .then(|| self.caches.get_or_init(|| Caches::of(&self.launch)).ready(&mut real));
        let not_run = |cause| format!("the command did not run: {cause}");
        let writable = self.writable(to, &mut real, Purpose::Command(caches.unwrap_or_default()));
        let mut rules = self.hide(writable.map_err(not_run)?, to, &mut real);
        let denials = self.denials(to, &mut real);
        rules.wildcards = self.wildcards(to, &denials, &mut real);
        for denial in denials {
            let is_in_reach = |it: &Unmakeable| {
                // A name can be protected twice over, and still be open to a command while it is missing.
                rules.access(&it.start).max(rules.access_around(&it.start)) == Access::Write
                    || rules.with(Access::Write).any(|open| open.starts_with(&it.start))
            };
            let (unmakeable, most) =
                (denial.unmakeable(&mut real).filter(is_in_reach), denial.access);
            rules.unmakeable.extend(unmakeable);
            let matches = real.looks.take(move || denial.matches());
            for path in matches.map_err(not_run)? {
                rules.paths.retain(|inner, access| !inner.starts_with(&path) || *access <= most);
                rules.paths.extend((rules.access(&path) > most).then_some((path, most)));
            }
        }
        for passed in std::mem::take(&mut real.on_the_way) {
            if to.is_confined() && rules.access(&passed) == Access::Write {
                rules.paths.insert(passed, Access::Read);
            }
        }
        // Taken even while the network is open, so that no remote which a command adds counts later.
        let listed = (to.mode == Mode::WorkspaceWrite || to.network == Network::Listed)
            .then(|| self.listed_hosts(to));
        rules.hosts = listed.filter(|_| to.network == Network::Listed).map(|listed| {
            let proxies = self.users_hosts().proxies.clone();
            Arc::new(seam_sandbox::Hosts { listed, proxies, rules: to.hosts.clone() })
        });
        let shown = &self.first_looks.at(&to.workspace, to).shown;
        rules.temp.clone_from(&to.temp);
        rules.tmp = tmp.map(|tmp| tmp.resolve(to, &rules, shown, &mut real));
        // Some were reached through a link or a glob, and so have not been looked at themselves.
        for path in rules.paths.keys().chain(rules.tmp.iter().flat_map(|tmp| &tmp.shared)) {
            real.of(path);
        }
        Ok((rules, real.looks))
    }

    fn wildcards(
        &self,
        to: &Confinement,
        denials: &[Denial],
        real: &mut RealPaths,
    ) -> Option<Arc<dyn Wildcards>> {
        let denials = Vec::from_iter(denials.iter().filter(|it| it.has_wildcard()).cloned());
        let mut denial = |it: &Pattern, access| it.denial(&to.workspace, access, real);
        let secrets = self.patterns(&to.places.secrets);
        let secrets = secrets.iter().filter(|it| it.has_glob());
        let secrets = Vec::from_iter(secrets.filter_map(|it| denial(it, Access::Hidden)));
        if denials.is_empty() && secrets.is_empty() {
            return None;
        }
        let readable = self.patterns(&to.places.readable);
        let readable = readable.iter().filter_map(|it| denial(it, Access::Read)).collect();
        Some(Arc::new(wildcards::Search { denials, secrets, readable }))
    }
}
