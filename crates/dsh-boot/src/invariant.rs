//! An active row provides each service that its plugin declares. Trees are checked on paper
//! before they start, and that check is only as true as the declarations.

use kernel::{Dump, State};
use loader::Plan;

pub(crate) struct KeepsItsWord;

impl KeepsItsWord {
    const ID: &'static str = "dsh-boot/keeps-its-word";

    pub(crate) fn check(plan: &Plan, dump: &Dump) -> Result<(), String> {
        for fiber in dump.fibers.iter().filter(|fiber| fiber.state == State::Active) {
            let declared = plan
                .rows
                .iter()
                .filter(|row| row.id == fiber.row)
                .flat_map(|row| row.plugin.provides);
            for key in declared {
                if !fiber.effects.contains(&format!("service {key}")) {
                    return Err(format!(
                        "row `{}` lists `{key}` in PROVIDES but does not provide it ({})",
                        fiber.row,
                        Self::ID
                    ));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use kernel::{Ctx, Fault, Plugin};

    use super::*;

    struct Boaster;

    impl Plugin for Boaster {
        const NAME: &'static str = "boaster";
        const PROVIDES: &'static [&'static str] = &["gold"];
        type Config = ();
        type Needs = ();

        async fn start(_: Ctx, (): (), (): ()) -> Result<(), Fault> {
            Ok(())
        }
    }

    #[tokio::test]
    async fn fires_on_a_service_that_is_only_declared() {
        let product = crate::Product {
            respell: Ok,
            catalog: loader::Catalog::default().with::<Boaster>(),
            bundles: vec![("b", "- insert: [{name: boaster}]")],
            profiles: vec![("p", "{description: d, bundles: [b]}")],
            commands: Vec::new(),
            on_warning: |_| {},
            interactive: "",
            hosts: Vec::new(),
        };
        let booted =
            product.boot(launch::Launch::new("p", "/nonexistent".into(), "/".into()), &[]).await;
        assert!(booted.err().unwrap().to_string().contains(KeepsItsWord::ID));
    }
}
